import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spadework.errors import StorageError
from spadework.journal import journal
from spadework.journal.results import save_result, saved_result

pytestmark = pytest.mark.usefixtures("either_journal")


def test_text_stays_text():
    pieces = st.sampled_from(["'", "\\", "%s", "%", "?", ";", "--", "$$", " RETURNING ", "'); DROP TABLE results; --"])

    @settings(max_examples=60)
    @given(st.lists(pieces | st.text(st.characters(codec="utf-8", min_codepoint=1))).map("".join))
    def check(text):
        with journal().transaction():
            save_result(text, text, text)
            assert saved_result(text) == text

    check()


def test_a_transaction_is_kept_whole_or_not_at_all():
    with pytest.raises(ZeroDivisionError), journal().transaction():
        save_result("read back", "run", "1")
        assert saved_result("read back") == "1"
        save_result("not read back", "run", "2")
        raise ZeroDivisionError
    with pytest.raises(StorageError), journal().transaction() as database:
        save_result("before a fault", "run", "3")
        database.execute("INSERT INTO results VALUES (?, ?, ?)", ["before a fault", "run", "4"])
    with journal().transaction():
        save_result("kept", "run", "5")
    assert journal().execute("SELECT key FROM results") == [("kept",)]


def test_a_lost_connection_fails_its_transaction_and_no_later_one():
    if not journal().shared:
        pytest.skip("SQLite has no connection to lose")
    with pytest.raises(StorageError), journal().transaction() as database:
        save_result("lost", "run", "1")
        database.value("SELECT pg_terminate_backend(pg_backend_pid())")
    with journal().transaction():
        save_result("kept", "run", "2")
    assert journal().execute("SELECT key FROM results") == [("kept",)]

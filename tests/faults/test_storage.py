"""Faults of the disk. Each ends in a right result or a clear error, with nothing lost."""

import resource

import pytest

from spadework.errors import AccountError
from tests.support.command import CORPUS, json_lines, spadework
from tests.support.model_server import Fault, Use
from tests.support.research import OPENED, QUESTION, ask, calls, in_turns

STEPS = in_turns(Use("web_search", queries=["Suez Canal"]), Use("web_search", queries=["locks"]), OPENED)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_truncated_result_files_cost_nothing(model, home, kept):
    server = model(lambda prompt: Fault.NO_CREDIT if prompt.turn == 2 else STEPS(prompt))
    with pytest.raises(AccountError):
        ask()
    files = [path for path in (home / "results").rglob("*") if path.is_file()]
    assert len(files) >= 4
    for path in files:
        path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    server.script = STEPS
    assert (ask().evidence, server.requests) == ("verified", 4)


def test_a_disk_that_fills_during_a_run(model, home):
    server = model(STEPS)
    ask("A first run makes the files, and indexes the corpus.")
    largest = (home / "journal.sqlite-wal").stat().st_size + 250_000

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))

    done = spadework("ask", QUESTION, "--corpus", CORPUS, status=1, preexec_fn=fill)
    assert "journal" in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
    assert 3 < server.requests <= 6
    [answer] = json_lines("ask", QUESTION, "--corpus", CORPUS)
    assert answer["answer"] == OPENED
    assert server.requests == 6 + len(calls("seq", "status = 'uncertain' AND kind = 'model'")) <= 7


def test_a_damaged_journal_is_named_and_left_alone(home):
    home.mkdir(exist_ok=True)
    (home / "journal.sqlite").write_bytes(b"not a database" * 100)
    done = spadework("ask", QUESTION, "--corpus", CORPUS, status=1)
    assert "journal.sqlite" in done.stderr and len(done.stderr.splitlines()) == 1
    assert (home / "journal.sqlite").read_bytes() == b"not a database" * 100

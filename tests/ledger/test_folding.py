import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import pytest

import spadework
from spadework.errors import StorageError
from spadework.journal import journal, next_seq
from spadework.journal.runs import RunStatus, update_run
from spadework.ledger import files, fold_quietly, folding, keep_folding, schema
from spadework.ledger.reading import read
from tests.ledger.records import add_call, add_run, analyst, in_file
from tests.support.command import kill, wait_for

COUNT = "SELECT count(*) FROM calls"


@pytest.fixture
def ledger(home):
    """A ledger with one call and a table of the user's."""
    add_call(add_run())
    fold_quietly()
    in_file(home / "ledger.duckdb", "CREATE TABLE mine AS SELECT 7 AS n")
    return home / "ledger.duckdb"


def value(query):
    return next(iter(spadework.sql(query)[0].values()))


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip()


def test_values_arrive_exact_and_typed_without_requests_or_results():
    question = "It's \"odd\"\x00 \\ 運河 🚢 '); DROP TABLE runs; --"
    run_id = add_run(question, tags=["a,b", "it's [x]"], result="secret")
    add_call(run_id, 123_456_789_012_345_678)
    add_call(run_id, 1)
    [run] = spadework.sql("FROM runs")
    assert (run["question"], run["tags"]) == (question, ["a,b", "it's [x]"])
    assert (run["cost_usd"], run["calls"], run["input_tokens"]) == (Decimal("123456789.012345679"), 2, 200)
    assert abs((datetime.now(UTC) - run["started_at"]).total_seconds()) < 600
    assert not run.keys() & {"request", "result", "owner"}


def test_the_ledger_equals_the_journal_after_any_mix_of_changes_and_folds(monkeypatch, home):
    monkeypatch.setattr(folding, "BATCH_BYTES", 1500)
    rng, runs = random.Random(1), [add_run()]
    for _ in range(120):
        match rng.randrange(12):
            case 0:
                fold_quietly()
            case 1 | 2:
                runs.append(add_run("Q" * rng.randrange(3000), status=RunStatus.RUNNING))
            case 3 | 4:
                update_run(rng.choice(runs), steps=rng.randrange(9))
            case 5 | 6:
                journal().execute(
                    f"INSERT INTO items VALUES ('j', ?, {next_seq('items')}, ?, NULL, NULL, 1, 5, NULL, NULL) "
                    "ON CONFLICT (job_id, row_number) DO UPDATE SET seq = excluded.seq, status = excluded.status",
                    [rng.randrange(5), rng.choice(["ok", "error"])],
                )
            case _:
                add_call(rng.choice(runs), rng.randrange(10**9))
    fold_quietly()
    path, items = home / "ledger.duckdb", "SELECT row_number, status, reused FROM items ORDER BY 1"
    spent = "SELECT COALESCE(SUM(cost_nanos), 0) FROM calls WHERE calls.run_id = runs.run_id"
    expected = journal().execute(f"SELECT run_id, steps, ({spent}) FROM runs ORDER BY 1")
    assert in_file(path, "SELECT run_id, steps, cost_usd::DECIMAL(38, 9) * 1000000000 FROM runs ORDER BY 1") == expected
    assert in_file(path, items) == journal().execute(items)


def test_a_small_fold_imports_no_dataframe_library_and_an_idle_one_no_duckdb():
    add_call(add_run())
    heavy = {"duckdb", "numpy", "pandas", "pyarrow"}
    code = f"import sys, spadework.ledger as ledger; ledger.fold_quietly(); print({heavy} & set(sys.modules))"
    assert [python(code), python(code)] == ["{'duckdb'}", "set()"]


@pytest.mark.parametrize("read_only", [True, False])
def test_an_analyst_blocks_nothing_and_loses_nothing(ledger, home, read_only):
    with analyst(ledger, read_only=read_only) as run:
        with keep_folding(every_s=0.01):
            add_call(add_run())
            wait_for((home / "ledger-standby.db.folded").exists)
        add_call(add_run())
        fold_quietly()
        assert (value(COUNT), value("FROM mine"), run(COUNT)) == (3, 7, "[(1,)]")
        if not read_only:
            run("UPDATE mine SET n = n + 1")
            assert (value(COUNT), value("FROM mine")) == (3, 8)
    fold_quietly()
    assert in_file(ledger, f"SELECT ({COUNT}), n FROM mine") == [(3, 7 if read_only else 8)]
    assert not list(home.glob("ledger-*"))


def test_a_notebook_in_this_process_keeps_its_lock(ledger):
    with duckdb.connect(ledger) as notebook:
        add_call(add_run())
        assert value(COUNT) == 2
        assert notebook.execute(COUNT).fetchall() == [(1,)]
        with pytest.raises(subprocess.CalledProcessError):
            python(f"import duckdb; duckdb.connect({str(ledger)!r})")


def test_long_queries_do_not_keep_others_from_new_rows(ledger):
    def nested(depth):
        def work(connection):
            add_call("r")
            return [*(nested(depth - 1) if depth else []), connection.execute(COUNT).fetchall()[0][0]]

        return read(work)

    assert nested(3) == [4, 3, 2, 1]


def test_threads_write_and_query_at_once(ledger):
    def work(number):
        add_call(f"run {number}")
        return value(f"{COUNT} WHERE run_id = 'run {number}'")

    with keep_folding(every_s=0.01), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [1] * 8
    assert value(COUNT) == 9


def test_a_killed_fold_repeats_no_row(ledger):
    with journal().transaction():
        for _ in range(300):
            add_call("r")
    code = "from spadework.ledger import folding, fold_quietly; folding.BATCH_BYTES = 200; fold_quietly()"
    process = subprocess.Popen([sys.executable, "-c", code], start_new_session=True)
    log = ledger.with_suffix(".duckdb.wal")
    wait_for(lambda: log.exists() and log.stat().st_size > 5000, process)
    kill(process)
    assert spadework.sql("SELECT count(*) AS n, count(DISTINCT seq) AS different FROM calls").rows == [
        {"n": 301, "different": 301}
    ]


@pytest.mark.parametrize("damage", ["emptied", "header only", "halved", "scribbled"])
def test_a_damaged_ledger_is_set_aside_and_rebuilt(ledger, home, damage):
    whole = ledger.read_bytes()
    scribbled = whole[:12288] + bytes(byte ^ 85 for byte in whole[12288:])
    damaged = {"emptied": b"", "header only": whole[:5000], "halved": whole[: len(whole) // 2]}.get(damage, scribbled)
    ledger.write_bytes(damaged)
    assert value("SELECT sum(cost_usd) FROM calls") == Decimal("0.000001")
    [aside] = home.glob("ledger-damaged-*.duckdb")
    assert aside.read_bytes() == damaged


def test_damage_that_only_a_query_meets_is_mended_too(home):
    question = random.Random(0).randbytes(2_000_000).hex()
    add_run(question)
    fold_quietly()
    path = home / "ledger.duckdb"
    middle_of_question = path.stat().st_size // 2
    with path.open("r+b") as file:
        file.seek(middle_of_question)
        file.write(b"x" * 20)
    in_file(path, "SELECT count(*) FROM runs")
    assert value("SELECT question FROM runs") == question
    assert list(home.glob("ledger-damaged-*.duckdb"))


@pytest.mark.parametrize("change", ["DELETE FROM calls", "DROP TABLE events", "INSERT INTO calls FROM calls"])
def test_tables_that_an_analyst_changed_are_rebuilt_beside_theirs(ledger, change):
    in_file(ledger, change)
    assert (value(COUNT), value("SELECT count(*) FROM events"), value("FROM mine")) == (1, 0, 7)


@pytest.mark.parametrize("restored", [True, False])
def test_another_journals_ledger_is_kept_aside(ledger, home, configure, tmp_path, restored):
    other = tmp_path / "other"
    other.mkdir()
    if restored:
        journal().execute("VACUUM INTO ?", [str(other / "journal.sqlite")])
        with closing(sqlite3.connect(other / "journal.sqlite", isolation_level=None)) as backup:
            backup.execute("DELETE FROM calls")
    ledger.rename(other / ledger.name)
    configure(SPADEWORK_HOME=other)
    assert (value(COUNT), value("FROM mine")) == (0, 7)
    [aside] = other.glob("ledger-earlier-*")
    assert in_file(aside, COUNT) == [(1,)]


def test_a_newer_format_is_refused_untouched(ledger):
    in_file(ledger, "UPDATE spadework_meta SET version = 99")
    before = ledger.read_bytes()
    add_call(add_run())
    fold_quietly()
    with pytest.raises(StorageError, match="has format 99"):
        spadework.sql(COUNT)
    assert ledger.read_bytes() == before


def test_a_later_migration_keeps_the_rows(ledger, tmp_path, monkeypatch, request):
    later = tmp_path / "002_later.sql"
    later.write_text("ALTER TABLE runs ADD COLUMN extra BIGINT DEFAULT 0; -- A later column\n")
    known = [*files.migrations(), later]
    for module in (files, schema):
        monkeypatch.setattr(module, "migrations", lambda: known)
    schema.tables.cache_clear()
    request.addfinalizer(schema.tables.cache_clear)
    assert spadework.sql("SELECT calls, extra, n FROM runs, mine").rows == [{"calls": 1, "extra": 0, "n": 7}]
    assert value("SELECT comment FROM duckdb_columns() WHERE column_name = 'extra'") == "A later column"


def test_a_ledger_that_cannot_be_written_fails_only_queries(home):
    add_call(add_run())
    (home / "ledger.duckdb").mkdir()
    fold_quietly()
    with pytest.raises(StorageError, match="The ledger"):
        spadework.sql(COUNT)


def test_a_dead_process_leaves_its_call_uncertain():
    python(
        "from spadework.spending.budget import *; set_cap('r', 9); reserve(Account('r', ('r',)), 'model', 'm', 5, 5)"
    )
    [call] = spadework.sql("SELECT status, cost_usd, reserved_usd FROM calls")
    assert call == {"status": "uncertain", "cost_usd": 0, "reserved_usd": Decimal("0.000000005")}

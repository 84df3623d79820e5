import os
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

import spadework
from spadework.care import prune as pruning
from spadework.care.prune import prune
from spadework.corpus.files import list_files
from spadework.corpus.index import open_index
from spadework.errors import AccountError
from spadework.journal import journal
from spadework.journal.owners import this_process
from spadework.journal.results import save_page, save_result
from spadework.journal.runs import RunStatus, find_run, update_run
from tests.ledger.records import add_call, add_run, printed
from tests.support.command import CORPUS
from tests.support.model_server import Fault, Use, model_server

DAY_S = 86400


def page(days_ago, text=None):
    digest = save_page(text or os.urandom(20_000).hex())
    journal().execute("UPDATE pages SET used_at = ? WHERE digest = ?", [time.time() - days_ago * DAY_S, digest])
    return digest


def age(path, days):
    os.utime(path, (time.time() - days * DAY_S,) * 2)


def worked(home, days_ago, *, page_days_ago=None, **options):
    """A run with a source, a result that names another page, and a result file."""
    run_id, then = add_run(**options), time.time() - days_ago * DAY_S
    update_run(run_id, started_at=then, finished_at=then, result="{}")
    source, named = (page(page_days_ago or days_ago) for _ in range(2))
    journal().execute("INSERT INTO sources VALUES (?, 1, ?, 'u', 't')", [run_id, source])
    save_result(f"key-{run_id}", run_id, f'{{"state": "{named}"}}')
    (home / "results").mkdir(exist_ok=True)
    (home / "results" / f"key-{run_id}").write_text("{}")
    age(home / "results" / f"key-{run_id}", days_ago)
    add_call(run_id)
    return run_id, {source, named}


def column(query):
    return {value for (value,) in journal().execute(query)}


@pytest.mark.parametrize("seed", range(3))
def test_only_old_finished_runs_lose_their_working_data(home, seed):
    rng, kept, needed = random.Random(seed), set(), set()
    for _ in range(20):
        status, days = rng.choice([*RunStatus, RunStatus.COMPLETED]), rng.choice([1, 29, 31, 90])
        run_id, pages = worked(home, days, page_days_ago=rng.choice([days, 200]), status=status)
        if days < 30 or status not in (RunStatus.COMPLETED, RunStatus.CANCELLED):
            kept.add(run_id)
            needed |= pages
    before, foreseen = column("SELECT digest FROM pages"), prune(dry_run=True)
    assert column("SELECT digest FROM pages") == before and len(list(home.glob("results/*"))) == 20
    pruned = prune()
    assert pruned.counts == foreseen.counts | {"flow_runs": 0}
    assert column("SELECT run_id FROM results") == column("SELECT run_id FROM sources") == kept
    assert {path.name for path in home.glob("results/*")} == {f"key-{run_id}" for run_id in kept}
    assert needed <= column("SELECT digest FROM pages") < before


def test_space_comes_back_and_the_ledger_can_still_be_rebuilt(home, capsys):
    cancelled, _ = worked(home, 40, status=RunStatus.CANCELLED)
    for _ in range(30):
        worked(home, 40)
    journal().execute("INSERT INTO checkpoints VALUES ('k', '{}', 1, 'r', 0, 'j', 1, 'finished', NULL, NULL)")
    assert "62" in printed(capsys, "prune")
    assert sum(path.stat().st_size for path in home.glob("journal.sqlite*")) < 500_000
    (home / "ledger.duckdb").unlink()
    assert spadework.sql("SELECT sum(calls) AS n FROM runs").rows == [{"n": 31}]
    assert column("SELECT result FROM runs") == column("SELECT value FROM checkpoints") == {"{}"}
    assert find_run(cancelled).request == ""


def test_unfinished_work_keeps_its_own_pages_and_no_others(home):
    job, own = worked(home, 60, job=True, status=RunStatus.INTERRUPTED)
    row, of_row = worked(home, 59, job_id=job)
    worked(home, 50)
    prune()
    assert column("SELECT run_id FROM results") == {job, row}
    assert column("SELECT digest FROM pages") == own | of_row


def test_a_run_in_progress_keeps_the_pages_used_since_it_began(home):
    running, _ = worked(home, 60, status=RunStatus.RUNNING)
    update_run(running, owner=this_process())
    earlier, later = page(61), page(50)
    prune()
    assert column("SELECT digest FROM pages") & {earlier, later} == {later}


def test_only_unused_corpus_indexes_go(home):
    for opened_again in (True, False):
        open_index(CORPUS, list_files(CORPUS))
        for path in home.glob("corpora/**/*"):
            age(path, 40)
        if opened_again:
            open_index(CORPUS, list_files(CORPUS))
        assert prune().counts["corpus_indexes"] == (not opened_again)
    assert spadework.search("Suez", corpus=CORPUS).results


def test_prefect_history_is_pruned_at_the_same_age(home, monkeypatch):
    """The server is shared with other tests, and `prune_history` has its own."""
    cutoffs = []
    monkeypatch.setattr(pruning, "prune_history", lambda cutoff: cutoffs.append(cutoff) or 3)
    worked(home, 40, flow_run_id="f")
    assert prune("2w").counts["flow_runs"] == 3
    assert abs(datetime.now(UTC) - timedelta(14) - cutoffs[0]) < timedelta(minutes=10)


def test_a_failed_run_resumes_after_a_prune_with_its_sources_and_sandbox(configure, prefect_server, monkeypatch):
    monkeypatch.setattr(pruning, "prune_history", lambda _: 0)
    replies = [
        [Use("web_search", queries=["Suez Canal opened"]), Use("run_python", code="year = 1868")],
        Fault.BAD_KEY,
        Use("run_python", code="print(year + 1)"),
        "The Suez Canal opened on 17 November 1869 [1].",
    ]
    with model_server(lambda _: replies.pop(0)) as model:
        configure(**model.variables())
        with pytest.raises(AccountError):
            spadework.ask("When?", corpus=CORPUS, effort="xhigh")
        unused = page(1)
        prune(timedelta(microseconds=1))
        answer = spadework.ask("When?", corpus=CORPUS, effort="xhigh")
    assert model.prompts[-1].results[-1].startswith("1869") and answer.citations[0].verified
    assert unused not in column("SELECT digest FROM pages")

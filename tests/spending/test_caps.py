import asyncio
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework import ioloop
from spadework.errors import OverBudget, StorageError, Throttled
from spadework.journal import journal
from spadework.journal.database import SqliteJournal
from spadework.journal.runs import new_run_id
from spadework.spending.budget import NO_USAGE, Account, hold, release, set_cap, spent_nanos
from spadework.spending.gate import gate_for
from spadework.spending.meter import Call, metered
from tests.support.command import ROOT


async def spend(scopes, worst, cost):
    async def send(nanos):
        await asyncio.sleep(0.002)
        return cost

    call = Call("model", "test", gate_for("test"), send, worst, worst, bill=lambda cost: (NO_USAGE, cost))
    try:
        return await metered(Account("run", scopes), call)
    except OverBudget:
        return 0


def spend_at_once(scopes, amounts):
    return sum(ioloop.run(ioloop.gather(spend(scopes, worst, cost) for worst, cost in amounts)))


def test_eight_calls_that_could_each_cost_40_percent():
    set_cap("job", 1000)
    assert spend_at_once(("job",), [(400, 400)] * 8) == spent_nanos("job") == 800


def spend_in_two_processes(amounts):
    code = f"from {__name__} import spend_at_once; print(spend_at_once(('job',), {amounts}))"
    processes = [subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE) for _ in range(2)]
    return sum(int(process.communicate()[0]) for process in processes)


def test_the_cap_holds_across_processes(either_journal):
    set_cap("job", 1000)
    assert spend_in_two_processes([(400, 10)] * 60) == spent_nanos("job") == 610


@given(
    st.integers(0, 2000), st.integers(0, 2000), st.lists(st.tuples(st.integers(1, 500), st.floats(0, 1)), max_size=12)
)
def test_nested_caps_hold_and_refuse_only_what_does_not_fit(outer, inner, amounts):
    scopes = (new_run_id(), new_run_id())
    set_cap(scopes[0], outer)
    set_cap(scopes[1], inner)
    amounts = [(worst, int(worst * share)) for worst, share in amounts]
    spent = spend_at_once(scopes, amounts)
    assert spent == spent_nanos(scopes[0]) == spent_nanos(scopes[1]) <= min(outer, inner)
    assert spent == sum(cost for _, cost in amounts) or spent + max(worst for worst, _ in amounts) > min(outer, inner)


def test_a_row_starts_only_when_its_whole_cap_is_free():
    for scope, cap in {"job": 100, "a": 60, "b": 60, "c": 101}.items():
        set_cap(scope, cap)
    assert hold("a", "job") and not hold("b", "job")
    release("a")
    assert hold("b", "job")
    with pytest.raises(OverBudget):
        hold("c", "job")


def test_concurrency_backs_off_on_429_and_recovers():
    gate, in_flight, peaks = gate_for("busy"), set(), []

    async def send(nanos):
        in_flight.add(token := object())
        peaks.append(len(in_flight))
        throttled = len(peaks) <= 16
        await asyncio.sleep(0.005)
        in_flight.remove(token)
        if throttled:
            raise Throttled("Slow down", retry_after_s=0.05)

    def burst(count):
        ioloop.run(ioloop.gather(metered(Account("run", ()), Call("model", "busy", gate, send)) for _ in range(count)))

    burst(16)
    assert max(peaks[:16]) == 16 and max(peaks[16:]) <= 11
    burst(100)
    assert max(peaks[32:]) >= 16


def test_a_set_rate_holds_across_processes(configure, either_journal):
    configure(SPADEWORK_RATES='{"test": {"requests_per_minute": 1200}}')
    set_cap("job", 1000)
    opens_at = time.time() + 1.5  # So that both are waiting when it does.
    journal().execute("INSERT INTO gates (provider, next_at) VALUES ('test', ?)", [opens_at])
    assert spend_in_two_processes([(1, 1)] * 6) == 12
    starts = journal().execute("SELECT started_at FROM calls ORDER BY 1")
    assert all(started_at >= opens_at + 0.049 * turn for turn, (started_at,) in enumerate(starts))


def test_a_journal_of_a_newer_format_is_refused_untouched(tmp_path):
    path = tmp_path / "newer.sqlite"
    newer = SqliteJournal(path)
    newer.execute("UPDATE meta SET version = 999")
    newer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    before = path.read_bytes()
    with pytest.raises(StorageError, match=r"format 999.*Upgrade"):
        SqliteJournal(path)
    assert path.read_bytes() == before

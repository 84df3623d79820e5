"""Jobs that are killed, interrupted and shared."""

import asyncio
import random
import signal
import subprocess
import time
from collections import Counter

import duckdb
import psutil

import spadework
from spadework.journal import journal
from spadework.orchestration.runtime import client
from tests.jobs.firms import SCREEN, firms, number_in, read_firm, read_output, screen, write_input
from tests.support.command import CORPUS, kill, start, wait_for
from tests.support.model_server import Say, Use
from tests.support.research import OPENED, ask, calls, in_turns


def test_random_kills_end_in_exactly_the_right_rows(model, either_journal):
    rng, server = random.Random(0), model(read_firm, latency_s=0.02)
    write_input(firms(range(1500)))
    for _ in range(3):
        target, process = server.requests + rng.randint(30, 300), start(*SCREEN, "--concurrency", 16)
        wait_for(lambda target=target: server.requests >= target, process)
        kill(process)
    screen("in.csv", out="out.csv")
    assert [(row["number"], row["status"]) for row in read_output()] == [(str(number), "ok") for number in range(1500)]
    uncertain = len(calls("seq", "status = 'uncertain'"))
    assert server.requests - 1500 <= uncertain <= 3 * 16 and len(calls("seq", "status = 'ok'")) == 1500


def test_ctrl_c_stops_cleanly_and_writes_what_is_done(model):
    server = model(read_firm, latency_s=0.1)
    write_input(firms(range(1000)))
    process = start(*SCREEN, "--concurrency", 4)
    wait_for(lambda: server.requests > 10, process)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and "Wrote" in errors and "Traceback" not in errors
    assert Counter(row["status"] for row in read_output()) == {"ok": server.requests, "pending": 1000 - server.requests}


def test_two_processes_share_one_job_and_one_cap_while_an_analyst_holds_the_ledger(model, home, either_journal):
    async def script(prompt):
        while number_in(prompt) > 20 and not any(number_in(seen) >= 100 for seen in server.prompts):
            await asyncio.sleep(0.02)  # Until the second process has taken a chunk of its own.
        return Say(read_firm(prompt), output_tokens=100)

    server = model(script)
    write_input(firms(range(900)))
    spadework.sql("SELECT 1")
    with duckdb.connect(home / "ledger.duckdb"):
        processes = [start(*SCREEN, "--concurrency", 1, "--max-cost", 0.2) for _ in range(2)]
        errors = [process.communicate(timeout=200)[1] for process in processes]
    assert sum("Joining job" in text for text in errors) == 1, errors
    assert max(Counter(map(number_in, server.prompts)).values()) == 1 and 0.18 <= server.billed_usd <= 0.2
    assert float(spadework.sql("SELECT SUM(cost_usd) AS cost FROM calls").rows[0]["cost"]) == server.billed_usd


def test_a_killed_bulk_job_resumes_its_half_done_rows(model, either_journal):
    killed = []

    async def script(prompt):
        await asyncio.sleep(600 if prompt.turn and not killed else 0)
        return in_turns(Use("web_search", queries=["Suez Canal"]), OPENED)(prompt)

    server = model(script)
    write_input([{"question": f"When did the Suez Canal open? ({number})"} for number in range(3)])
    process = start("bulk", "in.csv", "--corpus", CORPUS, "--out", "out.csv")
    wait_for(lambda: server.requests == 6, process)
    kill(process)
    killed.append(True)
    assert (spadework.bulk("in.csv", corpus=CORPUS).ok, server.requests) == (3, 9)


def test_agents_scripts_and_tables_work_on_postgresql(model, postgres, home):
    script = "deliver([{'url': 'corpus://suez-canal.md', 'excerpts': 'opened on 17 November'}])"
    child = in_turns(Use("fetch_url", urls=["corpus://suez-canal.md"]), Use("run_python", code=script), OPENED)
    parent = in_turns([Use("spawn_agent", task="Read 100% of it?"), Use("wait_agents")], OPENED)
    model(lambda prompt: (child if prompt.question.startswith("Read") else parent)(prompt))
    answer = ask(effort="xhigh")
    assert (answer.evidence, len(answer.table)) == ("verified", 1)
    assert journal().shared and not (home / "journal.sqlite").exists()
    assert spadework.sql("SELECT COUNT(DISTINCT agent) AS n FROM calls").rows == [{"n": 2}]


def test_ten_times_the_rows_take_little_more_memory_and_one_task_for_each_hundred(model):
    from prefect.client.schemas.filters import FlowRunFilter

    model(read_firm, keep_prompts=False)
    peaks_mb = []
    for numbers in (range(1000), range(1000, 11_000)):
        write_input(firms(numbers))
        process, peak = start(*SCREEN, "--concurrency", 64, stderr=subprocess.DEVNULL), 0
        while process.poll() is None:
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.02)
        assert (process.returncode, len(read_output())) == (0, len(numbers))
        peaks_mb.append(peak / 1e6)
    assert peaks_mb[1] < peaks_mb[0] + 150
    last = FlowRunFilter(id={"any_": [journal().value("SELECT flow_run_id FROM runs ORDER BY started_at DESC")]})
    with client() as prefect:
        wait_for(lambda: len(prefect.read_task_runs(flow_run_filter=last)) == 100)

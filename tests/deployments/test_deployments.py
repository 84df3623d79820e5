"""A real server and real process workers."""

import asyncio
import shutil
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from prefect.client.schemas.schedules import IntervalSchedule

import spadework
from spadework.cli import run
from spadework.deployments import entrypoints
from spadework.errors import InputError
from spadework.journal import journal
from spadework.orchestration.runtime import client, run_flow
from spadework.orchestration.server import ensure_server, stop_server
from tests.jobs.firms import SCREEN, firms, number_in, read_firm, read_output, screen, write_input
from tests.support.command import CORPUS, ROOT, start, wait_for
from tests.support.model_server import LOCAL, model_server, search_then_quote
from tests.support.workers import deploy, flow_processes, kill_tree, worker

WITH_SECONDS = """
from spadework import cli
from spadework.deployments import scheduling

scheduling.CRON_FIELDS = 6  # A tick a minute would make the test wait.
cli.main()
"""


@pytest.fixture
def own_server(request, home):
    request.addfinalizer(lambda: stop_server(home / "prefect"))
    return ensure_server(print)


class StallsOnce:
    """Holds the second row's answer until its process has been killed."""

    stalled, seen = False, 0

    async def __call__(self, prompt):
        self.seen += 1
        if self.seen == 4:
            self.stalled = True
            await asyncio.sleep(600)
        return search_then_quote(prompt)


def jobs():
    return journal().execute("SELECT status, resumes FROM runs WHERE kind = 'bulk' ORDER BY started_at")


def test_a_scheduled_run_fires_is_killed_resumes_and_the_next_tick_is_fresh(own_server, configure, servers):
    shutil.copytree(ROOT / "data", "data")
    model = servers.enter_context(model_server(script := StallsOnce()))
    configure(**own_server.variables, **model.variables())
    deploy()

    def tick_soon():
        every_week = IntervalSchedule(interval=timedelta(days=7), anchor_date=datetime.now(UTC) + timedelta(seconds=2))
        parameters = {"model": LOCAL, "concurrency": 1, "more_options": {"limit": 3}}
        body = [{"schedule": every_week.model_dump(mode="json"), "parameters": parameters}]
        prefect._client.post(f"/deployments/{deployment.id}/schedules", json=body)
        prefect._client.post(f"/deployments/{deployment.id}/schedule")

    with client() as prefect, worker("one") as process:
        deployment = prefect.read_deployment_by_name("spadework-bulk/bulk")
        assert "Who founded" in deployment.parameter_openapi_schema["properties"]["template"]["description"]
        assert len(prefect.read_deployments()) == 6
        requeue = prefect.read_deployment_by_name("spadework-requeue/requeue")
        tick_soon()
        wait_for(lambda: script.stalled, process)
        for running in flow_processes(process):
            running.kill()
        wait_for(lambda: "as crashed" in Path("one.log").read_text(), process)
        prefect.create_flow_run_from_deployment(requeue.id)
        wait_for(lambda: jobs() == [("completed", 1)], process)
        assert model.requests == 7 and [row["status"] for row in read_output("openings.csv")] == ["ok"] * 3
        wait_for(lambda: "Resuming job" in prefect.request("POST", "/logs/filter", json={}).text, process)
        tick_soon()
        wait_for(lambda: jobs() == [("completed", 1), ("completed", 0)], process)
    assert model.requests == 13


def test_the_schedule_service_fires_on_its_cron_and_requeues_a_run_that_died(configure, servers, request, home):
    request.addfinalizer(lambda: stop_server(home / "prefect"))
    model = servers.enter_context(model_server(script := StallsOnce()))
    configure(**model.variables())
    write_input([{"question": f"What is the {name} Canal?"} for name in ("Suez", "Kiel")])
    job = ["bulk", "in.csv", "--corpus", CORPUS, "--out", "out.csv", "--concurrency", 1, "--tag", "weekly"]
    with Path("service.log").open("w") as log:
        arguments = map(str, ["schedule", "--cron", "* * * * * */15", "--now", *job])
        service = subprocess.Popen([sys.executable, "-c", WITH_SECONDS, *arguments], stdout=log, stderr=log)
    request.addfinalizer(lambda: kill_tree(service))
    wait_for(lambda: script.stalled, service)
    for running in flow_processes(service):
        running.kill()
    wait_for(lambda: ("completed", 1) in jobs() and ("completed", 0) in jobs(), service)
    wait_for(lambda: model.requests >= 8, service)
    assert [row["status"] for row in read_output()] == ["ok"] * 2
    assert "died, and will be resumed" in Path("service.log").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cron", "often", *SCREEN], "cron"),
        (["--cron", "0 0 6 * * *", *SCREEN], "five fields"),
        (["--cron", "0 6 31 4 *", *SCREEN], "would never fire"),
        (["--cron", "0 6 * * *", *SCREEN, "--text-column", "x"], "no column"),
    ],
)
def test_a_bad_schedule_is_refused_at_once(model, arguments, message, capsys):
    model(read_firm)
    write_input(firms([1]))
    assert run(["schedule", *map(str, arguments)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "must name its search provider"),
        ({"corpus": "c", "more_options": {"max_cost": 99}}, "cannot hold `max_cost`"),
    ],
)
def test_a_deployment_leaves_nothing_to_chance(prefect_server, form, message):
    with pytest.raises(InputError, match=message):
        run_flow(entrypoints.watch, {"files": ["set.jsonl"]} | form, name="tick")


def test_workers_with_their_own_homes_finish_one_job_while_one_is_killed(postgres, own_server, configure, servers):
    def owners():
        return journal().value("SELECT COUNT(DISTINCT owner) FROM claims WHERE key NOT LIKE 'flow run%'")

    async def script(prompt):
        while number_in(prompt) > 20 and not killed:
            await asyncio.sleep(0.05)
        return read_firm(prompt)

    killed, model = [], servers.enter_context(model_server(script))
    configure(**own_server.variables, **model.variables())
    with pytest.raises(InputError, match="prefect deploy"):
        screen(firms([1]), shards=2)
    deploy()
    with client() as prefect:
        prefect.delete_deployment(prefect.read_deployment_by_name("spadework-requeue/requeue").id)
    write_input(firms(range(900)))
    with (
        worker("a", "--limit", "1", SPADEWORK_HOME=str(Path("a").resolve())) as first,
        worker("b", "--limit", "1", SPADEWORK_HOME=str(Path("b").resolve())),
    ):
        job = start(*SCREEN, "--shards", 2, "--concurrency", 4, "--max-cost", 1)
        wait_for(lambda: owners() == 3, job)
        kill_tree(first)
        killed.append(True)
        assert job.wait(200) == 0, job.communicate()
    assert [row["number"] for row in read_output()] == [str(number) for number in range(900)]
    repeated = sum(count - 1 for count in Counter(map(number_in, model.prompts)).values())
    totals = spadework.sql("SELECT status, COUNT(*) AS n FROM calls GROUP BY status").rows
    assert {"status": "ok", "n": 900} in totals and repeated <= 4

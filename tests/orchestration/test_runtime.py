import asyncio
import signal
import socket
import threading
from uuid import UUID

import pytest

from spadework.errors import InputError, SpadeworkError
from spadework.orchestration.runtime import (
    client,
    flow_run_id,
    flow_run_url,
    in_thread,
    log,
    mark_crashed,
    start_early,
)
from tests.orchestration.flows import do, eventually, read, run, run_for_id, script, state_of, work

pytestmark = pytest.mark.usefixtures("prefect_server")


def parent_of(run_id):
    with client() as prefect:
        return str(prefect.read_task_run(prefect.read_flow_run(run_id).parent_task_run_id).flow_run_id)


def test_a_run_is_recorded_with_its_name_tags_tasks_and_log(prefect_server):
    def action():
        work("a", "first {step} \ud800", lambda: 1)
        work.map(["b", "c"], ["second", "third"], lambda: 2).result()
        log("100% done")

    run_id = run_for_id(action, name="Who built {it}?", tags=["low"])

    [recorded] = read("flow_runs", run_id)
    assert (recorded["name"], recorded["state_type"]) == ("Who built {it}?", "COMPLETED")
    assert sorted(recorded["tags"]) == ["low", "spadework"]
    assert recorded["parameters"] == {"action": "<function>"}
    assert [line["message"] for line in read("logs", run_id)] == ["100% done"]
    names = {"first {step} ?", "second", "third"}
    eventually(lambda: {task["name"] for task in read("task_runs", run_id) if task["end_time"]} == names)
    assert flow_run_url(run_id) == f"{prefect_server.ui_url}/runs/flow-run/{run_id}"
    assert flow_run_id() is None


def test_the_result_and_a_large_parameter_pass_unchanged():
    class Large(str):
        def __call__(self):
            return [self, flow_run_id()]

    large = Large("x" * 600_000)
    returned, run_id = run(large)
    assert returned is large
    assert state_of(run_id)["type"] == "COMPLETED"


@pytest.mark.parametrize("error", [InputError("No such level"), TimeoutError("slow"), KeyboardInterrupt()])
def test_an_exception_comes_out_unchanged_and_is_not_printed(error, capfd, caplog):
    seen = []

    def fail():
        seen.append(flow_run_id())
        raise error

    with pytest.raises(type(error)) as raised:
        run(lambda: work("key", "fail", fail))

    assert raised.value is error
    assert state_of(seen[0])["type"] == ("FAILED" if isinstance(error, Exception) else "CRASHED")
    assert capfd.readouterr().err == ""
    assert not [record for record in caplog.records if record.name.startswith("prefect")]


def test_a_flow_is_stopped_at_its_timeout():
    with pytest.raises(SpadeworkError, match=r"limit of 0\.2 s"):
        in_thread(lambda: run(lambda: eventually(lambda: False), timeout_s=0.2)).result()
    assert do.timeout_seconds is None


def test_parallel_subflows_each_get_their_own_run():
    together = threading.Barrier(16, timeout=60)

    def job():
        return flow_run_id(), [future.result() for future in [in_thread(run_for_id, together.wait) for _ in range(16)]]

    parent, children = run(job)
    assert len(set(children)) == 16
    assert {(parent_of(child), state_of(child)["type"]) for child in children} == {(parent, "COMPLETED")}


def test_a_flow_runs_on_a_thread_with_a_running_loop():
    async def notebook_cell():
        return run(lambda: [work("a", "a", lambda: 1), *work.map(["b"], "b", lambda: 2).result()])

    assert asyncio.run(notebook_cell()) == ["1", "2"]


def test_a_flow_inside_a_users_flows_and_tasks_is_their_subflow_and_keeps_its_results(home):
    process = script("""
        import asyncio
        from prefect import flow, task
        from prefect.settings import get_current_settings
        from tests.orchestration.flows import *

        def ours(key):
            before = get_current_settings()
            print(flow_run_id(), run_for_id(lambda: work(key, key, lambda: 1)))
            assert get_current_settings() is before

        @task
        def failing():
            ours("in-task")
            raise ValueError

        @task
        async def waiting():
            ours("in-async-task")

        @flow
        async def theirs():
            ours("in-async-flow")
            await waiting()
            failing(return_state=True)
            return 1

        asyncio.run(theirs())
    """)
    out, err = process.communicate()

    assert process.returncode == 0, err
    pairs = [line.split() for line in out.splitlines()]
    assert len(pairs) == 3
    assert all(parent_of(child) == parent for parent, child in pairs)
    assert {path.name for path in (home / "results").iterdir()} == {"in-task", "in-async-task", "in-async-flow"}
    assert "Beginning flow run" in err
    assert "Beginning subflow run" not in err


def test_the_hosts_logging_and_environment_are_left_alone_and_sigterm_is_recorded(tmp_path):
    process = script("""
        import logging, os, time
        logging.basicConfig(filename="own.log", filemode="w", level=logging.INFO)
        def snapshot():
            loggers = logging.root, logging.getLogger("uvicorn")
            return dict(os.environ), [(logger.level, logger.handlers[:]) for logger in loggers]
        before = snapshot()
        from tests.orchestration.flows import *
        run(lambda: work("a", "a", lambda: 1))
        assert snapshot() == before
        logging.info("still open")
        run(lambda: (print(flow_run_id(), flush=True), time.sleep(120)))
    """)
    run_id = process.stdout.readline().strip()
    process.terminate()

    assert process.communicate()[1] == ""
    assert process.returncode == -signal.SIGTERM
    assert state_of(run_id)["type"] == "CRASHED"
    assert "INFO:root:still open" in (tmp_path / "own.log").read_text()
    assert "httpx" not in (tmp_path / "own.log").read_text()


def test_an_unreachable_or_locked_server_is_a_clear_error(configure):
    def never():
        raise AssertionError

    configure(PREFECT_API_AUTH_STRING="spadework:wrong")
    with pytest.raises(SpadeworkError, match=r"HTTP 401.*PREFECT_API_AUTH_STRING"):
        run(never)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        configure(PREFECT_API_URL=f"http://user:secret@127.0.0.1:{closed.getsockname()[1]}/api")
        with pytest.raises(SpadeworkError, match=r"Prefect server at http://127\.0\.0\.1:\d+/api"):
            run(never)

    configure(PREFECT_API_URL="127.0.0.1:4200")
    with pytest.raises(InputError, match="must start with http"):
        run(never)


def test_a_named_server_keeps_the_private_one_from_starting_early(home, monkeypatch, tmp_path, prefect_server):
    start_early()
    monkeypatch.delenv("PREFECT_API_URL")
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    (tmp_path / "profiles.toml").write_text(f'active = "a"\n[profiles.a]\nPREFECT_API_URL = "{prefect_server.api_url}"')
    start_early()
    out, err = script("from tests.orchestration.flows import *; print(run_for_id())").communicate()

    assert not (home / "prefect").exists()
    monkeypatch.setenv("PREFECT_API_URL", prefect_server.api_url)
    assert (state_of(out.strip())["type"], err) == ("COMPLETED", "")


def test_marking_a_run_crashed_closes_its_open_subflows_only():
    def job():
        finished = run_for_id()
        parent = flow_run_id()
        return run(
            lambda: (mark_crashed(parent), [state_of(each)["type"] for each in (parent, flow_run_id(), finished)])
        )

    assert run(job)[1] == ["CRASHED", "CRASHED", "COMPLETED"]
    mark_crashed(str(UUID(int=1)))
    mark_crashed("not an id")

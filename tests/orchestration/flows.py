"""Small flows for these tests, in this process and in scripts."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from spadework.orchestration.loading import load_prefect
from spadework.orchestration.results import checkpointed
from spadework.orchestration.runtime import client, finish, flow_run_id, run_flow

load_prefect()

from prefect import flow  # noqa: E402

ROOT = Path(__file__).parent.parent.parent


@checkpointed("work", "{label}")
def work(key: str, label: str, action) -> str:
    return json.dumps(action())


@flow(validate_parameters=False)
def do(action):
    return action()


def run(action, name="test", **options):
    return run_flow(do, {"action": action}, name=name, **options)


def run_for_id(action=lambda: None, **options):
    return run(lambda: (action(), flow_run_id())[1], **options)


def read(kind, run_id):
    """What the server holds of one kind for a flow run."""
    finish(30)
    which = (
        {"logs": {"flow_run_id": {"any_": [run_id]}}} if kind == "logs" else {"flow_runs": {"id": {"any_": [run_id]}}}
    )
    with client() as prefect:
        return prefect.request("POST", f"/{kind}/filter", json=which).json()


def state_of(run_id):
    return read("flow_runs", run_id)[0]["state"]


def eventually(check, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := check()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def script(code):
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{textwrap.dedent(code)}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code], text=True, start_new_session=True, **pipes)

"""The project's `prefect.yaml`, deployed to the private server, and process workers for it."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.command import COMMAND, ROOT

PREFECT = COMMAND.with_name("prefect")
QUIET = {"DO_NOT_TRACK": "1", "PREFECT_WORKER_QUERY_SECONDS": "0.5", "PREFECT_WORKER_PREFETCH_SECONDS": "0"}


def deploy():
    """As the manual says, from the current folder."""
    shutil.copy(ROOT / "prefect.yaml", ".")
    variables = os.environ | QUIET | {"SPADEWORK_WORKING_FOLDER": str(Path.cwd())}
    for arguments in (["work-pool", "create", "spadework", "--type", "process"], ["deploy", "--all"]):
        done = subprocess.run([PREFECT, "--no-prompt", *arguments], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def worker(name, *arguments, **variables):
    with Path(f"{name}.log").open("w") as log:
        command = [PREFECT, "worker", "start", "--pool", "spadework", "--name", name, *arguments]
        process = subprocess.Popen(command, env=os.environ | QUIET | variables, stdout=log, stderr=log)
    try:
        yield process
    finally:
        kill_tree(process)


def flow_processes(process):
    return [
        child
        for child in psutil.Process(process.pid).children()
        if "spadework.orchestration.daemon" not in child.cmdline()
    ]


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()

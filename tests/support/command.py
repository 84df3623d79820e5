"""Running the installed command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = Path(sys.executable).with_name("spadework")
ROOT = Path(__file__).parent.parent.parent
CORPUS = ROOT / "data" / "corpus"


def spadework(*arguments, status=0, **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == status, done.stderr
    return done


def json_lines(*arguments, **options):
    return [json.loads(line) for line in spadework(*arguments, "--json", **options).stdout.splitlines()]


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([COMMAND, *map(str, arguments)], start_new_session=True, **pipes | options)


def kill(process):
    """`kill -9` of a process from `start`, with whatever it started."""
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def wait_for(condition, process=None, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)

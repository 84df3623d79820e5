"""A scratch home with a warm Prefect server, for benchmarks of the agent."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from benchmarks.shared import DATA
from spadework.orchestration.server import ensure_server, stop_server
from spadework.settings import reload_settings


@contextmanager
def scratch_home() -> Iterator[None]:
    """With no keys, so that nothing outside this machine is called."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in [name for name in os.environ if name.endswith("_API_KEY") or name.startswith("SPADEWORK_")]:
            del os.environ[name]
        configure({"SPADEWORK_HOME": folder, "SPADEWORK_DOWNLOAD_VOCABULARY": "false"})
        configure({"TIKTOKEN_CACHE_DIR": str(DATA / "tiktoken"), "PREFECT_HOME": folder})
        ensure_server(lambda message: None)
        try:
            yield
        finally:
            stop_server()
            os.environ.clear()
            configure(before)


def configure(variables: Mapping[str, str]) -> None:
    os.environ.update(variables)
    reload_settings()


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(commands: Mapping[str, list[str]], runs: int = 7) -> dict[str, float]:
    """The commands take turns, so that a slow moment falls on all alike. The first round only warms up."""
    rounds = [
        {
            name: seconds(lambda c=command: subprocess.run(c, check=True, capture_output=True))
            for name, command in commands.items()
        }
        for _ in range(runs + 1)
    ]
    return {name: statistics.median(times[name] for times in rounds[1:]) for name in commands}


class Measured(NamedTuple):
    seconds: float
    memory_mb: list[float]
    """Sampled while it ran."""
    status: int
    errors: str


def measure(command: Sequence[object], variables: Mapping[str, str] = {}) -> Measured:
    """The whole process, start-up included."""
    samples, started = [], time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), env=os.environ | variables, stdout=log, stderr=log)
        while True:
            try:
                status = process.wait(0.05)
                break
            except psutil.TimeoutExpired:
                samples.append(process.memory_info().rss / 1e6)
        log.seek(0)
        return Measured(time.perf_counter() - started, samples, status, log.read()[-2000:])

"""What Prefect adds to a request, a step and a row of a bulk job, on the private server."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

import psutil

from benchmarks.shared import report
from spadework.orchestration.artifacts import publish_markdown
from spadework.orchestration.loading import load_prefect
from spadework.orchestration.record import live_process
from spadework.orchestration.results import checkpointed
from spadework.orchestration.runtime import client, finish, in_thread, run_flow
from spadework.orchestration.server import ensure_server, stop_server
from spadework.settings import reload_settings

load_prefect()

from prefect import flow  # noqa: E402

RESULT = '"' + "x" * 500 + '"'
ONE_FLOW = """
import os, time
import prefect.main
start = time.perf_counter()
from benchmarks.orchestration import finish, one_request
one_request()
finish(5)
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


@checkpointed("call", "{label}")
def call(key: str, label: str) -> str:
    return RESULT


def step() -> None:
    call(uuid4().hex, "model")
    call.map([uuid4().hex], ["search"]).result()


@flow
def request() -> str:
    step()
    answer = call(uuid4().hex, "answer")
    publish_markdown("answer", answer)
    return answer


@flow
def spread(work: Callable[[], object], count: int, threads: int) -> None:
    repeat(work, count, threads)


def one_request() -> None:
    assert run_flow(request, {}, name="request") == RESULT


def repeat(work: Callable[[], object], count: int, threads: int) -> None:
    turns = iter(range(count))

    def take_turns() -> None:
        for _ in turns:
            work()

    for future in [in_thread(take_turns) for _ in range(threads)]:
        future.result()


def in_flow(work: Callable[[], object], count: int, threads: int) -> None:
    run_flow(spread, {"work": work, "count": count, "threads": threads}, name="job")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(work: Callable[[], object], count: int, server: psutil.Process) -> tuple[float, str]:
    """Seconds for each of `count` items, and the CPU time that both sides spent on each."""
    client_s, server_s = time.process_time(), sum(server.cpu_times()[:2])
    seconds = timed(lambda: (work(), finish(60)))
    time.sleep(1.5)  # The server writes task runs once a second.
    client_s, server_s = time.process_time() - client_s, sum(server.cpu_times()[:2]) - server_s
    return seconds / count, f"CPU {client_s / count * 1e3:.0f} ms, server {server_s / count * 1e3:.0f} ms"


def recorded_tasks() -> int:
    with client() as prefect:
        completed = {"task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        return int(prefect.request("POST", "/task_runs/count", json=completed).json())


def measure_latency(server: psutil.Process) -> None:
    report("Reuse the server", f"{timed(partial(ensure_server, print)) * 1e3:.1f} ms", target="a few ms")
    added = statistics.median(float(subprocess.check_output([sys.executable, "-c", ONE_FLOW])) for _ in range(3))
    report("One flow of three tasks, beyond importing Prefect", f"{added:.2f} s", target="under 0.25 s")
    one_request()
    seconds, cpu = cost(partial(in_flow, step, 100, 1), 100, server)
    report("A step of one direct and one mapped task", f"{seconds * 1e3:.0f} ms ({cpu})", target="under 30 ms")


def measure_throughput(server: psutil.Process, subflows: int) -> None:
    for threads in (1, 8, 64):
        seconds, cpu = cost(partial(in_flow, one_request, 128, threads), 128, server)
        report(f"Subflows from {threads} threads", f"{1 / seconds:.1f} a second ({cpu})", target="over 5 a second")
    seconds, _ = cost(partial(repeat, one_request, 50, 50), 1, server)
    report("50 flows at once", f"all finished in {seconds:.1f} s", target="all finish")

    memory: list[tuple[int, int]] = []

    def measured_request() -> None:
        one_request()
        memory.append((psutil.Process().memory_info().rss >> 20, server.memory_info().rss >> 20))

    before = recorded_tasks()
    seconds, cpu = cost(partial(in_flow, measured_request, subflows, 64), subflows, server)
    fifths = [memory[subflows * part // 5 - 1] for part in range(1, 6)]
    ours, servers = (", ".join(map(str, sizes)) for sizes in zip(*fifths, strict=True))
    report(f"{subflows} subflows from 64 threads", f"{1 / seconds:.1f} a second ({cpu})", target="over 5 a second")
    report("Memory after each fifth of them", f"{ours} MB (server {servers} MB)", target="flat")
    report("Their task runs recorded", f"{recorded_tasks() - before}", target=f"{4 * subflows}")


@contextmanager
def fresh_server() -> Iterator[psutil.Process]:
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            del os.environ[name]
        os.environ["SPADEWORK_HOME"] = folder
        reload_settings()
        start = partial(ensure_server, lambda _: None)
        try:
            report("First start of the server", f"{timed(start):.1f} s")
            stop_server()
            report("A later start", f"{timed(start):.1f} s")
            process = live_process(start().process)
            assert process
            yield process
        finally:
            stop_server()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subflows", type=int, default=4000)
    subflows = parser.parse_args().subflows
    with fresh_server() as server:
        measure_latency(server)
        measure_throughput(server, subflows)


if __name__ == "__main__":
    main()

"""What the API server adds to a request, how it holds up under load, and each endpoint and MCP tool at two sizes.

The model and the search provider are scripted and answer at once, so all of a request's time is Spadework's.
"""

import argparse
import asyncio
import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import psutil
from aiohttp import web
from mcp import Client, StdioServerParameters
from perplexity import AsyncPerplexity

from benchmarks.shared import report
from spadework.documents import Document
from spadework.orchestration.server import stop_server
from tests.server.served import Served, environment, served
from tests.support.command import COMMAND
from tests.support.loopback import serving
from tests.support.model_server import ModelServer, Prompt, Use, model_server, search_then_quote
from tests.support.search_server import search_server

AT_ONCE = 50
SEARCH_USD = Decimal("0.005")
SETTINGS = {
    "SPADEWORK_SEARCH_PRICES": json.dumps({"brave": int(SEARCH_USD * 1000)}),
    "SPADEWORK_RATES": json.dumps({"brave": {"requests_per_minute": 1e6}}),
    "SPADEWORK_HOST_REQUESTS_PER_S": "1000",
}
SCALES = (1, 10)
ROUNDS = 3
QUICK_REPEATS = 10
"""For calls that take less than a tick of the CPU clock."""
SEARCHES_PER_STEP = 3
TURN = "The lock keeper wrote down every boat that passed, with its cargo and its toll. " * 6
numbers = itertools.count(1_000_000)


def pages(query: Any) -> list[Document]:
    """Each request reads pages of its own, so no cache flatters the figures."""
    number = str(query).split()[-1].rstrip("?")
    sentences = [f"Lock {number} has gate {gate}, which was built in {1850 + gate}." for gate in range(30)]
    return [
        Document(url=f"https://example.org/{number}/{page}", title=f"Lock {number}", text=" ".join(sentences[page:]))
        for page in range(10)
    ]


async def site(request: web.Request) -> web.Response:
    """`/N` is a page of N paragraphs."""
    if not (count := request.path[1:]).isdecimal():
        raise web.HTTPNotFound
    paragraphs = (f"<p>Gate {gate} was built in {1850 + gate}. {TURN}</p>" for gate in range(int(count)))
    return web.Response(text=f"<html><body>{''.join(paragraphs)}", content_type="text/html")


async def script(prompt: Prompt) -> object:
    """A survey searches for as many steps as it says, then cites one page of each search."""
    if not (steps := re.match(r"Survey (\d+)", prompt.question)):
        return search_then_quote(prompt)
    if "slowly" in prompt.question:
        await asyncio.sleep(1)
    if prompt.turn < int(steps[1]):
        return Use("web_search", queries=[f"gates of lock {next(numbers)}" for _ in range(SEARCHES_PER_STEP)])
    shown = {lock: number for number, lock in re.findall(r"^\[(\d+)\] Lock (\d+)", prompt.text, re.MULTILINE)}
    return " ".join(f"Lock {lock} has gate 29, which was built in 1879 [{number}]." for lock, number in shown.items())


class Timings:
    """The seconds that a client waits and the CPU seconds of the process that serves it, by call and scale."""

    def __init__(self, process: psutil.Process) -> None:
        self.process = process
        self.taken: dict[str, dict[int, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))

    @contextmanager
    def of(self, name: str, scale: int, repeats: int = 1) -> Iterator[range]:
        start, cpu_s = time.perf_counter(), cpu_seconds(self.process)
        yield range(repeats)
        took = time.perf_counter() - start, cpu_seconds(self.process) - cpu_s
        self.taken[name][scale].append((took[0] / repeats, took[1] / repeats))

    def report(self) -> None:
        for name, scales in self.taken.items():
            medians = [[statistics.median(each) * 1e3 for each in zip(*took, strict=True)] for took in scales.values()]
            figure = "; at ten times the size, ".join(f"{ms:.0f} ms (CPU {cpu_ms:.0f} ms)" for ms, cpu_ms in medians)
            report(name, figure, target="at most ten times the CPU" if len(scales) > 1 else "")


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


class Load:
    def __init__(self, server: Served, client: AsyncPerplexity) -> None:
        self.process, self.client = psutil.Process(server.process.pid), client
        self.sent, self.reported_usd = 0, 0.0
        self.memory_mb: list[float] = []

    async def request(self) -> float:
        self.sent += 1
        start = time.perf_counter()
        response = await self.client.responses.create(input=f"Which gates has lock {self.sent}?", effort="fast")
        seconds = time.perf_counter() - start
        assert response.status == "completed" and "[" in response.output_text, response
        self.reported_usd += response.usage.cost.total_cost
        self.memory_mb.append(self.process.memory_info().rss / 2**20)
        return seconds

    async def run(self, count: int, at_once: int) -> tuple[list[float], float, float]:
        """Each request's seconds, the seconds for all, and the server's CPU seconds for one."""
        slots = asyncio.Semaphore(at_once)

        async def one() -> float:
            async with slots:
                return await self.request()

        start, cpu_s = time.perf_counter(), cpu_seconds(self.process)
        seconds = await asyncio.gather(*(one() for _ in range(count)))
        return seconds, time.perf_counter() - start, (cpu_seconds(self.process) - cpu_s) / count


async def measure(server: Served, requests: int) -> Load:
    async with server.async_client() as client:
        load = Load(server, client)
        report("The first request", f"{await load.request() * 1e3:.0f} ms")
        seconds, _, cpu_s = await load.run(40, 1)
        median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        figure = f"median {median * 1e3:.0f} ms, p95 {slow * 1e3:.0f} ms (CPU {cpu_s * 1e3:.0f} ms)"
        report("Added to a fast-level request", figure, target="at most 300 ms")
        _, total_s, _ = await load.run(AT_ONCE, AT_ONCE)
        report(f"{AT_ONCE} requests at once", f"all finished in {total_s:.1f} s", target="all finish")
        load.memory_mb.clear()
        _, total_s, cpu_s = await load.run(requests, AT_ONCE)
        report(
            f"{requests:,} requests, {AT_ONCE} at once", f"{requests / total_s:.1f} a second (CPU {cpu_s * 1e3:.0f} ms)"
        )
        size = requests // 5
        fifths = [statistics.median(load.memory_mb[at : at + size]) for at in range(0, 5 * size, size)]
        report("Memory in each fifth of them", ", ".join(f"{mb:.0f}" for mb in fifths) + " MB", target="flat")
        return load


def check_ledger(server: Served, load: Load, model: ModelServer, searches: int) -> None:
    query = "SELECT count(DISTINCT run_id) AS runs, count(*) AS calls, sum(cost_usd) AS usd FROM calls"
    row = json.loads(subprocess.check_output([COMMAND, "sql", query, "--json"], env=environment(server.home, {})))
    billed_usd = model.billed_usd + float(searches * SEARCH_USD)
    report(
        "The ledger",
        f"{row['runs']} runs, {row['calls']} calls, ${float(row['usd']):.6f} (responses: ${load.reported_usd:.6f})",
        target=f"as billed: {load.sent} runs, {len(model.billed) + searches} calls, ${billed_usd:.6f}",
    )


async def time_endpoints(client: AsyncPerplexity, timings: Timings, scale: int) -> None:
    """At scale 1, a request has 20 earlier turns (10 kB) and makes three searches of ten results each."""
    responses = client.responses
    earlier = [{"role": role, "content": TURN} for role in ("user", "assistant") * 10 * scale]

    def survey(manner: str = "") -> dict[str, Any]:
        return {"input": [*earlier, {"role": "user", "content": f"Survey {scale} {manner}"}], "effort": "high"}

    async def last_event(response_id: str) -> str:
        return [event async for event in await responses.retrieve(response_id, stream=True, starting_after=0)][-1].type

    with timings.of("Create", scale):
        done = await responses.create(**survey())
    assert len(done.output[-1].content[0].annotations) == SEARCHES_PER_STEP * scale, done.output[-1]
    with timings.of("Stream, to the end", scale):
        with timings.of("Stream, to the first event", scale):
            await anext(stream := aiter(await responses.create(**survey(), stream=True)))
        assert [event async for event in stream][-1].type == "response.completed"
    with timings.of("Retrieve", scale, QUICK_REPEATS) as repeats:
        for _ in repeats:
            await responses.retrieve(done.id)
    with timings.of("Retrieve as a stream", scale):
        assert await last_event(done.id) == "response.completed"
    with timings.of("Create with `previous_response_id`", scale):
        await responses.create(input=f"And lock {next(numbers)}?", previous_response_id=done.id, effort="high")
    with timings.of("Create in the background", scale):
        queued = await responses.create(**survey("slowly"), background=True)
    await asyncio.sleep(0.3)
    with timings.of("Cancel, until it has stopped", scale):
        await responses.cancel(queued.id)
        assert await last_event(queued.id) == "response.cancelled"
    with timings.of("List the models", 1, QUICK_REPEATS) as repeats:
        for _ in repeats:
            await client.models.list()


async def measure_endpoints(server: Served) -> None:
    timings = Timings(psutil.Process(server.process.pid))
    async with server.async_client() as client:
        for scale in SCALES * ROUNDS:
            await time_endpoints(client, timings, scale)
    timings.report()


async def measure_mcp(variables: dict[str, str], site_url: str) -> None:
    """At scale 1: research as above, with 5 kB in the question; a search for one result; a page of 50 kB."""
    parameters = StdioServerParameters(command=str(COMMAND), args=["mcp", "--search", "brave"], env=variables)
    async with Client(parameters) as client:
        timings = Timings(next(child for child in psutil.Process().children() if "mcp" in child.cmdline()))
        for scale in SCALES * ROUNDS:
            for tool, arguments in {
                "research": {"question": f"Survey {scale} {TURN * 10 * scale}", "effort": "high"},
                "search": {"query": f"gates of lock {next(numbers)}", "limit": scale},
                "fetch": {"url": f"{site_url}/{100 * scale}", "task": "gate 29", "max_tokens": 4000 * scale},
            }.items():
                with timings.of(f"MCP `{tool}`", scale):
                    result = await client.call_tool(tool, arguments)
                assert not result.is_error, result
    timings.report()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1000)
    requests = parser.parse_args().requests
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    with (
        tempfile.TemporaryDirectory() as folder,
        model_server(script, keep_prompts=False, window_tokens=400_000) as model,
        search_server(pages) as search,
        serving(site) as site_url,
    ):
        variables = model.variables() | search.variables("brave") | SETTINGS | {"PREFECT_HOME": folder}
        variables["SPADEWORK_ALLOW_HOSTS"] = site_url.removeprefix("http://")
        try:
            with served(Path(folder), variables, "--search", "brave") as server:
                load = asyncio.run(measure(server, requests))
                check_ledger(server, load, model, len(search.requests))
                asyncio.run(measure_endpoints(server))
            asyncio.run(measure_mcp(environment(server.home, variables), site_url))
        finally:
            stop_server(Path(folder).resolve() / "home" / "prefect")


if __name__ == "__main__":
    main()

"""What the API server adds to a fast-level request, and how it holds up under load.

The model and the search provider are scripted and answer at once, so all of a request's time is Spadework's.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from typing import Any

import psutil
from perplexity import AsyncPerplexity

from benchmarks.shared import report
from spadework.documents import Document
from spadework.orchestration.server import stop_server
from tests.server.served import Served, environment, served
from tests.support.command import COMMAND
from tests.support.model_server import ModelServer, model_server, search_then_quote
from tests.support.search_server import search_server

AT_ONCE = 50
SEARCH_USD = Decimal("0.005")
SETTINGS = {
    "SPADEWORK_SEARCH_PRICES": json.dumps({"brave": int(SEARCH_USD * 1000)}),
    "SPADEWORK_RATES": json.dumps({"brave": {"requests_per_minute": 1e6}}),
}


def pages(query: Any) -> list[Document]:
    """Each request reads pages of its own, so no cache flatters the figures."""
    number = str(query).split()[-1].rstrip("?")
    sentences = [f"Lock {number} has gate {gate}, which was built in {1850 + gate}." for gate in range(30)]
    return [
        Document(url=f"https://example.org/{number}/{page}", title=f"Lock {number}", text=" ".join(sentences[page:]))
        for page in range(10)
    ]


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

        start, cpu_s = time.perf_counter(), sum(self.process.cpu_times()[:2])
        seconds = await asyncio.gather(*(one() for _ in range(count)))
        return seconds, time.perf_counter() - start, (sum(self.process.cpu_times()[:2]) - cpu_s) / count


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1000)
    requests = parser.parse_args().requests
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    with (
        tempfile.TemporaryDirectory() as folder,
        model_server(search_then_quote, keep_prompts=False) as model,
        search_server(pages) as search,
    ):
        variables = model.variables() | search.variables("brave") | SETTINGS | {"PREFECT_HOME": folder}
        try:
            with served(Path(folder), variables, "--search", "brave") as server:
                load = asyncio.run(measure(server, requests))
                check_ledger(server, load, model, len(search.requests))
        finally:
            stop_server(Path(folder).resolve() / "home" / "prefect")


if __name__ == "__main__":
    main()

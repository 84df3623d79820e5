"""The screening job that every contender runs, and a loopback model for it: `python -m benchmarks.firms LATENCY_S`."""

import asyncio
import csv
import json
import re
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson
from aiohttp import web

INSTRUCTION = "Give the firm's registry number, and say whether it is listed on an exchange."
SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}, "listed": {"type": "boolean"}}}
FILLER = "It makes pumps, valves and fittings for waterworks, and sells them through regional dealers. " * 11
NUMBER = re.compile(rb"registry number (\d+)")
OUTPUT_TOKENS = 40


def write_job(folder: Path, rows: int) -> list[str]:
    """Texts of about 1.2 kB. Returns the arguments of `spadework screen`."""
    folder.mkdir(exist_ok=True)
    (folder / "schema.json").write_text(json.dumps(SCHEMA))
    with (folder / "in.csv").open("w", newline="") as file:
        texts = (f"Firm {n} has registry number {n}. {FILLER}Its shares are listed in Kiel." for n in range(rows))
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    paths = ["--schema", str(folder / "schema.json"), "--out", str(folder / "out.csv")]
    return ["screen", str(folder / "in.csv"), "--instruction", INSTRUCTION, "--text-column", "text", *paths]


def right_rows(folder: Path) -> int:
    with (folder / "out.csv").open(encoding="utf-8-sig") as file:
        return sum(row["number"] == row["id"] and row.get("status", "ok") == "ok" for row in csv.DictReader(file))


class Model:
    def __init__(self, url: str) -> None:
        self.url = url
        prices = json.dumps({"local/firms": {"input": 0.1, "output": 0.5}})
        self.variables = {"SPADEWORK_LOCAL_URL": url, "SPADEWORK_MODEL": "local/firms", "SPADEWORK_PRICES": prices}

    def requests(self) -> int:
        with urllib.request.urlopen(f"{self.url}/count") as reply:
            return int(reply.read())


@contextmanager
def firms_model(latency_s: float) -> Iterator[Model]:
    """In a process of its own, so that it does not share an interpreter with what is timed."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__, str(latency_s)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Model(process.stdout.readline().strip())
        finally:
            process.kill()


def reply_to(path: str, raw: bytes) -> dict:
    """The same values for all, in the shape that each asks for. Only Spadework asks for quotes."""
    number = int(found[1]) if (found := NUMBER.search(raw)) else 0
    values = {"number": number, "listed": True}
    if b'"age"' in raw:  # Curator's test of whether a model can follow a schema.
        values = {"name": "Any", "age": 25}
    if b'"quote' in raw:
        quotes = {"number": f"registry number {number}", "listed": "Its shares are listed in Kiel."}
        values = {name: {"quote": quotes[name], "value": value} for name, value in values.items()}
    text, tokens = orjson.dumps(values).decode(), len(raw) // 4
    if path.endswith("responses"):
        message = {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }
        usage = {"input_tokens": tokens, "output_tokens": OUTPUT_TOKENS, "total_tokens": tokens + OUTPUT_TOKENS}
        usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        return {
            "id": "r",
            "object": "response",
            "created_at": 1,
            "model": "m",
            "status": "completed",
            "output": [message],
            "usage": usage,
        }
    message = {"role": "assistant", "content": text}
    if b'"tools"' in raw:
        function = {"name": orjson.loads(raw)["tools"][0]["function"]["name"], "arguments": text}
        message = {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        }
    usage = {"prompt_tokens": tokens, "completion_tokens": OUTPUT_TOKENS, "total_tokens": tokens + OUTPUT_TOKENS}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o-mini",
        "choices": choices,
        "usage": usage,
    }


async def serve(latency_s: float) -> None:
    requests = 0

    async def handle(request):
        nonlocal requests
        if request.method == "GET":
            return web.json_response(requests if request.path.endswith("count") else {"data": []})
        raw = await request.read()
        requests += 1
        await asyncio.sleep(latency_s)
        return web.Response(body=orjson.dumps(reply_to(request.path, raw)), content_type="application/json")

    listener = socket.create_server(("127.0.0.1", 0))
    server = await asyncio.get_running_loop().create_server(
        web.Server(handle, access_log=None), sock=listener, backlog=2048
    )
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))

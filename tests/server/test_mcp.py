"""The official MCP client against a real `spadework mcp` process."""

import asyncio
import json
import os
import subprocess
import sys

from aiohttp import web
from mcp import Client, StdioServerParameters

from spadework.cli import run
from spadework.journal.runs import select_runs
from tests.server.served import QUESTION, Script
from tests.support.command import COMMAND, CORPUS, start, wait_for
from tests.support.loopback import serving
from tests.support.model_server import model_server


def site(requests):
    async def page(request):
        requests.append(request.path)
        return web.Response(text="The lock gates were replaced in 1974.", status=200 if request.path == "/a" else 404)

    return serving(page)


async def research(client):
    progress = []

    async def note(count, total, message):
        progress.append(message)

    answer = (await client.call_tool("research", {"question": QUESTION}, progress_callback=note)).structured_content
    assert answer["citations"][0]["verified"] and "Suez" in answer["answer"]
    assert "cap of $0.10" in answer["notes"][0]
    assert f"Step 1: web_search {QUESTION}" in progress
    refused = await client.call_tool("research", {"question": QUESTION, "effort": "huge"})
    assert refused.is_error and "The levels are" in refused.content[0].text


async def cancel_then_resume(client, model):
    question = f"{QUESTION} #held"
    call = asyncio.create_task(client.call_tool("research", {"question": question}))
    await asyncio.to_thread(wait_for, lambda: model.script.waiting)
    call.cancel()
    await asyncio.to_thread(wait_for, lambda: select_runs("status = 'interrupted'"))
    model.script.released.add("held")
    assert not (await client.call_tool("research", {"question": question})).is_error
    assert [record.resumes for record in select_runs("question = ?", [question])] == [1]


async def search_and_fetch(client, allowed, other):
    found = await client.call_tool("search", {"query": "Kiel Canal", "limit": 1})
    assert [hit["title"] for hit in found.structured_content["results"]] == ["Kiel Canal"]
    page = (await client.call_tool("fetch", {"url": f"{allowed}/a"})).structured_content
    assert (page["passages"], page["complete"]) == (["The lock gates were replaced in 1974."], True)
    file = CORPUS / "kiel-canal.md"
    for url in (str(file), file.as_uri(), f"{other}/a"):
        refused = await client.call_tool("fetch", {"url": url})
        assert refused.is_error and "Baltic" not in refused.content[0].text


def test_the_tools(configure, prefect_server):
    async def use():
        arguments = ["mcp", "--corpus", str(CORPUS), "--max-cost", "0.1"]
        async with Client(StdioServerParameters(command=str(COMMAND), args=arguments, env=dict(os.environ))) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["research", "search", "fetch"]
            await research(client)
            await cancel_then_resume(client, model)
            await search_and_fetch(client, allowed, other)

    with model_server(Script()) as model, site([]) as allowed, site(private := []) as other:
        configure(**model.variables(), SPADEWORK_ALLOW_HOSTS=allowed.removeprefix("http://"))
        asyncio.run(use())
    assert not private


def test_sigterm_ends_it_while_the_client_is_silent():
    with start("mcp", "--corpus", CORPUS, stdin=subprocess.PIPE) as process:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        process.terminate()
        assert (process.wait(60), process.stdout.read()) == (0, "")


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert run(["mcp", "--corpus", str(CORPUS)]) == 2
    assert "needs the `mcp` extra" in capsys.readouterr().err

"""What reaches a vendor, and what is made of its odder replies."""

import json
import os
import socket

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from spadework import ioloop
from spadework.errors import CallError
from spadework.evidence.schema import load_schema
from spadework.http import _proxy_for
from spadework.models import vendors
from spadework.models.catalog import model_named
from spadework.screening.screener import Screener
from tests.models.test_providers import NAMES, PROVIDERS, hello
from tests.support.model_server import ModelServer, Say, Use
from tests.support.research import OPENED, ask, calls, in_turns

SCHEMA = {"type": "object", "properties": {"year": {"type": "integer"}}}
YEAR = '{"year": {"quote": "17 November 1869", "source": 1, "value": 1869}}'
OF_THE_TRANSPORT = ("host", "accept-encoding", "connection", "content-length", "x-stainless", "idempotency-key")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_request_is_the_one_that_the_sdk_would_send(model, monkeypatch, provider):
    steps = in_turns(Say("Let me look.", [Use("web_search", queries=["Suez Canal"])]), OPENED)
    server = model(lambda prompt: steps(prompt) if prompt.may_use_tools else YEAR, provider)
    direct, handle, sent = vendors._Endpoint.create, ModelServer._reply, []

    async def both_ways(endpoint, **arguments):
        await endpoint.resource().create(**arguments)
        return await direct(endpoint, **arguments)

    async def recorded(self, request, wire, prompt):
        headers = {name.lower(): value for name, value in request.headers.items()}
        kept = {name: value for name, value in headers.items() if not name.startswith(OF_THE_TRANSPORT)}
        sent.append((request.path_qs, kept, prompt.body))
        return await handle(self, request, wire, prompt)

    monkeypatch.setattr(vendors._Endpoint, "create", both_ways)
    monkeypatch.setattr(ModelServer, "_reply", recorded)
    assert ask(effort="high", max_steps=1, schema=SCHEMA).data == {"year": 1869}
    assert len(sent) == 4 and sent[::2] == sent[1::2] and not server.refused


PLAIN = st.sampled_from(
    [
        {"type": "string", "maxLength": 9, "description": "A name"},
        {"type": "string", "format": "date"},
        {"type": ["integer", "null"], "minimum": 0, "default": 1},
        {"type": "boolean"},
        {"enum": ["a", 1, None]},
        {"const": "a"},
        {"oneOf": [{"type": "number"}, {"type": "string", "format": "uri"}]},
        {},
    ]
)


def objects(fields, most):
    return st.lists(fields, min_size=1, max_size=most).map(
        lambda chosen: {"type": "object", "properties": {f"f{at}": field for at, field in enumerate(chosen)}}
    )


FIELDS = st.recursive(
    PLAIN, lambda inner: objects(inner, 3) | inner.map(lambda items: {"type": "array", "items": items}), max_leaves=4
)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_any_schema_reaches_each_vendor_in_a_form_that_it_takes(model, provider):
    server = model(lambda prompt: "{}", provider)

    @settings(max_examples=60)
    @given(objects(FIELDS, 18))
    def check(schema):
        ioloop.run(model_named(NAMES[provider]).send(Screener("Read.", load_schema(schema)).request("Text"), 100))

    check()
    enforced = [prompt for prompt in server.prompts if '"json_schema"' in json.dumps(prompt.body)]
    assert not server.refused and len(enforced) > 10


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_ends_in_half_an_emoji_is_kept(model, provider):
    server = model(lambda prompt: Say("Hi \ud83d", output_tokens=9), provider)
    assert (ioloop.run(hello(provider)).text, server.requests) == ("Hi ?", 1)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_redirect_is_neither_followed_nor_charged(model, provider):
    server = model(lambda prompt: web.Response(status=308, headers={"Location": "/elsewhere"}), provider)
    with pytest.raises(CallError, match="correct its URL"):
        ioloop.run(hello(provider))
    assert (server.requests, calls("seq, status")) == (1, [(1, "error")])


def test_proxies_are_read_as_other_tools_read_them(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "near.example:8443,.own.example")
    proxy_for = _proxy_for.__wrapped__
    assert proxy_for("https://near.example/v1") == "http://proxy.example:3128"
    assert {proxy_for(f"https://{host}/v1") for host in ("near.example:8443", "a.own.example", "localhost")} == {None}


def test_another_provider_of_pydantic_ai_researches_and_is_not_charged_when_it_is_down(model, configure):
    server = model(in_turns(Use("web_search", queries=["Suez Canal"]), OPENED))
    prices = json.dumps({f"ollama/{name}": {"input": 1, "output": 5} for name in ("up", "down")})
    configure(OLLAMA_BASE_URL=f"{server.url}/v1", SPADEWORK_PRICES=prices)
    answer = ask(model="ollama/up")
    assert (answer.evidence, answer.usage.cost_usd) == ("verified", pytest.approx(server.billed_usd))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        configure(OLLAMA_BASE_URL=f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1")
        with pytest.raises(CallError):
            ask(model="ollama/down")
    assert calls("status", "model = 'ollama/down'") == [("error",)] * 4

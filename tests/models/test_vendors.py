"""Requests skip the SDKs' own way to the wire, so they are compared with what the SDKs would have sent."""

import pytest

from spadework.models import vendors
from tests.support.model_server import ModelServer, Say, Use
from tests.support.research import OPENED, ask, in_turns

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

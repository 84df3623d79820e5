"""Fixtures for tests that run the agent against a scripted model."""

import json
from contextlib import ExitStack

import pytest

import spadework
from spadework.journal import journal
from spadework.spending import meter
from tests.support.command import CORPUS
from tests.support.model_server import model_server
from tests.support.search_server import search_server

QUESTION = "When did the Suez Canal open?"
OPENED = "The Suez Canal opened on 17 November 1869 [1]."


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def model(servers, configure, prefect_server, monkeypatch):
    """Start a scripted model, and configure it as the given providers."""
    monkeypatch.setattr(meter, "FIRST_BACKOFF_S", 0.005)

    def start(script, *providers, **options):
        server = servers.enter_context(model_server(script, **options))
        configure(**server.variables(*providers))
        return server

    return start


@pytest.fixture
def web(servers, configure):
    """Start a search provider."""

    def start(results, provider="perplexity", **options):
        server = servers.enter_context(search_server(results, **options))
        configure(**server.variables(provider))
        return server

    return start


def ask(question=QUESTION, **options):
    return spadework.ask(question, **{"corpus": CORPUS} | options)


def in_turns(*replies):
    """A script that gives these replies in turn, and the last one from then on."""
    return lambda prompt: replies[min(prompt.turn, len(replies) - 1)]


def calls(columns, where="1 = 1"):
    return journal().execute(f"SELECT {columns} FROM calls WHERE {where} ORDER BY 1")


def events(type):
    return [
        json.loads(data) for (data,) in journal().execute("SELECT data FROM events WHERE type = ? ORDER BY seq", [type])
    ]

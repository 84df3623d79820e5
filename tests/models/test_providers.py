import asyncio
import time
from pathlib import Path

import pytest

from spadework import ioloop
from spadework.errors import AccountError, TransientError
from spadework.models.catalog import model_named
from spadework.models.completion import complete
from spadework.models.messages import Request, UserTurn
from spadework.spending.budget import Account, set_cap
from tests.support.model_server import KEY, LOCAL, Fault, Say, Use
from tests.support.research import OPENED, ask, calls, in_turns

PROVIDERS = ["local", "openai", "anthropic"]
NAMES = {"local": LOCAL, "openai": "openai/gpt-6-luna", "anthropic": "anthropic/claude-haiku-5-5"}
STEPS = in_turns(
    Say("Let me look.", [Use("web_search", queries=["Suez Canal"]), Use("web_search", '{"queries": ["cut')]),
    Use("fetch_url", urls=["corpus://suez-canal.md"]),
    OPENED,
)


def hello(provider):
    set_cap("run", 10**9)
    return complete(Account("run", ("run",)), model_named(NAMES[provider]), Request("", [UserTurn("Hello")], 100))


@pytest.mark.parametrize("effort", ["fast", "low", "high", "xhigh"])
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_each_level_speaks_each_vendors_format(model, provider, effort):
    server = model(lambda prompt: STEPS(prompt) if prompt.may_use_tools else OPENED, provider)
    answer = ask(effort=effort, max_steps=2)
    assert (answer.evidence, server.refused) == ("verified", [])
    assert answer.model.startswith(provider) and not server.prompts[-1].may_use_tools
    assert answer.usage.input_tokens == sum(tokens for tokens, _ in server.billed)
    assert answer.usage.cached_tokens == sum(tokens // 2 for tokens, _ in server.billed)


def test_cached_and_reasoning_tokens_are_priced_and_recorded(model):
    server = model(lambda prompt: Say("Hi", output_tokens=40), "openai")
    ask()
    [(total, _)] = server.billed
    read, written = total // 2, total // 4
    nanos = (total - read - written) * 100 + read * 10 + written * 125 + 40 * 500
    assert calls("cached_tokens, cache_write_tokens, reasoning_tokens, cost_nanos") == [(read, written, 20, nanos)]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("fault", "message"), [(Fault.BAD_KEY, "API_KEY"), (Fault.NO_CREDIT, "credit is spent")])
def test_a_bad_key_or_spent_credit_stops_at_once(model, provider, fault, message):
    server = model(lambda prompt: fault, provider, *(["anthropic"] if provider == "openai" else []))
    with pytest.raises(AccountError, match=message):
        ask()
    assert server.requests == 1


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("fault", "status"), [(Fault.DOWN, "error"), (Fault.RESET, "uncertain"), (Fault.HTML, "uncertain")]
)
def test_passing_faults_are_retried_in_one_layer(model, provider, fault, status):
    server = model(lambda prompt: fault if server.requests < 3 else "Hi", provider)
    assert ioloop.run(hello(provider)).text == "Hi"
    assert [row[1] for row in calls("seq, status")] == [status, status, "ok"]
    server.script = lambda prompt: fault
    with pytest.raises(TransientError):
        ioloop.run(hello(provider))
    assert server.requests == 3 + 4


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_stalled_provider_times_out_and_is_tried_again(model, configure, provider):
    async def script(prompt):
        await asyncio.sleep(600 if server.requests == 1 else 0)
        return "Hi"

    configure(SPADEWORK_CALL_TIMEOUT_S=0.1 if provider == "local" else 1)
    server = model(script, provider)
    assert ioloop.run(hello(provider)).text == "Hi"
    assert calls("seq, status")[0] == (1, "uncertain")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_one_429_pauses_every_call(model, provider):
    arrivals = []

    def script(prompt):
        arrivals.append(time.time())
        return Fault.THROTTLED if len(arrivals) == 1 else "Hi"

    async def others_come_during_the_pause():
        first = asyncio.ensure_future(hello(provider))
        while not calls("seq"):
            await asyncio.sleep(0.001)
        return await asyncio.gather(first, *(hello(provider) for _ in range(19)))

    model(script, provider, retry_after_s=1)
    assert len(ioloop.run(others_come_during_the_pause())) == 20
    assert len(arrivals) == 21 and min(arrivals[1:]) >= arrivals[0] + 0.99


def test_a_model_that_is_down_gives_way_to_the_fallback_for_the_rest_of_the_run(model):
    server = model(
        lambda prompt: Fault.DOWN if prompt.turn and "gpt" in prompt.model else STEPS(prompt), "openai", "anthropic"
    )
    answer = ask()
    assert (answer.model, answer.evidence, server.refused) == ("anthropic/claude-haiku-5-5", "verified", [])
    assert [prompt.model[:3] for prompt in server.prompts] == ["gpt"] * 5 + ["cla"] * 2


def test_a_local_model_replaces_every_hosted_one(model):
    server = model(lambda prompt: Fault.DOWN, "local", "openai", "anthropic")
    with pytest.raises(TransientError):
        ask()
    assert {prompt.model for prompt in server.prompts} == {"scripted"}


@pytest.mark.parametrize("provider", ["local", "openai"])
def test_a_key_is_stored_nowhere_even_when_the_provider_echoes_it(model, configure, home, prefect_server, provider):
    import os

    from spadework.orchestration.runtime import finish

    configure(SPADEWORK_LOCAL_API_KEY=KEY)
    model(lambda prompt: Fault.BAD_KEY if prompt.turn == 2 else STEPS(prompt), provider)
    with pytest.raises(AccountError) as raised:
        ask()
    finish(10)
    prefect_files = Path(os.environ["TEST_PREFECT_SESSION_FOLDER"]).glob("*.*")
    files = [path for path in (*home.rglob("*"), *prefect_files) if path.is_file()]
    assert {"journal.sqlite", "ledger.duckdb", "prefect.db"} <= {path.name for path in files}
    assert KEY not in str(raised.value) and not [path for path in files if contains(path, KEY)]


def contains(path, text):
    """In another process: closing a file here would drop this one's SQLite locks on it."""
    import subprocess

    return subprocess.run(["grep", "-qF", text, path]).returncode == 0

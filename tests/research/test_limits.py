import asyncio
import random

import pytest

from spadework.documents import Document
from spadework.errors import InputError
from spadework.journal import journal
from tests.support.model_server import Fault, Say, Use
from tests.support.research import OPENED, ask, calls, in_turns

WORDS = ["canal", "tunnel", "Suez", "Panama", "locks", "opened", "length", "railway", "Kiel", "Erie"]


def never_stops(prompt):
    if not prompt.may_use_tools:
        return OPENED
    return Use("web_search", queries=[f"Suez Canal {prompt.turn} {number}" for number in range(3)])


def test_the_budget_is_stated_and_reminders_come_as_a_limit_nears(model):
    server = model(never_stops)
    answer = ask(max_steps=6, max_tool_calls=100)
    assert (answer.stop_reason, answer.usage.steps, answer.answer) == ("max_steps", 6, OPENED)
    assert "6 steps" in server.prompts[0].text and "100 tool calls" in server.prompts[0].text
    reminded = ["Budget left" in prompt.texts[-1] for prompt in server.prompts]
    assert reminded == [False, False, False, False, True, True, False]
    assert "Budget left: 1 step and 85 tool calls" in server.prompts[5].texts[-1]


def test_reminders_can_be_turned_off(model):
    server = model(never_stops)
    ask(max_steps=2, overrides={"reminders": False})
    assert "Budget left" not in server.prompts[-1].text


def test_calls_past_the_limit_are_refused_one_by_one(model):
    server = model(never_stops)
    answer = ask(max_tool_calls=4)
    assert (answer.stop_reason, answer.usage.tool_calls) == ("max_tool_calls", 4)
    assert "budget is used up: Suez Canal 1 1; Suez Canal 1 2" in server.prompts[-1].results[-1]
    assert len(calls("seq", "kind = 'search'")) == 4


def test_at_the_cap_there_is_still_money_for_an_answer(model):
    def spendthrift(prompt):
        reply = never_stops(prompt)
        return Say(reply) if isinstance(reply, str) else Say(uses=[reply], output_tokens=1500)

    server = model(spendthrift)
    answer = ask(max_cost=0.03, max_steps=50, max_tool_calls=500)
    assert (answer.stop_reason, answer.answer) == ("max_cost", OPENED)
    assert 0.015 < server.billed_usd == answer.usage.cost_usd <= 0.03


def test_a_cap_that_buys_nothing_spends_nothing(model):
    server = model(never_stops)
    answer = ask(max_cost=0)
    assert (answer.stop_reason, answer.evidence, server.requests) == ("max_cost", "none", 0)


@pytest.mark.parametrize("answers_in_time", [True, False])
def test_at_the_deadline_a_stalled_call_is_dropped_and_there_is_an_answer(model, answers_in_time):
    async def stalls(prompt):
        if prompt.turn and (prompt.may_use_tools or not answers_in_time):
            await asyncio.sleep(600)
        return never_stops(prompt)

    model(stalls)
    answer = ask(max_minutes=0.08)
    assert answer.stop_reason == "max_time" and "17 November 1869" in answer.answer
    assert (answer.answer == OPENED) == answers_in_time
    assert len(calls("seq", "status = 'uncertain'")) == (1 if answers_in_time else 2)


def test_an_unpriced_extraction_model_is_refused_before_any_call(model):
    server = model(never_stops, "openai")
    with pytest.raises(InputError, match="openai/tiny-unknown"):
        ask(overrides={"small_models": ["openai/tiny-unknown"]})
    assert server.requests == 0


def test_a_cut_off_answer_says_so(model):
    model(in_turns(Use("web_search", queries=["Suez"]), Say("It opened in", cut_off=True)))
    answer = ask(effort="fast")
    assert answer.stop_reason == "max_output_tokens" and any("cut off" in note for note in answer.notes)


def random_use(rng):
    words = [" ".join(rng.sample(WORDS, 2)) for _ in range(rng.randint(0, 6))]
    return rng.choice(
        [
            Use("web_search", queries=words),
            Use("web_search", queries=words),
            Use("fetch_url", urls=["corpus://suez-canal.md", "2", "file:///etc/hostname"], focus=rng.choice(WORDS)),
            Use("web_search", '{"queries": ['),
            Use("nonsense"),
            Use("load_skill", name=rng.choice(["multi-hop", "nothing"])),
            Use("spawn_agent", task=rng.choice(WORDS), max_steps=rng.randint(0, 20)),
            Use(
                rng.choice(["wait_agents", "cancel_agent", "message_agent"]),
                agent="researcher-1",
                to="researcher-1",
                text="Go",
            ),
            Use("run_python", code=f"search.web_many({words!r})"),
        ]
    )


@pytest.mark.parametrize("seed", range(16))
def test_no_run_exceeds_a_limit_whatever_the_model_does(model, web, seed):
    rng = random.Random(seed)

    def at_random(prompt):
        if rng.random() < 0.04:
            return rng.choice([Fault.THROTTLED, Fault.DOWN])
        uses = [random_use(rng) for _ in range(rng.choice([0, 1, 2, 3, 3, 8]))]
        text = rng.choice(["", "", "Perhaps [1] or [99].", "é語" * 300])
        return Say(text, uses, cut_off=rng.random() < 0.1, output_tokens=rng.choice([700, 700, 10**6]))

    search = web(
        lambda query: [Document(url=f"https://a.example/{query}", title=query, text=f"{query} is here. " * 200)]
    )
    server = model(at_random)
    limits = {
        "max_steps": rng.randint(1, 7),
        "max_tool_calls": rng.randint(1, 14),
        "max_cost": rng.choice([0.02, 0.1, 1]),
    }
    answer = ask(effort="xhigh", search="perplexity", overrides={"max_sandbox_calls": 3}, **limits)
    assert answer.answer and answer.stop_reason and server.refused == []
    assert answer.usage.steps <= limits["max_steps"] and answer.usage.tool_calls <= limits["max_tool_calls"]
    assert len(search.requests) <= limits["max_tool_calls"] + 3
    assert server.billed_usd + len(search.requests) * 0.001 <= limits["max_cost"]
    assert journal().execute("SELECT SUM(reserved_nanos) FROM budgets") == [(0,)]
    if not calls("seq", "status = 'uncertain'"):
        assert answer.usage.cost_usd == pytest.approx(server.billed_usd + len(search.requests) * 0.001)

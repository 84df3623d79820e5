"""Admission and resumption, in this process, where the timing can be chosen."""

from contextlib import suppress
from dataclasses import replace

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework.errors import InputError, StorageError
from spadework.flows import requests
from spadework.server import runner as runners
from spadework.server.body import Body, read_body
from spadework.server.errors import ApiError
from spadework.server.policy import Policy
from spadework.server.runner import Runner
from spadework.server.store import Attempt, response_of
from spadework.server.translation import prepare
from tests.server.served import QUESTION, Script
from tests.support.command import CORPUS, wait_for
from tests.support.model_server import model_server
from tests.support.search_server import search_server

POLICY = Policy(max_cost=2, corpus=CORPUS)


@pytest.fixture
def model(configure):
    with model_server(Script()) as server:
        configure(**server.variables())
        yield server


@pytest.fixture
def new_runner(model, prefect_server):
    made = []

    def make(policy=POLICY, concurrency=10):
        made.append(Runner(policy, concurrency, lambda _: None))
        return made[-1]

    yield make
    for runner in made:
        runner.stop()


def send(runner, number=0, **fields):
    body, fingerprint = read_body(orjson.dumps({"input": f"{QUESTION} #held"} | fields))
    return runner.submit(body, Attempt(fingerprint, None, number)).run.run_id


def reaches(run_id, status):
    wait_for(lambda: response_of(run_id).status == status, timeout_s=60)


def test_each_retry_finds_its_own_run(new_runner):
    runner = new_runner()
    left, connected = send(runner), send(runner)
    with runner.watched(connected, lambda: None):
        assert [send(runner, 1), send(runner, 2)] == [left, left]
    assert send(runner, 1) == connected


def test_a_retry_after_overload_is_not_given_an_equal_requests_run(new_runner, model):
    runner = new_runner(concurrency=1)
    first = send(runner)
    with pytest.raises(ApiError, match="limit of 1"):
        send(runner)
    model.script.released.add("held")
    reaches(first, "completed")
    runner.concurrency = 2
    assert send(runner, 1) != first


def test_a_run_whose_client_left_stops_until_it_is_asked_for(new_runner, model, monkeypatch):
    monkeypatch.setattr(runners, "ABANDONED_AFTER_S", 0)
    runner = new_runner()
    left, background = send(runner), send(runner, background=True)
    runner.tend()
    reaches(left, "queued")
    model.script.released.add("held")
    reaches(background, "completed")
    wait_for(lambda: runner.wanted(response_of(left)).status == "completed")


def test_a_cancellation_reaches_the_server_that_has_the_run(new_runner):
    owner, other = new_runner(), new_runner()
    run_id = send(owner, background=True)
    other.cancel(response_of(run_id))
    owner.tend()
    reaches(run_id, "cancelled")


def test_a_run_whose_end_could_not_be_recorded_fails_once_the_journal_is_back(new_runner, monkeypatch):
    def refuse(*_, **__):
        raise StorageError("The disk is full")

    runner = new_runner()
    with monkeypatch.context() as outage:
        outage.setattr(requests, "finish_run", refuse)
        run_id = send(runner, input=QUESTION)
        wait_for(lambda: not runner._active)
    wait_for(lambda: runner.tend() or response_of(run_id).is_over, timeout_s=60)
    assert (response_of(run_id).status, response_of(run_id).run.error) == ("failed", "The disk is full")


def test_a_resumed_run_is_bound_by_the_new_servers_policy(new_runner, model):
    old = new_runner(replace(POLICY, other_models=("local/*",)))
    same, other = send(old, background=True), send(old, background=True, model="local/other")
    old.stop()
    model.script.released.add("held")
    new_runner(replace(POLICY, max_cost=0.1)).tend()
    reaches(same, "completed")
    assert orjson.loads(response_of(same).run.request)["plan"]["level"]["max_cost_usd"] == 0.1
    assert "does not offer local/other" in response_of(other).run.error


def test_without_a_model_of_its_own_a_server_offers_those_of_its_keys(configure):
    configure(ANTHROPIC_API_KEY="unused")
    assert {name.partition("/")[0] for name in POLICY.models()} == {"anthropic"}
    with pytest.raises(ApiError, match="does not offer"):
        POLICY.require_model("openai/gpt-6-luna")


def test_tool_options_merge_into_the_level(model, configure):
    filters = {"search_domain_filter": ["-example.org"], "search_after_date_filter": "3/1/2026"}
    searching = {"type": "web_search", "max_tokens": 900, "max_tokens_per_page": 90, "filters": filters}
    tools = [{"type": "sandbox"}, searching, {"type": "fetch_url", "max_urls": 2}]
    body = Body.model_validate(
        {"input": QUESTION, "tools": tools, "step_budget_reminder": False, "reasoning": {"effort": "high"}}
    )
    with search_server(lambda _: []) as search:
        configure(**search.variables("brave"))
        plan = prepare(body, Policy(max_cost=2)).plan
    level = plan.level
    assert level.tools == ("web_search", "fetch_url", "run_python")
    assert (level.search_tokens, level.search_results, level.reminders, level.reasoning) == (900, 10, False, "high")
    assert (level.search_page_tokens, level.fetch_urls) == (90, 2)
    assert (plan.filters.domains, plan.filters.after.isoformat()) == (("-example.org",), "2026-03-01")


def test_any_body_is_refused_cleanly_or_planned_within_the_policy(model):
    words = st.sampled_from(["web_search", "inline", "user", "json_schema", "ultra", "local/x", "", "@", "a\0b"])
    names = st.sampled_from(["type", "role", "content", "filters", "max_tokens", "effort", "json_schema", "schema"])
    values = st.recursive(
        words | st.integers(-1, 2**63) | st.booleans() | st.none(),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
        max_leaves=5,
    )

    @given(st.dictionaries(st.sampled_from(list(Body.model_fields)), values, min_size=1, max_size=2))
    def check(fields):
        with suppress(InputError):
            plan = prepare(read_body(orjson.dumps({"input": QUESTION} | fields))[0], POLICY).plan
            assert plan.level.total_cost_usd <= 2 and plan.level.models == ("local/scripted",)

    check()

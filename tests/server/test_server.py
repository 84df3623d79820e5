"""The official SDK against one real server process."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import perplexity
import pytest
from perplexity.generated import api
from pydantic import TypeAdapter

from spadework import limits
from spadework.orchestration.server import ensure_server
from tests.server.served import KEY, QUESTION, Script, served
from tests.support.command import CORPUS, wait_for
from tests.support.model_server import LOCAL, model_server

AUTHORIZED = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def model():
    with model_server(Script()) as server:
        yield server


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    prefect = ensure_server(lambda _: None, Path(os.environ["TEST_PREFECT_SESSION_FOLDER"]).resolve())
    variables = model.variables("local", "openai") | prefect.variables | {"SPADEWORK_API_KEY": KEY}
    arguments = ("--corpus", CORPUS, "--allow-model", "local/other", "--max-steps", 100)
    with served(tmp_path_factory.mktemp("server"), variables, *arguments) as running:
        yield running
    assert "Traceback" not in running.log.read_text()
    assert KEY not in running.log.read_text()


@pytest.fixture(scope="module")
def responses(server):
    with server.client() as client:
        yield client.responses


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, headers=AUTHORIZED, timeout=100) as client:
        yield client


def settled(responses, response_id):
    wait_for(lambda: responses.retrieve(response_id).status not in ("queued", "in_progress"))
    return responses.retrieve(response_id)


def test_an_answer_has_sources_annotations_and_the_journals_cost(server, model, responses):
    before = model.billed_usd
    response = responses.create(input=QUESTION, effort="fast", extra_body={"metadata": {"team": "maps"}})

    assert (response.status, response.model, response.effort) == ("completed", LOCAL, "fast@2027-01-02.0")
    found, message = response.output
    [annotation] = message.content[0].annotations
    assert response.output_text[annotation.start_index : annotation.end_index] == f"[{found.results[0].id}]"
    assert annotation.url == found.results[0].url
    assert found.queries == [QUESTION]
    assert response.spadework["citations"][0]["verified"]
    cost = response.usage.cost
    assert cost.total_cost == pytest.approx(model.billed_usd - before)
    assert cost.input_cost == pytest.approx(response.usage.input_tokens / 1e6)
    assert cost.output_cost == pytest.approx(response.usage.output_tokens * 5 / 1e6)
    assert response.usage.tool_calls_details["search_web"].invocation == 1
    assert responses.retrieve(response.id) == response
    [(tags, flow_run)] = server.sql("SELECT tags, flow_run_id FROM runs WHERE run_id = ?", response.id[5:])
    assert json.loads(tags) == ["team=maps"] and flow_run


def test_the_wire_fits_the_sdks_own_types(http):
    wire = TypeAdapter(list[api.ResponseStreamEventOutput])
    wire.rebuild(_types_namespace=vars(api))
    skill = {"type": "inline", "name": "canals", "description": "About canals", "instructions": "Mind the locks."}
    for question, items in (("(read)", ["search_results", "fetch_url_results"]), ("(skill)", ["skill_loaded"])):
        reply = http.post("/v1/agent", json={"input": f"{QUESTION} {question}", "skills": [skill], "stream": True})
        events = [json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: ")]
        wire.validate_python(events)
        final = api.ResponsesResponseOutput.model_validate(http.get(f"/v1/agent/{events[0]['response']['id']}").json())
        assert [item.type for item in final.output] == [*items, "message"]


def test_a_stream_shows_progress_live_and_text_only_once_checked(model, responses):
    stream, events = responses.create(input=f"{QUESTION} (invent) #live", stream=True), []
    for event in stream:
        events.append(event)
        if event.type == "response.reasoning.search_results":
            model.script.released.add("live")

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [event.type for event in (events[0], events[-1])] == ["response.created", "response.completed"]
    final = events[-1].response
    text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
    assert text == final.output_text == "🚢 The Suez Canal opened on 17 November 1869 [1]. Use `dates[1]`."
    assert [note.start_index for note in final.output[-1].content[0].annotations] == [text.index("[1]")]
    assert list(responses.retrieve(final.id, stream=True, starting_after=2)) == events[3:]
    with pytest.raises(perplexity.BadRequestError, match="starting_after"):
        responses.retrieve(final.id, stream=True, starting_after=len(events))


def test_a_background_run_can_be_retrieved_and_cancelled(model, responses):
    kept, dropped = (responses.create(input=f"{QUESTION} #{name}", background=True) for name in ("kept", "dropped"))
    assert (kept.status, kept.output) == ("queued", [])
    wait_for(lambda: {"kept", "dropped"} <= set(model.script.waiting))
    assert responses.retrieve(kept.id).status == "in_progress"
    with pytest.raises(perplexity.BadRequestError, match="in_progress, not completed"):
        responses.create(input="And then?", previous_response_id=kept.id)

    assert responses.cancel(dropped.id).status == "cancelling"
    cancelled = settled(responses, dropped.id)
    assert cancelled.status == "cancelled" and cancelled.usage.cost.total_cost > 0
    model.script.released.add("kept")
    assert "[1]" in settled(responses, kept.id).output_text
    with pytest.raises(perplexity.BadRequestError, match="already completed"):
        responses.cancel(kept.id)
    with pytest.raises(perplexity.NotFoundError):
        responses.cancel("resp_unknown")


def test_the_async_client(server):
    async def use():
        async with server.async_client() as client:
            response = await client.responses.create(input=QUESTION, preset="fast-search")
            assert (await client.responses.retrieve(response.id)).output_text == response.output_text
            streamed = [event async for event in await client.responses.create(input=QUESTION, stream=True)]
            assert streamed[-1].response.status == "completed"
            queued = await client.responses.create(input=f"{QUESTION} #never", background=True)
            await client.responses.cancel(queued.id)
            followed = [
                event async for event in await client.responses.retrieve(queued.id, stream=True, starting_after=0)
            ]
            assert followed[-1].type == "response.cancelled"
            return [model.id for model in (await client.models.list()).data]

    assert asyncio.run(use()) == [LOCAL, "local/other"]


def test_options_reach_the_model(model, responses):
    response = responses.create(
        input=[{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}],
        instructions="Use British spelling.",
        models=["local/other", LOCAL],
        effort="low@2027-01-02.0",
        max_steps=3,
        max_output_tokens=500,
        tools=[{"type": "web_search", "max_results": 1}],
        extra_body={"max_tool_calls": 7},
    )
    prompt = model.prompts[-1]
    assert (response.model, prompt.model, prompt.max_tokens) == ("local/other", "other", 500)
    assert "Be brief." in prompt.system and "British" in prompt.system and "cit" in prompt.system.lower()
    assert "3 steps" in prompt.text and "7 tool calls" in prompt.text
    assert prompt.tools == ["web_search", "fetch_url"]
    assert len(response.output[0].results) == 1


def test_a_schema_gives_json_with_evidence(responses):
    schema = {"type": "object", "properties": {"year": {"type": "integer"}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "opening", "schema": schema}}
    response = responses.create(input=QUESTION, response_format=wanted)
    assert json.loads(response.output_text) == {"year": 1869}
    assert response.spadework["fields"]["year"]["verified"]
    assert response.output[-1].content[0].annotations[0].title == "Suez Canal"


def test_a_follow_up_sees_earlier_turns_without_their_markers(model, responses):
    first = responses.create(input=QUESTION)
    second = responses.create(input="How long is the Kiel Canal?", previous_response_id=first.id)
    echoed = {"role": "assistant", "content": second.output_text}
    responses.create(input=[echoed, {"role": "user", "content": "And Corinth?"}], previous_response_id=second.id)

    opening = model.prompts[-1].texts[0]
    assert QUESTION in opening and "Kiel" in opening and first.output_text.removesuffix(" [1]") in opening
    assert "[1]" in first.output_text and "[1]" not in opening
    assert second.previous_response_id == first.id


def test_a_response_that_is_not_stored_cannot_be_retrieved(responses):
    response = responses.create(input=QUESTION, store=False)
    with pytest.raises(perplexity.NotFoundError):
        responses.retrieve(response.id)


def test_failure_and_a_cut_answer_are_statuses(server, responses):
    with server.client(max_retries=2) as client:
        failed = client.responses.create(input="Why? (refuse)")
    assert (failed.status, server.runs("Why? (refuse)")) == ("failed", ["failed"])
    assert list(responses.retrieve(failed.id, stream=True, starting_after=0))[-1].error.message == failed.error.message
    cut = responses.create(input=f"{QUESTION} (long)", effort="fast")
    assert (cut.status, cut.incomplete_details) == ("incomplete", {"reason": "max_output_tokens"})


def test_a_level_is_held_to_the_operators_caps_and_says_so(server, responses):
    response = responses.create(input=QUESTION, effort="ultra")
    assert response.status == "completed"
    cost, steps, *_ = response.spadework["notes"]
    assert "$2.00" in cost and "$70.00" in cost and "--max-steps of 100" in steps
    assert server.sql("SELECT cap_nanos FROM budgets WHERE scope = ?", response.id[5:]) == [(2 * 10**9,)]


def test_the_sdks_retry_after_a_timeout_joins_its_run(server, model):
    question = f"{QUESTION} #slow"
    with server.client(max_retries=8, timeout=0.3) as client, ThreadPoolExecutor() as pool:
        reply = pool.submit(client.responses.create, input=question)
        retried = "SELECT 1 FROM responses JOIN runs USING (run_id) WHERE question = ? AND attempt > 0"
        wait_for(lambda: server.sql(retried, question))
        model.script.released.add("slow")
        assert reply.result().status == "completed"
    assert server.runs(question) == ["completed"]


def test_an_idempotency_key_names_one_run(http):
    def send(question):
        return http.post("/v1/responses", json={"input": question}, headers={"Idempotency-Key": "order 1"})

    with ThreadPoolExecutor() as pool:
        assert len({reply.json()["id"] for reply in pool.map(send, [QUESTION] * 3)}) == 1
    assert send("Another question").status_code == 400


def test_fifty_equal_requests_at_once_are_fifty_runs(server, model):
    question, before = f"{QUESTION} #crowd", model.billed_usd

    async def crowd():
        async with server.async_client() as client:
            replies = asyncio.gather(*(client.responses.create(input=question, effort="fast") for _ in range(50)))
            await asyncio.to_thread(wait_for, lambda: model.script.waiting.count("crowd") > 1)
            await asyncio.to_thread(wait_for, lambda: server.runs(question) == ["running"] * 50)
            model.script.released.add("crowd")
            return await replies

    replies = asyncio.run(crowd())
    assert len({reply.id for reply in replies if reply.status == "completed"}) == 50
    assert sum(reply.usage.cost.total_cost for reply in replies) == pytest.approx(model.billed_usd - before)


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", f"Basic {KEY}", "Bearer clé".encode()])
def test_every_path_needs_the_key(http, authorization):
    for method, path in (("POST", "/v1/agent"), ("GET", "/v1/models"), ("GET", "/v1/agent/x"), ("GET", "/docs")):
        reply = http.request(method, path, headers={"Authorization": authorization})
        assert (reply.status_code, reply.json()["error"]["type"]) == (401, "forbidden")


def search(**options):
    return {"tools": [{"type": "web_search", **options}]}


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"temperature": 0.2}, "temperature"),
        ({"corpus": "notes"}, "corpus"),
        ({"max_cost": 100}, "max_cost"),
        ({"model": "openai/gpt-6-luna"}, "model"),
        ({"models": [LOCAL, "builtin/reader"]}, "models[1]"),
        ({"effort": "fast@2020-01-01.0"}, "effort"),
        ({"max_steps": True}, "max_steps"),
        ({"input": " "}, "input"),
        ({"input": None}, "input"),
        ({"input": [{"role": "assistant", "content": "Yes"}]}, "input"),
        ({"input": [{"type": "function_call_output", "call_id": "1", "output": ""}]}, "input[0].type"),
        ({"input": [{"role": "user", "content": [{"type": "input_image"}]}]}, "input[0].content[0].type"),
        ({"tools": [{"type": "function", "name": "f"}]}, "tools[0].type"),
        ({"tools": [{}]}, "tools[0].type"),
        ({"tools": [{"type": "people_search"}]}, "tools[0].type"),
        (search(user_location={"country": "EG"}), "tools[0].user_location"),
        (search(filters={"search_after_date_filter": "2020-01-01"}), "tools[0].filters.search_after_date_filter"),
        ({"skills": [{"type": "builtin", "name": "office"}]}, "skills[0].type"),
        ({"response_format": {"type": "json_schema", "json_schema": {"schema": "a.json"}}}, "response_format"),
        ({"previous_response_id": "resp_unknown"}, "previous_response_id"),
        ({"background": True, "store": False}, "store"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(server, http, fields, param):
    before = server.sql("SELECT COUNT(*) FROM runs")
    reply = http.post("/v1/responses", json={"input": QUESTION} | fields)
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], reply.headers["x-should-retry"]) == (400, 400, "false")
    assert error["param"].removesuffix(".json_schema.schema") == param and error["message"].startswith(param)
    assert server.sql("SELECT COUNT(*) FROM runs") == before


def test_bad_bodies_and_paths(http):
    large = b" " * (limits.REQUEST_BYTES + 1)
    bodies = [(b"{", 400), (b"[]", 400), (b'{"input": "\\ud800"}', 400), (large, 413), (iter([large]), 413)]
    for content, status in [*bodies, (b'{"input":' + b"[" * 900 + b"]" * 900 + b"}", 400)]:
        assert http.post("/v1/agent", content=content).json()["error"]["code"] == status
    assert "/v1/skills is not supported" in http.get("/v1/skills").json()["error"]["message"]
    assert http.get("/v1/agent/resp_1?stream=maybe").json()["error"]["param"] == "stream"

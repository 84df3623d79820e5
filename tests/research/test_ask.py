import json

import pytest

from spadework.documents import Document
from spadework.errors import CallError, InputError
from spadework.journal import journal
from tests.support.command import CORPUS, json_lines, spadework
from tests.support.model_server import Say, Use
from tests.support.research import OPENED, QUESTION, ask, calls, events, in_turns

SEARCH = Use("web_search", queries=["Suez Canal opened"])
SCHEMA = {"type": "object", "properties": {"year": {"type": "integer"}, "architect": {"type": "string"}}}


def test_with_no_key_the_reader_quotes_and_says_so(prefect_server):
    done = spadework("ask", QUESTION, "--corpus", CORPUS)
    assert "opened on 17 November 1869. [1]" in done.stdout
    assert "corpus://suez-canal.md" in done.stdout
    assert "it does not reason" in done.stdout and "OPENAI_API_KEY" in done.stdout
    assert "web_search" in done.stderr


def test_the_command_prints_the_documented_json_and_fills_the_ledger(model):
    server = model(in_turns(SEARCH, OPENED))
    [line] = json_lines("ask", QUESTION, "--corpus", CORPUS, "--effort", "fast", "--out", "answer.csv")
    assert (line["status"], line["stop_reason"], line["effort"]) == ("completed", "max_steps", "fast@2027-01-02.0")
    assert (line["answer"], line["model"]) == (OPENED, "local/scripted")
    [cited] = line["citations"]
    assert (cited["id"], cited["url"], cited["title"], cited["verified"]) == (
        1,
        "corpus://suez-canal.md",
        "Suez Canal",
        True,
    )
    assert cited["quote"] in (CORPUS / "suez-canal.md").read_text()
    assert line["usage"] | {"steps": 1, "tool_calls": 1, "cost_usd": server.billed_usd} == line["usage"]
    [row] = json_lines("sql", "SELECT SUM(cost_usd) AS cost, SUM(input_tokens) AS tokens FROM calls")
    assert row == {"cost": server.billed_usd, "tokens": line["usage"]["input_tokens"]}


def test_the_reader_says_when_nothing_matches(prefect_server):
    answer = ask("Zygomorphic xylophones?")
    assert (answer.citations, answer.evidence) == ([], "none")
    assert "No evidence" in answer.answer


def test_a_citation_of_what_was_never_retrieved_is_removed_and_reported(model, web):
    web(lambda query: [])
    model(in_turns(SEARCH, "It opened in 1869 [1] ([history](https://made-up.example/suez))."))
    answer = ask(corpus=None)
    assert (answer.citations, answer.evidence) == ([], "none")
    assert "made-up" not in answer.answer and "[1]" not in answer.answer
    assert answer.removed_citations == ["[1]", "https://made-up.example/suez"]
    assert any("No evidence" in note for note in answer.notes)


def test_quoting_one_page_and_citing_another_is_not_verified(model):
    model(in_turns(SEARCH, "The Suez Canal opened on 17 November 1869 [3]."))
    answer = ask()
    assert [(cited.id, cited.verified) for cited in answer.citations] == [(3, False)]
    assert answer.evidence == "unverified"


def test_a_pages_own_footnotes_are_not_taken_for_source_numbers(model, web):
    web(
        lambda query: [
            Document(url="https://a.example/", title="A [7]", text="The Suez Canal opened in 1869.[2] It is long.")
        ]
    )
    server = model(in_turns(SEARCH, "The canal opened in 1869 [1]."))
    assert ask(corpus=None).evidence == "verified"
    assert "[2]" not in server.prompts[1].results[0] and "[7]" not in server.prompts[1].results[0]


def test_a_schema_gives_validated_fields_with_evidence_after_a_repair(model):
    year = {"value": 1869, "quote": "the Suez Canal opened on 17 November 1869", "source": 1}
    wrong = json.dumps({"year": year | {"value": "long ago"}, "architect": None})
    server = model(
        in_turns(SEARCH, wrong, json.dumps({"year": year, "architect": {"value": "Unknown", "quote": None}}))
    )
    answer = ask(schema=SCHEMA)
    assert answer.data == json.loads(answer.answer) == {"year": 1869, "architect": None}
    assert answer.fields["year"].model_dump() == {
        "quote": year["quote"],
        "url": "corpus://suez-canal.md",
        "verified": True,
    }
    assert '"year" has an invalid value' in server.prompts[2].texts[-1]


def test_a_reply_that_never_fits_the_schema_fails_and_is_tried_again_on_resume(model):
    server = model(in_turns(SEARCH, "1869"))
    with pytest.raises(CallError, match="no usable answer"):
        ask(schema=SCHEMA)
    server.script, before = (lambda prompt: '{"year": null, "architect": null}'), server.requests
    assert ask(schema=SCHEMA).data == {"year": None, "architect": None}
    assert server.requests == before + 1


def test_bad_tool_calls_get_a_useful_reply_and_the_run_goes_on(model):
    bad = [Use("browse", page=1), Use("web_search", '{"queries": ["Sue'), Use("web_search", queries=[]), SEARCH]
    server = model(in_turns(Say(uses=bad, cut_off=True), Use("web_search", query="suez  canal OPENED"), OPENED))
    answer = ask()
    unknown, cut, empty, good, repeated = server.prompts[-1].results
    assert "no such tool" in unknown and "web_search, fetch_url" in unknown
    assert "not a complete JSON" in cut and "queries" in empty
    assert good.startswith("[1] Suez Canal") and "Already done" in repeated
    assert (answer.evidence, answer.usage.tool_calls, server.refused) == ("verified", 1, [])
    assert answer.usage.cost_usd == server.billed_usd
    assert [event["reason"] for event in events("tool_refused")] == ["unknown", "malformed", "malformed", "repeated"]


def test_tool_call_markup_in_place_of_an_answer_is_asked_for_again(model):
    markup = '<tool_call>\n{"name": "web_search", "arguments": {"queries": ["Suez Canal opened"]}}\n</tool_call>'
    model(in_turns(markup, markup, OPENED))
    answer = ask(effort="fast")
    assert (answer.answer, answer.usage.tool_calls) == (OPENED, 1)


def test_a_guess_beside_a_search_is_not_fed_back_and_a_repeat_beside_an_answer_is_ignored(model):
    server = model(in_turns(Say("It opened in 1492 [1].", [SEARCH]), Say(OPENED, [SEARCH])))
    assert (ask().answer, server.requests) == (OPENED, 2)
    assert "1492" not in server.prompts[1].text


def test_a_local_model_that_cites_before_it_has_searched_is_made_to_search(model):
    server = model(in_turns("It opened in 1492 [1].", OPENED))
    assert ask().evidence == "verified"
    assert server.prompts[1].results[0].startswith("[1] Suez Canal")


def test_an_answer_with_no_citations_gets_those_that_pass_the_check(model):
    model(in_turns(SEARCH, "The Suez Canal was opened in November 1869. The Suez Canal is 999 kilometres long."))
    answer = ask()
    assert answer.answer == "The Suez Canal was opened in November 1869. [1] The Suez Canal is 999 kilometres long."
    assert len(answer.citations) == 1 and "cited nothing" in answer.notes[0]


def test_a_model_that_never_writes_an_answer_ends_in_quotes(model):
    model(lambda prompt: Use("web_search", queries=["Suez Canal opened"]))
    answer = ask(effort="fast")
    assert "17 November 1869" in answer.answer and answer.evidence == "verified"
    assert any("quotes" in note for note in answer.notes)


def test_the_calls_of_a_step_run_in_parallel_and_are_numbered_in_call_order(model, web):
    import asyncio

    arrived = []

    async def results(query):
        arrived.append(query)
        while len(arrived) < 3 or arrived[-1] != query:  # All three must be in flight, and the last ends first.
            await asyncio.sleep(0.01)
        arrived.insert(0, arrived.pop())
        return [Document(url=f"https://{query}.example/", title=query, text=f"This page is about {query}.")]

    web(results)
    server = model(in_turns([Use("web_search", queries=["a1", "b2"]), Use("web_search", queries=["c3"])], "Done."))
    ask(corpus=None)
    headings = [line for result in server.prompts[1].results for line in result.splitlines() if line.startswith("[")]
    assert [line[:6] for line in headings] == ["[1] a1", "[2] b2", "[3] c3"]


def test_a_finished_request_is_researched_afresh(model):
    server = model(in_turns(SEARCH, OPENED))
    assert ask().run_id != ask().run_id
    assert server.requests == 4


def test_the_ledger_labels_each_call(model):
    model(in_turns(SEARCH, OPENED))
    ask(tags=["team:a"])
    assert calls("seq, kind, model, effort, agent, step, tool, status") == [
        (1, "model", "local/scripted", "low@2027-01-02.0", "main", 1, None, "ok"),
        (2, "search", "corpus", "low@2027-01-02.0", "main", 1, "web_search", "ok"),
        (3, "model", "local/scripted", "low@2027-01-02.0", "main", 2, None, "ok"),
    ]


def test_the_run_has_a_name_tags_named_tasks_and_an_answer_in_prefect(model):
    from prefect.client.schemas.filters import FlowRunFilter

    from spadework.journal.runs import find_run
    from spadework.orchestration.runtime import client, finish
    from tests.support.command import wait_for

    model(in_turns(SEARCH, f"{OPENED} ![x](corpus://suez-canal.md) <img src=x>"))
    flow_run_id = find_run(ask(tags=["team:a"]).run_id).flow_run_id
    finish(10)
    mine = {"flow_run_filter": FlowRunFilter(id={"any_": [flow_run_id]})}
    with client() as prefect:
        run = prefect.read_flow_run(flow_run_id)
        assert run.name == QUESTION and {"low@2027-01-02.0", "team:a"} <= set(run.tags)
        assert (run.parameters["max_steps"], run.parameters["max_cost_usd"]) == (5, 0.15)
        names = {"step 1: model", "step 1: web_search Suez Canal opened", "step 2: model"}
        wait_for(lambda: {task.name for task in prefect.read_task_runs(**mine)} == names, timeout_s=60)
        [artifact] = prefect.read_artifacts(**mine)
    assert "17 November 1869" in artifact.data and "\\<img" in artifact.data


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "enormous"}, "Unknown effort level: enormous"),
        ({"effort": "low@1999-01-01.0"}, "Unknown version"),
        ({"model": "gpt"}, "Unknown model: gpt"),
        ({"model": "openai/gpt-nonesuch"}, "Unknown model or price: openai/gpt-nonesuch"),
        ({"model": "openai/gpt-6-luna"}, "set OPENAI_API_KEY"),
        ({"model": "local/any"}, "SPADEWORK_LOCAL_URL"),
        ({"corpus": "nowhere"}, "nowhere"),
        ({"search": "altavista"}, "altavista"),
        ({"question": " \n"}, "empty"),
        ({"question": "x" * 100_001}, "limit is 100,000"),
        ({"max_cost": -1}, "max_cost"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"overrides": {"tools": ["teleport"]}}, "Unknown tool: teleport"),
        ({"overrides": {"stepz": 1}}, "stepz: unknown field"),
        ({"schema": SCHEMA}, "cannot fill a schema"),
        ({"out": "answer.docx"}, "docx"),
    ],
)
def test_bad_input_is_refused_before_a_run_starts(options, message):
    with pytest.raises(InputError, match=message):
        ask(**options)
    assert journal().execute("SELECT * FROM runs") == []


def test_bad_input_is_one_line_and_status_2():
    done = spadework("ask", QUESTION, "--effort", "enormous", status=2)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)

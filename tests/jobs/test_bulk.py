import json
from pathlib import Path

import pytest
from aiohttp import web as http

import spadework
from spadework.documents import Document
from spadework.errors import InputError
from tests.jobs.firms import column, read_output
from tests.support.command import CORPUS
from tests.support.command import spadework as command
from tests.support.loopback import serving
from tests.support.model_server import Fault, Say, Use, search_then_quote
from tests.support.research import OPENED, in_turns
from tests.support.search_server import Fault as SearchFault

CANALS = [{"Canal Name": name} for name in ("Suez", "Kiel", "Erie")]
TEMPLATE = "What is the {canal_name} Canal?"


def bulk(rows=CANALS, **options):
    return spadework.bulk(rows, **{"template": TEMPLATE, "corpus": CORPUS, "effort": "fast"} | options)


def test_the_command_researches_each_row_of_a_file_as_people_save_it(model):
    server = model(search_then_quote)
    Path("in.csv").write_bytes(
        "\ufeffCanals of note;\r\n\r\nID;Canal Name\r\n01;Suez\r\n;\r\n02;Kiel\r\n03;Suez\r\n".encode()
    )
    arguments = [
        "bulk",
        "in.csv",
        "--template",
        TEMPLATE,
        "--corpus",
        CORPUS,
        "--out",
        "out.csv",
        "--set",
        "search_results=2",
    ]
    assert "3 rows: 3 ok" in command(*arguments).stdout
    out = read_output()
    assert [(row["ID"], row["answer_source"]) for row in out] == [
        (f"0{number}", f"[1] corpus://{name}-canal.md") for number, name in enumerate(["suez", "kiel", "suez"], 1)
    ]
    assert out[1]["answer"].startswith("The Kiel Canal") and out[1]["answer_evidence"].startswith("[1] The Kiel Canal")
    assert "3 reused" in command(*arguments).stdout and server.requests == 4


def test_a_schema_gives_a_column_for_each_field(model):
    opened = {"value": 1869, "quote": "opened on 17 November 1869", "source": 1}
    model(in_turns(Use("web_search", queries=["Suez Canal"]), json.dumps({"opened": opened, "depth": None})))
    schema = {"type": "object", "properties": {"opened": {"type": "integer"}, "depth": {"type": "number"}}}
    [row] = bulk(["When did it open?"], template=None, schema=schema).table.to_pylist()
    assert (row["opened"], row["opened_source"], row["depth"], row["status"]) == (
        1869,
        "corpus://suez-canal.md",
        None,
        "ok",
    )


def test_a_row_whose_search_failed_is_an_error_and_alone_runs_again(model, web):
    def results(query):
        return [Document(url="https://a.example/", title="A", text=f"{query[12:-1]} is a waterway.")]

    search, server = (
        web(lambda query: SearchFault.DOWN if "Kiel" in query else results(query)),
        model(search_then_quote),
    )
    assert column(bulk(corpus=None), "status") == ["ok", "error", "ok"]
    search.results = results
    assert (column(bulk(corpus=None), "status"), server.requests) == (["ok"] * 3, 8)


def test_a_row_starts_only_when_its_whole_cap_can_be_afforded(model):
    server = model(search_then_quote)
    result = bulk(max_cost=0.051)
    assert (result.ok, result.pending, result.stop_reason) == (1, 2, "max_cost")
    assert "Raise --max-cost" in result.notes[0] and bulk(max_cost=1).ok == 3 and server.requests == 6


def test_a_row_cut_short_by_its_own_cap_is_redone_when_that_is_raised(model):
    def script(prompt):
        searches = prompt.may_use_tools and prompt.turn < 3
        return (
            Say(uses=[Use("web_search", queries=[f"Suez Canal {prompt.turn}"])], output_tokens=1500)
            if searches
            else OPENED
        )

    server = model(script)
    assert column(bulk(CANALS[:1], effort="low", max_cost_per_row=0.025), "stop_reason") == ["max_cost"]
    before = server.requests
    assert bulk(CANALS[:1], effort="low", max_cost_per_row=0.025).reused == 1 and server.requests == before
    assert column(bulk(CANALS[:1], effort="low", max_cost_per_row=1), "stop_reason") == ["finished"]


def test_a_tick_researches_afresh_with_new_rows_first_and_its_retry_resumes(model):
    import time

    server = model(search_then_quote)
    bulk(CANALS[1:2])
    bulk(CANALS[:1])
    server.prompts.clear()
    tick = time.time()
    assert bulk(since=tick, concurrency=1).reused == 0
    assert [prompt.question.split()[3] for prompt in server.prompts[::2]] == ["Erie", "Kiel", "Suez"]
    assert bulk(since=tick).ok == 3 and len(server.prompts) == 6


def test_a_row_that_a_tick_does_not_reach_keeps_its_last_answer(model):
    import time

    model(search_then_quote)
    first = bulk(since=time.time(), out="out.csv", tags=["first"])
    second = bulk(since=(tick := time.time()), out="out.csv", max_cost=0)
    assert (column(second, "status"), column(second, "cost_usd")) == (["pending"] * 3, [0] * 3)
    assert all(column(second, name) == column(first, name) for name in ("answer", "researched_at", "run_id"))
    assert column(bulk(fresh=True, out="out.csv", max_cost=0), "answer") == [None] * 3
    third = bulk(since=tick, out="out.csv", tags=["late"])
    assert third.job_id == second.job_id and list(spadework.show(third.job_id).run.tags) == ["late"]


def test_a_dry_run_estimates_with_no_key():
    assert "free searches of Wikipedia" in bulk(dry_run=True, corpus=None).estimate.basis
    guess = bulk(dry_run=True, corpus=None, search="brave").estimate
    assert guess.rows_to_do == 3 and 0.03 < guess.cost_usd < guess.most_usd == 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "What is it?"}, "no {placeholder}.*'Canal Name'"),
        ({"template": "What is {canel}?"}, "no column 'canel'.*'Canal Name'"),
        ({"template": "{canal_name.__class__}"}, "no column"),
        ({"template": None}, "no column 'question'"),
        ({"corpus": None}, "Nothing to search"),
        ({"template": "\udcff {canal_name}"}, "template is not valid UTF-8"),
        ({"rows": "~nobody-at-all/in.csv"}, "nobody-at-all"),
        ({"max_steps": 10**30}, "max_steps"),
        ({"rows": []}, "no "),
    ],
)
def test_bad_input_is_refused_before_any_call(model, options, message):
    server = model(search_then_quote)
    with pytest.raises(InputError, match=message):
        bulk(**options)
    assert server.requests == 0


def test_a_job_never_falls_back_to_the_reader():
    with pytest.raises(InputError, match="No model is configured"):
        bulk()


def test_a_row_whose_cap_went_on_failed_calls_is_an_error_and_runs_again(model):
    server = model(lambda prompt: Fault.RESET if prompt.turn else search_then_quote(prompt))
    assert column(bulk(CANALS[:1]), "status") == ["error"]
    server.script = search_then_quote
    assert column(bulk(CANALS[:1]), "status") == ["ok"]


def test_a_row_that_only_quotes_is_not_ok(model):
    model(lambda prompt: Use("web_search", queries=["Suez Canal"]))
    assert column(bulk(CANALS[:1]), "status") == ["unverified"]


@pytest.mark.parametrize(("status", "expected"), [(404, "unverified"), (429, "error")])
def test_a_throttling_page_server_is_an_error_and_a_missing_page_a_result(model, servers, configure, status, expected):
    async def site(request):
        return http.Response(status=404 if "robots" in request.path else status, headers={"Retry-After": "0.01"})

    url = servers.enter_context(serving(site))
    configure(SPADEWORK_ALLOW_HOSTS=url.removeprefix("http://"), SPADEWORK_HOST_REQUESTS_PER_S=1000)
    model(in_turns(Use("fetch_url", urls=[f"{url}/page"]), "No."))
    assert column(bulk(CANALS[:1], effort="low"), "status") == [expected]


def test_another_vendors_key_repeats_nothing(model, configure):
    server = model(search_then_quote, "openai")
    bulk(CANALS[:1])
    configure(**server.variables("anthropic"))
    assert bulk(CANALS[:1]).reused == 1


def test_an_answer_that_the_cap_cut_off_says_that_it_was_the_cap(model):
    model(in_turns(Use("web_search", queries=["Suez Canal"]), Say(OPENED, cut_off=True)))
    assert column(bulk(CANALS[:1], max_cost_per_row=0.015), "stop_reason") == ["max_cost"]

import json
from pathlib import Path

import pandas as pd
import pytest
from aiohttp import web as http

import spadework
from spadework.errors import AccountError, CallError, InputError
from spadework.journal import journal
from tests.jobs.firms import SCHEMA, SCREEN, column, firms, number_in, read_firm, read_output, screen, text, write_input
from tests.support.command import json_lines
from tests.support.command import spadework as command
from tests.support.loopback import serving
from tests.support.model_server import Fault, Say


def test_the_command_writes_the_documented_table(model):
    server = model(read_firm)
    big = "Padding words. " * 40_000 + text(7)
    rows = [("0042", text(1)), ("42", text(2)), ("42", text(2)), ("=1+1", big), ("5", "")]
    write_input([{"id": id, "Status": "mine", "text": cell} for id, cell in rows])
    done = command(*SCREEN, status=1)
    out = read_output()
    fields = [f"{name}{part}" for name in ("number", "listed") for part in ("", "_evidence", "_source")]
    standing = ["status", "stop_reason", "error", "cost_usd", "researched_at", "run_id"]
    assert list(out[0]) == ["id", "input_Status", "text", *fields, *standing]
    assert [(row["id"], row["text"]) for row in out] == rows
    assert [(row["number"], row["listed"], row["status"]) for row in out] == [(n, "", "ok") for n in "1227"] + [
        ("", "", "error")
    ]
    assert (out[0]["number_evidence"], out[0]["number_source"]) == ("registry number 1", "text")
    assert server.requests == 3 and max(prompt.input_tokens for prompt in server.prompts) < 4000
    assert sum(float(row["cost_usd"]) for row in out) == pytest.approx(server.billed_usd)
    assert "5 rows: 4 ok, 1 error" in done.stdout and "nothing in 'text'" in done.stderr
    assert json_lines("sql", "SELECT COUNT(*) AS n, SUM(cost_usd) AS cost FROM items") == [
        {"n": 5, "cost": server.billed_usd}
    ]


def test_quotes_are_checked_guesses_are_null_and_one_repair_is_allowed(model):
    def script(prompt):
        replies = {
            1: json.dumps({"number": {"value": 1, "quote": "made up"}, "listed": {"value": False, "quote": None}}),
            2: read_firm(prompt) if prompt.turn else "Sorry?",
            3: '{"number": {"value": "three", "quote": "number 3"}, "listed": null}',
        }
        return replies[number_in(prompt)]

    server = model(script)
    result = screen(firms([1, 2, 3]))
    assert column(result, "status") == ["unverified", "ok", "error"]
    assert (column(result, "number"), column(result, "listed")) == ([1, 2, None], [None] * 3)
    assert server.requests == 5 and sum(column(result, "cost_usd")) == pytest.approx(server.billed_usd)


def test_a_rerun_does_only_the_rows_that_failed(model):
    server = model(
        lambda prompt: http.json_response({}, status=400) if number_in(prompt) % 188 >= 160 else read_firm(prompt)
    )
    first = screen(firms(range(188)))
    assert (first.ok, first.errors, first.table.num_rows) == (160, 28, 188)
    server.script, server.requests = read_firm, 0
    assert [run.status for run in spadework.runs()] == ["incomplete"]
    second = screen(firms(range(188)))
    assert second.saved_usd == first.cost_usd > 0 == first.saved_usd
    assert (server.requests, second.job_id, column(second, "number")) == (28, first.job_id, list(range(188)))


def test_the_cap_leaves_rows_pending_and_raising_it_repeats_nothing(model):
    server = model(lambda prompt: Say(read_firm(prompt), output_tokens=100), latency_s=0.02)
    first = screen(firms(range(600)), max_cost=0.2, concurrency=256)
    assert (first.stop_reason, first.errors) == ("max_cost", 0) and first.pending > 0
    assert 0.18 <= server.billed_usd == first.cost_usd <= 0.2
    assert {prompt.max_tokens for prompt in server.prompts} == {500}
    assert screen(firms(range(600)), max_cost=0.2).ok == first.ok == server.requests
    second = screen(firms(range(600, -1, -1)), concurrency=7)
    assert (server.requests, second.reused, column(second, "number")) == (601, first.ok, list(range(600, -1, -1)))
    assert second.saved_usd == first.cost_usd


@pytest.mark.parametrize(
    "change",
    [
        {"instruction": "Read it closely."},
        {
            "schema": SCHEMA
            | {"description": "Firms", "properties": {"number": {"type": "number"}, "listed": {"type": "boolean"}}}
        },
        {"model": "local/another"},
        {"fresh": True},
        {"max_age": "0s"},
    ],
)
def test_a_change_redoes_the_work_and_old_results_do_not_leak(model, change):
    server = model(read_firm)
    screen(firms([1, 2]))
    server.script = lambda prompt: read_firm(prompt) if number_in(prompt) == 1 else http.json_response({}, status=400)
    assert column(screen(firms([1, 2]), **change), "number") == [1, None]
    assert server.requests == 4


def test_a_list_of_bare_names_stops_early_and_suggests_bulk(model):
    server = model(read_firm)
    names = [f"Firm {number}" for number in range(100)]
    result = screen(names, concurrency=64)
    assert (result.stop_reason, server.requests) == ("mostly_null", 20) and "spadework bulk" in result.notes[0]
    assert "spadework bulk" in screen(names[:3]).notes[0]
    assert screen(names, allow_nulls=True).ok == server.requests == 100


@pytest.mark.parametrize("fault", [Fault.BAD_KEY, Fault.NO_CREDIT])
def test_a_bad_key_ends_the_job_at_once_and_it_resumes_later(model, fault):
    server = model(lambda prompt: read_firm(prompt) if number_in(prompt) < 10 else fault)
    write_input(firms(range(100)))
    with pytest.raises(AccountError):
        screen("in.csv", out="out.csv", concurrency=1)
    assert server.requests == 11 and [row["status"] for row in read_output()] == ["ok"] * 10 + ["pending"] * 90
    server.script = read_firm
    [resumed] = json_lines("resume", journal().value("SELECT run_id FROM runs")[:8])
    assert (resumed["ok"], server.requests, read_output()[99]["number"]) == (100, 101, "99")


@pytest.mark.parametrize("reply", [Fault.DOWN, "Never JSON."])
def test_a_fault_that_every_row_meets_stops_the_job_and_spares_the_last_output(model, reply):
    model(lambda prompt: reply)
    Path("out.csv").write_text("good")
    with pytest.raises(CallError, match="50 rows in a row"):
        screen(firms(range(1000)), out="out.csv")
    assert Path("out.csv").read_text() == "good"
    assert journal().value("SELECT COUNT(*) FROM items WHERE status = 'pending'") > 900


def test_twenty_rows_share_one_pause_and_none_fails(model):
    server = model(lambda prompt: Fault.THROTTLED if server.requests <= 20 else read_firm(prompt), retry_after_s=0.3)
    assert (screen(firms(range(20)), concurrency=20).ok, server.requests) == (20, 40)


def test_pages_are_fetched_for_each_job_and_paid_for_when_they_change(model, servers, configure):
    pages = {"/a": text(1), "/b": text(2), "/same": text(2)}

    async def site(request):
        if request.path == "/busy":
            return http.Response(status=429, headers={"Retry-After": "9999"})
        return http.Response(text=pages[request.path]) if request.path in pages else http.Response(status=404)

    url = servers.enter_context(serving(site))
    configure(SPADEWORK_ALLOW_HOSTS=url.removeprefix("http://"), SPADEWORK_HOST_REQUESTS_PER_S=1000)
    server, urls = model(read_firm), [url + path for path in pages]
    first = screen(urls, text_column=None, url_column="url")
    assert (column(first, "number"), column(first, "number_source"), server.requests) == ([1, 2, 2], urls, 2)
    pages["/a"] = text(9)
    second = screen([*urls, f"{url}/busy", "file:///etc/hostname"], text_column=None, url_column="url")
    assert (column(second, "number"), server.requests) == ([9, 2, 2, None, None], 3)
    assert column(second, "status")[3:] == ["error", "error"]
    pages["/a"] = text(10)
    third = screen([*urls, f"{url}/busy", "file:///etc/hostname"], text_column=None, url_column="url")
    assert (column(third, "number")[0], server.requests) == (10, 4)


def test_a_bare_domain_is_fetched_over_https(model, monkeypatch):
    from spadework.documents import Document
    from spadework.pages import download
    from spadework.pages.guard import web_url

    async def page(url, trusted):
        fetched.append(str(web_url(url)))
        return Document(url=url, title="", text=text(1))

    fetched = []
    model(read_firm)
    monkeypatch.setattr(download, "download", page)
    result = screen(["a.example", "www.b.example/about", "Acme", "to@c.example"], text_column=None, url_column="url")
    assert sorted(fetched) == ["https://a.example", "https://www.b.example/about"]
    assert column(result, "status") == ["ok", "ok", "error", "error"]


def test_a_cap_is_spent_on_the_rows_at_the_top(model):
    model(read_firm)
    for instruction in "abcd":
        statuses = column(screen(firms(range(300)), instruction=instruction, max_cost=0.02), "status")
        assert statuses == sorted(statuses) and statuses[0] == "ok" != statuses[-1]


def test_a_file_of_sentences_with_no_header_is_refused():
    Path("notes.csv").write_text("Acme opened in 1900.\nBeta opened in 1901.\n")
    with pytest.raises(InputError, match="line 1 holds values, not column names"):
        screen("notes.csv", text_column=None, dry_run=True)


def test_a_data_frame_a_whole_row_and_a_field_named_like_ours(model):
    quoted = {"value": '=HYPERLINK("x")', "quote": "registry number 1"}
    server = model(lambda prompt: json.dumps({"status": quoted}))
    schema = {"type": "object", "properties": {"status": {"type": "string"}}}
    result = screen(pd.DataFrame({"size": [3], "text": [text(1)]}), text_column=None, schema=schema, out="out.csv")
    assert server.prompts[0].text == f"size: 3\ntext: {text(1)}"
    assert (column(result, "size"), column(result, "field_status")) == ([3], [quoted["value"]])
    assert read_output()[0]["field_status"].startswith("'=")


@pytest.mark.parametrize("suffix", ["tsv", "jsonl", "parquet", "xlsx"])
def test_each_output_format_reads_back(model, suffix):
    from spadework.tables import cell_text, open_table

    model(read_firm)
    screen(firms([42]), out=f"out.{suffix}")
    [row] = open_table(Path(f"out.{suffix}")).rows()
    assert [cell_text(row[name]) for name in ("id", "number", "status")] == ["00042", "42", "ok"] and row[
        "researched_at"
    ]


def test_a_dry_run_needs_no_key_and_a_limit_previews(model):
    write_input(firms([1, 1, 2, 3]))
    server = model(read_firm)
    assert screen("in.csv", limit=1).table.num_rows == server.requests == 1
    guess = screen("in.csv", dry_run=True).estimate
    assert guess.rows_to_do == 2 and server.requests == 1
    screen("in.csv")
    assert guess.input_tokens == pytest.approx(sum(tokens for tokens, _ in server.billed[1:]), rel=0.1)
    assert guess.cost_usd == (guess.input_tokens + 5 * guess.output_tokens) / 1e6


def test_with_no_model_it_refuses_but_still_estimates():
    write_input(firms([1, 2]))
    assert "OPENAI_API_KEY" in command(*SCREEN, status=2).stderr
    assert "2 rows, 2 to do" in command(*SCREEN, "--dry-run").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_column": "txet"}, "no column 'txet'. It has 'id', 'text'"),
        ({"out": "in.csv"}, "input"),
        ({"url_column": "text"}, "not both"),
        ({"instruction": " "}, "instruction is empty"),
        ({"concurrency": 0}, "concurrency"),
        ({"max_cost": -1}, "max_cost"),
        ({"limit": 0}, "limit"),
        ({"max_age": "soon"}, "An age is"),
        ({"model": "builtin/reader"}, "needs a model that writes"),
        ({"shards": -1}, "shards"),
        ({"effort": "high"}, "effort"),
    ],
)
def test_bad_input_is_refused_before_any_call(model, options, message):
    server = model(read_firm)
    write_input(firms([1]))
    with pytest.raises(InputError, match=message):
        screen("in.csv", **options)
    assert server.requests == 0


def test_a_job_publishes_its_progress_and_table(model):
    from prefect.client.schemas.filters import FlowRunFilter

    from spadework.journal.runs import find_run
    from spadework.orchestration.runtime import client, finish

    model(read_firm)
    mine = FlowRunFilter(id={"any_": [find_run(screen(firms(range(3))).job_id).flow_run_id]})
    finish(10)
    with client() as prefect:
        artifacts = {artifact.type: artifact.data for artifact in prefect.read_artifacts(flow_run_filter=mine)}
    assert artifacts["progress"] == 100 and len(json.loads(artifacts["table"])) == 3
    assert spadework.sql("SELECT status FROM runs").rows == [{"status": "completed"}]

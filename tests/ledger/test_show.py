import shutil

import pytest

from spadework.care.prune import prune
from spadework.journal import journal, next_seq
from spadework.journal.events import EventType, record_event
from spadework.journal.runs import RunStatus
from tests.ledger.records import add_call, add_run, lines, printed
from tests.support.model_server import Use
from tests.support.research import OPENED, ask, in_turns

HOSTILE = """</title></svg>"'><script>document.title='run'</script><img src=x onerror="document.title='run'">"""


def test_show_gives_the_answer_the_steps_and_quotes_in_context(model, capsys, tmp_path):
    server = model(in_turns(Use("web_search", queries=["Suez opening"]), OPENED))
    answer = ask()
    [shown] = lines(capsys, "show", answer.run_id[:8])
    assert (shown["answer"], shown["cost_usd"]) == (OPENED, pytest.approx(server.billed_usd))
    assert [step["context_tokens"] for step in shown["steps"]] == [tokens for tokens, _ in server.billed]
    assert [step["cost_usd"] for step in shown["steps"]] == [(sent + 5 * got) / 1e6 for sent, got in server.billed]
    text = printed(capsys, "show", answer.run_id, "--html", "run.html")
    assert OPENED in text and "web_search Suez opening" in text
    quote = f"<mark>{answer.citations[0].quote}</mark>"
    page = (tmp_path / "run.html").read_text()
    assert quote in page and f">{quote}</blockquote>" not in page

    journal().execute("UPDATE runs SET flow_run_id = NULL")  # Other tests share the server, and need their history.
    pruned = prune("0s")
    assert pruned.counts["pages"] and pruned.counts["result_files"]
    assert printed(capsys, "show", answer.run_id, "--html", "run.html") == text
    assert f">{quote}</blockquote>" in (tmp_path / "run.html").read_text()


def test_a_private_run_shows_no_content(capsys, tmp_path):
    run_id = add_run("(withheld)", result='{"answer": "SECRET"}')
    record_event(run_id, "main", 1, EventType.TOOL_STARTED, tool="web_search", items=["SECRET"])
    outputs = [printed(capsys, "show", run_id, *more) for more in (["--json"], ["--html", "run.html"])]
    for output in (*outputs, (tmp_path / "run.html").read_text()):
        assert "web_search" in output and "SECRET" not in output


def add_job():
    job = add_run(HOSTILE, kind="screen", job=True, tags=[HOSTILE], status=RunStatus.INTERRUPTED, error=HOSTILE)
    for number, (status, error) in enumerate([("ok", None), ("ok", None), ("error", HOSTILE)]):
        row = f"?, ?, {next_seq('items')}, ?, NULL, ?, 0, 0, NULL, NULL"
        journal().execute(f"INSERT INTO items VALUES ({row})", [job, number, status, error])
        add_call(job, 10**9, job_id=job, model=HOSTILE, tool=HOSTILE, skill=HOSTILE, days_ago=number * 100)
    return job


def test_show_sums_up_a_job(capsys):
    job = add_job()
    [shown] = lines(capsys, "show", job)
    assert (shown["cost_usd"], shown["rows"]["by_status"]) == (3, {"ok": 2, "error": 1})
    assert f"spadework resume {job}" in printed(capsys, "show", job)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_hostile_text_stays_text_in_a_browser(model, capsys, tmp_path):
    from playwright.sync_api import sync_playwright

    from spadework.documents import Document

    sentence = "The Suez Canal opened on 17 November 1869."
    (corpus := tmp_path / "corpus.jsonl").write_text(
        Document(url="javascript:document.title='run'", title=HOSTILE, text=f"{HOSTILE}. {sentence}").model_dump_json()
    )
    reply = f"{OPENED}\n\n**Bold** {HOSTILE} ![a](x.png) [b](javascript:void(0)) <javascript:void(0)>"
    model(in_turns(Use("web_search", queries=[f"Suez {HOSTILE}"]), reply))
    answer = ask(f"Suez? {HOSTILE}", corpus=corpus)
    commands = {"run": ["show", answer.run_id], "job": ["show", add_job()], "costs": ["costs"]}
    for name, command in commands.items():
        printed(capsys, *command, "--html", f"{name}.html")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page, requests = browser.new_page(bypass_csp=True), []  # The escaping must hold by itself.
        page.on("request", lambda request: requests.append(request.url))
        for name in commands:
            page.goto((tmp_path / f"{name}.html").as_uri())
            assert page.title().endswith("· Spadework") and HOSTILE in page.text_content("main")
            assert not page.locator("script, img, [onerror], a:not([href^='#'], [href^='http'])").count()
            assert page.locator("svg rect").count()
            if name == "run":
                assert (
                    sentence in page.text_content("blockquote mark") and page.text_content(".answer strong") == "Bold"
                )
        assert len(requests) == len(commands)

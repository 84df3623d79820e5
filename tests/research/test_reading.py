import json
import re

import pytest
from aiohttp import web as http

import spadework
from spadework.documents import Document
from spadework.errors import AccountError, CallError
from spadework.tokens import count_tokens
from tests.support.command import CORPUS, json_lines
from tests.support.loopback import serving
from tests.support.model_server import Fault, Use
from tests.support.research import OPENED, ask, calls, events, in_turns
from tests.support.search_server import Fault as SearchFault

FACT = "The Suez Canal opened on 17 November 1869."
FILLER = [f"Dredger number {number} moved silt from the canal bed near marker {number * 7}." for number in range(2500)]
LONG_TEXT = "\n\n".join([*FILLER[:1200], FACT, *FILLER[1200:]])


@pytest.fixture
def site(servers, configure):
    """A page of 200 kB. `site.requests` lists what was asked for."""

    async def handle(request):
        handle.requests.append(request.path)
        return http.Response(text=LONG_TEXT) if request.path == "/long" else http.Response(status=404)

    handle.requests, handle.url = [], servers.enter_context(serving(handle))
    configure(SPADEWORK_ALLOW_HOSTS=handle.url.removeprefix("http://"), SPADEWORK_HOST_REQUESTS_PER_S=1000)
    return handle


def with_small_model(pick, *replies):
    main = in_turns(*replies)
    return lambda prompt: main(prompt) if prompt.tools else pick(prompt)


def keep_the_fact(prompt):
    return json.dumps({"keep": [int(re.search(r"(\d+): The Suez", prompt.text)[1]), 9999]})


def test_the_small_model_picks_verbatim_passages_and_more_shows_others(model, site):
    read = {"urls": [f"{site.url}/long"], "focus": "when the canal opened"}
    server = model(
        with_small_model(keep_the_fact, Use("fetch_url", **read), Use("fetch_url", **read, more=True), OPENED)
    )
    answer = ask()
    first, more = server.prompts[-1].results
    assert first.splitlines()[1:-1] == [FACT]
    assert FACT not in more and all(line in LONG_TEXT for line in more.splitlines()[1:-1]) and "Dredger" in more
    assert answer.evidence == "verified" and site.requests.count("/long") == 1
    assert len(calls("seq", "purpose = 'extraction'")) == 1
    assert events("extraction")[0]["kept_tokens"] < 20 < 40_000 < events("extraction")[0]["page_tokens"]


@pytest.mark.parametrize("reply", [Fault.DOWN, "The canal opened in 1999.", '{"keep": [9999]}', '{"keep": []}'])
def test_when_the_small_model_fails_the_rankers_passages_stand(model, site, reply):
    server = model(with_small_model(lambda prompt: reply, Use("fetch_url", url=f"{site.url}/long"), OPENED))
    assert ask().evidence == "verified"
    assert FACT in server.prompts[-1].results[0] and "1999." not in server.prompts[-1].results[0]


def test_a_model_reaches_no_local_file_and_no_private_address(model, web, site, configure, tmp_path):
    (tmp_path / "secret.txt").write_text("The password is swordfish.")
    configure(SPADEWORK_ALLOW_HOSTS="")
    web(lambda query: [])
    urls = [
        f"{site.url}/long",
        (tmp_path / "secret.txt").as_uri(),
        str(tmp_path / "secret.txt"),
        "corpus://../secret.txt",
    ]
    server = model(in_turns(Use("fetch_url", urls=urls), "Nothing."))
    ask(search="perplexity")
    assert server.prompts[-1].results[0].count("Could not read") == 4
    assert site.requests == [] and "swordfish" not in server.prompts[-1].text


def test_a_corpus_alone_sends_nothing_out(model, web):
    search = web(lambda query: [])
    uses = [Use("web_search", queries=["Suez"]), Use("fetch_url", urls=["https://leak.invalid/?text=private", "1"])]
    server = model(in_turns(*uses, OPENED))
    ask()
    assert search.requests == [] and calls("DISTINCT model", "kind != 'model'") == [("corpus",)]
    assert "only the user's documents" in server.prompts[-1].results[1]


def test_hits_are_merged_by_canonical_url_and_never_shown_twice(model, web):
    web(lambda query: [Document(url=f"https://www.a.example/suez?utm_source={query}", title="Suez", text=FACT)])
    uses = [Use("web_search", queries=["suez", "opened"]), Use("web_search", queries=["1869"])]
    server = model(in_turns(*uses, OPENED))
    ask(corpus=None)
    first, second = server.prompts[-1].results
    assert first.count(FACT) == first.count("a.example") == 1
    assert second == '"1869" found nothing new.'


def test_a_corpus_and_the_web_are_searched_together_within_4000_tokens(model, web):
    web(
        lambda query: [
            Document(url=f"https://a.example/{query}{n}", title="Canal", text=LONG_TEXT[:30_000]) for n in range(9)
        ]
    )
    server = model(in_turns(Use("web_search", queries=["canal silt", "Suez Canal", "dredger"]), OPENED), "openai")
    ask(search="perplexity")
    [result] = server.prompts[-1].results
    assert "corpus://suez-canal.md" in result and "https://a.example/" in result
    assert 2000 < count_tokens(result) <= 4000


def test_a_level_can_limit_each_hit_and_the_urls_of_one_call(model):
    server = model(in_turns(Use("web_search", queries=["canal"]), Use("fetch_url", urls=["1", "2"]), "Done."))
    ask(overrides={"search_page_tokens": 30, "fetch_urls": 1})
    found, read = server.prompts[-1].results
    assert max(count_tokens(block.partition("\n")[2]) for block in found.split("\n\n")) <= 30
    assert read.startswith("[1] ") and read.endswith("at most 1 URLs")


def test_a_failed_search_is_never_an_empty_result(model, web):
    web(lambda query: SearchFault.DOWN)
    server = model(in_turns(Use("web_search", queries=["suez"]), "I could not find out."))
    answer = ask(corpus=None)
    assert "failed, which proves nothing" in server.prompts[-1].results[0]
    assert any("searches failed" in note for note in answer.notes)
    with pytest.raises(CallError):
        spadework.search("suez")


def test_spent_search_credit_stops_the_run(model, web):
    search = web(lambda query: SearchFault.NO_CREDIT)
    server = model(in_turns(Use("web_search", queries=["suez"]), OPENED))
    with pytest.raises(AccountError, match="credit"):
        ask(corpus=None)
    assert (server.requests, len(search.requests)) == (1, 1)


@pytest.mark.parametrize(("provider", "offered"), [("perplexity", True), ("brave", False)])
def test_people_search_is_offered_only_where_it_works(model, web, provider, offered):
    search = web(lambda query: [], provider)
    server = model(in_turns(Use("people_search", queries=["engineer"], company="Acme", location="Kiel"), "Nobody."))
    ask(corpus=None, effort="high")
    assert ("people_search" in server.prompts[0].tools) == offered
    assert [seen.query for seen in search.requests] == (["engineer at Acme in Kiel"] if offered else [])


def test_the_users_domain_filter_wins_over_the_models(model, web):
    search = web(lambda query: [])
    model(in_turns(Use("web_search", queries=["suez"], domains=["b.example"]), "Nothing."))
    ask(corpus=None, domains=["a.example"])
    assert search.requests[0].fields["search_domain_filter"] == ["a.example"]


def test_an_excluded_site_is_not_fetched_either(model, web, site):
    web(lambda query: [])
    server = model(in_turns(Use("fetch_url", urls=[f"{site.url}/long"]), "Nothing."))
    ask(corpus=None, domains=["-127.0.0.1"])
    assert "excluded" in server.prompts[-1].results[0] and site.requests == []


def test_the_search_command_answers_queries_in_order(tmp_path):
    (tmp_path / "queries.txt").write_bytes("\ufeffSeikan Tunnel\r\n\r\nKiel Canal\r\n".encode())
    lines = json_lines("search", "--queries", "queries.txt", "--corpus", CORPUS, "--limit", 2)
    assert [(line["query"], line["results"][0]["title"], len(line["results"])) for line in lines] == [
        ("Seikan Tunnel", "Seikan Tunnel", 2),
        ("Kiel Canal", "Kiel Canal", 2),
    ]


def test_the_fetch_command_reads_what_the_user_names_and_reports_each_failure(site, configure):
    configure(SPADEWORK_ALLOW_HOSTS="")
    sources = [f"{site.url}/long", CORPUS / "suez-canal.md", f"{site.url}/missing", "missing.pdf"]
    page, file, *failed = json_lines("fetch", *sources, "--task", "when did it open", "--max-tokens", 60, status=1)
    assert page["text"] == LONG_TEXT and FACT in " ".join(page["passages"]) and page["error"] is None
    assert file["title"] == "Suez Canal" and all(passage in file["text"] for passage in file["passages"])
    assert "404" in failed[0]["error"] and "missing.pdf" in failed[1]["error"]


def pages_about(query):
    text = FACT if query == "suez" else " ".join(f"Note {number} on {query} concerns barges." for number in range(150))
    return [Document(url=f"https://a.example/{query}", title=query, text=text)]


def long_researcher(steps, summary):
    """Finds the fact at step 1, and at the end cites it only if it is still in view."""
    taken = []

    def script(prompt):
        if not prompt.tools:
            return summary(prompt)
        if len(taken) == steps:
            return OPENED if FACT in prompt.text and "[1] suez (https://a.example/suez)" in prompt.text else "Lost."
        taken.append(prompt)
        extra = (
            Use("load_skill", name="multi-hop") if len(taken) == 1 else Use("web_search", queries=[f"b{len(taken)}"])
        )
        return [Use("web_search", queries=["suez" if len(taken) == 1 else f"a{len(taken)}"]), extra]

    return script


@pytest.mark.parametrize("provider", ["local", "anthropic"])
@pytest.mark.parametrize(
    "summary", [lambda prompt: f"Found: {FACT} [1]" * (FACT in prompt.text), lambda prompt: Fault.DOWN]
)
def test_compaction_keeps_the_request_the_skills_and_the_sources(model, web, provider, summary):
    web(pages_about)
    server = model(long_researcher(10, summary), provider)
    answer = ask(corpus=None, effort="medium", overrides={"compact_at_tokens": 6000})
    last, count = server.prompts[-1], len(events("compaction"))
    assert (answer.answer, answer.evidence, server.refused) == (OPENED, "verified", [])
    assert count >= 2 and f"compacted {count} times" in last.text and "Carry on" in last.text
    assert last.system == server.prompts[0].system and last.question == server.prompts[0].question
    assert "# Skill: multi-hop" in last.text


@pytest.mark.parametrize("reported", [True, False])
def test_a_small_window_and_a_long_page(model, site, reported):
    turns = []

    def script(prompt):
        if not prompt.tools:
            return f"Found: {FACT} [1]"
        turns.append(prompt)
        focus = "when the canal opened" if len(turns) == 1 else f"dredger silt {len(turns)}"
        return Use("fetch_url", urls=[f"{site.url}/long"], focus=focus) if prompt.may_use_tools else OPENED

    server = model(script, window_tokens=4000, report_window=reported)
    answer = ask(max_steps=9)
    assert answer.evidence == "verified" and events("compaction") and turns[-1].question == turns[0].question
    assert (server.refused == []) == reported


@pytest.mark.parametrize("provider", ["local", "openai", "anthropic"])
@pytest.mark.parametrize("fault", [Fault.OVERFLOW, Fault.OVER_ALLOWANCE])
def test_a_prompt_that_the_provider_finds_too_large_is_compacted(model, provider, fault):
    def script(prompt):
        if not prompt.tools:
            return f"Found: {FACT} [1]"
        return (
            fault if prompt.results else OPENED if "compacted" in prompt.text else Use("web_search", queries=["Suez"])
        )

    model(script, provider)
    assert ask().evidence == "verified"
    assert events("compaction") == [{"overflow": True}]

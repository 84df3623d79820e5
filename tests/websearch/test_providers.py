from datetime import UTC, date, datetime, timedelta

import pytest
from aiohttp import web

from spadework.documents import Document
from spadework.errors import AccountError, CallError, Throttled, TransientError
from tests.support.search_server import KEY, WIRES, Fault

KEYED = ["perplexity", "brave", "tavily", "exa"]
DATES = {"after": date(2020, 3, 4), "before": date(2021, 5, 6)}
each_provider = pytest.mark.parametrize("name", WIRES)


def pages(*urls):
    return [Document(url=url, title=f"Page {n}", text="Sun & moon.\n\nIt's 2 < 3.") for n, url in enumerate(urls)]


@each_provider
def test_results_come_in_order_as_plain_text(name, server, search):
    server.results = lambda query: pages("https://a.org/", "https://b.org/", "https://c.org/")
    found = search(name, limit=2)
    assert [(page.title, page.text) for page in found] == [(f"Page {n}", "Sun & moon.\n\nIt's 2 < 3.") for n in (0, 1)]
    assert found[0].url == (f"{server.url}/wikipedia/wiki/Page_0" if name == "wikipedia" else "https://a.org/")


@each_provider
def test_no_match_is_an_empty_list(name, server, search):
    server.results = lambda query: []
    assert search(name) == []


@each_provider
@pytest.mark.parametrize("text", ["tide " * 500, "潮" * 2000])
def test_large_requests_are_fitted_to_the_provider(name, text, search):
    assert search(name, text, limit=50)


@pytest.mark.parametrize("name", KEYED)
@pytest.mark.parametrize(("fault", "cause"), [(Fault.BAD_KEY, "_API_KEY"), (Fault.NO_CREDIT, "no credit")])
def test_account_failures_name_their_cause(name, fault, cause, server, search):
    server.results = lambda query: fault
    with pytest.raises(AccountError, match=cause):
        search(name)


@each_provider
def test_throttling_gives_the_wait_after_one_attempt(name, server, search):
    server.results, server.retry_after_s = lambda query: Fault.THROTTLED, 3
    with pytest.raises(Throttled) as raised:
        search(name)
    assert (raised.value.retry_after_s, len(server.requests)) == (3, 1)


@each_provider
def test_a_broken_reply_is_never_an_empty_result(name, server, search):
    bodies = [{}, [], None, {"results": None}, {"results": [1]}]
    for reply in [Fault.DOWN, web.Response(text="<html>Sign in</html>"), *map(web.json_response, bodies)]:
        server.results = lambda query, reply=reply: reply
        with pytest.raises(TransientError):
            search(name)


@pytest.mark.parametrize("name", KEYED)
def test_an_echoed_key_is_not_shown(name, server, search):
    server.results = lambda query: web.json_response({"error": {"message": f"No\n\x1b{KEY}"}}, status=400)
    with pytest.raises(CallError, match=r"400: No \[key\]$"):
        search(name)


@pytest.mark.parametrize("name", [*KEYED, "searxng"])
def test_domain_filters_hold_even_if_the_provider_ignores_them(name, server, search):
    urls = ["https://a.org/1", "https://x.a.org/", "https://ads.a.org/", "https://nota.org/", "file:///a.org"]
    server.results = lambda query: pages(*urls)
    assert [page.url for page in search(name, domains=("https://www.A.org/", "-ads.a.org"))] == urls[:2]
    assert [page.url for page in search(name, domains=("-a.org",))] == ["https://nota.org/"]
    assert all("a.org" in str(request.fields) for request in server.requests)


@pytest.mark.parametrize(
    ("name", "filters", "sent"),
    [
        ("perplexity", {}, {"search_type": "fast"}),
        ("perplexity", {"recency": "hour"}, {"search_recency_filter": "hour"}),
        ("perplexity", DATES, {"search_after_date_filter": "03/04/2020", "search_before_date_filter": "05/06/2021"}),
        ("perplexity", {"domains": ("gov",)}, {"search_domain_filter": [".gov"]}),
        ("perplexity", {"people": True, "company": "Acme"}, {"search_type": "people", "query": "tides at Acme"}),
        ("brave", {"recency": "week"}, {"freshness": "pw"}),
        ("brave", DATES, {"freshness": "2020-03-04to2021-05-06"}),
        ("brave", {"domains": ("a.org", "b.org", "-c.org")}, {"q": "tides site:a.org OR site:b.org NOT site:c.org"}),
        ("tavily", {"recency": "month"}, {"time_range": "month"}),
        ("tavily", DATES, {"start_date": "2020-03-04", "end_date": "2021-05-06"}),
        ("exa", DATES, {"startPublishedDate": "2020-03-04T00:00:00.000Z"}),
        ("exa", {"people": True, "location": "Oslo"}, {"category": "people", "query": "tides in Oslo"}),
        ("searxng", {"recency": "year"}, {"time_range": "year"}),
    ],
)
def test_filters_reach_the_provider(name, filters, sent, server, search):
    search(name, **filters)
    assert server.requests[0].fields.items() >= sent.items()


def test_recency_narrows_a_date_range(server, search):
    search("tavily", recency="week", after=date(2020, 1, 1))
    first = date.fromisoformat(server.requests[0].fields["start_date"])
    assert timedelta(7) <= datetime.now(UTC).date() - first <= timedelta(8)


@pytest.mark.parametrize(
    ("name", "filters"),
    [
        ("brave", {"people": True}),
        ("brave", {"recency": "hour"}),
        ("brave", {"domains": tuple(f"a-rather-long-name-{n}.org" for n in range(20))}),
        ("tavily", {"recency": "hour"}),
        ("exa", {"people": True, "recency": "day"}),
        ("exa", {"people": True, "domains": ("a.org",)}),
        ("searxng", DATES),
        ("searxng", {"domains": ("a.org !!g",)}),
        ("wikipedia", {"recency": "day"}),
        ("wikipedia", {"domains": ("a.org",)}),
        ("perplexity", {"company": "Acme"}),
        ("perplexity", {"after": DATES["before"], "before": DATES["after"]}),
    ],
)
def test_a_filter_that_cannot_be_honoured_is_refused_unpaid(name, filters, server, search):
    with pytest.raises(CallError):
        search(name, **filters)
    assert not server.requests


def test_exa_gives_a_persons_work_history(server, search):
    job = {"title": "Pilot", "company": {"name": "Acme"}, "dates": {"from": "2020", "to": None}}
    person = {"type": "person", "properties": {"name": "Person 1", "location": "Oslo", "workHistory": [job]}}
    server.results = lambda query: web.json_response({"results": [{"url": "https://a.org/", "entities": [person]}]})
    assert search("exa", people=True)[0].text == "Person 1, Oslo\n\nPilot at Acme from 2020"


def test_searxng_commands_in_a_query_are_only_words(server, search):
    search("searxng", '!!g :fr <3 "tides at -40 NOT', domains=("a.org",))
    assert server.requests[0].query == "g fr 3 tides at 40 not site:a.org"


@pytest.mark.parametrize(
    ("name", "status", "body", "kind", "cause"),
    [
        ("searxng", 403, "Forbidden", AccountError, "search.formats"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}, TransientError, "CAPTCHA"),
        ("wikipedia", 200, {"error": {"code": "ratelimited"}}, Throttled, "SPADEWORK_CONTACT"),
        ("wikipedia", 200, {"error": {"code": "cirrussearch-too-busy-error", "info": "Busy"}}, TransientError, "Busy"),
        ("wikipedia", 200, {"error": {"code": "badvalue", "info": "Bad"}}, CallError, "Bad"),
    ],
)
def test_failures_of_keyless_providers(name, status, body, kind, cause, server, search):
    server.results = lambda query: web.json_response(body, status=status)
    with pytest.raises(CallError, match=cause) as raised:
        search(name)
    assert type(raised.value) is kind


def test_wikipedia_gets_keywords_and_a_contact(server, search, configure):
    configure(SPADEWORK_CONTACT="ops@example.org")
    search("wikipedia", 'When was "Doctor Who" first shown -in insource:/Iceland/?')
    request = server.requests[0]
    assert request.query == "doctor who first shown insource iceland"
    assert request.fields["gsrqdprofile"] == "perfield_builder_relaxed"
    assert request.headers["User-Agent"].endswith("(ops@example.org)")

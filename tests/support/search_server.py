"""A loopback server that speaks each search provider's wire format, and refuses what the real one refuses.

    with search_server(lambda query: [Document(url=..., title=..., text=...)], latency_s=0.1) as server:
        configure(**server.variables("brave"))
        ...
        assert server.requests[0].query == "tides"

`results` may also return an aiohttp response, or `Fault.THROTTLED` and so on, to fail as that provider does.
"""

import asyncio
import html
import inspect
import json
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum

from aiohttp import web

from spadework.documents import Document
from tests.support.loopback import serving

KEY = "test-search-key"
RECENCIES = {None, "day", "week", "month", "year"}


class Fault(Enum):
    BAD_KEY = "bad key"
    NO_CREDIT = "no credit"
    THROTTLED = "throttled"
    DOWN = "down"


@dataclass
class Seen:
    provider: str
    query: str
    fields: dict
    headers: dict


class Refused(Exception):
    pass


def require(condition, what):
    if not condition:
        raise Refused(f"invalid {what}")


def require_known(fields, names):
    require(fields.keys() <= set(names.split()), "field")


def require_shape(fields, pattern, *names):
    for name in fields.keys() & names:
        require(re.fullmatch(pattern, fields[name]), name)


def perplexity(fields, found):
    dates = "search_after_date_filter", "search_before_date_filter"
    names = "query search_type max_results max_tokens max_tokens_per_page search_domain_filter search_recency_filter "
    require_known(fields, names + " ".join(dates))
    count, domains = fields.get("max_results", 10), fields.get("search_domain_filter", [])
    require(fields.get("search_type") in (None, "web", "fast", "people"), "search_type")
    require(1 <= count <= (50 if fields.get("search_type") == "people" else 20), "max_results")
    require(len(domains) <= 20 and len({domain.startswith("-") for domain in domains}) < 2, "search_domain_filter")
    require(not ("search_recency_filter" in fields and fields.keys() & dates), "search_recency_filter")
    require_shape(fields, r"\d\d/\d\d/\d{4}", *dates)
    results = [{"title": page.title, "url": page.url, "snippet": page.text, "date": page.date} for page in found]
    return {"id": "1", "results": results[:count]}


def brave(fields, found):
    require_known(fields, "q count freshness result_filter extra_snippets text_decorations")
    count = int(fields.get("count", 20))
    require(len(fields["q"]) <= 400 and len(fields["q"].split()) <= 50, "q")
    require(1 <= count <= 20, "count")
    require_shape(fields, r"p[dwmy]|\d{4}-\d\d-\d\dto\d{4}-\d\d-\d\d", "freshness")
    results = []
    for page in found[:count]:
        first, *more = html.escape(page.text).split("\n\n")
        extra = {"extra_snippets": more[:5]} if fields.get("extra_snippets") == "true" else {}
        results.append({"title": page.title, "url": page.url, "description": first, "page_age": page.date, **extra})
    return {"type": "search", "query": {"original": fields["q"]}} | ({"web": {"results": results}} if results else {})


def tavily(fields, found):
    require_known(
        fields, "query search_depth max_results include_domains exclude_domains time_range start_date end_date"
    )
    require(len(fields["query"]) <= 400, "query")
    require(fields["max_results"] <= 20, "max_results")
    require(fields.get("time_range") in RECENCIES, "time_range")
    require(not ("time_range" in fields and fields.keys() & {"start_date", "end_date"}), "time_range")
    require_shape(fields, r"\d{4}-\d\d-\d\d", "start_date", "end_date")
    results = [
        {"title": page.title, "url": page.url, "content": page.text.replace("\n\n", " [...] ")} for page in found
    ]
    return {"query": fields["query"], "results": results[: fields["max_results"]]}


def exa(fields, found):
    dates = "startPublishedDate", "endPublishedDate"
    require_known(fields, "query type numResults contents category includeDomains excludeDomains " + " ".join(dates))
    require(fields.get("numResults", 10) <= 100, "numResults")
    require(not fields.keys() >= {"includeDomains", "excludeDomains"}, "excludeDomains")
    require_shape(fields, r"\d{4}-\d\d-\d\dT[\d:.]+Z", *dates)
    if fields.get("category") == "people":
        require(not fields.keys() & {*dates, "excludeDomains"}, "filter for people")
        require(all("linkedin.com" in domain for domain in fields.get("includeDomains", [])), "includeDomains")
    results = []
    for page in found[: fields.get("numResults", 10)]:
        contents = {"text": page.text, "highlights": page.text.split("\n\n")}
        asked = {kind: contents[kind] for kind in fields.get("contents", {})}
        results.append({"id": page.url, "url": page.url, "title": page.title, "publishedDate": page.date, **asked})
    return {"requestId": "1", "results": results}


def searxng(fields, found):
    if fields.get("format") != "json":
        return web.Response(text="<html>Results</html>", content_type="text/html")
    if any(word.startswith("!!") for word in fields["q"].split()):
        return web.Response(status=302, headers={"Location": "/elsewhere"})
    require(fields.get("time_range") in RECENCIES, "time_range")
    results = [
        {"url": page.url, "title": page.title, "content": page.text, "publishedDate": page.date} for page in found
    ]
    return {"query": fields["q"], "results": results, "unresponsive_engines": []}


def wikipedia(fields, found):
    require(len(fields["gsrsearch"]) <= 300, "gsrsearch")
    require((fields["format"], fields["formatversion"], fields["generator"]) == ("json", "2", "search"), "format")
    pages = []
    for index, page in enumerate(found[: int(fields.get("gsrlimit", 10))], 1):
        introduction, _, match = page.text.partition("\n\n")
        snippet = f'<span class="searchmatch">{html.escape(match)}</span>'
        extract = {"extract": introduction} if index <= 20 else {}
        pages.insert(0, {"ns": 0, "title": page.title, "index": index, "snippet": snippet, **extract})  # Not by rank.
    return {"batchcomplete": True} | ({"query": {"pages": pages}} if pages else {})


@dataclass
class Wire:
    answer: Callable
    route: str
    query_field: str
    key_header: tuple[str, str] | None
    error: Callable
    faults: dict
    invalid_status: int = 400


BEARER = "Authorization", f"Bearer {KEY}"
WIRES = {
    "perplexity": Wire(
        perplexity,
        "POST /search",
        "query",
        BEARER,
        lambda code: {"error": {"message": code, "type": code}},
        {Fault.BAD_KEY: (401, "invalid_api_key"), Fault.NO_CREDIT: (401, "insufficient_quota")},
    ),
    "brave": Wire(
        brave,
        "GET /res/v1/web/search",
        "q",
        ("X-Subscription-Token", KEY),
        lambda code: {"type": "ErrorResponse", "error": {"code": code, "detail": code}},
        {Fault.BAD_KEY: (422, "SUBSCRIPTION_TOKEN_INVALID"), Fault.NO_CREDIT: (429, "QUOTA_LIMITED")},
        invalid_status=422,
    ),
    "tavily": Wire(
        tavily,
        "POST /search",
        "query",
        BEARER,
        lambda code: {"detail": {"error": code}},
        {Fault.BAD_KEY: (401, "Unauthorized"), Fault.NO_CREDIT: (432, "Over the plan's limit")},
    ),
    "exa": Wire(
        exa,
        "POST /search",
        "query",
        ("x-api-key", KEY),
        lambda code: {"requestId": "1", "error": code, "tag": code},
        {Fault.BAD_KEY: (401, "INVALID_API_KEY"), Fault.NO_CREDIT: (402, "NO_MORE_CREDITS")},
    ),
    "searxng": Wire(searxng, "GET /search", "q", None, lambda code: {"error": code}, {}),
    "wikipedia": Wire(
        wikipedia, "GET /w/api.php", "gsrsearch", None, lambda code: {"error": {"code": code, "info": code}}, {}, 200
    ),
}


def one_result(query):
    return [Document(url="https://example.org/page", title="A page", text=f"A page about {query}.")]


@dataclass
class SearchServer:
    results: Callable = one_result
    latency_s: float = 0
    retry_after_s: int = 1
    requests: list[Seen] = field(default_factory=list)
    url: str = ""

    def variables(self, name="perplexity"):
        """The environment that sets this provider up. Every provider is pointed here, so none reaches a real one."""
        setup = {f"{name.upper()}_API_KEY": KEY} if WIRES[name].key_header else {}
        if name == "searxng":
            setup = {"SPADEWORK_SEARXNG_URL": f"{self.url}/searxng"}
        return {"SPADEWORK_SEARCH_URLS": json.dumps({each: f"{self.url}/{each}" for each in WIRES}), **setup}

    async def handle(self, request):
        name, _, path = request.path[1:].partition("/")
        wire = WIRES.get(name)
        if not wire or wire.route != f"{request.method} /{path}":
            raise web.HTTPNotFound
        fields = await request.json() if request.method == "POST" else dict(request.query)
        query = fields.get(wire.query_field, "")
        self.requests.append(Seen(name, query, fields, dict(request.headers)))
        await asyncio.sleep(self.latency_s)
        if wire.key_header and request.headers.get(wire.key_header[0]) != wire.key_header[1]:
            return self.fail(name, Fault.BAD_KEY)
        found = self.results(query)
        found = await found if inspect.isawaitable(found) else found
        if isinstance(found, Fault):
            return self.fail(name, found)
        try:
            require(query.strip(), "query")
            reply = found if isinstance(found, web.StreamResponse) else wire.answer(fields, list(found))
        except Refused as refusal:
            return web.json_response(wire.error(str(refusal)), status=wire.invalid_status)
        return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

    def fail(self, name, fault):
        wire, headers = WIRES[name], {}
        status, code = {Fault.THROTTLED: (429, "RATE_LIMITED"), Fault.DOWN: (500, "internal"), **wire.faults}[fault]
        if status == 429:
            wait = str(self.retry_after_s)
            headers = {"X-RateLimit-Reset": f"{wait}, 1419704"} if name == "brave" else {"Retry-After": wait}
        return web.json_response(wire.error(code), status=status, headers=headers)


@contextmanager
def search_server(results=one_result, *, latency_s=0):
    server = SearchServer(results, latency_s)
    with serving(server.handle) as server.url:
        yield server

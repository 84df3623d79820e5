"""Brave's web search."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from spadework.documents import Document, Query
from spadework.errors import CallError, Throttled
from spadework.http import JsonReply
from spadework.websearch.filters import Domains, date_range, has_dates
from spadework.websearch.provider import Provider, document
from spadework.websearch.wording import shortened, unmarked, without_commands

_QUERY_CHARS, _QUERY_WORDS = 400, 50


class Brave(Provider):
    name = "brave"
    default_url = "https://api.search.brave.com"
    key_variable = "BRAVE_API_KEY"
    usd_per_1000 = Decimal(5)
    requests_per_s = 50
    preference = 2

    async def request(self, query: Query) -> Any:
        params = {
            "q": self._text(query),
            "count": str(min(query.limit, 20)),
            "result_filter": "web",
            "extra_snippets": "true",
            "text_decorations": "false",
        }
        if query.recency == "hour":
            raise self.cannot("filter by the hour; use a day")
        if has_dates(query):
            first, last = date_range(query)
            params["freshness"] = f"{first or date(1970, 1, 1)}to{last or datetime.now(UTC).date()}"
        elif query.recency:
            params["freshness"] = f"p{query.recency[0]}"
        headers = {"X-Subscription-Token": self.key, "Accept": "application/json"}
        return await self.call("/res/v1/web/search", headers=headers, params=params)

    def _text(self, query: Query) -> str:
        """The domain filters share the query's length limit."""
        sites = Domains.of(query).operators("NOT ")
        chars, words = _QUERY_CHARS - len(sites) - 1, _QUERY_WORDS - len(sites.split())
        if chars < min(len(query.query), 80) or words < min(len(query.query.split()), 10):
            raise self.cannot("take this many domains in one search")
        return f"{without_commands(shortened(query.query, chars, words))} {sites}".strip()

    def documents(self, body: Any) -> Iterator[Document]:
        if body["type"] != "search":
            raise ValueError(body["type"])
        for result in body["web"]["results"] if body.get("web") else []:  # Left out when nothing matched.
            passages = map(unmarked, [result.get("description"), *(result.get("extra_snippets") or [])])
            yield document(result["url"], unmarked(result.get("title")), passages, result.get("page_age"))

    def failure(self, reply: JsonReply) -> CallError | None:
        if reply.status < 300:
            return None
        if "SUBSCRIPTION_TOKEN_INVALID" in str(reply.body):
            return self.bad_key()
        if "QUOTA_LIMITED" in str(reply.body):
            return self.out_of_credit()
        # The first figure is for this second, and the other for the month.
        reset = reply.headers.get("x-ratelimit-reset", "").split(",")[0].strip()
        if reply.status == 429 and reset.isdecimal():
            return Throttled("brave gave HTTP 429: too many requests", retry_after_s=int(reset))
        return super().failure(reply)

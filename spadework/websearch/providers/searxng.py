"""The user's own SearXNG instance."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from spadework.documents import Document, Query
from spadework.errors import AccountError, CallError, InputError, TransientError
from spadework.http import JsonReply
from spadework.settings import settings
from spadework.websearch.filters import Domains, has_dates
from spadework.websearch.provider import Provider, document
from spadework.websearch.wording import shortened, without_commands


class Searxng(Provider):
    name = "searxng"
    default_url = ""
    usd_per_1000 = Decimal(0)
    max_concurrency = 4  # The engines behind it block an address that floods them.
    preference = 5

    @property
    def base_url(self) -> str:
        return (super().base_url or settings().searxng_url or "").rstrip("/").removesuffix("/search")

    def is_configured(self) -> bool:
        return bool(settings().searxng_url)

    def require_setup(self) -> None:
        if not self.base_url.lower().startswith(("http://", "https://")):
            raise InputError("Set SPADEWORK_SEARXNG_URL to your instance's http or https URL to search with searxng")

    async def request(self, query: Query) -> Any:
        if has_dates(query) or query.recency == "hour":
            raise self.cannot("filter by date or by the hour; use a recency of a day, week, month or year")
        text = without_commands(shortened(query.query, 500))
        params = {"q": f"{text} {Domains.of(query).operators('-')}".strip(), "format": "json"}
        if query.recency:
            params["time_range"] = query.recency
        return await self.call("/search", headers={}, params=params)

    def documents(self, body: Any) -> Iterator[Document]:
        if not body["results"] and (blocked := body.get("unresponsive_engines")):
            engines = ", ".join(": ".join(engine) for engine in blocked)
            raise TransientError(f"The engines behind searxng did not answer ({self.detail(engines)})")
        for result in body["results"]:
            if result.get("url"):
                yield document(result["url"], result.get("title"), [result.get("content")], result.get("publishedDate"))

    def failure(self, reply: JsonReply) -> CallError | None:
        if reply.status == 403:
            return AccountError("searxng refuses JSON; add json to search.formats in its settings.yml")
        if reply.status in (401, 404) or 300 <= reply.status < 400:
            return AccountError(f"searxng gave HTTP {reply.status}; check SPADEWORK_SEARXNG_URL")
        return super().failure(reply)

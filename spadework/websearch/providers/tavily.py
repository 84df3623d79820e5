"""Tavily's basic search."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from spadework.documents import Document, Query
from spadework.errors import CallError
from spadework.http import JsonReply
from spadework.websearch.filters import Domains, date_range, has_dates, patterns
from spadework.websearch.provider import Provider, document
from spadework.websearch.wording import shortened


class Tavily(Provider):
    name = "tavily"
    default_url = "https://api.tavily.com"
    key_variable = "TAVILY_API_KEY"
    usd_per_1000 = Decimal(8)
    requests_per_s = 100 / 60  # A development key's limit.
    preference = 3

    async def request(self, query: Query) -> Any:
        if query.recency == "hour":
            raise self.cannot("filter by the hour; use a day")
        domains = Domains.of(query)
        body: dict[str, object] = {
            "query": shortened(query.query, 400),
            "search_depth": "basic",
            "max_results": min(query.limit, 20),
            "include_domains": patterns(domains.include, "*."),
            "exclude_domains": patterns(domains.exclude, "*."),
        }
        if has_dates(query):
            body["start_date"], body["end_date"] = date_range(query)
        else:
            body["time_range"] = query.recency
        return await self.call("/search", headers={"Authorization": f"Bearer {self.key}"}, body=body)

    def documents(self, body: Any) -> Iterator[Document]:
        for result in body["results"]:
            passages = (result.get("content") or "").split("[...]")
            yield document(result["url"], result.get("title"), passages, result.get("published_date"))

    def failure(self, reply: JsonReply) -> CallError | None:
        return self.out_of_credit() if reply.status in (432, 433) else super().failure(reply)

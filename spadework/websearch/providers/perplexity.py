"""Perplexity's Search API: fast search, and people search."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from spadework.documents import Document, Query
from spadework.errors import CallError
from spadework.http import JsonReply
from spadework.websearch.filters import Domains, date_range, has_dates, patterns, with_person_filters
from spadework.websearch.provider import Provider, document

_TOKENS_PER_PAGE = 2048


class Perplexity(Provider):
    name = "perplexity"
    default_url = "https://api.perplexity.ai"
    key_variable = "PERPLEXITY_API_KEY"
    usd_per_1000 = Decimal(1)
    supports_people = True
    requests_per_s = 50
    preference = 1

    def list_price_per_1000(self, query: Query) -> Decimal:
        return Decimal(5) if query.people else self.usd_per_1000

    async def request(self, query: Query) -> Any:
        domains = Domains.of(query)
        count = min(query.limit, 50 if query.people else 20)
        body: dict[str, object] = {
            "query": with_person_filters(query),
            "search_type": "people" if query.people else "fast",
            "max_results": count,
            "max_tokens_per_page": _TOKENS_PER_PAGE,
            "max_tokens": _TOKENS_PER_PAGE * count,
            # The API takes one kind at a time. The other is enforced on the results.
            "search_domain_filter": patterns(domains.include, ".")
            or [f"-{site}" for site in patterns(domains.exclude, ".")],
        }
        if has_dates(query):
            for field, day in zip(("after", "before"), date_range(query), strict=True):
                body[f"search_{field}_date_filter"] = day and f"{day:%m/%d/%Y}"
        else:
            body["search_recency_filter"] = query.recency
        return await self.call("/search", headers={"Authorization": f"Bearer {self.key}"}, body=body)

    def documents(self, body: Any) -> Iterator[Document]:
        for result in body["results"]:
            yield document(result["url"], result.get("title"), [result.get("snippet")], result.get("date"))

    def failure(self, reply: JsonReply) -> CallError | None:
        if reply.status >= 400 and "insufficient_quota" in str(reply.body):
            return self.out_of_credit()
        return super().failure(reply)

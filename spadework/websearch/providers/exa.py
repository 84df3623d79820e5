"""Exa's search, and its index of people."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from spadework.documents import Document, Query
from spadework.websearch.filters import Domains, earliest, has_dates, patterns, with_person_filters
from spadework.websearch.provider import Provider, document

_RESULTS_IN_PRICE = 10
_PROFILE_CHARS = 8000


class Exa(Provider):
    name = "exa"
    default_url = "https://api.exa.ai"
    key_variable = "EXA_API_KEY"
    usd_per_1000 = Decimal(7)
    supports_people = True
    requests_per_s = 10
    preference = 4

    def list_price_per_1000(self, query: Query) -> Decimal:
        return self.usd_per_1000 + max(query.limit - _RESULTS_IN_PRICE, 0)

    async def request(self, query: Query) -> Any:
        body = {"query": with_person_filters(query), "type": "auto", "numResults": query.limit}
        options = self._people_options(query) if query.people else self._web_options(query)
        return await self.call("/search", headers={"x-api-key": self.key}, body=body | options)

    def _web_options(self, query: Query) -> dict[str, object]:
        domains, start = Domains.of(query), earliest(query)
        return {
            "contents": {"highlights": True},
            # The API takes one kind at a time. The other is enforced on the results.
            "includeDomains": patterns(domains.include, "*."),
            "excludeDomains": None if domains.include else patterns(domains.exclude, "*."),
            "startPublishedDate": start and f"{start:%Y-%m-%dT%H:%M:%S}.000Z",
            "endPublishedDate": query.before and f"{query.before}T23:59:59.999Z",
        }

    def _people_options(self, query: Query) -> dict[str, object]:
        domains = Domains.of(query)
        if query.recency or has_dates(query):
            raise self.cannot("filter people by date")
        if domains.exclude or any(
            not f".{site}".partition("/")[0].endswith(".linkedin.com") for site in domains.include
        ):
            raise self.cannot("filter people by any domain but linkedin.com")
        contents = {"text": {"maxCharacters": _PROFILE_CHARS}}
        return {"category": "people", "contents": contents, "includeDomains": domains.include}

    def documents(self, body: Any) -> Iterator[Document]:
        for result in body["results"]:
            people = [entity for entity in result.get("entities") or [] if entity.get("type") == "person"]
            passages = [fact for person in people for fact in _facts(person.get("properties") or {})]
            passages += [*(result.get("highlights") or []), result.get("text")]
            yield document(result["url"], result.get("title"), passages, result.get("publishedDate"))


def _facts(person: dict[str, Any]) -> Iterator[str]:
    yield ", ".join(filter(None, [person.get("name"), person.get("location")]))
    for job in person.get("workHistory") or []:
        role = " at ".join(filter(None, [job.get("title"), (job.get("company") or {}).get("name")]))
        dates = job.get("dates") or {}
        yield " ".join([role, *(f"{end} {dates[end]}" for end in ("from", "to") if dates.get(end))])

"""What every search provider has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from spadework.documents import Document, Query
from spadework.errors import AccountError, CallError, InputError, Throttled, TransientError
from spadework.http import JsonReply, request_json, retry_after_s
from spadework.pages.parse import clean_text
from spadework.settings import settings, variable
from spadework.websearch.filters import Domains, date_range

_TIMEOUT_S = 30


class Provider(ABC):
    """A subclass sets the attributes, and writes `request` and `documents`."""

    name: str
    default_url: str
    usd_per_1000: Decimal
    key_variable: str | None = None
    supports_people: bool = False
    requests_per_s: float | None = None
    max_concurrency: int | None = None
    preference: int = 50
    """When several keys are set, the lowest is chosen."""

    @abstractmethod
    async def request(self, query: Query) -> Any:
        """Ask through `call`, and return the reply's body. Refuse any filter that cannot be honoured."""

    @abstractmethod
    def documents(self, body: Any) -> Iterable[Document]:
        """The results in that body, best first."""

    async def search(self, query: Query) -> list[Document]:
        """One attempt. An empty list means that nothing matched, never that the search failed."""
        if query.people and not self.supports_people:
            raise self.cannot("search for people")
        if (query.company or query.location) and not query.people:
            raise CallError("The company and location filters apply only to a search for people")
        domains = Domains.of(query)
        date_range(query)
        body = await self.request(query)
        try:
            found = list(self.documents(body))
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise TransientError(f"{self.name} sent a reply that is not a search result", maybe_billed=True) from error
        return [document for document in found if domains.admit(document.url)][: query.limit]

    def price_usd(self, query: Query) -> Decimal:
        """The most that this query can cost."""
        return settings().search_prices.get(self.name, self.list_price_per_1000(query)) / 1000

    def list_price_per_1000(self, query: Query) -> Decimal:
        return self.usd_per_1000

    @property
    def base_url(self) -> str:
        return settings().search_urls.get(self.name, self.default_url).rstrip("/")

    @property
    def key(self) -> str:
        return (variable(self.key_variable) if self.key_variable else None) or ""

    def is_configured(self) -> bool:
        return bool(self.key)

    def require_setup(self) -> None:
        if self.key_variable and not self.key:
            raise InputError(f"Set {self.key_variable} to search with {self.name}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{self.key_variable} has a character that no key has; copy the key again")

    async def call(
        self, path: str, *, headers: Mapping[str, str], params: Mapping[str, str] | None = None, body: object = None
    ) -> Any:
        """A GET with `params`, or a POST with `body`, whose empty fields are left out."""
        if isinstance(body, dict):
            body = {field: value for field, value in body.items() if value not in (None, [])}
        url = self.base_url + path
        reply = await request_json(self.name, url, headers=headers, timeout_s=_TIMEOUT_S, params=params, body=body)
        if failure := self.failure(reply):
            raise failure
        return reply.body

    def failure(self, reply: JsonReply) -> CallError | None:
        """What statuses usually mean. Providers override this for their own signals."""
        if reply.status < 300:
            return None
        if reply.status == 402:
            return self.out_of_credit()
        if reply.status in (401, 403) and self.key_variable:
            return self.bad_key()
        message = f"{self.name} gave HTTP {reply.status}: {self.detail(reply.body)}"
        if reply.status == 408 or reply.status == 429 or reply.status >= 500:
            kind = Throttled if reply.status == 429 else TransientError
            return kind(message, retry_after_s=retry_after_s(reply.headers))
        return CallError(message)

    def detail(self, body: Any) -> str:
        """A provider's own words, on one line and without the key."""
        while isinstance(body, dict) and (fields := [f for f in ("error", "detail", "message", "info") if body.get(f)]):
            body = body[fields[0]]
        text = str(body).replace(self.key, "[key]") if self.key else str(body)
        return " ".join(clean_text(text).split())[:200]

    def bad_key(self) -> AccountError:
        return AccountError(f"{self.name} refused the key; check {self.key_variable}")

    def out_of_credit(self) -> AccountError:
        return AccountError(f"The {self.name} account has no credit left; add some, or choose another search provider")

    def cannot(self, action: str) -> CallError:
        return CallError(f"{self.name} cannot {action}")


def document(url: str, title: str | None, passages: Iterable[str | None], date: str | None = None) -> Document:
    """A result from its passages, each kept once."""
    text = "\n\n".join(dict.fromkeys(filter(None, (clean_text(passage or "") for passage in passages))))
    return Document(url=url, title=" ".join(clean_text(title or "").split()) or url, text=text, date=date or None)

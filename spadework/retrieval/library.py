"""Where a run searches and reads: a corpus, the web, or both."""

import asyncio
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from spadework.documents import Document, Filters, Query
from spadework.errors import AccountError, CallError, InputError, OverBudget
from spadework.journal.results import save_page, save_result, saved_page, saved_result
from spadework.keys import digest
from spadework.pages.urls import canonical_url
from spadework.settings import settings, user_path
from spadework.spending.budget import Account
from spadework.spending.gate import gate_for
from spadework.spending.meter import Call, metered
from spadework.spending.money import to_nanos
from spadework.websearch import Provider, configured_provider, provider_named
from spadework.websearch.filters import Domains, date_range

if TYPE_CHECKING:
    from spadework.corpus import Corpus

CORPUS = "corpus"
NO_FILTERS = Filters()


@dataclass(frozen=True, slots=True)
class Stored:
    """A document whose text is in the journal."""

    url: str
    title: str
    digest: str
    date: str | None = None

    @classmethod
    def of(cls, document: Document) -> "Stored":
        return cls(document.url, document.title, save_page(document.text), document.date)

    def load(self) -> Document:
        return Document(url=self.url, title=self.title, text=saved_page(self.digest), date=self.date)


@dataclass(frozen=True, slots=True)
class Found:
    """A failed search has an `error`, beside any hits from the other place that was searched."""

    hits: tuple[Stored, ...] = ()
    error: str | None = None
    over_budget: bool = False


_STORED = TypeAdapter(list[Stored])
_under_way: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def choose_provider(named: str | None, corpus: Path | None, keyless_default: bool) -> str | None:
    """A corpus alone is never joined by the web unless `--search` asks for it."""
    if named or corpus:
        return named.strip().lower() if named else None
    if provider := settings().search or configured_provider() or ("wikipedia" if keyless_default else None):
        return provider
    raise InputError("Nothing to search: give --corpus, set a search provider's key, or give --search wikipedia")


@dataclass(frozen=True, slots=True)
class Library:
    corpus: "Corpus | None"
    provider: Provider | None
    filters: Filters = NO_FILTERS

    @classmethod
    def open(
        cls, corpus: Path | str | None, search: str | None, filters: Filters = NO_FILTERS, *, need_key: bool = True
    ) -> "Library":
        provider = provider_named(search, need_key=need_key) if search else None
        try:
            Domains.of(sample := Query(query="filters", **dict(filters)))
            date_range(sample)
        except CallError as error:
            raise InputError(str(error)) from error
        if corpus is None:
            return cls(None, provider, filters)
        if not provider and (filters.recency or filters.after or filters.before):
            raise InputError("A corpus has no dates, so date filters need a search provider")
        from spadework.corpus import Corpus

        return cls(Corpus.open(user_path(corpus)), provider, filters)

    async def search(self, account: Account, query: Query) -> Found:
        """The run's own filters win over the query's."""
        query = query.model_copy(update=self.filters.model_dump(exclude_defaults=True))
        own = await self._search_corpus(account, self.corpus, query) if self.corpus and not query.people else []
        if self.provider is None:
            return Found(tuple(own), "No provider that searches for people is set" if query.people else None)
        try:
            web = await self._search_web(account, self.provider, query)
        except AccountError:
            raise
        except (CallError, OverBudget) as error:
            return Found(tuple(own), str(error), isinstance(error, OverBudget))
        return Found(tuple(hit for hit in chain.from_iterable(zip_longest(own, web)) if hit))

    async def read(self, account: Account, url: str, *, trusted: bool = False) -> Stored:
        """A corpus entry or a page, fetched once in a run. `trusted` means that the user typed the URL."""
        from spadework.pages.download import download

        entry = await asyncio.to_thread(self.corpus.get, url) if self.corpus else None

        async def send(_: int) -> list[Document]:
            return [entry or await download(url, trusted=trusted)]

        call = Call("fetch", CORPUS if entry else None, gate_for(CORPUS if entry else f"host:{host_of(url)}"), send)
        return (await _once(account, ("page", url if entry else canonical_url(url)), call))[0]

    async def _search_corpus(self, account: Account, corpus: "Corpus", query: Query) -> list[Stored]:
        call = Call("search", CORPUS, gate_for(CORPUS), lambda _: asyncio.to_thread(corpus.search, query))
        return await _once(account, (CORPUS, query.model_dump(mode="json")), call)

    async def _search_web(self, account: Account, provider: Provider, query: Query) -> list[Stored]:
        nanos = to_nanos(provider.price_usd(query))
        gate = gate_for(provider.name, provider.requests_per_s, provider.max_concurrency)
        call = Call("search", provider.name, gate, lambda _: provider.search(query), nanos, nanos)
        return await _once(account, (provider.name, query.model_dump(mode="json")), call)


def host_of(url: str) -> str:
    try:
        return urlsplit(url).netloc.rpartition("@")[2].lower()
    except ValueError:
        return ""


async def _once(account: Account, subject: object, call: Call[list[Document]]) -> list[Stored]:
    """A run pays for one query or page once, whichever of its agents ask, and across a resume."""
    key = digest(account.run_id, subject)

    def keep(documents: list[Document]) -> None:
        save_result(key, account.run_id, _STORED.dump_json([Stored.of(found) for found in documents]).decode())

    async with _under_way.setdefault(key, asyncio.Lock()):
        if saved_result(key) is None:
            await metered(account, call, keep)
        return _STORED.validate_json(saved_result(key) or "")

"""Searching and reading on their own. Their calls are capped and recorded like any other run's."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict, Unpack

from pydantic import BaseModel, ValidationError

from spadework.agent.options import Options, checked_question
from spadework.api.entry import async_form, entered
from spadework.api.options import as_list, check_known, to_options
from spadework.documents import Document, Query, Recency
from spadework.errors import AccountError, CallError, InputError, OverBudget
from spadework.ioloop import gather
from spadework.journal import journal
from spadework.journal.runs import RunStatus, finish_run, new_run_id, start_run
from spadework.limits import DEFAULT_CAP_USD
from spadework.models.base import Model
from spadework.models.catalog import READER, model_named
from spadework.retrieval.extraction import extract
from spadework.retrieval.library import Library, choose_provider
from spadework.settings import user_path
from spadework.spending.budget import Account, set_cap
from spadework.spending.money import to_nanos
from spadework.text.passages import snippets

SNIPPET_TOKENS_PER_HIT = 200
MOST_AT_ONCE = 8
PROMPTS = "v1"
USUAL_PASSAGE_TOKENS = 1000
QUERY_FIELDS = ("limit", "people", "company", "location")


class Hit(BaseModel):
    url: str
    title: str
    snippet: str
    date: str | None = None


class SearchResult(BaseModel):
    query: str
    results: list[Hit]
    error: str | None = None


class Page(BaseModel):
    url: str
    title: str = ""
    text: str = ""
    passages: list[str] = []
    """Verbatim parts of `text`, when there is a task or a token limit."""
    error: str | None = None


class SearchOptions(TypedDict, total=False):
    corpus: str | Path | None
    search: str | None
    domains: Sequence[str]
    recency: Recency | None
    limit: int
    """Results for each query. 10 unless given."""
    people: bool
    company: str | None
    location: str | None
    max_cost: float
    """For all the queries. $10 unless given."""


def search_many(queries: Sequence[str], **options: Unpack[SearchOptions]) -> list[SearchResult]:
    """One result per query, in order. A query that failed has an `error`."""
    with entered() as control:
        check_known(options, SearchOptions)
        where = to_options({name: value for name, value in options.items() if name not in QUERY_FIELDS})
        wanted = [_query(text, options) for text in ([queries] if isinstance(queries, str) else queries)]
        library = Library.open(where.corpus, choose_provider(where.search, where.corpus, True), where.filters)
        if any(query.people for query in wanted) and not (library.provider and library.provider.supports_people):
            raise InputError("A search for people needs --search perplexity or --search exa")
        if library.corpus and (note := library.corpus.skipped_note):
            control.notify(note)
        with _recorded("search", [query.query for query in wanted], where.max_cost) as account:
            slots = asyncio.Semaphore(MOST_AT_ONCE if library.provider else 1)
            return control.wait(gather([_search(library, account, query, slots) for query in wanted]))


def search(query: str, **options: Unpack[SearchOptions]) -> SearchResult:
    """Search a corpus, the web or both. A failed search raises; it is never an empty result."""
    [found] = search_many([query], **options)
    if found.error:
        raise CallError(found.error)
    return found


def fetch_many(
    sources: Sequence[str | Path],
    *,
    task: str | None = None,
    max_tokens: int | None = None,
    model: str | None = None,
    max_cost: float | None = None,
    trusted: bool = True,
) -> list[Page]:
    """Read URLs or files. Pass `trusted=False` for sources that a model or a page chose: only public URLs are read."""
    with entered() as control:
        Options.checked(max_cost=max_cost)
        if max_tokens is not None and max_tokens < 1:
            raise InputError("max_tokens must be at least 1")
        if model and not task:
            raise InputError("A model picks passages for a task, so give a task too")
        reader = _Reader(task or "", max_tokens, model_named(model) if model and model != READER else None, trusted)
        names = as_list(sources)
        with _recorded("fetch", names, max_cost) as account:
            return control.wait(gather([reader.read(account, name) for name in names]))


def fetch(
    source: str | Path,
    *,
    task: str | None = None,
    max_tokens: int | None = None,
    model: str | None = None,
    max_cost: float | None = None,
) -> Page:
    """Read one URL or file. With a task, `passages` holds the parts that bear on it."""
    [page] = fetch_many([source], task=task, max_tokens=max_tokens, model=model, max_cost=max_cost)
    if page.error:
        raise CallError(page.error)
    return page


class _Reader:
    def __init__(self, task: str, max_tokens: int | None, model: Model | None, trusted: bool) -> None:
        self.task, self.max_tokens, self.model, self.trusted = task, max_tokens, model, trusted
        self.slots = asyncio.Semaphore(MOST_AT_ONCE)

    async def read(self, account: Account, source: str) -> Page:
        async with self.slots:
            try:
                page = await self._document(account, source)
            except CallError as error:
                return Page(url=source, error=str(error))
            spans = []
            if self.task or self.max_tokens:
                spans = await extract(
                    account, page, self.task, self.max_tokens or USUAL_PASSAGE_TOKENS, model=self.model, prompts=PROMPTS
                )
            return Page(url=source, title=page.title, text=page.text, passages=[page.text[a:b] for a, b in spans])

    async def _document(self, account: Account, source: str) -> Document:
        if "://" in source or not self.trusted:
            return (await Library(None, None).read(account, source, trusted=self.trusted)).load()
        from spadework.pages.parse import parse_file

        return await asyncio.to_thread(parse_file, user_path(source))


def _query(text: str, options: SearchOptions) -> Query:
    fields = {name: value for name, value in options.items() if name in QUERY_FIELDS}
    people = any(map(options.get, ("people", "company", "location")))
    try:
        return Query.model_validate(fields | {"query": checked_question(text), "people": people})
    except ValidationError as error:
        raise InputError.invalid("Bad option", error) from error


async def _search(library: Library, account: Account, query: Query, slots: asyncio.Semaphore) -> SearchResult:
    async with slots:
        try:
            found = await library.search(account, query)
        except AccountError:
            raise
        except (CallError, OverBudget) as error:
            return SearchResult(query=query.query, results=[], error=str(error))
        documents = [hit.load() for hit in found.hits[: query.limit]]
        chosen = snippets(documents, query.query, SNIPPET_TOKENS_PER_HIT * len(documents)) if documents else []
    hits = [
        Hit(url=page.url, title=page.title, snippet="\n".join(part.text for part in passages), date=page.date)
        for page, passages in zip(documents, chosen, strict=True)
    ]
    return SearchResult(query=query.query, results=hits, error=found.error)


@contextmanager
def _recorded(kind: str, subjects: Sequence[str], max_cost: float | None) -> Iterator[Account]:
    run_id = new_run_id()
    question = subjects[0] if len(subjects) == 1 else f"{len(subjects)} {'queries' if kind == 'search' else 'pages'}"
    start_run(kind, run_id, question=question, request="", run_id=run_id)
    set_cap(run_id, to_nanos(DEFAULT_CAP_USD if max_cost is None else max_cost))
    try:
        yield Account(run_id, (run_id,), tool=kind)
    except BaseException as error:
        finish_run(run_id, RunStatus.FAILED, error=str(error))
        raise
    else:
        finish_run(run_id, RunStatus.COMPLETED)
    finally:
        journal().execute("DELETE FROM results WHERE run_id = ?", [run_id])


search_async = async_form(search)
fetch_async = async_form(fetch)

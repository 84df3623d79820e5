"""One query, page or chunk of extractions for a script. A failure is a result, and spoils nothing else."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import orjson
from pydantic import ValidationError

from spadework.agent.control import TimeUp
from spadework.agent.reach import reachable_url
from spadework.agent.state import Agent
from spadework.documents import Document, Query
from spadework.errors import AccountError, CallError, OverBudget, first_problem
from spadework.evidence.schema import load_schema
from spadework.ioloop import gather
from spadework.journal import journal
from spadework.journal.results import save_result, saved_result
from spadework.keys import digest
from spadework.retrieval.library import Stored
from spadework.screening.screener import Screened, Screener
from spadework.spending.budget import Account
from spadework.text.passages import best_passages

Pair = tuple[Any, str | None]
"""A result and an error, one of which is None."""

SNIPPET_TOKENS = 400
PAGE_CHARS = 500_000
TYPE_NAMES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array"}


@dataclass(frozen=True)
class Batch:
    """What the items of one `*_many` call share."""

    agent: Agent
    slots: asyncio.Semaphore
    limit: int = 10
    people: bool = False
    task: str | None = None
    max_tokens: int = 2000

    @property
    def account(self) -> Account:
        return self.agent.account(tool="run_python")

    def numbered(self, found: Sequence[tuple[Stored, dict[str, Any]]]) -> list[dict[str, Any]]:
        """Called in input order, after the map."""
        sources = self.agent.run.sources
        with journal().transaction():
            return [{"id": sources.add(page), "url": page.url, "title": page.title} | rest for page, rest in found]

    async def attempt(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> Pair:
        try:
            async with self.slots:
                return await self.agent.control.guard(work(), self.agent.work_deadline), None
        except AccountError as error:
            self.agent.run.control.stop(error)
            raise
        except (CallError, OverBudget, TimeUp) as error:
            self.agent.control.check()  # The error may be another agent's, by which the run is being stopped.
            return None, str(error)
        except ValidationError as error:
            return None, first_problem(error)


@dataclass(frozen=True)
class Extraction:
    screener: Screener
    under_way: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    @classmethod
    def of(cls, agent: Agent, instruction: str, schema: dict[str, Any]) -> "Extraction":
        """Models often write just the properties, or `{"name": "string"}`."""
        if "properties" not in schema:
            properties = {
                name: {"type": TYPE_NAMES.get(kind, kind)} if isinstance(kind, str) else kind
                for name, kind in schema.items()
            }
            schema = {"type": "object", "properties": properties}
        return cls(Screener(instruction, load_schema(schema), prompts=agent.run.plan.level.prompts))


async def search_one(batch: Batch, wanted: object) -> Pair:
    async def search() -> tuple[Query, tuple[Stored, ...]]:
        values = wanted if isinstance(wanted, dict) else {"query": wanted}
        query = Query.model_validate({"limit": batch.limit} | values | {"people": batch.people})
        found = await batch.agent.run.library.search(batch.account, query)
        if found.error:
            raise CallError(found.error)
        return query, found.hits

    done, error = await batch.attempt(search)
    return (None, error) if error else (await asyncio.to_thread(_with_snippets, *done), None)


async def fetch_one(batch: Batch, wanted: object) -> Pair:
    async def fetch() -> tuple[Stored, dict[str, Any]]:
        url = str(wanted.get("url") if isinstance(wanted, dict) else wanted)
        stored = await batch.agent.run.library.read(batch.account, reachable_url(batch.agent.run, url))
        text = stored.load().text
        if batch.task:
            text = await asyncio.to_thread(_best, text, batch.task, batch.max_tokens)
        return stored, {"text": text[:PAGE_CHARS], "truncated": len(text) > PAGE_CHARS}

    return await batch.attempt(fetch)


async def extract_chunk(batch: Batch, extraction: Extraction, inputs: Sequence[object]) -> list[Pair]:
    async def one(given: object) -> Pair:
        return await batch.attempt(lambda: _extract(batch, extraction, _document(given)))

    return await gather(map(one, inputs))


async def _extract(batch: Batch, extraction: Extraction, page: Document) -> dict[str, Any]:
    """Successes are remembered for this agent, so a script that runs again pays only for what failed."""
    agent = batch.agent
    key = digest(agent.run.run_id, agent.name, extraction.screener.key, page.text)

    def keep(screened: Screened) -> None:
        values = {name: found.value if found.verified else None for name, found in screened.fields.items()}
        excerpts = [found.quote for found in screened.fields.values() if found.verified]
        save_result(key, agent.run.run_id, orjson.dumps(values | {"excerpts": list(dict.fromkeys(excerpts))}).decode())

    async with extraction.under_way.setdefault(key, asyncio.Lock()):
        if saved_result(key) is None:
            account = agent.account(tool="run_python", purpose="screen")
            await extraction.screener.screen(account, agent.small_model, page, keep)
    result: dict[str, Any] = orjson.loads(saved_result(key) or "")
    return result | ({"url": page.url} if page.url else {})


def _document(given: object) -> Document:
    if not isinstance(given, dict):
        text, url = "" if given is None else str(given), ""
    elif "text" in given or "snippet" in given:
        parts = (given.get("title"), given.get("text") or given.get("snippet"))
        text, url = "\n\n".join(str(part) for part in parts if part), str(given.get("url") or "")
    else:
        text, url = "\n".join(f"{name}: {value}" for name, value in given.items()), str(given.get("url") or "")
    if not text.strip():
        raise CallError("The input has no text")
    return Document(url=url, title="", text=text)


def _with_snippets(query: Query, hits: Sequence[Stored]) -> list[tuple[Stored, dict[str, Any]]]:
    return [(hit, {"snippet": _best(hit.load().text, query.query, SNIPPET_TOKENS), "date": hit.date}) for hit in hits]


def _best(text: str, query: str, max_tokens: int) -> str:
    if len(text.encode()) <= max_tokens:
        return text
    return "\n\n".join(passage.text for passage in best_passages(text, query, max_tokens))

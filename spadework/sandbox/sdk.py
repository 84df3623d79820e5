"""The host's side of the SDK. It goes through the same providers, guard, caps, ledger and sources as the tools."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Protocol

import orjson
from pydantic import Field, ValidationError, validate_call

from spadework.agent import table
from spadework.agent.control import TimeUp
from spadework.agent.state import Agent
from spadework.errors import InputError, first_problem
from spadework.journal import batches, journal
from spadework.journal.results import save_result, saved_result
from spadework.pages.urls import canonical_url
from spadework.sandbox.work import Batch, Extraction, Pair

MOST_AT_ONCE = 64
NO_CALLS_LEFT = "The limit on calls made by code is used up"
Count = Annotated[int, Field(ge=1)]


class FanOut(Protocol):
    """Each method maps a task over its items, and returns the results in order."""

    def search(self, batch: Batch, queries: Sequence[object]) -> list[Pair]: ...
    def fetch(self, batch: Batch, urls: Sequence[object]) -> list[Pair]: ...
    def extract(self, batch: Batch, extraction: Extraction, chunks: Sequence[Sequence[object]]) -> list[Pair]: ...


class Sdk:
    def __init__(self, agent: Agent, key: str, fan_out: FanOut) -> None:
        self.agent, self.key, self.fan_out = agent, key, fan_out
        self.recorded: dict[str, dict[str, Any]] = {}
        self.fatal: BaseException | None = None
        """A failure that must end the run, even if the script catches it."""
        self._batches = 0

    def call(self, function: str, **arguments: Any) -> Any:
        functions: dict[str, Callable[..., Any]] = {
            "search": self.search,
            "fetch": self.fetch,
            "extract": self.extract,
            "deliver": self.deliver,
            "record": self.record,
            "recall": self.recall,
            "records": self.records,
            "canonical_url": lambda url: canonical_url(str(url)),
        }
        if self.fatal:
            raise RuntimeError("The run is stopping")
        try:
            self.agent.check_time()
            return functions[function](**_plain(arguments))
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        except TimeUp as error:
            raise TimeoutError(str(error)) from None
        except (InputError, TypeError, KeyError) as error:
            raise ValueError(str(error)) from None
        except BaseException as error:
            self.fatal = error
            raise RuntimeError("The run is stopping") from None

    @validate_call
    def search(self, queries: list[Any], limit: Count, concurrency: Count, people: bool) -> list[Pair]:
        batch = self._batch(concurrency, limit=limit, people=people)
        found = self._within_limit(queries, lambda granted: self.fan_out.search(batch, granted))
        return [(hits and batch.numbered(hits), error) for hits, error in found]

    @validate_call
    def fetch(self, urls: list[Any], task: str | None, max_tokens: Count, concurrency: Count) -> list[Pair]:
        batch = self._batch(concurrency, task=task, max_tokens=max_tokens)
        read = self._within_limit(urls, lambda granted: self.fan_out.fetch(batch, granted))
        return [(page and batch.numbered([page])[0], error) for page, error in read]

    @validate_call
    def extract(
        self, inputs: list[Any], instruction: str, schema: dict[str, Any], chunk_size: Count, concurrency: Count
    ) -> list[Pair]:
        batch, extraction = self._batch(concurrency), Extraction.of(self.agent, instruction, schema)

        def in_chunks(granted: list[Any]) -> list[Pair]:
            return self.fan_out.extract(batch, extraction, list(batches(granted, chunk_size)))

        return self._within_limit(inputs, in_chunks)

    @validate_call
    def deliver(self, rows: list[Any], key: list[str]) -> dict[str, Any]:
        return table.deliver(self.agent.run.run_id, self.agent.name, self.agent.run.sources, rows, key)

    def record(self, name: str, key: str, value: Any) -> None:
        self.recorded.setdefault(str(name), {})[str(key)] = value

    def recall(self, name: str, key: str) -> tuple[bool, Any]:
        for records in (self.recorded.get(name, {}), self.agent.checkpoints.get(name, {})):
            if key in records:
                return True, records[key]
        return False, None

    def records(self, name: str) -> dict[str, Any]:
        return self.agent.checkpoints.get(name, {}) | self.recorded.get(name, {})

    def _batch(self, concurrency: int, **options: Any) -> Batch:
        return Batch(self.agent, asyncio.Semaphore(min(concurrency, MOST_AT_ONCE)), **options)

    def _within_limit(self, items: list[Any], work: Callable[[list[Any]], list[Pair]]) -> list[Pair]:
        self._batches += 1
        key = f"{self.key}:batch {self._batches}"
        with journal().transaction():
            granted = int(saved_result(key) or 0)  # A resumed script takes only what it had not taken before.
            granted += self.agent.team.take("sandbox_calls", len(items) - granted)
            save_result(key, self.agent.run.run_id, str(granted))
        done = work(items[:granted]) if items and granted else []
        return done + [(None, NO_CALLS_LEFT)] * (len(items) - len(done))


def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
    """Only JSON values cross into the host."""

    def convert(value: object) -> object:
        if isinstance(value, set | frozenset):
            return sorted(value, key=str)
        raise TypeError

    try:
        plain: dict[str, Any] = orjson.loads(orjson.dumps(arguments, convert, orjson.OPT_NON_STR_KEYS))
    except TypeError as error:
        raise TypeError("Pass only strings, numbers, lists and dicts; for a Result, pass its .result") from error
    return plain

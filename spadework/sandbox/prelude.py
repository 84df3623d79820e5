"""Runs inside the sandbox before the model's first script; it is never imported.

Host objects do not survive a dump of the sandbox, so the SDK's classes are defined here, over one host function.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:

    def _host(function: str, **arguments: Any) -> Any: ...


@dataclass
class Result:
    ok: bool
    result: Any
    error: Any

    def __getitem__(self, name: str) -> Any:
        return {"ok": self.ok, "result": self.result, "error": self.error}[name]


def _many(function: str, **arguments: Any) -> list[Result]:
    return [Result(error is None, result, error) for result, error in _host(function, **arguments)]


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, (str, dict)) else list(values)


class _Search:
    def web_many(self, queries: Any, limit: int = 10, concurrency: int = 8) -> list[Result]:
        return _many("search", queries=_listed(queries), limit=limit, concurrency=concurrency, people=False)

    def people_many(self, queries: Any, limit: int = 10, concurrency: int = 8) -> list[Result]:
        return _many("search", queries=_listed(queries), limit=limit, concurrency=concurrency, people=True)


class _Llm:
    def extract_many(
        self, inputs: Any, instruction: str, schema: Any, chunk_size: int = 25, concurrency: int = 16
    ) -> list[Result]:
        options = {"instruction": instruction, "schema": schema, "chunk_size": chunk_size, "concurrency": concurrency}
        return _many("extract", inputs=_listed(inputs), **options)


class Checkpoint:
    def __init__(self, name: str) -> None:
        self.name = str(name)

    def has(self, key: Any) -> Any:
        return _host("recall", name=self.name, key=str(key))[0]

    def get(self, key: Any) -> Any:
        return _host("recall", name=self.name, key=str(key))[1]

    def record(self, key: Any, value: Any = True) -> None:
        """A failed `Result` is not recorded, so that the next run of the script tries it again."""
        if not isinstance(value, Result) or value.ok:
            _host("record", name=self.name, key=str(key), value=value.result if isinstance(value, Result) else value)

    def items(self) -> list[Any]:
        return list(_host("records", name=self.name).items())

    def keys(self) -> list[Any]:
        return list(_host("records", name=self.name).keys())

    def values(self) -> list[Any]:
        return list(_host("records", name=self.name).values())


def fetch_many(urls: Any, task: Any = None, max_tokens: int = 2000, concurrency: int = 8) -> list[Result]:
    return _many("fetch", urls=_listed(urls), task=task, max_tokens=max_tokens, concurrency=concurrency)


def canonical_url(url: str) -> Any:
    return _host("canonical_url", url=url)


def deliver(rows: Any, key: Any = None) -> Any:
    return _host("deliver", rows=_listed(rows), key=[] if key is None else _listed(key))


search = _Search()
llm = _Llm()

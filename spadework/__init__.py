"""Spadework: a research agent with checked citations and a budget it cannot exceed.

The names below load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spadework.agent.answer import Answer as Answer
    from spadework.api.research import ask as ask
    from spadework.api.research import ask_async as ask_async
    from spadework.api.retrieval import fetch as fetch
    from spadework.api.retrieval import search as search

_EXPORTS = {
    "agent.answer": ["Answer"],
    "api.research": ["ask", "ask_async"],
    "api.retrieval": [
        "Page",
        "SearchResult",
        "fetch",
        "fetch_async",
        "fetch_many",
        "search",
        "search_async",
        "search_many",
    ],
    "api.jobs": ["JobResult", "bulk", "bulk_async", "screen", "screen_async"],
    "api.ledger": ["sql", "sql_async"],
    "errors": ["InputError", "SpadeworkError"],
}
__all__ = [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"spadework.{module}"), name)
    raise AttributeError(f"module 'spadework' has no attribute {name!r}")

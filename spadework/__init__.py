"""Spadework: a research agent with checked citations and a budget it cannot exceed.

The names below load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spadework.agent.answer import Answer as Answer
    from spadework.api.evaluation import Evaluation as Evaluation
    from spadework.api.evaluation import ablate as ablate
    from spadework.api.evaluation import evaluate as evaluate
    from spadework.api.evaluation import evaluate_async as evaluate_async
    from spadework.api.evaluation import promote as promote
    from spadework.api.evaluation import rollback as rollback
    from spadework.api.evaluation import tune as tune
    from spadework.api.jobs import bulk as bulk
    from spadework.api.jobs import bulk_async as bulk_async
    from spadework.api.jobs import screen as screen
    from spadework.api.jobs import screen_async as screen_async
    from spadework.api.ledger import SqlResult as SqlResult
    from spadework.api.ledger import costs as costs
    from spadework.api.ledger import runs as runs
    from spadework.api.ledger import show as show
    from spadework.api.ledger import sql as sql
    from spadework.api.ledger import sql_async as sql_async
    from spadework.api.research import ask as ask
    from spadework.api.research import ask_async as ask_async
    from spadework.api.resuming import resume as resume
    from spadework.api.retrieval import Page as Page
    from spadework.api.retrieval import SearchResult as SearchResult
    from spadework.api.retrieval import fetch as fetch
    from spadework.api.retrieval import fetch_async as fetch_async
    from spadework.api.retrieval import fetch_many as fetch_many
    from spadework.api.retrieval import search as search
    from spadework.api.retrieval import search_async as search_async
    from spadework.api.retrieval import search_many as search_many
    from spadework.errors import InputError as InputError
    from spadework.errors import SpadeworkError as SpadeworkError
    from spadework.evidence.citations import Citation as Citation
    from spadework.jobs.result import JobResult as JobResult

_EXPORTS = {
    "agent.answer": ["Answer"],
    "api.evaluation": ["Evaluation", "ablate", "evaluate", "evaluate_async", "promote", "rollback", "tune"],
    "api.jobs": ["bulk", "bulk_async", "screen", "screen_async"],
    "api.ledger": ["SqlResult", "costs", "runs", "show", "sql", "sql_async"],
    "api.research": ["ask", "ask_async"],
    "api.resuming": ["resume"],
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
    "errors": ["InputError", "SpadeworkError"],
    "evidence.citations": ["Citation"],
    "jobs.result": ["JobResult"],
}
__all__ = [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"spadework.{module}"), name)
    raise AttributeError(f"module 'spadework' has no attribute {name!r}")

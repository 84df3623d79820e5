"""What a run's agents share."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from spadework.agent.control import Control
from spadework.agent.plan import Plan
from spadework.errors import InputError
from spadework.journal import counters
from spadework.journal.events import EventType, record_event
from spadework.retrieval.library import Library
from spadework.retrieval.sources import Sources

if TYPE_CHECKING:
    from spadework.agent.state import Agent
    from spadework.evidence.fields import FieldSet

WITHHELD = "(withheld)"
PRIVATE_EVENT_FIELDS = ("items", "errors", "url", "error")


class Subflows(Protocol):
    """The engine imports no Prefect, so the flows hand it these."""

    def start_agent(self, agent: "Agent", work: Callable[[Callable[[], None]], None]) -> Future[None]:
        """Call `work` on a new thread, with a function that runs the agent's loop as a subflow."""

    def run_script(self, agent: "Agent", key: str, code: str) -> Any: ...


@dataclass
class Run:
    run_id: str
    question: str
    plan: Plan
    control: Control
    subflows: Subflows
    job_id: str | None = None
    outer_scopes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        plan = self.plan
        self.key = plan.key
        self.library = Library.open(plan.corpus, plan.search, plan.filters)
        self.sources = Sources(self.run_id)
        if self.library.corpus and self.library.corpus.fingerprint != plan.corpus_fingerprint:
            raise InputError(f"The corpus {plan.corpus} has changed since this work began; start it afresh")
        if plan.current_skills_digest() != plan.skills_digest:
            raise InputError("The skills have changed since this work began; start it afresh")

    @cached_property
    def fields(self) -> "FieldSet | None":
        if self.plan.output_schema is None:
            return None
        from spadework.evidence.fields import FieldSet

        return FieldSet(self.plan.output_schema)

    def public(self, text: str) -> str:
        """Text as Prefect and the ledger may see it."""
        return WITHHELD if self.plan.private else text

    def emit(self, agent: str, step: int, type: EventType, position: object = None, **data: Any) -> None:
        if self.plan.private:
            data |= {name: _withheld(data[name]) for name in PRIVATE_EVENT_FIELDS if name in data}
        if record_event(self.run_id, agent, step, type, position, **data) and self.control.on_event:
            self.control.on_event(agent, step, type, data)


@dataclass
class Team:
    """The limits that one top-level agent shares with all of its descendants."""

    run_id: str
    name: str
    scopes: tuple[str, ...]
    cap_nanos: int
    limits: dict[str, int]
    """By counter: steps, tool_calls, sandbox_calls, children."""
    holdbacks: dict[str, int] = field(default_factory=dict)
    """What each agent at work needs to write its answer."""

    def left(self, counter: str) -> int:
        return max(self.limits[counter] - counters.used(self.run_id, f"{self.name}:{counter}"), 0)

    def take(self, counter: str, wanted: int) -> int:
        return counters.take(self.run_id, f"{self.name}:{counter}", wanted, self.limits[counter])


def _withheld(value: object) -> object:
    return [WITHHELD] * len(value) if isinstance(value, list) else WITHHELD

"""What a tool is."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, TypeAdapter, model_validator

from spadework.agent.state import Agent
from spadework.evidence.citations import escape_markers
from spadework.models.messages import ToolSpec
from spadework.retrieval.library import Library, Stored
from spadework.retrieval.sources import heading
from spadework.spending.budget import Account

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)]
"""Models often send one value where a list is due."""


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: Any) -> Any:
        """Models fill optional arguments with null or an empty string."""
        return {name: value for name, value in values.items() if value not in (None, "")}


A = TypeVar("A", bound=Arguments)
V = TypeVar("V")


@dataclass(frozen=True)
class Outcome(Generic[V]):
    value: V | None = None
    error: str | None = None
    over_budget: bool = False
    may_pass: bool = False
    """The error is no fact about the world: another run might not meet it."""


@dataclass(frozen=True, slots=True)
class ToolJob(Generic[A]):
    """One query, URL or other item of a call."""

    agent: Agent
    tool: "Tool[A, Any]"
    key: str
    position: int
    """Of the call, within its step."""
    arguments: A
    item: str
    max_tokens: int

    @property
    def account(self) -> Account:
        return self.agent.account(tool=self.tool.name)


@dataclass(frozen=True, slots=True)
class ShownPassages:
    id: int
    url: str
    title: str
    snippet: str
    date: str | None

    @classmethod
    def of(cls, source_id: int, stored: Stored, passages: Sequence[str]) -> "ShownPassages":
        lines = (line for passage in passages for line in passage.splitlines() if line.strip())
        return cls(source_id, stored.url, stored.title, "\n".join(lines), stored.date)

    def block(self) -> str:
        return f"{heading(self.id, Stored(self.url, self.title, '', self.date))}\n{escape_markers(self.snippet)}"


@dataclass(frozen=True, slots=True)
class Shown:
    text: str
    passages: list[ShownPassages] = field(default_factory=list)


class Tool(ABC, Generic[A, V]):
    """A subclass's docstring is its description for the model."""

    name: ClassVar[str]
    arguments: type[A]
    value: ClassVar[Any] = str
    """The type of what `perform` finds. It is stored as JSON."""
    comes_with: ClassVar[str | None] = None
    """Offered whenever that tool is."""
    inline: ClassVar[bool] = False
    """Runs in the flow, in call order, rather than as a mapped task."""
    if_repeated: ClassVar[str] = "Try something else, or answer."

    @abstractmethod
    def perform(self, job: ToolJob[A]) -> Outcome[V]:
        """Do the work. A resumed run does not call this again, so it must not change the agent."""

    def present(self, done: Sequence[tuple[ToolJob[A], Outcome[V]]]) -> Shown:
        """Apply one call's outcomes to the agent, and word them for the model. A resumed run calls this again."""
        return Shown(
            "\n\n".join(f"Error: {outcome.error}" if outcome.error else str(outcome.value) for _, outcome in done)
        )

    def items(self, arguments: A) -> list[str]:
        """Each is performed on its own, and counts as one tool call."""
        return [self.name]

    def fingerprint(self, arguments: A, item: str) -> str | None:
        """Equal for items that are not worth doing twice."""
        return None

    def works_with(self, library: Library) -> bool:
        return True

    def spec_for(self, library: Library) -> ToolSpec:
        return self.spec

    @cached_property
    def spec(self) -> ToolSpec:
        description = " ".join((inspect.getdoc(self) or "").split())
        return ToolSpec(self.name, description, _compact(self.arguments.model_json_schema()))

    @cached_property
    def outcomes(self) -> TypeAdapter[Outcome[V]]:
        return TypeAdapter(Outcome.__class_getitem__(self.value))  # type: ignore[attr-defined]


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """The tool list is paid for at every step, so it keeps only what a model needs."""
    if "anyOf" in schema:
        schema = schema | schema["anyOf"][0]
    kept: dict[str, Any] = {
        name: schema[name] for name in ("type", "description", "enum", "required") if name in schema
    }
    if "items" in schema:
        kept["items"] = _compact(schema["items"])
    if "properties" in schema:
        kept["properties"] = {name: _compact(part) for name, part in schema["properties"].items()}
    return kept

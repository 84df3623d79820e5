"""A conversation, in a form that every model shares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from spadework.documents import Document
from spadework.spending.budget import NO_USAGE, Usage

Reasoning = Literal["none", "minimal", "low", "medium", "high", "xhigh"]


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class UserTurn:
    """The results of the last reply's calls, then any text: the request, reminders, messages."""

    text: str = ""
    results: tuple[ToolResult, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = NO_USAGE
    model: str = ""
    cost_nanos: int = 0
    cut_off: bool = False
    squeezed: bool = False
    """Its output limit was lowered to fit a cap."""
    raw: str | None = None
    """The provider's own form, with the reasoning that must be sent back unchanged."""


Message = UserTurn | Reply


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    history: Sequence[Message]
    max_output_tokens: int
    min_output_tokens: int | None = None
    """How far the output limit may shrink to fit a cap. None: not at all."""
    tools: Sequence[ToolSpec] = ()
    allow_tools: bool = True
    needs_evidence: bool = False
    """The agent can search, and has been shown no source yet."""
    reasoning: Reasoning = "none"
    schema: dict[str, Any] | None = None
    """Constrains the reply where the provider can. Describe it in the prompt too."""
    strict: bool = False
    question: str = ""
    sources: Callable[[], Mapping[int, Document]] = field(default=dict)
    """With `question`, all that the extractive reader works from."""


def search_for(question: str) -> ToolCall:
    return ToolCall("call_question", "web_search", orjson.dumps({"queries": [question]}).decode())


def is_json_object(arguments: str) -> bool:
    """Providers refuse a history that holds anything else as a call's arguments."""
    try:
        return isinstance(orjson.loads(arguments), dict)
    except orjson.JSONDecodeError:
        return False


def text_of(message: Message) -> str:
    if isinstance(message, UserTurn):
        return "\n".join([*(result.text for result in message.results), message.text])
    return "\n".join([message.text, *(f"{call.name} {call.arguments}" for call in message.tool_calls)])

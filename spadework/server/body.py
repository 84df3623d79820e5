"""The body of a request. It lists only what Spadework honours, so anything else is refused by name."""

from codecs import BOM_UTF8
from typing import Annotated, Any, Literal, TypeVar

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, FailFast, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from spadework.documents import Recency
from spadework.keys import digest
from spadework.models.messages import Reasoning
from spadework.server.errors import ApiError, bad_parameter

NAME_CHARS = 100

T = TypeVar("T")
Items = Annotated[list[T], FailFast()]
"""Only the first fault is reported, and listing one for every item of a long list takes seconds."""


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError("it must be an object")
        return {name: value for name, value in values.items() if value is not None}


class Text(Part):
    type: Literal["input_text", "output_text"]
    text: str
    annotations: list[Any] = []
    """Like a message's `id` and `status`, these come along when a client sends an earlier answer back."""


class Message(Part):
    type: Literal["message"] = "message"
    role: Literal["user", "assistant", "system", "developer"]
    content: Annotated[
        Items[Text],
        BeforeValidator(lambda value: [{"type": "input_text", "text": value}] if isinstance(value, str) else value),
    ]
    id: str | None = None
    status: str | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content)


class SearchFilters(Part):
    search_domain_filter: list[str] = Field([], max_length=20)
    search_recency_filter: Recency | None = None
    search_after_date_filter: str | None = None
    search_before_date_filter: str | None = None


class WebSearch(Part):
    type: Literal["web_search"]
    search_type: Literal["web"] = "web"
    filters: SearchFilters = SearchFilters()
    max_results: int | None = Field(None, ge=1, le=50)
    max_tokens: int | None = Field(None, ge=100, le=1_000_000)
    max_tokens_per_page: int | None = Field(None, ge=20, le=1_000_000)
    search_context_size: Literal["low", "medium", "high"] | None = None


class FetchUrl(Part):
    type: Literal["fetch_url"]
    max_urls: int | None = Field(None, ge=1, le=10)


class PlainTool(Part):
    type: Literal["people_search", "sandbox"]


class InlineSkill(Part):
    type: Literal["inline"]
    name: str
    description: str
    instructions: str


class JsonSchema(Part):
    name: str | None = Field(None, min_length=1, max_length=64)
    description: str | None = None
    definition: dict[str, Any] = Field(alias="schema")
    strict: bool = True
    """Values are always checked against the schema, which satisfies either choice."""


class ResponseFormat(Part):
    type: Literal["json_schema"]
    json_schema: JsonSchema


class ReasoningConfig(Part):
    effort: Reasoning | None = None


class StreamOptions(Part):
    include_usage: Literal[True] = True


class Body(Part):
    input: Annotated[
        Items[Message],
        BeforeValidator(lambda value: [{"role": "user", "content": value}] if isinstance(value, str) else value),
    ]
    effort: str | None = Field(None, max_length=NAME_CHARS)
    preset: str | None = Field(None, max_length=NAME_CHARS)
    model: str | None = None
    models: list[str] = Field([], max_length=5)
    instructions: str | None = None
    language_preference: str | None = Field(None, pattern=r"^[\w -]{2,35}$")
    max_steps: int | None = Field(None, ge=1, le=500)
    max_tool_calls: int | None = Field(None, ge=0, le=100_000)
    max_output_tokens: int | None = None
    step_budget_reminder: bool | None = None
    reasoning: ReasoningConfig = ReasoningConfig()
    tools: Items[Annotated[WebSearch | FetchUrl | PlainTool, Field(discriminator="type")]] = []
    tool_choice: Literal["auto", "none"] = "auto"
    parallel_tool_calls: Literal[True] = True
    skills: list[InlineSkill] = Field([], max_length=100)
    response_format: ResponseFormat | None = None
    previous_response_id: str | None = None
    background: bool = False
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    store: bool = True
    service_tier: Literal["auto", "default"] = "auto"
    metadata: dict[Annotated[str, Field(max_length=64)], Annotated[str, Field(max_length=512)]] = Field(
        {}, max_length=16
    )


def read_body(data: bytes) -> tuple[Body, str]:
    """The body, and a fingerprint that equal bodies share."""
    try:
        values = orjson.loads(data.removeprefix(BOM_UTF8))
        fingerprint = digest(values)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise ApiError(f"The body is not valid JSON: {error}") from error
    if not isinstance(values, dict):
        raise ApiError("The body must be a JSON object")
    try:
        return Body.model_validate(values), fingerprint
    except ValidationError as error:
        raise _refusal(error.errors()[0], values) from error


def _refusal(problem: ErrorDetails, values: Any) -> ApiError:
    param, context = _param(problem["loc"], values), problem.get("ctx", {})
    match problem["type"]:
        case "extra_forbidden":
            return bad_parameter(param, "this field is not supported")
        case "literal_error":
            return bad_parameter(param, f"{problem['input']!r:.100} is not supported; use {context['expected']}")
        case "union_tag_not_found":
            return bad_parameter(f"{param}.type", "Field required")
        case "union_tag_invalid":
            choices = context["expected_tags"]
            return bad_parameter(f"{param}.type", f"{context['tag']!r:.100} is not supported; use one of {choices}")
    return bad_parameter(param, problem["msg"].removeprefix("Value error, "))


def _param(location: tuple[int | str, ...], value: Any) -> str:
    """Such as `tools[0].filters`: without the tag that pydantic puts after a member of a union."""
    param = ""
    for part in location:
        if isinstance(part, int):
            param, value = f"{param}[{part}]", value[part] if isinstance(value, list) else None
        elif not isinstance(value, dict):
            break
        elif part in value or part != value.get("type"):
            param, value = f"{param}.{part[:NAME_CHARS]}", value.get(part)
    return param.removeprefix(".")

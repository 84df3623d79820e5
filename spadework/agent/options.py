"""What a user may say about a request. The command line, the Python API and the server all build one of these."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from spadework import limits
from spadework.agent.skills import Skill
from spadework.documents import Filters
from spadework.errors import InputError, checked_options
from spadework.levels.level import MOST_USD
from spadework.models.messages import Reasoning


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    effort: str | None = None
    model: str | None = None
    fallback_models: tuple[str, ...] = ()
    corpus: Path | None = None
    search: str | None = None
    output_schema: Any = None
    """A file, a JSON Schema or a pydantic model."""
    max_cost: float | None = Field(None, ge=0, le=MOST_USD)
    """For the whole request, in USD."""
    max_steps: NonNegativeInt | None = None
    max_tool_calls: NonNegativeInt | None = None
    max_minutes: float | None = Field(None, gt=0)
    reasoning: Reasoning | None = None
    overrides: dict[str, Any] = {}
    """Any other field of the level."""
    instructions: str | None = Field(None, max_length=limits.QUESTION_CHARS)
    filters: Filters = Filters()
    skills: tuple[Skill, ...] = ()
    conversation: tuple[tuple[str, str], ...] = ()
    """Earlier messages, as role and text."""
    private: bool = False
    """Keep the question, and all that is derived from it, out of Prefect and the ledger."""

    @classmethod
    def checked(cls, **values: object) -> "Options":
        return checked_options(cls, values)


def checked_question(question: str, noun: str = "question") -> str:
    if not isinstance(question, str) or not question.strip():
        raise InputError(f"The {noun} is empty")
    if len(question) > limits.QUESTION_CHARS:
        raise InputError(f"The {noun} has {len(question):,} characters; the limit is {limits.QUESTION_CHARS:,}")
    try:
        question.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"The {noun} is not valid UTF-8 text") from error
    return question.strip().replace("\0", "")

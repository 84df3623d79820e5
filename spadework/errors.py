"""Every failure that Spadework expects. A message is one line that says what to change."""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)


class SpadeworkError(Exception):
    """The work failed (exit status 1)."""


class InputError(SpadeworkError):
    """Bad usage or input, found before anything was spent on it (exit status 2)."""

    @classmethod
    def invalid(cls, subject: str, error: ValidationError) -> "InputError":
        return cls(f"{subject}: {first_problem(error)}")


class StorageError(SpadeworkError):
    """The journal, the ledger or an output file cannot be used."""


class OverBudget(SpadeworkError):
    """A call was not made, because its worst case does not fit under a cap."""


class CallError(SpadeworkError):
    """One model, search or fetch call failed, and repeating it would not help."""

    def __init__(self, message: str, *, maybe_billed: bool = False) -> None:
        super().__init__(message)
        self.maybe_billed = maybe_billed


class AccountError(CallError):
    """A bad key or spent credit. Every further call would fail too, so the run or job stops."""


class ContextOverflow(CallError):
    """The prompt is larger than the model's window or the account's allowance."""


class TransientError(CallError):
    """A failure that the retry layer repeats: a reset, a stall, a 5xx, a reply that is not the API's."""

    def __init__(self, message: str, *, retry_after_s: float | None = None, maybe_billed: bool = False) -> None:
        super().__init__(message, maybe_billed=maybe_billed)
        self.retry_after_s = retry_after_s


class Throttled(TransientError):
    """A rate limit. All calls to that provider pause together."""


def checked_options(model: type[M], values: Mapping[str, object]) -> M:
    """Options given as None take their defaults."""
    try:
        return model.model_validate({name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        raise InputError.invalid("Bad option", error) from error


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    message = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
    field = ".".join(str(part) for part in problem["loc"]).removeprefix("filters.").removeprefix("layout.")
    return f"{field}: {message}" if field else message

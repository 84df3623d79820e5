"""Refusals, in the Agent API's shape."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spadework.errors import InputError
from spadework.redaction import redact

RETRY_AFTER_S = 2
TYPES = {
    400: "invalid_request",
    401: "forbidden",
    404: "not_found",
    413: "payload_too_large",
    429: "request_rate_limit_exceeded",
    500: "internal_error",
    503: "service_unavailable",
}


class ApiError(InputError):
    def __init__(self, message: str, *, status: int = 400, type: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.type, self.param = status, type or TYPES[status], param

    @property
    def body(self) -> dict[str, Any]:
        error = {"message": redact(str(self)), "type": self.type, "code": self.status}
        return {"error": error | ({"param": self.param} if self.param else {})}

    @property
    def headers(self) -> dict[str, str]:
        """The SDK repeats a request that got a 5xx, unless it is told not to."""
        if self.status in (429, 503):
            return {"Retry-After": str(RETRY_AFTER_S), "x-should-retry": "true"}
        return {"x-should-retry": "false"} | ({"WWW-Authenticate": "Bearer"} if self.status == 401 else {})


def bad_parameter(param: str, problem: str, type: str = "invalid_parameter") -> ApiError:
    return ApiError(f"{param}: {problem}", type=type, param=param)


@contextmanager
def blaming(param: str, type: str = "invalid_parameter") -> Iterator[None]:
    """Name the field of the request that bad input came from."""
    try:
        yield
    except InputError as error:
        raise bad_parameter(param, str(error), type) from error

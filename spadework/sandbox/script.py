"""What a script leaves behind."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class ScriptResult:
    output: str
    error: str | None
    state: str | None
    """The digest of the sandbox's dump, from which the next script starts."""
    recorded: dict[str, dict[str, Any]]
    """What it added to each checkpoint. That stays even if the script then died."""

"""One finding of `spadework doctor`."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    UNCHECKED = "unchecked"
    WARNING = "warning"
    """Spadework works, but not as well as it could."""
    PROBLEM = "problem"


@dataclass(frozen=True, slots=True)
class Check:
    subject: str
    verdict: Verdict
    detail: str
    mend: str = ""

"""A question with a known answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from spadework.errors import InputError
from spadework.keys import digest
from spadework.text.terms import words

KEY_SITES = (
    "huggingface.co/datasets",
    "kaggle.com/datasets",
    "kaggle.com/benchmarks",
    "openaipublic.blob.core.windows.net",
    "github.com/openai/simple-evals",
)
"""Where the public benchmarks keep their answers."""


class Format(StrEnum):
    PLAIN = "plain"
    BROWSECOMP = "browsecomp"
    DEEPSEARCHQA = "deepsearchqa"
    SIMPLEQA = "simpleqa"
    FRAMES = "frames"


@dataclass(frozen=True, slots=True, repr=False)  # A traceback must not show BrowseComp's text.
class Question:
    id: str
    suite: str
    text: str
    answers: tuple[str, ...] = ()
    """Any one of them is right; with `is_set`, all of them are wanted."""
    is_set: bool = False
    key: tuple[str, ...] = ()
    """For a wide question, the columns that tell its rows apart."""
    rows: tuple[dict[str, Any], ...] = ()
    format: Format = Format.PLAIN

    @property
    def private(self) -> bool:
        return self.format is Format.BROWSECOMP

    @property
    def gradable(self) -> bool:
        return bool(self.answers or self.rows)

    @property
    def fingerprint(self) -> str:
        """The same wherever the question stands, however it is cased or punctuated."""
        return digest(words(self.text))[:16]

    @property
    def held_out(self) -> bool:
        """Decided by the words alone, so that no tuning run, of any file, ever sees a test question."""
        return int(self.fingerprint, 16) % 2 == 1

    @property
    def prompt(self) -> str:
        if not self.key:
            return self.text
        columns = dict.fromkeys([*self.key, *(name for row in self.rows for name in row)])
        return (
            f"{self.text}\n\nGive a table with one row for each {', '.join(self.key)}. Columns: {', '.join(columns)}."
        )


def questions_digest(questions: Sequence[Question]) -> str:
    return digest(sorted(digest(one.suite, one.prompt, one.answers, repr(one.rows)) for one in questions))


def check_gradable(questions: Sequence[Question], mend: str = "add them") -> None:
    if bare := next((question for question in questions if not question.gradable), None):
        raise InputError(f"Question {bare.id} of {bare.suite} has no gold `rows`: {mend}")

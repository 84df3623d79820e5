"""An evaluation's rows as files: a table of every answer, and wide results for WANDR."""

from collections.abc import Sequence
from pathlib import Path

from spadework.agent.run import WITHHELD
from spadework.errors import InputError
from spadework.evaluation import wandr
from spadework.evaluation.questions import Question, check_gradable
from spadework.evaluation.scoring import Case
from spadework.spending.money import to_usd
from spadework.tables import check_output, write_table

TEXTS = ("question", "accepted", "answer")
FACTS = ("suite", "question_id", "repeat", "grader", "status", "correct", "score", "steps", "error", "run_id")


def check_exports(out: Path | None, folder: Path | None, questions: Sequence[Question], inputs: Sequence[str]) -> None:
    if out:
        if out.exists() and any(out.samefile(file) for file in inputs):
            raise InputError(f"{out} is a question file: name another file for the output")
        check_output(out, None)
    if not folder:
        return check_gradable(questions, "add them, or export it with --wandr")
    names = [wandr.file_name(question, 0).casefold() for question in questions if question.key]
    if not names or len(set(names)) < len(names):
        raise InputError("--wandr needs wide questions, each with a `key` and an `id` of its own")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}") from error


def write_cases(path: Path, cases: Sequence[Case]) -> None:
    columns = (*FACTS[:3], *TEXTS, *FACTS[3:], "cost_usd")
    rows = (_row(case) for case in cases)
    write_table(path, columns, ([row[name] for name in columns] for row in rows), untrusted=columns)


def write_wandr(folder: Path, cases: Sequence[Case]) -> int:
    """Returns how many rows WANDR's format could not hold."""
    return sum(
        wandr.export(
            folder / wandr.file_name(case.question, case.scored.repeat), case.question, case.answer.table or []
        )
        for case in cases
        if case.answer and case.question.key and not case.question.private
    )


def _row(case: Case) -> dict[str, object]:
    question, scored = case.question, case.scored
    texts = (question.text, " | ".join(question.answers), case.answer.answer if case.answer else None)
    row: dict[str, object] = {name: getattr(scored, name) for name in FACTS}
    row |= {name: WITHHELD if question.private else text for name, text in zip(TEXTS, texts, strict=True)}
    return row | {"status": scored.status.value, "cost_usd": to_usd(scored.cost_nanos)}

"""Reading question sets: any table with a question and an answer column, or a public benchmark's own file."""

import ast
import base64
import hashlib
import os
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

import orjson

from spadework.agent.options import checked_question
from spadework.errors import InputError
from spadework.evaluation.questions import Format, Question
from spadework.settings import user_path
from spadework.tables import Table, cell_text, open_table
from spadework.tables.names import listed

QUESTION_COLUMNS = ("question", "problem", "prompt", "query", "input")
ANSWER_COLUMNS = ("answers", "answer", "expected", "expected_answer", "gold", "ground_truth", "reference", "target")
ID_COLUMNS = ("id", "question_id", "example_id", "task_id")

Files = str | Path | Sequence[str | Path]


@dataclass(frozen=True, slots=True)
class Source:
    """Which questions to load."""

    files: tuple[str, ...]
    question_column: str | None = None
    answer_column: str | None = None
    encoding: str | None = None
    limit: int | None = None
    """The first so many of each file."""
    sample: int | None = None
    """So many of each file, drawn as the benchmarks' own scripts draw them."""

    @classmethod
    def of(cls, files: Files, **reading: Any) -> "Source":
        """With whole paths, so that a later command finds the files from any folder."""
        named = [files] if isinstance(files, str | Path) else files
        return cls(tuple(os.path.realpath(user_path(file)) for file in named), **reading)

    @property
    def name(self) -> str:
        return ", ".join(Path(file).name for file in self.files)


def load_questions(source: Source) -> list[Question]:
    paths = [Path(file) for file in source.files]
    if not paths or len(set(paths)) < len(paths):
        raise InputError("Give at least one question file, and each file once")
    if any(count is not None and count < 1 for count in (source.limit, source.sample)):
        raise InputError("--limit and --sample must be at least 1")
    stems = [path.stem for path in paths]
    questions = []
    for path in paths:
        found = _read(path, path.stem if stems.count(path.stem) == 1 else f"{path.parent.name}/{path.name}", source)
        if source.sample and source.sample < len(found):
            found = random.Random(0).sample(found, source.sample)
        questions += found[: source.limit]
    return questions


def _read(path: Path, suite: str, source: Source) -> list[Question]:
    named = [name for name in (source.question_column, source.answer_column) if name]
    table = open_table(path, encoding=source.encoding, wanted=[*named, *QUESTION_COLUMNS, *ANSWER_COLUMNS])
    columns, format = _columns(table, source), _format(table)
    questions = []
    for number, row in enumerate(table.rows(), 1):
        cells = {role: row[name] for role, name in columns.items() if name}
        try:
            questions.append(_question(cells, Question(str(number), suite, "", format=format), columns["answer"]))
        except InputError as error:
            raise InputError(f"{path}, question {number}: {error}") from error
    if not questions:
        raise InputError(f"{path} has no questions")
    return questions


def _columns(table: Table, source: Source) -> dict[str, str | None]:
    question = table.column(source.question_column) if source.question_column else table.find(*QUESTION_COLUMNS)
    answer = table.column(source.answer_column) if source.answer_column else table.find(*ANSWER_COLUMNS)
    wide = table.find("key") if table.find("rows") or not answer else None
    if not question or not (answer or wide):
        role = "answer" if question else "question"
        raise InputError(
            f"{table.path} has no {role} column. It has {listed(table.columns)}; name one with --{role}-column"
        )
    others = {name: table.find(name) for name in ("suite", "answer_type", "canary", "rows")}
    return others | {"question": question, "answer": answer, "id": table.find(*ID_COLUMNS), "key": wide}


def _format(table: Table) -> Format:
    if table.find("wiki_links") and table.find("reasoning_types"):
        return Format.FRAMES
    signs = {"canary": Format.BROWSECOMP, "answer_type": Format.DEEPSEARCHQA, "metadata": Format.SIMPLEQA}
    return next((format for sign, format in signs.items() if table.find("problem") and table.find(sign)), Format.PLAIN)


def _question(cells: dict[str, Any], blank: Question, answer_column: str | None) -> Question:
    text, answer = _text(cells["question"]), cells.get("answer")
    if blank.private:
        text, answer = (_decrypt(_text(cell), _text(cells["canary"])) for cell in (text, answer))
    is_set = _text(cells.get("answer_type")).lower().startswith("set")
    question = replace(
        blank,
        id=_text(cells.get("id")) or blank.id,
        suite=_text(cells.get("suite")) or blank.suite,
        text=checked_question(text),
        answers=_texts(answer, split=(answer_column or "").strip().lower() == "answers"),
        is_set=is_set,
        key=_texts(cells.get("key"), split=True),
        rows=_rows(cells.get("rows")),
    )
    if question.rows and not (question.key and all(_text(row.get(k)) for row in question.rows for k in question.key)):
        raise InputError("`key` must name the columns that tell its `rows` apart, and every row must fill them")
    if not (question.answers or question.key):
        raise InputError("it has no answer")
    return question


def _decrypt(text: str, canary: str) -> str:
    pad = hashlib.sha256(canary.encode()).digest()
    try:
        return bytes(a ^ b for a, b in zip(base64.b64decode(text, validate=True), cycle(pad))).decode()
    except ValueError:
        raise InputError("it cannot be decrypted with its canary; use BrowseComp's file unchanged") from None


def _text(cell: object) -> str:
    return cell_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _parsed(cell: object) -> object:
    """A list in a text cell is JSON or, from a data frame, a Python literal."""
    if isinstance(cell, str) and cell.strip().startswith("["):
        for parse in (orjson.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return parse(cell.strip())
    return cell


def _texts(cell: object, *, split: bool) -> tuple[str, ...]:
    value = _parsed(cell)
    if isinstance(value, dict) and "text" in value:  # SQuAD's own layout.
        value = value["text"]
    if isinstance(value, str) and split:
        value = value.split("|")
    values: Sequence[object] = value if isinstance(value, list | tuple) else [value]
    return tuple(text for text in map(_text, values) if text)


def _rows(cell: object) -> tuple[dict[str, Any], ...]:
    rows = _parsed(cell) or []
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError("`rows` must be a list of objects")
    return tuple(rows)

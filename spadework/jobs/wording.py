"""From a table's rows to the questions or texts of a job."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from spadework.agent.options import checked_question
from spadework.errors import InputError
from spadework.jobs.rows import Rows
from spadework.jobs.spec import JobSpec, Layout, Research
from spadework.tables import Table, cell_text, open_table
from spadework.tables.cells import well_formed
from spadework.tables.names import listed

QUESTION_COLUMNS = ("question", "query", "prompt")
# Not `str.format`: a column's name may hold dots and colons, and a template must not reach into objects.
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")

Wording = Callable[[Mapping[str, Any]], str]
"""Raises `InputError` for a row that has nothing to work on."""


def read_input(source: Any, layout: Layout, *, questions: bool) -> Table:
    if layout.template is not None:
        wanted = _placeholders(layout.template)
    else:
        wanted = [layout.column] if layout.column else [QUESTION_COLUMNS[0]] if questions else []
    return open_table(source, encoding=layout.encoding, wanted=wanted)


def table_rows(table: Table, layout: Layout) -> Iterator[dict[str, Any]]:
    return islice(table.rows(), layout.limit)


def rows_of(table: Table, spec: JobSpec) -> Rows:
    is_research, rows = isinstance(spec.work, Research), Rows()
    wording = _question(table, spec.layout) if is_research else _text(table, spec.layout)
    for row in table_rows(table, spec.layout):
        try:
            text = well_formed(wording(row))
        except InputError as error:
            rows.add_unusable(str(error))
            continue
        if is_research:
            add_question(rows, spec, text)
        else:
            rows.add(spec.row_key(text), text)
    return rows


def add_question(rows: Rows, spec: JobSpec, question: str, sample: int = 0) -> None:
    try:
        question = checked_question(question)
    except InputError as error:
        rows.add_unusable(str(error))
    else:
        rows.add(spec.row_key(question, sample), question)


def _question(table: Table, layout: Layout) -> Wording:
    if layout.template is not None:
        return _template(table, layout.template)
    column = table.column(layout.column) if layout.column else table.find(*QUESTION_COLUMNS)
    if column is None:
        raise InputError(
            f"{table.path or 'The table'} has no column 'question'. Name one with --question-column, or give a "
            f"--template such as 'Who founded {{{table.columns[0] if table.columns else 'name'}}}?'. "
            f"It has {listed(table.columns)}"
        )
    return lambda row: _cell(row, column)


def _text(table: Table, layout: Layout) -> Wording:
    if layout.column:
        column = table.column(layout.column)
        return lambda row: _cell(row, column)

    def whole_row(row: Mapping[str, Any]) -> str:
        if lines := [f"{name}: {text}" for name, value in row.items() if (text := _clean(value))]:
            return "\n".join(lines)
        raise InputError("The row is empty")

    return whole_row


def _template(table: Table, template: str) -> Wording:
    columns = {name: table.column(name) for name in _placeholders(template)}
    if not columns:
        raise InputError(
            "The template has no {placeholder}, so every row would ask the same. "
            f"The columns are {listed(table.columns)}"
        )
    if re.search("[{}]", _PLACEHOLDER.sub("", template)):
        raise InputError(
            f"The template has an unmatched brace; double a literal one. The columns are {listed(table.columns)}"
        )

    def fill(row: Mapping[str, Any]) -> str:
        cells = {name: _clean(row[column]) for name, column in columns.items()}
        if not any(cells.values()):
            raise InputError(f"The row has nothing in {listed(list(columns.values()))}")
        return _PLACEHOLDER.sub(lambda match: match[0][0] if match[1] is None else cells[match[1].strip()], template)

    return fill


def _placeholders(template: str) -> list[str]:
    return [match[1].strip() for match in _PLACEHOLDER.finditer(template) if match[1] is not None]


def _cell(row: Mapping[str, Any], column: str) -> str:
    if text := _clean(row[column]):
        return text
    raise InputError(f"The row has nothing in {column!r}")


def _clean(value: Any) -> str:
    """Saving a file again with other line ends or padding must not make its rows new."""
    return cell_text(value).replace("\r\n", "\n").strip()

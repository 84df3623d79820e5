"""Writing xlsx."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import IO, Any

from lxml.etree import LxmlError
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from spadework.errors import InputError
from spadework.tables.cells import cell_text, well_formed
from spadework.tables.table import Table

MAX_ROWS = 1_048_575
"""Under the header."""
MAX_COLUMNS = 16_384
MAX_CELL_CHARS = 32_767
_MAX_DIGITS = 15
_CUT = "… [cut to fit the cell]"
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ADVICE = "write .csv or .parquet instead"


def check_fits(source: Table) -> None:
    if source.row_count > MAX_ROWS or len(source.columns) > MAX_COLUMNS:
        raise InputError(f"An xlsx sheet holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns at most: {_ADVICE}")
    for number, row in enumerate(source.rows(), 1):
        for name, value in row.items():
            text = cell_text(value)
            if len(text) > MAX_CELL_CHARS // 7 and _length(_escaped(text)) > MAX_CELL_CHARS:
                raise InputError(
                    f"Row {number} of column {name!r} is longer than the {MAX_CELL_CHARS:,} characters "
                    f"that an xlsx cell holds: {_ADVICE}"
                )


def write_workbook(file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"
    try:
        for number, row in enumerate(chain([columns], rows)):
            if number > MAX_ROWS:
                raise OSError(f"an xlsx sheet holds {MAX_ROWS:,} rows at most; {_ADVICE}")
            sheet.append([_cell(sheet, value) for value in row])
        book.save(file)
    except LxmlError as error:  # This is how a full temporary folder shows.
        raise OSError(f"the temporary folder cannot take the sheet ({error})") from error
    finally:
        if not sheet.closed:
            with suppress(Exception):  # The first failure is the one to report.
                sheet.close()


def _cell(sheet: Any, value: Any) -> Any:
    if _is_native(value):
        return value
    text = _fitted(cell_text(value))
    if not text.startswith(("=", "#")):
        return text or None
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl took it for a formula or an error code.
    return cell


def _is_native(value: Any) -> bool:
    """Whether a spreadsheet holds the value as it is. It has no time zones, and rounds long ids."""
    if isinstance(value, int):
        return len(cell_text(abs(value))) <= _MAX_DIGITS
    if isinstance(value, float):
        return abs(value) < float("inf")
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.normalize().as_tuple().digits) <= _MAX_DIGITS
    if isinstance(value, (date, time)):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, timedelta)


def _fitted(text: str) -> str:
    text = _escaped(text[: MAX_CELL_CHARS + 1])
    if _length(text) <= MAX_CELL_CHARS:
        return text
    return text.encode("utf-16-le")[: 2 * (MAX_CELL_CHARS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _escaped(text: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", well_formed(text))


def _length(text: str) -> int:
    """Excel counts an emoji as two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2

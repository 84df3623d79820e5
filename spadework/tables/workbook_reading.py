"""Reading xlsx."""

import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.styles.numbers import is_datetime

from spadework.errors import InputError
from spadework.tables.grid import read_grid, top_lines
from spadework.tables.header import Line, find_header, named_header
from spadework.tables.names import listed
from spadework.tables.table import Table

# The format spells control characters, and an underscore that would look like one, as _x000D_.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_DAMAGED = (BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError, OSError)


def read_workbook(path: Path, wanted: Sequence[str]) -> Table:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which are not read.
        try:
            book = _Book(file)
            samples = {title: top_lines(book.records(title, check=False)) for title in book.visible}
            title = _choose_sheet(samples, wanted)
            header = find_header(samples[title], wanted, "row")
            return read_grid(book.records(title, check=True), header, wanted, delimited=False)
        except _DAMAGED as error:
            raise InputError("it is not an xlsx workbook, or is damaged or has a password: save it again") from error


def _choose_sheet(samples: dict[str, list[Line]], wanted: Sequence[str]) -> str:
    hits = {title: header.hits(wanted) for title, lines in samples.items() if (header := named_header(lines, wanted))}
    titles = (
        [title for title in hits if hits[title] == max(hits.values())]
        or [title for title, lines in samples.items() if len(lines) > 1]
        or [title for title, lines in samples.items() if lines]
        or list(samples)[:1]
    )
    if len(titles) > 1:
        raise InputError(f"the table could be on any of the sheets {listed(titles)}: hide or delete all but one")
    return titles[0]


class _Book:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._values = load_workbook(file, read_only=True, data_only=True)
        self.visible = [sheet.title for sheet in self._values.worksheets if sheet.sheet_state == "visible"]

    @cached_property
    def _formulas(self) -> Any:
        return load_workbook(self._file, read_only=True)

    def records(self, title: str, *, check: bool) -> Iterator[tuple[int, list[Any]]]:
        # openpyxl gives values or formulas, not both. The second reading goes only as far as a doubt requires.
        formulas = None
        for number, cells in _rows(self._values[title]):
            if check and (blanks := [at for at, cell in enumerate(cells) if _may_be_uncomputed(cell)]):
                formulas = formulas or _rows(self._formulas[title])
                written = next(row for at, row in formulas if at == number)
                if uncomputed := [written[at].coordinate for at in blanks if written[at].data_type == "f"]:
                    raise InputError(
                        f"cell {uncomputed[0]} has a formula with no saved value: "
                        "open the workbook in a spreadsheet program and save it"
                    )
            yield number, [_value(cell) for cell in cells]


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table short.
    return enumerate(sheet.iter_rows(), 1)


def _may_be_uncomputed(cell: Any) -> bool:
    return cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # An id or a postcode, shown with its zeros.
    if isinstance(value, datetime) and value.time() == time() and is_datetime(cell.number_format.lower()) == "date":
        return value.date()
    return value

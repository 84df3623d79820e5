"""From the rows of a sheet or a delimited file to a table."""

from collections.abc import Iterable, Sequence
from typing import Any

from spadework.errors import InputError
from spadework.tables.cells import cell_text
from spadework.tables.header import SAMPLE_ROWS, Line
from spadework.tables.names import folded, unique_names
from spadework.tables.spool import Spool
from spadework.tables.table import Table, keep, table_of

Records = Iterable[tuple[int, list[Any]]]
"""Rows, each with the number of the line on which it starts."""


def top_lines(records: Records) -> list[Line]:
    lines: list[Line] = []
    gap = 0
    for number, cells in records:
        if _is_empty(cells):
            gap += 1
            continue
        lines.append(Line(number, [cell_text(cell) for cell in cells], gap))
        gap = 0
        if len(lines) == SAMPLE_ROWS:
            break
    return lines


def read_grid(records: Records, header: Line, wanted: Sequence[str], *, delimited: bool) -> Table:
    unit = "line" if delimited else "row"
    names = [cell.strip() for cell in header.cells]
    _check_wanted_once(names, wanted, f"{unit} {header.number}")
    unused = {at for at, name in enumerate(names) if not name}
    spool = Spool()
    for number, cells in records:
        # The header comes again where exports were joined end to end.
        if number <= header.number or _is_empty(cells) or (cells == header.cells and len(header.filled) > 1):
            continue
        if len(cells) > len(names) and not _is_empty(cells[len(names) :]):
            if delimited:
                raise InputError(
                    f"line {number} has {len(cells)} cells, but the header on line {header.number} has {len(names)}: "
                    "put quotes round values that hold the separator, or name every column"
                )
            unused.update(range(len(names), len(cells)))
            names += [""] * (len(cells) - len(names))
        if unused:
            unused -= {at for at in unused if not _is_empty(cells[at : at + 1])}
        keep(spool, cells, unit, number)
    columns = unique_names(names)
    return table_of(spool, columns, "" if delimited else None, [columns[at] for at in unused])


def _is_empty(cells: Sequence[Any]) -> bool:
    for cell in cells:  # noqa: SIM110  (This runs for every row, and a generator costs three times as much.)
        if cell is not None and (not isinstance(cell, str) or cell.strip()):
            return False
    return True


def _check_wanted_once(names: Sequence[str], wanted: Sequence[str], place: str) -> None:
    asked = {folded(name) for name in wanted}
    for name in names:
        if name and folded(name) in asked and names.count(name) > 1:
            raise InputError(f"{place} has more than one column named {name!r}: rename all but the one to use")

"""A table that has been read and checked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spadework import limits
from spadework.errors import InputError
from spadework.tables.cells import cell_text
from spadework.tables.names import folded, listed
from spadework.tables.spool import Spool

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass
class Table:
    """A snapshot: saving the file again during a job cannot put answers beside the wrong rows."""

    columns: list[str]
    row_count: int
    _read: Callable[[], Iterator[dict[str, Any]]] = field(repr=False)
    types: dict[str, pa.DataType] = field(default_factory=dict)
    """Only Parquet files, Arrow tables and data frames state types."""
    path: Path | None = None

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row as a new dict that has every column, in order."""
        return self._read()

    def find(self, *names: str) -> str | None:
        """The column meant by the first of `names` that the table has."""
        for name in names:
            if name in self.columns:
                return name
            matches = [column for column in self.columns if folded(column) == folded(name)]
            if len(matches) > 1:
                raise InputError(f"{name!r} could mean any of the columns {listed(matches)}: spell one exactly")
            if matches:
                return matches[0]
        return None

    def column(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.path or 'The table'} has no column {name!r}. It has {listed(self.columns)}")
        return found


def keep(spool: Spool, cells: Sequence[Any], unit: str, number: int) -> None:
    """Adds a row, unless one of its cells is past the limit."""
    if spool.add(cells) > limits.CELL_CHARS and any(len(cell_text(cell)) > limits.CELL_CHARS for cell in cells):
        raise cell_too_long(f"{unit} {number}")


def cell_too_long(place: str) -> InputError:
    return InputError(f"{place} has a cell of more than {limits.CELL_CHARS:,} characters, which is the limit")


def table_of(spool: Spool, columns: list[str], missing: Any = None, unused: Iterable[str] = ()) -> Table:
    """A table over rows that may be shorter than `columns`."""
    dropped = set(unused)

    def read() -> Iterator[dict[str, Any]]:
        for cells in spool:
            row = dict(zip(columns, cells, strict=False))
            if len(cells) < len(columns):
                row.update(dict.fromkeys(columns[len(cells) :], missing))
            for name in dropped:
                del row[name]
            yield row

    return Table([name for name in columns if name not in dropped], spool.count, read)

"""SQL over the ledger."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spadework.api.entry import async_form, entered
from spadework.ledger.reading import run_query

if TYPE_CHECKING:
    import pyarrow

Parameters = Sequence[object] | Mapping[str, object] | None


@dataclass(frozen=True)
class SqlResult:
    """Iterating over it gives the rows. Money is `Decimal`."""

    arrow: "pyarrow.Table"

    @property
    def columns(self) -> list[str]:
        return list(self.arrow.column_names)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.arrow.to_pylist())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return int(self.arrow.num_rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.rows[index]


def sql(query: str, parameters: Parameters = None) -> SqlResult:
    """Run a read-only query over the ledger. `parameters` fill its `?` or `$name` marks."""
    with entered():
        table = run_query(query, parameters, lambda result: result.to_arrow_table())
    return SqlResult(table.rename_columns(_distinct(table.column_names)))


def sql_rows(query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Column names and plain rows, without the time that importing Arrow takes."""
    with entered():
        return run_query(query, None, lambda found: (_distinct([c[0] for c in found.description]), found.fetchall()))


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and a row as a dict would lose one of them."""
    seen: list[str] = []
    for name in names:
        number, free = 0, name
        while free in seen or (number and free in names):
            number += 1
            free = f"{name}_{number}"
        seen.append(free)
    return seen


sql_async = async_form(sql)

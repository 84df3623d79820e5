"""Reading the ledger: SQL, costs and past runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spadework.ages import parse_age
from spadework.api.entry import async_form, entered
from spadework.api.options import as_list
from spadework.errors import InputError
from spadework.journal.runs import RunStatus, find_run
from spadework.ledger.connection import Connection
from spadework.ledger.costs import DIMENSIONS, Costs, checked_dimensions, costs_in
from spadework.ledger.history import RunSummary, recent
from spadework.ledger.reading import read, run_query

if TYPE_CHECKING:
    import pyarrow

    from spadework.ledger.details import RunDetails

Parameters = Sequence[object] | Mapping[str, object] | None
MOST_RUNS = 10_000_000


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
    import pyarrow

    def as_arrow(ledger: Connection) -> "pyarrow.Table":
        result = ledger.sql(query, params=parameters)
        return pyarrow.table({}) if result is None else result.to_arrow_table()

    with entered():
        table = run_query(query, as_arrow)
    return SqlResult(table.rename_columns(_distinct(table.column_names)))


def sql_rows(query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Column names and plain rows, without the time that importing Arrow takes."""

    def as_rows(ledger: Connection) -> tuple[list[str], list[tuple[Any, ...]]]:
        result = ledger.execute(query)
        return _distinct([column[0] for column in result.description or ()]), result.fetchall()

    with entered():
        return run_query(query, as_rows)


def costs(
    *, by: str | Sequence[str] = DIMENSIONS, since: str | timedelta | date | None = None, tags: str | Sequence[str] = ()
) -> Costs:
    """What was spent. `since` is an age or a date; `tags` selects the runs that have any of them."""
    dimensions, start = checked_dimensions(_listed(by)), None if since is None else _moment(since)
    with entered():
        return read(lambda ledger: costs_in(ledger, dimensions, start, _listed(tags)))


def runs(
    *, limit: int = 20, status: str | None = None, job: str | None = None, tags: str | Sequence[str] = ()
) -> list[RunSummary]:
    """Requests and jobs, newest first. With `job`, that job's rows."""
    if not 0 < limit <= MOST_RUNS:
        raise InputError(f"The limit must be from 1 to {MOST_RUNS:,}")
    if status is not None and status not in tuple(RunStatus):
        raise InputError(f"Unknown status {status!r}; choose from {', '.join(RunStatus)}")
    with entered():
        job_id = find_run(job).run_id if job else None
        return read(lambda ledger: recent(ledger, limit, job_id, status, _listed(tags)))


def show(run_id: str) -> "RunDetails":
    """One run or job, by its id or the start of it."""
    from spadework.ledger.details import details_of

    with entered():
        record = find_run(run_id.strip())
        return read(lambda ledger: details_of(ledger, record))


def _listed(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in as_list(names)]


def _moment(since: str | timedelta | date) -> datetime:
    """A date or time with no zone is in UTC, like the ledger's days."""
    if isinstance(since, timedelta):
        return datetime.now(UTC) - parse_age(since)
    try:
        given = datetime.fromisoformat(str(since).strip())
    except ValueError:
        if str(since).strip()[-1:].isalpha():
            return _moment(parse_age(str(since)))
        raise InputError(f"`since` is an age such as 7d or a date such as 2027-01-31, not {since!r}") from None
    return given if given.tzinfo else given.replace(tzinfo=UTC)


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

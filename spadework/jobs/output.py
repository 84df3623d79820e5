"""A job's table: the input's columns unchanged, what was found with its evidence, and how each row stands."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from spadework.jobs.outcomes import Outcome
from spadework.jobs.spec import JobSpec, Research
from spadework.jobs.wording import table_rows
from spadework.spending.money import to_usd
from spadework.tables import Table, arrow_type, cell_text, output_columns, to_arrow, write_table

if TYPE_CHECKING:
    import pyarrow as pa

STANDING = ("status", "stop_reason", "error", "cost_usd", "researched_at", "run_id")
SUFFIXES = ("", "_evidence", "_source")
ANSWER = {"answer": {"type": "string"}}


class Output:
    def __init__(self, table: Table, spec: JobSpec, outcomes: Iterable[Outcome]) -> None:
        self._table, self._spec, self._outcomes = table, spec, outcomes
        work = spec.work
        self._schema = work.plan.output_schema if isinstance(work, Research) else work.output_schema
        self._fields: dict[str, Any] = self._schema["properties"] if self._schema else ANSWER
        self._stems = _stems(self._fields)
        self._ours = [*(stem + suffix for stem in self._stems for suffix in SUFFIXES), *STANDING]
        self.columns = output_columns(table.columns, self._ours)

    def write(self, path: Path) -> None:
        write_table(path, self.columns, self.rows(), types=self._types(), untrusted=self._ours)

    def arrow(self) -> "pa.Table":
        return to_arrow(self.columns, self.rows(), types=self._types())

    def rows(self) -> Iterator[list[Any]]:
        layout, nothing = self._spec.layout, [None] * (len(self._fields) * len(SUFFIXES))
        column = self._table.column(layout.column) if layout.column else None
        for row, outcome in zip(table_rows(self._table, layout), self._outcomes, strict=True):
            if outcome.value is None:
                found = nothing
            elif isinstance(self._spec.work, Research):
                found = self._researched(orjson.loads(outcome.value))
            else:
                source = cell_text(row[column]).strip() if column and self._spec.reads_pages else column or "row"
                found = self._screened(orjson.loads(outcome.value), source)
            at = outcome.researched_at and datetime.fromtimestamp(int(outcome.researched_at), UTC)
            standing = (outcome.status, outcome.stop_reason, outcome.error, to_usd(outcome.cost_nanos))
            yield [*row.values(), *found, *standing, at, outcome.run_id]

    def _screened(self, fields: dict[str, list[Any]], source: str) -> list[Any]:
        pairs = (fields[name] for name in self._fields)
        return [cell for value, quote in pairs for cell in (value, quote, quote and source)]

    def _researched(self, answer: dict[str, Any]) -> list[Any]:
        if self._schema:
            evidence = ((answer["data"][name], answer["fields"].get(name, {})) for name in self._fields)
            return [cell for value, found in evidence for cell in (value, found.get("quote"), found.get("url"))]
        lines = (
            dict.fromkeys(f"[{cited['id']}] {cited[part]}" for cited in answer["citations"])
            for part in ("quote", "url")
        )
        return [answer["answer"], *("\n".join(part) or None for part in lines)]

    def _types(self) -> "dict[str, pa.DataType]":
        import pyarrow as pa

        renamed = dict(zip(self._table.columns, self.columns, strict=False))
        types = {renamed[name]: kind for name, kind in self._table.types.items()} | dict.fromkeys(
            self._ours, pa.string()
        )
        types |= {stem: arrow_type(field) for stem, field in zip(self._stems, self._fields.values(), strict=True)}
        return types | {"cost_usd": pa.float64(), "researched_at": pa.timestamp("s", "UTC")}


def _stems(fields: Iterable[str]) -> list[str]:
    """A field whose column would be one of ours, or another field's, becomes `field_NAME`."""
    taken, stems = set(STANDING), []
    for stem in fields:
        while any((stem + suffix).casefold() in taken for suffix in SUFFIXES):
            stem = f"field_{stem}"
        taken |= {(stem + suffix).casefold() for suffix in SUFFIXES}
        stems.append(stem)
    return stems

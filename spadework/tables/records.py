"""Rows that come one by one as dicts or single values: JSON Lines, plain lists, and lists in Python."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, Any

from spadework.errors import InputError
from spadework.tables.cells import json_bytes
from spadework.tables.delimited import read_delimited
from spadework.tables.names import folded, unique_names
from spadework.tables.spool import Spool
from spadework.tables.table import Table, keep, table_of
from spadework.tables.text import TextFile

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_records(records: Iterable[tuple[int, Any]], wanted: Sequence[str], unit: str) -> Table:
    """Columns are every key seen, in order. Bare strings go under the first wanted name, or `text`."""
    value_name = wanted[0] if wanted else "text"
    keys: dict[Any, None] = {}
    spool = Spool()
    for number, record in records:
        if isinstance(record, str):
            record = {value_name: record}
        elif not isinstance(record, Mapping):
            raise InputError(f"{unit} {number} is of type {type(record).__name__}: each must be an object or a string")
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
        keep(spool, [record.get(key) for key in keys], unit, number)
    return table_of(spool, unique_names([str(key) for key in keys]) or [value_name])


def read_json_lines(file: TextFile, wanted: Sequence[str]) -> Table:
    return _not_empty(read_records(_parsed(file), wanted, "line"))


def _parsed(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)  # orjson would round an id of 20 digits.
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
            raise InputError(f"line {number} is not JSON ({cause}): write one whole object a line") from error
        yield number, json.loads(json_bytes(record)) if _ESCAPED_SURROGATE.search(line) else record


def read_plain_list(file: TextFile, wanted: Sequence[str]) -> Table:
    """One value a line, or what a spreadsheet saves as tab-delimited text."""
    top = list(islice(_values(file), 5))
    if len(top) > 1 and all("\t" in value for _, value in top[:2]):
        return read_delimited(file, wanted, tabs=True)
    if top and folded(top[0][1]) in map(folded, wanted):
        return read_records(islice(_values(file), 1, None), [top[0][1]], "line")
    return _not_empty(read_records(_values(file), wanted, "line"))


def _values(file: TextFile) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())


def _not_empty(table: Table) -> Table:
    if not table.row_count:
        raise InputError("it is empty")
    return table


def write_json_lines(file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    for row in rows:
        file.write(json_bytes(dict(zip(columns, row, strict=True))) + b"\n")

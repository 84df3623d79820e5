"""Opening any source as a table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spadework.errors import InputError
from spadework.settings import user_path
from spadework.tables.delimited import read_delimited
from spadework.tables.records import read_json_lines, read_plain_list, read_records
from spadework.tables.table import Table
from spadework.tables.text import TextFile


def open_table(source: Any, *, encoding: str | None = None, wanted: Sequence[str] = ()) -> Table:
    """Reads a path, a list of dicts or strings, an Arrow table or a data frame.

    The whole source is read and checked here, so a fault in its last line is found before anything is spent.
    `wanted` are names that the caller will ask for; they help to find the sheet, the header and the delimiter.
    """
    if not isinstance(source, (str, os.PathLike)):
        return source if isinstance(source, Table) else _from_memory(source, wanted)
    path = user_path(os.fspath(source))
    try:
        table = _from_file(path, encoding, wanted)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    table.path = path
    return table


def _from_file(path: Path, encoding: str | None, wanted: Sequence[str]) -> Table:
    path.stat()
    if not path.is_file():
        raise InputError("it is a folder or a pipe, not a file")
    match path.suffix.lower():
        case ".csv":
            return read_delimited(TextFile(path, encoding), wanted, tabs=False)
        case ".tsv":
            return read_delimited(TextFile(path, encoding), wanted, tabs=True)
        case ".jsonl" | ".ndjson":
            return read_json_lines(TextFile(path, encoding), wanted)
        case ".txt":
            return read_plain_list(TextFile(path, encoding), wanted)
        case ".parquet":
            from spadework.tables.columnar import read_parquet

            return read_parquet(path)
        case ".xlsx":
            from spadework.tables.workbook_reading import read_workbook

            return read_workbook(path, wanted)
    raise InputError("unknown kind of file: save it as .csv, .tsv, .jsonl, .parquet, .xlsx or .txt")


def _from_memory(source: Any, wanted: Sequence[str]) -> Table:
    try:
        if hasattr(source, "__arrow_c_stream__"):
            from spadework.tables.columnar import read_frame

            return read_frame(source, wanted)
        if isinstance(source, Iterable) and not isinstance(source, (Mapping, bytes)):
            return read_records(enumerate(source, 1), wanted, "item")
    except InputError as error:
        raise InputError(f"The input: {error}") from error
    raise InputError(
        f"The input must be a path, a list of dicts or strings, or a data frame, not {type(source).__name__}"
    )

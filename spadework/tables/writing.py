"""Writing a table to a file: all of it, or nothing."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from spadework.errors import InputError, StorageError
from spadework.settings import user_path
from spadework.tables.arrow import write_parquet
from spadework.tables.delimited import write_delimited
from spadework.tables.records import write_json_lines
from spadework.tables.table import Table

if TYPE_CHECKING:
    import pyarrow as pa


def check_output(path: Path, source: Table | None) -> None:
    """Refuses an output that could not be written, while nothing has been spent on it."""
    suffix = _suffix(path)
    try:
        _check_place(path, source.path if source else None)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from error
    if source and suffix == ".xlsx":
        from spadework.tables.workbook_writing import check_fits

        check_fits(source)


def _check_place(path: Path, source: Path | None) -> None:
    target = _target(path)
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist")
    if os.path.lexists(target):
        if source and source.exists() and target.samefile(source):
            raise InputError(f"{path} is the input file: name another file for the output")
        if not target.is_file() or not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is a folder, a device or a read-only file")
    tempfile.TemporaryFile(dir=target.parent).close()


def write_table(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    types: Mapping[str, pa.DataType] = {},
    untrusted: Collection[str] = (),
) -> None:
    """Writes in the format that the extension names. Text in `untrusted` columns never becomes a formula."""
    suffix = _suffix(path)
    try:
        with replacing(_target(path)) as file:
            if suffix == ".xlsx":
                from spadework.tables.workbook_writing import write_workbook

                write_workbook(file, columns, rows)
            elif suffix == ".parquet":
                write_parquet(file, columns, rows, types)
            elif suffix in (".csv", ".tsv"):
                write_delimited(file, columns, rows, untrusted, "," if suffix == ".csv" else "\t")
            else:
                write_json_lines(file, columns, rows)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}") from error


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"):
        raise InputError(f"{path}: the output's name must end in .csv, .tsv, .jsonl, .parquet or .xlsx")
    return suffix


def _target(path: Path) -> Path:
    """The file behind any links, so that the links survive."""
    return Path(os.path.realpath(user_path(path)))


@contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    draft = target.with_name(f".spadework-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # There may be no old file, or no modes on this disk.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

"""Opening a ledger file in DuckDB, and telling one kind of failure from another."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import duckdb

from spadework.errors import StorageError

Connection = duckdb.DuckDBPyConnection

FOLD_MEMORY = "64MB"
ROW_GROUP_ROWS = 16_384
"""A fold rewrites the groups that it touches, so small ones keep it quick."""
HELD = re.compile(r"could not set lock|file handle conflict|already attached|used by another process", re.IGNORECASE)
DAMAGED = re.compile(
    r"not a valid duckdb|corrupt|checksum|could not read (enough|all) bytes|serializ|replaying wal|wal does not match",
    re.IGNORECASE,
)


class Held(StorageError):
    """Someone else has the file open."""


class Damaged(StorageError):
    """The file is truncated or corrupt."""


class OverMemory(StorageError):
    """The work does not fit in the memory that it was given."""


def attach(path: Path, *, read_only: bool, frugal: bool = False) -> Connection:
    """A connection of its own, which shares no settings with any that the user has in this process."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": str(path.with_name(f"ledger-spill-{uuid4().hex[:8]}")),
    }
    connection = duckdb.connect(config=config | {"threads": 1, "memory_limit": FOLD_MEMORY} if frugal else config)
    options = "READ_ONLY" if read_only else f"ROW_GROUP_SIZE {ROW_GROUP_ROWS}"
    try:
        with failures_of(path):
            connection.execute(f"ATTACH {literal(str(path))} AS ledger (TYPE duckdb, {options}); USE ledger")
    except BaseException:
        connection.close()
        raise
    return connection


@contextmanager
def failures_of(path: Path) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        cause = " ".join(str(error).split())
        words = cause.replace(str(path), "")
        kind = Held if HELD.search(words) else Damaged if DAMAGED.search(words) else StorageError
        kind = OverMemory if "Out of Memory" in words else kind
        raise kind(f"The ledger ({path}) cannot be used: {cause}") from error


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

"""The connection, its transactions and the numbered migrations."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from filelock import FileLock

from spadework.errors import InputError, StorageError
from spadework.redaction import redact
from spadework.settings import home, settings

T = TypeVar("T")
BATCH_ROWS = 500
MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_TIMEOUT_S = 60


class Journal:
    """One connection, shared by a process's threads. SQL uses `?` for parameters."""

    shared = False
    """Whether other machines write to it too."""
    name: str
    identity: str
    """Made with the journal, so that a ledger can tell that it was folded from another one."""
    _begin: str
    _has_meta: str
    _errors: type[Exception]
    _connection: Any

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._in_transaction = False

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        with self._lock:
            try:
                return self._rows(sql, parameters)
            except self._errors as error:
                raise self._failure(error) from error

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            try:
                self._many(sql, rows)
            except self._errors as error:
                raise self._failure(error) from error

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        rows = self.execute(sql, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator["Journal"]:
        """Writers take turns, in every process, so `seq` follows commit order. It nests. Never await inside it."""
        with self._lock:
            if self._in_transaction:
                yield self
                return
            try:
                self.execute(self._begin)
                self._in_transaction = True
                yield self
                self.execute("COMMIT")
            except BaseException:
                with suppress(StorageError):  # A full disk has already rolled it back.
                    self.execute("ROLLBACK")
                raise
            finally:
                self._in_transaction = False

    def in_transaction(self) -> bool:
        """Whether this thread is."""
        with self._lock:
            return self._in_transaction

    def _rows(self, sql: str, parameters: Sequence[object]) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters).fetchall()  # type: ignore[no-any-return]

    def _many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def _failure(self, error: Exception) -> StorageError:
        return StorageError(redact(f"The journal ({self.name}) cannot be used: {' '.join(str(error).split())}"))

    def _version(self) -> int:
        version = int(self.value("SELECT version FROM meta")) if self.value(self._has_meta) else 0
        if version > len(migrations()):
            raise StorageError(
                f"The journal ({self.name}) has format {version}, and this Spadework reads up to {len(migrations())}. "
                "Upgrade Spadework; nothing was changed."
            )
        return version

    def _migrate(self) -> None:
        if self._version() < len(migrations()):
            with self.transaction():
                version = self._version()
                if version == 0:
                    self.execute("CREATE TABLE meta (version BIGINT NOT NULL, identity TEXT NOT NULL)")
                    self.execute("INSERT INTO meta VALUES (0, ?)", [uuid4().hex])
                for path in migrations()[version:]:
                    for statement in re.sub(r"--.*", "", path.read_text("utf-8")).split(";")[:-1]:
                        self.execute(statement)
                self.execute("UPDATE meta SET version = ?", [len(migrations())])
        self.identity = self.value("SELECT identity FROM meta")


class SqliteJournal(Journal):
    _begin = "BEGIN IMMEDIATE"
    _has_meta = "SELECT 1 FROM sqlite_master WHERE name = 'meta'"
    _errors = sqlite3.DatabaseError

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.name = str(path)
        try:
            self._connection = sqlite3.connect(path, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
            with FileLock(path.with_suffix(".lock")):  # Switching to WAL does not wait for another process.
                self._version()
                self.execute("PRAGMA journal_mode = WAL")
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._failure(error) from error
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA wal_autocheckpoint = 8000")
        self.execute("PRAGMA cache_size = -16000")
        self._migrate()


_opening = threading.Lock()


def journal() -> Journal:
    url = settings().database_url
    with _opening:
        return _open(url.get_secret_value() if url else home())


def next_seq(table: str) -> str:
    """SQL for a folded table's next sequence number. Use it inside a transaction."""
    return f"(SELECT COALESCE(MAX(seq), 0) + 1 FROM {table})"


def marks(values: Sized) -> str:
    """The SQL parameters for a list of values."""
    return ", ".join("?" * len(values))


def batches(items: Sequence[T], size: int = BATCH_ROWS) -> Iterator[Sequence[T]]:
    """Slices small enough for one statement, and for a transaction that keeps no one waiting."""
    return (items[start : start + size] for start in range(0, len(items), size))


@cache
def migrations() -> list[Path]:
    return sorted(MIGRATIONS.glob("*.sql"))


@cache
def _open(place: str | Path) -> Journal:
    if isinstance(place, Path):
        return SqliteJournal(place / "journal.sqlite")
    try:
        from spadework.journal.postgres import PostgresJournal
    except ImportError as error:
        raise InputError("SPADEWORK_DATABASE_URL needs the `postgres` extra; install Spadework with it") from error
    return PostgresJournal(place)

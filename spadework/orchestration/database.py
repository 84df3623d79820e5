"""The private server's SQLite database. It holds only history for the UI, so a damaged one is set aside."""

import asyncio
import re
import sqlite3
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import prefect
from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from sqlalchemy import event
from sqlalchemy.engine import Engine, ExceptionContext
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction
from sqlalchemy.pool import ConnectionPoolEntry

from spadework.orchestration.record import DATABASE

_DAMAGED = "database.damaged"
_MIGRATED = "database.version"
_TURN_TIMEOUT_S = 5


class TakingTurns(AioSqliteConfiguration):
    """Transactions wait in a queue, and take the write lock before they read.

    Left to SQLite, rivals for its one write lock poll with growing sleeps, and a transaction that has read before it
    writes is refused outright and retried by the client seconds later. Many flows then go slower than one.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(connection_url=f"sqlite+aiosqlite:///{path}")
        self._turn = asyncio.Lock()
        self._holder: object = None

    def setup_sqlite(self, conn: DBAPIConnection, record: ConnectionPoolEntry) -> None:
        super().setup_sqlite(conn, record)
        with closing(conn.cursor()) as cursor:
            cursor.execute("pragma cache_size = -4000")  # In KB. Prefect lets each connection grow to 80 MB.

    @asynccontextmanager
    async def begin_transaction(
        self, session: AsyncSession, with_for_update: bool = False
    ) -> AsyncGenerator[AsyncSessionTransaction, None]:
        queued = await self._wait_for_turn()
        try:
            async with super().begin_transaction(session, with_for_update or queued) as transaction:
                yield transaction
        finally:
            if queued:
                self._holder = None
                self._turn.release()

    async def _wait_for_turn(self) -> bool:
        """A nested transaction, or one that has waited long, goes ahead under SQLite's own locking."""
        if self._holder is not asyncio.current_task():
            with suppress(TimeoutError):
                async with asyncio.timeout(_TURN_TIMEOUT_S):
                    await self._turn.acquire()
                self._holder = asyncio.current_task()
                return True
        return False


async def prepare(folder: Path) -> None:
    path, migrated = folder / DATABASE, folder / _MIGRATED
    if is_damaged(folder) or not migrated.exists() or not _opens(path):  # Also a first start that was cut short.
        _set_aside(folder)
    set_database_config(TakingTurns(Path(DATABASE)))  # Relative, as a home's name need not be valid in a URL.

    @event.listens_for(Engine, "handle_error")
    def note_damage(context: ExceptionContext) -> None:
        if _is_damage(context.original_exception):
            (folder / _DAMAGED).touch()

    if not migrated.exists() or migrated.read_text() != prefect.__version__:
        await provide_database_interface().create_db()
        migrated.write_text(prefect.__version__)


def is_damaged(folder: Path) -> bool:
    return (folder / _DAMAGED).exists()


def _opens(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("select * from alembic_version, flow_run limit 1").fetchall()
    except sqlite3.DatabaseError as error:
        if not _is_damage(error):
            raise
        return False
    return True


def _is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The low byte is the primary result code.
    emptied = re.search(r"no such table: (alembic_version|flow|flow_run)$", str(error))
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or bool(emptied)


def _set_aside(folder: Path) -> None:
    with suppress(FileNotFoundError):
        (folder / DATABASE).replace(folder / f"{DATABASE}.damaged")
    for name in (f"{DATABASE}-wal", f"{DATABASE}-shm", _MIGRATED, _DAMAGED):
        (folder / name).unlink(missing_ok=True)

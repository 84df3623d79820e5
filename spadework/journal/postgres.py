"""The journal that several machines share."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from spadework.errors import InputError
from spadework.journal.database import Journal

_NEEDS_NO_REPLY = re.compile(r"(?:INSERT|UPDATE|DELETE)\b(?!.*\bRETURNING\b)", re.DOTALL)
_SESSION = """
    SET search_path = spadework;
    -- A machine that dies inside a transaction must not keep the others waiting for the lock.
    SET idle_in_transaction_session_timeout = '60s';
    -- Whatever the server's default, a writer must see what was committed while it waited.
    SET default_transaction_isolation = 'read committed'
"""


class PostgresJournal(Journal):
    """Every writer waits while one has the lock, so a transaction's writes travel with its next read or its commit.

    They go as one text, not in pipeline mode, in which the server cannot tell that a client has stalled.
    """

    shared = True
    name = "PostgreSQL at SPADEWORK_DATABASE_URL"
    _begin = "BEGIN; SELECT pg_advisory_xact_lock(7382910465)"
    _has_meta = "SELECT 1 FROM pg_tables WHERE schemaname = 'spadework' AND tablename = 'meta'"
    """Not `to_regclass`, which after a wait for the lock still answers from what it had cached before."""
    _errors = psycopg.Error

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = _checked(url)
        self._connection = None
        self._unsent: list[str] = []
        with self.transaction():
            if not self.value("SELECT 1 FROM pg_namespace WHERE nspname = 'spadework'"):
                self.execute("CREATE SCHEMA spadework")
            elif not self.value("SELECT has_schema_privilege('spadework', 'USAGE')"):
                raise InputError("The role in SPADEWORK_DATABASE_URL has no rights on the schema `spadework`")
        self._migrate()

    def _rows(self, sql: str, parameters: Sequence[object]) -> list[tuple[Any, ...]]:
        if sql == "ROLLBACK":
            self._unsent.clear()
        cursor = self._cursor()
        self._unsent.append(cursor.mogrify(_with_percent_marks(sql), _without_nuls(parameters)) if parameters else sql)
        if sql == self._begin or (self._in_transaction and _NEEDS_NO_REPLY.match(sql)):
            return []
        statements, self._unsent = self._unsent, []
        cursor.execute(";".join(statements)).set_result(-1)
        return cursor.fetchall() if cursor.description else []

    def _many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            self._rows(sql, row)

    def _cursor(self) -> psycopg.ClientCursor[tuple[Any, ...]]:
        if self._connection is None or (self._connection.closed and not self._in_transaction):
            self._connection = psycopg.connect(self._url, autocommit=True, connect_timeout=10, client_encoding="utf8")
            self._connection.execute(_SESSION)
        return psycopg.ClientCursor(self._connection)


def _checked(url: str) -> str:
    """The driver's own errors quote what it could not parse, or took for a host, and that is often the password."""
    with suppress(psycopg.Error):
        parts = conninfo_to_dict(url)
        host, port, database = (str(parts.get(name, "")) for name in ("host", "port", "dbname"))
        if "@" not in host + database and re.fullmatch(r"[\d,]*", port):
            return url
    raise InputError(
        "SPADEWORK_DATABASE_URL must look like postgresql://user:password@host:5432/database, "
        "with any of @ / % and spaces in the password percent-encoded"
    )


def _with_percent_marks(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


def _without_nuls(parameters: Sequence[object]) -> list[object]:
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in parameters]

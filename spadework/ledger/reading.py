"""Reading the ledger: always current and complete, whoever holds the file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import duckdb

from spadework.errors import InputError
from spadework.ledger.connection import DAMAGED, Connection, Damaged, Held, attach, failures_of
from spadework.ledger.files import KEYS, LedgerFile
from spadework.ledger.folding import fold

T = TypeVar("T")

READ_ONLY = "Spadework's SQL only reads the ledger. To keep tables of your own there, open {} with DuckDB"
REFUSED = {
    duckdb.StatementType.LOAD: "Spadework's SQL installs and loads no extensions. For those, open {} with DuckDB",
    duckdb.StatementType.ATTACH: "Spadework's SQL attaches no databases. For that, open {} with DuckDB",
}


def read(work: Callable[[Connection], T], *, own_tables: bool = False) -> T:
    """Run `work` on a read-only connection. With `own_tables`, users' tables are current too."""
    try:
        with _opened(own_tables) as (_, ledger):
            return work(ledger)
    except duckdb.Error as error:
        if not DAMAGED.search(str(error)) or is_sound():
            raise
    with _opened(own_tables) as (_, ledger):
        return work(ledger)


def is_sound() -> bool:
    """Read every value, which checks every block. A damaged file is set aside, and the next read rebuilds it."""
    with _opened(False) as (file, ledger), suppress(Damaged), failures_of(file.path):
        for table in KEYS:
            ledger.execute(f"SELECT max(hash(COLUMNS(*))) FROM {table}").fetchall()
        return True
    with LedgerFile.of_home().lock():
        file.set_aside()
    return False


def run_query(query: str, execute: Callable[[Connection], T]) -> T:
    """Check a user's SQL, then let `execute` run it and fetch the result."""
    path = LedgerFile.of_home().path

    def work(ledger: Connection) -> T:
        statements = ledger.extract_statements(query)
        if not statements:
            raise InputError("The query is empty; `SHOW TABLES` lists what there is")
        if refusal := next((REFUSED[each.type] for each in statements if each.type in REFUSED), None):
            raise InputError(refusal.format(path))
        ledger.execute("SET lock_configuration = true")
        return execute(ledger)

    try:
        return read(work, own_tables=True)
    except duckdb.Error as error:
        cause = " ".join(str(error).partition("\nLINE ")[0].split())
        raise InputError(READ_ONLY.format(path) if "read-only mode" in cause else cause) from error


@contextmanager
def _opened(own_tables: bool) -> Iterator[tuple[LedgerFile, Connection]]:
    public = LedgerFile.of_home()
    with ExitStack() as stack:
        with public.lock():
            for file in _candidates(public, own_tables, stack):
                with suppress(Held):
                    ledger = stack.enter_context(closing(_current(file)))
                    break
            else:
                raise Held(f"The ledger ({public.path}) and its copies are all in use; try again")
            if file is public:
                public.standby.remove()
        yield file, ledger


def _candidates(public: LedgerFile, own_tables: bool, stack: ExitStack) -> Iterator[LedgerFile]:
    """The file; the standby, while someone holds the file; a passing copy, while a long query holds the standby."""
    yield public
    standby = public.standby
    if not standby.path.exists() or (own_tables and not standby.is_copy_of(public)):
        standby.copy_from(public)
    yield standby
    folder = stack.enter_context(TemporaryDirectory(prefix="ledger-copy-", dir=public.path.parent))
    passing = LedgerFile(Path(folder, "ledger.db"), public.source)
    passing.copy_from(standby)
    yield passing


def _current(file: LedgerFile) -> Connection:
    fold(file)
    try:
        return attach(file.path, read_only=True)
    except Damaged:
        file.set_aside()
        fold(file)
        return attach(file.path, read_only=True)

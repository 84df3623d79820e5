"""The ledger's format: its numbered migrations, its comments, and its record of what has been folded."""

import re
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import orjson

from spadework.errors import StorageError
from spadework.ledger.connection import Connection, literal
from spadework.ledger.files import KEYS, migrations
from spadework.ledger.views import VIEWS

META = "spadework_meta"
TABLE = re.compile(r"^-- (.*)\nCREATE TABLE (\w+) \(\n((?:    .*\n)+)\);", re.MULTILINE)
COLUMN = re.compile(r'    "?(\w+)"? (.+?)( DEFAULT 0)?,? -- (.*)')
ADDED_COLUMN = re.compile(rf"^ALTER TABLE (\w+) ADD COLUMN {COLUMN.pattern.strip().replace(',?', ';')}", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str
    derived: bool
    comment: str


@dataclass(frozen=True, slots=True)
class Table:
    comment: str
    columns: list[Column]


@dataclass(slots=True)
class Progress:
    """Saved in the same transaction as the rows that it counts."""

    journal: str
    seq: dict[str, int] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    totalled: dict[str, int] = field(default_factory=dict)
    """The `seq` of `runs` and `calls` up to which runs have their totals."""

    def save(self, ledger: Connection) -> None:
        ledger.execute(f"UPDATE {META} SET progress = ?", [orjson.dumps(asdict(self)).decode()])


@cache
def tables() -> dict[str, Table]:
    text = "\n".join(path.read_text("utf-8") for path in migrations())
    found = {
        name: Table(comment, [_column(*each) for each in COLUMN.findall(body)])
        for comment, name, body in TABLE.findall(text)
    }
    for name, *column in ADDED_COLUMN.findall(text):
        found[name].columns.append(_column(*column))
    return found


def names_in(ledger: Connection) -> set[str]:
    return {name for (name,) in ledger.execute("SHOW TABLES").fetchall()}


def stored_progress(ledger: Connection, path: Path) -> Progress | None:
    """Brings an older format up to date. None if Spadework has not written to this file."""
    if META not in names_in(ledger) or not (rows := ledger.execute(f"SELECT version FROM {META}").fetchall()):
        return None
    version = rows[0][0]
    if version > len(migrations()):
        raise StorageError(
            f"The ledger ({path}) has format {version}, and this Spadework reads up to {len(migrations())}. "
            "Upgrade Spadework; nothing was changed."
        )
    if version < len(migrations()):
        ledger.begin()
        _migrate(ledger, version)
        ledger.commit()
    return Progress(**orjson.loads(ledger.execute(f"SELECT progress FROM {META}").fetchall()[0][0]))


def start_afresh(ledger: Connection, journal: str) -> Progress:
    """Empty tables in place of Spadework's. Users' own stay."""
    ledger.begin()
    for name in KEYS:
        ledger.execute(f"DROP TABLE IF EXISTS {name}")
    ledger.execute(f"CREATE OR REPLACE TABLE {META} AS SELECT 0 AS version, '' AS progress")
    _migrate(ledger, 0)
    progress = Progress(journal)
    progress.save(ledger)
    ledger.commit()
    return progress


def _migrate(ledger: Connection, version: int) -> None:
    """Views hold no data, so every migration makes them anew."""
    statements = [path.read_text("utf-8") for path in migrations()[version:]]
    for name, table in tables().items():
        statements += _comments("TABLE", name, table.comment, {each.name: each.comment for each in table.columns})
    for name, view in VIEWS.items():
        statements.append(f"CREATE OR REPLACE VIEW {name} AS {view.query}")
        statements += _comments("VIEW", name, view.comment, view.columns)
    notes = {"version": "The ledger's format", "progress": "What has been folded, and from which journal"}
    statements += _comments("TABLE", META, "Spadework's own bookkeeping.", notes)
    ledger.execute(";\n".join([*statements, f"UPDATE {META} SET version = {len(migrations())}"]))


def _comments(kind: str, name: str, comment: str, columns: dict[str, str]) -> list[str]:
    on_columns = (f'COMMENT ON COLUMN {name}."{column}" IS {literal(text)}' for column, text in columns.items())
    return [f"COMMENT ON {kind} {name} IS {literal(comment)}", *on_columns]


def _column(name: str, type: str, default: str, comment: str) -> Column:
    return Column(name, type, bool(default), comment)

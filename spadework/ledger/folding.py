"""Copying the journal's new rows into a ledger file. Each batch is a transaction, so a crash loses nothing."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import orjson

from spadework.ledger.connection import Connection, Damaged, OverMemory, attach, failures_of
from spadework.ledger.files import KEYS, LedgerFile, newest
from spadework.ledger.schema import Column, Progress, names_in, start_afresh, stored_progress, tables

FIRST_BATCH_ROWS = 500
MOST_BATCH_ROWS = 5000
BATCH_BYTES = 1_000_000
TOTALS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost_usd")
FROM_JOURNAL = {
    "TIMESTAMPTZ": ("DOUBLE", "to_timestamp({})"),
    "DECIMAL(18, 9)": ("BIGINT", "{}::DECIMAL(18, 0) * 0.000000001"),
    "BOOLEAN": ("BIGINT", "{} != 0"),
    "VARCHAR[]": ("VARCHAR", "{}::JSON::VARCHAR[]"),
    "JSON": ("VARCHAR", "{}"),
}
"""By a ledger column's type: its type in the journal, and the conversion."""


def fold(file: LedgerFile) -> None:
    """Call it under the file's lock. Raises `Held` at once if someone has the file open."""
    if file.is_current():
        return
    try:
        _fold(file)
    except Damaged:
        file.set_aside()
        _fold(file)
    except OverMemory:  # One enormous value must not keep all later rows out.
        _fold(file, frugal=False)


def _fold(file: LedgerFile, *, frugal: bool = True) -> None:
    with failures_of(file.path):
        with closing(attach(file.path, read_only=False, frugal=frugal)) as ledger:
            upto = newest(file.source)
            progress = _sound_progress(ledger, file, upto)
            for table in KEYS:
                for last_seq, payload in _batches(file, table, progress.seq.get(table, 0), upto[table]):
                    ledger.begin()
                    progress.rows[table] = progress.rows.get(table, 0) + _merge(ledger, table, payload)
                    progress.seq[table] = last_seq
                    progress.save(ledger)
                    ledger.commit()
            _total_runs(ledger, progress)
        file.mark_folded(upto)


def _sound_progress(ledger: Connection, file: LedgerFile, upto: dict[str, int]) -> Progress:
    """Where to go on from: the start, if the file is new, is another journal's, or has lost or gained rows."""
    progress = stored_progress(ledger, file.path)
    if progress is None:
        return start_afresh(ledger, file.source.identity)
    if progress.journal != file.source.identity or any(seq > upto[name] for name, seq in progress.seq.items()):
        file.keep_earlier()  # This journal cannot give those rows back.
    elif names_in(ledger) >= KEYS.keys():
        [counts] = ledger.execute("SELECT " + ", ".join(f"(SELECT count(*) FROM {name})" for name in KEYS)).fetchall()
        if list(counts) == [progress.rows.get(name, 0) for name in KEYS]:
            return progress
    return start_afresh(ledger, file.source.identity)


def _batches(file: LedgerFile, table: str, after: int, upto: int) -> Iterator[tuple[int, str]]:
    """JSON is the one way into DuckDB that is quick and imports nothing else."""
    names = ", ".join(f'"{column.name.replace("_usd", "_nanos")}"' for column in _copied(table))
    query = f"SELECT {names}, seq FROM {table} WHERE seq > ? ORDER BY seq LIMIT ?"
    limit = FIRST_BATCH_ROWS
    while after < upto and (rows := file.source.execute(query, [after, limit])):
        payload = _encoded(rows)
        while len(payload) > 2 * BATCH_BYTES and len(rows) > 1:
            rows = rows[: len(rows) // 2]
            payload = _encoded(rows)
        after = rows[-1][-1]
        limit = min(MOST_BATCH_ROWS, 4 * limit, len(rows) * BATCH_BYTES // len(payload) + 1)
        yield after, payload


def _encoded(rows: list[tuple[Any, ...]]) -> str:
    return orjson.dumps({f"c{place}": values for place, values in enumerate(zip(*rows, strict=True))}).decode()


def _merge(ledger: Connection, table: str, payload: str) -> int:
    """Returns how many rows the table gained."""
    columns = {f"c{place}": column for place, column in enumerate(_copied(table))}
    ways = {key: FROM_JOURNAL.get(column.type, (column.type, "{}")) for key, column in columns.items()}
    shape = orjson.dumps({key: [type] for key, (type, _) in ways.items()}).decode()
    lists = ", ".join(f"unnest(batch.{key}) AS {key}" for key in columns)
    values = ", ".join(f'{ways[key][1].format(key)} AS "{column.name}"' for key, column in columns.items())
    ledger.execute("CREATE OR REPLACE TEMP TABLE payload AS SELECT ?::VARCHAR AS text", [payload])
    rows = f"SELECT {values} FROM (SELECT {lists} FROM (SELECT from_json(text, '{shape}') AS batch FROM payload))"
    replaced = 0
    if keys := KEYS[table]:
        same = " AND ".join(f"{table}.{key} = changed.{key}" for key in keys)
        [(replaced,)] = ledger.execute(f"DELETE FROM {table} USING ({rows}) changed WHERE {same}").fetchall()
    [(added,)] = ledger.execute(f"INSERT INTO {table} BY NAME {rows}").fetchall()
    return int(added - replaced)


def _total_runs(ledger: Connection, progress: Progress) -> None:
    reached = {table: progress.seq.get(table, 0) for table in ("runs", "calls")}
    if reached == progress.totalled:
        return
    changed = " UNION ".join(f"SELECT run_id FROM {t} WHERE seq > {progress.totalled.get(t, 0)}" for t in reached)
    sums = ", ".join(f"sum({name}) AS {name}" for name in TOTALS)
    ledger.begin()
    ledger.execute(
        f"UPDATE runs SET {', '.join(f'{name} = spent.{name}' for name in ('calls', *TOTALS))} "
        f"FROM (SELECT run_id, count(*) AS calls, {sums} FROM calls WHERE run_id IN ({changed}) GROUP BY 1) spent "
        "WHERE runs.run_id = spent.run_id"
    )
    progress.totalled = reached
    progress.save(ledger)
    ledger.commit()


def _copied(table: str) -> list[Column]:
    return [column for column in tables()[table].columns if not column.derived]

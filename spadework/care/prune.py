"""Freeing old working data. The ledger, answers, row checkpoints and unfinished work all stay."""

import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from spadework.ages import parse_age
from spadework.api.entry import entered
from spadework.care.stored import WORKING_TABLES, JournalPruner
from spadework.errors import SpadeworkError
from spadework.journal import journal
from spadework.orchestration.record import DATABASE
from spadework.orchestration.runtime import prune_history
from spadework.orchestration.server import default_folder
from spadework.settings import home

DEFAULT_AGE = "30d"
LEFTOVER_AFTER_S = 24 * 3600


@dataclass
class Pruned:
    dry_run: bool
    counts: dict[str, int] = field(default_factory=dict)
    """How many of each kind went, or would go."""
    bytes: int = 0
    """Their approximate size."""
    notes: list[str] = field(default_factory=list)


def prune(older_than: str | timedelta = DEFAULT_AGE, *, dry_run: bool = False) -> Pruned:
    """Free the pages, step results, corpus indexes and Prefect history that were last used before this age."""
    cutoff = max(time.time() - parse_age(older_than).total_seconds(), 0)
    pruned = Pruned(dry_run)
    with entered():
        pruner = JournalPruner(journal(), cutoff, dry_run)
        result_files = _remove(pruned, _spent_result_files(pruner, set(pruner.prune_runs())))
        pruner.prune_pages()
        pruned.bytes += pruner.bytes
        pruned.counts = {table: pruner.rows[table] for table in ("pages", *WORKING_TABLES)}
        pruned.counts |= {"result_files": result_files, "corpus_indexes": _prune_indexes(pruned, cutoff)}
        leftovers = (path for kind in ("copy", "spill") for path in home().glob(f"ledger-{kind}-*"))
        _remove(pruned, (path for path in leftovers if _changed_at(path) < time.time() - LEFTOVER_AFTER_S))
        _prune_prefect(pruned, cutoff)
        if not dry_run and not pruner.give_space_back():
            pruned.notes.append("A run is in progress, so the journal will reuse the space; prune again to shrink it.")
    return pruned


def _spent_result_files(pruner: JournalPruner, pruned_keys: set[str]) -> Iterator[Path]:
    horizon = pruner.horizon()
    for path in (home() / "results").glob("*"):
        if path.name in pruned_keys or (_changed_at(path) < horizon and not pruner.has_result(path.name)):
            yield path


def _prune_indexes(pruned: Pruned, cutoff: float) -> int:
    """An index holds nothing that its files do not. Opening one reads its summary, which marks it as used."""
    count = 0
    for folder in sorted((home() / "corpora").glob("*/")):
        lock, summary = folder.with_suffix(".lock"), folder / "summary.json"
        if max(_changed_at(folder), summary.stat().st_atime if summary.exists() else 0) < cutoff:
            with suppress(Timeout), nullcontext() if pruned.dry_run else FileLock(lock, timeout=0):
                count += _remove(pruned, [folder])
    return count


def _prune_prefect(pruned: Pruned, cutoff: float) -> None:
    if pruned.dry_run:
        pruned.notes.append("Prefect's history is pruned too; a dry run does not count it.")
        return
    pruned.counts["flow_runs"] = 0
    recorded = "SELECT 1 FROM runs WHERE flow_run_id IS NOT NULL AND started_at < ? LIMIT 1"
    if not journal().value(recorded, [cutoff]):  # No server is started for nothing.
        return
    try:
        pruned.counts["flow_runs"] = prune_history(datetime.fromtimestamp(cutoff, UTC))
    except SpadeworkError as error:
        pruned.notes.append(f"Prefect's history was not pruned: {error}")
    if pruned.counts["flow_runs"] and (path := default_folder() / DATABASE).exists():
        # If the server is busy with it, it reuses the space instead.
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def _remove(pruned: Pruned, paths: Iterable[Path]) -> int:
    count = 0
    for path in paths:
        with suppress(FileNotFoundError):
            pruned.bytes += sum(part.stat().st_size for part in (path.rglob("*") if path.is_dir() else [path]))
            if not pruned.dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            count += 1
    return count


def _changed_at(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return time.time()

"""Pruning the journal: the working data of finished runs, and the pages that nothing needs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from spadework.journal import Journal, batches, marks

WORKING_TABLES = ("results", "sources", "messages", "counters", "delivered")
BATCH = 200
DIGEST = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")
USE_NOTED_EVERY_S = 3600
"""`save_page` renews a page's `used_at` only this often."""
ENDED = "(status IN ('completed', 'cancelled') OR (kind IN ('search', 'fetch') AND status != 'running'))"
"""A lone search or fetch cannot be resumed. Any other failed or interrupted run can, at any age."""
OLD = (
    f"{ENDED} AND COALESCE(finished_at, started_at) < ? AND (job_id IS NULL OR job_id NOT IN "
    f"(SELECT run_id FROM runs WHERE run_id = job_id AND NOT {ENDED}))"
)


@dataclass
class JournalPruner:
    """Each batch is a transaction of its own, so that running jobs never wait long."""

    database: Journal
    cutoff: float
    dry_run: bool
    rows: Counter[str] = field(default_factory=Counter)
    bytes: int = 0
    _old: set[str] = field(default_factory=set)

    def horizon(self) -> float:
        """What was used since then stays: a run in progress may be using what no table lists yet."""
        started = self.database.value("SELECT MIN(started_at) FROM runs WHERE owner > ''")
        return min(self.cutoff, started - USE_NOTED_EVERY_S) if started else self.cutoff

    def prune_runs(self) -> Iterator[str]:
        """Yields the key of each result that goes."""
        self._old = {
            run_id for (run_id,) in self.database.execute(f"SELECT run_id FROM runs WHERE {OLD}", [self.cutoff])
        }
        for batch in batches(sorted(self._old), BATCH):
            still_old = f"SELECT run_id FROM runs WHERE run_id IN ({marks(batch)}) AND {ENDED}"
            with self.database.transaction():
                keys = self.database.execute(
                    f"SELECT key, LENGTH(value) FROM results WHERE run_id IN ({still_old})", batch
                )
                for table in WORKING_TABLES:
                    self._delete(table, f"run_id IN ({still_old})", batch)
                if not self.dry_run:  # With its steps gone, resuming it would pay for them again.
                    cancelled = f"status = 'cancelled' AND run_id IN ({marks(batch)})"
                    of_cancelled = f"run_id IN (SELECT run_id FROM runs WHERE {cancelled})"
                    self.database.execute(f"DELETE FROM responses WHERE {of_cancelled}", batch)
                    self.database.execute(f"UPDATE runs SET request = '' WHERE {cancelled}", batch)
            self.bytes += sum(size for _, size in keys)
            yield from (key for key, _ in keys)

    def has_result(self, key: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM results WHERE key = ?", [key]))

    def prune_pages(self) -> None:
        old = {
            digest
            for (digest,) in self.database.execute("SELECT digest FROM pages WHERE used_at < ?", [self.horizon()])
        }
        if old:
            old.difference_update(self._needed_pages())
        for batch in batches(sorted(old), BATCH):
            with self.database.transaction():
                # A run may have started since, and be using a page without renewing it.
                unused, values = f"digest IN ({marks(batch)}) AND used_at < ?", [*batch, self.horizon()]
                self.bytes += self.database.value(f"SELECT SUM(LENGTH(text)) FROM pages WHERE {unused}", values) or 0
                self._delete("pages", unused, values)

    def give_space_back(self) -> bool:
        """False if a run is in progress, which the rewrite would hold up. The space is then reused instead."""
        if self.database.value("SELECT COUNT(*) FROM runs WHERE owner > ''"):
            return False
        if self.database.shared:  # Waiting for a backup's lock would make every run wait too.
            self.database.execute(f"VACUUM (FULL, SKIP_LOCKED) pages, {', '.join(WORKING_TABLES)}")
        elif self.database.value("PRAGMA freelist_count"):
            self.database.execute("VACUUM")
            self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return True

    def _needed_pages(self) -> Iterator[str]:
        """Those that a remaining source or step's result names, which a sandbox's saved state is among."""
        kept = [
            run_id for (run_id,) in self.database.execute("SELECT run_id FROM results UNION SELECT run_id FROM sources")
        ]
        for run_id in set(kept) - (self._old if self.dry_run else set()):
            texts = "SELECT digest FROM sources WHERE run_id = ? UNION ALL SELECT value FROM results WHERE run_id = ?"
            for (text,) in self.database.execute(texts, [run_id, run_id]):
                yield from DIGEST.findall(text)

    def _delete(self, table: str, condition: str, values: Sequence[object]) -> None:
        self.rows[table] += self.database.value(f"SELECT COUNT(*) FROM {table} WHERE {condition}", values)
        if not self.dry_run:
            self.database.execute(f"DELETE FROM {table} WHERE {condition}", values)

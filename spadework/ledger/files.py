"""The ledger's files, and how to tell without DuckDB that one is up to date."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from spadework.errors import StorageError
from spadework.journal import Journal, journal
from spadework.settings import home

MIGRATIONS = Path(__file__).with_name("migrations")
KEYS: dict[str, tuple[str, ...]] = {
    "runs": ("run_id",),
    "calls": (),
    "items": ("job_id", "row_number"),
    "citations": (),
    "eval_results": ("job_id", "row_number"),
    "events": (),
}
"""The folded tables, with the columns that identify a row if rows change."""
COPY_ATTEMPTS = 3
_COPY = "import shutil, sys; any(not shutil.copyfile(*pair) for pair in zip(sys.argv[1::2], sys.argv[2::2]))"


def migrations() -> list[Path]:
    return sorted(MIGRATIONS.glob("*.sql"))


def newest(source: Journal) -> dict[str, int]:
    """Each table's last `seq`, all as of one moment."""
    [row] = source.execute("SELECT " + ", ".join(f"(SELECT COALESCE(MAX(seq), 0) FROM {name})" for name in KEYS))
    return dict(zip(KEYS, row, strict=True))


@dataclass(frozen=True, slots=True)
class LedgerFile:
    path: Path
    source: Journal

    @classmethod
    def of_home(cls) -> "LedgerFile":
        return cls(home() / "ledger.duckdb", journal())

    @property
    def standby(self) -> "LedgerFile":
        """A private copy, which takes the new rows while someone holds this file."""
        return LedgerFile(self.path.with_name("ledger-standby.db"), self.source)

    def lock(self) -> FileLock:
        """Spadework's own processes take turns at writing. Analysts know nothing of it."""
        return FileLock(self.path.with_name("ledger.lock"), poll_interval=0.01)

    def is_current(self) -> bool:
        return self._note("folded") == self._stamp(newest(self.source))

    def mark_folded(self, upto: dict[str, int]) -> None:
        self._beside("folded").write_text(self._stamp(upto))

    def is_copy_of(self, other: "LedgerFile") -> bool:
        return self.path.exists() and self._note("origin") == other._state()

    def copy_from(self, other: "LedgerFile") -> None:
        """Leaves no file if `other` cannot be read or never holds still; folding then starts from nothing."""
        for _ in range(COPY_ATTEMPTS):
            self.remove()
            before = other._state()
            paths = [
                path for pair in zip(other._parts(), self._parts(), strict=True) if pair[0].exists() for path in pair
            ]
            # Closing a file drops every lock that this process has on it, such as a notebook's own connection's.
            copied = subprocess.run([sys.executable, "-I", "-S", "-c", _COPY, *paths], capture_output=True)
            if copied.returncode == 0 and other._state() == before:
                self._beside("origin").write_text(before)
                return
        self.remove()

    def set_aside(self) -> None:
        """A damaged file may still hold something that the journal does not: users' own tables."""
        if self._is_public():
            for part, target in zip(self._parts(), self._aside("damaged")._parts(), strict=True):
                with suppress(FileNotFoundError):
                    part.replace(target)
        self.remove()

    def keep_earlier(self) -> None:
        if self._is_public():
            kept = self._aside("earlier")
            kept.copy_from(self)
            if not kept.path.exists():
                raise StorageError(f"The ledger ({self.path}) is another journal's and cannot be copied; move it away")
            kept._beside("origin").unlink()

    def kept_aside(self) -> list[Path]:
        return sorted(self.path.parent.glob("ledger-*.duckdb"))

    def remove(self) -> None:
        for path in (self._beside("folded"), self._beside("origin"), *self._parts()):
            path.unlink(missing_ok=True)

    def _is_public(self) -> bool:
        return self.path.suffix == ".duckdb"

    def _aside(self, reason: str) -> "LedgerFile":
        name = f"ledger-{reason}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.duckdb"
        return LedgerFile(self.path.with_name(name), self.source)

    def _parts(self) -> list[Path]:
        return [self.path, self._beside("wal")]

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self.path}.{suffix}")

    def _note(self, suffix: str) -> str | None:
        with suppress(OSError, ValueError):
            return self._beside(suffix).read_text()
        return None

    def _state(self) -> str:
        found = (part.stat() for part in self._parts() if part.exists())
        return str([(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in found])

    def _stamp(self, upto: dict[str, int]) -> str:
        return f"{self.source.identity} {len(migrations())} {upto} {self._state()}"

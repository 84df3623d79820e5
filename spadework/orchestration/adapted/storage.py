"""Where Prefect persists task results: in files in the home or, across machines, in the database that they share."""

from functools import cache
from pathlib import Path
from typing import Any

from prefect.filesystems import LocalFileSystem, WritableFileSystem

from spadework.journal.results import run_of_result, save_result, saved_result
from spadework.settings import home, settings


class JournalStorage(WritableFileSystem):
    """A record belongs to the run of the step whose key it has, and is pruned with it."""

    def read_path(self, path: str, **_: Any) -> bytes | None:  # type: ignore[override]
        record = saved_result(f"prefect:{path}")
        return None if record is None else record.encode()

    def write_path(self, path: str, content: bytes, **_: Any) -> None:  # type: ignore[override]
        save_result(f"prefect:{path}", run_of_result(path) or "", content.decode())

    def _resolve_path(self, path: str) -> None:
        """Prefect would otherwise take keys for paths below the working folder."""


def result_storage() -> WritableFileSystem:
    return _storage(None if settings().database_url else home())


@cache
def _storage(folder: Path | None) -> WritableFileSystem:
    return LocalFileSystem(basepath=str(folder / "results")) if folder else JournalStorage()

"""A job's rows: their keys in memory, and their texts on disk or in the journal."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Sequence
from typing import Protocol

from spadework.errors import StorageError
from spadework.journal import batches, journal, marks
from spadework.keys import digest


class Texts(Protocol):
    def texts(self, keys: Sequence[str]) -> dict[str, str]: ...


class Rows:
    """Filled once, in input order."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self.unusable: dict[str, str] = {}
        """Why a row can never be done, such as an empty cell."""
        self._spans: dict[str, tuple[int, int]] = {}
        self._size = 0
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, key: str, text: str) -> None:
        self.keys.append(key)
        if key not in self._spans:
            data = text.encode()
            try:
                if self._file.write(data) < len(data):
                    raise OSError("it is full")
            except OSError as error:
                raise StorageError(f"Cannot use the temporary folder: {error}. Free it, or set TMPDIR") from error
            self._spans[key] = (len(data), self._size)
            self._size += len(data)

    def add_unusable(self, reason: str) -> None:
        self.keys.append(key := digest(reason))
        self.unusable[key] = reason

    def distinct(self) -> list[str]:
        return list(self._spans)

    def fingerprint(self) -> str:
        """The same in any order."""
        hashed = hashlib.sha256()
        for key in sorted(self.keys):
            hashed.update(key.encode())
        return hashed.hexdigest()

    def texts(self, keys: Sequence[str]) -> dict[str, str]:
        return {key: os.pread(self._file.fileno(), *self._spans[key]).decode() for key in keys}


class SharedRows:
    """The rows that a job has left, as any process on its journal can read them."""

    def __init__(self, job_id: str) -> None:
        self._job_id = job_id

    def store(self, rows: Rows, keys: Sequence[str]) -> None:
        stored = set(self.keys())
        for batch in batches([(at, key) for at, key in enumerate(keys) if key not in stored]):
            texts = rows.texts([key for _, key in batch])
            journal().execute_many(
                "INSERT INTO job_inputs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(self._job_id, key, at, texts[key]) for at, key in batch],
            )

    def keys(self) -> list[str]:
        found = journal().execute("SELECT key FROM job_inputs WHERE job_id = ? ORDER BY position", [self._job_id])
        return [key for (key,) in found]

    def texts(self, keys: Sequence[str]) -> dict[str, str]:
        sql = f"SELECT key, text FROM job_inputs WHERE job_id = ? AND key IN ({marks(keys)})"
        return dict(journal().execute(sql, [self._job_id, *keys]))

    def discard(self) -> None:
        journal().execute("DELETE FROM job_inputs WHERE job_id = ?", [self._job_id])

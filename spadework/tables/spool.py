"""Rows kept in a nameless temporary file, to be read many times in flat memory."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from spadework.errors import StorageError

_BLOCK_BYTES = 1_000_000


class Spool:
    """Filled once, then read by any number of iterators and threads. A small table never touches the disk."""

    def __init__(self) -> None:
        self.count = 0
        self._file = tempfile.SpooledTemporaryFile(4 * _BLOCK_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._spans: list[tuple[int, int]] = []
        self._tail = bytearray()

    def add(self, row: Any) -> int:
        """Returns the row's size in bytes, which none of its strings can exceed in characters."""
        data = pickle.dumps(row)
        self._tail += data
        self.count += 1
        if len(self._tail) >= _BLOCK_BYTES:
            self._flush()
        return len(data)

    def _flush(self) -> None:
        try:
            self._spans.append((self._file.tell(), len(self._tail)))
            self._file.write(self._tail)
            self._file.flush()
        except OSError as error:
            raise StorageError(f"Cannot use the temporary folder: {error.strerror}. Free it, or set TMPDIR") from error
        self._tail.clear()

    def blocks(self) -> Iterator[list[Any]]:
        for start, size in self._spans:
            with self._lock:
                self._file.seek(start)
                data = self._file.read(size)
            yield _unpickled(data)
        if self._tail:
            yield _unpickled(bytes(self._tail))

    def __iter__(self) -> Iterator[Any]:
        for block in self.blocks():
            yield from block


def _unpickled(data: bytes) -> list[Any]:
    stream = io.BufferedReader(io.BytesIO(data), 1024)
    rows = []
    while stream.tell() < len(data):
        rows.append(pickle.load(stream))
    return rows

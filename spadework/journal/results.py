"""Step results and page texts."""

import hashlib
import time

from spadework.errors import StorageError
from spadework.journal.database import journal


def saved_result(key: str) -> str | None:
    value: str | None = journal().value("SELECT value FROM results WHERE key = ?", [key])
    return value


def run_of_result(key: str) -> str | None:
    run_id: str | None = journal().value("SELECT run_id FROM results WHERE key = ?", [key])
    return run_id


def save_result(key: str, run_id: str, value: str) -> None:
    journal().execute(
        "INSERT INTO results VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
        [key, run_id, value],
    )


def save_page(text: str) -> str:
    """Store a text once, however many runs read it, and return its digest."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    now = time.time()
    used_at = journal().value("SELECT used_at FROM pages WHERE digest = ?", [digest])
    if used_at is None or used_at < now - 3600:
        journal().execute(
            "INSERT INTO pages VALUES (?, ?, ?) ON CONFLICT (digest) DO UPDATE SET used_at = excluded.used_at",
            [digest, now, text],
        )
    return digest


def saved_page(digest: str) -> str:
    text: str | None = journal().value("SELECT text FROM pages WHERE digest = ?", [digest])
    if text is None:
        raise StorageError("A page that this run read has been pruned; ask again to research it afresh")
    return text

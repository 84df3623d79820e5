"""Messages between a run's agents. They are stored, so one that was pending at a crash is still delivered."""

from dataclasses import dataclass
from enum import StrEnum

from spadework.journal.database import journal


class MailKind(StrEnum):
    MESSAGE = "message"
    REPORT = "report"
    FAILURE = "failure"
    CANCEL = "cancel"


@dataclass(frozen=True, slots=True)
class Mail:
    position: int
    sender: str
    kind: MailKind
    text: str


def post(run_id: str, key: str, sender: str, recipient: str, kind: MailKind, text: str) -> None:
    """Posting the same key again does nothing."""
    with journal().transaction() as database:
        position = database.value("SELECT COUNT(*) + 1 FROM messages WHERE run_id = ?", [run_id])
        database.execute(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run_id, key) DO NOTHING",
            [run_id, key, position, recipient, sender, kind.value, text],
        )


def inbox(run_id: str, recipient: str, after: int) -> list[Mail]:
    rows = journal().execute(
        "SELECT position, sender, kind, text FROM messages "
        "WHERE run_id = ? AND recipient = ? AND position > ? ORDER BY position",
        [run_id, recipient, after],
    )
    return [Mail(position, sender, MailKind(kind), text) for position, sender, kind, text in rows]


def failures(run_id: str) -> dict[str, str]:
    """Why each agent that failed did so."""
    return dict(journal().execute("SELECT sender, text FROM messages WHERE run_id = ? AND kind = 'failure'", [run_id]))

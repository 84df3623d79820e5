"""Limits that several agents draw on: steps, tool calls, children."""

from spadework.journal.database import journal


def used(run_id: str, name: str) -> int:
    return int(journal().value("SELECT used FROM counters WHERE run_id = ? AND name = ?", [run_id, name]) or 0)


def take(run_id: str, name: str, wanted: int, limit: int) -> int:
    """Grant as much as is left. Save the grant in the same transaction, so that a resumed run does not take again."""
    with journal().transaction() as database:
        granted = max(min(wanted, limit - used(run_id, name)), 0)
        database.execute(
            "INSERT INTO counters VALUES (?, ?, ?) "
            "ON CONFLICT (run_id, name) DO UPDATE SET used = counters.used + excluded.used",
            [run_id, name, granted],
        )
        return granted


def total(run_id: str, suffix: str) -> int:
    rows = journal().execute("SELECT name, used FROM counters WHERE run_id = ?", [run_id])
    return sum(count for name, count in rows if name.endswith(suffix))

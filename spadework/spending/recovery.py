"""Freeing what dead processes held, and what an outage kept this one from freeing."""

from pydantic import TypeAdapter

from spadework.journal import journal
from spadework.journal.owed import catch_up
from spadework.journal.owners import dead_owners
from spadework.journal.runs import RunStatus, select_runs, update_run
from spadework.spending.budget import CallStatus, Reservation, settle


def recover() -> None:
    """Their calls in flight become `uncertain`, their runs `interrupted`, and their rows free for others."""
    catch_up()
    for owner in dead_owners():
        abandon(owner, "The process ended while the call was in flight")


def abandon(owner: str, reason: str) -> None:
    reservations = TypeAdapter(Reservation)
    with journal().transaction() as database:
        for (stored,) in database.execute("SELECT reservation FROM reservations WHERE owner = ?", [owner]):
            settle(reservations.validate_json(stored), CallStatus.UNCERTAIN, error=reason, timed=False)
        for run in select_runs("owner = ?", [owner]):
            update_run(run.run_id, status=RunStatus.INTERRUPTED, owner=None)
        for table in ("holds", "claims", "owners"):
            database.execute(f"DELETE FROM {table} WHERE owner = ?", [owner])

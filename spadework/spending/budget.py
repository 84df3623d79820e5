"""Caps, reservations and the record of each call. All of it lives in the journal, so it holds across processes."""

import time
from dataclasses import dataclass
from enum import StrEnum
from uuid import uuid4

import orjson

from spadework.errors import OverBudget
from spadework.journal import journal, marks, next_seq
from spadework.journal.owed import owed_if_it_fails
from spadework.journal.owners import this_process
from spadework.spending.money import format_usd, to_usd


class CallStatus(StrEnum):
    OK = "ok"
    ERROR = "error"
    UNCERTAIN = "uncertain"
    """Sent, with no reply seen. Its worst case counts against the caps, but not in the ledger's costs."""


@dataclass(frozen=True, slots=True)
class Account:
    """Who pays for a call, and how the ledger labels it."""

    run_id: str
    scopes: tuple[str, ...]
    """Every budget above the call, outermost first: job, request, agent."""
    job_id: str | None = None
    effort: str | None = None
    agent: str | None = None
    step: int | None = None
    skill: str | None = None
    tool: str | None = None
    purpose: str | None = None
    keep_nanos: int = 0
    """What the call must leave unspent, so that answers can still be written."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Cached tokens are part of the input, and reasoning tokens part of the output."""

    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Reservation:
    call_id: str
    account: Account
    kind: str
    model: str | None
    nanos: int
    started_at: float


NO_USAGE = Usage()
_RECORDED = "SELECT 1 FROM calls WHERE run_id = ? AND started_at = ? AND status = ? AND latency_ms IS NOT NULL"


def set_cap(scope: str, cap_nanos: int) -> None:
    """Open a budget or change its cap. What it has spent stays."""
    journal().execute(
        "INSERT INTO budgets (scope, cap_nanos) VALUES (?, ?) "
        "ON CONFLICT (scope) DO UPDATE SET cap_nanos = excluded.cap_nanos",
        [scope, cap_nanos],
    )


def spent_nanos(scope: str) -> int:
    return int(journal().value("SELECT spent_nanos FROM budgets WHERE scope = ?", [scope]) or 0)


def room_nanos(account: Account) -> int:
    """What the tightest cap has left, apart from calls in flight."""
    return _room(account)[0]


def reserve(account: Account, kind: str, model: str | None, least_nanos: int, most_nanos: int) -> Reservation | None:
    """Reserve as much of `most_nanos` as the caps have left. None means: wait for calls in flight to settle."""
    owner = this_process()
    with journal().transaction() as database:
        room, free = _room(account) if most_nanos else (0, 0)
        if room < least_nanos:
            worst, left = format_usd(to_usd(least_nanos)), format_usd(to_usd(max(room, 0)))
            raise OverBudget(f"The next {kind} call could cost {worst}, and the cap has {left} left for it")
        nanos = min(most_nanos, room)
        if free < nanos:
            return None
        reservation = Reservation(uuid4().hex, account, kind, model, nanos, time.time())
        _move(account, reserved=nanos, spent=0)
        database.execute(
            "INSERT INTO reservations VALUES (?, ?, ?)",
            [reservation.call_id, owner, orjson.dumps(reservation).decode()],
        )
        return reservation


@owed_if_it_fails
def settle(
    reservation: Reservation,
    status: CallStatus,
    *,
    usage: Usage = NO_USAGE,
    cost_nanos: int = 0,
    error: str | None = None,
    timed: bool = True,
) -> None:
    account = reservation.account
    latency_ms = round((time.time() - reservation.started_at) * 1000) if timed else None
    with journal().transaction() as database:
        # Gone if this process was presumed dead, and then its worst case has been charged already.
        if database.execute("DELETE FROM reservations WHERE call_id = ? RETURNING 1", [reservation.call_id]):
            spent = reservation.nanos if status is CallStatus.UNCERTAIN else cost_nanos
            _move(account, reserved=-reservation.nanos, spent=spent)
        elif database.value(_RECORDED, [account.run_id, reservation.started_at, status.value]):
            return  # An earlier try was committed, and its reply lost.
        database.execute(
            f"INSERT INTO calls VALUES ({next_seq('calls')}{', ?' * 21})",
            [
                *(account.run_id, account.job_id, account.effort, account.agent, account.step, account.skill),
                *(account.tool, account.purpose, reservation.kind, reservation.model),
                *(usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens),
                *(usage.output_tokens, usage.reasoning_tokens),
                *(cost_nanos, reservation.nanos, latency_ms, status.value, error, reservation.started_at),
            ],
        )


def hold(scope: str, parent: str) -> bool:
    """Set aside all that `scope` has left out of its parent's cap, so that a row that starts never has to hurry.

    False means: wait for other holds to be released.
    """
    owner = this_process()
    left = "SELECT cap_nanos - spent_nanos FROM budgets WHERE scope = ?"
    with journal().transaction() as database:
        wanted, room = max(database.value(left, [scope]), 0), database.value(left, [parent])
        held = database.value(
            "SELECT SUM(cap_nanos - spent_nanos) FROM holds JOIN budgets USING (scope) "
            "WHERE parent = ? AND scope != ? AND cap_nanos > spent_nanos",
            [parent, scope],
        )
        if wanted > room:
            worst, remaining = format_usd(to_usd(wanted)), format_usd(to_usd(max(room, 0)))
            raise OverBudget(f"A row could cost {worst}, and the job's cap has {remaining} left")
        if wanted > room - int(held or 0):
            return False
        database.execute("INSERT INTO holds VALUES (?, ?, ?) ON CONFLICT (scope) DO NOTHING", [scope, parent, owner])
        return True


@owed_if_it_fails
def release(scope: str) -> None:
    journal().execute("DELETE FROM holds WHERE scope = ?", [scope])


def _room(account: Account) -> tuple[int, int]:
    [(room, free, count)] = journal().execute(
        "SELECT MIN(cap_nanos - spent_nanos), MIN(cap_nanos - spent_nanos - reserved_nanos), COUNT(*) "
        f"FROM budgets WHERE scope IN ({marks(account.scopes)})",
        account.scopes,
    )
    if count < len(account.scopes):
        raise LookupError(f"A budget among {account.scopes} has no cap")
    return room - account.keep_nanos, free - account.keep_nanos


def _move(account: Account, *, reserved: int, spent: int) -> None:
    if reserved or spent:
        journal().execute(
            "UPDATE budgets SET reserved_nanos = reserved_nanos + ?, spent_nanos = spent_nanos + ? "
            f"WHERE scope IN ({marks(account.scopes)})",
            [reserved, spent, *account.scopes],
        )

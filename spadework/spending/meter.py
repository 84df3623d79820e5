"""The one path of every outside call: wait at the gate, reserve, send, settle, and retry what may pass."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Generic, TypeVar

from spadework.errors import CallError, Throttled, TransientError
from spadework.journal import journal
from spadework.redaction import redact
from spadework.spending.budget import NO_USAGE, Account, CallStatus, Reservation, Usage, reserve, settle
from spadework.spending.gate import Gate
from spadework.spending.recovery import recover

T = TypeVar("T")

MOST_FAILURES = 4
MOST_THROTTLES = 10
LONGEST_WAIT_S = 300
FIRST_BACKOFF_S = 0.25
LONGEST_BACKOFF_S = 20


@dataclass(frozen=True, slots=True)
class Call(Generic[T]):
    kind: str
    model: str | None
    """The model, or the search provider."""
    gate: Gate
    send: Callable[[int], Awaitable[T]]
    """One attempt, which must cost no more than the nanos that it is given."""
    least_nanos: int = 0
    most_nanos: int = 0
    tokens: int = 0
    bill: Callable[[T], tuple[Usage, int]] | None = None
    """The usage and cost of a result. Without it, a call costs what was reserved."""


async def metered(account: Account, call: Call[T], on_settle: Callable[[T], None] | None = None) -> T:
    """`on_settle` runs in the transaction that records the cost, so no crash can part a paid result from its bill."""
    failures = throttles = 0
    while True:
        try:
            return await _attempt(account, call, on_settle, throttles)
        except Throttled as error:
            throttles += 1
            if throttles >= MOST_THROTTLES or (error.retry_after_s or 0) > LONGEST_WAIT_S:
                raise
        except TransientError as error:
            failures += 1
            if failures >= MOST_FAILURES or (error.retry_after_s or 0) > LONGEST_WAIT_S:
                raise
            await asyncio.sleep(error.retry_after_s or _backoff_s(failures))


async def _attempt(account: Account, call: Call[T], on_settle: Callable[[T], None] | None, throttles: int) -> T:
    await call.gate.enter(call.tokens)
    succeeded = False
    try:
        reservation = await _reserve(account, call)
        result = await _send(call, reservation)
        usage, cost_nanos = call.bill(result) if call.bill else (NO_USAGE, reservation.nanos)
        _settle_with(result, on_settle, lambda: settle(reservation, CallStatus.OK, usage=usage, cost_nanos=cost_nanos))
        succeeded = True
        return result
    except Throttled as error:
        if (wait_s := error.retry_after_s or _backoff_s(throttles + 1)) <= LONGEST_WAIT_S:
            call.gate.pause(wait_s)
        raise
    finally:
        call.gate.leave(succeeded=succeeded)


def _settle_with(result: T, on_settle: Callable[[T], None] | None, record_bill: Callable[[], None]) -> None:
    try:
        with journal().transaction():
            record_bill()
            if on_settle:
                on_settle(result)
    except Exception:
        record_bill()  # The call was paid for, even though its result could not be kept.
        raise


async def _send(call: Call[T], reservation: Reservation) -> T:
    try:
        return await call.send(reservation.nanos)
    except CallError as error:
        error.args = (redact(" ".join(str(error).split()))[:600],)
        settle(reservation, CallStatus.UNCERTAIN if error.maybe_billed else CallStatus.ERROR, error=str(error))
        raise error from None  # The SDK's own error may hold the key, and Prefect logs whole tracebacks.
    except BaseException:
        settle(reservation, CallStatus.UNCERTAIN, error="The call was stopped while in flight")
        raise


async def _reserve(account: Account, call: Call[T]) -> Reservation:
    """When calls in flight hold the rest of a cap, waiters queue, and only the first of them polls."""
    async with _queue(account.scopes):
        recovered_at = time.monotonic()
        for attempt in count():
            if reservation := reserve(account, call.kind, call.model, call.least_nanos, call.most_nanos):
                return reservation
            await asyncio.sleep(min(0.002 * (attempt + 1), 0.05))
            if time.monotonic() - recovered_at > 1:
                recover()
                recovered_at = time.monotonic()
    raise AssertionError("unreachable")


@lru_cache(maxsize=1024)
def _queue(scopes: tuple[str, ...]) -> asyncio.Lock:
    return asyncio.Lock()


def _backoff_s(failures: int) -> float:
    return min(FIRST_BACKOFF_S * 2.0**failures, LONGEST_BACKOFF_S) * random.uniform(0.75, 1)

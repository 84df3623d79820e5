"""Telling a client's retry from a second, equal request.

With an `Idempotency-Key` that is exact. The official SDK sends none, only a count of its retries.
"""

from collections.abc import Container

from cachetools import TTLCache

from spadework.server.store import Attempt, earlier_attempts, run_with_key

REMEMBERED_REFUSALS = 10_000
REFUSAL_REMEMBERED_S = 60


class Retries:
    """Not safe for several threads at once."""

    def __init__(self) -> None:
        self._expected: TTLCache[tuple[str, int], int] = TTLCache(REMEMBERED_REFUSALS, REFUSAL_REMEMBERED_S)

    def refused(self, attempt: Attempt) -> None:
        """This attempt started nothing, so the next one must not be handed the run of an equal request."""
        if not attempt.idempotency_key:
            key = (attempt.fingerprint, attempt.number + 1)
            self._expected[key] = self._expected.get(key, 0) + 1

    def run_of(self, attempt: Attempt, watched: Container[str]) -> str | None:
        """The run that an earlier attempt started. `watched` holds the runs whose client is still connected."""
        if attempt.idempotency_key:
            return run_with_key(attempt)
        if self._expected.get(key := (attempt.fingerprint, attempt.number)):
            self._expected[key] -= 1
            return None
        # A reply that was sent can still have been lost, and a proxy can hide that a client has left.
        candidates = earlier_attempts(attempt) if attempt.number else []
        likeliest = min(candidates, key=lambda row: (-row[1], row[2], row[0] in watched), default=None)
        return likeliest[0] if likeliest else None

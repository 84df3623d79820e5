"""A provider's gate: its rates, the pause that every call shares after a 429, and a concurrency that adapts."""

import asyncio
import math
import time
from collections import deque
from functools import lru_cache

from spadework.journal import Journal, journal
from spadework.settings import Rate, settings

RECOVERY_PER_SUCCESS = 0.25
PAUSE_CHECK_S = 0.1


class Gate:
    """Lives on the I/O loop. Rates and pauses are kept in the journal, so they hold across processes and machines."""

    def __init__(self, database: Journal, provider: str, requests_per_s: float | None, most: int | None) -> None:
        self._database = database
        self._provider = provider
        self._requests_per_s = requests_per_s
        self._most = most or math.inf
        self._limit: float = self._most
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        self._checked_at = 0.0
        self.rate: Rate | None = None
        """Set by a job's options. It replaces the `rates` setting."""

    async def enter(self, tokens: int) -> None:
        while self._in_flight >= self._limit:
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            try:
                await turn
            except asyncio.CancelledError:
                self._wake()
                raise
        self._in_flight += 1
        try:
            await self._wait_for_slot(tokens)
        except BaseException:
            self.leave(succeeded=False)
            raise

    def leave(self, *, succeeded: bool) -> None:
        self._in_flight -= 1
        if succeeded:
            self._limit = min(self._limit + RECOVERY_PER_SUCCESS, self._most)
        self._wake()

    def pause(self, seconds: float) -> None:
        now = time.time()
        if now >= self._paused_until:  # Calls that were already in flight report the same throttling.
            self._limit = max(1, min(self._limit, self._in_flight) / 2)
        self._paused_until = max(self._paused_until, now + seconds)
        self._database.execute(
            "INSERT INTO gates (provider, paused_until) VALUES (?, ?) ON CONFLICT (provider) DO UPDATE "
            "SET paused_until = excluded.paused_until WHERE gates.paused_until < excluded.paused_until",
            [self._provider, self._paused_until],
        )

    def _wake(self) -> None:
        free = self._limit - self._in_flight
        while self._waiting and free > 0:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                free -= 1

    async def _wait_for_slot(self, tokens: int) -> None:
        while True:
            while (pause_s := self._pause_left_s()) > 0:
                await asyncio.sleep(pause_s)
            if not (interval_s := self._interval_s(tokens)):
                return
            await asyncio.sleep(self._book(interval_s))
            if self._pause_left_s() <= 0:
                return

    def _pause_left_s(self) -> float:
        now = time.time()
        if now - self._checked_at > PAUSE_CHECK_S:
            self._checked_at = now
            shared = self._database.value("SELECT paused_until FROM gates WHERE provider = ?", [self._provider])
            self._paused_until = max(self._paused_until, shared or 0)
        return self._paused_until - now

    def _interval_s(self, tokens: int) -> float:
        if (rate := self.rate or settings().rates.get(self._provider)) is None:
            return 1 / self._requests_per_s if self._requests_per_s else 0
        return 60 * max(1 / (rate.requests_per_minute or math.inf), tokens / (rate.tokens_per_minute or math.inf))

    def _book(self, interval_s: float) -> float:
        """Take the provider's next free slot, and return the wait for it."""
        with self._database.transaction() as database:
            now = time.time()
            slot = max(now, database.value("SELECT next_at FROM gates WHERE provider = ?", [self._provider]) or 0)
            database.execute(
                "INSERT INTO gates (provider, next_at) VALUES (?, ?) "
                "ON CONFLICT (provider) DO UPDATE SET next_at = excluded.next_at",
                [self._provider, slot + interval_s],
            )
        return float(slot - now)


def gate_for(provider: str, requests_per_s: float | None = None, most_at_once: int | None = None) -> Gate:
    return _gate(journal(), provider, requests_per_s, most_at_once)


_gate = lru_cache(maxsize=4096)(Gate)

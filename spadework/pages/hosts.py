"""Good manners: a request rate for each host, and its robots.txt."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from yarl import URL

from spadework.errors import CallError
from spadework.pages.identity import ROBOT_NAME
from spadework.settings import settings

if TYPE_CHECKING:
    from protego import Protego

_RULES_KEPT_S = 3600
_HOSTS_KEPT = 2000


@dataclass
class _Robots:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    outcome: "Protego | CallError | None" = None
    expires: float = 0


@dataclass
class Host:
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _last_request: float = float("-inf")
    _robots: dict[tuple[str, int | None, bool], _Robots] = field(default_factory=dict)

    async def wait_turn(self) -> None:
        async with self._turn:
            await asyncio.sleep(max(0, self._last_request + 1 / settings().host_requests_per_s - time.monotonic()))
            self._last_request = time.monotonic()

    async def require_permission(self, url: URL, private: bool, fetch: Callable[[], Awaitable[str]]) -> None:
        """`private` keeps what was learnt on an open connection apart from what a guarded one may know."""
        from protego import Protego

        robots = self._robots.setdefault((url.scheme, url.port, private), _Robots())
        asked = time.monotonic()
        async with robots.lock:
            if asked >= robots.expires:
                try:
                    robots.outcome = await asyncio.to_thread(Protego.parse, await fetch())
                    robots.expires = time.monotonic() + _RULES_KEPT_S
                except CallError as error:
                    # Those who queued behind a dead host share its failure; a retry asks again.
                    robots.outcome, robots.expires = error, time.monotonic()
        if isinstance(robots.outcome, CallError):
            raise robots.outcome
        if robots.outcome and not robots.outcome.can_fetch(str(url), ROBOT_NAME):
            raise CallError(f"The robots.txt of {url.host} forbids fetching {url.raw_path_qs}")


def host_of(url: URL) -> Host:
    return _host_named((url.raw_host or "").rstrip("."))


@lru_cache(_HOSTS_KEPT)
def _host_named(name: str) -> Host:
    return Host()

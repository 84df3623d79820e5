"""Writes that free what this process holds. Nobody else will while it lives, so an outage must only delay them."""

from collections import deque
from collections.abc import Callable
from functools import partial, wraps
from typing import ParamSpec

from spadework.errors import StorageError
from spadework.journal.database import Journal, journal

P = ParamSpec("P")

_owed: deque[tuple[Journal, Callable[[], None]]] = deque()


def owed_if_it_fails(write: Callable[P, None]) -> Callable[P, None]:
    """It still raises. Inside a wider transaction nothing is owed, as a part of that must not be made alone."""

    @wraps(write)
    def attempt(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            write(*args, **kwargs)
        except StorageError:
            if not journal().in_transaction():
                _owed.append((journal(), partial(write, *args, **kwargs)))
            raise

    return attempt


def catch_up() -> None:
    """Make the writes that are owed, oldest first."""
    while True:
        try:
            database, write = _owed.popleft()
        except IndexError:
            return
        try:
            if database is journal():
                with database.transaction():
                    write()
        except StorageError:
            _owed.appendleft((database, write))
            raise

"""Stops a screening job whose rows hold nothing to screen, such as a list of bare names."""

import asyncio
from collections.abc import Iterable
from itertools import islice

import orjson

from spadework.jobs.checkpoints import Checkpoint

TRIAL_ROWS = 20
ENOUGH_FILLED = 2
SUGGESTION = (
    "The first rows came back almost all null. `screen` reads only the text that it is given; to look things up, use "
    "`spadework bulk`. If nulls are what you expect, add --allow-nulls"
)


class NullGuard:
    """Only the first rows start, until they show that the rest are worth paying for. It lives on the I/O loop."""

    def __init__(self, earlier: Iterable[Checkpoint], *, active: bool) -> None:
        self._nulls, self._filled, self._on_trial = 0, 0 if active else ENOUGH_FILLED, 0
        self._changed = asyncio.Event()
        for saved in earlier:
            self.count_saved(saved)

    @property
    def tripped(self) -> bool:
        return self._filled < ENOUGH_FILLED and self._nulls > TRIAL_ROWS - ENOUGH_FILLED

    async def admit(self) -> bool:
        """Whether the row is one of the trial's. If so, call `leave` when it is over."""
        while self._filled < ENOUGH_FILLED and not self.tripped:
            if self._nulls + self._filled + self._on_trial < TRIAL_ROWS:
                self._on_trial += 1
                return True
            self._changed.clear()
            await self._changed.wait()
        return False

    def leave(self) -> None:
        self._on_trial -= 1
        self._changed.set()

    def count(self, *, all_null: bool) -> None:
        self._nulls += all_null
        self._filled += not all_null

    def count_saved(self, saved: Checkpoint) -> None:
        self.count(all_null=_is_null(saved.value))


def came_back_null(values: Iterable[str | None]) -> list[str]:
    """A note for a job that was too short to be stopped."""
    first = list(islice(filter(None, values), TRIAL_ROWS))
    return [SUGGESTION] if len(first) > 1 and all(map(_is_null, first)) else []


def _is_null(value: str) -> bool:
    return all(fact is None for fact, _ in orjson.loads(value).values())

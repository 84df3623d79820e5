"""Watching and stopping work from outside."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from spadework import ioloop
from spadework.errors import SpadeworkError
from spadework.journal.events import EventType

T = TypeVar("T")
Listener = Callable[[str, int, EventType, Mapping[str, Any]], None]
"""Takes an event's agent, step, type and data."""


class Interrupted(SpadeworkError):
    """Stopped, to be resumed later."""


class Cancelled(SpadeworkError):
    """Stopped for good."""


class TimeUp(SpadeworkError):
    """A deadline passed."""


class Control:
    """Stopping one also stops those made from it with `child`, and ends their calls in flight."""

    def __init__(self, on_event: Listener | None = None, notify: Callable[[str], None] | None = None) -> None:
        self.on_event = on_event
        self.notify = notify or (lambda message: None)
        """Takes a line for the user, such as "Resuming run …"."""
        self.reason: BaseException | None = None
        self._lock = threading.Lock()
        self._parent: Control | None = None
        self._children: set[Control] = set()
        self._tasks: set[asyncio.Task[Any]] = set()

    def child(self) -> "Control":
        """Call `detach` on it when its work is over."""
        child = Control(self.on_event, self.notify)
        with self._lock:
            child.reason, child._parent = self.reason, self
            self._children.add(child)
        return child

    def detach(self) -> None:
        if self._parent:
            with self._parent._lock:
                self._parent._children.discard(self)

    def stop(self, reason: BaseException) -> None:
        """Every wait under this control raises `reason`. Safe from any thread."""
        with self._lock:
            if self.reason:
                return
            # A KeyboardInterrupt raised in a task would end the I/O loop itself.
            self.reason = reason = reason if isinstance(reason, Exception) else Interrupted("Interrupted")
            children, tasks = list(self._children), list(self._tasks)
        for task in tasks:
            task.get_loop().call_soon_threadsafe(task.cancel)
        for child in children:
            child.stop(reason)

    def check(self) -> None:
        if self.reason:
            raise self.reason

    def wait(self, coroutine: Coroutine[Any, Any, T], deadline: float | None = None) -> T:
        """Run it on the I/O loop until `deadline`, a `time.monotonic()` value."""
        return ioloop.run(self.guard(coroutine, deadline))

    async def guard(self, coroutine: Coroutine[Any, Any, T], deadline: float | None = None) -> T:
        task = asyncio.current_task()
        assert task
        with self._lock:
            self._tasks.add(task)
        timeout = asyncio.timeout(None if deadline is None else deadline - time.monotonic())
        try:
            self.check()
            if deadline is not None and time.monotonic() >= deadline:
                raise TimeUp("The time limit was reached")
            async with timeout:
                return await coroutine
        except asyncio.CancelledError:
            self.check()
            raise
        except TimeoutError:
            if timeout.expired():
                raise TimeUp("The time limit was reached") from None
            raise
        finally:
            coroutine.close()
            with self._lock:
                self._tasks.discard(task)

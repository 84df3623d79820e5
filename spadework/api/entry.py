"""What every call into Spadework does first and last, and how a function gets its async form."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, ParamSpec, TypeVar

from spadework.agent.control import Control, Interrupted
from spadework.orchestration.runtime import in_thread
from spadework.settings import reload_settings
from spadework.spending.recovery import recover

P = ParamSpec("P")
R = TypeVar("R")

_control: ContextVar[Control | None] = ContextVar("spadework_control", default=None)


@contextmanager
def controlled_by(control: Control) -> Iterator[Control]:
    """API calls made inside report to this control, and stop with it."""
    token = _control.set(control)
    try:
        yield control
    finally:
        _control.reset(token)


@contextmanager
def entered() -> Iterator[Control]:
    """See the current settings and free what dead processes held. Afterwards, bring the ledger up to date."""
    from spadework.ledger import fold_quietly

    reload_settings()
    recover()
    try:
        yield _control.get() or Control()
    finally:
        fold_quietly()


def async_form(function: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    """The same function on its own thread. Cancelling the caller interrupts the work, which can be resumed."""

    @functools.wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> R:
        control = (_control.get() or Control()).child()
        context = copy_context()
        context.run(_control.set, control)
        try:
            return await asyncio.wrap_future(in_thread(lambda: context.run(function, *args, **kwargs)))
        except asyncio.CancelledError:
            control.stop(Interrupted("The caller was cancelled"))
            raise
        finally:
            control.detach()

    return call

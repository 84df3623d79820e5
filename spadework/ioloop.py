"""One event loop per process, on its own thread. It owns every HTTP connection.

Prefect runs each mapped task on another thread, and an async client cannot be shared between loops. So tasks are
synchronous and hand their I/O to this loop.
"""

import asyncio
import threading
from collections.abc import Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="spadework-io", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loop)


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from any other thread. An interrupted wait cancels it."""
    future = submit(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()


async def gather(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Results in order. The first exception, such as a bad key, ends the rest before it is raised as it is."""
    tasks = [asyncio.ensure_future(coroutine) for coroutine in work]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise

"""Waiting for a run on a client's behalf, with or without a stream."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, suppress

import orjson
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from spadework.server.errors import bad_parameter
from spadework.server.runner import Runner, stopping
from spadework.server.store import response_of, update_response
from spadework.server.transcript import Json, Transcript, whole

POLL_S = 2
"""A run that another process owns wakes nobody here."""
KEEP_ALIVE = b": waiting\n\n"


async def finished(runner: Runner, run_id: str, request: Request) -> Json:
    async with aclosing(_changes(runner, run_id, request)) as changes:
        async for _ in changes:
            if final := await run_in_threadpool(_delivered, runner, run_id):
                return final
    raise stopping()  # Or the client has gone, and nobody reads this.


async def streamed(runner: Runner, run_id: str, request: Request, after: int = -1) -> StreamingResponse:
    transcript = Transcript(run_id)

    def read() -> list[Json]:
        return transcript.read(runner.wanted(response_of(run_id)))

    first = await run_in_threadpool(read)
    if after >= transcript.count:
        raise bad_parameter("starting_after", f"the last event so far is number {transcript.count - 1}")
    await run_in_threadpool(update_response, run_id, delivered=1)

    async def chunks() -> AsyncIterator[bytes]:
        yield _encoded(first[after + 1 :])
        async with aclosing(_changes(runner, run_id, request)) as changes:
            async for _ in changes:
                if not transcript.final:
                    yield _encoded(await run_in_threadpool(read))
                if transcript.final:
                    return
        yield b"event: error\n" + _encoded([{"type": "error", "sequence_number": transcript.count} | stopping().body])

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(chunks(), media_type="text/event-stream", headers=headers)


def _delivered(runner: Runner, run_id: str) -> Json | None:
    if not (response := runner.wanted(response_of(run_id))).is_over:
        return None
    update_response(run_id, delivered=1)
    return whole(response)


async def _changes(runner: Runner, run_id: str, request: Request) -> AsyncGenerator[None, None]:
    """Yields whenever the run may have moved on, until the client leaves or the server stops."""
    loop, news = asyncio.get_running_loop(), asyncio.Event()
    left = asyncio.ensure_future(_disconnection(request))
    left.add_done_callback(lambda _: news.set())

    def wake() -> None:
        loop.call_soon_threadsafe(news.set)

    try:
        with runner.watched(run_id, wake):
            while not left.done():
                is_last = runner.stopping
                news.clear()
                yield
                if is_last:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_S):
                        await news.wait()
    finally:
        left.cancel()


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _encoded(events: Iterable[Json]) -> bytes:
    return b"".join(b"data: " + orjson.dumps(event) + b"\n\n" for event in events) or KEEP_ALIVE

"""An HTTP server on loopback, on its own thread."""

import asyncio
import threading
from contextlib import contextmanager

from aiohttp import web


@contextmanager
def serving(handler):
    """Send every request to an aiohttp handler, and yield the base URL."""
    loop = asyncio.new_event_loop()
    app = web.Application(client_max_size=2**28)
    app.router.add_route("*", "/{path:.*}", handler)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(_shut_down(runner), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


async def _shut_down(runner):
    await runner.cleanup()
    stalled = asyncio.all_tasks() - {asyncio.current_task()}
    for task in stalled:
        task.cancel()
    await asyncio.gather(*stalled, return_exceptions=True)

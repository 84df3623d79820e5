"""Serve Prefect's API and UI until nobody needs them."""

import gc
import socket
import time
from dataclasses import replace
from pathlib import Path

import uvicorn
from prefect.server.api.server import create_app

from spadework.orchestration import database
from spadework.orchestration.record import Server, database_id, has_users, read_record, write_record


class _Host(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, folder: Path, record: Server, idle_s: float) -> None:
        super().__init__(config)
        self._folder = folder
        self._record = record
        self._idle_s = idle_s
        self._requests = 0
        self._last_used = time.monotonic()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await database.prepare(self._folder)
        self._record = replace(self._record, database=database_id(self._folder))
        await super().startup(sockets)
        gc.freeze()
        gc.set_threshold(20_000)  # Requests make many short-lived objects and few cycles.
        gc.enable()
        self._last_used = time.monotonic()
        self._publish(ready=self.started)

    async def on_tick(self, counter: int) -> bool:
        """Uvicorn calls this ten times a second, and stops when it returns true."""
        return await super().on_tick(counter) or (counter % 5 == 0 and (self._is_orphaned() or self._retire_if_idle()))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if not self._is_replaced():
            self._publish(ready=False)
        await super().shutdown(sockets)

    def _publish(self, *, ready: bool) -> None:
        write_record(self._folder, replace(self._record, ready=ready))

    def _is_replaced(self) -> bool:
        record = read_record(self._folder)
        return record is None or record.process != self._record.process

    def _is_orphaned(self) -> bool:
        deleted = database_id(self._folder) != self._record.database
        return deleted or self._is_replaced() or database.is_damaged(self._folder)

    def _retire_if_idle(self) -> bool:
        if has_users(self._folder) or self._requests != self.server_state.total_requests:
            self._requests, self._last_used = self.server_state.total_requests, time.monotonic()
        if time.monotonic() - self._last_used < self._idle_s:
            return False
        # A user registers and then reads the record. Doing it the other way round here, one of us sees the other.
        self._publish(ready=False)
        if has_users(self._folder):
            self._last_used = time.monotonic()
            self._publish(ready=True)
            return False
        return True


def host(folder: Path, record: Server, listener: socket.socket, idle_s: float) -> None:
    config = uvicorn.Config(
        create_app(),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=60,  # Longer than clients keep a connection, so that none is closed under a request.
        timeout_graceful_shutdown=2,
    )
    _Host(config, folder, record, idle_s).run([listener])

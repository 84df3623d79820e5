"""The server's life: its checks, its socket, its chores and its end."""

import asyncio
import logging
import socket
import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING

import uvicorn

from spadework.agent.plan import Plan
from spadework.errors import InputError, SpadeworkError
from spadework.ledger import keep_folding
from spadework.orchestration.runtime import Notify, client, start_early
from spadework.server.access import Key, server_key
from spadework.server.policy import Policy
from spadework.spending.money import format_usd
from spadework.tokens import count_tokens

if TYPE_CHECKING:
    from spadework.server.runner import Runner

BACKLOG = 2048
TEND_EVERY_S = 1
CLOSE_WITHIN_S = 5
KEEP_ALIVE_S = 75
"""Longer than clients keep an idle connection, so that none is closed under a request."""

log = logging.getLogger(__name__)


def serve(policy: Policy, *, host: str, port: int, concurrency: int, notify: Notify) -> None:
    """Answer requests until Ctrl-C or SIGTERM."""
    plan = policy.check()
    with _listen(host, port) as listener:
        start_early(notify)
        from spadework.server.app import build_app
        from spadework.server.runner import Runner

        with client(notify):  # The first request should not wait for the Prefect server, or for the vocabulary.
            count_tokens("ready")
        key, runner = server_key(), Runner(policy, concurrency, notify)
        config = uvicorn.Config(
            build_app(runner, key),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_S,
            timeout_graceful_shutdown=CLOSE_WITHIN_S,
        )
        with keep_folding(), suppress(KeyboardInterrupt):
            _announce(listener, key, policy, plan, notify)
            _Server(config, runner).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, runner: "Runner") -> None:
        super().__init__(config)
        self._runner = runner

    async def main_loop(self) -> None:
        """Runs stop before uvicorn waits for the connections, which are waiting for them."""
        chores = asyncio.create_task(self._tend())
        try:
            await super().main_loop()
        finally:
            chores.cancel()
            await asyncio.to_thread(self._runner.stop)

    async def _tend(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._runner.tend)
            except SpadeworkError as error:
                self._runner.notify(str(error))
            except Exception:  # Without its chores, the server would let abandoned runs spend on.
                log.exception("The server's chores failed")
            await asyncio.sleep(TEND_EVERY_S)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Give another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a reply's body waits for its headers' ACK.
    return listener


def _announce(listener: socket.socket, key: Key, policy: Policy, plan: Plan, notify: Notify) -> None:
    host, port = listener.getsockname()[:2]
    places = " and ".join(filter(None, [plan.corpus, plan.search]))
    notify(f"By default {plan.effort} with {plan.model}, searching {places or 'nothing'}.")
    notify(f"A request costs at most {format_usd(policy.max_cost)} (--max-cost).")
    if key.path is None:
        notify("The bearer key is SPADEWORK_API_KEY.")
    elif key.is_new or sys.stderr.isatty():
        notify(f"Bearer key: {key.value} (kept in {key.path})")
    else:
        notify(f"The bearer key is in {key.path}.")
    if not ip_address(host).is_loopback:
        notify("Other machines can connect, and the key travels as plain HTTP: put a TLS proxy in front.")
    notify(f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}")

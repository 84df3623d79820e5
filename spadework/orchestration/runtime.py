"""Call flows, and the few other things that Spadework asks of Prefect. Prefect is imported on first use."""

import contextvars
import logging
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from spadework.errors import SpadeworkError
from spadework.orchestration.loading import load_prefect
from spadework.orchestration.server import launch_server
from spadework.orchestration.text import MAX_NAME_CHARS, sendable
from spadework.settings import variable

if TYPE_CHECKING:
    from prefect import Flow
    from prefect.client.orchestration import SyncPrefectClient

R = TypeVar("R")
Notify = Callable[[str], None]

TAG = "spadework"
_MAX_LOG_CHARS = 10_000


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def run_flow(
    flow: "Flow[..., R]",
    parameters: dict[str, Any],
    *,
    name: str,
    tags: Sequence[str] = (),
    timeout_s: float | None = None,
    notify: Notify = _to_stderr,
) -> R:
    """Run a synchronous flow on this thread: as a subflow, if a flow or task is running here."""
    from spadework.orchestration.adapted import engine, scope

    name, tags = sendable(name, MAX_NAME_CHARS), [sendable(tag, MAX_NAME_CHARS) for tag in (TAG, *tags)]
    with scope.connected(notify) as connection:
        return cast(R, engine.execute(connection.link, flow, parameters, name, tags, timeout_s))


def start_early(notify: Notify = _to_stderr) -> None:
    """Let a cold private server start while Prefect is being imported."""
    if not _may_name_a_server():
        launch_server(notify)


def uses_private_server() -> bool:
    load_prefect()
    from spadework.orchestration.adapted import scope

    return scope.named_server() is None


def in_thread(fn: Callable[..., R], *args: Any) -> Future[R]:
    """Call `fn` on a new daemon thread, inside the current flow run."""
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(fn(*args))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="spadework-flow", daemon=True).start()
    return future


def flow_run_id() -> str | None:
    from spadework.orchestration.adapted import history

    return history.current_run_id()


def flow_run_url(flow_run_id: str) -> str:
    """The run's page in the UI. It starts no server."""
    from spadework.orchestration.adapted import history

    return f"{history.ui_url()}/runs/flow-run/{flow_run_id}"


def log(message: str) -> None:
    """Write a line to the current run's log in the UI."""
    from spadework.orchestration.adapted import reporting

    message = sendable(message, _MAX_LOG_CHARS)
    reporting.log_line(logging.makeLogRecord({"name": "spadework", "levelno": logging.INFO, "msg": message}))


def mark_crashed(flow_run_id: str) -> None:
    """Close a run, and its subflows, that a dead process left running. Failure to do so is not an error."""
    from spadework.orchestration.adapted import history

    with suppress(SpadeworkError):
        history.mark_crashed(flow_run_id, _to_stderr)


def prune_history(older_than: datetime) -> int:
    """Delete Spadework's flow runs that ended before then, and count them."""
    from spadework.orchestration.adapted import history

    with client() as prefect_client:
        return history.prune(prefect_client, TAG, older_than)


def client(notify: Notify = _to_stderr) -> "AbstractContextManager[SyncPrefectClient]":
    """A client on the server that flows use. If that server cannot be reached, the error is a SpadeworkError."""
    from spadework.orchestration.adapted import scope

    return scope.own_client(notify)


def finish(timeout_s: float) -> None:
    """Deliver the events and logs that are still queued. A normal exit does this too; `os._exit` does not."""
    if scope := sys.modules.get("spadework.orchestration.adapted.scope"):
        scope.flush_all(timeout_s)


def _may_name_a_server() -> bool:
    """A cautious guess without Prefect. When it is wrongly true, `run_flow` starts the server a little later."""
    profiles = variable("PREFECT_PROFILES_PATH") or Path(variable("PREFECT_HOME") or "~/.prefect") / "profiles.toml"
    signs = {profiles: b"prefect_api_url", "prefect.toml": b"url", "pyproject.toml": b"tool.prefect"}
    for path, sign in signs.items():
        with suppress(OSError):
            if sign in Path(path).expanduser().read_bytes().lower():
                return True
    return variable("PREFECT_API_URL") is not None

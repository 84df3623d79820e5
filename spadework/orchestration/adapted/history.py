"""Find, close and delete recorded flow runs."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect.states import Crashed
from pydantic_core import to_json

from spadework.errors import SpadeworkError
from spadework.orchestration.adapted.engine import report_state
from spadework.orchestration.adapted.link import Link, Unavailable
from spadework.orchestration.adapted.scope import connected, named_server
from spadework.orchestration.record import read_record
from spadework.orchestration.server import default_folder

_OPEN = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


def current_run_id() -> str | None:
    context = FlowRunContext.get()
    return str(context.flow_run.id) if context and context.flow_run else None


def ui_url() -> str:
    if settings := named_server():
        if settings.ui_url and ("ui_url" in settings.model_fields_set or settings.connected_to_cloud):
            return settings.ui_url.rstrip("/")
        return str(settings.api.url).rstrip("/").removesuffix("/api")
    if server := read_record(default_folder()):
        return server.ui_url
    raise SpadeworkError("The private Prefect server has not run yet; `spadework ui` starts it")


def mark_crashed(flow_run_id: str, notify: Callable[[str], None]) -> None:
    with connected(notify) as scope, suppress(Unavailable):
        _crash(scope.link, {"id": {"any_": [flow_run_id]}})


def prune(client: SyncPrefectClient, tag: str, older_than: datetime) -> int:
    old = {"flow_runs": {"tags": {"all_": [tag]}, "end_time": {"before_": older_than.astimezone().isoformat()}}}
    count = 0
    path: Any = "/flow_runs/bulk_delete"  # The client's list of routes lacks it.
    while deleted := client.request("POST", path, json=old).json()["deleted"]:
        count += len(deleted)
    return count


def _crash(link: Link, which: dict[str, object]) -> None:
    closed: set[str] = set()
    body = to_json({"flow_runs": which | _OPEN})
    while runs := {run["id"] for run in link.send("/flow_runs/filter", body)} - closed:  # A page at a time.
        for run in runs:
            _crash(link, {"parent_flow_run_id": {"any_": [run]}})
            report_state(link, run, Crashed(message="The process that ran this has ended."))
        closed |= runs

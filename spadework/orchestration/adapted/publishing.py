"""Create and update the current run's artifacts."""

from contextlib import suppress

from prefect.context import FlowRunContext
from pydantic_core import to_json

from spadework.orchestration.adapted.link import Unavailable
from spadework.orchestration.adapted.scope import reporting_link


def create(kind: str, key: str, data: object, description: str | None = None) -> str | None:
    """The new artifact's id, or None outside a run or when the server does not take it."""
    run = FlowRunContext.get()
    if not (run and run.flow_run):
        return None
    body = {"type": kind, "key": key, "data": data, "description": description, "flow_run_id": run.flow_run.id}
    with suppress(Unavailable), reporting_link() as link:
        return str(link.send("/artifacts/", to_json(body))["id"])
    return None


def update(artifact_id: str, data: object, description: str | None) -> None:
    with suppress(Unavailable), reporting_link() as link:
        link.send(f"/artifacts/{artifact_id}", to_json({"data": data, "description": description}), "PATCH")

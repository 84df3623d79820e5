"""Prefect's flow engine, telling the server what happened instead of asking it what to do.

A flow run takes two requests, and a subflow three. The server's time for each request is what limits a bulk job.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from typing import Any
from uuid import UUID, uuid4

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import FlowRunCreate, TaskRunCreate
from prefect.client.schemas.objects import FlowRun, State, TaskRunResult
from prefect.context import FlowRunContext, TagsContext, TaskRunContext
from prefect.flow_engine import FlowRunEngine, FlowRunTimeoutError
from prefect.results import ResultStore
from prefect.states import Completed, Failed, Running, to_state_create
from prefect.transactions import Transaction
from prefect.utilities.callables import call_with_parameters, get_call_parameters
from pydantic_core import from_json, to_json

from spadework.errors import SpadeworkError
from spadework.orchestration.adapted.link import Link, Refused, Unavailable, unreachable
from spadework.orchestration.adapted.reporting import divert_reports
from spadework.orchestration.adapted.scope import holding
from spadework.orchestration.text import sendable

_MAX_PARAMETER_BYTES = 20_000  # The server refuses a run whose parameters pass 512 KB together.
_MAX_MESSAGE_CHARS = 2_000


@dataclass(kw_only=True)
class _Engine(FlowRunEngine[..., Any]):
    link: Link
    name: str
    tags: list[str]
    value: Any = None

    def create_flow_run(self, client: SyncPrefectClient) -> FlowRun:
        try:
            flow_run = self._register()
        except Unavailable as error:
            if not (self.link.reached or FlowRunContext.get()):
                raise unreachable(client, error) from error
            flow_run = FlowRun(flow_id=uuid4(), name=self.name, state=Running())
        self.link.client.starting[flow_run.id] = flow_run
        self._flow_run_name_set = True
        return flow_run

    def set_state(self, state: State[Any], force: bool = False) -> State[Any]:
        assert self.flow_run
        if state.type == self.state.type:  # It was created running.
            return self.state
        if self._stop_heartbeats:
            self._stop_heartbeats()
        self.link.client.starting.pop(self.flow_run.id, None)
        report_state(self.link, self.flow_run.id, state)
        self.flow_run.state, self.flow_run.state_name, self.flow_run.state_type = state, state.name, state.type
        self.call_hooks(state)
        return state

    def _resolve_parameters(self) -> None:
        """No parameter is a future, so there is no need to walk them."""

    def call_flow_fn(self) -> None:
        """The result goes straight to the caller. Prefect would walk it, and the parent run would keep a note of it."""
        self.value = call_with_parameters(self.flow.fn, self.parameters or {})
        self.set_state(Completed())

    def handle_exception(
        self, exc: Exception, msg: str | None = None, result_store: ResultStore | None = None
    ) -> State[Any]:
        """As Prefect's, but without pickling the exception into the user's Prefect home."""
        self._raised = exc
        return self.set_state(Failed(message=f"{type(exc).__name__}: {exc}"))

    def _register(self) -> FlowRun:
        run = FlowRunCreate(
            flow_id=self._flow_id(),
            idempotency_key=uuid4().hex,
            flow_version=self.flow.version,
            name=self.name,
            tags=self.tags,
            parameters={name: _shown(value) for name, value in (self.parameters or {}).items()},
            parent_task_run_id=self._register_in_parent(),
            state=to_state_create(Running()),
        )
        try:
            return FlowRun.model_validate(self.link.send("/flow_runs/", to_json(run, exclude_none=True)))
        except Refused:
            self.link.flow_ids.pop(self.flow.name, None)  # The flow may have been deleted in the UI.
            raise

    def _flow_id(self) -> UUID:
        known = self.link.flow_ids
        if not (flow_id := known.get(self.flow.name)):
            flow_id = known[self.flow.name] = UUID(self.link.send("/flows/", to_json({"name": self.flow.name}))["id"])
        return flow_id

    def _register_in_parent(self) -> UUID | None:
        """The task run that stands for a subflow in its parent's graph."""
        parent, task = FlowRunContext.get(), TaskRunContext.get()
        if not (parent and parent.flow_run):
            return None
        inside_task = task and task.task_run.flow_run_id == parent.flow_run.id
        run = TaskRunCreate(
            name=self.name,
            flow_run_id=parent.flow_run.id,
            task_key=self.flow.name,
            dynamic_key=str(uuid4()),  # Prefect's counter can give two threads the same key, and so the same subflow.
            task_inputs={"__parents__": [TaskRunResult(id=task.task_run.id)]} if task and inside_task else {},
        )
        with suppress(Refused):  # The parent is not on the server, so this run stands alone.
            return UUID(self.link.send("/task_runs/", to_json(run, exclude_none=True))["id"])
        return None


def execute(
    link: Link,
    flow: Flow[..., Any],
    parameters: dict[str, Any],
    name: str,
    tags: Sequence[str],
    timeout_s: float | None,
) -> Any:
    divert_reports()
    flow = copy.copy(flow)
    flow.timeout_seconds, flow.persist_result = timeout_s or flow.timeout_seconds, False
    engine = _Engine(
        flow=flow,
        parameters=get_call_parameters(flow.fn, (), parameters),
        link=link,
        name=name,
        tags=sorted({*tags, *TagsContext.get().current_tags}),
    )
    # Tasks get no tags, since each tagged task asks the server for a concurrency slot.
    with TagsContext(), holding(Transaction.__var__, None), engine.start():
        if engine.is_running():
            with engine.run_context():
                engine.call_flow_fn()
    if isinstance(engine._raised, FlowRunTimeoutError):
        raise SpadeworkError(f"The run was stopped at its limit of {flow.timeout_seconds:g} s") from engine._raised
    if isinstance(engine._raised, BaseException):
        raise engine._raised
    return engine.value


def report_state(link: Link, flow_run_id: UUID | str, state: State[Any]) -> None:
    message = state.message and sendable(state.message, _MAX_MESSAGE_CHARS)
    body = {"state": {"type": state.type, "name": state.name, "message": message}, "force": True}
    link.send_or_queue(f"/flow_runs/{flow_run_id}/set_state", to_json(body))


def _shown(value: object) -> Any:
    """A parameter as the UI shows it. Live objects and large values appear by type alone."""
    placeholder = f"<{type(value).__name__}>"
    if is_dataclass(value) or hasattr(value, "__next__"):
        return placeholder
    try:
        text = to_json(value, fallback=lambda inner: f"<{type(inner).__name__}>", inf_nan_mode="strings")
    except ValueError:
        return placeholder
    return from_json(text) if len(text) <= _MAX_PARAMETER_BYTES else placeholder

"""Send the events and logs of Spadework's runs over its link. The user's own runs are not touched.

Prefect's event worker stays with the first server that it met, and holds up the exit for seconds an event if that
server is gone. Its loggers print every failure's traceback.
"""

import logging
from contextlib import suppress
from functools import cache
from typing import Any

from prefect.context import FlowRunContext, TaskRunContext
from prefect.events import Event, RelatedResource
from prefect.events.clients import PrefectEventsClient
from prefect.events.related import object_as_related_resource, tags_as_related_resources
from prefect.events.worker import EventsWorker
from prefect.exceptions import MissingContextError
from prefect.logging.handlers import APILogHandler
from prefect.settings import get_current_settings
from pydantic_core import to_json

from spadework.orchestration.adapted.link import EVENTS, LOGS, Link, requesting
from spadework.orchestration.adapted.scope import current, reporting_link

_RUN_LOGGERS = ("prefect.flow_runs", "prefect.task_runs", "prefect.engine", "prefect.events.utilities")


class _EventSender:
    """The part of `EventsWorker` that `emit_event` uses."""

    client_type = PrefectEventsClient

    def __init__(self, link: Link) -> None:
        self._link = link

    def send(self, event: Event) -> None:
        known = {resource.id for resource in event.involved_resources}
        event.related += [resource for resource in _related_resources() if resource.id not in known]
        self._link.queue(EVENTS, event.model_dump_json().encode())


@cache
def divert_reports() -> None:
    own_worker = EventsWorker.instance

    def worker(*arguments: Any, **options: Any) -> Any:
        scope = current.get()
        return _EventSender(scope.link) if scope else own_worker(*arguments, **options)

    EventsWorker.instance = staticmethod(worker)  # type: ignore[method-assign]
    for name in _RUN_LOGGERS:
        logging.getLogger(name).addFilter(_keep_off_console)
    logging.getLogger("httpx").addFilter(lambda _: not requesting.get())  # It logs every request.


def log_line(record: logging.LogRecord) -> None:
    if FlowRunContext.get():
        with reporting_link() as link:
            _send_log(link, record)


def _send_log(link: Link, record: logging.LogRecord) -> None:
    if get_current_settings().logging.to_api.enabled:
        with suppress(MissingContextError, ValueError):  # Outside a run, or text that is not valid Unicode.
            entry = _log_handler().prepare(record)
            link.queue(LOGS, to_json({name: value for name, value in entry.items() if not name.startswith("_")}))


@cache
def _log_handler() -> APILogHandler:
    return APILogHandler()


def _keep_off_console(record: logging.LogRecord) -> bool:
    scope = current.get()
    if scope and record.levelno >= logging.WARNING:  # Lower levels only repeat the states that the UI shows.
        _send_log(scope.link, record)
    return scope is None


def _related_resources() -> list[RelatedResource]:
    flow, task = FlowRunContext.get(), TaskRunContext.get()
    if not (flow and flow.flow and flow.flow_run):
        return []
    labels = {"id": f"prefect.flow.{flow.flow_run.flow_id}", "role": "flow", "name": flow.flow.name}
    return [
        object_as_related_resource("flow-run", "flow-run", flow.flow_run),
        *([object_as_related_resource("task-run", "task-run", task.task_run)] if task else []),
        RelatedResource({f"prefect.resource.{name}": value for name, value in labels.items()}),
        *tags_as_related_resources(flow.flow_run.tags),
    ]

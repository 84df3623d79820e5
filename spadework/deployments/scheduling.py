"""`spadework schedule`: one foreground service that keeps the server up, fires a job and requeues runs that died."""

import asyncio
import inspect
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError
from tzlocal import get_localzone_name

from spadework.agent.planning import make_plan, screening_model
from spadework.api import jobs
from spadework.api.options import ResearchOptions, part, to_options
from spadework.errors import InputError, SpadeworkError
from spadework.keys import digest
from spadework.limits import DEFAULT_CAP_USD
from spadework.orchestration.loading import load_prefect
from spadework.orchestration.runtime import TAG, Notify, client, uses_private_server
from spadework.orchestration.server import ensure_server
from spadework.spending.money import format_usd

POLL_S = 2
CRON_FIELDS = 5
"""Prefect reads a sixth as seconds, which Quartz and Spring put first: their "0 0 6 * * *" would fire every second."""


def serve_schedule(
    kind: str, file: str, options: dict[str, Any], *, cron: str, timezone: str | None, now: bool, notify: Notify
) -> None:
    """Checks the job as a dry run would, and then runs until it is interrupted."""
    if options.pop("dry_run", False) or options.pop("fresh", False):
        raise InputError("A schedule takes neither --dry-run nor --fresh: each tick researches afresh")
    when, options = _schedule(cron, timezone), _pinned(kind, options)
    (jobs.bulk if kind == "bulk" else jobs.screen)(file, dry_run=True, **options)
    if private := uses_private_server():
        os.environ.update(ensure_server(notify).variables)  # For the process of each run.
    from prefect.runner import Runner
    from prefect.types.entrypoint import EntrypointType

    from spadework.deployments import entrypoints

    flow = entrypoints.bulk if kind == "bulk" else entrypoints.screen
    name = f"{Path(options['out']).stem}-{digest(str(Path(options['out']).absolute()))[:6]}"
    deployment = flow.to_deployment(
        "".join(letter if letter.isalnum() else "-" for letter in name),
        schedule=when,
        parameters=_parameters(flow.fn, {"file": file, **options}),
        tags=[TAG],
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    with client(notify) as prefect:
        runner = Runner(name="spadework-schedule", query_seconds=POLL_S, prefetch_seconds=POLL_S, limit=1)
        deployment_id: Any = runner.add_deployment(deployment)  # type: ignore[arg-type]
        if now:
            prefect.create_flow_run_from_deployment(deployment_id)
        threading.Thread(target=_keep_up, args=(private, notify), daemon=True).start()
        notify(f'Running `{kind}` at "{cron}" ({when.timezone}). Ctrl-C pauses the schedule.')
        asyncio.run(runner.start())


def _pinned(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """The model and search provider are fixed now, so that a key set or lost later changes neither."""
    if kind == "screen":
        return options | {"model": screening_model(options.get("model"))}
    plan = make_plan(to_options(part(options, ResearchOptions), max_cost=options.get("max_cost_per_row")))
    if (row_usd := plan.level.total_cost_usd) > options.get("max_cost", DEFAULT_CAP_USD):
        raise InputError(
            f"A row could cost {format_usd(row_usd)}, so no tick could start one. "
            "Raise --max-cost, or lower --max-cost-per-row"
        )
    overrides = options.get("overrides", {}) | {"small_models": plan.level.small_models}
    fixed = {"model": plan.model, "search": plan.search, "overrides": overrides}
    return {"effort": plan.effort.partition("@")[0]} | options | fixed


def _schedule(cron: str, timezone: str | None) -> Any:
    if len(cron.split()) > CRON_FIELDS:
        raise InputError(f'--cron takes five fields (minute, hour, day, month, weekday) and no seconds, not "{cron}"')
    load_prefect()
    from prefect._vendor.croniter.croniter import CroniterBadDateError, croniter
    from prefect.client.schemas.schedules import CronSchedule

    try:
        schedule = CronSchedule(cron=cron, timezone=timezone or get_localzone_name())
        croniter(cron).get_next()  # type: ignore[no-untyped-call]
    except ValidationError as error:
        raise InputError.invalid("Bad schedule", error) from error
    except CroniterBadDateError as error:
        raise InputError(f'"{cron}" would never fire: its month has no such day') from error
    return schedule


def _parameters(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """Options that the flow's form has no field for go in `more_options`."""
    fields = inspect.signature(function).parameters
    plain = orjson.loads(orjson.dumps(options, default=str))
    if "schema_file" in fields:
        plain["schema_file"] = plain.pop("schema")
    more = {name: value for name, value in plain.items() if name not in fields}
    return {name: value for name, value in plain.items() if name in fields} | {"more_options": more}


def _keep_up(private: bool, notify: Notify) -> None:
    from spadework.deployments.requeueing import requeue_dead_runs

    while True:
        try:
            if private:
                ensure_server(notify)
            requeue_dead_runs(notify)
        except SpadeworkError as error:
            notify(f"Will try again: {error}")
        time.sleep(POLL_S)

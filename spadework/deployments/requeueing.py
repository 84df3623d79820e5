"""Prefect leaves a run whose process died as crashed, or as running for ever. This schedules it again."""

import time
from datetime import UTC, datetime, timedelta

from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.states import Crashed, Scheduled

from spadework.jobs.checkpoints import take
from spadework.journal import journal
from spadework.journal.owners import this_process
from spadework.journal.results import save_result, saved_result
from spadework.orchestration.runtime import Notify, client
from spadework.spending.recovery import recover

FLOWS = ["spadework-ask", "spadework-bulk", "spadework-screen", "spadework-shard", "spadework-watch"]
MOST_ATTEMPTS = 5
WITHIN = timedelta(days=7)
START_UP_S = 120
LATE_REPORT = timedelta(seconds=10)
"""A worker may be about to report the same death, which would end the new attempt too."""


def note_attempt(flow_run_id: str) -> None:
    """The claim lasts as long as this process."""
    recover()
    take([_key(flow_run_id)], this_process())
    save_result(_key(flow_run_id), "", str(time.time()))


def requeue_dead_runs(notify: Notify) -> int:
    recover()
    wanted = {
        "state": {"type": {"any_": [StateType.CRASHED, StateType.RUNNING]}},
        "expected_start_time": {"after_": datetime.now(UTC) - WITHIN},
    }
    with client() as prefect:
        runs = prefect.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": FLOWS}}),
            flow_run_filter=FlowRunFilter.model_validate(wanted),
        )
        dead = [run for run in runs if run.deployment_id and _is_dead(run)]
        for run in dead:
            start_at = datetime.now(UTC)
            if run.state_type is StateType.RUNNING:  # This also frees its slot in the deployment's concurrency limit.
                prefect.set_flow_run_state(run.id, Crashed(message="Its process is gone"))
                start_at += LATE_REPORT
            if run.run_count < MOST_ATTEMPTS:
                prefect.set_flow_run_state(run.id, Scheduled(name="AwaitingRetry", scheduled_time=start_at), force=True)
                notify(f"Run {run.name} died, and will be resumed")
    return len(dead)


def _is_dead(run: FlowRun) -> bool:
    """Only a run that began on this journal is judged: another could not be resumed here."""
    began_at = saved_result(_key(str(run.id)))
    if began_at is None or journal().value("SELECT 1 FROM claims WHERE key = ?", [_key(str(run.id))]) or not run.state:
        return False
    if run.state_type is StateType.CRASHED:
        return run.run_count < MOST_ATTEMPTS
    running_since = run.state.timestamp.timestamp()
    return float(began_at) >= running_since or time.time() - running_since > START_UP_S


def _key(flow_run_id: str) -> str:
    return f"flow run {flow_run_id}"

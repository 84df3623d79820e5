"""Carrying on with a run or a job, at any age."""

from spadework.agent.answer import Answer
from spadework.agent.control import Control
from spadework.api.entry import entered
from spadework.api.jobs import carry_on
from spadework.api.options import OnProgress
from spadework.errors import InputError
from spadework.jobs.job import stored_spec
from spadework.jobs.result import JobResult
from spadework.jobs.spec import JobSpec
from spadework.journal.runs import RunRecord, RunStatus, find_run


def resume(run_id: str, *, max_cost: float | None = None, on_progress: OnProgress = None) -> Answer | JobResult:
    """`run_id` may be the start of one. `max_cost` replaces the cap, which counts what was spent before."""
    with entered() as control:
        record = find_run(run_id.strip())
        if record.kind == "ask":
            return _resume_request(record, control, max_cost)
        if record.kind not in ("bulk", "screen"):
            command = "eval" if record.kind == "evaluate" else record.kind
            raise InputError(f"Run {record.run_id} comes from `{command}`; repeat that command to carry on")
        spec = stored_spec(record)
        if spec.layout.source is None:
            raise InputError(f"Job {record.run_id} took its rows from Python; repeat that call to carry on")
        spec = JobSpec.checked(**dict(spec) | ({} if max_cost is None else {"max_cost": max_cost}))
        return carry_on(spec, spec.layout.source, control, {"on_progress": on_progress}, record.run_id)


def _resume_request(record: RunRecord, control: Control, max_cost: float | None = None) -> Answer:
    from spadework.flows.requests import StoredRequest, begin, carry_out

    if record.status == RunStatus.COMPLETED and record.result:
        control.notify(f"Run {record.run_id} had already finished")
        return Answer.model_validate_json(record.result)
    if record.job_id:
        raise InputError(f"Run {record.run_id} is a row of job {record.job_id}; resume the job")
    if not record.request:
        raise InputError(f"Run {record.run_id} has been pruned; ask again to research it afresh")
    request = StoredRequest.model_validate_json(record.request)
    plan, level = request.plan, request.plan.level
    if max_cost is not None:
        plan = plan.model_copy(update={"level": level.changed({"max_cost_usd": max_cost / level.shares})})
    return carry_out(begin(request.question, plan, run_id=record.run_id), control)

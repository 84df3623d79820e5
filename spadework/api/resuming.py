"""Carrying on with a run or a job, at any age."""

from spadework.agent.answer import Answer
from spadework.api.entry import entered
from spadework.api.jobs import Progress, carry_on
from spadework.api.research import resume_request
from spadework.errors import InputError
from spadework.jobs.job import stored_spec
from spadework.jobs.result import JobResult
from spadework.jobs.spec import JobSpec
from spadework.journal.runs import find_run


def resume(run_id: str, *, max_cost: float | None = None, on_progress: Progress | None = None) -> Answer | JobResult:
    """`run_id` may be the start of one. `max_cost` replaces the cap, which counts what was spent before."""
    with entered() as control:
        record = find_run(run_id)
        if record.kind == "ask":
            return resume_request(record, control, max_cost)
        if record.kind not in ("bulk", "screen"):
            raise InputError(f"Run {record.run_id} comes from `{record.kind}`; repeat that command to carry on")
        spec = stored_spec(record)
        if spec.layout.source is None:
            raise InputError(f"Job {record.run_id} took its rows from Python; repeat that call to carry on")
        spec = JobSpec.checked(**dict(spec) | ({} if max_cost is None else {"max_cost": max_cost}))
        return carry_on(spec, spec.layout.source, control, {"on_progress": on_progress}, record.run_id)

"""A request's life around its flow: starting or resuming it, and recording how it ended."""

from collections.abc import Sequence

from pydantic import BaseModel

from spadework.agent.answer import Answer, usage_of
from spadework.agent.control import Cancelled, Control, Interrupted
from spadework.agent.plan import Plan
from spadework.agent.run import WITHHELD, Run
from spadework.flows.agent import NAME_CHARS
from spadework.flows.research import research_flow
from spadework.flows.subflows import PrefectSubflows
from spadework.journal import journal, next_seq
from spadework.journal.owed import owed_if_it_fails
from spadework.journal.owners import this_process
from spadework.journal.runs import RunRecord, RunStatus, find_run, finish_run, start_run, update_run
from spadework.orchestration.runtime import mark_crashed, run_flow
from spadework.spending.budget import spent_nanos
from spadework.tasks.keys import request_key

KIND = "ask"
BACKSTOP_S = 120
"""The loop keeps the deadline, so that an answer is still written. The flow's timeout comes this much later."""


class StoredRequest(BaseModel):
    question: str
    plan: Plan


def begin(
    question: str, plan: Plan, *, tags: Sequence[str] = (), run_id: str | None = None, job_id: str | None = None
) -> RunRecord:
    """Own a run: the one with this id, else this request's unfinished one of the last day, else a new one."""
    key = request_key(plan, question)
    return start_run(
        KIND,
        f"{job_id}:{key}" if job_id else key,
        question=WITHHELD if plan.private else question,
        request=StoredRequest(question=question, plan=plan).model_dump_json(),
        effort=plan.effort,
        model=plan.model,
        job_id=job_id,
        tags=tags,
        run_id=run_id,
    )


def carry_out(record: RunRecord, control: Control, *, outer_scopes: tuple[str, ...] = ()) -> Answer:
    """Run the flow of a run that `begin` returned. `outer_scopes` are the budgets above it, such as its job's."""
    control = control.child()
    try:
        answer = _run(record, control, outer_scopes)
        _record_answer(answer, private=record.question == WITHHELD)
    except BaseException as error:
        control.stop(error)
        _record_failure(record.run_id, error, private=record.question == WITHHELD)
        raise
    finally:
        control.detach()
    return answer


def _run(record: RunRecord, control: Control, outer_scopes: tuple[str, ...]) -> Answer:
    request = StoredRequest.model_validate_json(record.request)
    plan, level = request.plan, request.plan.level
    if record.resumes:
        update_run(record.run_id, saved_nanos=spent_nanos(record.run_id))
        if not record.job_id:
            control.notify(f"Resuming run {record.run_id}")
        if record.flow_run_id:
            mark_crashed(record.flow_run_id)
    run = Run(record.run_id, request.question, plan, control, PrefectSubflows(), record.job_id, outer_scopes)
    limits = level.model_dump(include={"max_steps", "max_tool_calls", "max_cost_usd", "max_minutes"})
    words = " ".join(record.question.split())
    return run_flow(
        research_flow,
        {"question": record.question, "effort": plan.effort, **limits, "run": run},
        name=words if len(words) <= NAME_CHARS else f"{words[:NAME_CHARS]}…",
        tags=[plan.effort, plan.model, *record.tag_list],
        timeout_s=level.max_minutes * 60 + BACKSTOP_S,
        notify=control.notify,
    )


def _record_answer(answer: Answer, *, private: bool) -> None:
    usage = answer.usage
    with journal().transaction() as database:
        for cited in () if private else answer.citations:
            database.execute(
                f"INSERT INTO citations VALUES ({next_seq('citations')}, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    answer.run_id,
                    cited.id,
                    cited.url,
                    cited.title,
                    cited.field,
                    cited.claim,
                    cited.quote,
                    int(cited.verified),
                ],
            )
        finish_run(
            answer.run_id,
            RunStatus.COMPLETED,
            stop_reason=answer.stop_reason,
            model=answer.model,
            result=answer.model_dump_json(),
            answer=WITHHELD if private else answer.answer,
            steps=usage.steps,
            tool_calls=usage.tool_calls,
        )


@owed_if_it_fails
def _record_failure(run_id: str, error: BaseException, *, private: bool) -> None:
    if isinstance(error, Cancelled):
        status = RunStatus.CANCELLED
    else:
        is_failure = isinstance(error, Exception) and not isinstance(error, Interrupted)
        status = RunStatus.FAILED if is_failure else RunStatus.INTERRUPTED
    usage, message = usage_of(run_id), type(error).__name__ if private else str(error) or type(error).__name__
    with journal().transaction():
        if find_run(run_id).owner == this_process():  # Else its answer was recorded, or another process took it over.
            finish_run(run_id, status, error=message, steps=usage.steps, tool_calls=usage.tool_calls)

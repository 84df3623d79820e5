"""Asking one question."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from spadework.agent.answer import Answer
from spadework.agent.control import Control
from spadework.agent.options import Options, checked_question
from spadework.agent.planning import make_plan
from spadework.api.entry import async_form, entered
from spadework.documents import Recency
from spadework.errors import InputError
from spadework.journal.runs import RunRecord, RunStatus
from spadework.models.messages import Reasoning
from spadework.orchestration.runtime import start_early


class ResearchOptions(TypedDict, total=False):
    """The options of `spadework ask`, apart from the cap. Each one given replaces that field of the level alone."""

    effort: str | None
    model: str | None
    corpus: str | Path | None
    search: str | None
    schema: str | Path | Mapping[str, Any] | type | None
    max_steps: int | None
    max_tool_calls: int | None
    max_minutes: float | None
    reasoning: Reasoning | None
    instructions: str | None
    domains: Sequence[str] | None
    recency: Recency | None
    overrides: Mapping[str, Any] | None


def to_options(given: Mapping[str, Any], **more: object) -> Options:
    values = dict(given) | more
    filters = {name: value for name in ("domains", "recency") if (value := values.pop(name, None))}
    return Options.checked(output_schema=values.pop("schema", None), filters=filters, **values)


def checked_tags(tags: Sequence[str] | str) -> list[str]:
    return [checked_question(tag, "tag") for tag in ([tags] if isinstance(tags, str) else tags) if tag.strip()]


def ask(
    question: str,
    *,
    max_cost: float | None = None,
    out: str | Path | None = None,
    tags: Sequence[str] = (),
    **options: Unpack[ResearchOptions],
) -> Answer:
    """Research a question, and answer with checked citations. `out` names a file for the result as a table."""
    with entered() as control:
        question = checked_question(question)
        if out:
            from spadework.tables import check_output

            check_output(Path(out), None)
        plan = make_plan(to_options(options, max_cost=max_cost), keyless_defaults=True)
        start_early(control.notify)
        from spadework.flows.requests import begin, carry_out

        answer = carry_out(begin(question, plan, tags=checked_tags(tags)), control)
        if out:
            write_answer(answer, Path(out))
        return answer


def resume_request(record: RunRecord, control: Control, max_cost: float | None = None) -> Answer:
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


def write_answer(answer: Answer, path: Path) -> None:
    """The table that the run delivered. Without one, its fields or its citations."""
    from spadework.tables import write_table

    if answer.table:
        rows = answer.table
    elif answer.data is not None:
        evidence = answer.fields or {}
        rows = [
            {"field": name, "value": value} | (evidence[name].model_dump() if name in evidence else {})
            for name, value in answer.data.items()
        ]
    else:
        cited = [citation.model_dump(exclude={"field"}) for citation in answer.citations]
        rows = [{"answer": answer.answer} | citation for citation in cited or [{}]]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    write_table(path, columns, ([row.get(name) for name in columns] for row in rows), untrusted=columns)


ask_async = async_form(ask)

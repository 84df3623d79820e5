"""Asking one question."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from spadework.agent.answer import Answer
from spadework.agent.options import checked_question
from spadework.agent.planning import make_plan
from spadework.api.entry import async_form, entered
from spadework.api.options import ResearchOptions, checked_tags, to_options
from spadework.orchestration.runtime import start_early
from spadework.settings import user_path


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
        question, tags = checked_question(question), checked_tags(tags)
        if out:
            from spadework.tables import check_output

            check_output(user_path(out), None)
        plan = make_plan(to_options(options, max_cost=max_cost), keyless_defaults=True)
        start_early(control.notify)
        from spadework.flows.requests import begin, carry_out

        answer = carry_out(begin(question, plan, tags=tags), control)
        if out:
            _write_answer(answer, user_path(out))
            control.notify(f"Wrote {out}")
        return answer


def _write_answer(answer: Answer, path: Path) -> None:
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

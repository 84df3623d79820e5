"""A run's result, with its citations checked."""

from typing import Any, Literal

import orjson
from pydantic import BaseModel

from spadework.agent.state import Agent
from spadework.agent.table import delivered_rows
from spadework.agent.turn import StopReason
from spadework.evidence.attribution import attribute
from spadework.evidence.citations import Citation, check_answer
from spadework.journal import counters, journal
from spadework.journal.mail import failures
from spadework.models.catalog import HOW_TO_SET_A_MODEL, READER
from spadework.spending.budget import spent_nanos
from spadework.spending.money import format_usd, to_nanos, to_usd

ATTRIBUTED = "The model cited nothing, so its sentences were matched to the sources that it had been shown."
NO_EVIDENCE = "No evidence: nothing in this answer is backed by a source that the run retrieved."


class RunUsage(BaseModel):
    steps: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float = 0


class FieldEvidence(BaseModel):
    quote: str | None
    url: str | None
    verified: bool


class Answer(BaseModel):
    run_id: str
    status: Literal["completed", "partial"]
    """`partial` when one of the run's agents failed."""
    stop_reason: StopReason
    effort: str
    model: str
    answer: str
    """With a schema, `data` as JSON."""
    citations: list[Citation]
    removed_citations: list[str] = []
    evidence: Literal["verified", "unverified", "none"]
    """`verified` when there is evidence, and all of it passed the check."""
    quoted: bool = False
    """The model wrote no answer within the limits, so this one only quotes the sources."""
    data: dict[str, Any] | None = None
    fields: dict[str, FieldEvidence] | None = None
    table: list[dict[str, Any]] | None = None
    notes: list[str] = []
    usage: RunUsage


def assemble(agent: Agent) -> Answer:
    """From the last turn of the agent that answers the user."""
    run, turn = agent.run, agent.last
    assert turn and turn.answer is not None
    content = _structured(agent, turn.answer) if agent.fields else _prose(agent, turn.answer)
    table = delivered_rows(run.run_id) or None
    checks = [part.verified for part in (content.get("fields") or {}).values()] or [
        c.verified for c in content["citations"]
    ]
    answer = Answer(
        run_id=run.run_id,
        status="partial" if failures(run.run_id) else "completed",
        stop_reason=_cut_short(run.run_id) or turn.stop or StopReason.FINISHED,
        effort=run.plan.effort,
        model=turn.reply.model or agent.models[0],
        evidence="none" if not (content["citations"] or table) else "verified" if all(checks) else "unverified",
        quoted=turn.quoted,
        table=table,
        usage=usage_of(run.run_id),
        **content,
    )
    answer.notes += _notes(agent, answer)
    return answer


def usage_of(run_id: str) -> RunUsage:
    names = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
    sums = ", ".join(f"COALESCE(SUM({name}), 0)" for name in (*names, "cost_nanos"))
    *tokens, cost_nanos = map(int, journal().execute(f"SELECT {sums} FROM calls WHERE run_id = ?", [run_id])[0])
    return RunUsage(
        steps=counters.total(run_id, ":steps"),
        tool_calls=counters.total(run_id, ":tool_calls"),
        cost_usd=to_usd(cost_nanos),
        **dict(zip(names, tokens, strict=True)),
    )


def _cut_short(run_id: str) -> StopReason | None:
    """If money or time stopped any agent, such as a researcher before its merger, more could change the result."""
    ends = journal().execute("SELECT data FROM events WHERE run_id = ? AND type = 'agent_finished'", [run_id])
    reasons = {orjson.loads(data).get("stop_reason") for (data,) in ends}
    return next((reason for reason in (StopReason.MAX_COST, StopReason.MAX_TIME) if reason in reasons), None)


def _prose(agent: Agent, text: str) -> dict[str, Any]:
    checked = check_answer(text, agent.run.sources, question=agent.run.question)
    notes = []
    if not (checked.citations or checked.removed):
        checked = attribute(text, agent.run.sources, agent.run.question)
        notes = [ATTRIBUTED] if checked.citations else []
    return {
        "answer": checked.text,
        "citations": checked.citations,
        "removed_citations": checked.removed,
        "notes": notes,
    }


def _structured(agent: Agent, text: str) -> dict[str, Any]:
    from spadework.evidence.fields import citations_for

    assert agent.fields
    sources = agent.run.sources
    fields = agent.fields.read(text, sources)
    data = {name: field.value for name, field in fields.items()}
    evidence = {
        name: FieldEvidence(
            quote=field.quote,
            url=(field.source_id and sources.url_of(field.source_id)) or None,
            verified=field.verified,
        )
        for name, field in fields.items()
        if field.value is not None
    }
    citations = citations_for(fields, sources)
    return {"answer": orjson.dumps(data).decode(), "data": data, "fields": evidence, "citations": citations}


def _notes(agent: Agent, answer: Answer) -> list[str]:
    notes = []
    if answer.model == READER:
        notes.append(f"{READER} quotes the best-matching sentences; it does not reason. {HOW_TO_SET_A_MODEL}.")
    if answer.quoted and not answer.usage.steps and answer.stop_reason in (StopReason.MAX_COST, StopReason.MAX_TIME):
        notes.append(f"Nothing was searched: {answer.stop_reason} allows not even one model call. Raise it.")
    elif answer.quoted:
        instead = "every field is null" if agent.fields else "this quotes the best-matching sentences instead"
        notes.append(f"The model wrote no answer within the limits, so {instead}.")
    elif agent.last and agent.last.reply.cut_off:
        notes.append("The answer was cut off at the model's output limit.")
    if answer.evidence == "none":
        notes.append(NO_EVIDENCE)
    if answer.removed_citations:
        notes.append(f"Removed citations of what the run never retrieved: {', '.join(answer.removed_citations)}")
    notes += [f"The result is partial: {name} failed. {error}" for name, error in failures(answer.run_id).items()]
    if agent.failed_searches:
        notes.append(f"{len(agent.failed_searches)} of its searches failed: {agent.failed_searches[-1]}")
    if (corpus := agent.run.library.corpus) and corpus.skipped_note:
        notes.append(corpus.skipped_note)
    if unseen := spent_nanos(answer.run_id) - to_nanos(answer.usage.cost_usd):
        notes.append(f"Calls that got no reply may have cost up to {format_usd(to_usd(unseen))} more.")
    return notes

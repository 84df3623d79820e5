"""Why a candidate lost the questions that it lost, and which setting answers that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from spadework.agent.turn import Refusal, StopReason
from spadework.evaluation.results import Scored, by_question
from spadework.evaluation.sweep import Settings, leaner, shifted_reasoning
from spadework.journal.events import EventType, events_of
from spadework.journal.runs import get_run
from spadework.levels.level import Level

ESSENTIAL_TOOL = "web_search"


class Cause(StrEnum):
    """The first four also use up a budget, so they win a tie with it."""

    CUT_OFF = "output was cut off"
    OVERFLOW = "the context overflowed"
    MALFORMED = "tool calls were malformed"
    TOOL_ERRORS = "a tool failed"
    STEPS = "the step budget ran out"
    TOOL_CALLS = "the tool-call budget ran out"
    CAP = "money or time ran out"


STOPS: dict[str | None, Cause] = {
    StopReason.MAX_STEPS: Cause.STEPS,
    StopReason.MAX_TOOL_CALLS: Cause.TOOL_CALLS,
    StopReason.MAX_COST: Cause.CAP,
    StopReason.MAX_TIME: Cause.CAP,
    StopReason.MAX_OUTPUT_TOKENS: Cause.CUT_OFF,
}


@dataclass(frozen=True, slots=True)
class Finding:
    cause: Cause
    tool: str | None = None


def diagnose(incumbent: Sequence[Scored], candidate: Sequence[Scored]) -> list[tuple[Finding, int]]:
    """What went wrong where the candidate scored less than the incumbent, with the number of runs, commonest first."""
    before = by_question(incumbent, lambda result: result.score)
    lost = [result.run_id for result in candidate if result.run_id and result.score < before[result.fingerprint]]
    counts = Counter(finding for run_id in lost for finding in findings_of(run_id))
    return sorted(counts.items(), key=lambda item: (-item[1], list(Cause).index(item[0].cause), item[0].tool or ""))


def findings_of(run_id: str) -> set[Finding]:
    run = get_run(run_id)
    found = {Finding(STOPS[run.stop_reason])} if run and run.stop_reason in STOPS else set()
    for event in events_of(run_id):
        match event.type:
            case EventType.TURN if event.data.get("cut_off"):
                found.add(Finding(Cause.CUT_OFF))
            case EventType.COMPACTION if event.data["overflow"]:
                found.add(Finding(Cause.OVERFLOW))
            case EventType.TOOL_REFUSED if event.data["reason"] in (Refusal.MALFORMED, Refusal.UNKNOWN):
                found.add(Finding(Cause.MALFORMED))
            case EventType.TOOL_FINISHED if event.data["errors"]:
                found.add(Finding(Cause.TOOL_ERRORS, event.data["tool"]))
    return found


def remedy(finding: Finding, level: Level) -> Settings:
    more_room = {"max_steps": max(level.max_steps * 2, 1), "max_tool_calls": max(level.max_tool_calls * 2, 1)}
    match finding.cause:
        case Cause.CUT_OFF:
            return {"max_output_tokens": level.max_output_tokens * 2}
        case Cause.OVERFLOW:
            return leaner(level) | {"compact_at_tokens": max(level.compact_at_tokens // 2, 1000)}
        case Cause.MALFORMED if shifted_reasoning(level, 1) != level.reasoning:
            return {"reasoning": shifted_reasoning(level, 1)}
        case Cause.TOOL_ERRORS if finding.tool != ESSENTIAL_TOOL and finding.tool in level.tools:
            return {"tools": [tool for tool in level.tools if tool != finding.tool]}
        case Cause.TOOL_CALLS:
            return {"max_tool_calls": more_room["max_tool_calls"]}
        case Cause.CAP:  # The caps are the level's promise, so the work must get cheaper instead.
            return leaner(level) | {"reasoning": shifted_reasoning(level, -1)}
    return more_room

"""When an agent must answer, and what it is told about its budget on the way."""

import time
from datetime import date

from spadework.agent.family import at_work
from spadework.agent.state import Agent
from spadework.agent.turn import StopReason
from spadework.spending.budget import room_nanos
from spadework.spending.money import format_usd, to_usd

SMALL_WINDOW_TOKENS = 16_384
"""A window this small means a small model, which repeats its last search unless it is told what to do next."""
LIMIT_NAMES = {
    StopReason.MAX_STEPS: "step",
    StopReason.MAX_TOOL_CALLS: "tool call",
    StopReason.MAX_COST: "money",
    StopReason.MAX_TIME: "time",
}


def limit_reached(agent: Agent) -> StopReason | None:
    if not agent.tools:
        return StopReason.FINISHED
    if agent.last and agent.last.complaint:
        return agent.last.stop or StopReason.FINISHED
    if agent.out_of_money:
        return StopReason.MAX_COST
    if time.monotonic() >= agent.work_deadline:
        return StopReason.MAX_TIME
    if agent.steps_left() <= 0:
        return StopReason.MAX_STEPS
    return StopReason.MAX_TOOL_CALLS if agent.team.left("tool_calls") <= 0 else None


def opening(agent: Agent) -> str:
    """The request, with the budget as it stands now."""
    return agent.prompt(
        "opening",
        task=agent.task,
        tools=agent.tools,
        today=date.today().isoformat(),
        steps=agent.steps_left(),
        tool_calls=agent.team.left("tool_calls"),
        cost=format_usd(to_usd(max(room_nanos(agent.account(purpose="answer")), 0))),
        minutes=max(round((agent.deadline - time.monotonic()) / 60), 1),
        conversation=() if agent.parent else agent.run.plan.conversation,
        fields=agent.fields.describe(with_source=True) if agent.fields else None,
    )


def guidance(agent: Agent, stop: StopReason | None) -> str:
    """The last lines of a turn: a complaint, the call to answer, a reminder, or nothing."""
    if agent.last and agent.last.complaint:
        return agent.last.complaint
    if stop:
        return agent.prompt("final", limit=LIMIT_NAMES.get(stop), fields=agent.fields) if agent.tools else ""
    if not (agent.run.plan.level.reminders and agent.turns):
        return ""
    steps, tool_calls = agent.steps_left(), agent.team.left("tool_calls")
    if _is_near(steps, agent.max_steps) or _is_near(tool_calls, agent.team.limits["tool_calls"]):
        return agent.prompt("reminder", steps=steps, tool_calls=tool_calls)
    is_small = agent.last and agent.last.window_tokens <= SMALL_WINDOW_TOKENS
    return agent.prompt("nudge") if is_small and not (agent.fields or at_work(agent.children.values())) else ""


def _is_near(left: int, limit: int) -> bool:
    return left <= max(2, min(limit // 4, 20))

"""Which of a reply's tool calls are carried out. The rest get a reply that tells the model what to do instead."""

from collections.abc import Sequence

from pydantic import ValidationError

from spadework.agent.state import Agent
from spadework.agent.turn import PlannedCall, Refusal
from spadework.errors import first_problem
from spadework.models.messages import ToolCall, is_json_object

LISTED_CHARS = 300


def vet(agent: Agent, calls: Sequence[ToolCall], done: set[str]) -> list[PlannedCall]:
    done = set(done)
    return [_vet(agent, call, done) for call in calls]


def admit(agent: Agent, planned: list[PlannedCall]) -> bool:
    """Cut the calls to the limits, and say whether a step was granted. Do it in the transaction that saves the turn."""
    took_step = bool(agent.team.take("steps", 1))
    granted = agent.team.take("tool_calls", sum(len(call.items) for call in planned)) if took_step else 0
    for call in planned:
        call.items, excess = call.items[:granted], call.items[granted:]
        granted -= len(call.items)
        if excess:
            call.refusals[Refusal.EXCESS] = f"Not run, because the budget is used up: {_listed(excess)}."
    return took_step


def refuse_all(calls: Sequence[ToolCall]) -> list[PlannedCall]:
    refusals = {Refusal.EXCESS: "Not run: no more tool calls are allowed."}
    return [PlannedCall(call_id=call.id, tool=call.name, refusals=refusals) for call in calls]


def _vet(agent: Agent, call: ToolCall, done: set[str]) -> PlannedCall:
    planned = PlannedCall(call_id=call.id, tool=call.name)
    if (tool := agent.tools.get(call.name)) is None:
        planned.refusals[Refusal.UNKNOWN] = f"There is no such tool. The tools are: {', '.join(agent.tools)}."
        return planned
    if not is_json_object(call.arguments):
        planned.refusals[Refusal.MALFORMED] = "The arguments were not a complete JSON object. Send a shorter call."
        return planned
    try:
        arguments = tool.arguments.model_validate_json(call.arguments)
    except ValidationError as error:
        planned.refusals[Refusal.MALFORMED] = f"Bad arguments: {first_problem(error)}. Correct them and call again."
        return planned
    planned.arguments = arguments.model_dump_json()
    repeated: list[str] = []
    for item in tool.items(arguments):
        fingerprint = tool.fingerprint(arguments, item)
        (repeated if fingerprint in done else planned.items).append(item)
        done.update([fingerprint] if fingerprint else [])
    if repeated:
        planned.refusals[Refusal.REPEATED] = f"Already done, see above: {_listed(repeated)}. {tool.if_repeated}"
    return planned


def _listed(items: list[str]) -> str:
    return "; ".join(items)[:LISTED_CHARS]

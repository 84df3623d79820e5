"""The agent loop."""

from typing import Annotated, Any, TypeVar

from prefect.task_runners import ThreadPoolTaskRunner
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from spadework.agent import family
from spadework.agent.state import Agent
from spadework.agent.steps import Step, perform
from spadework.agent.turn import StopReason, Turn
from spadework.journal.events import EventType
from spadework.orchestration.runtime import log
from spadework.tasks.keys import turn_key
from spadework.tasks.research import model_turn, tool_call
from spadework.tools.base import ToolJob

MOST_TASKS_AT_ONCE = 72
LABEL_CHARS = 80
NAME_CHARS = 70

T = TypeVar("T")
Live = Annotated[T, GetPydanticSchema(lambda *_: core_schema.any_schema())]
"""A flow parameter that is an object of this process, for which Prefect needs no form."""


def task_runner() -> "ThreadPoolTaskRunner[Any]":
    return ThreadPoolTaskRunner(max_workers=MOST_TASKS_AT_ONCE)


def agent_loop(agent: Agent) -> None:
    """Take turns until there is an answer. On a resume, finished turns and calls come from checkpoints."""
    try:
        while True:
            agent.control.check()
            key = turn_key(agent)
            turn = Turn.model_validate_json(model_turn(key, f"step {agent.turns + 1}: model", agent))
            agent.accept(turn)
            _call_tools(Step.begin(agent, key, turn.calls))
            if turn.answer is not None:
                break
        family.dismiss_children(agent)
        agent.emit(EventType.AGENT_FINISHED, stop_reason=turn.stop or StopReason.FINISHED)
        log(f"Answered after {agent.steps} steps ({turn.stop or StopReason.FINISHED})")
    except BaseException as error:
        agent.control.stop(error)
        family.join(agent.children.values())
        raise
    finally:
        agent.team.holdbacks.pop(agent.name, None)


def _call_tools(step: Step) -> None:
    """Searches and fetches run in parallel. Tools that steer the agent itself run here, in call order."""
    mapped = [job for job in step.jobs if not job.tool.inline]
    keys = [job.key for job in mapped]
    futures = dict(
        zip(keys, tool_call.map(keys, [_label(job) for job in mapped], mapped) if mapped else (), strict=True)
    )
    for position in range(len(step.calls)):
        jobs = [job for job in step.jobs if job.position == position]
        values = [perform(job) if job.tool.inline else futures[job.key].result() for job in jobs]
        step.agent.results += (step.result(position, values),)


def _label(job: ToolJob[Any]) -> str:
    return f"step {job.agent.step}: {job.tool.name} {job.agent.run.public(job.item[:LABEL_CHARS])}"

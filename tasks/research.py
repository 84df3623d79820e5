"""The agent loop's tasks. `key` names the persisted result, and `label` the run in the Prefect UI."""

from typing import Any

from spadework.agent.state import Agent
from spadework.agent.steps import perform
from spadework.agent.turns import take_turn
from spadework.orchestration.results import checkpointed
from spadework.tools.base import ToolJob


@checkpointed("model turn", "{label}")
def model_turn(key: str, label: str, agent: Agent) -> str:
    return take_turn(agent, key)


@checkpointed("tool call", "{label}")
def tool_call(key: str, label: str, job: ToolJob[Any]) -> str:
    return perform(job)

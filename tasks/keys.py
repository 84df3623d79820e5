"""Checkpoint keys. Dollar caps, concurrency, row order and secrets are never in one."""

from spadework.agent.plan import Plan
from spadework.agent.state import Agent
from spadework.keys import digest


def request_key(plan: Plan, question: str) -> str:
    """The configuration and the input."""
    return digest(plan.key, question)


def turn_key(agent: Agent) -> str:
    """A step's key adds its run, its agent and its position."""
    return digest(agent.run.key, agent.run.question, agent.run.run_id, agent.name, agent.turns + 1)

"""A run's top-level agents: one, or several researchers and their merger."""

import time
from dataclasses import dataclass

from spadework.agent.run import Run, Team
from spadework.agent.state import Agent
from spadework.agent.table import row_count
from spadework.journal.mail import failures
from spadework.prompts import render
from spadework.spending.budget import set_cap
from spadework.spending.money import to_nanos
from spadework.tools.registry import tools_by_name

MERGER_TIME_SHARE = 0.2
CHECKING_TIME_SHARE = 0.02
"""Left after the answer, to check its citations inside the time limit."""


@dataclass(frozen=True, slots=True)
class Budget:
    """The four limits. Where there are several researchers, each has them, within the same time."""

    max_steps: int
    max_tool_calls: int
    max_cost_usd: float
    max_minutes: float
    started: float

    def deadline(self, share: float = 1) -> float:
        return self.started + self.max_minutes * 60 * (share - CHECKING_TIME_SHARE)

    @classmethod
    def from_now(cls, max_steps: int, max_tool_calls: int, max_cost_usd: float, max_minutes: float) -> "Budget":
        return cls(max_steps, max_tool_calls, max_cost_usd, max_minutes, time.monotonic())


def sole_agent(run: Run, budget: Budget) -> Agent:
    agent = _agent(run, budget, "main", run.question, run.plan.level.tools, budget.max_steps, budget.deadline())
    agent.fields = run.fields
    return agent


def researchers(run: Run, budget: Budget) -> list[Agent]:
    level, deadline = run.plan.level, budget.deadline(1 - MERGER_TIME_SHARE)
    task = run.question
    if run.fields:
        task += f"\n\nFind the evidence for each of these: {'; '.join(run.fields.queries())}."
    names = [f"researcher-{number}" for number in range(1, level.researchers + 1)]
    return [
        _agent(run, budget, name, task, level.tools, budget.max_steps, deadline, budget.max_cost_usd) for name in names
    ]


def merger(run: Run, budget: Budget, reports: dict[str, str]) -> Agent:
    failed = [name for name in failures(run.run_id) if "/" not in name]
    level, role = run.plan.level, run.plan.roles["merger"]
    task = render(
        level.prompts, "merge", question=run.question, reports=reports, failed=failed, rows=row_count(run.run_id)
    )
    tools = tuple(name for name in level.tools if role.tools is None or name in role.tools)
    steps, cap_usd = min(role.max_steps, budget.max_steps), budget.max_cost_usd * level.merger_share
    agent = _agent(run, budget, "merger", task, tools, steps, budget.deadline(), cap_usd)
    agent.instructions, agent.fields = role.instructions, run.fields
    return agent


def _agent(
    run: Run,
    budget: Budget,
    name: str,
    task: str,
    tools: tuple[str, ...],
    max_steps: int,
    deadline: float,
    own_cap_usd: float | None = None,
) -> Agent:
    level, scopes = run.plan.level, (*run.outer_scopes, run.run_id)
    if own_cap_usd is not None:
        scopes += (f"{run.run_id}/{name}",)
        set_cap(scopes[-1], to_nanos(own_cap_usd))
    limits = {
        "steps": budget.max_steps,
        "tool_calls": budget.max_tool_calls,
        "sandbox_calls": level.max_sandbox_calls,
        "children": level.max_children,
    }
    offered = {tool: tools_by_name()[tool] for tool in tools}
    team = Team(run.run_id, name, scopes, to_nanos(own_cap_usd or budget.max_cost_usd), limits)
    return Agent(run, team, name, task, offered, level.models, max_steps, deadline, run.control.child())

"""Starting a child agent."""

from collections.abc import Sequence

from pydantic import Field

from spadework.agent.family import set_to_work
from spadework.agent.state import Agent
from spadework.journal import journal
from spadework.journal.results import save_result, saved_result
from spadework.tools.base import Arguments, Outcome, Shown, Text, Texts, Tool, ToolJob

FAMILY_TOOLS = ("spawn_agent", "wait_agents", "cancel_agent")


class Assignment(Arguments):
    task: Text = Field(description="All that it needs to know: it sees nothing of your conversation")
    role: str = Field("researcher", description="Optional")
    instructions: str | None = Field(None, description="Optional. Replaces the role's instructions")
    model: str | None = Field(None, description="Optional. main, or small for simple tasks")
    tools: Texts | None = Field(None, description="Optional. Some of your own tools")
    max_steps: int | None = Field(None, ge=0, description="Optional")


class SpawnAgent(Tool[Assignment, str]):
    """Start a child agent on a focused task. It works in parallel and spends from your budget. Its report arrives as a
    message, and you can cite the source numbers in it. Call wait_agents to get the report.
    """

    name = "spawn_agent"
    arguments = Assignment
    inline = True

    def items(self, arguments: Assignment) -> list[str]:
        return [arguments.task[:200]]

    def perform(self, job: ToolJob[Assignment]) -> Outcome[str]:
        agent, wanted, roles = job.agent, job.arguments, job.agent.run.plan.roles
        if wanted.role not in roles and not wanted.instructions:
            return Outcome(error=f"There is no such role. Give instructions, or one of: {', '.join(roles)}.")
        if wanted.model not in (None, "main", "small", *agent.run.plan.level.models):
            return Outcome(error="The model must be main or small.")
        if unknown := set(wanted.tools or ()) - agent.tools.keys():
            return Outcome(error=f"You have no tool called {min(unknown)}.")
        with journal().transaction():
            if saved_result(f"{job.key}:granted") is None:
                if not agent.team.take("children", 1):
                    return Outcome(error="No more child agents may be started. Do this part yourself.")
                save_result(f"{job.key}:granted", agent.run.run_id, "")
        return Outcome(f"{wanted.role if wanted.role in roles else 'agent'}-{len(agent.children) + 1}")

    def present(self, done: Sequence[tuple[ToolJob[Assignment], Outcome[str]]]) -> Shown:
        [(job, outcome)] = done
        if outcome.value is None:
            return super().present(done)
        job.agent.children[outcome.value] = child = _child(job.agent, outcome.value, job.arguments)
        set_to_work(child)
        return Shown(f"Started {outcome.value}.")


def _child(parent: Agent, name: str, wanted: Assignment) -> Agent:
    plan = parent.run.plan
    role = plan.roles.get(wanted.role) or plan.roles["researcher"]
    names = {*(wanted.tools or role.tools or parent.tools), "message_agent"}
    may_spawn = "spawn_agent" in names and parent.depth + 1 < plan.level.max_depth
    names = names | set(FAMILY_TOOLS) if may_spawn else names - set(FAMILY_TOOLS)
    model = wanted.model or role.model
    return Agent(
        parent.run,
        parent.team,
        f"{parent.name}/{name}",
        wanted.task,
        {tool.name: tool for tool in parent.tools.values() if tool.name in names},
        {"main": plan.level.models, "small": plan.level.small_models}.get(model, (model,)),
        role.max_steps if wanted.max_steps is None else wanted.max_steps,
        parent.work_deadline,
        parent.control.child(),
        instructions=wanted.instructions or role.instructions,
        parent=parent,
    )

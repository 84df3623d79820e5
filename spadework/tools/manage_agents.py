"""Waiting for, writing to and cancelling other agents."""

import time
from collections.abc import Sequence

from pydantic import Field

from spadework.agent import family
from spadework.agent.state import Agent
from spadework.errors import CallError
from spadework.journal.mail import MailKind, inbox
from spadework.tools.base import Arguments, Outcome, Shown, Text, Texts, Tool, ToolJob


class Waiting(Arguments):
    agents: Texts = Field([], description="Optional. All of them by default")
    seconds: float | None = Field(None, ge=0, description="Optional. 0 checks their progress without waiting")


class WaitAgents(Tool[Waiting, str]):
    """Wait until child agents finish or one sends a message, and show their progress."""

    name = "wait_agents"
    arguments = Waiting
    comes_with = "spawn_agent"
    inline = True

    def perform(self, job: ToolJob[Waiting]) -> Outcome[str]:
        agent, seconds = job.agent, job.arguments.seconds
        children = [_child(agent, name) for name in job.arguments.agents or agent.children]

        def is_over() -> bool:
            unread = inbox(agent.run.run_id, agent.name, agent.read_upto)
            return not family.at_work(children) or any(mail.kind is MailKind.MESSAGE for mail in unread)

        deadline = agent.work_deadline if seconds is None else min(time.monotonic() + seconds, agent.work_deadline)
        family.wait_until(agent, is_over, deadline)
        lines = [f"{family.short_name(child.name)}: {family.status(child)}" for child in children]
        return Outcome("\n".join(lines) or "You have started no agents.")


class Message(Arguments):
    to: Text = Field(description="A child's name, or parent")
    text: Text


class MessageAgent(Tool[Message, str]):
    """Send a message. A finished child takes it as a follow-up task. Tell your parent of key evidence or a blocker."""

    name = "message_agent"
    arguments = Message
    comes_with = "spawn_agent"
    inline = True

    def items(self, arguments: Message) -> list[str]:
        return [arguments.to]

    def perform(self, job: ToolJob[Message]) -> Outcome[str]:
        agent = job.agent
        recipient = agent.parent if job.item == "parent" and agent.parent else _child(agent, job.item)
        if recipient is not agent.parent and family.is_closed(recipient):
            return Outcome(error=f"{job.item} is {family.status(recipient)}. Start another agent.")
        family.send(agent, recipient, job.key, MailKind.MESSAGE, job.arguments.text)
        return Outcome("Sent.")

    def present(self, done: Sequence[tuple[ToolJob[Message], Outcome[str]]]) -> Shown:
        [(job, _)] = done
        if child := job.agent.children.get(family.short_name(job.item)):
            family.set_to_work(child)
        return super().present(done)


class Target(Arguments):
    agent: Text


class CancelAgent(Tool[Target, str]):
    """Stop a child agent for good."""

    name = "cancel_agent"
    arguments = Target
    comes_with = "spawn_agent"
    inline = True

    def items(self, arguments: Target) -> list[str]:
        return [arguments.agent]

    def perform(self, job: ToolJob[Target]) -> Outcome[str]:
        family.cancel(child := _child(job.agent, job.item))
        family.join([child])
        return Outcome(f"Cancelled {job.item}.")


def _child(agent: Agent, name: str) -> Agent:
    if (child := agent.children.get(family.short_name(name))) is None:
        raise CallError(f"You have no child called {name[:60]}. Yours are: {', '.join(agent.children) or 'none'}.")
    return child

"""One step's tool calls: the work to do, and the results that the model then sees."""

from dataclasses import dataclass
from typing import Any

import orjson

from spadework.agent.control import TimeUp
from spadework.agent.state import Agent
from spadework.agent.turn import PlannedCall
from spadework.errors import AccountError, CallError, OverBudget, TransientError
from spadework.journal.events import EventType
from spadework.journal.results import save_result, saved_result
from spadework.models.messages import ToolResult
from spadework.tools.base import Outcome, ToolJob

LEAST_RESULT_TOKENS = 100


@dataclass(frozen=True, slots=True)
class Step:
    agent: Agent
    calls: list[PlannedCall]
    jobs: list[ToolJob[Any]]

    @classmethod
    def begin(cls, agent: Agent, key: str, calls: list[PlannedCall]) -> "Step":
        """The step's room in the context is shared equally by its queries and URLs."""
        max_tokens = max(agent.step_tokens() // (sum(len(call.items) for call in calls) or 1), LEAST_RESULT_TOKENS)
        jobs = []
        for position, call in enumerate(calls):
            for reason in call.refusals:
                agent.emit(
                    EventType.TOOL_REFUSED, (position, reason), tool=agent.run.public(call.tool[:64]), reason=reason
                )
            if call.items:
                tool = agent.tools[call.tool]
                arguments = tool.arguments.model_validate_json(call.arguments)
                agent.emit(EventType.TOOL_STARTED, position, tool=call.tool, items=call.items)
                for number, item in enumerate(call.items):
                    jobs.append(
                        ToolJob(agent, tool, f"{key}:{position}.{number}", position, arguments, item, max_tokens)
                    )
        return cls(agent, calls, jobs)

    def result(self, position: int, values: list[str]) -> ToolResult:
        """Called in call order, after the work, so that source numbers do not depend on which finished first."""
        call = self.calls[position]
        jobs = [job for job in self.jobs if job.position == position]
        texts = [self._present(jobs, values)] if jobs else []
        return ToolResult(call.call_id, call.tool, "\n\n".join([*texts, *call.refusals.values()]))

    def _present(self, jobs: list[ToolJob[Any]], values: list[str]) -> str:
        agent, first = self.agent, jobs[0]
        outcomes = [first.tool.outcomes.validate_json(value) for value in values]
        for job, outcome in zip(jobs, outcomes, strict=True):
            agent.out_of_money |= outcome.over_budget
            if outcome.error is None and (fingerprint := job.tool.fingerprint(job.arguments, job.item)):
                agent.done.add(fingerprint)
        shown = first.tool.present(list(zip(jobs, outcomes, strict=True)))
        key = f"{first.key}:shown" if shown.passages else None
        if key:
            save_result(key, agent.run.run_id, orjson.dumps(shown.passages).decode())
        errors = [outcome.error for outcome in outcomes if outcome.error]
        items = [job.item for job in jobs]
        agent.emit(
            EventType.TOOL_FINISHED,
            first.position,
            tool=first.tool.name,
            items=items,
            errors=errors,
            may_pass=any(outcome.may_pass for outcome in outcomes),
            shown=key,
        )
        return shown.text


def perform(job: ToolJob[Any]) -> str:
    """The job's `Outcome`, as JSON. A failure that the model can work around is an outcome too."""
    if (saved := saved_result(job.key)) is not None:
        return saved
    job.agent.control.check()
    try:
        outcome = job.tool.perform(job)
    except AccountError:
        raise
    except (CallError, OverBudget, TimeUp) as error:
        job.agent.control.check()  # The error may be another agent's, by which the run is being stopped.
        outcome = Outcome(None, str(error), isinstance(error, OverBudget), isinstance(error, TransientError))
    value = job.tool.outcomes.dump_json(outcome).decode()
    save_result(job.key, job.agent.run.run_id, value)
    return value

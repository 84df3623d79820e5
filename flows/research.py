"""One request, one flow."""

import orjson
from prefect import flow

from spadework.agent import teams
from spadework.agent.answer import Answer, assemble
from spadework.agent.run import Run
from spadework.agent.state import Agent
from spadework.errors import AccountError, CallError
from spadework.flows.agent import Live, agent_loop, task_runner
from spadework.flows.subflows import run_agent
from spadework.journal.mail import MailKind, post
from spadework.journal.results import save_result, saved_result
from spadework.journal.runs import update_run
from spadework.orchestration.artifacts import escape_markdown, publish_markdown, publish_table
from spadework.orchestration.runtime import flow_run_id, in_thread
from spadework.spending.budget import set_cap
from spadework.spending.money import format_usd, to_nanos


@flow(name="research", task_runner=task_runner(), validate_parameters=False)
def research_flow(
    question: str,
    effort: str,
    max_steps: int,
    max_tool_calls: int,
    max_cost_usd: float,
    max_minutes: float,
    run: Live[Run],
) -> Answer:
    """Research a question within four limits. With several researchers, each has the limits."""
    budget = teams.Budget.from_now(max_steps, max_tool_calls, max_cost_usd, max_minutes)
    set_cap(run.run_id, to_nanos(max_cost_usd * run.plan.level.shares))
    update_run(run.run_id, flow_run_id=flow_run_id())
    if run.plan.level.researchers == 1:
        agent_loop(agent := teams.sole_agent(run, budget))
    else:
        run_agent(agent := teams.merger(run, budget, _reports(run, budget)))
    answer = assemble(agent)
    if not run.plan.private:
        publish_markdown("answer", _markdown(question, answer))
        if answer.table:
            publish_table("table", answer.table)
    return answer


def _reports(run: Run, budget: teams.Budget) -> dict[str, str]:
    """Run the researchers side by side. Those that fail are left out, unless all do."""
    key = f"{run.run_id}:reports"
    if saved_result(key) is None:
        agents = teams.researchers(run, budget)
        outcomes = [future.result() for future in [in_thread(_report, agent) for agent in agents]]
        run.control.check()
        if all(isinstance(outcome, BaseException) for outcome in outcomes):
            raise CallError(f"Every researcher failed: {outcomes[0]}")
        reports = {}
        for agent, outcome in zip(agents, outcomes, strict=True):
            if isinstance(outcome, str):
                reports[agent.name] = outcome
            else:
                post(run.run_id, f"failure {agent.name}", agent.name, "", MailKind.FAILURE, str(outcome))
        save_result(key, run.run_id, orjson.dumps(reports).decode())
    return dict(orjson.loads(saved_result(key) or ""))


def _report(agent: Agent) -> str | BaseException:
    try:
        run_agent(agent)
    except BaseException as error:
        if isinstance(error, AccountError) or not isinstance(error, CallError):
            agent.run.control.stop(error)
        return error
    return (agent.last and agent.last.answer) or ""


def _markdown(question: str, answer: Answer) -> str:
    usage = answer.usage
    lines = [f"## {escape_markdown(' '.join(question.split())[:300])}"]
    lines += [escape_markdown(line) for line in answer.answer.splitlines() if line.strip()]
    lines += [f"*{escape_markdown(note)}*" for note in answer.notes]
    lines += ["### Sources"] if answer.citations else []
    for cited in answer.citations:
        title = escape_markdown(f"[{cited.id}] {' '.join(cited.title.split())}")
        lines.append(f"**{title}** {escape_markdown(cited.url)} ({'verified' if cited.verified else 'not verified'})")
        lines.append(f"> {escape_markdown(' '.join(cited.quote.split()))}")
    summary = f"{answer.effort}, {answer.model}, {usage.steps} steps, {format_usd(usage.cost_usd)}, run {answer.run_id}"
    return "\n\n".join([*lines, escape_markdown(summary)])

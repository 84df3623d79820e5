"""Child agents and sandbox scripts, each a subflow of the agent that started it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

from prefect import flow

from spadework.agent.family import short_name
from spadework.agent.state import Agent
from spadework.flows.agent import LABEL_CHARS, Live, agent_loop, task_runner
from spadework.orchestration.runtime import in_thread, run_flow
from spadework.sandbox.script import ScriptResult
from spadework.sandbox.sdk import Sdk
from spadework.sandbox.work import Batch, Extraction, Pair
from spadework.tasks.script import extract_chunk, fetch_page, search_query


@flow(name="agent", task_runner=task_runner(), validate_parameters=False)
def agent_flow(task: str, model: str, max_steps: int, agent: Live[Agent]) -> None:
    agent_loop(agent)


@flow(name="script", task_runner=task_runner(), validate_parameters=False)
def script_flow(code: str, run: Live[Callable[[], ScriptResult]]) -> ScriptResult:
    return run()


def run_agent(agent: Agent) -> None:
    shown = {"task": agent.run.public(agent.task), "model": agent.models[0], "max_steps": agent.max_steps}
    run_flow(agent_flow, shown | {"agent": agent}, name=short_name(agent.name), tags=["agent"])


class PrefectSubflows:
    def start_agent(self, agent: Agent, work: Callable[[Callable[[], None]], None]) -> Future[None]:
        return in_thread(work, lambda: run_agent(agent))

    def run_script(self, agent: Agent, key: str, code: str) -> ScriptResult:
        from spadework.sandbox.session import run_script

        sdk = Sdk(agent, key, MappedTasks())
        parameters = {"code": agent.run.public(code), "run": lambda: run_script(agent, sdk, code)}
        return run_flow(script_flow, parameters, name=f"step {agent.step}: script", tags=["script"])


class MappedTasks:
    def search(self, batch: Batch, queries: Sequence[object]) -> list[Pair]:
        return [future.result() for future in search_query.map(_labels(batch, queries), batch, list(queries))]

    def fetch(self, batch: Batch, urls: Sequence[object]) -> list[Pair]:
        return [future.result() for future in fetch_page.map(_labels(batch, urls), batch, list(urls))]

    def extract(self, batch: Batch, extraction: Extraction, chunks: Sequence[Sequence[object]]) -> list[Pair]:
        labels = [f"extract chunk {number} of {len(chunks)}" for number in range(1, len(chunks) + 1)]
        return [
            pair for future in extract_chunk.map(labels, batch, extraction, list(chunks)) for pair in future.result()
        ]


def _labels(batch: Batch, items: Sequence[object]) -> list[str]:
    subjects = (item.get("query") or item.get("url") if isinstance(item, dict) else item for item in items)
    return [batch.agent.run.public(str(subject)[:LABEL_CHARS]) for subject in subjects]

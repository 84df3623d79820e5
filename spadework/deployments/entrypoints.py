"""Flows with plain, typed parameters, which make a form in the Prefect UI. Paths are the worker's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed

from spadework.agent.control import Control
from spadework.api import evaluation, jobs, research
from spadework.api.entry import controlled_by, entered
from spadework.deployments.requeueing import note_attempt, requeue_dead_runs
from spadework.errors import CallError, InputError
from spadework.evaluation.watching import Sighting
from spadework.flows.jobs import work_on
from spadework.jobs.result import JobResult
from spadework.jobs.spec import RESEARCH_CONCURRENCY, SCREENING_CONCURRENCY
from spadework.limits import DEFAULT_CAP_USD
from spadework.orchestration.artifacts import publish_table
from spadework.orchestration.runtime import log
from spadework.spending.money import format_usd


@flow(name="spadework-ask", persist_result=False)
def ask(
    question: str,
    model: str,
    search: str | None = None,
    corpus: str | None = None,
    effort: str = "low",
    max_cost: float | None = None,
    more_options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Research one question. The answer is an artifact of the subflow.

    Args:
        question: What to find out.
        model: Such as openai/gpt-6-luna or local/NAME.
        search: perplexity, brave, tavily, exa, searxng or wikipedia. Give this, a corpus or both.
        corpus: A folder of documents, or JSON Lines.
        effort: A level, or NAME@VERSION.
        max_cost: The cap in USD. Default: the level's.
        more_options: Any other option of `spadework.ask`.
    """
    with _attempt():
        fields = _model(model) | _sources(search, corpus) | {"effort": effort, "max_cost": max_cost}
        return research.ask(question, **_merged(fields, more_options)).model_dump(mode="json")


@flow(name="spadework-bulk", persist_result=False)
def bulk(
    file: str,
    out: str,
    model: str,
    search: str | None = None,
    corpus: str | None = None,
    template: str | None = None,
    effort: str = "low",
    max_cost: float = DEFAULT_CAP_USD,
    concurrency: int = RESEARCH_CONCURRENCY,
    shards: int = 0,
    more_options: dict[str, Any] | None = None,
) -> State[Any]:
    """Research each row of a table afresh. A retry of the same run resumes it.

    Args:
        file: CSV, TSV, JSON Lines, Parquet or xlsx.
        out: The table to write.
        model: Such as openai/gpt-6-luna or local/NAME.
        search: perplexity, brave, tavily, exa, searxng or wikipedia. Give this, a corpus or both.
        corpus: A folder of documents, or JSON Lines.
        template: Such as "Who founded {company}?". Default: the column `question`.
        effort: A level, or NAME@VERSION.
        max_cost: The cap for this run, in USD.
        concurrency: Rows at once, in each process.
        shards: More processes to start on the work pool.
        more_options: Any other option of `spadework.bulk`, such as `schema`.
    """
    with _attempt() as tick:
        fields = _model(model) | _sources(search, corpus) | {"template": template, "effort": effort}
        fields |= {"out": out, "max_cost": max_cost, "concurrency": concurrency, "shards": shards, "since": tick}
        return _state(jobs.bulk(file, **_merged(fields, more_options)))


@flow(name="spadework-screen", persist_result=False)
def screen(
    file: str,
    out: str,
    model: str,
    instruction: str,
    schema_file: str,
    text_column: str | None = None,
    url_column: str | None = None,
    max_cost: float = DEFAULT_CAP_USD,
    concurrency: int = SCREENING_CONCURRENCY,
    shards: int = 0,
    more_options: dict[str, Any] | None = None,
) -> State[Any]:
    """Screen each row of a table. Pages are fetched again, and only texts that changed are paid for.

    Args:
        file: CSV, TSV, JSON Lines, Parquet or xlsx.
        out: The table to write.
        model: Such as openai/gpt-6-luna or local/NAME.
        instruction: What to decide or extract.
        schema_file: A JSON Schema, as JSON or YAML.
        text_column: Read this column. Default: the whole row.
        url_column: Read the page at this column's URL.
        max_cost: The cap for this run, in USD.
        concurrency: Rows at once, in each process.
        shards: More processes to start on the work pool.
        more_options: Any other option of `spadework.screen`.
    """
    with _attempt() as tick:
        fields = _model(model) | {"instruction": instruction, "schema": schema_file}
        fields |= {"text_column": text_column, "url_column": url_column}
        fields |= {"out": out, "max_cost": max_cost, "concurrency": concurrency, "shards": shards, "since": tick}
        return _state(jobs.screen(file, **_merged(fields, more_options)))


@flow(name="spadework-watch", persist_result=False)
def watch(
    files: list[str],
    search: str | None = None,
    corpus: str | None = None,
    effort: str = "low",
    max_cost: float = DEFAULT_CAP_USD,
    promote: bool = False,
    more_options: dict[str, Any] | None = None,
) -> list[Sighting]:
    """Tune and test each new model that the providers list. The first run only records what exists.

    Args:
        files: The question sets.
        search: perplexity, brave, tavily, exa, searxng or wikipedia. Give this, a corpus or both.
        corpus: A folder of documents, or JSON Lines.
        effort: The level to improve.
        max_cost: The cap for this run, in USD.
        promote: Let a model that passes the test become the level's new version.
        more_options: Any other option of `spadework.watch`, such as `judge` or `vary`.
    """
    with _attempt():
        fields = _sources(search, corpus) | {"effort": effort, "max_cost": max_cost, "promote": promote}
        sightings = evaluation.watch(files, **_merged(fields, more_options))
    publish_table("model-watch", [sighting.model_dump() for sighting in sightings])
    if failed := [sighting.detail for sighting in sightings if sighting.outcome == "unreachable"]:
        raise CallError(failed[0])
    return sightings


@flow(name="spadework-shard", persist_result=False)
def shard(job_id: str, shard: int, shards: int) -> str:
    """Work on a job that another process started. `--shards` runs this."""
    with _attempt(), entered() as control:
        return work_on(job_id, shard, shards, control).value


@flow(name="spadework-requeue", persist_result=False)
def requeue() -> int:
    """Schedule again the runs of these deployments that crashed, or whose process is gone."""
    with entered():
        return requeue_dead_runs(get_run_logger().info)


@contextmanager
def _attempt() -> Iterator[float]:
    """Yields the time for which the run was first scheduled, which its retries share."""
    note_attempt(flow_run.get_id() or "")
    with controlled_by(Control(notify=log)):  # Prefect's own logger is silenced inside Spadework's subflows.
        yield flow_run.get_scheduled_start_time().timestamp()


def _model(model: str) -> dict[str, Any]:
    """Like the sources, it is never left to whichever keys a worker happens to have."""
    if not model.strip():
        raise InputError("A deployment must name its model")
    return {"model": model}


def _sources(search: str | None, corpus: str | None) -> dict[str, Any]:
    if not (search or corpus):
        raise InputError("A deployment must name its search provider, a corpus or both")
    return {"search": search or None, "corpus": corpus or None}


def _merged(fields: dict[str, Any], more_options: dict[str, Any] | None) -> dict[str, Any]:
    if twice := fields.keys() & (more_options or {}).keys():
        raise InputError(f"`more_options` cannot hold `{min(twice)}`: the deployment has its own parameter for that")
    return fields | (more_options or {})


def _state(result: JobResult) -> State[Any]:
    done = f"{result.ok + result.unverified:,} of {result.total:,} rows done for {format_usd(result.cost_usd)}"
    message = ". ".join([done, *result.notes])
    get_run_logger().info(message)
    return Completed(name="Incomplete" if result.errors or result.pending else "Completed", message=message)

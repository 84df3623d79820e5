"""What a job would cost, worked out with no call and no key."""

import orjson
from pydantic import BaseModel

from spadework.jobs.checkpoints import backlog
from spadework.jobs.job import preview_job
from spadework.jobs.rows import Rows
from spadework.jobs.spec import JobSpec, Research, Screening
from spadework.journal import batches, journal
from spadework.models.prices import tariff_for
from spadework.reports.formats import counted
from spadework.spending.budget import Usage
from spadework.spending.money import to_nanos, to_usd
from spadework.tokens import count_tokens, estimate_tokens

TOKENS_PER_FIELD = 45
PROMPT_TOKENS, TURN_TOKENS, THINKING_TOKENS = 800, 150, 600
USUAL_STEPS_SHARE, USUAL_QUERIES = 0.4, 2
PAST_RUNS, ENOUGH_RUNS = 200, 5


class Estimate(BaseModel):
    rows_to_do: int
    """Equal rows and those already done are left out."""
    input_tokens: int
    output_tokens: int
    cost_usd: float
    most_usd: float
    """The job's cap, or less if the rows' own caps add up to less."""
    basis: str


def estimate(spec: JobSpec, rows: Rows) -> Estimate:
    keys = backlog(preview_job(spec, rows.fingerprint()), rows.distinct())
    work = spec.work
    if isinstance(work, Research):
        usage, nanos, basis = _research_row(work)
        tokens, nanos = (usage.input_tokens * len(keys), usage.output_tokens * len(keys)), nanos * len(keys)
        row_cap: float | None = work.plan.level.total_cost_usd
    else:
        tokens, row_cap = _screening_tokens(work, rows, keys), work.max_cost_per_row
        mean = Usage(tokens[0] // (len(keys) or 1), output_tokens=tokens[1] // (len(keys) or 1))
        nanos = tariff_for(work.model).cost_nanos(mean) * len(keys)
        basis = "each page filling the text limit" if work.pages else "the rows' own tokens"
    most_usd = spec.max_cost if row_cap is None else min(spec.max_cost, round(row_cap * len(keys), 9))
    counts = {"rows_to_do": len(keys), "input_tokens": tokens[0], "output_tokens": tokens[1]}
    return Estimate(**counts, cost_usd=to_usd(nanos), most_usd=most_usd, basis=basis)


def _screening_tokens(work: Screening, rows: Rows, keys: list[str]) -> tuple[int, int]:
    screener = work.screener

    def size(text: str) -> int:
        is_long = work.pages or estimate_tokens(text) > 3 * screener.text_tokens
        return screener.text_tokens if is_long else min(count_tokens(text), screener.text_tokens)

    texts = sum(size(text) for batch in batches(keys) for text in rows.texts(batch).values())
    return texts + count_tokens(screener.system) * len(keys), TOKENS_PER_FIELD * len(screener.fields.names) * len(keys)


def _research_row(work: Research) -> tuple[Usage, int, str]:
    """The mean of recent runs like it, else a guess from the level's limits."""
    plan, level = work.plan, work.plan.level
    [(runs, input_tokens, output_tokens, nanos)] = journal().execute(
        "SELECT COUNT(DISTINCT run_id), SUM(input_tokens), SUM(output_tokens), SUM(cost_nanos) FROM calls "
        "WHERE run_id IN (SELECT run_id FROM runs WHERE kind = 'ask' AND status = 'completed' AND effort = ? "
        f"AND model = ? AND request LIKE ? ORDER BY seq DESC LIMIT {PAST_RUNS})",
        [plan.effort, plan.model, f'%"search":{orjson.dumps(plan.search).decode()},%'],
    )
    if runs >= ENOUGH_RUNS:
        usage = Usage(int(input_tokens) // runs, output_tokens=int(output_tokens) // runs)
        return usage, int(nanos) // runs, f"the last {runs} runs with this level, model and search"
    steps = min(level.max_steps, max(round(level.max_steps * USUAL_STEPS_SHARE), 1))
    contexts = (min(PROMPT_TOKENS + level.search_tokens * step, level.compact_at_tokens) for step in range(steps + 1))
    usage = Usage(
        sum(contexts), output_tokens=(steps + 1) * (TURN_TOKENS if level.reasoning == "none" else THINKING_TOKENS)
    )
    nanos = tariff_for(plan.model).cost_nanos(usage) + steps * USUAL_QUERIES * _search_nanos(plan.search)
    basis = f"a guess of {counted(steps, 'step')} a row"
    if plan.search == "wikipedia":  # Also what stands in when no provider's key is set.
        basis += " and free searches of Wikipedia (give --search NAME for a provider's price)"
    return usage, min(int(nanos * level.shares), to_nanos(level.total_cost_usd)), basis


def _search_nanos(search: str | None) -> int:
    from spadework.documents import Query
    from spadework.websearch import provider_named

    return to_nanos(provider_named(search, need_key=False).price_usd(Query(query="any"))) if search else 0

"""The ready views. `spadework costs` runs the same queries over a selection of the rows."""

from dataclasses import dataclass

MEASURES = {
    "calls": ("count(*)", "Model, search and fetch calls"),
    "input_tokens": ("sum(input_tokens)", "Tokens sent, cached ones included"),
    "cached_tokens": ("sum(cached_tokens)", "Input tokens read from the prompt cache"),
    "output_tokens": ("sum(output_tokens)", "Tokens received, reasoning included"),
    "cost_usd": ("sum(cost_usd)", "What the calls cost"),
    "uncertain_usd": (
        "sum(CASE WHEN status = 'uncertain' THEN reserved_usd ELSE 0 END)",
        "The most that calls with no reply seen may have cost on top",
    ),
}
MEASURE_NOTES = {name: comment for name, (_, comment) in MEASURES.items()}


@dataclass(frozen=True, slots=True)
class View:
    comment: str
    query: str
    columns: dict[str, str]


def _measures(*, of_sums: bool = False) -> str:
    sums = {name: f"sum({name})" if of_sums else sql for name, (sql, _) in MEASURES.items()}
    return ", ".join(
        f"coalesce({sql}, 0)::{'DECIMAL(18, 9)' if name.endswith('_usd') else 'BIGINT'} AS {name}"
        for name, sql in sums.items()
    )


def _cost_by(name: str, expression: str, note: str, order: str = "cost_usd DESC, calls DESC, 1") -> View:
    query = f"SELECT {expression} AS {name}, {_measures()} FROM calls GROUP BY 1 ORDER BY {order}"
    return View(f"Cost by {name}.", query, {name: note} | MEASURE_NOTES)


TOTAL = f"SELECT {_measures()} FROM calls"

VIEWS = {
    "cost_by_day": _cost_by("day", "make_timestamp(epoch_us(started_at))::DATE", "The date in UTC", order="1"),
    "cost_by_level": _cost_by("level", "effort", "The level, as name@version"),
    "cost_by_model": _cost_by("model", "model", "The model, or the search provider"),
    "cost_by_tool": _cost_by("tool", "tool", "The tool; null for agents' own turns"),
    "cost_by_skill": _cost_by("skill", "skill", "The skill loaded last; null before any"),
    "cost_by_agent": _cost_by("agent", "agent", "main, or a child's path"),
    "cost_by_job": View(
        "Cost by job, its rows included.",
        f"""SELECT spent.job_id, runs.kind, runs.question, spent.* EXCLUDE (job_id)
        FROM (SELECT job_id, {_measures()} FROM calls GROUP BY 1) spent
        LEFT JOIN (SELECT run_id, kind, question FROM runs WHERE run_id = job_id) runs ON runs.run_id = spent.job_id
        ORDER BY cost_usd DESC, 1""",
        {"job_id": "The job; null for runs outside any", "kind": "The job's kind", "question": "Its description"}
        | MEASURE_NOTES,
    ),
    "cost_by_tag": View(
        "Cost by tag. A job's tags cover its rows, and a call counts under each of its tags.",
        f"""WITH tagged AS (SELECT run_id, tags FROM runs WHERE len(tags) > 0),
        spent AS (
            SELECT own.tags AS own_tags, job.tags AS job_tags, {_measures()}
            FROM calls LEFT JOIN tagged own USING (run_id) LEFT JOIN tagged job ON job.run_id = calls.job_id
            GROUP BY 1, 2
        )
        SELECT tag, {_measures(of_sums=True)} FROM (
            SELECT *, unnest(CASE WHEN coalesce(own_tags, job_tags) IS NULL THEN [NULL]
                ELSE list_distinct(list_concat(own_tags, job_tags)) END) AS tag
            FROM spent
        ) GROUP BY 1 ORDER BY cost_usd DESC, 1""",
        {"tag": "The tag; null for runs with none"} | MEASURE_NOTES,
    ),
    "cache_hit_rate": View(
        "How much of each model's input came from the prompt cache.",
        """SELECT model, sum(input_tokens)::BIGINT AS input_tokens, sum(cached_tokens)::BIGINT AS cached_tokens,
            sum(cached_tokens) / nullif(sum(input_tokens), 0) AS hit_rate
        FROM calls WHERE kind = 'model' GROUP BY 1 ORDER BY 2 DESC, 1""",
        {
            "model": "The model",
            "input_tokens": MEASURE_NOTES["input_tokens"],
            "cached_tokens": MEASURE_NOTES["cached_tokens"],
            "hit_rate": "Their ratio, from 0 to 1",
        },
    ),
    "extraction_savings": View(
        "Tokens that extraction kept out of each run's context, counted once however many turns followed.",
        """SELECT run_id, sum(pages)::BIGINT AS pages, sum(page)::BIGINT AS page_tokens,
            sum(kept)::BIGINT AS kept_tokens, sum(own)::BIGINT AS extraction_tokens,
            sum(page - kept - own)::BIGINT AS saved_tokens
        FROM (
            SELECT run_id, 1 AS pages, (data->>'page_tokens')::BIGINT AS page, (data->>'kept_tokens')::BIGINT AS kept,
                0 AS own
            FROM events WHERE type = 'extraction'
            UNION ALL
            SELECT run_id, 0, 0, 0, input_tokens + output_tokens FROM calls WHERE purpose = 'extraction'
        ) GROUP BY 1 HAVING sum(pages) > 0""",
        {
            "run_id": "The run",
            "pages": "Pages read",
            "page_tokens": "Their whole size",
            "kept_tokens": "What the agent was shown of them",
            "extraction_tokens": "Input and output of the extraction calls",
            "saved_tokens": "The whole size, less both of those",
        },
    ),
    "resume_savings": View(
        "Money not spent again, by resuming or reusing rows. A row is left out when its job's figure covers it.",
        """SELECT run_id, kind, resumes, saved_usd FROM runs
        WHERE saved_usd > 0 AND (
            job_id IS NULL OR job_id = run_id OR job_id NOT IN (SELECT run_id FROM runs WHERE saved_usd > 0)
        )""",
        {
            "run_id": "The run or job",
            "kind": "Its kind",
            "resumes": "How often it was resumed",
            "saved_usd": "What starting again would have cost on top",
        },
    ),
}

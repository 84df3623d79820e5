"""One scored answer, and the summary of many."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean, median

from pydantic import BaseModel

from spadework.evaluation.graders import f1
from spadework.evaluation.statistics import share_interval
from spadework.spending.money import to_usd


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    JUDGE_ERROR = "judge_error"
    PENDING = "pending"
    """The cap was reached first."""
    UNGRADED = "ungraded"
    """A wide question with no gold table."""


@dataclass(frozen=True, slots=True)
class Scored:
    """It holds no text of a question or an answer, so it may go anywhere."""

    suite: str
    fingerprint: str
    score: float = 0
    cost_nanos: int = 0
    """What the answer cost when it was researched, even if this run reused it."""
    status: Status = Status.OK
    correct: bool = False
    question_id: str = ""
    repeat: int = 0
    grader: str = ""
    run_id: str | None = None
    reused: bool = False
    error: str | None = None
    judge_cost_nanos: int = 0
    latency_ms: int | None = None
    steps: int | None = None
    citations: int | None = None
    verified_citations: int | None = None
    answer_chars: int | None = None
    measures: dict[str, float] = field(default_factory=dict)


class Summary(BaseModel):
    total: int
    """Questions times repeats, apart from those that are pending or ungraded."""
    correct: int
    errors: int
    """Failed runs. They count as wrong."""
    judge_errors: int
    """Answers that got no verdict. They count as wrong too."""
    pending: int
    ungraded: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    score: float
    measures: dict[str, float]
    cost_usd: float
    """What the answers cost, reused ones included and the judge excluded."""
    cost_per_question_usd: float
    judge_cost_usd: float
    reused: int
    median_latency_s: float | None
    mean_steps: float | None
    mean_answer_chars: float | None
    verified_citation_share: float | None


def by_question(results: Iterable[Scored], value: Callable[[Scored], float]) -> dict[str, float]:
    """The mean over each question's repeats and copies."""
    values: dict[str, list[float]] = {}
    for result in results:
        values.setdefault(result.fingerprint, []).append(value(result))
    return {fingerprint: fmean(found) for fingerprint, found in values.items()}


def by_suite(results: Iterable[Scored]) -> dict[str, list[Scored]]:
    suites: dict[str, list[Scored]] = {}
    for result in results:
        suites.setdefault(result.suite, []).append(result)
    return suites


def summarise(results: Sequence[Scored]) -> Summary:
    counts = Counter(result.status for result in results)
    ran = [result for result in results if result.status is not Status.PENDING]
    graded = [result for result in ran if result.status is not Status.UNGRADED]
    shares = list(by_question(graded, lambda result: result.correct).values())
    low, high = share_interval(shares, len({(result.fingerprint, result.repeat) for result in graded}))
    accuracy = _mean(result.correct for result in graded) or 0.0
    latencies = [result.latency_ms / 1000 for result in ran if result.latency_ms is not None]
    citations = sum(result.citations or 0 for result in ran)
    return Summary(
        total=len(graded),
        correct=sum(result.correct for result in graded),
        errors=counts[Status.ERROR],
        judge_errors=counts[Status.JUDGE_ERROR],
        pending=counts[Status.PENDING],
        ungraded=counts[Status.UNGRADED],
        accuracy=accuracy,
        accuracy_low=min(low, accuracy),
        accuracy_high=max(high, accuracy),
        score=_mean(result.score for result in graded) or 0.0,
        measures=_measures(graded),
        cost_usd=to_usd(sum(result.cost_nanos for result in results)),
        cost_per_question_usd=to_usd(round(_mean(result.cost_nanos for result in ran) or 0)),
        judge_cost_usd=to_usd(sum(result.judge_cost_nanos for result in results)),
        reused=sum(result.reused for result in results),
        median_latency_s=median(latencies) if latencies else None,
        mean_steps=_mean(result.steps for result in ran),
        mean_answer_chars=_mean(result.answer_chars for result in ran),
        verified_citation_share=sum(r.verified_citations or 0 for r in ran) / citations if citations else None,
    )


def _measures(graded: Sequence[Scored]) -> dict[str, float]:
    """Each is averaged over the rows of the graders that give it, where a failure scores 0."""
    graders: dict[str, set[str]] = {}
    for result in graded:
        for name in result.measures:
            graders.setdefault(name, set()).add(result.grader)
    rows = {name: [result for result in graded if result.grader in giving] for name, giving in graders.items()}
    measures = {name: fmean(result.measures.get(name, 0) for result in rows[name]) for name in rows}
    if measures.get("attempted"):
        right = fmean(result.correct for result in rows["attempted"])
        measures["f_score"] = f1(right, right / measures["attempted"])
    return measures


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None

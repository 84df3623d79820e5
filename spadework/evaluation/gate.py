"""Whether a candidate has earned a level's name: better on held-out questions, worse on no suite, and no dearer."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from spadework.evaluation.results import Scored, Status, by_question, by_suite
from spadework.evaluation.statistics import chance_of_gain, difference_interval, standard_error
from spadework.spending.money import format_usd, to_usd

WIN_P = 0.035
"""Leaves a margin under the promise that an equal candidate passes at most 5% of the time."""
VETO_P = 0.10
"""Keeping the incumbent is the cheaper mistake, so a loss needs less proof than a win."""
FEWEST_QUESTIONS = 5
"""With fewer, not even winning all of them reaches `WIN_P`."""
COST_DOUBT = 1.05
COST_Z = 3.09
"""Costs vary between runs. Being `COST_DOUBT` times as dear must be ruled out with 99.9% confidence."""


class Comparison(BaseModel):
    """Two configurations on the same questions. Costs are for one question."""

    questions: int
    baseline_score: float
    score: float
    gain: float
    gain_low: float
    gain_high: float
    p_better: float
    p_worse: float
    baseline_cost_usd: float
    cost_usd: float
    baseline_errors: int
    errors: int
    judge_errors: int


class Decision(BaseModel):
    passed: bool
    reasons: list[str]
    """Why not."""
    overall: Comparison
    suites: dict[str, Comparison]


def compare(baseline: Sequence[Scored], other: Sequence[Scored]) -> Comparison:
    """On the questions of `other`. A failed run scores 0, and a judge's failure never counts in favour of `other`."""
    scores = by_question(other, lambda result: result.score)
    baseline = [result for result in baseline if result.fingerprint in scores]
    before = by_question(baseline, lambda result: 1.0 if result.status is Status.JUDGE_ERROR else result.score)
    gains = [score - before[question] for question, score in scores.items()]
    low, high = difference_interval(gains)
    return Comparison(
        questions=len(gains),
        baseline_score=fmean(before.values()),
        score=fmean(scores.values()),
        gain=fmean(gains),
        gain_low=low,
        gain_high=high,
        p_better=chance_of_gain(gains),
        p_worse=chance_of_gain([-gain for gain in gains]),
        baseline_cost_usd=to_usd(round(fmean(_costs(baseline).values()))),
        cost_usd=to_usd(round(fmean(_costs(other).values()))),
        baseline_errors=sum(result.status is Status.ERROR for result in baseline),
        errors=sum(result.status is Status.ERROR for result in other),
        judge_errors=sum(result.status is Status.JUDGE_ERROR for result in (*baseline, *other)),
    )


def decide(incumbent: Sequence[Scored], candidate: Sequence[Scored]) -> Decision:
    overall, incumbent_suites = compare(incumbent, candidate), by_suite(incumbent)
    suites = {name: compare(incumbent_suites[name], results) for name, results in by_suite(candidate).items()}
    reasons = []
    if overall.p_better > WIN_P:
        reasons.append(f"It is not clearly better: {_points(overall)}, p = {overall.p_better:.3f}")
    if len(suites) > 1:
        reasons += [
            f"It loses on {name}: {_points(suite)}" for name, suite in suites.items() if suite.p_worse <= VETO_P
        ]
    costs = f"{format_usd(overall.cost_usd)} a question against {format_usd(overall.baseline_cost_usd)}"
    if overall.cost_usd > overall.baseline_cost_usd:
        reasons.append(f"It costs more: {costs}")
    elif overall.cost_usd and excess_cost(incumbent, candidate, COST_DOUBT, COST_Z) > 0:
        reasons.append(f"Its cost varies too much to show that it is no dearer: {costs}")
    return Decision(passed=not reasons, reasons=reasons, overall=overall, suites=suites)


def excess_cost(baseline: Sequence[Scored], other: Sequence[Scored], times: float, z: float) -> float:
    """By how much `other` costs more than so many times the baseline, moved by `z` standard errors."""
    before = _costs(baseline)
    excesses = [cost - times * before[question] for question, cost in _costs(other).items()]
    return fmean(excesses) + (z * standard_error(excesses) if z else 0)


def _costs(results: Sequence[Scored]) -> dict[str, float]:
    return by_question(results, lambda result: result.cost_nanos)


def _points(comparison: Comparison) -> str:
    return f"{comparison.gain * 100:+.1f} points on {comparison.questions} questions"

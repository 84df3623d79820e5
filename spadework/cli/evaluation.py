"""Evaluations, sweeps and the gate's decisions in the terminal."""

from collections.abc import Sequence

from spadework.api.evaluation import Evaluation
from spadework.cli.terminal import say, show, show_table
from spadework.evaluation.ablation import Ablation
from spadework.evaluation.gate import Comparison
from spadework.evaluation.promotion import Promotion
from spadework.evaluation.records import Point, Sweep
from spadework.evaluation.results import Summary
from spadework.evaluation.tuning import described
from spadework.reports.formats import duration, percent
from spadework.spending.money import format_usd

COMPARED = ("Questions", "Score", "Change (95% interval)", "Cost per question")


def print_evaluation(result: Evaluation) -> None:
    suites = result.suites | ({"all suites": result} if len(result.suites) > 1 else {})
    columns = ("Suite", "Correct", "Accuracy", "95% interval", "Errors", "Cost per question")
    show(f"{result.effort}, {result.model}, graded by {' and '.join(result.graders)}\n", "bold")
    show_table(columns, ([name, *_scores(summary)] for name, summary in suites.items()), right=columns[1:])
    facts = {name.replace("_", " "): f"{value:.3f}" for name, value in result.measures.items()}
    if result.mean_steps is not None:
        facts |= {"mean steps": f"{result.mean_steps:.1f}", "median latency": duration(result.median_latency_s)}
    if result.mean_answer_chars is not None:
        facts["mean answer"] = f"{result.mean_answer_chars:,.0f} characters"
    facts["verified citations"] = percent(result.verified_citation_share)
    if result.judge:
        facts["judge"] = f"{result.judge}, {format_usd(result.judge_cost_usd)}, {result.judge_errors} failures"
    counts = {"pending": result.pending, "ungraded": result.ungraded}
    facts |= {name: f"{count:,}" for name, count in counts.items() if count}
    facts["spent"] = format_usd(result.spent_usd) + (f"; {result.reused:,} answers reused" if result.reused else "")
    show("\n" + "\n".join(f"{name:<20}{value}" for name, value in facts.items()))


def print_notes(result: Evaluation) -> None:
    for note in result.notes:
        say(note, "yellow")
    if failed := [scored for scored in result.results if scored.error]:
        say(f"{len(failed):,} failed and count as wrong; repeat the command to retry them. First: {failed[0].error}")


def print_sweep(sweep: Sweep) -> None:
    columns = ("Settings", "Questions", "Score", "Cost per question")
    rows = [_point(sweep.setup.effort, sweep.incumbent)]
    rows += [_point(described(trial.settings), trial) for trial in sweep.trials_best_first]
    show_table(columns, rows, right=columns[1:])
    show(f"\nSpent {format_usd(sweep.spent_usd)}. Report: {sweep.report}")
    if sweep.capped:
        show("The cap was reached while adjusting. Repeat the command with a higher --max-cost to go on.")
    if sweep.fields is None:
        cause = " The best one scored higher, but cost more." if sweep.comparison.gain > 0 else ""
        show(f"No setting of {sweep.model} beat {sweep.setup.effort} at its cost or less.{cause}")
    else:
        show(f"Best: {described(sweep.best.settings)}. `spadework promote {sweep.sweep_id}` tests it on new questions.")


def print_promotion(promotion: Promotion) -> None:
    decision = promotion.decision
    suites = decision.suites | ({"all suites": decision.overall} if len(decision.suites) > 1 else {})
    show_table(("Suite", *COMPARED), ([name, *_compared(suite)] for name, suite in suites.items()), right=COMPARED)
    overall = decision.overall
    show(
        f"\nFailed runs: {overall.baseline_errors} of the level's, {overall.errors} of the candidate's. "
        f"Judge failures: {overall.judge_errors}. Spent {format_usd(promotion.spent_usd)}."
    )
    if promotion.promoted:
        show(f"Promoted: {promotion.promoted} follows {promotion.incumbent}. Evidence: {promotion.evidence}", "green")
    elif decision.passed:
        show("It passes. Nothing was changed.", "green")
    else:
        show(f"Not promoted. {'. '.join(decision.reasons)}.", "yellow")


def print_ablations(ablations: Sequence[Ablation]) -> None:
    def cells(row: Ablation) -> list[str]:
        return _compared(row.comparison) if row.comparison else ["pending" if row.pending else "0"]

    rows = ([row.change, percent(row.load_rate), *cells(row)] for row in ablations)
    show_table(("Change", "Load rate", *COMPARED), rows, right=("Load rate", *COMPARED))


def _scores(summary: Summary) -> list[str]:
    measured = [f"{summary.accuracy:.1%}", f"{summary.accuracy_low:.1%} to {summary.accuracy_high:.1%}"]
    return [
        f"{summary.correct:,} of {summary.total:,}",
        *(measured if summary.total else ["–", "–"]),
        f"{summary.errors:,}",
        format_usd(summary.cost_per_question_usd),
    ]


def _point(name: str, point: Point) -> list[str]:
    cause = f" (adjusted: {point.cause})" if point.cause else ""
    return [name + cause, f"{point.questions:,}", percent(point.score), format_usd(point.cost_per_question_usd)]


def _compared(pair: Comparison) -> list[str]:
    return [
        f"{pair.questions:,}",
        f"{percent(pair.baseline_score)} → {percent(pair.score)}",
        f"{pair.gain * 100:+.1f} ({pair.gain_low * 100:+.1f} to {pair.gain_high * 100:+.1f})",
        f"{format_usd(pair.baseline_cost_usd)} → {format_usd(pair.cost_usd)}",
    ]

"""Evaluating, tuning, promoting and ablating. Each is a flow whose subflows are bulk jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from spadework.agent.options import Options
from spadework.agent.plan import Plan
from spadework.evaluation.ablation import Ablation, ablations
from spadework.evaluation.gate import decide
from spadework.evaluation.grading import Grading
from spadework.evaluation.promotion import Promotion, add_version, check_promotable, held_out_questions
from spadework.evaluation.questions import Question
from spadework.evaluation.records import Setup, Sweep, sweeps_folder, write_text
from spadework.evaluation.report import tune_report
from spadework.evaluation.results import by_suite, summarise
from spadework.evaluation.scoring import Case
from spadework.evaluation.tuning import Tuner, with_fields
from spadework.flows.agent import Live
from spadework.flows.bench import Bench
from spadework.journal.runs import new_run_id, update_run
from spadework.orchestration.artifacts import publish_table
from spadework.orchestration.runtime import flow_run_id

SUMMARY_COLUMNS = {
    "total",
    "correct",
    "errors",
    "judge_errors",
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "cost_usd",
}


@dataclass(frozen=True, slots=True)
class Exam:
    """One parameter, which Prefect shows by its type alone: the questions and their answers stay out of its UI."""

    options: Options
    plan: Plan
    questions: Sequence[Question]
    grading: Grading


@flow(name="evaluate", validate_parameters=False)
def evaluate_flow(exam: Live[Exam], repeats: int, bench: Live[Bench]) -> list[Case]:
    update_run(bench.run_id, flow_run_id=flow_run_id())
    cases = bench.cases(exam.options, exam.questions, exam.grading, repeats)
    suites = by_suite(case.scored for case in cases)
    rows = [
        {"suite": name} | summarise(results).model_dump(include=SUMMARY_COLUMNS) for name, results in suites.items()
    ]
    publish_table("scores", rows)
    return cases


@flow(name="tune", validate_parameters=False)
def tune_flow(
    setup: Live[Setup], tuner: Live[Tuner], adjustments: int, report: str | None, bench: Live[Bench]
) -> Sweep:
    update_run(bench.run_id, flow_run_id=flow_run_id())
    tuner.run(bench.evaluator(setup.grading), bench.control.notify, adjustments)
    sweep = Sweep.of(new_run_id(), setup, tuner, bench.spent_usd)
    sweep.report = report or str(sweeps_folder() / f"{sweep.sweep_id}.html")
    sweep.save()
    write_text(Path(sweep.report), tune_report(sweep))
    publish_table("sweep", [point.model_dump() for point in sweep.trials])
    return sweep


@flow(name="promote", validate_parameters=False)
def promote_flow(sweep: Live[Sweep], apply: bool, bench: Live[Bench]) -> Promotion:
    """Test the sweep's pick on the held-out questions. Only with `apply` does a pass change the level."""
    update_run(bench.run_id, flow_run_id=flow_run_id())
    if apply:
        check_promotable(sweep.setup.effort, sweep.model)
    setup, held_out, evaluate = sweep.setup, held_out_questions(sweep), bench.evaluator(sweep.setup.grading)
    bench.control.notify(f"Testing {sweep.model} against {setup.effort} on {len(held_out)} held-out questions")
    candidate = evaluate(with_fields(setup.options, sweep.fields or {}), held_out)
    incumbent = evaluate(setup.options, held_out)
    decision = decide(incumbent, candidate)
    publish_table("gate", [{"suite": name} | suite.model_dump() for name, suite in decision.suites.items()])
    promotion = Promotion(sweep_id=sweep.sweep_id, incumbent=setup.effort, decision=decision, spent_usd=bench.spent_usd)
    return add_version(sweep, promotion, incumbent, candidate) if apply and decision.passed else promotion


@flow(name="ablate", validate_parameters=False)
def ablate_flow(exam: Live[Exam], bench: Live[Bench]) -> list[Ablation]:
    update_run(bench.run_id, flow_run_id=flow_run_id())
    rows = ablations(exam.options, exam.plan, exam.questions, bench.evaluator(exam.grading), bench.control.notify)
    publish_table("ablation", [{"change": row.change} | dict(row.comparison) for row in rows if row.comparison])
    return rows

"""Scoring a level on questions with known answers, and improving it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from spadework.agent.control import Control
from spadework.agent.planning import make_plan
from spadework.ages import parse_age
from spadework.api.entry import async_form, entered
from spadework.api.options import (
    BatchOptions,
    LevelOptions,
    ResearchOptions,
    check_known,
    checked_tags,
    part,
    to_options,
)
from spadework.errors import InputError
from spadework.evaluation import exports
from spadework.evaluation.ablation import Ablation
from spadework.evaluation.grading import NO_JUDGE, Grading
from spadework.evaluation.promotion import Promotion, withdraw
from spadework.evaluation.question_sets import Files, Source, load_questions
from spadework.evaluation.questions import check_gradable, questions_digest
from spadework.evaluation.records import Setup, Sweep, load_sweep
from spadework.evaluation.report import checked_report_path
from spadework.evaluation.results import Scored, Summary, by_suite, summarise
from spadework.evaluation.sweep import Vary
from spadework.evaluation.tuning import ADJUSTMENTS
from spadework.evaluation.watching import Sighting
from spadework.orchestration.runtime import start_early
from spadework.settings import user_path

if TYPE_CHECKING:
    from spadework.flows.bench import Bench

MOST_REPEATS = 100


class ReadingOptions(TypedDict, total=False):
    question_column: str | None
    answer_column: str | None
    encoding: str | None
    sample: int | None


class SetOptions(ReadingOptions, BatchOptions, total=False):
    grader: str | None
    judge: str | None


class ExamOptions(SetOptions, ResearchOptions, total=False):
    pass


class SweepOptions(SetOptions, LevelOptions, total=False):
    vary: Vary


class Evaluation(Summary):
    run_id: str
    effort: str
    model: str
    graders: list[str]
    judge: str | None
    spent_usd: float
    """What this evaluation paid, for new answers and verdicts."""
    suites: dict[str, Summary]
    notes: list[str]
    results: list[Scored]


def evaluate(
    files: Files,
    *,
    repeats: int = 1,
    limit: int | None = None,
    max_cost_per_row: float | None = None,
    fresh: bool = False,
    max_age: str | None = None,
    out: str | Path | None = None,
    wandr: str | Path | None = None,
    tags: Sequence[str] = (),
    **options: Unpack[ExamOptions],
) -> Evaluation:
    """Research every question and score the answers. Finished answers and verdicts are reused, as in `bulk`."""
    with entered() as control:
        check_known(options, ExamOptions)
        if not 1 <= repeats <= MOST_REPEATS:
            raise InputError(f"--repeats must be from 1 to {MOST_REPEATS}")
        source = Source.of(files, limit=limit, **part(options, ReadingOptions))
        questions = load_questions(source)
        table, folder = (user_path(path) if path else None for path in (out, wandr))
        exports.check_exports(table, folder, questions, source.files)
        max_age_s = 0 if fresh else None if max_age is None else parse_age(max_age).total_seconds()
        plan = make_plan(request := to_options(part(options, ResearchOptions), max_cost=max_cost_per_row))
        grading = Grading.checked(options.get("grader"), options.get("judge"), questions, plan)
        title, identity = f"{plan.model} on {source.name}", (plan.key, questions_digest(questions), repeats)
        with _bench(
            "evaluate", title, identity, options, control, max_age_s=max_age_s, tags=checked_tags(tags)
        ) as bench:
            from spadework.flows.evaluation import Exam, evaluate_flow

            cases = bench.run(evaluate_flow, title, exam=Exam(request, plan, questions, grading), repeats=repeats)
        notes = [NO_JUDGE] if grading.lacks_judge(questions) else []
        notes += [bench.cap_note] if bench.unfinished else []
        if table:
            exports.write_cases(table, cases)
        if folder and (left_out := exports.write_wandr(folder, cases)):
            notes.append(f"The WANDR files leave out {left_out} rows that lack a key, a web address or an excerpt")
        results = [case.scored for case in cases]
        return Evaluation(
            **dict(summarise(results)),
            run_id=bench.run_id,
            effort=plan.effort,
            model=plan.model,
            graders=sorted({result.grader for result in results}),
            judge=grading.judge,
            spent_usd=bench.spent_usd,
            suites={name: summarise(found) for name, found in by_suite(results).items()},
            notes=notes,
            results=results,
        )


def tune(
    files: Files,
    *,
    model: str,
    adjustments: int = ADJUSTMENTS,
    out: str | Path | None = None,
    **options: Unpack[SweepOptions],
) -> Sweep:
    """Find the settings with which `model` does best at the level's cost or less. `out` names the HTML report."""
    with entered() as control:
        check_known(options, SweepOptions)
        source, level = Source.of(files, **part(options, ReadingOptions)), to_options(part(options, LevelOptions))
        setup = Setup.checked(source, level, options.get("grader"), options.get("judge"))
        tuner, report = setup.tuner(model, options.get("vary")), checked_report_path(out) if out else None
        title = f"{model} for {setup.effort}"
        with _bench("tune", title, (setup.model_dump(mode="json"), model), options, control) as bench:
            from spadework.flows.evaluation import tune_flow

            return bench.run(tune_flow, title, setup=setup, tuner=tuner, adjustments=adjustments, report=report)


def promote(sweep_id: str | None = None, *, check_only: bool = False, **options: Unpack[BatchOptions]) -> Promotion:
    """Test a sweep's pick on the held-out questions and, if it passes, make it the level's new version."""
    with entered() as control:
        check_known(options, BatchOptions)
        sweep = load_sweep(sweep_id)
        title = f"{sweep.model} for {sweep.setup.effort}"
        with _bench("promote", title, sweep.sweep_id, options, control) as bench:
            from spadework.flows.evaluation import promote_flow

            return bench.run(promote_flow, title, sweep=sweep, apply=not check_only)


def rollback(level: str) -> tuple[str, str]:
    """Withdraw a level's latest promotion. Returns that version, and the one that the name now follows."""
    with entered():
        return withdraw(level)


def ablate(files: Files, **options: Unpack[ExamOptions]) -> list[Ablation]:
    """Compare the level with itself less one skill, and with reminders, extraction and preloading switched."""
    with entered() as control:
        check_known(options, ExamOptions)
        source = Source.of(files, **part(options, ReadingOptions))
        questions, plan = load_questions(source), make_plan(request := to_options(part(options, ResearchOptions)))
        check_gradable(questions)
        grading = Grading.checked(options.get("grader"), options.get("judge"), questions, plan)
        title = f"{plan.effort} on {source.name}"
        with _bench("ablate", title, (plan.key, questions_digest(questions)), options, control) as bench:
            from spadework.flows.evaluation import Exam, ablate_flow

            return bench.run(ablate_flow, title, exam=Exam(request, plan, questions, grading))


def watch(files: Files, *, promote: bool = False, **options: Unpack[SweepOptions]) -> list[Sighting]:
    """Tune and test each new model that the providers list. The first run only records what exists."""
    with entered() as control:
        check_known(options, SweepOptions)
        from spadework.flows.bench import Terms
        from spadework.flows.watch import Watch

        source, level = Source.of(files, **part(options, ReadingOptions)), to_options(part(options, LevelOptions))
        watching = Watch(source, level, options.get("grader"), options.get("judge"), options.get("vary"), promote)
        return watching.run(Terms(**part(options, BatchOptions)), control)


def _bench(
    kind: str, title: str, identity: object, options: Mapping[str, Any], control: Control, **terms: Any
) -> "AbstractContextManager[Bench]":
    """Prefect is imported only now that the input has been checked, and while its server starts."""
    start_early(control.notify)
    from spadework.flows.bench import Terms, open_bench

    return open_bench(kind, title, identity, Terms(**part(options, BatchOptions), **terms), control)


evaluate_async = async_form(evaluate)

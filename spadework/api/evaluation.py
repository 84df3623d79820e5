"""Scoring a level on questions with known answers, and improving it."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from spadework.agent.options import Options
from spadework.agent.planning import make_plan
from spadework.ages import parse_age
from spadework.api.entry import async_form, entered
from spadework.api.research import ResearchOptions, checked_tags, to_options
from spadework.errors import InputError
from spadework.evaluation import exports
from spadework.evaluation.ablation import Ablation
from spadework.evaluation.grading import NO_JUDGE, Grading
from spadework.evaluation.promotion import Promotion, withdraw
from spadework.evaluation.questions import Files, Source, load_questions
from spadework.evaluation.records import Setup, Sweep, load_sweep, questions_digest
from spadework.evaluation.results import Scored, Summary, by_suite, summarise
from spadework.evaluation.sweep import Vary
from spadework.evaluation.tuning import ADJUSTMENTS
from spadework.evaluation.watching import Sighting
from spadework.orchestration.runtime import start_early

if TYPE_CHECKING:
    from spadework.jobs.shift import JobProgress

OnProgress = Callable[["JobProgress"], None] | None
MOST_REPEATS = 100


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
    grader: str | None = None,
    judge: str | None = None,
    repeats: int = 1,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    limit: int | None = None,
    sample: int | None = None,
    max_cost: float | None = None,
    max_cost_per_row: float | None = None,
    concurrency: int | None = None,
    fresh: bool = False,
    max_age: str | None = None,
    out: str | Path | None = None,
    wandr: str | Path | None = None,
    tags: Sequence[str] = (),
    on_progress: OnProgress = None,
    **options: Unpack[ResearchOptions],
) -> Evaluation:
    """Research every question and score the answers. Finished answers and verdicts are reused, as in `bulk`."""
    with entered() as control:
        if not 1 <= repeats <= MOST_REPEATS:
            raise InputError(f"--repeats must be from 1 to {MOST_REPEATS}")
        source = Source.of(files, question_column, answer_column, encoding, limit, sample)
        questions = load_questions(source)
        table, folder = (Path(path).expanduser() if path else None for path in (out, wandr))
        exports.check_exports(table, folder, questions, source.files)
        max_age_s = 0 if fresh else None if max_age is None else parse_age(max_age).total_seconds()
        plan = make_plan(request := to_options(options, max_cost=max_cost_per_row))
        grading = Grading.checked(grader, judge, questions, plan)
        start_early(control.notify)
        from spadework.flows.bench import Terms, open_bench
        from spadework.flows.evaluation import Exam, evaluate_flow, run_on

        terms = Terms(max_cost, concurrency, max_age_s, checked_tags(tags), on_progress)
        title, identity = f"{plan.model} on {source.name}", (plan.key, questions_digest(questions), repeats)
        with open_bench("evaluate", title, identity, terms, control) as bench:
            cases = run_on(bench, evaluate_flow, title, exam=Exam(request, plan, questions, grading), repeats=repeats)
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
    effort: str | None = None,
    corpus: str | Path | None = None,
    search: str | None = None,
    vary: Vary = None,
    adjustments: int = ADJUSTMENTS,
    grader: str | None = None,
    judge: str | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    sample: int | None = None,
    max_cost: float | None = None,
    concurrency: int | None = None,
    out: str | Path | None = None,
    on_progress: OnProgress = None,
) -> Sweep:
    """Find the settings with which `model` does best at the level's cost or less. `out` names the HTML report."""
    with entered() as control:
        source = Source.of(files, question_column, answer_column, encoding, None, sample)
        setup = Setup.checked(source, Options.checked(effort=effort, corpus=corpus, search=search), grader, judge)
        tuner, report = setup.tuner(model, vary), _report_path(out)
        start_early(control.notify)
        from spadework.flows.bench import Terms, open_bench
        from spadework.flows.evaluation import run_on, tune_flow

        title, terms = f"{model} for {setup.effort}", Terms(max_cost, concurrency, on_progress=on_progress)
        with open_bench("tune", title, (setup.model_dump(mode="json"), model), terms, control) as bench:
            return run_on(bench, tune_flow, title, setup=setup, tuner=tuner, adjustments=adjustments, report=report)


def promote(
    sweep_id: str | None = None,
    *,
    check_only: bool = False,
    max_cost: float | None = None,
    concurrency: int | None = None,
    on_progress: OnProgress = None,
) -> Promotion:
    """Test a sweep's pick on the held-out questions and, if it passes, make it the level's new version."""
    with entered() as control:
        sweep = load_sweep(sweep_id)
        start_early(control.notify)
        from spadework.flows.bench import Terms, open_bench
        from spadework.flows.evaluation import promote_flow, run_on

        title, terms = f"{sweep.model} for {sweep.setup.effort}", Terms(max_cost, concurrency, on_progress=on_progress)
        with open_bench("promote", title, sweep.sweep_id, terms, control) as bench:
            return run_on(bench, promote_flow, title, sweep=sweep, apply=not check_only)


def rollback(level: str) -> tuple[str, str]:
    """Withdraw a level's latest promotion. Returns that version, and the one that the name now follows."""
    with entered():
        return withdraw(level)


def ablate(
    files: Files,
    *,
    grader: str | None = None,
    judge: str | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    sample: int | None = None,
    max_cost: float | None = None,
    concurrency: int | None = None,
    on_progress: OnProgress = None,
    **options: Unpack[ResearchOptions],
) -> list[Ablation]:
    """Compare the level with itself less one skill, and with reminders, extraction and preloading switched."""
    with entered() as control:
        source = Source.of(files, question_column, answer_column, encoding, None, sample)
        questions, plan = load_questions(source), make_plan(request := to_options(options))
        exports.check_exports(None, None, questions, source.files)
        grading = Grading.checked(grader, judge, questions, plan)
        start_early(control.notify)
        from spadework.flows.bench import Terms, open_bench
        from spadework.flows.evaluation import Exam, ablate_flow, run_on

        title, terms = f"{plan.effort} on {source.name}", Terms(max_cost, concurrency, on_progress=on_progress)
        with open_bench("ablate", title, (plan.key, questions_digest(questions)), terms, control) as bench:
            return run_on(bench, ablate_flow, title, exam=Exam(request, plan, questions, grading))


def watch(
    files: Files,
    *,
    effort: str | None = None,
    corpus: str | Path | None = None,
    search: str | None = None,
    grader: str | None = None,
    judge: str | None = None,
    vary: Vary = None,
    max_cost: float | None = None,
    concurrency: int | None = None,
    promote: bool = False,
    on_progress: OnProgress = None,
) -> list[Sighting]:
    """Run the model watch once."""
    with entered() as control:
        from spadework.flows.bench import Terms
        from spadework.flows.watch import Watch

        options = Options.checked(effort=effort, corpus=corpus, search=search)
        terms = Terms(max_cost, concurrency, on_progress=on_progress)
        return Watch(Source.of(files), options, grader, judge, vary, promote).run(terms, control)


def _report_path(out: str | Path | None) -> str | None:
    if not out:
        return None
    path = Path(out).expanduser().resolve()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"{out}: the report's name must end in .html")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}") from error
    return str(path)


evaluate_async = async_form(evaluate)

"""`eval`, `tune`, `promote`, `rollback`, `ablate` and `watch`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Exit, Option

from spadework.cli import options
from spadework.cli.terminal import show, show_json, show_table

Files = Annotated[list[Path], Argument(help="Question sets: tables with a question and an answer column.")]
R = TypeVar("R")


class Question:
    grader: Annotated[str | None, Option(help="match, f1, set or judge. Default: by the kind of file.")] = None
    judge: Annotated[
        str | None, Option(help="The model that judges. Default: the level's small one.", metavar="MODEL")
    ] = None
    sample: Annotated[int | None, Option(help="Draw this many questions from each file, the same ones every time.")] = (
        None
    )
    question_column: Annotated[str | None, Option(help="The column of questions.", metavar="NAME")] = None
    answer_column: Annotated[str | None, Option(help="The column of accepted answers.", metavar="NAME")] = None
    encoding: options.Encoding = None


class Spending:
    max_cost: Annotated[
        float | None, Option(help=f"The cap for all of it, the judge included. {options.USUAL_CAP}", metavar="USD")
    ] = None
    concurrency: Annotated[int | None, Option(help="Questions at once. Default: 8.")] = None


class Sweep:
    vary: Annotated[
        list[str] | None,
        Option(help="Sweep these values instead of the default grid. Repeatable.", metavar="FIELD=A,B"),
    ] = None


@options.takes(Question, Spending, options.Row, options.Level, options.Research)
def eval_(
    files: Files,
    repeats: Annotated[int, Option(help="Independent answers to each question.")] = 1,
    out: Annotated[Path | None, Option(help="Write every answer and its score to this table.", metavar="FILE")] = None,
    wandr: Annotated[Path | None, Option(help="Write wide results to this folder, in WANDR's format.")] = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Score a level on questions with known answers."""
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing

    result = _with_progress(evaluation.evaluate, files, repeats=repeats, out=out, wandr=wandr, **given)
    if as_json:
        show_json(result.model_dump(mode="json", exclude={"results"}))
    else:
        printing.print_evaluation(result)
    printing.print_notes(result)
    raise Exit(int(bool(result.errors or result.judge_errors or result.pending)))


@options.takes(Sweep, Question, Spending, options.Level)
def tune(
    files: Files,
    model: Annotated[str, Option("--model", "-m", help="The candidate, as in openai/NAME or local/NAME.")],
    adjustments: Annotated[int | None, Option(min=0, help="Tries at mending a regression. Default: 4.")] = None,
    out: Annotated[
        Path | None, Option(help="Write the HTML report here instead of in the home.", metavar="FILE")
    ] = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Find a candidate model's best settings at a level's cost or less."""
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing

    given |= options.for_api({"adjustments": adjustments})
    sweep = _with_progress(evaluation.tune, files, model=model, out=out, **given)
    if as_json:
        show_json(sweep.model_dump(mode="json", exclude={"setup"}) | {"effort": sweep.setup.effort})
    else:
        printing.print_sweep(sweep)
    raise Exit(int(sweep.capped))


@options.takes(Spending)
def promote(
    sweep_id: Annotated[str | None, Argument(help="A sweep that `tune` made. Default: the latest.")] = None,
    check_only: Annotated[bool, Option("--check-only", help="Run the test, but change nothing.")] = False,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Make a tuned candidate the level's new version, if it wins on held-out questions."""
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing

    promotion = _with_progress(evaluation.promote, sweep_id, check_only=check_only, **given)
    if as_json:
        show_json(promotion.model_dump(mode="json"))
    else:
        printing.print_promotion(promotion)
    raise Exit(int(not promotion.decision.passed))


def rollback(level: Annotated[str, Argument(help="The level's name.")], as_json: options.Json = False) -> None:
    """Undo a level's latest promotion."""
    from spadework.api import evaluation

    withdrawn, current = evaluation.rollback(level)
    if as_json:
        show_json({"withdrawn": withdrawn, "effort": current})
    else:
        show(f"Withdrew {withdrawn}; its pin still works. The name now follows {current}.")


@options.takes(Question, Spending, options.Level, options.Research)
def ablate(files: Files, as_json: options.Json = False, **given: Any) -> None:
    """Measure what each skill, reminders, extraction and preloading are worth."""
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing

    rows = _with_progress(evaluation.ablate, files, **given)
    if as_json:
        for row in rows:
            show_json(row.model_dump(mode="json"))
    else:
        printing.print_ablations(rows)
    raise Exit(int(any(row.pending for row in rows)))


@options.takes(Sweep, Question, Spending, options.Level)
def watch(
    files: Files,
    promote: Annotated[bool, Option("--promote", help="Promote a model that passes, without asking.")] = False,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Tune and test the providers' new models. The first run only records what exists."""
    from spadework.api import evaluation

    sightings = _with_progress(evaluation.watch, files, promote=promote, **given)
    if as_json:
        for sighting in sightings:
            show_json(sighting.model_dump())
    elif sightings:
        show_table(("Model or provider", "Outcome", ""), ((one.subject, one.outcome, one.detail) for one in sightings))
    else:
        show("No new models.")
    raise Exit(int(any(sighting.outcome in ("unreachable", "postponed") for sighting in sightings)))


def _with_progress(function: Callable[..., R], subject: object, **given: Any) -> R:
    from spadework.cli.progress import job_progress

    with job_progress() as on_progress:
        return function(subject, on_progress=on_progress, **given)

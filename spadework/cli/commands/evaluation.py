"""`eval`, `tune`, `promote`, `rollback`, `ablate` and `watch`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from spadework.cli import options
from spadework.cli.commands.jobs import Encoding, Fresh, MaxAge, RowCap
from spadework.cli.terminal import show, show_json, show_table

Files = Annotated[list[Path], Argument(help="Question sets: tables with a question and an answer column.")]
Grader = Annotated[str | None, Option(help="match, f1, set or judge. Default: by the kind of file.")]
Judge = Annotated[str | None, Option(help="The model that judges. Default: the level's small one.", metavar="MODEL")]
QuestionColumn = Annotated[str | None, Option(help="The column of questions.", metavar="NAME")]
AnswerColumn = Annotated[str | None, Option(help="The column of accepted answers.", metavar="NAME")]
Sample = Annotated[int | None, Option(help="Draw this many questions from each file, the same ones every time.")]
Cap = Annotated[float | None, Option(help="The cap for all of it, the judge included. Default: 10.", metavar="USD")]
Concurrency = Annotated[int | None, Option(help="Questions at once. Default: 8.")]
Vary = Annotated[
    list[str] | None, Option(help="Sweep these values instead of the default grid. Repeatable.", metavar="FIELD=A,B")
]
SHARED = ("grader", "judge", "max_cost", "concurrency")
READING = ("question_column", "answer_column", "encoding", "sample")


def eval_(
    files: Files,
    effort: options.Effort = None,
    model: options.Model = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    schema: options.Schema = None,
    max_cost: Cap = None,
    max_cost_per_row: RowCap = None,
    max_steps: options.MaxSteps = None,
    max_tool_calls: options.MaxToolCalls = None,
    max_minutes: options.MaxMinutes = None,
    reasoning: options.Reasoning = None,
    instructions: options.Instructions = None,
    domains: options.Domains = None,
    recency: options.Recency = None,
    overrides: options.Overrides = None,
    grader: Grader = None,
    judge: Judge = None,
    repeats: Annotated[int, Option(help="Independent answers to each question.")] = 1,
    limit: Annotated[int | None, Option(help="Only the first questions of each file.")] = None,
    sample: Sample = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
    concurrency: Concurrency = None,
    fresh: Fresh = False,
    max_age: MaxAge = None,
    tags: options.Tags = None,
    out: Annotated[Path | None, Option(help="Write every answer and its score to this table.")] = None,
    wandr: Annotated[Path | None, Option(help="Write wide results to this folder, in WANDR's format.")] = None,
    as_json: options.Json = False,
) -> None:
    """Score a level on questions with known answers."""
    own = ("max_cost_per_row", "repeats", "limit", "fresh", "max_age", "tags", "out", "wandr")
    given = options.research_options(locals()) | _named(locals(), *SHARED, *READING, *own)
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing
    from spadework.cli.jobs import job_progress

    with job_progress() as on_progress:
        result = evaluation.evaluate(files, on_progress=on_progress, **given)
    if as_json:
        show_json(result.model_dump(mode="json", exclude={"results"}))
    else:
        printing.print_evaluation(result)
    printing.print_notes(result)
    raise Exit(int(bool(result.errors or result.judge_errors or result.pending)))


def tune(
    files: Files,
    model: Annotated[str, Option("--model", "-m", help="The candidate, as in openai/NAME or local/NAME.")],
    effort: options.Effort = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    vary: Vary = None,
    adjustments: Annotated[int | None, Option(min=0, help="Tries at mending a regression. Default: 4.")] = None,
    grader: Grader = None,
    judge: Judge = None,
    sample: Sample = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
    max_cost: Cap = None,
    concurrency: Concurrency = None,
    out: Annotated[Path | None, Option(help="Write the HTML report here instead of in the home.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find a candidate model's best settings at a level's cost or less."""
    given = _named(locals(), *SHARED, *READING, "model", "effort", "corpus", "search", "adjustments", "out")
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing
    from spadework.cli.jobs import job_progress

    with job_progress() as on_progress:
        sweep = evaluation.tune(files, vary=_values(vary), on_progress=on_progress, **given)
    if as_json:
        show_json(sweep.model_dump(mode="json", exclude={"setup"}) | {"effort": sweep.setup.effort})
    else:
        printing.print_sweep(sweep)
    raise Exit(int(sweep.capped))


def promote(
    sweep_id: Annotated[str | None, Argument(help="A sweep that `tune` made. Default: the latest.")] = None,
    check_only: Annotated[bool, Option("--check-only", help="Run the test, but change nothing.")] = False,
    max_cost: Cap = None,
    concurrency: Concurrency = None,
    as_json: options.Json = False,
) -> None:
    """Make a tuned candidate the level's new version, if it wins on held-out questions."""
    given = _named(locals(), "check_only", "max_cost", "concurrency")
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing
    from spadework.cli.jobs import job_progress

    with job_progress() as on_progress:
        promotion = evaluation.promote(sweep_id, on_progress=on_progress, **given)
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


def ablate(
    files: Files,
    effort: options.Effort = None,
    model: options.Model = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    overrides: options.Overrides = None,
    grader: Grader = None,
    judge: Judge = None,
    sample: Sample = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
    max_cost: Cap = None,
    concurrency: Concurrency = None,
    as_json: options.Json = False,
) -> None:
    """Measure what each skill, reminders, extraction and preloading are worth."""
    given = options.research_options(locals()) | _named(locals(), *SHARED, *READING)
    from spadework.api import evaluation
    from spadework.cli import evaluation as printing
    from spadework.cli.jobs import job_progress

    with job_progress() as on_progress:
        rows = evaluation.ablate(files, on_progress=on_progress, **given)
    if as_json:
        for row in rows:
            show_json(row.model_dump(mode="json"))
    else:
        printing.print_ablations(rows)
    raise Exit(int(any(row.pending for row in rows)))


def watch(
    files: Files,
    effort: options.Effort = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    vary: Vary = None,
    grader: Grader = None,
    judge: Judge = None,
    max_cost: Cap = None,
    concurrency: Concurrency = None,
    promote: Annotated[bool, Option("--promote", help="Promote a model that passes, without asking.")] = False,
    as_json: options.Json = False,
) -> None:
    """Tune and test the providers' new models. The first run only records what exists."""
    given = _named(locals(), *SHARED, "effort", "corpus", "search", "promote")
    from spadework.api import evaluation
    from spadework.cli.jobs import job_progress

    with job_progress() as on_progress:
        sightings = evaluation.watch(files, vary=_values(vary), on_progress=on_progress, **given)
    if as_json:
        for sighting in sightings:
            show_json(sighting.model_dump())
    elif sightings:
        show_table(("Model or provider", "Outcome", ""), ((one.subject, one.outcome, one.detail) for one in sightings))
    else:
        show("No new models.")
    raise Exit(int(any(sighting.outcome in ("unreachable", "postponed") for sighting in sightings)))


def _named(parameters: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: parameters[name] for name in names if parameters[name] is not None}


def _values(texts: list[str] | None) -> dict[str, list[Any]]:
    import yaml

    from spadework.errors import InputError

    found: dict[str, list[Any]] = {}
    for text in texts or ():
        name, _, listed = text.partition("=")
        try:
            values = yaml.safe_load(listed and f"[{listed}]")
        except yaml.YAMLError:
            values = None
        if not isinstance(values, list):
            raise InputError(f"--vary takes FIELD=A,B, such as max_steps=5,10,20, not {text}")
        found.setdefault(name.strip().replace("-", "_"), []).extend(values)
    return found


COMMANDS = {"Evaluation": [eval_, tune, promote, rollback, ablate, watch]}

"""What a sweep found, kept as a file in the home. It names the question files, and holds none of their text."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ValidationError

from spadework.agent.options import Options
from spadework.agent.planning import make_plan
from spadework.errors import InputError, StorageError
from spadework.evaluation.gate import Comparison, compare
from spadework.evaluation.grading import Grading
from spadework.evaluation.question_sets import Source, load_questions
from spadework.evaluation.questions import questions_digest
from spadework.evaluation.results import Scored, by_question
from spadework.evaluation.statistics import share_interval
from spadework.evaluation.sweep import Settings, Trial, Vary
from spadework.evaluation.tuning import Tuner, candidate_fields, split
from spadework.settings import home
from spadework.spending.money import to_usd
from spadework.tables.writing import replacing


class Point(BaseModel):
    """One configuration's figures, on as many tuning questions as it was given."""

    settings: Settings = {}
    cause: str | None = None
    questions: int
    score: float
    score_low: float
    score_high: float
    cost_per_question_usd: float

    @classmethod
    def of(cls, results: Sequence[Scored], settings: Settings | None = None, cause: str | None = None) -> "Point":
        scores = list(by_question(results, lambda result: result.score).values())
        low, high = share_interval(scores, len(results))
        return cls(
            settings=settings or {},
            cause=cause,
            questions=len(scores),
            score=fmean(scores),
            score_low=low,
            score_high=high,
            cost_per_question_usd=to_usd(round(fmean(result.cost_nanos for result in results))),
        )


class Setup(BaseModel):
    """All that the test must hold equal to the tuning."""

    source: Source
    questions_digest: str
    options: Options
    """The incumbent's, with its version pinned."""
    incumbent_model: str
    grading: Grading

    @classmethod
    def checked(cls, source: Source, options: Options, grader: str | None, judge: str | None) -> "Setup":
        questions, plan = load_questions(source), make_plan(options)
        split(questions)
        pinned = {"effort": plan.effort, "corpus": plan.corpus and Path(plan.corpus), "search": plan.search}
        return cls(
            source=source,
            questions_digest=questions_digest(questions),
            options=options.model_copy(update=pinned),
            incumbent_model=plan.model,
            grading=Grading.checked(grader, judge, questions, plan),
        )

    def tuner(self, model: str, vary: Vary) -> Tuner:
        tuning, _ = split(load_questions(self.source))
        return Tuner(self.options, candidate_fields(make_plan(self.options).level, model), tuning, vary)

    @property
    def effort(self) -> str:
        return str(self.options.effort)


class Sweep(BaseModel):
    sweep_id: str
    created_at: datetime
    setup: Setup
    model: str
    incumbent: Point
    trials: list[Point]
    step_curve: list[Point]
    """Each step budget, over all its settings, on the first questions, which every setting was given."""
    best: Point
    comparison: Comparison
    """Of the best with the incumbent. Being the best of many, it flatters the candidate."""
    fields: Settings | None
    """What `promote` would test. None when no setting beat the incumbent at its cost or less."""
    share_of_grid: float
    """Runs made, as a share of the full grid's."""
    spent_usd: float
    capped: bool
    report: str = ""

    @classmethod
    def of(cls, sweep_id: str, setup: Setup, tuner: Tuner, spent_usd: float) -> "Sweep":
        best, swept = tuner.best, [trial for trial in tuner.trials if not trial.cause]
        comparison = compare(tuner.baseline, best.results)
        return cls(
            sweep_id=sweep_id,
            created_at=datetime.now(UTC),
            setup=setup,
            model=tuner.level.models[0],
            incumbent=Point.of(tuner.baseline),
            trials=[Point.of(trial.results, trial.settings, trial.cause) for trial in tuner.trials],
            step_curve=_step_curve(tuner.trials, tuner.level.max_steps),
            best=Point.of(best.results, best.settings, best.cause),
            comparison=comparison,
            fields=tuner.fields | best.settings if comparison.gain > 0 and not tuner.is_dearer(best) else None,
            share_of_grid=fmean(len(trial.results) for trial in swept) / len(tuner.questions),
            spent_usd=spent_usd,
            capped=tuner.capped,
        )

    @property
    def trials_best_first(self) -> list[Point]:
        return sorted(self.trials, key=lambda point: (point != self.best, -point.questions, -point.score))

    def save(self) -> None:
        write_text(sweeps_folder() / f"{self.sweep_id}.json", self.model_dump_json(indent=2))


def sweeps_folder() -> Path:
    return home() / "sweeps"


def load_sweep(sweep_id: str | None) -> Sweep:
    """The sweep whose id starts so, or the latest."""
    paths = [path for path in sweeps_folder().glob("*.json") if path.stem.startswith(sweep_id or "")]
    if not paths:
        raise InputError(f"There is no sweep{f' {sweep_id!r}' if sweep_id else ''}; `spadework tune` makes one")
    if sweep_id and len(paths) > 1:
        raise InputError(f"Several sweeps have an id that starts with {sweep_id!r}; give more of it")
    path = max(paths, key=lambda path: path.stat().st_mtime_ns)
    try:
        return Sweep.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError.invalid(str(path), error) from error


def write_text(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path.resolve()) as file:
            file.write(text.encode())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}") from error


def _step_curve(trials: Sequence[Trial], own_steps: int) -> list[Point]:
    shared = min(len(trial.results) for trial in trials)
    results: dict[int, list[Scored]] = {}
    for trial in trials:
        results.setdefault(trial.settings.get("max_steps", own_steps), []).extend(trial.results[:shared])
    return [Point.of(results[steps], {"max_steps": steps}) for steps in sorted(results)]

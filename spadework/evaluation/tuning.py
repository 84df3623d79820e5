"""Tuning a candidate model against a level: sweep, diagnose, adjust. It sees only the tuning half of the questions."""

from collections.abc import Callable, Sequence

from spadework.agent.options import Options
from spadework.agent.planning import make_plan
from spadework.errors import InputError, OverBudget
from spadework.evaluation.diagnosis import Finding, diagnose, remedy
from spadework.evaluation.gate import FEWEST_QUESTIONS, decide, excess_cost
from spadework.evaluation.questions import Question, check_gradable
from spadework.evaluation.results import Scored
from spadework.evaluation.sweep import Measure, Settings, Trial, Vary, changes, grid, race, ranked
from spadework.levels.level import Level
from spadework.models.catalog import check_name
from spadework.settings import settings

ADJUSTMENTS = 4

Evaluate = Callable[[Options, Sequence[Question]], list[Scored]]
"""One result for each question, in order. Raises `OverBudget` if the cap leaves any undone."""


def split(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """The tuning and the test questions, once each, in an order that mixes the suites."""
    check_gradable(questions)
    unique = {(question.fingerprint, question.suite): question for question in questions}
    mixed = [unique[key] for key in sorted(unique)]
    tuning, test = ([question for question in mixed if question.held_out == side] for side in (False, True))
    if min(len(tuning), len(test)) < FEWEST_QUESTIONS:
        raise InputError(
            f"Too few questions: {len(tuning)} fall to tuning and {len(test)} to the test, "
            f"and each needs {FEWEST_QUESTIONS}. Some hundreds in all give the test its power"
        )
    if untested := {question.suite for question in tuning} - {question.suite for question in test}:
        raise InputError(f"The suite {min(untested)} is too small: none of its questions falls to the test")
    return tuning, test


def candidate_fields(incumbent: Level, model: str) -> Settings:
    """A hosted candidate keeps the level's own small model. A local one never calls a hosted model."""
    check_name(model)
    keeps = incumbent.small_models != incumbent.models and not model.startswith(("local/", "builtin/"))
    return {"models": [model]} | ({"small_models": list(incumbent.small_models)} if keeps else {})


def with_fields(incumbent: Options, fields: Settings) -> Options:
    """The request that the level would make, had it these fields."""
    outranks_setting = fields["models"][0] if settings().model else None
    return incumbent.model_copy(update={"overrides": fields, "model": outranks_setting})


class Tuner:
    def __init__(self, incumbent: Options, fields: Settings, questions: Sequence[Question], vary: Vary = None) -> None:
        """`fields` make the level the candidate, before any tuning."""
        self.incumbent, self.fields, self.questions = incumbent, fields, questions
        self.level = make_plan(with_fields(incumbent, fields)).level
        self.trials = [Trial(settings) for settings in grid(self.level, vary)]
        for trial in self.trials:  # A bad setting is refused before anything is spent.
            make_plan(with_fields(incumbent, fields | trial.settings))
        self.baseline: list[Scored] = []
        self.capped = False
        """Whether the cap cut the adjusting short."""

    def run(self, evaluate: Evaluate, notify: Callable[[str], None], adjustments: int) -> None:
        def measure(settings: Settings, start: int, stop: int) -> list[Scored]:
            notify(f"Questions {start + 1} to {stop}: {described(settings)}")
            return evaluate(with_fields(self.incumbent, self.fields | settings), self.questions[start:stop])

        notify(f"Scoring {self.incumbent.effort} on {len(self.questions)} tuning questions")
        self.baseline = evaluate(self.incumbent, self.questions)
        race(self.trials, self.baseline, measure)
        try:
            if len(self.best.results) == len(self.questions):
                self._adjust(measure, notify, adjustments)
        except OverBudget:
            self.capped = True

    @property
    def best(self) -> Trial:
        furthest = max(len(trial.results) for trial in self.trials)
        return ranked([trial for trial in self.trials if len(trial.results) == furthest], self.baseline)[0]

    def is_dearer(self, trial: Trial) -> bool:
        return excess_cost(self.baseline, trial.results, 1, 0) > 0

    def _adjust(self, measure: Measure, notify: Callable[[str], None], adjustments: int) -> None:
        current, tried = self.best, set[Finding]()
        for _ in range(adjustments):
            if not self._regresses(current) or not (trial := self._adjusted(current, tried)):
                return
            notify(f"It regresses: {trial.cause}")
            trial.results = measure(trial.settings, 0, len(self.questions))
            self.trials.append(trial)
            if trial.score >= current.score and not self.is_dearer(trial):
                current, tried = trial, set()

    def _regresses(self, trial: Trial) -> bool:
        decision = decide(self.baseline, trial.results)
        return decision.overall.gain <= 0 or any(suite.gain < 0 for suite in decision.suites.values())

    def _adjusted(self, current: Trial, tried: set[Finding]) -> Trial | None:
        known = [trial.settings for trial in self.trials]
        for finding, runs in diagnose(self.baseline, current.results):
            if finding in tried:
                continue
            tried.add(finding)
            settings = current.settings
            for _ in known:  # Step past settings that the sweep has already tried.
                settings = changes(self.level, settings | remedy(finding, self.level.changed(settings)))
                if settings not in known:
                    tool = f" ({finding.tool})" if finding.tool else ""
                    return Trial(settings, cause=f"{finding.cause}{tool} in {runs} of the runs that it lost")
        return None


def described(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items()) or "the level's own settings"

"""Racing many settings of one model on ever more questions, and dropping those that fall behind."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean
from typing import Any, get_args

from spadework.errors import InputError
from spadework.evaluation.gate import excess_cost
from spadework.evaluation.results import Scored
from spadework.levels.level import Level
from spadework.models.messages import Reasoning

Settings = dict[str, Any]
"""Fields of a level."""
Vary = Mapping[str, Sequence[Any]] | None
"""Fields of a level, and the values to try for each."""
Measure = Callable[[Settings, int, int], list[Scored]]
"""Scores these settings on the tuning questions from one position up to another."""

RUNGS = ((0.2, 1.0), (0.35, 0.62), (0.5, 0.4), (0.75, 0.24), (1.0, 0.15))
"""How far into the questions each round goes, and the share of the whole grid's cost per question that it may keep."""
DEARER_Z = 1.5
HOPELESS = 1.5
"""The race ends early once every setting clearly costs this many times as much as the incumbent."""
MOST_SETTINGS = 200
FIXED = ("models", "max_cost_usd", "max_minutes", "researchers", "merger_share")
"""The candidate itself, and the caps that a level's name promises."""
EFFORTS = [effort for effort in get_args(Reasoning) if effort != "minimal"]


@dataclass
class Trial:
    settings: Settings
    results: list[Scored] = field(default_factory=list)
    cause: str | None = None
    """Set when a diagnosis led to these settings."""

    @property
    def score(self) -> float:
        return fmean(result.score for result in self.results)

    @property
    def cost_nanos(self) -> float:
        return fmean(result.cost_nanos for result in self.results)


def shifted_reasoning(level: Level, by: int) -> str:
    """A local server is not sent the reasoning effort, so there it stays."""
    if level.models[0].startswith(("local/", "builtin/")):
        return level.reasoning
    at = EFFORTS.index(level.reasoning) if level.reasoning in EFFORTS else 1
    return str(EFFORTS[min(max(at + by, 0), len(EFFORTS) - 1)])


def grid(level: Level, vary: Vary = None) -> list[Settings]:
    """Every combination, as its differences from `level`. The level's own settings, if among them, come first."""
    if fixed := [name for name in vary or () if name in FIXED]:
        raise InputError(f"A sweep cannot vary {fixed[0]}: the model and the level's caps stay as they are")
    axes = [[{name: value} for value in values] for name, values in vary.items()] if vary else _default_axes(level)
    if not 0 < (size := math.prod(map(len, axes))) <= MOST_SETTINGS:
        raise InputError(f"The sweep has {size:,} combinations; it needs from 1 to {MOST_SETTINGS}")
    found: list[Settings] = []
    for parts in product(*axes):
        if (settings := changes(level, {name: value for part in parts for name, value in part.items()})) not in found:
            found.append(settings)
    return sorted(found, key=len)


def changes(level: Level, fields: Settings) -> Settings:
    before = level.model_dump(mode="json")
    return {
        name: value for name, value in level.changed(fields).model_dump(mode="json").items() if value != before[name]
    }


def race(trials: Sequence[Trial], incumbent: Sequence[Scored], measure: Measure) -> None:
    """Fills in each trial's results. `incumbent` has one result for each tuning question."""
    alive, done = list(trials), 0
    for reach, share in RUNGS:
        upto = math.ceil(reach * len(incumbent))
        if upto == done:
            continue
        if done:
            if all(excess_cost(incumbent, trial.results, HOPELESS, -DEARER_Z) > 0 for trial in alive):
                return
            alive = _survivors(ranked(alive, incumbent, DEARER_Z), trials, share)
        for trial in alive:
            trial.results += measure(trial.settings, done, upto)
        done = upto


def ranked(trials: Sequence[Trial], incumbent: Sequence[Scored], doubt_z: float = 0) -> list[Trial]:
    """Best first. Those dearer than the incumbent could never be promoted, so they come last, the cheapest first."""

    def order(trial: Trial) -> tuple[bool, float, float]:
        dearer = excess_cost(incumbent, trial.results, 1, -doubt_z) > 0
        return dearer, 0 if dearer else -trial.score, trial.cost_nanos

    return sorted(trials, key=order)


def _survivors(best_first: Sequence[Trial], trials: Sequence[Trial], share: float) -> list[Trial]:
    paid = any(trial.cost_nanos for trial in trials)
    room = share * (sum(trial.cost_nanos for trial in trials) if paid else len(trials))
    kept: list[Trial] = []
    for trial in best_first:
        room -= trial.cost_nanos if paid else 1
        if kept and room < 0:
            break
        kept.append(trial)
    return kept


def _default_axes(level: Level) -> list[list[Settings]]:
    return [
        [{"reasoning": shifted_reasoning(level, by)} for by in (0, -1, 1)],
        [
            {"max_steps": math.ceil(level.max_steps * times), "max_tool_calls": math.ceil(level.max_tool_calls * times)}
            for times in (1, 0.5, 2)
        ],
        [{}, leaner(level)],
    ]


def leaner(level: Level) -> Settings:
    """Tools that show half as much."""
    return {
        "search_results": math.ceil(level.search_results / 2),
        "search_tokens": max(level.search_tokens // 2, 100),
        "fetch_tokens": max(level.fetch_tokens // 2, 100),
    }

"""Seeded simulations of the promotion gate and the sweep. They test the statistics, and say nothing of any model.

A question has a difficulty and a size, which every configuration shares. Whether an answer is right is drawn afresh
each time, and so is its cost, which varies by about 30% between runs of one question.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist, fmean

from benchmarks.shared import report
from spadework.evaluation.gate import decide
from spadework.evaluation.results import Scored
from spadework.evaluation.sweep import Trial, race, ranked

NORMAL = NormalDist()
QUESTIONS = 200
SETTINGS = 20
COST_NOISE = 0.3
AS_GOOD = 0.02
"""A pick is as good as the full grid's when its true accuracy is at most this much lower."""


@dataclass(frozen=True)
class Setting:
    accuracy: float
    cost: float = 1.0


class World:
    def __init__(self, seed: int, questions: int = QUESTIONS, spread: float = 1.0, noise: float = COST_NOISE) -> None:
        """With a `spread` of 0 all questions are equally hard, which is the worst case for a paired test."""
        self.random, self.spread, self.noise = random.Random(seed), spread, noise
        self.questions = [(self.random.gauss(0, spread), self.random.lognormvariate(0, 0.5)) for _ in range(questions)]

    def answers(self, setting: Setting, suite_of: Callable[[int], str] = lambda number: "all") -> list[Scored]:
        skill = NORMAL.inv_cdf(setting.accuracy) * math.hypot(1, self.spread)
        return [
            Scored(
                suite_of(number),
                str(number),
                float(self.random.gauss(difficulty, 1) < skill),
                round(1e7 * setting.cost * size * self.random.lognormvariate(0, self.noise)),
            )
            for number, (difficulty, size) in enumerate(self.questions)
        ]


def promotion_rate(candidate: Setting, runs: int, suites: int = 1, **world: float) -> float:
    def promoted(seed: int) -> bool:
        test = World(seed, **world)
        incumbent, other = (test.answers(one, lambda number: str(number % suites)) for one in (Setting(0.5), candidate))
        return decide(incumbent, other).passed

    return fmean(map(promoted, range(runs)))


def swept(tuning: World, settings: list[Setting]) -> tuple[Setting, Setting, float, list[Scored], list[Scored]]:
    """The sweep's pick, the full grid's pick on the same draws, and their ratio of cost; then both sides' results."""
    incumbent = tuning.answers(Setting(0.5))
    full = [Trial({"number": number}, tuning.answers(setting)) for number, setting in enumerate(settings)]
    trials = [Trial(trial.settings) for trial in full]
    race(trials, incumbent, lambda settings, start, stop: full[settings["number"]].results[start:stop])
    pick = ranked([trial for trial in trials if len(trial.results) == len(incumbent)], incumbent)[0]
    spent, whole = (sum(r.cost_nanos for trial in group for r in trial.results) for group in (trials, full))
    best = ranked(full, incumbent)[0]
    return settings[pick.settings["number"]], settings[best.settings["number"]], spent / whole, incumbent, pick.results


def best_of_equals(runs: int) -> tuple[float, float]:
    """How often the best of 20 equal settings passes on held-out questions, and how often on those it was tuned on."""
    held_out = seen = 0
    for seed in range(runs):
        pick, _, _, incumbent, results = swept(World(seed), [Setting(0.5, 0.7)] * SETTINGS)
        test = World(seed + runs)
        held_out += decide(test.answers(Setting(0.5)), test.answers(pick)).passed
        seen += decide(incumbent, results).passed
    return held_out / runs, seen / runs


def sweep_figures(runs: int, width: float = 0.3, questions: int = QUESTIONS) -> tuple[float, float, float, float]:
    """Share of picks as good as the grid's, mean accuracy given up, and the mean and the largest share of its cost."""
    losses, shares = [], []
    for seed in range(runs):
        tuning = World(seed, questions)
        draws = [(tuning.random.random(), tuning.random.random()) for _ in range(SETTINGS)]
        settings = [Setting(0.4 + width * good, 0.3 + 0.4 * good + 0.6 * waste) for good, waste in draws]
        pick, best, share, _, _ = swept(tuning, settings)
        losses.append(best.accuracy - pick.accuracy)
        shares.append(share)
    return fmean(loss <= AS_GOOD for loss in losses), fmean(losses), fmean(shares), max(shares)


def main() -> None:
    def rate(measure: str, candidate: Setting, target: str = "", runs: int = 1000, **options: float) -> None:
        report(
            f"Gate promotes: {measure}", f"{promotion_rate(candidate, runs, **options):.1%} of {runs:,}", target=target
        )

    rate("an equal candidate that is 30% cheaper", Setting(0.5, 0.7), "at most 5%", runs=2000)
    held_out, seen = best_of_equals(500)
    report(
        "Gate promotes: the best of 20 equal settings",
        f"{held_out:.1%} of 500",
        baseline=f"{seen:.1%} if tested on the tuning questions",
        target="at most 5%",
    )
    rate("15 points better, the same cost on every question", Setting(0.65), "at least 80%", noise=0)
    rate("15 points better, 15% cheaper", Setting(0.65, 0.85), "at least 80%")
    rate("the same, in four suites", Setting(0.65, 0.85), "at least 80%", suites=4)
    rate("the same, all questions equally hard", Setting(0.65, 0.85), "at least 80%", spread=0)
    rate("15 points better, the same cost only on average", Setting(0.65))
    rate("30 points better, 1% dearer on every question", Setting(0.8, 1.01), "never", noise=0)
    for dearer in (0.02, 0.05, 0.1):
        rate(f"30 points better, {dearer:.0%} dearer on average", Setting(0.8, 1 + dearer), "never")
    for width, questions in ((0.3, 200), (0.1, 200), (0.3, 50)):
        good, loss, mean_share, most_share = sweep_figures(300, width, questions)
        case = f"Sweep of {SETTINGS} settings {width * 100:.0f} points apart, {questions} questions"
        report(f"{case}: cost", f"{mean_share:.0%}, at most {most_share:.0%}", baseline="100%", target="at most 50%")
        figure = f"{good:.0%} of 300; {loss * 100:.1f} points lost on average"
        report(f"{case}: pick within 2 points of the full grid's", figure, target="at least 90%")


if __name__ == "__main__":
    main()

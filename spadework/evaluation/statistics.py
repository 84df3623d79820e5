"""Intervals and paired tests. The unit is always the question: its repeats are averaged first."""

import math
import random
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance

Z_95 = NormalDist().inv_cdf(0.975)
SHUFFLES = 4000
TIE = 1e-9


def share_interval(shares: Sequence[float], samples: int | None = None) -> tuple[float, float]:
    """Wilson's 95% interval for the mean of each question's share. Repeats narrow it only as far as they disagree."""
    if not shares:
        return 0.0, 1.0
    mean, count = fmean(shares), float(len(shares))
    if samples and samples > count > 1 and (spread := variance(shares)):
        count = min(max(count * mean * (1 - mean) / spread, count), samples)
    weight = Z_95**2 / count
    half = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4)
    return max((mean + weight / 2 - half) / (1 + weight), 0.0), min((mean + weight / 2 + half) / (1 + weight), 1.0)


def standard_error(values: Sequence[float]) -> float:
    if len(values) < 2:
        return math.inf
    mean = fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1) / len(values))


def difference_interval(differences: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for a paired difference. One win and one loss are added, which keeps small samples honest."""
    padded = [*differences, 1.0, -1.0]
    mean, half = fmean(padded), Z_95 * standard_error(padded)
    return max(mean - half, -1.0), min(mean + half, 1.0)


def chance_of_gain(differences: Sequence[float]) -> float:
    """The one-sided p-value of a sign-flip test. For right-or-wrong scores it is McNemar's exact test."""
    moved = [value for value in differences if abs(value) > TIE]
    sizes = [abs(value) for value in moved]
    if not moved or max(sizes) - min(sizes) < TIE:
        wins = sum(value > 0 for value in moved)
        return sum(math.comb(len(moved), more) for more in range(wins, len(moved) + 1)) / (1 << len(moved))
    draw, gained = random.Random(0).random, sum(value for value in moved if value > 0)
    as_large = sum(sum(size for size in sizes if draw() < 0.5) >= gained - TIE for _ in range(SHUFFLES))
    return (as_large + 1) / (SHUFFLES + 1)

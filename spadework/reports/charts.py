"""Chart geometry, in percent, so that a chart fills any width while its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsFloat

MOST_GRID_LINES = 4
MOST_LABELS = 6
WIDEST_SLOT = 12.5


@dataclass(frozen=True, slots=True)
class Column:
    label: str
    labelled: bool
    value: float
    middle: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class ColumnChart:
    columns: list[Column]
    grid: list[tuple[float, float]]
    """Each line's value, and its distance from the top."""


def column_chart(points: Sequence[tuple[str, SupportsFloat]]) -> ColumnChart:
    values = [float(value) for _, value in points]
    ticks = round_ticks(max(values, default=0))
    slot = 100 / max(len(points), 1)
    every = math.ceil(len(points) / MOST_LABELS)
    columns = [
        Column(
            label,
            labelled=place % every == every // 2,
            value=value,
            middle=round((place + 0.5) * slot, 3),
            width=round(min(slot, WIDEST_SLOT) * 0.72, 3),
            height=round(100 * value / ticks[-1], 2),
        )
        for place, ((label, _), value) in enumerate(zip(points, values, strict=True))
    ]
    return ColumnChart(columns, [(tick, round(100 - 100 * tick / ticks[-1], 2)) for tick in ticks])


def round_ticks(highest: float) -> list[float]:
    """From zero to at least `highest`, in steps of 1, 2 or 5 times a power of ten."""
    if highest <= 0:
        return [0, 1]
    power = 10.0 ** math.floor(math.log10(highest / MOST_GRID_LINES))
    step = next(size * power for size in (1, 2, 5, 10, 20) if size * power * MOST_GRID_LINES >= highest)
    return [round(step * place, 12) for place in range(math.ceil(highest / step) + 1)]

"""A sweep as one HTML page. Chart positions are in percent."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spadework.errors import InputError
from spadework.evaluation.records import Point, Sweep
from spadework.evaluation.tuning import described
from spadework.reports.charts import round_ticks
from spadework.reports.page import render
from spadework.settings import user_path


@dataclass(frozen=True, slots=True)
class Dot:
    point: Point
    label: str
    x: float
    kind: str = "finished"


def checked_report_path(out: str | Path) -> str:
    """Refuses a report that could not be written, while nothing has been spent on it."""
    path = user_path(out).resolve()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"{out}: the report's name must end in .html")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}") from error
    return str(path)


def frontier(points: Sequence[Point]) -> list[Point]:
    """Those that no other point beats at the same cost or less, cheapest first."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: (point.cost_per_question_usd, -point.score)):
        if not kept or point.score > kept[-1].score:
            kept.append(point)
    return kept


def tune_report(sweep: Sweep) -> str:
    ticks = round_ticks(max(point.cost_per_question_usd for point in (sweep.incumbent, *sweep.trials)))

    def dot(point: Point, kind: str, label: str = "") -> Dot:
        return Dot(point, label or described(point.settings), 100 * point.cost_per_question_usd / ticks[-1], kind)

    def kind_of(point: Point) -> str:
        return "best" if point == sweep.best else "finished" if point.questions == sweep.best.questions else "dropped"

    trials = [dot(point, kind_of(point)) for point in sweep.trials_best_first]
    finishers = [sweep.incumbent, *(one.point for one in trials if one.kind != "dropped")]
    slot = 100 / len(sweep.step_curve)
    steps = [
        Dot(point, str(point.settings["max_steps"]), (at + 0.5) * slot) for at, point in enumerate(sweep.step_curve)
    ]
    return render(
        "tune.html",
        sweep=sweep,
        trials=trials,
        incumbent=dot(sweep.incumbent, "incumbent", sweep.setup.effort),
        frontier=[dot(point, "") for point in frontier(finishers)],
        cost_ticks=[(tick, 100 * tick / ticks[-1]) for tick in ticks],
        steps=steps,
    )

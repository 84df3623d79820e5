"""The page of `spadework costs --html`."""

from datetime import date, timedelta
from decimal import Decimal

from spadework.ledger.costs import Costs, Spend
from spadework.reports.page import render

MOST_DAYS = 120
LEAST_DAYS = 7


def costs_page(costs: Costs) -> str:
    period, points = _over_time(costs.by["day"], free=not costs.total.cost_usd)
    return render("costs.html", costs=costs, period=period, points=points)


def _over_time(days: list[Spend], *, free: bool) -> tuple[str, list[tuple[str, Decimal]]]:
    """Every day or, over a long time, every month, idle ones too. Calls are counted when nothing cost money."""
    spent = {date.fromisoformat(str(day.name)): Decimal(day.calls) if free else day.cost_usd for day in days}
    if not spent:
        return "day", []
    last = max(spent)
    count = max((last - min(spent)).days + 1, LEAST_DAYS)
    period = "day" if count <= MOST_DAYS else "month"
    points: dict[str, Decimal] = {}
    for day in (last - timedelta(days=back) for back in reversed(range(count))):
        label = f"{day:%b} {day.day if period == 'day' else day.year}"
        points[label] = points.get(label, Decimal(0)) + spent.get(day, 0)
    return period, list(points.items())

"""The overview: charts of a currency, the backlogs, and the month's report."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from starlette.responses import Response

from fleetledger_server.console.charts import chart
from fleetledger_server.console.rendering import render
from fleetledger_server.console.visit import Visit, bad_input


class _Range(NamedTuple):
    name: str
    step: timedelta
    steps: int
    label: str


# A chart starts when money was first issued, but has at least this many bars.
_FEWEST_STEPS = 10
_RANGES = {
    "minutes": _Range("30 minutes", timedelta(minutes=1), 30, "%H:%M"),
    "day": _Range("24 hours", timedelta(hours=1), 24, "%H:%M"),
    "month": _Range("30 days", timedelta(days=1), 30, "%b %d"),
}


def overview(visit: Visit) -> Response:
    currency = visit.asked("currency") or next(iter(visit.currencies), "")
    if (name := visit.asked("range")) and name not in _RANGES:
        raise bad_input("there is no such range")
    figures = {}
    if currency:
        name = name or _range_that_fits(visit, currency)
        figures = _figures(visit, currency, _RANGES[name])
    months = [visit.now.replace(day=1)]
    for _ in range(23):
        months.append((months[-1] - timedelta(days=1)).replace(day=1))
    return render(
        visit,
        "overview",
        currency=currency,
        ranges=_RANGES,
        range_name=name,
        capacity=visit.call("GetCapacity"),
        actions=visit.call("ListActions", page_size=7),
        months=months,
        **figures,
    )


def _range_that_fits(visit: Visit, currency: str) -> str:
    """A young economy would be one bar of a month."""
    times = [visit.now - timedelta(minutes=29), visit.now - timedelta(hours=23)]
    recent, day = visit.call("GetSupply", currency=currency, times=times).supplies
    return "month" if int(day.issued_micros) else "day" if int(recent.issued_micros) else "minutes"


def _edges(now: datetime, shown: _Range) -> list[datetime]:
    """Days are counted on the viewer's calendar, and shorter steps in elapsed time."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    latest = midnight + (now - midnight) // shown.step * shown.step
    if shown.step < timedelta(days=1):
        latest = latest.replace(fold=now.fold).astimezone(UTC)
    places = range(1 - shown.steps, 2)
    return [(latest + place * shown.step).astimezone(now.tzinfo) for place in places]


def _figures(visit: Visit, currency: str, shown: _Range) -> dict[str, Any]:
    edges = _edges(visit.now, shown)
    supplies = visit.call("GetSupply", currency=currency, times=edges).supplies
    before_any_money = len(list(takewhile(lambda each: each.issued_micros == "0", supplies[1:])))
    first = min(before_any_money, shown.steps - _FEWEST_STEPS)
    labels = [edge.strftime(shown.label) for edge in edges[first:-1]]
    steps = list(pairwise(supplies[first:]))
    return {
        "issued": chart(labels, [int(b.issued_micros) - int(a.issued_micros) for a, b in steps]),
        "spent": chart(labels, [int(b.spent_micros) - int(a.spent_micros) for a, b in steps]),
        "outstanding": chart(labels, [int(b.outstanding_micros) for _, b in steps]),
        "books": visit.call("GetTrialBalance", currency=currency),
    }

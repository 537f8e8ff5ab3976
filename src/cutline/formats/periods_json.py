"""How a rule's totals fall over the periods, as JSON."""

from typing import Any

from cutline.choosing.period_record import Periods
from cutline.counts.arrays import Array
from cutline.messages import as_typed


def _flags(flagged: Array | None) -> dict[str, float | None]:
    if flagged is None:
        return {"mean_flagged": None, "most_flagged": None}
    return {"mean_flagged": float(flagged.mean()), "most_flagged": as_typed(float(flagged.max()))}


def periods_entry(periods: Periods | None) -> dict[str, Any]:
    """A result's key `periods`, where it has any. With several thresholds, the flags are those of the busiest."""
    if periods is None:
        return {}
    calendar = periods.calendar
    bounds = [
        {
            "text": each.bound.text,
            "of": each.subject,
            "share_over": float(each.over.mean()),
            "mean_excess": each.mean_excess,
            "most": as_typed(float(each.totals.max())),
        }
        for each in periods.overruns
    ]
    parts = {title: _flags(flagged) for title, flagged in periods.flagged.items() if title is not None}
    document = {
        "count": calendar.count,
        **_flags(periods.flagged.get(periods.busiest)),
        "share_over": periods.share_over,
        "unit": calendar.unit,
        "empty": calendar.empty,
        **dict(zip(("first", "last"), calendar.ends, strict=True)),
        "bounds": bounds,
    }
    return {"periods": document | ({"parts": parts} if parts else {})}

"""Periods and their totals in words."""

import numpy as np

from cutline.counts.calendar import Calendar
from cutline.messages import amount, message, plural

UNIT_NAMES = {
    "day": message("day"),
    "week": message("week"),
    "month": message("month"),
    "quarter": message("quarter"),
    "year": message("year"),
}


def periods_counted(unit: str, count: int) -> str:
    return {
        "day": plural("{count:amount} day", "{count:amount} days", count=count),
        "week": plural("{count:amount} week", "{count:amount} weeks", count=count),
        "month": plural("{count:amount} month", "{count:amount} months", count=count),
        "quarter": plural("{count:amount} quarter", "{count:amount} quarters", count=count),
        "year": plural("{count:amount} year", "{count:amount} years", count=count),
    }[unit]


def period_name(calendar: Calendar, place: int) -> str:
    """One period, named by its first day."""
    date = str(calendar.first_days(np.array([place]))[0])
    return (
        date if calendar.unit == "day" else message("the {unit} from {date}", unit=UNIT_NAMES[calendar.unit], date=date)
    )


def total_text(total: float) -> str:
    """A total to three figures, or whole where it has more."""
    return amount(round(total) if total >= 100 else float(f"{total:.3g}"))

"""Totals per mean period, and how a rule's totals fall over the periods themselves."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutline.choosing.period_record import Overrun, Periods
from cutline.counts.arrays import Array
from cutline.counts.calendar import Calendar
from cutline.counts.rows import Predictions, Rows
from cutline.metrics import decisions
from cutline.request.goal import Requirement
from cutline.rules.rule import PolicyRule
from cutline.rules.threshold import Threshold

Totals = dict[tuple[str | None, str], Array]
"""By label or split, which is None for a rule that has none, and by metric: the total in each period."""


def totals_by_period(
    rule: PolicyRule, calendar: Calendar, prices: tuple[float, float] | None, rows: Predictions
) -> Totals:
    """The flags in each period and, where errors have labels and prices, their cost. Those of batches add."""
    totals: Totals = {}
    for title, part, flags in _flags(rule, rows):
        totals[title, decisions.flagged.name] = _summed(calendar, part, flags, None)
        if isinstance(part, Rows) and (part.sample.error_costs is not None or prices is not None):
            at_stake = np.where(flags, *prices) if prices else part.sample.error_costs
            totals[title, decisions.cost.name] = _summed(calendar, part, flags != part.truth, at_stake)
    return totals


def _flags(rule: PolicyRule, rows: Predictions) -> Iterator[tuple[str | None, Predictions, Array]]:
    """Each yes-or-no decision of the rule: its title, the rows that it bears on, and which of them it flags."""
    if isinstance(rows, Rows) and (parts := rule.parts(rows)):
        for part in parts.values():
            yield part.title, part.rows, Threshold(part.threshold).decide(part.rows)
    elif (decided := rule.decide(rows)).dtype == bool:
        if decided.ndim == 1:
            yield None, rows, decided
        else:
            yield from ((str(name), rows, flags) for name, flags in zip(rows.classes, decided.T, strict=True))


def _summed(calendar: Calendar, rows: Predictions, counted: Array, per_row: Array | None) -> Array:
    """The weight of the `counted` rows in each period, times any figure of theirs."""
    assert rows.days is not None
    index = counted.nonzero()[0]
    weights = np.ones(len(index)) if rows.sample.weights is None else rows.sample.weights[index]
    by_day = np.bincount(rows.days.codes[index], weights if per_row is None else weights * per_row[index])
    days = by_day.nonzero()[0]
    places = np.array([calendar.places[rows.days.names[day]] for day in days.tolist()], np.intp)
    return np.bincount(places, by_day[days], calendar.count).astype(np.float64)


def periods_of(calendar: Calendar, totals: Totals, requirements: Sequence[Requirement]) -> Periods:
    """The record of some totals, set against each ceiling on them. The `requirements` are per period."""
    overruns = tuple(
        Overrun(bound, title, each)
        for bound in requirements
        for (title, name), each in totals.items()
        if bound.metric.name == name and bound.is_ceiling
    )
    flagged = {title: each for (title, name), each in totals.items() if name == decisions.flagged.name}
    return Periods(calendar, flagged, overruns)

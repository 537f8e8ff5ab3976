"""Totals per mean period, and how a rule's totals fall over the periods themselves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cutline.choosing.period_record import Overrun, Periods
from cutline.counts.arrays import Array
from cutline.counts.calendar import Calendar
from cutline.counts.rows import Predictions, Rows
from cutline.metrics import decisions
from cutline.request.goal import Requirement, bounds_for
from cutline.rules.rule import PolicyRule
from cutline.rules.threshold import Threshold


class Flagging(NamedTuple):
    """One yes-or-no decision of a rule."""

    title: str | None = None
    """None for the rule as a whole."""
    name: str | None = None
    """Of its label, split or group."""
    review: bool | None = False
    """Whether the review's bounds are on it, or the others. None where no bound is."""


Totals = dict[tuple[Flagging, str], Array]
"""By decision and by metric: the total in each period."""


def totals_by_period(
    rule: PolicyRule, calendar: Calendar, prices: tuple[float, float] | None, rows: Predictions
) -> Totals:
    """The flags in each period and, where errors have labels and prices, their cost. Those of batches add."""
    totals: Totals = {}
    for subject, part, flags in _flags(rule, rows):
        totals[subject, decisions.flagged.name] = _summed(calendar, part, flags, None)
        if isinstance(part, Rows) and (part.sample.error_costs is not None or prices is not None):
            at_stake = np.where(flags, *prices) if prices else part.sample.error_costs
            totals[subject, decisions.cost.name] = _summed(calendar, part, flags != part.truth, at_stake)
    return totals


def _flags(rule: PolicyRule, rows: Predictions) -> Iterator[tuple[Flagging, Predictions, Array]]:
    """Each yes-or-no decision of the rule, the rows that it bears on, and which of them it flags."""
    parts = rule.parts(rows) if isinstance(rows, Rows) else {}
    for part in parts.values():
        if rule.task != "binary" or part.name is not None or part.review:
            yield Flagging(part.title, part.name, part.review), part.rows, Threshold(part.threshold).decide(part.rows)
    if rule.task == "binary":
        yield Flagging(review=False if rule.group_column is None else None), rows, rule.flags_in(rule.decide(rows))
    elif not parts and rule.task == "multilabel":
        for name, flags in zip(map(str, rows.classes), rule.decide(rows).T, strict=True):
            yield Flagging(name, name), rows, flags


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
        Overrun(bound, subject.title, each)
        for (subject, name), each in totals.items()
        for bound in bounds_for(tuple(requirements), subject.name)
        if bound.metric.name == name and bound.is_ceiling and bound.review == subject.review
    )
    flagged = {subject.title: each for (subject, name), each in totals.items() if name == decisions.flagged.name}
    return Periods(calendar, flagged, overruns)

"""Totals over the labels or splits that each have their own threshold."""

from dataclasses import replace
from math import hypot, isnan, nan

from cutline.choosing.choice_record import ChoiceRecord
from cutline.metrics.catalogue import find
from cutline.uncertainty.estimate import Estimate


def in_sample(choice: ChoiceRecord, part: str, name: str) -> float:
    """A metric on the rows that a label's or branch's threshold was chosen on. A total is per period, if any."""
    counts, metric = choice.selections[part].counts, find(name)
    periods = choice.periods.calendar.count if choice.periods and metric.total else 1
    return nan if counts is None else float(metric.of(counts)) / periods


def with_totals(choice: ChoiceRecord) -> ChoiceRecord:
    """The choice with the cost, and an objective that is a total, added up over the labels or splits."""
    if not choice.selections:
        return choice
    parts = list(choice.selections.values())
    # A bound on a total is on each part's own, so beside it a sum would read as a breach.
    wanted = [choice.goal.objective.name, "cost"] if choice.goal.objective.total else ["cost"]
    names = [name for name in wanted if name in parts[0].expected and name not in choice.expected]
    observed = {name: Estimate(sum(in_sample(choice, part, name) for part in choice.selections)) for name in names}
    expected = {name: _sum([part.expected[name] for part in parts]) for name in names}
    evaluation = replace(choice.evaluation, metrics=choice.evaluation.metrics | observed)
    return replace(choice, evaluation=evaluation, expected=expected | choice.expected)


def _sum(forecasts: list[Estimate]) -> Estimate:
    """The sum of independent forecasts."""
    if lacking := [each for each in forecasts if isnan(each.value)]:
        return Estimate(nan, reason=lacking[0].reason)
    value = sum(each.value for each in forecasts)
    down, up = (
        hypot(*(each.value - each.low for each in forecasts)),
        hypot(*(each.high - each.value for each in forecasts)),
    )
    return Estimate(value, value - down, value + up, confidence=forecasts[0].confidence)

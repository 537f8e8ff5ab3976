"""Totals over the labels or splits that each have their own threshold."""

from dataclasses import replace
from math import hypot, isnan, nan

from cutline.choosing.choice_record import ChoiceRecord, Selection
from cutline.metrics.catalogue import find
from cutline.uncertainty.estimate import Estimate


def in_sample(selection: Selection, name: str) -> float:
    """A metric on the rows that a threshold was chosen on."""
    return nan if selection.counts is None else float(find(name).of(selection.counts))


def with_totals(choice: ChoiceRecord) -> ChoiceRecord:
    """The choice with the cost, and any other total in its goal, added up over the labels or splits."""
    if not choice.selections:
        return choice
    parts = list(choice.selections.values())
    wanted = [*(metric.name for metric in choice.goal.metrics if metric.total), "cost"]
    names = [name for name in wanted if name in parts[0].expected and name not in choice.expected]
    observed = {name: Estimate(sum(in_sample(part, name) for part in parts)) for name in names}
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

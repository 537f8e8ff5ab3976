"""How many more rows a promise would take, where the sample can tell."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cutline.choosing.guarantees import permitted
from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.messages import listed, message, plural
from cutline.metrics.record import Metric, RowSet
from cutline.request.goal import Goal, Requirement
from cutline.uncertainty.cells import Cells

_PLACE_OF_CLASS: dict[RowSet | None, int] = {"positives": 0, "negatives": 1}
_FEWEST_ROWS_BEHIND_A_RATE = 30
# Where 20 times the rows are needed, the sample clears the bound by a third of a standard error, which is noise.
_MOST_GROWTH = 20
_TOO_LITTLE = message("There is too little here to tell how many more rows it would take, or whether they would help.")


def boundary(holds: Callable[[float], bool], good: float, bad: float) -> float:
    """The value nearest to `bad` that still holds, by bisection."""
    for _ in range(40):
        middle = (good + bad) / 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def rows_needed(counts: ConfusionCounts, goal: Goal, seen: Cells) -> str:
    """A sentence on the rows that it would take to promise bounds that the sample meets."""
    present = np.min([_effective(bound, seen.counts, seen, goal.risk).rows for bound in goal.promised], axis=0)
    if np.isnan(present).any():
        return _TOO_LITTLE
    effective = seen.weighted or seen.cross is not None
    involved = [
        place
        for place in range(2)
        if any(_PLACE_OF_CLASS.get(_in_rows(bound).binomial_among, place) == place for bound in goal.promised)
    ]

    fewest = _fewest_with_no_error(goal)
    lacking = [place for place in involved if round(present[place]) < fewest[place]]
    shortages = [
        message(
            "{more} ({total:amount} in all)",
            more=_more(fewest[place] - round(present[place]), place, effective=effective),
            total=fewest[place],
        )
        for place in lacking
    ]
    minimum = (
        message("Even with no error among them, it takes {rows}.", rows=listed(shortages, quoted=False))
        if lacking
        else ""
    )
    if lacking and len(goal.requirements) == 1 and not goal.requirements[0].metric.needs_values:
        return minimum

    growth = _growth(counts, goal, seen)
    if growth is None:
        return minimum or _TOO_LITTLE
    needs = []
    for place in involved:
        more = max(present[place] * growth, fewest[place]) - present[place]
        needs.append(_more(_rounded_up(more), place, effective=effective))
    return message("If the rates stay as they are, it would take roughly {rows}.", rows=listed(needs, quoted=False))


def _more(count: int, place: int, *, effective: bool) -> str:
    """A number of further rows of the class at a place: positives at 0, and negatives at 1."""
    if effective:
        positives = plural(
            "{count:amount} more effective positive", "{count:amount} more effective positives", count=count
        )
        negatives = plural(
            "{count:amount} more effective negative", "{count:amount} more effective negatives", count=count
        )
    else:
        positives = plural("{count:amount} more positive", "{count:amount} more positives", count=count)
        negatives = plural("{count:amount} more negative", "{count:amount} more negatives", count=count)
    return (positives, negatives)[place]


def _rounded_up(rows: float) -> int:
    """Rounds up to two significant figures, since a projection has no more."""
    unit: int = 10 ** max(0, math.floor(math.log10(max(rows, 1))) - 1)
    return max(1, math.ceil(rows / unit - 1e-6)) * unit


def _in_rows(bound: Requirement) -> Metric:
    """The bound's metric or, for one by value, its counterpart in rows: what is asked for is more rows."""
    return bound.metric.in_rows or bound.metric


def _effective(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> Cells:
    """The counts as the bound's test sees them, with weights and clusters allowed for."""
    return seen.carried_to(counts, _in_rows(bound), risk)


def _fewest_with_no_error(goal: Goal) -> list[int]:
    """The positives and the negatives below which no bound within that class can be promised, whatever the model."""
    fewest = [0, 0]
    for bound in goal.promised:
        error_rate = bound.bound if bound.is_ceiling else 1 - bound.bound
        if (place := _PLACE_OF_CLASS.get(_in_rows(bound).binomial_among)) is not None and 0 < error_rate < 1:
            fewest[place] = max(fewest[place], math.ceil(math.log(goal.risk) / math.log1p(-error_rate) - 1e-9))
    return fewest


def _rows_behind(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> Array:
    """At each threshold, the effective rows that the metric rests on: a share's own, or else the smallest margin."""
    cells = _effective(bound, counts, seen, risk)
    if (sides := _in_rows(bound).share_weights) is not None:
        sample = cells.effective(*sides)
        return np.asarray(sample.hits + sample.misses)
    by_decision = [cells.effective(*np.eye(4)[pair]) for pair in ([0, 1], [2, 3])]
    return np.asarray(np.min([*cells.rows, *(side.hits + side.misses for side in by_decision)], axis=0))


def _growth(counts: ConfusionCounts, goal: Goal, seen: Cells) -> float | None:
    """How many times the rows it would take, at a threshold whose rates rest on enough rows to project."""
    behind = np.min([_rows_behind(bound, counts, seen, goal.risk) for bound in goal.promised], axis=0)
    supported = behind >= _FEWEST_ROWS_BEHIND_A_RATE - 1e-9

    def enough(growth: float) -> bool:
        # A total is a bound on this file, so it is held as a share of a larger one.
        bounds = [replace(each, bound=each.bound * growth) if each.metric.total else each for each in goal.requirements]
        allowed = permitted(replace(goal, requirements=tuple(bounds)), counts.recounted(counts.cells * growth), seen)
        return bool((allowed & supported)[:-1].any())

    return boundary(enough, _MOST_GROWTH, 1) if enough(_MOST_GROWTH) else None

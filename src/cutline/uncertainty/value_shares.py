"""Bounds on a share of value, which hold up where the amounts have a long tail.

Each side's total is taken as a gamma variable with the sample's mean and variance, so the share is a stretched beta.
The side that a bound could understate gets one more row, of a size that the sample could well have lacked (Fay and
Feuer 1997). With equal amounts this is Clopper and Pearson's bound.
"""

from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, dot, in_parallel
from cutline.counts.confusion import FN, TP, mean_of
from cutline.counts.keys import labels_of
from cutline.counts.tally import ScoreTally
from cutline.uncertainty.proportions import EffectiveSample


class Side(NamedTuple):
    """The value in one of a share's two cells."""

    total: Any
    typical: Any
    """The amount of the row in which a unit of that value lies, on average."""
    unseen: Any
    """The amount of one more row."""


def amounts_by_cell(tally: ScoreTally, start: int) -> tuple[Array, Array, Array]:
    """Each cell's total, sum of squares over the magnitude, and largest row, for a tally that is weighed by value."""
    weights, row_weights, magnitude = tally.sample.weights, tally.sample.row_weights, tally.sample.magnitude

    def of_side(part: slice) -> list[list[float]]:
        assert weights is not None
        assert row_weights is not None
        positive, sums = labels_of(tally.keys[part]), []
        for in_class in (positive, ~positive):
            amounts = row_weights[part] * in_class
            totals = amounts if weights is row_weights else weights[part] * in_class
            scaled = amounts if magnitude == 1 else amounts / magnitude
            sums.append([totals.sum(), dot(totals, scaled), amounts.max(initial=0)])
        return sums

    def of_block(part: slice) -> list[list[float]]:
        cut = min(max(start, part.start), part.stop)
        return of_side(slice(cut, part.stop)) + of_side(slice(part.start, cut))

    totals, squares, largest = np.array(in_parallel(of_block, tally.blocks)).T
    return totals.sum(axis=1), squares.sum(axis=1), largest.max(axis=1)


def typical_amounts(totals: Array, squares: Array) -> Array:
    """The typical amount in each of the four cells, or that of its class where that is more."""
    in_class = mean_of(squares[:2] + squares[2:], totals[:2] + totals[2:])
    return np.asarray(np.maximum(mean_of(squares, totals), np.concatenate([in_class, in_class])))


def unseen_amounts(totals: Array, squares: Array, largest: Array) -> Array:
    """The amount of one more row in each cell: as far above its largest as that is above its typical one.

    A missed positive could be any positive, so it lies halfway from the typical one of them all to the largest, unless
    a larger one was missed already.
    """
    unseen = np.maximum(typical_amounts(totals, squares), 2 * largest - mean_of(squares, totals))
    positives = [TP, FN]
    typical = mean_of(squares[positives].sum(), totals[positives].sum())
    unseen[FN] = max(largest[FN], (largest[positives].max() + typical) / 2)
    return np.asarray(unseen)


def at_its_most(part: Side, rest: Side, design_effect: Any) -> EffectiveSample:
    """The effective rows whose exact upper bound is that of `part / (part + rest)`."""
    with np.errstate(all="ignore"):
        padded = part.total + part.unseen
        squares = part.total * np.minimum(part.typical, part.total) + part.unseen * part.unseen
        rows = np.maximum(1, padded * padded / squares / design_effect)
        rest_weight = np.where(rest.typical > 0, rest.typical, rest.unseen) * design_effect
        # The exact bound adds a row of its own to the part.
        return EffectiveSample(rows - 1, rest.total / rest_weight, padded / rows, rest_weight)


def upper_end(part: Side, rest: Side, design_effect: Any, tail: float) -> Array:
    """The most that `part / (part + rest)` can be, but for a chance of `tail`."""
    from cutline.lazy_scipy import betaincinv

    sample = at_its_most(part, rest, design_effect)
    with np.errstate(all="ignore"):
        return np.where(sample.misses == 0, 1, sample.share(1 - betaincinv(sample.misses, sample.hits + 1, tail)))

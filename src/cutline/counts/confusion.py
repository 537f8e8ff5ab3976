"""The four counts behind every decision metric."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, sum_in_parallel, zero_for_nan
from cutline.counts.lazy import lazy

CELLS = ("tp", "fp", "fn", "tn")
TP, FP, FN, TN = range(4)
MEAN_VALUES = ("value_tp", "value_fp", "value_fn", "value_tn")


@dataclass(frozen=True, kw_only=True)
class ConfusionCounts:
    """Counts as scalars, or as arrays over thresholds, classes or resamples. An unknown count is NaN."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any = math.nan
    cost_fp: Any = field(default=math.nan, repr=False, compare=False)
    """The mean cost of one of these false positives."""
    cost_fn: Any = field(default=math.nan, repr=False, compare=False)
    value_tp: Any = field(default=math.nan, repr=False, compare=False)
    """The mean value of one of these true positives."""
    value_fp: Any = field(default=math.nan, repr=False, compare=False)
    value_fn: Any = field(default=math.nan, repr=False, compare=False)
    value_tn: Any = field(default=math.nan, repr=False, compare=False)

    @classmethod
    def of(cls, cells: Any, **costs: Any) -> Self:
        tp, fp, fn, tn = cells
        return cls(tp=tp, fp=fp, fn=fn, tn=tn, **costs)

    @property
    def cells(self) -> Array:
        """The four counts as one array, in the order of `CELLS`."""
        return np.array([self.tp, self.fp, self.fn, self.tn], dtype=np.float64)

    @property
    def positives(self) -> Any:
        """The rows that are truly positive."""
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        """The rows that are truly negative."""
        return self.fp + self.tn

    @property
    def total(self) -> Any:
        """All the rows."""
        return self.positives + self.negatives

    def recounted(self, cells: Any) -> Self:
        """Other counts at the same prices and mean values."""
        return self.of(cells, **self.per_row)

    @property
    def per_row(self) -> dict[str, Any]:
        """The mean costs and the mean values, by field."""
        return {name: getattr(self, name) for name in ("cost_fp", "cost_fn", *MEAN_VALUES)}

    @property
    def by_value(self) -> "ConfusionCounts":
        """The total value in each cell, in place of its rows."""
        return ConfusionCounts.of([getattr(self, cell) * getattr(self, f"value_{cell}") for cell in CELLS])

    def worth(self, totals: "ConfusionCounts") -> Self:
        """The same counts, where the rows of each cell have these total values."""
        means = (mean_of(getattr(totals, cell), getattr(self, cell)) for cell in CELLS)
        return replace(self, **dict(zip(MEAN_VALUES, means, strict=True)))

    def priced(self, costs: tuple[float, float] | None) -> Self:
        return self if costs is None else replace(self, cost_fp=costs[0], cost_fn=costs[1])

    @lazy
    def distinct(self) -> "tuple[ConfusionCounts, Array | slice]":
        """The distinct counts among many classes, and where each class's are. Most small classes have a twin."""
        if np.size(self.tp) < 256:
            return replace(self), slice(None)
        flat = type(self)(**{name: np.ravel(part) if np.ndim(part) else part for name, part in self.parts.items()})
        telling = zero_for_nan([*flat.cells, *(cost for cost in (flat.cost_fp, flat.cost_fn) if np.ndim(cost))])
        order = np.lexsort(telling)
        new = np.append(True, np.diff(telling[:, order]).any(axis=0))
        places = np.empty_like(order)
        places[order] = new.cumsum() - 1
        return flat.pick(order[new]), places.reshape(self.tp.shape)

    @property
    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CELLS} | self.per_row

    def pick(self, index: Any) -> Self:
        """The counts at some of the thresholds or classes."""
        parts = self.parts.items()
        return type(self)(**{name: part[index] if getattr(part, "ndim", 0) else part for name, part in parts})

    @classmethod
    def stack(cls, parts: Sequence["ConfusionCounts"]) -> Self:
        """Several counts as one, along a new first axis."""
        shape = np.shape(parts[0].tp)
        stacked = {name: np.array([getattr(part, name) for part in parts]) for name in parts[0].parts}
        return cls(
            **{name: each if each.ndim > 1 else each.reshape(-1, *[1] * len(shape)) for name, each in stacked.items()}
        )


def corners(looser: ConfusionCounts, stricter: ConfusionCounts) -> ConfusionCounts:
    """The extremes of what a cut between two others can count: none or all of each class, along a new first axis."""
    sides = {name: [0, 0, 1, 1] if name.endswith(("tp", "fn")) else [0, 1, 0, 1] for name in looser.parts}
    ends = {name: (value, getattr(stricter, name)) for name, value in looser.parts.items()}
    return ConfusionCounts(
        **{name: np.array(pair)[sides[name]] if np.ndim(pair[0]) else pair[0] for name, pair in ends.items()}
    )


def mean_of(total: Any, rows: Any) -> Any:
    """A total over its rows, and 0 where there are none."""
    return np.divide(total, rows, out=np.zeros(np.shape(rows)), where=rows > 0)[()]


def cell_codes(positive: Array, flagged: Array) -> Array:
    """Each row's place in CELLS."""
    codes: Array = 3 - positive.view(np.uint8) - 2 * flagged.view(np.uint8)
    return codes


def count_cells(positive: Array, scores: Array, cut: float, weights: Array | None = None) -> Array:
    """The four counts at one cut, with no sort."""
    if len(scores) > 4 * BLOCK:
        return sum_in_parallel(
            lambda part: count_cells(positive[part], scores[part], cut, None if weights is None else weights[part]),
            blocks(len(scores), 4 * BLOCK),
        )
    flagged = scores >= cut
    if weights is not None:
        return np.bincount(cell_codes(positive, flagged), weights, 4)
    tp, positives, flags = np.count_nonzero(positive & flagged), np.count_nonzero(positive), np.count_nonzero(flagged)
    return np.array([tp, flags - tp, positives - tp, len(positive) - positives - flags + tp])

"""The one routine for variances under weights, counts, clusters, pairing and a set prevalence.

A statistic moves, to first order, as the weighted mean of its rows' influence values. Those are summed within each
independent unit, and the sums squared (Obuchowski 1997). A paired difference subtracts two models' sums.
"""

from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, add, dot, run_starts
from cutline.counts.sample import Sample


class UnitSums:
    """Rows of values, to be summed by unit. None stands for a row of ones.

    Blocks wait until they outnumber the units, since summing costs a table as long as those.
    """

    def __init__(
        self, waiting: list[tuple[Array, Sequence[Array | None]]], size: int, table: Array | None = None
    ) -> None:
        self._waiting, self._size, self._table = waiting, size, table
        if sum(len(units) for units, _ in waiting) > size:
            self.table()

    def table(self) -> Array:
        if self._waiting:
            units, blocks = np.concatenate([block for block, _ in self._waiting]), [rows for _, rows in self._waiting]
            table = np.empty((len(blocks[0]), self._size))
            for sums, parts in zip(table, zip(*blocks, strict=True), strict=True):
                sums[:] = np.bincount(units, None if parts[0] is None else np.concatenate(parts), self._size)
            self._waiting, self._table = [], table if self._table is None else np.add(table, self._table, out=table)
        assert self._table is not None
        return self._table

    def __add__(self, other: "UnitSums") -> "UnitSums":
        return UnitSums(self._waiting + other._waiting, self._size, add(self._table, other._table))


class Moments(NamedTuple):
    """Sums over entries, which add across blocks and partitions. Axes: statistic, then stratum or unit."""

    first: Array
    lean: Array
    second: Array
    mass: Array
    squares: Array
    by_unit: UnitSums | None
    """The weighted values and then, where the sample is stratified, each class's weight."""


class Statistic(NamedTuple):
    """A value with what its interval is made from. Once stacked, each number is an array over groups."""

    value: Any
    variance: Any = nan
    by_unit: Array | None = None
    """Each unit's influence, where the sample has units."""
    error_sizes: tuple[float, float] = (0.0, 0.0)
    """The size of an unseen positive's error and of an unseen negative's, where only the rows can tell it."""
    bias: Any = 0.0
    least_variance: float = 0.0
    """Of a fit: the variance for one row if its model were right, which a sample with few errors understates."""
    mean_squares: tuple[float, float] = (0.0, 0.0)
    """Of costs by row: the mean square of each class's amounts, whose means are the `error_sizes`."""

    @staticmethod
    def stack(parts: Sequence["Statistic"]) -> "Statistic":
        """One statistic whose numbers are arrays over the parts."""
        value, variance, _, *rest = zip(*parts, strict=True)
        columns: list[Any] = [np.array(column).T for column in (value, variance, *rest)]
        return Statistic(columns[0], columns[1], None, *columns[2:])


def moments(values: Array, sample: Sample, positive: Array | None = None) -> Moments:
    """The sums for `values`, which has a row for each statistic. A stratified sample needs `positive`."""
    length, weights, squares = values.shape[-1], sample.weights, sample.weights
    if weights is not None and sample.row_weights is not None:
        weights = weights / sample.magnitude
        squares = weights * (sample.row_weights / sample.magnitude)
    weighted = values if weights is None else values * weights
    second = dot(values, weighted if squares is weights else values * squares)
    strata: list[Array] = []
    if sample.stratified and weights is not None and squares is not None and positive is not None:
        sides = np.array([positive, ~positive])
        strata = list(weights * sides)
        (first, mass), (lean, squared) = (
            (dot(values[:, None], by_class), by_class.sum(axis=1)) for by_class in (weights * sides, squares * sides)
        )
    else:
        first = lean = weighted.sum(axis=1, keepdims=True)
        mass = squared = np.array([float(length)]) if weights is None else weights.sum(keepdims=True)
        if squares is not weights and squares is not None:
            lean, squared = dot(values, squares)[:, None], squares.sum(keepdims=True)
    by_unit = None if sample.units is None else UnitSums([(sample.units, [*weighted, *strata])], sample.unit_count)
    return Moments(first, lean, second, mass, squared, by_unit)


def means(sums: Moments, sample: Sample) -> list[Statistic]:
    """Each statistic's weighted mean, with its variance."""
    total = sums.mass.sum()
    centres = sums.first / np.where(sums.mass > 0, sums.mass, 1)
    around_centres = sums.second - (centres * (2 * sums.lean - centres * sums.squares)).sum(axis=1)
    # What is left of a constant after centring is rounding, not spread.
    variances = np.where(around_centres > 1e-13 * sums.second, around_centres, 0) / total**2
    values = (sums.first.sum(axis=1) / total).tolist()
    if sums.by_unit is None:
        return list(map(Statistic, values, variances.tolist()))
    table = sums.by_unit.table()
    masses = table[len(values) :] if len(table) > len(values) else sample.unit_weights[None] / sample.magnitude
    by_unit = table[: len(values)] / total
    for shift, mass in zip(centres.T / total, masses, strict=True):
        by_unit -= np.multiply.outer(shift, mass)
    if sample.clustered:
        variances = np.where(variances > 0, np.einsum("mu,mu->m", by_unit, by_unit), 0)
    return list(map(Statistic, values, variances.tolist(), by_unit))


def cluster_moments(values: Array, sample: Sample) -> Moments:
    """The moments of rows in order of cluster. Each cluster becomes one entry, so no array spans them all."""
    if sample.units is None:
        return moments(values, sample)
    starts = run_starts(sample.units)
    weights = sample.mass(values.shape[-1]) / sample.magnitude
    mass = np.add.reduceat(weights, starts)
    return moments(np.add.reduceat(values * weights, starts, axis=1) / mass, Sample(mass, mass))


def paired_variance(first: Statistic, second: Statistic, sample: Sample, sign: int = -1) -> float:
    """The variance of `second - first` or, with a sign of 1, of their sum."""
    if first.by_unit is None or second.by_unit is None:
        return nan
    combined = second.by_unit + sign * first.by_unit
    copies = None if sample.clustered else sample.copies()
    variance = float(np.einsum("u,u->", combined, combined if copies is None else combined / copies))
    return variance if variance > 1e-24 * (first.variance + second.variance) + 1e-32 else 0.0

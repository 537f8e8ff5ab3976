"""The one routine for variances under weights, counts, clusters, pairing and a set prevalence.

A statistic moves, to first order, as the weighted mean of its rows' influence values. Those are summed within each
independent unit, and the sums squared (Obuchowski 1997). A paired difference subtracts two models' values.
"""

from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, add, dot, end_to_end, run_starts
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
            units, blocks = _joined([block for block, _ in self._waiting]), [rows for _, rows in self._waiting]
            table = np.empty((len(blocks[0]), self._size))
            for sums, parts in zip(table, zip(*blocks, strict=True), strict=True):
                sums[:] = np.bincount(units, None if parts[0] is None else _joined(parts), self._size)
            self._waiting, self._table = [], table if self._table is None else np.add(table, self._table, out=table)
        assert self._table is not None
        return self._table

    def __add__(self, other: "UnitSums") -> "UnitSums":
        return UnitSums(self._waiting + other._waiting, self._size, add(self._table, other._table))


def _joined(parts: Sequence[Any]) -> Array:
    return np.asarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)


class Moments(NamedTuple):
    """Sums over entries, which add across blocks and partitions. Axes: statistic, stratum or unit, any slice."""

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
    error_sizes: tuple[Any, Any] = (0.0, 0.0)
    """The size of an unseen positive's error and of an unseen negative's, where only the rows can tell it."""
    bias: Any = 0.0
    least_variance: Any = 0.0
    """Of a fit: the variance for one row if its model were right, which a sample with few errors understates."""
    mean_squares: tuple[Any, Any] = (0.0, 0.0)
    """Of costs by row: the mean square of each class's amounts, whose means are the `error_sizes`."""

    @staticmethod
    def stack(parts: Sequence["Statistic"]) -> "Statistic":
        """One statistic whose numbers are arrays over the parts, or over all their slices."""
        shapes = [np.shape(part.value) for part in parts]
        value, variance, _, sizes, bias, least, squares = zip(*parts, strict=True)

        def of_pairs(pairs: Sequence[tuple[Any, Any]]) -> Any:
            return np.array([end_to_end(side, shapes) for side in zip(*pairs, strict=True)])

        value, variance, bias, least = (end_to_end(column, shapes) for column in (value, variance, bias, least))
        return Statistic(value, variance, None, of_pairs(sizes), bias, least, of_pairs(squares))


def moments(values: Array, sample: Sample, positive: Array | None = None) -> Moments:
    """The sums for `values`, which has a row for each statistic. A stratified sample needs `positive`."""
    length, weights, squares = values.shape[-1], sample.weights, sample.weights
    if weights is not None and sample.row_weights is not None:
        weights = weights / sample.magnitude
        squares = weights * (sample.row_weights / sample.magnitude)
    weighted = values if weights is None else values * weights
    second = sample.sums(values, weighted if squares is weights else values * squares)
    strata: list[Array] = []
    if sample.stratified and weights is not None and squares is not None and positive is not None:
        sides = np.array([positive, ~positive])
        strata = list(weights * sides)
        (first, mass), (lean, squared) = (
            (dot(values[:, None], by_class), by_class.sum(axis=1)) for by_class in (weights * sides, squares * sides)
        )
    else:
        first = lean = sample.sums(weighted)[:, None]
        if weights is None:
            mass = squared = np.array([length if sample.slices is None else np.diff(sample.slice_ends)], np.float64)
        else:
            mass = squared = sample.sums(weights[None])
        if squares is not weights and squares is not None:
            lean, squared = sample.sums(values, squares)[:, None], sample.sums(squares[None])
    by_unit = None if sample.units is None else UnitSums([(sample.units, [*weighted, *strata])], sample.unit_count)
    return Moments(first, lean, second, mass, squared, by_unit)


def table_moments(values: Array, counts: Array) -> Moments:
    """The sums where each value is that of `counts` single rows. Axes: statistic, any slice, then the values."""
    weighted = values * counts
    first, mass = weighted.sum(axis=-1)[:, None], counts.sum(axis=-1)[None]
    return Moments(first, first, dot(weighted, values), mass, mass, None)


def means(sums: Moments, sample: Sample) -> list[Statistic]:
    """Each statistic's weighted mean, with its variance."""
    total = sums.mass.sum(axis=0)
    centres = sums.first / np.where(sums.mass > 0, sums.mass, 1)
    around_centres = sums.second - (centres * (2 * sums.lean - centres * sums.squares)).sum(axis=1)
    # What is left of a constant after centring is rounding, not spread.
    variances = np.where(around_centres > 1e-13 * sums.second, around_centres, 0) / total**2
    values = sums.first.sum(axis=1) / total
    if sums.by_unit is None:
        return list(map(Statistic, _each(values), _each(variances)))
    table, units = sums.by_unit.table(), sample.of_units
    masses = table[len(values) :] if len(table) > len(values) else sample.unit_weights[None] / sample.magnitude
    by_unit = table[: len(values)] / units.by_entry(total)
    for shift, mass in zip(centres.swapaxes(0, 1) / total, masses, strict=True):
        by_unit -= units.by_entry(shift) * mass
    if sample.clustered:
        variances = np.where(variances > 0, units.sums(by_unit, by_unit), 0)
    return list(map(Statistic, _each(values), _each(variances), by_unit))


def _each(figures: Array) -> list[Any]:
    return list(figures.tolist() if figures.ndim == 1 else figures)


def cluster_moments(values: Array, sample: Sample) -> Moments:
    """The moments of rows in order of cluster. Each cluster becomes one entry, so no array spans them all."""
    if sample.units is None:
        return moments(values, sample)
    starts = run_starts(sample.units)
    weights = sample.mass(values.shape[-1]) / sample.magnitude
    mass = np.add.reduceat(weights, starts)
    slices = None if sample.slices is None else sample.slices[starts]
    clusters = Sample(mass, mass, slices=slices, slice_count=sample.slice_count)
    return moments(np.add.reduceat(values * weights, starts, axis=1) / mass, clusters)

"""The one routine for variances under weights, counts, clusters, pairing and a set prevalence.

A statistic moves, to first order, as the weighted mean of its rows' influence values. Those are summed within each
independent unit, and the sums squared (Obuchowski 1997). A paired difference subtracts two models' sums.
"""

from math import nan
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array, run_starts, weighted_sum
from cutline.counts.sample import Sample


class Moments(NamedTuple):
    """Sums over entries, which add across blocks and partitions. Axes: statistic, then stratum or unit."""

    first: Array
    lean: Array
    second: Array
    mass: Array
    squares: Array
    by_unit: Array | None
    unit_mass: Array | None


class Statistic(NamedTuple):
    value: float
    variance: float = nan
    by_unit: Array | None = None
    """Each unit's influence, where the sample has units."""
    fragility: float = 0.0
    """How far one heavy row that the sample happened to miss would lower the value."""


def moments(values: Array, sample: Sample, positive: Array | None = None) -> Moments:
    """`values` has a row for each statistic. `positive` is needed where the sample is stratified."""
    length, weights, squares = values.shape[-1], sample.weights, sample.weights
    if weights is not None and sample.heft is not None:
        weights = weights / sample.magnitude
        squares = weights * (sample.heft / sample.magnitude)
    second = np.einsum("mi,mi->m", values, values if squares is None else values * squares)

    def by_stratum(mass: Array | None) -> list[Array | None]:
        if not sample.stratified or mass is None or positive is None:
            return [mass]
        return [mass * positive, mass * ~positive]

    def sums(masses: list[Array | None]) -> tuple[Array, Array]:
        totals = np.array([length if mass is None else mass.sum() for mass in masses], np.float64)
        return np.array([weighted_sum(values, mass) for mass in masses]).T, totals

    strata = by_stratum(weights)
    first, mass = sums(strata)
    lean, squared = (first, mass) if squares is weights else sums(by_stratum(squares))
    by_unit = unit_mass = None
    if (units := sample.units) is not None:
        weighted = values if weights is None else values * weights
        by_unit = np.array([np.bincount(units, row, sample.unit_count) for row in weighted])
        unit_mass = np.array([np.bincount(units, stratum, sample.unit_count) for stratum in strata])
    return Moments(first, lean, second, mass, squared, by_unit, unit_mass)


def means(sums: Moments, sample: Sample) -> list[Statistic]:
    """Each statistic's weighted mean, with its variance."""
    total = sums.mass.sum()
    centres = sums.first / np.where(sums.mass > 0, sums.mass, 1)
    around_centres = sums.second - (centres * (2 * sums.lean - centres * sums.squares)).sum(axis=1)
    # What is left of a constant after centring is rounding, not spread.
    variances = np.where(around_centres > 1e-13 * sums.second, around_centres, 0) / total**2
    values = (sums.first.sum(axis=1) / total).tolist()
    if sums.by_unit is None or sums.unit_mass is None:
        return list(map(Statistic, values, variances.tolist()))
    by_unit = (sums.by_unit - np.einsum("ms,su->mu", centres, sums.unit_mass)) / total
    if sample.clustered:
        variances = np.where(variances > 0, np.einsum("mu,mu->m", by_unit, by_unit), 0)
    return list(map(Statistic, values, variances.tolist(), by_unit))


def cluster_moments(values: Array, sample: Sample) -> Moments:
    """The same sums for rows in order of cluster, with no array as long as the clusters: each becomes one entry."""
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

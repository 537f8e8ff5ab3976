"""Counts as shares, each with the number of independent rows that it is worth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.drifting.counting import CellSums, Counted
from cutline.uncertainty.proportions import normal_quantile, t_quantile

_FEWEST_CLUSTERS = 1.5
_USUAL_TAIL = 0.025


class Histogram(NamedTuple):
    """One score's share of the rows in each band."""

    shares: Array
    rows: float
    """How many independent rows would be as noisy, on average over the ways in which the shares can move."""
    fewest_rows: float
    """The same for the noisiest way. Clusters tend to move a whole distribution to one side."""


class Rates(NamedTuple):
    """The share of the rows that each decision takes, and how many independent rows each share is worth."""

    shares: Array
    rows: Array


@dataclass(frozen=True, eq=False)
class Profile:
    """How some rows' scores lie, and how they are decided."""

    rows: int
    histograms: tuple[Histogram, ...]
    rates: Rates | None

    @staticmethod
    def of(counted: Counted) -> "Profile":
        histograms = tuple(map(_histogram, counted.bands))
        fewest = min(histogram.fewest_rows for histogram in histograms)
        rates = None
        if counted.outcomes is not None:
            rates = _rates(counted.outcomes, fewest)
        elif counted.flags:
            rates = Rates(*np.array([_rates(flags, fewest) for flags in counted.flags])[:, :, 1].T)
        return Profile(counted.rows, histograms, rates)


class Reference(NamedTuple):
    """What new rows are set against."""

    edges: tuple[Array, ...]
    """For each watched score, where each band but the lowest begins."""
    profile: Profile


def _centred(cross: Array, shares: Array) -> Array:
    """The covariance of the cells' totals about their shares of the whole, from the units' products."""
    with_whole = np.outer(cross.sum(axis=1), shares)
    return np.asarray(cross - with_whole - with_whole.T + np.outer(shares, shares) * cross.sum())


def _cluster_allowance(sums: CellSums) -> float | None:
    """The factor on a variance for having estimated it from few clusters; None where they are too few to do so."""
    assert sums.cross is not None
    clusters = sums.weights.sum() ** 2 / sums.cross.sum()
    if clusters < _FEWEST_CLUSTERS:
        return None
    return float(
        clusters / (clusters - 1) * (t_quantile(_USUAL_TAIL, clusters - 1) / normal_quantile(_USUAL_TAIL)) ** 2
    )


def _histogram(sums: CellSums) -> Histogram:
    """The effective rows are from the mean and the largest of Rao and Scott's generalised design effects."""
    total = float(sums.weights.sum())
    shares, filled = sums.weights / total, sums.weights > 0
    if sums.cross is None and np.array_equal(sums.weights, sums.squares):
        return Histogram(shares, total, total)
    allowance = 1.0 if sums.cross is None else _cluster_allowance(sums)
    if allowance is None:
        return Histogram(shares, 1.0, 1.0)
    independent = total**2 / float(sums.squares.sum())
    cross = np.diag(sums.squares) if sums.cross is None else sums.cross
    if (freedom := np.count_nonzero(filled) - 1) == 0:
        units = total**2 / float(cross.sum())
        return Histogram(shares, units, units)
    roots = np.sqrt(shares[filled])
    effects = np.linalg.eigvalsh(_centred(cross, shares)[np.ix_(filled, filled)] / np.outer(roots, roots)) / total**2
    mean, largest = max(effects.sum() / freedom, 1 / independent), max(effects[-1] * allowance, 1 / independent)
    return Histogram(shares, max(1.0, float(1 / mean)), max(1.0, float(1 / max(mean, largest))))


def _rates(sums: CellSums, fewest_rows: float) -> Rates:
    total = sums.weights.sum()
    shares = sums.weights / total
    variances = sums.squares * (1 - 2 * shares) + shares**2 * sums.squares.sum()
    if sums.cross is not None:
        if (allowance := _cluster_allowance(sums)) is None:
            return Rates(shares, np.ones(len(shares)))
        variances = np.maximum(variances, np.diag(_centred(sums.cross, shares)) * allowance)
    # A rare decision may have met only light rows so far, so one more row of the usual weight is counted in.
    usual = total / fewest_rows
    row_weights = (variances + usual**2) / (total * shares * (1 - shares) + usual)
    return Rates(shares, np.maximum(1, total / row_weights))

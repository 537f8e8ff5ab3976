"""From a statistic and its variance to an interval that keeps its coverage on small samples."""

from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.scale import sigmoid
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import ONE_CLUSTER, Cells
from cutline.uncertainty.estimate import Estimates
from cutline.uncertainty.proportions import binomial_interval, normal_quantile, tail_of

TWO_PER_CLASS = "an interval needs at least 2 rows of each class"
TWO_ROWS = "an interval needs at least 2 independent rows or clusters"


def _on_logit_scale(value: Array, margin: Array) -> tuple[Array, Array]:
    centre, reach = np.log(value / (1 - value)), margin / (value * (1 - value))
    return sigmoid(centre - reach), sigmoid(centre + reach)


def _newcombe_variance(auc: Any, sizes: Array) -> Any:
    """Newcombe (2006), method 5: the AUC's variance from its value and the classes' sizes alone."""
    others = sizes.mean(axis=0) - 1
    return auc * (1 - auc) * (1 + others * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / sizes[0] / sizes[1]


def _lowest_plausible_auc(sizes: Array, z: float) -> Array:
    """The score interval's lower end where no pair is misordered, by bisection."""
    low, high = np.zeros(sizes.shape[1:]), np.ones(sizes.shape[1:])
    for _ in range(50):
        middle = (low + high) / 2
        too_low = (1 - middle) ** 2 > z * z * _newcombe_variance(middle, sizes)
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return low


def _widened(variance: Array, towards: Array, errors: Array) -> Array:
    """A variance taken from few errors is often far too small, so it leans on one that needs none."""
    lean = 3 / (3 + errors)
    return np.asarray(np.maximum(variance, (1 - lean) * variance + lean * towards))


def ranking_estimates(
    name: str, value: Array, variance: Array, fragility: Array, cells: Cells, confidence: float
) -> Estimates:
    tail = tail_of(confidence)
    reach, sizes = cells.reach(tail), cells.rows
    at_an_end = (value <= 0) | (value >= 1)
    with np.errstate(all="ignore"):
        shortfall = np.minimum(value, 1 - value)
        if name == "roc_auc":
            wide = _widened(variance, _newcombe_variance(value, sizes), sizes.min(axis=0) * shortfall)
            methods = ["DeLong, logit scale", "Newcombe score interval"]
            floor = _lowest_plausible_auc(cells.units, normal_quantile(tail)) if at_an_end.any() else np.nan
        else:
            wide = _widened(variance, 2 * value * (1 - value) / sizes[0], sizes[0] * (1 - value))
            methods = ["influence values, logit scale", "Clopper-Pearson on the positives"]
            floor = tail ** (1 / cells.units[0])
        low, high = _on_logit_scale(value, reach * np.sqrt(wide))
    low = np.where(at_an_end, np.where(value > 0, floor, 0), low)
    low = np.where(fragility > 0, np.maximum(0, value - np.hypot(value - low, fragility)), low)
    high = np.where(at_an_end, np.where(value > 0, 1, 1 - floor), high)
    enough = sizes.min(axis=0) > 1 + 1e-9
    low = np.where(enough & ~np.isnan(reach), low, np.nan)
    method = np.array(methods, object)[at_an_end.astype(np.intp)]
    return Estimates(value, low, high, np.sqrt(variance), method, confidence, None, _why_none(enough, TWO_PER_CLASS))


def _why_none(enough: Array, otherwise: str) -> Array:
    return np.array([otherwise, ONE_CLUSTER], object)[np.asarray(enough, np.intp)]


def mean_estimates(record: Metric, value: Any, variance: Any, cells: Cells, confidence: float) -> Estimates:
    """An interval that suits the metric's range: binomial where it is bounded, on logs where it is positive."""
    tail, (least, most) = tail_of(confidence), record.range
    error, units = np.sqrt(variance), cells.units.sum(axis=0)
    margin = cells.reach(tail) * error
    with np.errstate(all="ignore"):
        if np.isfinite(most):
            share = np.clip((value - least) / (most - least), 0, 1)
            rows = share * (1 - share) * (normal_quantile(tail) * (most - least) / margin) ** 2
            rows = np.where((margin == 0) | (rows == 0), units, rows)
            low, high = (
                least + (most - least) * end for end in binomial_interval(share * rows, (1 - share) * rows, tail)[:2]
            )
            method = "influence values, binomial on effective rows"
        elif np.isfinite(least):
            # A few large terms make most of such a sum, so its variance is itself loosely known. This is the first
            # term of Student's t, with half as many degrees of freedom as the sum has effective terms.
            margin = margin * (1 + (normal_quantile(tail) ** 2 + 1) / 2 * np.minimum((error / value) ** 2, 0.25))
            low, high = value * np.exp(-margin / value), value * np.exp(margin / value)
            method = "influence values, log scale"
        else:
            low, high, method = value - margin, value + margin, "influence values"
    enough = units > 1 + 1e-9
    reason = np.where(enough & (margin == 0), "the rows show no spread to estimate", _why_none(enough, TWO_ROWS))
    low = np.where(enough & np.isfinite(high) & (high > low), low, np.nan)
    return Estimates(value, low, high, error, method, confidence, record.undefined, reason)


def average_estimates(
    record: Metric, value: float, variance: float, parts: Estimates, shares: Array, whole: Cells, confidence: float
) -> Estimates:
    """An average over classes that share rows.

    The joint variance misses what a small class has not shown yet: 5 right of 5 adds nothing to it. So each class adds
    by how much its own interval exceeds its standard error, on each side.
    """
    tail = tail_of(confidence)
    z, joint = normal_quantile(tail), whole.reach(tail) ** 2 * variance
    centre = np.nan_to_num(parts.value)
    counted = (z * np.nan_to_num(parts.std_error)) ** 2
    ends = []
    for side, own, limit in ((-1, parts.low, record.range[0]), (1, parts.high, record.range[1])):
        # A class with no interval of its own may lie anywhere in the range.
        own = np.where(np.isnan(parts.low), limit if np.isfinite(limit) else centre, own)
        excess = np.maximum(0, np.minimum(np.abs(own - centre), 1e100) ** 2 - counted)
        ends.append(np.clip(value + side * np.sqrt(joint + (shares**2 * excess).sum()), *record.range))
    method = "influence values, widened for small classes"
    return Estimates(value, ends[0], ends[1], np.sqrt(variance), method, confidence, record.undefined, TWO_ROWS)

"""From a statistic and its variance to an interval that allows for the errors that the sample happens to lack."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.messages import message
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import ONE_CLUSTER, Cells
from cutline.uncertainty.estimate import Estimates
from cutline.uncertainty.proportions import binomial_interval, normal_quantile, tail_of
from cutline.uncertainty.reach import reach

TWO_PER_CLASS = message("an interval needs at least 2 rows of each class")
TWO_ROWS = message("an interval needs at least 2 independent rows or clusters")
_NO_SPREAD = np.array(message("the rows show no spread to estimate"), object)
METHOD = message("influence values, score interval")


class Unseen(NamedTuple):
    """What is known of a statistic's error beside its variance."""

    fall: Any = 0.0
    """How far one more error would lower it."""
    rise: Any = 0.0
    limits: tuple[Any, Any] | None = None
    """What it can reach, where that is less than the metric's range."""
    bias: tuple[Any, Any] = (0.0, 0.0)
    """The least and the most by which it is expected to exceed the population's value."""
    variance: Any = 0.0
    """What its variance is expected to lack."""
    size_bias: float = 1.5
    """Errors come in all sizes, so the next is expected to be this much larger than the variance so far implies."""


def faded(size: Any, errors: Any) -> Any:
    """An unseen error of this size grows less likely with each one that was seen."""
    return size / (1 + errors / 3)


def interval_ends(value: Any, error: Any, unseen: Unseen, limits: tuple[Any, Any], z: float) -> tuple[Array, Array]:
    """Both ends. A bias moves them, but never so far that they leave the value out."""
    least, most = unseen.limits or limits
    with np.errstate(all="ignore"):
        high, low = (np.clip(value - bias, (value + least) / 2, (value + most) / 2) for bias in unseen.bias)
        fall = np.fmax(unseen.fall, np.where(value < most, unseen.size_bias * error * (error / (most - value)), 0))
        rise = np.fmax(unseen.rise, np.where(value > least, unseen.size_bias * error * (error / (value - least)), 0))
        low, high = low - reach(error, fall, low - least, z), high + reach(error, rise, most - high, z)
    return np.minimum(np.maximum(low, least), value), np.maximum(np.minimum(high, most), value)


def mean_estimates(
    metric: Metric, value: Any, variance: Any, unseen: Unseen, cells: Cells, confidence: float
) -> Estimates:
    """The interval of a statistic that sums over rows of any class."""
    return _mean_estimates(value, variance, unseen, metric.range, metric.undefined, cells, confidence)


def many_mean_estimates(
    statistics: Sequence[tuple[Metric, Any, Any, Unseen]], cells: Cells, confidence: float
) -> list[Estimates]:
    """`mean_estimates` of several metrics, each with its value, variance and unseen errors, at the cost of one."""
    figures = [
        (value, variance, unseen.fall, unseen.rise, *(unseen.limits or metric.range), *unseen.bias, unseen.variance)
        for metric, value, variance, unseen in statistics
    ]
    table = np.array(
        [np.broadcast_arrays(*row) for row in figures] if np.ndim(cells.counts.tp) else figures, np.float64
    )
    value, variance, fall, rise, least, most, least_bias, most_bias, lacking = table.swapaxes(0, 1)
    unseen = Unseen(fall, rise, None, (least_bias, most_bias), lacking)
    each = _mean_estimates(value, variance, unseen, (least, most), None, cells, confidence)
    columns = zip(statistics, value, each.low, each.high, each.std_error, each.no_interval, strict=True)
    return [
        Estimates(value, low, high, error, METHOD, confidence, metric.undefined, why)
        for (metric, *_), value, low, high, error, why in columns
    ]


def _mean_estimates(
    value: Any, variance: Any, unseen: Unseen, limits: tuple[Any, Any], undefined: Any, cells: Cells, confidence: float
) -> Estimates:
    tail = tail_of(confidence)
    z, enough = normal_quantile(tail), cells.units.sum(axis=0) > 1 + 1e-9
    low, high = interval_ends(value, np.sqrt(variance + unseen.variance) * cells.reach(tail) / z, unseen, limits, z)
    flat = high - low <= 1e-15 * np.abs(value)
    reason = np.where(flat, _NO_SPREAD, _why_none(enough, TWO_ROWS))
    low = np.where(enough & ~flat, low, np.nan)
    return Estimates(value, low, high, np.sqrt(variance), METHOD, confidence, undefined, reason)


def share_estimates(metric: Metric, value: Any, variance: Any, cells: Cells, confidence: float) -> Estimates:
    """The interval of a share of rows: a binomial one, on as many rows as would give its variance."""
    tail, units = tail_of(confidence), cells.units.sum(axis=0)
    with np.errstate(all="ignore"):
        share = np.clip(value, 0, 1)
        rows = share * (1 - share) / variance * (normal_quantile(tail) / cells.reach(tail)) ** 2
        # Few errors say little about how errors cluster or weigh, so one row's worth of the worst case is blended in.
        errors = np.minimum(share, 1 - share) * rows
        rows = np.where(
            (variance != 0) & (errors != 0), (errors + 1) / (errors / rows + 1 / np.fmin(units, rows)), units
        )
    low, high, _ = binomial_interval(np.asarray(share * rows), np.asarray((1 - share) * rows), tail)
    enough, method = units > 1 + 1e-9, message("influence values, binomial on effective rows")
    low, reason = np.where(enough, low, np.nan), _why_none(enough, TWO_ROWS)
    return Estimates(value, low, high, np.sqrt(variance), method, confidence, metric.undefined, reason)


def two_class_estimates(
    metric: Metric, value: Any, variance: Any, unseen: Unseen, cells: Cells, confidence: float
) -> Estimates:
    """The interval of a statistic that sets the classes against each other, which the smaller one limits."""
    tail, fewest = tail_of(confidence), cells.rows.min(axis=0)
    z, enough = normal_quantile(tail), fewest > 1 + 1e-9
    # The first term of Student's t, which spares the usual case the import of SciPy.
    widening = np.maximum(cells.reach(tail) / z, 1 + (z * z + 1) / 4 / np.maximum(fewest - 1, 1))
    low, high = interval_ends(value, np.sqrt(variance + unseen.variance) * widening, unseen, metric.range, z)
    method = message("DeLong, score interval") if metric.name == "roc_auc" else METHOD
    low, reason = np.where(enough, low, np.nan), _why_none(enough, TWO_PER_CLASS)
    return Estimates(value, low, high, np.sqrt(variance), method, confidence, metric.undefined, reason)


def _why_none(enough: Array, otherwise: str) -> Array:
    return np.where(enough, np.array(ONE_CLUSTER, object), np.array(otherwise, object))

"""How good some probabilities are: each row's losses, and their means with intervals."""

from math import exp, nan, sqrt

import numpy as np

from cutline.calibrating.folds import independent_units
from cutline.counts.arrays import Array, dot
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.messages import message
from cutline.metrics.probabilities import Forecasts, brier, log_loss
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.influence import Statistic, means, moments
from cutline.uncertainty.proportions import tail_of

LOSSES = (log_loss, brier)


def row_losses(rows: Rows, probabilities: Array) -> Array:
    """A row of values for each of `LOSSES`. Several labels give their mean, and several classes Brier's sum."""
    if rows.task == "multiclass":
        true = probabilities[np.arange(len(rows)), rows.truth]
        squares = np.maximum(dot(probabilities, probabilities) - 2 * true + 1, 0)
        return np.array([log_loss.function(Forecasts(true - 1, true)), squares])
    forecasts = Forecasts(probabilities - rows.truth, np.abs(probabilities - ~rows.truth))
    losses = [metric.function(forecasts) for metric in LOSSES]
    if rows.task == "binary":
        return np.array(losses)
    if rows.known is None:
        return np.array([cells.mean(axis=1) for cells in losses])
    known = np.maximum(1, rows.known.sum(axis=1))
    return np.array([dot(cells, rows.known) / known for cells in losses])


class Averager:
    """Takes means over some rows, as their weights and clusters require."""

    def __init__(self, rows: Rows, confidence: float) -> None:
        from cutline.lazy_scipy import stdtrit

        self._sample: Sample = rows.sample if rows.known is None else rows.sample.scaled(rows.known.mean(axis=1))
        self._positive, self._confidence = rows.truth if rows.task == "binary" else None, confidence
        units = independent_units(self._sample, len(rows))
        self._widening = sqrt(units / (units - 1)) if units > 1 + 1e-9 else nan
        self._reach = float(-stdtrit(max(units - 1, 1), tail_of(confidence)))

    def means(self, values: Array) -> list[Statistic]:
        return means(moments(values, self._sample, self._positive), self._sample)

    def loss(self, mean: Statistic) -> Estimate:
        """A mean loss. Its interval is symmetric in the logarithm, as a few large losses skew it."""
        error = sqrt(mean.variance) * self._widening
        if not (error > 0 and mean.value > 0):
            return Estimate(mean.value, reason=message("the losses do not vary"))
        factor = exp(min(self._reach * error / mean.value, 50))
        method = message("Student's t on the logarithm")
        return Estimate(mean.value, mean.value / factor, mean.value * factor, error, method, self._confidence)

    def change(self, before: Array, after: Array) -> Estimate:
        """The mean change in one loss, row by row."""
        (mean,) = self.means((after - before)[None])
        error = sqrt(mean.variance) * self._widening
        low, high = mean.value - self._reach * error, mean.value + self._reach * error
        return Estimate(mean.value, low, high, error, message("Student's t, paired"), self._confidence)

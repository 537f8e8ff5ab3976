"""Fitting each method's curves to some rows, and giving each row the probabilities of curves that never saw it."""

from collections.abc import Sequence

import numpy as np

from cutline.calibrating.curves import PooledScores, fitted_curve, isotonic_rates, rising_through
from cutline.calibrating.folds import FOLDS, dealt, evidence_weights
from cutline.calibrating.softmax_fit import SoftmaxFits
from cutline.counts.arrays import BLOCK, Array, blocks, gather, in_parallel, value_range
from cutline.counts.lazy import lazy
from cutline.counts.rows import Rows
from cutline.counts.sample import class_factors
from cutline.rules.calibration_map import (
    LEAST_OFFSET,
    CalibrationMap,
    Curve,
    Link,
    Method,
    through_curves,
    with_probabilities,
)

_BINS_OF_ONE_CURVE, _BINS_OF_SEVERAL = 2048, 256


def link_for(rows: Rows) -> Link:
    """The link that suits these scores."""
    scale, scores = rows.scale, rows.required_scores
    if scale.logits or not scale.gives_probabilities(*rows.ends or (0, 0)):
        return Link("score")
    probabilities = scale.probabilities(scores)
    low, high = value_range(probabilities)

    def offset(distances: Array) -> float:
        """An exact 0 or 1 is usually a rounded figure, so it is put about a step beyond the nearest other score."""
        return max(float(distances.min(where=distances > 0, initial=0.5)) / 2, LEAST_OFFSET)

    if rows.task == "multiclass":
        return Link("log", offset(probabilities) if low == 0 else LEAST_OFFSET)
    above_zero = offset(probabilities) if low == 0 else max(low * 1e-6, LEAST_OFFSET)
    return Link("logit", above_zero, offset(1 - probabilities) if high == 1 else (1 - high) * 1e-6)


class Fitter:
    """Some rows, dealt into folds and summed once for all the methods."""

    def __init__(self, rows: Rows, link: Link, prevalence: float | None, seed: int) -> None:
        self.rows, self._folds = dealt(rows, seed)
        scores = self.rows.required_scores
        columns = scores.reshape(len(scores), -1)
        self._linked = np.empty(columns.shape, order="F")
        self._blocks = blocks(len(scores), max(2048, 4 * BLOCK // columns.shape[1]))

        def fill(part: slice) -> None:
            self._linked[part] = link.of(columns[part], rows.scale)

        in_parallel(fill, self._blocks)
        self._weights = evidence_weights(self.rows.sample, len(scores))
        self.factors = (1.0, 1.0)
        """What the positives and the negatives are weighed by, to reach the prevalence."""
        if prevalence is not None:
            truth = self.rows.truth
            self.factors = class_factors(self._weights[truth].sum(), self._weights[~truth].sum(), prevalence)

    @lazy
    def bins(self) -> list[PooledScores]:
        """Of each class or label against the rest."""
        rows, width = self.rows, self._linked.shape[1]

        def of_column(place: int) -> PooledScores:
            positive = rows.truth == place if rows.task == "multiclass" else rows.truth.reshape(-1, width)[:, place]
            weights = self._weights if rows.known is None else self._weights * rows.known[:, place]
            most = _BINS_OF_ONE_CURVE if width == 1 else _BINS_OF_SEVERAL
            return PooledScores.of(self._linked[:, place], positive, weights, self._folds, most)

        return in_parallel(of_column, range(width))

    @lazy
    def _softmax(self) -> SoftmaxFits:
        return SoftmaxFits(self._linked, self.rows.truth, self._weights, self._folds)

    def _curves(self, method: Method, left_out: Sequence[int | None]) -> list[tuple[Curve, ...]]:
        if self.rows.task == "multiclass" and method != "isotonic":
            return self._softmax.curves(left_out, with_shifts=method == "platt")
        return [tuple(self._curve(method, bins, bins.without(fold)) for bins in self.bins) for fold in left_out]

    def _curve(self, method: Method, bins: PooledScores, weights: Array) -> Curve:
        if self.rows.task != "multiclass" or not weights.any():
            return fitted_curve(method, bins.values, weights, self.factors)
        # The softmax of the rates' logarithms is the rates over their sum.
        knots, rates = isotonic_rates(bins.values, weights)
        return rising_through(knots, np.log(rates), bins.values)

    def fit(self, method: Method) -> tuple[tuple[Curve, ...], Array]:
        """The curves for all rows, and each row's probabilities by the curves that were fitted without its fold."""
        if method == "none":
            return (), self.rows.scale.probabilities(self.rows.required_scores)
        whole, *by_fold = self._curves(method, [None, *range(FOLDS)])
        held_out = np.empty(self._linked.shape, order="F")

        def fill(part: slice) -> None:
            for fold, curves in enumerate(by_fold):
                index = (self._folds[part] == fold).nonzero()[0] + part.start
                linked = gather(self._linked, index)
                held_out[index] = through_curves(curves, linked, shares=self.rows.task == "multiclass")

        in_parallel(fill, self._blocks)
        return whole, held_out[:, 0] if self.rows.task == "binary" else held_out


def cross_fitted(rows: Rows, calibration: CalibrationMap, seed: int) -> Rows:
    """The rows that fitted a map, each with the probabilities of a like map that was fitted without it."""
    fitter = Fitter(rows, calibration.link, calibration.prevalence, seed)
    return with_probabilities(fitter.rows, fitter.fit(calibration.method)[1])

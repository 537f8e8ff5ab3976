"""Whether probabilities mean what they say: losses, the isotonic fit, and the logistic slope and intercept."""

from collections.abc import Callable, Sequence
from functools import partial
from math import nan
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, dot, weighted_sum
from cutline.counts.scale import Scale, sigmoid
from cutline.counts.steps import Ranking
from cutline.counts.tally import Entries, ScoreTally
from cutline.metrics.probabilities import ECE_BINS, EPSILON, PER_ROW, Forecasts, ForecastSummary, prediction_bias
from cutline.metrics.record import Metric
from cutline.uncertainty.influence import Moments, Statistic, means, moments

_LOGIT_LIMIT = float(np.log((1 - EPSILON) / EPSILON))
_SKETCH_SIZE = 1 << 15


class LossSums(NamedTuple):
    """What one pass over the rows gives of their probabilities. It adds across blocks."""

    moments: Moments
    binned_errors: Array
    clipped: float
    """The rows whose true class was given less than EPSILON."""


def _forecasts(metrics: Sequence[Metric], entries: Entries) -> tuple[Array, Forecasts, Array]:
    positive, scores, _, scale = entries
    probabilities, terms = scale.probabilities(scores), np.empty((len(metrics), len(scores)))
    # The bias alone, which is all that a class is asked for, reads no likelihood.
    likelihood = np.empty(0)
    if any(metric is not prediction_bias for metric in metrics):
        # From logits, 1 - p would round a confident error's small likelihood away.
        likelihood = sigmoid(scores * (2.0 * positive - 1)) if scale.logits else np.abs(probabilities - ~positive)
    forecasts = Forecasts(probabilities - positive, likelihood)
    for row, metric in zip(terms, metrics, strict=True):
        row[:] = metric.function(forecasts)
    return probabilities, forecasts, terms


def losses(metrics: Sequence[Metric], entries: Entries) -> Array:
    """Each entry's term in each of the metrics."""
    return _forecasts(metrics, entries)[2]


def loss_moments(metrics: Sequence[Metric], entries: Entries) -> Moments:
    return moments(losses(metrics, entries), entries.sample, entries.positive)


def loss_sums(entries: Entries) -> LossSums:
    probabilities, forecasts, terms = _forecasts(PER_ROW, entries)
    likelihood, sample, scale = forecasts.likelihood, entries.sample, entries.scale
    errors = forecasts.error if sample.weights is None else forecasts.error * sample.weights
    if sample.slices is None:
        starts = np.append(0, probabilities.searchsorted(_bin_edges(scale)))
        filled = np.diff(starts, append=len(errors)) > 0
        binned: Array = np.zeros(ECE_BINS)
        binned[filled] = np.add.reduceat(errors, starts[filled])
    else:
        bins = sample.by_slice(np.searchsorted(_bin_edges(scale), probabilities, "right"), ECE_BINS)
        binned = np.bincount(bins, errors, sample.slice_count * ECE_BINS).reshape(-1, ECE_BINS).T

    copies = sample.copies() if likelihood.min() < EPSILON else None
    clipped = np.count_nonzero(likelihood < EPSILON) if copies is None else copies[likelihood < EPSILON].sum()
    return LossSums(moments(terms, sample, entries.positive), binned, float(clipped))


_EDGES: dict[Scale, list[float]] = {}


def _bin_edges(scale: Scale) -> list[float]:
    """The inner edges in the scores' own type, so that a float32 0.7 lies in the bin that starts at 0.7."""
    if scale not in _EDGES:
        typed = Scale() if not scale.is_plain or scale.dtype == "int64" else scale
        _EDGES[scale] = [typed.rounded(edge / ECE_BINS) for edge in range(1, ECE_BINS)]
    return _EDGES[scale]


def recalibrated_brier(ranking: Ranking) -> float:
    """The isotonic fit is constant along each edge of the ROC convex hull (Fawcett and Niculescu-Mizil 2007)."""
    negatives, positives = (-np.diff(corners) for corners in ranking.hull())
    rows = positives + negatives
    return float(dot(positives / np.where(rows > 0, rows, 1), negatives) / rows.sum())


def summary(tally: ScoreTally, ranking: Ranking, brier: float, losses: LossSums) -> ForecastSummary:
    total = tally.positives + tally.negatives
    return ForecastSummary(brier, recalibrated_brier(ranking), tally.positives / total, losses.binned_errors / total)


class _Point(NamedTuple):
    """Where the two logistic fits stand: `shift` alone, and `level + slope * (logit - centre)`."""

    shift: float
    level: float
    slope: float
    centre: float


class _Derivatives(NamedTuple):
    gradient: Array
    """For shift, level and slope."""
    curvature: Array
    """For shift; then level twice, level and slope, slope twice."""
    moments: Moments | None


def _logits_and_odds(entries: Entries) -> tuple[Array, Array]:
    if entries.scale.logits:
        logits = entries.scores.astype(np.float64).clip(-_LOGIT_LIMIT, _LOGIT_LIMIT)
        return logits, np.exp(logits)
    odds = entries.scale.probabilities(entries.scores).clip(EPSILON, 1 - EPSILON)
    odds /= 1 - odds
    return np.log(odds), odds


def _fitted(point: _Point, entries: Entries, stated: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
    """The centred logits, and two rows of chances: by the fit with a slope, and by the shift alone."""
    logits, odds = stated or _logits_and_odds(entries)
    centred, chances = logits - point.centre, np.empty((2, len(logits)))
    with np.errstate(over="ignore"):
        np.exp(centred * -point.slope - point.level, out=chances[0])
    # Shifting the log odds multiplies the odds, which needs no exponential for each row.
    np.divide(np.exp(-point.shift), odds, out=chances[1])
    chances += 1
    return centred, np.divide(1, chances, out=chances)


def _to_influences(errors: Array, centred: Array, inverse: Array) -> Array:
    """Turns the two fits' errors, in place, into the rows' influence on the slope and on the intercept."""
    errors[0] *= inverse[2, 1] + inverse[2, 2] * centred
    errors[1] *= inverse[0, 0]
    return errors


def _influences(point: _Point, inverse: Array, entries: Entries) -> Array:
    centred, chances = _fitted(point, entries)
    return _to_influences(np.subtract(entries.positive.astype(np.float64), chances, out=chances), centred, inverse)


def _derivatives(
    point: _Point, inverse: Array | None, entries: Entries, stated: tuple[Array, Array] | None = None
) -> _Derivatives:
    """The log likelihood's derivatives. Given the inverse curvature, it adds the influence values' moments."""
    sample = entries.sample
    weights = None if sample.weights is None else sample.weights / sample.magnitude
    centred, chances = _fitted(point, entries, stated)
    errors = entries.positive.astype(np.float64) - chances
    chances *= 1 - chances
    leaning = centred if weights is None else centred * weights
    gradient = np.array([*weighted_sum(errors, weights)[::-1], dot(errors[0], leaning)])
    curvature = [*weighted_sum(chances, weights)[::-1], dot(chances[0], leaning)]
    chances[0] *= centred
    curvature.append(dot(chances[0], leaning))
    sums = None if inverse is None else moments(_to_influences(errors, centred, inverse), sample, entries.positive)
    return _Derivatives(gradient, np.array(curvature), sums)


def _inverse(curvature: Array, *, has_slope: bool) -> Array:
    shift, level, both, slope = curvature
    inverse = np.zeros((3, 3))
    with np.errstate(all="ignore"):
        inverse[0, 0] = 1 / shift
        if has_slope:
            inverse[1:, 1:] = np.array([[slope, -both], [-both, level]]) / (level * slope - both * both)
    return np.nan_to_num(inverse, posinf=0, neginf=0)


class _Converged(NamedTuple):
    point: _Point
    inverse: Array
    moments: Moments | None
    last_tried: tuple[_Point, Array]
    """The point and the inverse curvature that the moments are from."""


def _newton(
    point: _Point, inverse: Array, derive: Callable[[_Point, Array], _Derivatives], tolerance: float, *, has_slope: bool
) -> _Converged | None:
    step, promised = np.zeros(3), 0.0
    for _ in range(200):
        sums, tried = derive(point, inverse), (point, inverse)
        if sums.gradient[1:] @ step[1:] < -0.8 * promised and np.abs(step[1:]).max() > tolerance:
            # The last step went well past the top, so half of it is taken back.
            step, promised = step * [0, 0.5, 0.5], promised / 2
            point = _Point(point.shift, point.level - step[1], point.slope - step[2], point.centre)
            continue
        inverse = _inverse(sums.curvature, has_slope=has_slope)
        step = inverse @ sums.gradient
        # Newton's step overshoots a sum of sigmoids only when it is longer than 1.
        step[0] = np.clip(step[0], -1, 1)
        promised = max(0.0, float(sums.gradient[1:] @ step[1:]))
        point = _Point(point.shift + step[0], point.level + step[1], point.slope + step[2], point.centre)
        if (np.abs(step) <= tolerance * np.maximum(1, np.abs(point[:3]))).all():
            return _Converged(point, inverse, sums.moments, tried)
    return None


class LogisticFits(NamedTuple):
    slope: Statistic
    intercept: Statistic
    influences: Callable[[Entries], Array] | None = None
    """Gives any rows' influence on the two."""


def logistic_fits(tally: ScoreTally, total: Callable[[Any], Any], *, overlap: bool) -> LogisticFits:
    """The slope and the intercept. `overlap` says that the classes' ranges of scores cross, which a slope needs.

    Newton's method first runs on a sketch of the tally. From there one pass over the rows usually finishes it, as each
    step squares the error.
    """
    undefined = Statistic(nan)
    if not (tally.positives and tally.negatives):
        return LogisticFits(undefined, undefined)
    sketch = tally.sketch(_SKETCH_SIZE)
    logits, odds = _logits_and_odds(sketch)
    has_slope = overlap and bool(logits[-1] > logits[0])
    # The logits are in order, and `np.median` would import `numpy.ma`, which takes longer than the whole fit.
    median = (logits[(len(logits) - 1) // 2] + logits[len(logits) // 2]) / 2
    cold = _Point(0.0, float(np.log(tally.positives / tally.negatives)), 0.0, float(median))
    flat = np.zeros((3, 3))

    def on_sketch(point: _Point, _: Array) -> _Derivatives:
        return _derivatives(point, None, sketch, (logits, odds))

    def on_rows(point: _Point, inverse: Array) -> Any:
        return total(partial(_derivatives, point, inverse))

    start, inverse, *_ = _newton(cold, flat, on_sketch, 1e-8, has_slope=has_slope) or (cold, flat)
    fit = _newton(start, inverse, on_rows, 1e-5, has_slope=has_slope)
    if fit is None or fit.moments is None:
        return logistic_fits(tally, total, overlap=False) if has_slope else LogisticFits(undefined, undefined)
    weight = float(fit.moments.mass.sum())
    slope, intercept = (
        Statistic(value, mean.variance * weight**2, None if mean.by_unit is None else mean.by_unit * weight)
        for value, mean in zip(
            (float(fit.point.slope), float(fit.point.shift)), means(fit.moments, tally.sample), strict=True
        )
    )
    point, inverse = fit.point, fit.inverse * weight
    influences = partial(_influences, fit.last_tried[0], fit.last_tried[1] * weight)
    intercept = intercept._replace(error_sizes=(inverse[0, 0], inverse[0, 0]))
    if not (has_slope and inverse[2, 2] > 0):
        return LogisticFits(slope if has_slope else undefined, intercept, influences)
    # An error flattens the line by its distance from the pivot, and would lie among the other class's scores.
    distances, mass = (logits - point.centre + inverse[1, 2] / inverse[2, 2]) ** 2, sketch.sample.mass(len(logits))
    below, above = (
        inverse[2, 2] * np.sqrt(np.average(distances[side], weights=mass[side]))
        for side in (~sketch.positive, sketch.positive)
    )
    return LogisticFits(slope._replace(error_sizes=(below, above), least_variance=inverse[2, 2]), intercept, influences)

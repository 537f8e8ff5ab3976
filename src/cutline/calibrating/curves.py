"""Fitting one yes-or-no question's curve, from its rows summed in narrow bins."""

from typing import NamedTuple

import numpy as np

from cutline.calibrating.folds import FOLDS
from cutline.counts.arrays import Array, dot, run_starts, spaced_ranks
from cutline.counts.scale import sigmoid
from cutline.rules.calibration_map import Curve, Method

LEAST_RISE = 1e-3
"""A curve rises by this over the scores' spread even where the labels do not, so that it makes no ties."""
# Beyond these log odds a line is flattened, since distinct probabilities would soon round to one double.
_LOWEST, _HIGHEST = -36.0, 16.0
# Between an outer block's centre and the end of the scores, an isotonic curve moves by this part of its whole rise.
_OUTER_RISE = 0.02


class PooledScores(NamedTuple):
    """Axes: negatives then positives, and rising bins."""

    values: Array
    """The mean linked score."""
    weights: Array
    """With the fold as a first axis."""

    @staticmethod
    def of(linked: Array, positive: Array, weights: Array, folds: Array, most: int) -> "PooledScores":
        ordered = np.sort(linked)[spaced_ranks(len(linked), most)]
        edges = ordered[run_starts(ordered)]
        size, places = len(edges), edges[1:].searchsorted(linked, "right")
        cells = places + size * positive
        by_fold = np.bincount(cells + 2 * size * folds, weights, FOLDS * 2 * size).reshape(FOLDS, 2, size)
        # Summed from each bin's edge, so that the mean of tied scores is exactly that score.
        above = np.bincount(cells, weights * (linked - edges[places]), 2 * size).reshape(2, size)
        totals = by_fold.sum(axis=0)
        return PooledScores(edges + above / np.where(totals > 0, totals, 1), by_fold)

    def without(self, fold: int | None) -> Array:
        """The weights of the other folds, or of all."""
        return np.asarray(self.weights[np.arange(FOLDS) != fold].sum(axis=0))


def fitted_curve(method: Method, values: Array, weights: Array, factors: tuple[float, float]) -> Curve:
    """A curve to log odds. `factors` weigh the positives and the negatives to the prevalence in production."""
    if not weights.any():
        return Curve(np.array([0.0, 1.0]), np.array([0.0, 1.0]))
    shift = float(np.log(factors[0] / factors[1]))
    if method == "isotonic":
        knots, rates = isotonic_rates(values, weights)
        return rising_through(knots, np.log(rates / (1 - rates)) + shift, values)
    # Platt's (1999) targets, which keep the slope finite where the scores separate the classes.
    negatives, positives = weights.sum(axis=1)
    targets = np.array([[1 / (negatives + 2)], [(positives + 1) / (positives + 2)]])
    filled = weights > 0
    points, yes, no = values[filled], (weights * targets)[filled], (weights * (1 - targets))[filled]
    if method == "temperature":
        # With no intercept to shift, the prevalence has to enter the fit.
        return _line(points, yes * factors[0], no * factors[1], None)
    return _line(points, yes, no, shift)


def _line(points: Array, yes: Array, no: Array, shift: float | None) -> Curve:
    """The logistic fit with a positive slope, raised by `shift`. With None, it passes through the origin."""
    weights = yes + no
    order = points.argsort()
    median = points[order[np.cumsum(weights[order]).searchsorted(weights.sum() / 2)]]
    centre = 0.0 if shift is None else float(median)
    spread = float(dot(weights, np.abs(points - centre)) / weights.sum())
    spread = max(spread, 1e-9 * abs(centre)) if spread > 1e-150 else max(1.0, abs(centre))
    standard, ones = (points - centre) / spread, np.ones(len(points))
    if shift is None:
        level, slope = 0.0, max(LEAST_RISE, _logistic(standard[None], yes, no)[0])
    else:
        level, slope = _logistic(np.array([ones, standard]), yes, no)
        if slope < LEAST_RISE:
            level, slope = np.log(yes.sum() / no.sum()), LEAST_RISE
        level += shift
    low, high = (_LOWEST - level) / slope, (_HIGHEST - level) / slope
    knots = [-1.0, 1.0]
    if low < 1 and high > -1:
        knots = [max(-1.0, low), min(1.0, high)]
        knots += [low, standard.min()] if standard.min() < low - 1e-3 else []
        knots += [high, standard.max()] if standard.max() > high + 1e-3 else []
    places = np.array(sorted(set(knots)))
    straight = level + slope * places
    kept = straight.clip(_LOWEST, _HIGHEST)
    return Curve(centre + spread * places, kept + np.sign(straight - kept) * np.log1p(np.abs(straight - kept)))


def _logistic(features: Array, yes: Array, no: Array) -> Array:
    """The coefficients of the greatest likelihood, by Newton's method with halved steps."""
    weights, coefficients = yes + no, np.zeros(len(features))
    logits, loss = np.zeros(len(yes)), weights.sum() * np.log(2)
    for _ in range(100):
        chances = sigmoid(logits)
        gradient = dot(features, yes - weights * chances)
        curvature = dot(features[:, None], features * (weights * chances * (1 - chances)))
        step = np.linalg.solve(curvature + 1e-12 * np.diag(curvature.diagonal() + 1e-12), gradient)
        if gradient @ step < 1e-7:
            break
        for _ in range(40):
            logits = dot(features.T, coefficients + step)
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            if (tried := dot(weights, softplus) - dot(yes, logits)) < loss:
                break
            step /= 2
        else:
            break
        coefficients, loss = coefficients + step, tried
    return coefficients


def isotonic_rates(values: Array, weights: Array) -> tuple[Array, Array]:
    """The centre and the positive rate of each block of the isotonic fit (Oron and Flournoy 2017)."""
    from cutline.lazy_scipy import isotonic_regression

    filled = weights.sum(axis=0) > 0
    values, weights = values[:, filled], weights[:, filled]
    # Half a positive at the bottom and half a negative at the top keep every rate off 0 and 1.
    padded = weights.copy()
    padded[1, 0] += 0.5
    padded[0, -1] += 0.5
    totals = padded.sum(axis=0)
    rates = isotonic_regression(padded[1] / totals, weights=totals).x.clip(1e-15, 1 - 1e-15)
    starts = run_starts(rates)
    sums, masses = (np.add.reduceat(part.sum(axis=0), starts) for part in (values * weights, weights))
    return sums / masses, rates[starts]


def rising_through(knots: Array, levels: Array, values: Array) -> Curve:
    """A curve through points that never fall, tilted so that it always rises, and nearly flat beyond them."""
    span = max(float(np.ptp(values)), 1e-6 * abs(knots[0])) if np.ptp(values) > 1e-150 else max(1.0, abs(knots[0]))
    apart = np.diff(knots, prepend=-np.inf) > 1e-11 * np.abs(knots) + 1e-160
    knots, levels = knots[apart], levels[apart]
    beyond = _OUTER_RISE * (levels[-1] - levels[0])
    # Each end is measured on its own scale, since a long tail at the other would flatten it into ties.
    gaps = np.diff(knots) if len(knots) > 1 else [span]
    first, last = min(values.min(), knots[0] - gaps[0]), max(values.max(), knots[-1] + gaps[-1])
    knots = np.concatenate([[first], knots, [last]])
    levels = np.concatenate([levels[:1] - beyond, levels, levels[-1:] + beyond])
    levels += LEAST_RISE * np.linspace(-1, 1, len(knots))
    rises = np.diff(np.maximum.accumulate(levels), prepend=-np.inf) > 0
    return Curve(knots[rises], levels[rises])

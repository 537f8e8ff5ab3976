"""Fitting lines of one slope for several classes: a temperature, and for Platt's method a shift for each class too."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cutline.calibrating.curves import LEAST_RISE
from cutline.calibrating.folds import FOLDS
from cutline.counts.arrays import BLOCK, Array, add_all, blocks, dot, sum_in_parallel
from cutline.rules.calibration_map import Curve

# Weak priors, each worth less than a row. They keep the fit finite for a class with no rows, or with no errors.
_SLOPE_COST, _SHIFT_COST = 0.05, 0.25
_ROWS_TO_START = 1 << 16
# The whole curvature costs classes squared for each row, so past this its diagonal stands in.
_MOST_COUPLED = 256
# After a Newton step this short, what is left is about its square.
_LAST_STEP = 0.04


class _Sums(NamedTuple):
    """The negative log likelihood and its derivatives, by the slope and then by any shifts."""

    loss: float
    gradient: Array
    curvature: Array


def _sums(values: Array, truth: Array, weights: Array, point: Array) -> _Sums:
    """`values` has a row for each class, and 0 as the greatest in each column."""
    slope, shifts, classes = point[0], point[1:], len(values)

    def of_block(part: slice) -> _Sums:
        block, mass, true = values[:, part], weights[part], truth[part]
        chances = slope * block
        if len(shifts):
            chances += shifts[:, None]
        np.exp(chances, out=chances)
        totals = chances.sum(axis=0)
        chances /= totals
        true_values, leaning = block[true, np.arange(len(true))], chances * block
        means = leaning.sum(axis=0)
        gradient, curvature = np.zeros(len(point)), np.zeros((len(point), len(point)))
        loss = dot(mass, np.log(totals) - slope * true_values)
        gradient[0] = dot(mass, means - true_values)
        curvature[0, 0] = dot(mass, dot(leaning.T, block.T) - means * means)
        if len(shifts):
            seen, weighted = np.bincount(true, mass, classes), chances * mass
            loss, gradient[1:] = loss - dot(seen, shifts), weighted.sum(axis=1) - seen
            coupling = weighted @ chances.T if classes <= _MOST_COUPLED else np.diag(dot(weighted, chances))
            curvature[1:, 1:] = np.diag(weighted.sum(axis=1)) - coupling
            if classes <= _MOST_COUPLED:
                curvature[0, 1:] = curvature[1:, 0] = dot(leaning, mass) - dot(weighted, means)
        return _Sums(float(loss), gradient, curvature)

    return sum_in_parallel(of_block, blocks(len(truth), max(1024, BLOCK // classes)))


def _newton(sums_at: Callable[[Array], _Sums], point: Array, last_step: float) -> Array:
    def with_priors(point: Array) -> _Sums:
        sums, shifts = sums_at(point), point[1:]
        return _Sums(
            sums.loss + _SLOPE_COST * point[0] + _SHIFT_COST * dot(shifts, shifts) / 2,
            sums.gradient + np.append(_SLOPE_COST, _SHIFT_COST * shifts),
            sums.curvature + np.diag(np.append(1e-9, np.full(len(shifts), _SHIFT_COST))),
        )

    sums = with_priors(point)
    for _ in range(60):
        step = -np.linalg.solve(sums.curvature, sums.gradient)
        if point[0] + step[0] < LEAST_RISE:
            step[0] = max(LEAST_RISE, point[0] / 4) - point[0]
            step[1:] = -np.linalg.solve(sums.curvature[1:, 1:], sums.gradient[1:] + sums.curvature[1:, 0] * step[0])
        size = float(np.abs(np.append(step[0] / point[0], step[1:])).max())
        if size < last_step:
            return np.asarray(point + step)
        step *= min(1.0, 3 / size)
        for _ in range(12):
            if (tried := with_priors(point + step)).loss < sums.loss:
                break
            step /= 2
        else:
            break
        point, sums = point + step, tried
    return point


class SoftmaxFits:
    """The fits to all rows and to each fold's complement. They share a start, and each fold's sums there."""

    def __init__(self, linked: Array, truth: Array, weights: Array, folds: Array) -> None:
        def gaps(index: Array | slice) -> Array:
            values = np.ascontiguousarray(linked.T[:, index] if isinstance(index, slice) else linked.T.take(index, 1))
            return np.asarray(values - values.max(axis=0))

        some = slice(None, None, -(-len(truth) // _ROWS_TO_START))
        self._classes = linked.shape[1]
        self._spread = max(-float(np.average(gaps(some).mean(axis=0), weights=weights[some])), 0.0) or 1.0
        self._some = gaps(some) / self._spread, truth[some], weights[some]
        places = [(folds == fold).nonzero()[0] for fold in range(FOLDS)]
        self._folds = [(gaps(index) / self._spread, truth[index], weights[index]) for index in places]

    def curves(self, left_out: Sequence[int | None], *, with_shifts: bool) -> list[tuple[Curve, ...]]:
        """Each class's line, for each fold that is to be left out. None leaves none out."""
        cold = np.append(1.0, np.zeros(self._classes * with_shifts))
        start = _newton(partial(_sums, *self._some), cold, _LAST_STEP / 10)
        at_start = cache(lambda fold: _sums(*self._folds[fold], start))

        def sums_without(skipped: int | None, point: Array) -> _Sums:
            folds = (fold for fold in range(FOLDS) if fold != skipped)
            return add_all(at_start(fold) if point is start else _sums(*self._folds[fold], point) for fold in folds)

        return [self._lines(_newton(partial(sums_without, fold), start, _LAST_STEP)) for fold in left_out]

    def _lines(self, point: Array) -> tuple[Curve, ...]:
        shifts = point[1:] if len(point) > 1 else np.zeros(self._classes)
        return tuple(Curve(np.array([0.0, self._spread]), np.array([shift, shift + point[0]])) for shift in shifts)

"""Calibrating some rows: trying the methods, and keeping the simplest that does about as well as the best."""

from dataclasses import replace
from functools import partial
from math import nan
from typing import NamedTuple, get_args

import numpy as np

from cutline.calibrating import findings
from cutline.calibrating.calibration_record import CalibrationRecord, Stated
from cutline.calibrating.curves import LEAST_RISE
from cutline.calibrating.fitting import Fitter, link_for
from cutline.calibrating.losses import LOSSES, Averager, row_losses
from cutline.counts.arrays import Array
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.calibration import loss_moments
from cutline.evaluation.records import Finding
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, message
from cutline.progress import stage
from cutline.rules.calibration_map import CalibrationMap, Curve, Method
from cutline.rules.fitted_rows import FittedRows
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.influence import means

_MOST_ROWS_UNPOOLED, _POOLS = 1 << 14, 2048
_EXAMPLE_RANKS = (0.01, 0.25, 0.5, 0.75, 0.9, 0.99)


class _Tried(NamedTuple):
    curves: tuple[Curve, ...]
    losses: Array
    """Each held-out row's."""
    held_out: Array


@stage(message("Fitting the calibration"))
def calibrate_rows(rows: Rows, method: Method | None, settings: Settings, fitted_on: FittedRows) -> CalibrationRecord:
    """The map by the given method or else the best, with the losses before it and, cross-validated, after it."""
    _require_enough(rows)
    link, tally = link_for(rows), rows.tally() if rows.task == "binary" and not rows.sample.clustered else None
    fitter = Fitter(rows if tally is None else _pooled(rows, tally), link, settings.prevalence, settings.seed)
    judged = fitter.rows if settings.prevalence is None else fitter.rows.with_prevalence(fitter.factors)
    averager = Averager(judged, settings.confidence)

    are_probabilities = settings.probabilities and not rows.unnormalised
    tried = {}
    for candidate in _candidates(rows, method, are_probabilities=are_probabilities):
        curves, held_out = fitter.fit(candidate)
        tried[candidate] = _Tried(curves, row_losses(judged, held_out), held_out)
    losses = {name: averager.means(trial.losses) for name, trial in tried.items()}
    if are_probabilities and tally is not None and settings.prevalence is None:
        # Pooling moves a loss in its fifth digit, and this one should be what `evaluate` gives.
        losses["none"] = means(tally.total(partial(loss_moments, LOSSES)), tally.sample)
    estimates = {
        name: {metric.name: averager.loss(mean) for metric, mean in zip(LOSSES, statistics, strict=True)}
        for name, statistics in losses.items()
    }
    best = tried[min(tried, key=lambda name: losses[name][0].value)]
    kept = method or next(name for name, trial in tried.items() if _is_as_good(trial, best, averager))

    undefined = Estimate(nan, reason=message("the scores are not probabilities"))
    change = averager.change(tried["none"].losses[0], tried[kept].losses[0]) if are_probabilities else undefined
    calibration = CalibrationMap(kept, link, tried[kept].curves, fitted_on, settings.prevalence)
    # Lines for several classes need no bins, and only a flat one gives cause to make them.
    is_sloped = method in ("platt", "temperature") and np.ptp(calibration.curves[0].levels) > 2 * LEAST_RISE
    backwards = () if rows.task == "multiclass" and is_sloped else findings.of_direction(fitter.rows, fitter.bins)
    return CalibrationRecord(
        rows.task,
        rows.classes,
        fitted_on.rows,
        calibration,
        method is None,
        estimates.get("none") or {metric.name: undefined for metric in LOSSES},
        estimates[kept],
        change,
        {name: by_metric["log_loss"] for name, by_metric in estimates.items()},
        _examples(rows, fitter.rows, calibration) if rows.task == "binary" else (),
        Stated(judged, tried["none"].held_out) if are_probabilities else None,
        Stated(judged, tried[kept].held_out),
        settings.confidence,
        (
            *(Finding(*doubt) for doubt in rows.doubts),
            *backwards,
            *findings.of_gain(kept, change),
            *findings.of_size(fitter.rows),
        ),
        rows.notes,
    )


def _require_enough(rows: Rows) -> None:
    if rows.task != "multilabel" and rows.truth.min() == rows.truth.max():
        raise InputError(message("calibrating needs rows of at least two classes, and these are all of one."))
    if rows.sample.clustered and rows.sample.unit_count < 2:
        raise InputError(message("a map is judged on clusters that it was not fitted to, and there is only one."))
    if rows.count < 2:
        raise InputError(message("a map is judged on rows that it was not fitted to, and there is only one."))


def _candidates(rows: Rows, method: Method | None, *, are_probabilities: bool) -> list[Method]:
    """The methods to try, simplest first."""
    unfit: set[Method] = set() if are_probabilities else {"none"}
    if method is not None:
        return [name for name in get_args(Method) if name in {"none", method} - unfit]
    if not are_probabilities and rows.task != "multiclass":
        # A temperature takes a score of 0 for even odds, which only a logit promises.
        unfit.add("temperature")
    return [name for name in get_args(Method) if name not in unfit]


def _is_as_good(trial: _Tried, best: _Tried, averager: Averager) -> bool:
    """Whether a method's log loss is within one standard error of the best's."""
    excess = averager.change(best.losses[0], trial.losses[0])
    return not excess.value > excess.std_error


def _pooled(rows: Rows, tally: ScoreTally) -> Rows:
    """Binary rows in order of score. Where they are many, each narrow range's rows of one class are one entry."""
    bare = Rows("binary", None, None, rows.classes, rows.scale, ends=rows.ends, truth=rows.truth)
    positive, scores, sample, _ = tally.entries()
    if len(tally) <= _MOST_ROWS_UNPOOLED:
        return replace(bare, scores=scores, truth=positive, sample=sample)
    # The lowest score keeps to itself, as the highest does, since an exact 0 is unlike its neighbours.
    starts = np.union1d(tally.spaced_starts(_POOLS), tally.keys.searchsorted(tally.keys[:1] | 1, "right"))[:-1]
    weights = tally.between(starts)[:, 1:]
    filled = weights > 0

    def mean_of(values: Array) -> Array:
        return np.asarray(tally.between(starts, values)[:, 1:][filled] / weights[filled])

    pooled = Sample(weights[filled])
    if sample.row_weights is not None:
        row_weights = mean_of(sample.row_weights / sample.magnitude) * sample.magnitude
        counts = mean_of(sample.magnitude / sample.row_weights) * (weights[filled] / sample.magnitude)
        pooled = Sample(weights[filled], row_weights, counts, weighted=sample.weighted, magnitude=sample.magnitude)
    centres = mean_of(scores.astype(np.float64, copy=False)).clip(scores[0], scores[-1])
    return replace(bare, scores=centres, truth=filled.nonzero()[0] == 0, sample=pooled)


def _examples(rows: Rows, fitted: Rows, calibration: CalibrationMap) -> tuple[tuple[float, float], ...]:
    """Round scores from across the range, with their probabilities."""
    scores, weights = fitted.required_scores.astype(np.float64), fitted.sample.mass(len(fitted))
    order = scores.argsort()
    ranks = np.cumsum(weights[order]).searchsorted(np.multiply(_EXAMPLE_RANKS, weights.sum()))
    typical = scores[order[ranks.clip(0, len(order) - 1)]]
    for digits in range(3, 18):
        rounded = np.array(sorted({float(f"{score:.{digits}g}") for score in typical}))
        if len(rounded) == len(set(typical.tolist())):
            break
    probabilities = calibration.probabilities(replace(rows, scores=rounded))
    return tuple(zip(rows.scale.oriented(rounded).tolist(), probabilities.tolist(), strict=True))

"""A decision metric at the best threshold within some bounds, and an interval that allows for finding it.

The bounded rate is itself estimated, so the population's threshold is looser or stricter than the sample's. Each error
that the rate could have gives another threshold, and leaves less of the confidence region for the metric's own error
there. The ends are the furthest that the two reach together.
"""

from dataclasses import replace
from itertools import product
from math import nan
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array, zero_for_nan
from cutline.counts.confusion import ConfusionCounts, cell_codes
from cutline.counts.decimals import threshold_from
from cutline.counts.tally import ScoreTally
from cutline.evaluation.settings import Settings
from cutline.messages import listed, message
from cutline.metrics.decisions import ONE_CLASS, defined_gradient
from cutline.metrics.record import Metric
from cutline.request.goal import Goal, Requirement
from cutline.request.metric_values import goal_of
from cutline.uncertainty.cells import ONE_CLUSTER, Cells
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.halves import Halves
from cutline.uncertainty.proportions import normal_quantile, tail_of

METHOD = message("score intervals, profiled over the threshold")
_COSTS_BY_ROW = message("no interval allows both for costs that differ by row and for finding the threshold")
_WORTH_SKIPPING_GAPS = 100_000
_THRESHOLDS_TO_PROFILE, _THRESHOLDS_TO_RESAMPLE = 4096, 512
# The bounded rate's error, in half-widths of its interval. The middle one is exactly 0.
_ERRORS = np.sin(np.arange(-16, 17) * np.pi / 32)


class WithinBounds(NamedTuple):
    """The metric, and where it was taken."""

    estimate: Estimate
    start: int
    """The tally's first flagged entry."""
    threshold: float | None = None
    """None where the best is to flag nothing, or the metric is undefined."""
    by_unit: Array | None = None
    """Each cluster's influence on the metric, up to a factor."""


def best_within(goal: Goal, counts: ConfusionCounts) -> tuple[Array, Array]:
    """Along the last axis: the best threshold's place, and the objective there, or NaN where none meets the bounds."""
    allowed = np.all([bound.met_by(counts) for bound in goal.requirements], axis=0)
    merit = np.where(allowed, goal.merit(counts), nan)
    places = _best(merit)
    best = np.take_along_axis(merit, places[..., None], axis=-1)[..., 0]
    return places, best if goal.maximize else -best


def _best(merit: Array) -> Array:
    """The place of the highest merit that is not NaN. Among equals, that which flags fewest."""
    return np.asarray(merit.shape[-1] - 1 - np.where(np.isnan(merit), -np.inf, merit)[..., ::-1].argmax(axis=-1))


def best_start(goal: Goal, tally: ScoreTally, costs: tuple[float, float] | None) -> tuple[int, float]:
    """The first flagged entry at the best of all thresholds, and the objective there."""
    if not (tally.positives and tally.negatives):
        return len(tally), nan
    skip_gaps = len(tally) > _WORTH_SKIPPING_GAPS and tally.floors is None and not goal.can_gain_from_false_alarms
    starts = tally.gap_ends() if skip_gaps else tally.score_starts()
    place, value = best_within(goal, tally.counts_from(starts).priced(costs))
    return int(starts[place]), float(value)


def within_bounds(metric: Metric, tally: ScoreTally, settings: Settings) -> WithinBounds:
    """A metric such as "recall at fpr<=10%", with its interval."""
    goal = goal_of(metric)
    start, value = best_start(goal, tally, settings.costs)
    if np.isnan(value):
        unmet = message("no threshold meets {bounds}", bounds=listed(metric.bounds, quoted=False))
        return WithinBounds(Estimate(nan, reason=unmet if tally.positives and tally.negatives else ONE_CLASS), start)
    threshold, hard_bounds = threshold_from(tally, start), _hard_bounds(goal, tally, settings, value)
    if tally.sample.error_costs is not None and any(each.needs_costs for each in goal.metrics):
        return WithinBounds(Estimate(value, reason=_COSTS_BY_ROW), start, threshold)
    with np.errstate(all="ignore"):
        estimate, slopes = _profiled(goal, tally, start, settings)
    return WithinBounds(
        replace(estimate, value=value, bounds=hard_bounds), start, threshold, _by_unit(slopes, tally, start)
    )


def _profiled(goal: Goal, tally: ScoreTally, start: int, settings: Settings) -> tuple[Estimate, Array]:
    """The estimate, and the influence on it of a row in each cell."""
    tail, sign = tail_of(settings.confidence), 1 if goal.maximize else -1
    starts = np.union1d(tally.spaced_starts(_THRESHOLDS_TO_PROFILE, [start]), [start])
    counts, chosen = tally.counts_from(starts).priced(settings.costs), int(starts.searchsorted(start))
    cells, merit = Cells.of_tally(tally, start, settings.costs), goal.merit(counts)

    slacks = np.array([_slack(bound, cells, counts, tail) for bound in goal.requirements])
    within = np.where(slacks.min(axis=0) >= _ERRORS[:, None], merit, nan)
    # Where no threshold is sure to meet the bounds, the metric could be at its worst.
    places = np.where(np.isnan(within).all(axis=1), _best(-merit), _best(within))
    binding = goal.requirements[int(slacks[:, chosen].argmin())]

    of_merit = sign * _influences(goal.objective, cells)
    of_slack = (-1 if binding.is_ceiling else 1) * _influences(binding.metric, cells)
    merit_error, slack_error = _error(of_merit, cells), _error(of_slack, cells)
    of_slack = zero_for_nan(of_slack / slack_error) if slack_error else 0 * of_slack
    correlation = np.clip(_covariance(of_merit / merit_error, of_slack, cells), -1, 1) if merit_error else 0.0

    down, up = _half_widths(goal.objective, cells, counts.pick(places), tail)[::sign]
    free = np.sqrt((1 - correlation**2) * (1 - _ERRORS**2))
    moves = np.array([-free, free]) - correlation * _ERRORS
    reached = merit[places] + moves * np.where(moves < 0, down, up)
    worst = reached.min() - (0 if goal.objective.monotone else _optimism(goal, tally, start, settings))
    low, high = np.clip(sign * np.array([worst, reached.max()])[::sign] + 0.0, *goal.objective.range)

    # How far the metric moves with the threshold, for one standard error of the bounded rate.
    shift = (merit[places[0]] - merit[places[-1]]) / (2 * normal_quantile(tail))
    error = np.hypot(merit_error + correlation * shift, np.sqrt(1 - correlation**2) * shift)
    reason = ONE_CLUSTER if tally.sample.clustered else message("too few rows to bound it")
    estimate = Estimates(sign * merit[chosen], low, high, error, METHOD, settings.confidence, None, reason).only()
    return estimate, sign * (of_merit + shift * of_slack)


def _half_widths(metric: Metric, cells: Cells, counts: ConfusionCounts, tail: float) -> tuple[Array, Array]:
    """How far the metric's interval reaches down and up at each threshold."""
    value = metric.of(counts)
    low, high, _ = cells.carried_to(counts, metric, tail).interval(metric, value, tail)
    return np.maximum(value - low, 0), np.maximum(high - value, 0)


def _slack(bound: Requirement, cells: Cells, counts: ConfusionCounts, tail: float) -> Array:
    """By how many half-widths each threshold meets the bound. It is negative where the bound is missed."""
    value = bound.metric.of(counts)
    down, up = _half_widths(bound.metric, cells, counts, tail)
    distance = np.abs(bound.bound - value) / np.where(value < bound.bound, up, down)

    missed = np.where(np.isnan(value), np.inf, np.fmax(distance, 1e-12))
    return np.where(bound.met_at(value), np.fmax(distance, 0), -missed)


def _influences(metric: Metric, cells: Cells) -> Array:
    return cells.centred(defined_gradient(metric, cells.counts))


def _covariance(first: Array, second: Array, cells: Cells) -> float:
    """The covariance of two statistics, from the influence on each of a row in each cell."""
    squares = (cells.counts.cells if cells.squares is None else cells.squares) / cells.magnitude
    products = np.diag(squares) if cells.cross is None else cells.cross
    total = cells.counts.total / cells.magnitude
    return float((first / total) @ products @ (second / total))


def _error(influences: Array, cells: Cells) -> float:
    # Costs can be vast, so the influences are scaled before they are squared.
    size = np.abs(influences).max() or 1
    return float(size * np.sqrt(max(0, _covariance(influences / size, influences / size, cells))))


def _optimism(goal: Goal, tally: ScoreTally, start: int, settings: Settings) -> float:
    """How much the best of many noisy values flatters its threshold, as resamples show it."""
    starts = tally.spaced_starts(_THRESHOLDS_TO_RESAMPLE, [start])
    places, best = best_within(goal, Halves(tally.sample, settings.seed).counts(tally, starts).priced(settings.costs))
    gains = best - goal.objective.of(tally.counts_from(starts).priced(settings.costs))[places]
    gains = gains[np.isfinite(gains)] * (1 if goal.maximize else -1)
    return max(0.0, float(gains.mean())) if len(gains) else 0.0


def _by_unit(influences: Array, tally: ScoreTally, start: int) -> Array | None:
    sample = tally.sample
    if not sample.clustered or sample.units is None:
        return None
    codes = cell_codes(tally.labels(), np.arange(len(tally)) >= start)
    return np.bincount(
        sample.units, influences[codes] * (sample.mass(len(tally)) / sample.magnitude), sample.unit_count
    )


def _hard_bounds(goal: Goal, tally: ScoreTally, settings: Settings, value: float) -> tuple[float, float] | None:
    """Where a streamed tally's gaps could hide a better threshold: the range that the exact value lies in."""
    if tally.floors is None or not (goal.can_gain_from_false_alarms or tally.hides_positives):
        return None
    starts = tally.score_starts()
    gaps = (tally.lowest_scores(starts[:-1]) < tally.codec.scores(tally.keys[starts[:-1]])).nonzero()[0]
    counts = tally.counts_from(starts).priced(settings.costs)
    # A cut inside a gap takes anything from none to all of each class there.
    sides = counts.cells[:, gaps], counts.cells[:, gaps + 1]
    corners = [counts.recounted([a[0], b[1], a[2], b[3]]) for a, b in product(sides, repeat=2)]
    hopeful = np.all([np.any([bound.met_by(each) for each in corners], axis=0) for bound in goal.requirements], axis=0)
    sign = 1 if goal.maximize else -1
    best = sign * float(
        np.fmax.reduce([goal.merit(each)[hopeful] for each in corners], axis=None, initial=sign * value)
    )
    return None if best == value else (min(value, best), max(value, best))

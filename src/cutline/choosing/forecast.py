"""Choosing one threshold, and forecasting how it will do on new data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import nan

import numpy as np

from cutline.choosing.guarantees import is_tested_in_sequence, permitted
from cutline.choosing.search import NONE, BestThreshold, Search, best_places
from cutline.choosing.shortfall import explain_shortfall
from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.tally import ScoreTally
from cutline.messages import Infeasible, message
from cutline.metrics.record import Metric
from cutline.request.goal import Goal
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.halves import MANY_SEARCHES, Halves
from cutline.uncertainty.proportions import tail_of

_RESAMPLED_THRESHOLDS = 96, 768
_RESAMPLED_IN_ALL_SEARCHES = 8 * 768
FEWEST_USABLE_SPLITS = 20
_TOO_FEW_ROWS = message("too few rows: most resamples had no threshold to score")


def find_threshold(tally: ScoreTally, goal: Goal, costs: tuple[float, float] | None) -> BestThreshold:
    """The best threshold that meets the goal's bounds. Raises Infeasible where none does."""
    return best_of(Search.over(tally, goal, costs), goal)


def best_of(search: Search, goal: Goal) -> BestThreshold:
    """As `find_threshold`, among the thresholds of a search."""
    best = search.settled(goal)
    if best.place == NONE:
        raise Infeasible(explain_shortfall(best.search, goal, best.in_sample_place, best.seen))
    return best


@dataclass(frozen=True, eq=False)
class Trials:
    """For each split of the data: the counts at the threshold that one half chose."""

    whole: ConfusionCounts
    left_out: ConfusionCounts
    starts: Array
    usable: Array


def run_trials(best: BestThreshold, goal: Goal | None, halves: Halves, searches: int = 1) -> Trials:
    """Chooses again on many random halves. With no goal the threshold stays, as it was not tuned on these rows."""
    fewest, usual = _RESAMPLED_THRESHOLDS
    most = max(fewest, min(usual, _RESAMPLED_IN_ALL_SEARCHES // searches))
    # A half can be lucky only at the thresholds that it is offered, so a few must be those that could win.
    if (
        searches > MANY_SEARCHES
        and goal
        and not (goal.can_gain_from_false_alarms or any(map(is_tested_in_sequence, goal.promised)))
    ):
        near = best.search.at_positives(most, best.place)
    else:
        near = best.search.thinned(most, best.place)
    chosen_on = halves.counts(near.tally, near.starts).priced(near.costs)
    chosen_place = int(near.starts.searchsorted(best.start))
    places = np.full(len(chosen_on.tp), chosen_place)
    if goal is not None:
        places = best_places(goal, chosen_on, permitted(goal, chosen_on, best.seen), whole_counts=False)
    usable = places != NONE
    places = np.where(usable, places, chosen_place)
    return Trials(near.counts.pick(places), chosen_on.pick((halves.others, places)), near.starts[places], usable)


def forecast(metric: Metric, in_sample: Estimate, shifts: Array, confidence: float) -> Estimate:
    """A metric on new data. `shifts` are how far each trial's left-out rows fared differently from all rows."""
    return _forecasts(metric, Estimates.stack([in_sample]), shifts[None], confidence)[0]


def expected_of(
    metrics: Sequence[Metric], cells: Sequence[Cells], trials: Sequence[Trials], confidence: float
) -> list[dict[str, Estimate]]:
    """The forecast of some metrics, for each of several thresholds with its cells and its trials."""
    stacked, usable = Cells.stack(cells), np.array([each.usable for each in trials])
    whole, left_out = (
        ConfusionCounts.stack(side) for side in zip(*((each.whole, each.left_out) for each in trials), strict=True)
    )
    in_sample = stacked.estimates_of(metrics, confidence)
    columns = {
        metric.name: _forecasts(
            metric,
            in_sample[metric.name],
            np.where(usable, metric.of(left_out) - metric.of(whole), nan),
            confidence,
        )
        for metric in metrics
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _forecasts(metric: Metric, in_sample: Estimates, shifts: Array, confidence: float) -> list[Estimate]:
    """As `forecast`, with a row of `shifts` for each of the estimates."""
    *figures, _, _, reasons = in_sample.columns()
    (seen, seen_low, seen_high), tail, (least, most) = np.array(figures), tail_of(confidence), metric.range
    finite = np.isfinite(shifts)
    counts, known = finite.sum(axis=1), np.where(finite, shifts, 0)
    with np.errstate(all="ignore"):
        mean = known.sum(axis=1) / counts
        size = np.maximum(1, np.abs(known).max(axis=1, initial=0))
        error = size * np.sqrt(((((known - mean[:, None]) * finite) / size[:, None]) ** 2).sum(axis=1) / counts)
        low, high = seen + _quantiles(np.where(finite, shifts, np.inf), counts, [tail, 1 - tail])
    # Where the sample shows few errors, resamples of it show none of the rest, so the metric's own interval is a floor.
    # And a trial at a far threshold can shift by more than the range leaves room for at this one.
    inner_low, inner_high = np.clip([seen_low + mean, seen_high + mean], least, most)
    low = np.fmax(np.fmin(low, inner_low), (inner_low + least) / 2)
    high = np.fmin(np.fmax(high, inner_high), (inner_high + most) / 2)
    value, low, high = np.clip([seen + mean, low, high], least, most)
    rows = np.array([value, np.minimum(low, value), np.maximum(high, value), error]).T.tolist()
    return [
        Estimate(nan, reason=reason if undefined else _TOO_FEW_ROWS)
        if undefined or count < FEWEST_USABLE_SPLITS
        else Estimate(row[0], row[1], row[2], row[3], _method(count), confidence)
        for row, count, undefined, reason in zip(rows, counts.tolist(), np.isnan(seen).tolist(), reasons, strict=True)
    ]


@cache
def _method(count: int) -> str:
    return message("{count} resamples, chosen on one half and scored on the other", count=count)


def _quantiles(values: Array, counts: Array, levels: list[float]) -> Array:
    """Quantiles of each row's lowest `counts` values. `np.nanquantile` would loop over the rows."""
    if not values.size:
        return np.full((len(levels), len(values)), nan)
    ordered, rows, places = np.sort(values), np.arange(len(values)), np.outer(levels, np.maximum(counts - 1, 0))
    below, above = (ordered[rows, rounded(places).astype(np.intp)] for rounded in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (places % 1))

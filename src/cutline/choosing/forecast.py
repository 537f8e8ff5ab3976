"""Choosing one threshold, and forecasting how it will do on new data."""

from dataclasses import dataclass
from math import inf, isnan, nan

import numpy as np

from cutline.choosing.choice_record import Alternative, Selection
from cutline.choosing.guarantees import permitted, strength
from cutline.choosing.search import NONE, Search, best_places
from cutline.choosing.shortfall import explain_shortfall
from cutline.counts.arrays import Array, run_starts
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.decimals import threshold_from
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.evaluating import decision_metrics
from cutline.evaluation.settings import Settings
from cutline.messages import Infeasible, message
from cutline.metrics.record import Metric
from cutline.request.goal import Goal
from cutline.rules.untuned import AsGiven
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.halves import Halves
from cutline.uncertainty.proportions import tail_of

_RESAMPLED_THRESHOLDS = 96, 768
_RESAMPLED_IN_ALL_SEARCHES = 8 * 768
_FEWEST_USABLE_SPLITS = 20
_FEWEST_ROWS_TO_FORECAST = 2
# The alternatives flag this much less or more.
_STEP = 1.25


@dataclass(frozen=True, eq=False)
class BestThreshold:
    """The outcome of a search: the chosen place among its thresholds, and which of them qualify."""

    search: Search
    place: int
    in_sample_place: int
    allowed: Array
    seen: Cells

    @property
    def start(self) -> int:
        return int(self.search.starts[self.place])


def find_threshold(tally: ScoreTally, goal: Goal, costs: tuple[float, float] | None) -> BestThreshold:
    """The best threshold that meets the goal's bounds. Raises Infeasible where none does."""
    return best_of(Search.over(tally, goal, costs), goal)


def best_of(search: Search, goal: Goal) -> BestThreshold:
    """As `find_threshold`, among the thresholds of a search."""
    place, in_sample, allowed, seen = search.settled(goal)
    if place == NONE:
        raise Infeasible(explain_shortfall(search, goal, in_sample, seen))
    return BestThreshold(search, place, in_sample, allowed, seen)


@dataclass(frozen=True, eq=False)
class Trials:
    """For each split of the data: the counts at the threshold that one half chose."""

    whole: ConfusionCounts
    left_out: ConfusionCounts
    starts: Array
    usable: Array


def run_trials(best: BestThreshold, goal: Goal | None, halves: Halves, searches: int = 1) -> Trials:
    """Chooses again on many random halves. With no goal the threshold stays, as it was not tuned on these rows."""
    most = np.clip(_RESAMPLED_IN_ALL_SEARCHES // searches, *_RESAMPLED_THRESHOLDS)
    near = best.search.thinned(int(most), best.place)
    chosen_on, left_out = (half.priced(near.costs) for half in halves.counts(near.tally, near.starts))
    chosen_place = int(near.starts.searchsorted(best.start))
    places = np.full(len(chosen_on.tp), chosen_place)
    if goal is not None:
        places = best_places(goal, chosen_on, permitted(goal, chosen_on, best.seen), whole_counts=False)
    usable = places != NONE
    places = np.where(usable, places, chosen_place)
    return Trials(
        near.counts.pick(places), left_out.pick((np.arange(len(places)), places)), near.starts[places], usable
    )


def forecast(metric: Metric, in_sample: Estimate, shifts: Array, confidence: float) -> Estimate:
    """A metric on new data. `shifts` are how far each trial's left-out rows fared differently from all rows."""
    shifts = shifts[np.isfinite(shifts)]
    if isnan(in_sample.value):
        return Estimate(nan, reason=in_sample.reason)
    if len(shifts) < _FEWEST_USABLE_SPLITS:
        return Estimate(nan, reason=message("too few rows: most resamples had no threshold to score"))
    value = in_sample.value + shifts.mean()
    low, high = in_sample.value + np.quantile(shifts, [tail_of(confidence), 1 - tail_of(confidence)])
    # Where the sample shows few errors, resamples of it show none of the rest, so the metric's own interval is a floor.
    # And a trial at a far threshold can shift by more than the range leaves room for at this one.
    least, most = metric.range
    inner_low, inner_high = np.clip([in_sample.low + shifts.mean(), in_sample.high + shifts.mean()], least, most)
    low = np.fmax(np.fmin(low, inner_low), (inner_low + least) / 2)
    ends = [value, low, np.fmin(np.fmax(high, inner_high), (inner_high + most) / 2)]
    size = max(1.0, float(np.abs(shifts).max()))
    error = size * float((shifts / size).std())
    method = message("{count} resamples, chosen on one half and scored on the other", count=len(shifts))
    value, low, high = np.clip(ends, *metric.range).tolist()
    return Estimate(value, min(low, value), max(high, value), error, method, confidence)


def select(best: BestThreshold, goal: Goal, trials: Trials, settings: Settings) -> Selection:
    """A best threshold with its forecast, its stability and its alternatives."""
    search, tally = best.search, best.search.tally
    priced, valued = settings.is_priced(tally.sample), tally.sample.amounts is not None
    metrics = decision_metrics(settings.with_rule(AsGiven()), priced=priced, valued=valued)
    cells = search.cells(best.place)
    usable = trials.usable & (cells.rows.min() > _FEWEST_ROWS_TO_FORECAST)
    expected = {}
    for metric in metrics:
        shifts = metric.of(trials.left_out) - metric.of(trials.whole)
        in_sample = cells.estimates(metric, settings.confidence).only()
        expected[metric.name] = forecast(metric, in_sample, shifts[usable], settings.confidence)

    def option_at(threshold: float | None, counts: ConfusionCounts, *, qualifies: bool) -> Alternative:
        return Alternative(threshold, counts, {metric.name: float(metric.of(counts)) for metric in metrics}, qualifies)

    options = {
        name: option_at(search.threshold(place), search.counts.pick(place), qualifies=bool(best.allowed[place]))
        for name, place in _other_places(best, goal).items()
    }
    if (default := next(iter(settings.score_thresholds), None)) is not None:
        counts = tally.at(default).priced(settings.costs)
        place = int(search.starts.searchsorted(tally.index(tally.scale.cut(default))))
        qualifies = bool(best.allowed[place]) and all(bound.met_by(counts) for bound in goal.requirements)
        options["default"] = option_at(default, counts, qualifies=qualifies)

    name, sign = goal.objective.name, 1 if goal.maximize else -1
    outlook = expected[name].value if not isnan(expected[name].value) else float(goal.objective.of(cells.counts))
    stability = None
    if usable.sum() >= _FEWEST_USABLE_SPLITS:
        tail = tail_of(settings.confidence)
        ends = np.quantile(trials.starts[usable], [tail, 1 - tail], method="nearest")
        looser, stricter = min(ends[0], best.start), max(ends[1], best.start)
        stability = threshold_from(tally, int(looser)), threshold_from(tally, int(stricter))
    return Selection(
        search.threshold(best.place),
        expected,
        tuple(strength(bound, goal, best.seen) for bound in goal.requirements),
        stability,
        options,
        {other: sign * (outlook - options[other].values[name]) for other in ("default", "nothing") if other in options},
        float(cells.counts.total),
        _cost_ratios(best) if goal.objective.needs_costs else None,
        _allowed_ranges(best) if goal.requirements else (),
        {metric.name: float(metric.of(cells.counts)) for metric in metrics},
    )


def _other_places(best: BestThreshold, goal: Goal) -> dict[str, int]:
    counts, place, last = best.search.counts, best.place, len(best.search.starts) - 1
    flagged = (counts.tp + counts.fp)[::-1]
    fewer = last - int(flagged.searchsorted(flagged[last - place] / _STEP))
    more = last - int(flagged.searchsorted(flagged[last - place] * _STEP, "right") - 1)
    places = {"stricter": max(fewer, place + 1), "looser": min(more, place - 1), "nothing": last}
    if goal.promised:
        places["in_sample"] = best.in_sample_place
    return {name: other for name, other in places.items() if 0 <= other < last + (name != "stricter")}


def _cost_ratios(best: BestThreshold) -> tuple[float, float]:
    counts, costs = best.search.counts, best.search.costs
    alarms, misses = (counts.fp, counts.fn) if costs else (counts.fp * counts.cost_fp, counts.fn * counts.cost_fn)
    more_alarms, more_misses = alarms - alarms[best.place], misses - misses[best.place]
    stricter, looser = best.allowed & (more_misses > 0), best.allowed & (more_misses < 0)
    low = (-more_alarms[stricter] / more_misses[stricter]).max(initial=0)
    return float(low) + 0.0, float((-more_alarms[looser] / more_misses[looser]).min(initial=inf))


def _allowed_ranges(best: BestThreshold) -> tuple[tuple[float, float], ...]:
    tally, starts, allowed = best.search.tally, best.search.starts, best.allowed[:-1]
    firsts = run_starts(allowed)
    lasts = np.append(firsts[1:], len(allowed)) - 1
    ends = [tally.scale.oriented(tally.lowest_scores(starts[places[allowed[firsts]]])) for places in (firsts, lasts)]
    return tuple((low, high) for low, high in np.sort(ends, axis=0).T.tolist())

"""A chosen threshold with all that is said of it: its forecast, its stability and its alternatives."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan
from typing import NamedTuple

import numpy as np

from cutline.choosing.choice_record import Alternative, Selection
from cutline.choosing.forecast import FEWEST_USABLE_SPLITS, Trials, expected_of
from cutline.choosing.guarantees import strength
from cutline.choosing.neighbours import cost_ratios, stricter_and_looser
from cutline.choosing.search import BestThreshold
from cutline.counts.arrays import run_starts
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.decimals import threshold_from
from cutline.evaluation.binary.evaluating import decision_metrics
from cutline.evaluation.settings import Settings
from cutline.request.goal import Goal
from cutline.rules.untuned import AsGiven
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.proportions import tail_of

_FEWEST_ROWS_TO_FORECAST = 2


class Draft(NamedTuple):
    """A selection that still lacks its metrics. It no longer holds the search, so that many can wait together."""

    selection: Selection
    goal: Goal
    cells: Cells
    trials: Trials


def select(best: BestThreshold, goal: Goal, trials: Trials, settings: Settings) -> Selection:
    """A best threshold with its forecast, its stability and its alternatives."""
    priced = settings.is_priced(best.search.tally.sample)
    return completed([draft(best, goal, trials, settings)], settings, priced=priced)[0]


def draft(best: BestThreshold, goal: Goal, trials: Trials, settings: Settings) -> Draft:
    """All of a selection that needs its search."""
    search, tally, cells = best.search, best.search.tally, best.search.cells(best.place)
    trials = replace(trials, usable=trials.usable & (cells.rows.min() > _FEWEST_ROWS_TO_FORECAST))
    options = {
        name: Alternative(search.threshold(place), search.counts.pick(place), {}, bool(best.allowed[place]))
        for name, place in _other_places(best, goal).items()
    }
    if (default := next(iter(settings.score_thresholds), None)) is not None:
        start = tally.index(tally.scale.cut(default))
        counts = tally.counts_at(start).priced(settings.costs)
        qualifies = bool(best.allowed[search.starts.searchsorted(start)])
        options["default"] = Alternative(
            default, counts, {}, qualifies and all(bound.met_by(counts) for bound in goal.requirements)
        )
    stability = None
    if len(starts := np.sort(trials.starts[trials.usable])) >= FEWEST_USABLE_SPLITS:
        tail = tail_of(settings.confidence)
        looser, stricter = (int(starts[round(level * (len(starts) - 1))]) for level in (tail, 1 - tail))
        stability = threshold_from(tally, min(looser, best.start)), threshold_from(tally, max(stricter, best.start))
    selection = Selection(
        search.threshold(best.place),
        {},
        tuple(strength(bound, goal, best.seen) for bound in goal.requirements),
        stability,
        options,
        {},
        float(cells.counts.total),
        cost_ratios(search.counts, best.place, best.allowed) if goal.objective.needs_costs else None,
        _allowed_ranges(best) if goal.requirements else (),
        cells.counts,
    )
    return Draft(selection, goal, cells, trials)


def completed(drafts: Sequence[Draft], settings: Settings, *, priced: bool) -> list[Selection]:
    """The selections with their forecasts and their alternatives' metrics, for all of them at once."""
    _, _, cells, trials = zip(*drafts, strict=True)
    metrics = decision_metrics(settings.with_rule(AsGiven()), priced=priced, valued=cells[0].by_value is not None)
    counts = ConfusionCounts.stack([option.counts for each in drafts for option in each.selection.options.values()])
    names, values = (
        [metric.name for metric in metrics],
        iter(np.array([metric.of(counts) for metric in metrics]).T.tolist()),
    )
    selections = []
    for (selection, goal, seen, _), expected in zip(
        drafts, expected_of(metrics, cells, trials, settings.confidence), strict=True
    ):
        options = {
            name: option._replace(values=dict(zip(names, next(values), strict=True)))
            for name, option in selection.options.items()
        }
        name, sign = goal.objective.name, 1 if goal.maximize else -1
        outlook = float(goal.objective.of(seen.counts)) if isnan(expected[name].value) else expected[name].value
        gains: dict[str, float] = {
            other: sign * (outlook - options[other].values[name])
            for other in ("default", "nothing")
            if other in options
        }
        selections.append(replace(selection, expected=expected, options=options, gains=gains))
    return selections


def _other_places(best: BestThreshold, goal: Goal) -> dict[str, int]:
    last, (stricter, looser) = len(best.search.starts) - 1, stricter_and_looser(best.search.counts, best.place)
    places = {"stricter": stricter, "looser": looser, "nothing": last}
    if goal.promised:
        places["in_sample"] = best.in_sample_place
    return {name: other for name, other in places.items() if 0 <= other < last + (name != "stricter")}


def _allowed_ranges(best: BestThreshold) -> tuple[tuple[float, float], ...]:
    tally, starts, allowed = best.search.tally, best.search.starts, best.allowed[:-1]
    firsts = run_starts(allowed)
    lasts = np.append(firsts[1:], len(allowed)) - 1
    ends = [tally.scale.oriented(tally.lowest_scores(starts[places[allowed[firsts]]])) for places in (firsts, lasts)]
    return tuple((low, high) for low, high in np.sort(ends, axis=0).T.tolist())

"""The exact search for the best threshold."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from cutline.choosing.guarantees import first_tested, is_tested_in_sequence, permitted
from cutline.choosing.passed_over import could_matter
from cutline.counts.arrays import Array, distinct, spaced_ranks
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.decimals import threshold_from
from cutline.counts.lazy import lazy
from cutline.counts.tally import ScoreTally
from cutline.request.goal import Goal
from cutline.uncertainty.cells import Cells

NONE = -1
_WORTH_SKIPPING_GAPS = 100_000
_WORTH_A_COARSE_SEARCH, _FIRST_ANCHORS, _SPLIT_INTO = 20_000, 2048, 32


def best_places(goal: Goal, counts: ConfusionCounts, allowed: Array, *, whole_counts: bool = True) -> Array:
    """The best threshold's place along the last axis, or NONE.

    Among equal optima the dominated ones are dropped, and then the one that flags fewest wins.
    """
    merit = goal.merit(counts) if allowed.all() else np.where(allowed, goal.merit(counts), np.nan)
    top = np.fmax.reduce(merit, axis=-1, keepdims=True)
    # Equal values can be reached through different roundings.
    size = np.abs(top) if goal.objective.total else np.maximum(np.abs(top), 1)
    tied = merit >= top - size * (1e-15 if whole_counts else 1e-13)
    fewest = merit.shape[-1] - 1 - tied[..., ::-1].argmax(axis=-1, keepdims=True)
    undominated = (tied & (counts.fp == np.take_along_axis(counts.fp, fewest, axis=-1))).argmax(axis=-1)
    return np.where(np.isfinite(top[..., 0]), undominated, NONE)


@dataclass(frozen=True, eq=False)
class Search:
    """A tally's thresholds, from flagging all to flagging none."""

    tally: ScoreTally
    starts: Array
    costs: tuple[float, float] | None = None
    anchors: Array | None = None
    """Of a coarse search: the entries at and above whose scores all its thresholds lie. `starts` has only some."""

    @staticmethod
    def over(tally: ScoreTally, goal: Goal, costs: tuple[float, float] | None, searches: int = 1) -> "Search":
        # Skipping can move where a sequence of tests begins, and a group must get the threshold that it would alone.
        entries = len(tally) * (1 if any(map(is_tested_in_sequence, goal.promised)) else searches)
        if entries <= _WORTH_SKIPPING_GAPS or tally.floors is not None:
            return Search(tally, tally.score_starts(), costs)
        anchors = np.arange(len(tally)) if goal.can_gain_from_false_alarms else tally.labels().nonzero()[0]
        return Search._around(tally, anchors, costs)

    @staticmethod
    def for_most_flagged(tally: ScoreTally, goal: Goal) -> "Search":
        """For a goal that a further hit never harms, and so a cut inside a stretch of positives never serves."""
        if len(tally) <= _WORTH_SKIPPING_GAPS or tally.floors is not None:
            return Search(tally, tally.score_starts())
        if tally.sample.weights is not None or tally.sample.clustered:
            return Search._around(tally, np.arange(len(tally)), None)
        # A sequence of tests must begin where it would among all the thresholds, or its start would follow the labels.
        ranks = [rank for bound in goal.promised for rank in first_tested(bound, len(tally), goal.risk).tolist()]
        is_anchor = ~tally.labels()
        is_anchor[np.clip(len(tally) - np.array(ranks, np.intp), 0, None)] = True
        return Search._around(tally, is_anchor.nonzero()[0], None)

    @staticmethod
    def _around(tally: ScoreTally, anchors: Array, costs: tuple[float, float] | None) -> "Search":
        if len(anchors) <= _WORTH_A_COARSE_SEARCH:
            return Search(tally, tally.starts_around(anchors), costs)
        return Search(tally, tally.starts_around(anchors[spaced_ranks(len(anchors), _FIRST_ANCHORS)]), costs, anchors)

    @lazy
    def counts(self) -> ConfusionCounts:
        return self.tally.counts_from(self.starts).priced(self.costs)

    def cells(self, place: int) -> Cells:
        """The counts at one threshold, with what their intervals need."""
        sample = self.tally.sample
        if sample.row_weights is None and not sample.clustered and sample.amounts is None:
            return Cells(self.counts.pick(place))
        return Cells.of_tally(self.tally, int(self.starts[place]), self.costs)

    def best(self, goal: Goal, *seen: Cells) -> tuple[int, Array]:
        """The best of `starts` or NONE, and which of them meet the bounds as read from each of the `seen`."""
        allowed = reduce(np.logical_and, (permitted(goal, self.counts, cells) for cells in seen))
        whole_counts = self.tally.sample.row_weights is None and not goal.objective.needs_values and len(seen) == 1
        return int(best_places(goal, self.counts, allowed, whole_counts=whole_counts)), allowed

    def settled(self, goal: Goal) -> "BestThreshold":
        """The exact outcome, on a search that is as fine as that needs. Its place is NONE where nothing qualifies."""
        # With nothing to promise, the search reads no weights or clusters, so bare counts spare a pass over the rows.
        search, place, allowed = self._refined(replace(goal, in_sample=True), Cells(self.counts.pick(0)))
        seen = search.cells(len(search.starts) // 2 if place == NONE else place)
        if place == NONE or not goal.promised:
            return BestThreshold(search, place, place, allowed, seen)
        in_sample_start = search.starts[place]
        search, place, allowed = search._refined(goal, seen)
        uneven = not self.tally.sample.independent or any(bound.metric.needs_values for bound in goal.promised)
        if place != NONE and uneven:
            # Weights, values and clusters were read at another threshold, so the bounds must also hold as read here.
            earlier, seen = seen, search.cells(place)
            search, place, allowed = search._refined(goal, earlier, seen)
        return BestThreshold(search, place, int(search.starts.searchsorted(in_sample_start)), allowed, seen)

    def _refined(self, goal: Goal, *seen: Cells) -> tuple["Search", int, Array]:
        """As `best`, once no threshold that the search passes over could change what is said of the best."""
        search = self
        while True:
            place, allowed = search.best(goal, *seen)
            if (anchors := search.anchors) is None:
                return search, place, allowed
            if place == NONE:
                search = Search(search.tally, search.tally.starts_around(anchors), search.costs)
                continue
            starts, keys = search.starts, search.tally.keys
            firsts = anchors.searchsorted(starts)
            hides = (firsts[1:] > firsts[:-1]) & (keys[starts[:-1]] >> 1 < keys[starts[1:] - 1] >> 1)
            stretches = could_matter(search.counts, hides, goal, seen, place, allowed)
            if not len(stretches):
                return search, place, allowed
            first, count = firsts[stretches, None], (firsts[stretches + 1] - firsts[stretches])[:, None]
            picked = anchors[distinct(first + count * np.arange(_SPLIT_INTO) // _SPLIT_INTO)]
            search = replace(search, starts=distinct(np.append(starts, search.tally.starts_around(picked))))

    def thinned(self, most: int, *around: int) -> "Search":
        starts = self.tally.spaced_starts(most, [int(self.starts[place]) for place in around])
        return Search(self.tally, starts, self.costs)

    def at_positives(self, most: int, around: int) -> "Search":
        """As `thinned`, with only the thresholds that just take in a positive, and both ends."""
        tally, start = self.tally, self.starts[around]
        steps = tally.step_entries()
        kept = steps[spaced_ranks(len(steps), most, [min(int(steps.searchsorted(start)), len(steps) - 1)])]
        starts = tally.keys.searchsorted(tally.keys[kept] >> 1 << 1)
        return Search(tally, distinct(np.append(starts, [0, start, len(tally)])), self.costs)

    def threshold(self, place: int) -> float | None:
        return threshold_from(self.tally, int(self.starts[place]))


@dataclass(frozen=True, eq=False)
class BestThreshold:
    """The outcome of a search: the chosen place among its thresholds, and which of them qualify."""

    search: Search
    place: int
    in_sample_place: int
    allowed: Array
    seen: Cells
    """The cells that the bounds were tested by."""

    @property
    def start(self) -> int:
        return int(self.search.starts[self.place])

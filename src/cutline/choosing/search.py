"""The exact search for the best threshold."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.choosing.guarantees import first_tested, is_tested_in_sequence, permitted
from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.decimals import threshold_from
from cutline.counts.lazy import lazy
from cutline.counts.tally import ScoreTally
from cutline.request.goal import Goal
from cutline.uncertainty.cells import Cells

NONE = -1
_WORTH_SKIPPING_GAPS = 100_000


def best_places(goal: Goal, counts: ConfusionCounts, allowed: Array, *, whole_counts: bool = True) -> Array:
    """The best threshold's place along the last axis, or NONE.

    Among equal optima the dominated ones are dropped, and then the one that flags fewest wins.
    """
    merit = goal.merit(counts)
    merit = np.where(allowed & ~np.isnan(merit), merit, -np.inf)
    top = merit.max(axis=-1, keepdims=True)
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

    @staticmethod
    def over(tally: ScoreTally, goal: Goal, costs: tuple[float, float] | None, searches: int = 1) -> "Search":
        # Skipping can move where a sequence of tests begins, and a group must get the threshold that it would alone.
        entries = len(tally) * (1 if any(map(is_tested_in_sequence, goal.promised)) else searches)
        skip_gaps = entries > _WORTH_SKIPPING_GAPS and tally.floors is None and not goal.can_gain_from_false_alarms
        return Search(tally, tally.gap_ends() if skip_gaps else tally.score_starts(), costs)

    @staticmethod
    def for_most_flagged(tally: ScoreTally, goal: Goal) -> "Search":
        """For a goal that a further hit never harms, and so a cut inside a stretch of positives never serves."""
        if (
            len(tally) <= _WORTH_SKIPPING_GAPS
            or tally.floors is not None
            or tally.sample.weights is not None
            or tally.sample.clustered
        ):
            return Search(tally, tally.score_starts())
        # A sequence of tests must begin where it would among all the thresholds, or its start would follow the labels.
        ranks = [rank for bound in goal.promised for rank in first_tested(bound, len(tally), goal.risk).tolist()]
        beginnings = tally.keys[np.clip(len(tally) - np.array(ranks, np.intp), 0, None)]
        return Search(tally, tally.starts_around(np.append(tally.keys[~tally.labels()], beginnings)))

    @lazy
    def counts(self) -> ConfusionCounts:
        return self.tally.counts_from(self.starts).priced(self.costs)

    def cells(self, place: int) -> Cells:
        """The counts at one threshold, with what their intervals need."""
        sample = self.tally.sample
        if sample.row_weights is None and not sample.clustered and sample.amounts is None:
            return Cells(self.counts.pick(place))
        return Cells.of_tally(self.tally, int(self.starts[place]), self.costs)

    def best(self, goal: Goal, seen: Cells) -> tuple[int, Array]:
        allowed = permitted(goal, self.counts, seen)
        whole_counts = self.tally.sample.row_weights is None and not goal.objective.needs_values
        return int(best_places(goal, self.counts, allowed, whole_counts=whole_counts)), allowed

    def settled(self, goal: Goal) -> tuple[int, int, Array, Cells]:
        """The best place or NONE, the best in-sample, which places qualify, and the cells that they were tested by."""
        # With nothing to promise, the search reads no weights or clusters, so bare counts spare a pass over the rows.
        in_sample, allowed = self.best(replace(goal, in_sample=True), Cells(self.counts.pick(0)))
        place, seen = in_sample, self.cells(len(self.starts) // 2 if in_sample == NONE else in_sample)
        if in_sample == NONE or not goal.promised:
            return place, in_sample, allowed, seen
        place, allowed = self.best(goal, seen)
        uneven = not self.tally.sample.independent or any(bound.metric.needs_values for bound in goal.promised)
        if place != NONE and uneven:
            # Weights, values and clusters were read at another threshold, so the bounds must also hold as read here.
            seen = self.cells(place)
            allowed &= permitted(goal, self.counts, seen)
            place = int(best_places(goal, self.counts, allowed, whole_counts=False))
        return place, in_sample, allowed, seen

    def thinned(self, most: int, *around: int) -> "Search":
        return replace(self, starts=self.tally.spaced_starts(most, [int(self.starts[place]) for place in around]))

    def threshold(self, place: int) -> float | None:
        return threshold_from(self.tally, int(self.starts[place]))

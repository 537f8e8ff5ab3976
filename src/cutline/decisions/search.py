"""The exact search for the best threshold, and the decimal that names it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context, Decimal
from fractions import Fraction

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import Confusion
from cutline.counts.lazy import lazy
from cutline.counts.scale import Scale
from cutline.counts.tally import Tally
from cutline.decisions.goal import Goal
from cutline.decisions.guarantees import permitted
from cutline.uncertainty.cells import Cells

NONE = -1
_WORTH_SKIPPING_GAPS = 100_000


def best_places(goal: Goal, counts: Confusion, allowed: Array, *, whole_counts: bool = True) -> Array:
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

    tally: Tally
    starts: Array
    costs: tuple[float, float] | None = None

    @staticmethod
    def over(tally: Tally, goal: Goal, costs: tuple[float, float] | None) -> "Search":
        skip_gaps = len(tally) > _WORTH_SKIPPING_GAPS and tally.floors is None and not goal.can_gain_from_false_alarms
        return Search(tally, tally.gap_ends() if skip_gaps else tally.score_starts(), costs)

    @lazy
    def counts(self) -> Confusion:
        return self.tally.counts_from(self.starts).priced(self.costs)

    def cells(self, place: int) -> Cells:
        if self.tally.sample.heft is None and not self.tally.sample.clustered:
            return Cells(self.counts.pick(place))
        return Cells.of_tally(self.tally, int(self.starts[place]), self.costs)

    def best(self, goal: Goal, seen: Cells) -> tuple[int, Array]:
        allowed = permitted(goal, self.counts, seen)
        return int(best_places(goal, self.counts, allowed, whole_counts=self.tally.sample.heft is None)), allowed

    def thinned(self, most: int, *around: int) -> "Search":
        return replace(self, starts=self.tally.spaced_starts(most, [int(self.starts[place]) for place in around]))

    def threshold(self, place: int) -> float | None:
        return threshold_from(self.tally, int(self.starts[place]))


def threshold_from(tally: Tally, start: int) -> float | None:
    """The threshold, in the user's units, that flags the entries from `start` upwards. None flags nothing."""
    if start == len(tally):
        return None
    lowest_flagged = tally.lowest_scores(np.array([start]))[0].item()
    below = tally.score(start - 1) if start else None
    oriented: float = tally.scale.oriented(shortest_decimal(below, lowest_flagged, tally.scale))
    return oriented


def shortest_decimal(below: float | None, flagged: float, scale: Scale) -> float:
    """The shortest decimal that parts two neighbouring scores, nearest their middle.

    It parts them in their own type, after widening, and after they have been printed and parsed again.
    """
    if below is not None:
        low, high = Fraction(below), Fraction(flagged)
        for candidate in _roundings((low + high) / 2, max(abs(low), abs(high)), high - low, round):
            if below < candidate < flagged and _parts(below, candidate, flagged, scale):
                return candidate
    if below is None and scale.dtype == "float64" and abs(flagged) < 1e300:
        # With no score below, any lower threshold decides alike, and one close by is the safest on new data.
        return float(Context(prec=4, rounding=ROUND_FLOOR).create_decimal(repr(flagged)))
    if scale.dtype in ("float64", "int64"):
        return flagged
    printed = float(str(np.dtype("float16" if scale.dtype == "float16" else "float32").type(flagged)))
    floor = Fraction(min(flagged, printed))
    roundings = _roundings(floor, abs(floor), abs(floor), math.floor) if floor else iter(())
    return next((candidate for candidate in roundings if scale.rounded(candidate) == flagged), flagged)


def _parts(below: float, candidate: float, flagged: float, scale: Scale) -> bool:
    return scale.dtype == "int64" or below < scale.rounded(candidate) < flagged


def _roundings(target: Fraction, size: Fraction, gap: Fraction, to_whole: Callable[[Fraction], int]) -> Iterator[float]:
    """`target` to ever more decimal places. Whole numbers past 2**53 stay exact."""

    def place_of(value: Fraction) -> int:
        return (Decimal(value.numerator) / value.denominator).adjusted()

    units = (Fraction(10) ** place for place in range(min(place_of(size) + 1, 307), place_of(gap) - 12, -1))
    values = (to_whole(target / unit) * unit for unit in units)
    return (int(value) if value.denominator == 1 and 2**53 < abs(value) < 2**63 else float(value) for value in values)

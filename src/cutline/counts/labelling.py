"""Where along the score the rows with a label lie, and where those without one do."""

import zlib
from bisect import bisect_left
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from cutline.counts.arrays import Array, run_starts, value_range
from cutline.counts.sample import Sample

LABELLED, UNLABELLED, WEIGHT, SQUARED_WEIGHT = range(4)
_MOST_BINS = 1 << 14
_FULL_PRECISION = 53


@dataclass(frozen=True, eq=False)
class Labelling:
    """A histogram that adds exactly, in any order.

    A bin holds the scores that agree in their leading binary digits, and digits are given up until the bins are few
    enough. So any two histograms can be brought to one grid.
    """

    floors: Array
    """Each bin's lower edge, rising."""
    sums: Array
    """For each bin: its labelled rows, its unlabelled rows, and the labelled ones' weights and squared weights."""
    labelled_ends: tuple[float, float] = (inf, -inf)
    unlabelled_ends: tuple[float, float] = (inf, -inf)
    digits: int = _FULL_PRECISION
    by_class: bool = False
    """The rows have decided classes and no scores, so each floor is a `class_key`."""

    @staticmethod
    def of(scores: Array, sample: Sample, *, labelled: bool, by_class: bool = False) -> "Labelling":
        counts = sample.row_counts()
        sums = np.zeros((4, len(scores)))
        sums[LABELLED if labelled else UNLABELLED] = 1 if counts is None else counts
        if labelled:
            # Vast weights would overflow when squared, and are then no evidence either way.
            with np.errstate(over="ignore"):
                sums[WEIGHT] = sample.mass(len(scores))
                sums[SQUARED_WEIGHT] = sums[WEIGHT] * (1 if sample.row_weights is None else sample.row_weights)
        whole = Labelling(scores.astype(np.float64), sums, by_class=by_class)
        if not len(scores):
            return whole
        low, high = map(float, value_range(scores))
        whole = replace(whole, labelled_ends=(low, high)) if labelled else replace(whole, unlabelled_ends=(low, high))
        return whole._binned()

    @property
    def is_exact(self) -> bool:
        """Whether each bin holds one score."""
        return self.digits == _FULL_PRECISION

    def __add__(self, other: "Labelling") -> "Labelling":
        def spanning(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
            return min(first[0], second[0]), max(first[1], second[1])

        return Labelling(
            np.concatenate([self.floors, other.floors]),
            np.hstack([self.sums, other.sums]),
            spanning(self.labelled_ends, other.labelled_ends),
            spanning(self.unlabelled_ends, other.unlabelled_ends),
            min(self.digits, other.digits),
            self.by_class or other.by_class,
        )._binned()

    def _binned(self) -> "Labelling":
        """In order, with one entry for each bin, on the finest grid that has few enough."""
        if not len(self.floors):
            return self
        order = self.floors.argsort()
        fractions, exponents = np.frexp(self.floors[order])

        def floors_at(digits: int) -> Array:
            return np.asarray(np.ldexp(np.floor(fractions * 2.0**digits), exponents - digits))

        def fits(digits: int) -> bool:
            return self.by_class or len(run_starts(floors_at(digits))) <= _MOST_BINS

        # With one digit there is a bin for each power of two, which always fits.
        digits = (
            self.digits
            if fits(self.digits)
            else bisect_left(range(1, self.digits), True, key=lambda kept: not fits(kept))
        )
        floors = floors_at(digits)
        starts = run_starts(floors)
        return replace(
            self, floors=floors[starts], sums=np.add.reduceat(self.sums[:, order], starts, axis=1), digits=digits
        )


def class_key(name: object) -> float:
    """A number for a class that is the same in every batch, whichever other classes the batch has."""
    return float(zlib.crc32(str(name).encode(errors="replace")))

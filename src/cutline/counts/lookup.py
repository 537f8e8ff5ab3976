"""Finding the cell of a staircase that any row falls in."""

from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array, spaced_ranks
from cutline.counts.keys import ranks_among
from cutline.counts.steps import GAP, POSITIVE, Ranking, Steps
from cutline.counts.tally import ScoreTally

_ENOUGH_STEPS = 8192

_SMALLEST = 2.0**-16
_MOST_WALKED = 3


def _kept(count: int) -> Array | None:
    """A few thousand of so many steps, which is ample for a variance. None keeps them all."""
    return None if count <= 2 * _ENOUGH_STEPS else spaced_ranks(count, _ENOUGH_STEPS)


def thinned_cells(count: int) -> Array:
    """For each cell of a staircase of so many steps, the cell of the thinned staircase that holds it."""
    if (kept := _kept(count)) is None:
        return np.arange(3 * (count + 1), dtype=np.uint16)
    is_kept = np.zeros(count + 1, bool)
    is_kept[kept + 1] = True
    step, width = is_kept.cumsum(), len(kept) + 1
    return np.concatenate([step + ~is_kept * GAP * width, step + POSITIVE * width, step + GAP * width]).astype(
        np.uint16
    )


def thinned(steps: Steps) -> Steps:
    if steps.tp.ndim > 1 or (kept := _kept(len(steps.tp) - 2)) is None:
        return steps
    places = np.concatenate([[0], kept + 1, [-1]])
    return Steps(steps.tp[places], steps.fp[places], steps.fp_above[places])


class Buckets(NamedTuple):
    """A short cut for most scores: a table over their logarithms, of how many steps lie wholly in lower buckets."""

    origin: float
    scale: float
    shift: int
    steps_below: Array
    next_edges: Array
    """For each bucket, the lowest edge that is not among those."""

    @staticmethod
    def of(edges: Array, tops: Array) -> "Buckets | None":
        span = float(tops[-1]) - float(edges[0]) if len(edges) else 0.0
        if not 1e-30 < span < 1e30:
            return None
        buckets = Buckets(float(edges[0]), 1 / span, 23 - min(len(edges).bit_length(), 14), edges, edges)
        size = int(buckets.place(np.array([np.inf]))[0]) + 1
        lengths = np.diff(buckets.place(tops) + 1, prepend=0, append=size)
        below = np.repeat(np.arange(len(tops) + 1, dtype=np.int32), lengths)
        return buckets._replace(steps_below=below, next_edges=edges.take(below, mode="clip"))

    def place(self, scores: Array) -> Array:
        """A float's leading bits rise with it, on about a log scale. Scores under the first edge get bucket 0."""
        with np.errstate(over="ignore"):
            scaled = np.subtract(scores, self.origin, dtype=np.float64).astype(np.float32)
            scaled *= self.scale
        scaled += 1.5 * _SMALLEST
        bits = scaled.view(np.int32)
        bits.clip(*_BITS, out=bits)
        bits -= _BITS[0]
        return np.right_shift(bits, self.shift, dtype=np.intp)


_BITS = np.array([_SMALLEST, 2], np.float32).view(np.int32)


class Edges(NamedTuple):
    """The scores of a staircase's steps."""

    lowest: Array
    tops: Array
    """Each step's highest score, which only a streamed tally has above its lowest."""
    buckets: Buckets | None

    @staticmethod
    def of(lowest: Array, tops: Array, rows: float) -> "Edges":
        return Edges(lowest, tops, Buckets.of(lowest, tops) if rows > 8192 else None)

    def cells(self, positive: Array, scores: Array) -> Array:
        """Places in a flattened table of three rows."""
        width = np.intp(len(self.lowest) + 1)
        if self.buckets is None:
            cells = self._of_negatives(ranks_among(self.lowest, scores), scores)
        else:
            places = self.buckets.place(scores)
            near = (scores >= self.buckets.next_edges.take(places, mode="wrap")).nonzero()[0]
            below = self.buckets.steps_below.take(places, mode="wrap")
            cells, scores = np.add(below, GAP * width, out=places), scores.take(near)
            cells[near] = self._of_negatives(self._walked(below.take(near).astype(np.intp), scores), scores)
        positives = positive.nonzero()[0]
        cells[positives] = cells.take(positives) % width + POSITIVE * width
        return cells

    def _walked(self, steps: Array, scores: Array) -> Array:
        """How many edges each score reaches, where it reaches the one after `steps`. Most reach few more."""
        unsure = np.arange(len(scores))
        for _ in range(_MOST_WALKED):
            if len(unsure) < 256:
                break
            reached = steps.take(unsure) + 1
            steps[unsure] = reached
            unsure = unsure.take((scores.take(unsure) >= self.lowest.take(reached, mode="clip")).nonzero()[0])
        steps[unsure] = ranks_among(self.lowest, scores.take(unsure))
        return steps

    def _of_negatives(self, steps: Array, scores: Array) -> Array:
        """The cells of negatives with these scores, which reach so many edges."""
        in_gap = (steps == 0) | (scores > self.tops.take(steps - 1)) if len(self.tops) else True
        cells: Array = steps + in_gap * (GAP * (len(self.tops) + 1))
        return cells


class Lookup(NamedTuple):
    """A staircase, and what finds any row's cell of it."""

    steps: Steps
    edges: Edges

    @staticmethod
    def of(tally: ScoreTally, ranking: Ranking, *, exact: bool = True) -> "Lookup":
        steps, entries, counts = ranking.whole(), tally.step_entries(), tally.sample.row_counts()
        if not exact and (kept := _kept(len(entries))) is not None:
            steps, entries = thinned(steps), entries[kept]
        tops = tally.codec.scores(tally.keys.take(entries))
        lowest = tops if tally.floors is None else tally.floors[entries]
        return Lookup(Steps(*steps[:3]), Edges.of(lowest, tops, len(tally) if counts is None else counts.sum()))

    @property
    def blurred(self) -> Array:
        """For each place in `steps`, whether its rows' order is unknown."""
        return np.pad(self.edges.lowest < self.edges.tops, 1)

    def cells(self, positive: Array, scores: Array, first: int) -> Array:
        """The cells of a stretch of rows that begins at `first`. The arrays have a row for each of some classes."""
        return self.edges.cells(positive.ravel(), scores.ravel())


class Placed(NamedTuple):
    """Stands for a Lookup where making the tally has already shown each row's cell, as a stack's sort does."""

    steps: Steps
    places: Array

    @staticmethod
    def of(tally: ScoreTally, ranking: Ranking) -> "Placed":
        steps, places = ranking.whole(), np.empty(len(tally), np.int32)
        numbers = np.arange(3 * steps.tp[..., 1:].size, dtype=np.int32).reshape(1, 3, len(steps.tp), -1)
        places[tally.order] = steps.by_entry(numbers).ravel()
        return Placed(Steps(*steps[:3]), places)

    def cells(self, positive: Array, scores: Array, first: int) -> Array:
        """As `Lookup.cells`, for all the stack's classes."""
        return self.places.reshape(len(scores), -1)[:, first : first + scores.shape[1]].astype(np.intp).ravel()

    def within(self, part: slice, classes: int) -> "Placed":
        """For only some of the classes that it holds."""
        return self._replace(places=self.places.reshape(classes, -1)[part])

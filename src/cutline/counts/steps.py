"""The ROC curve as a staircase with one step for each distinct score of the positives.

Negatives that lie between two such scores are all alike to a ranking metric, so they share one gap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cutline.counts.arrays import Array, in_parallel, run_starts
from cutline.counts.keys import labels_of

R = TypeVar("R")
TIED, POSITIVE, GAP = range(3)


class Steps(NamedTuple):
    """A stretch of the staircase by rising score. Its first and last places mark its ends and hold no positives.

    Leading axes, if any, are resamples or the slices of a stack.
    """

    tp: Array
    """The positives at or above each step's score."""
    fp: Array
    """The negatives at or above it."""
    fp_above: Array
    """The negatives strictly above it."""

    lengths: Array | None = None
    """How many of the tally's entries lie in each of `cells`, where those are no counts of single rows."""

    @property
    def positives(self) -> Array:
        return self.tp[..., :-1] - self.tp[..., 1:]

    def cells(self) -> Array:
        """Three rows of weights: the negatives tied with each step, its positives, and the gap above it."""
        return np.array([self.cell(kind) for kind in (TIED, POSITIVE, GAP)])

    def cell(self, kind: int) -> Array:
        """One row of `cells`."""
        if kind == POSITIVE:
            return self.positives
        above = self.fp_above[..., :-1]
        return self.fp[..., :-1] - above if kind == TIED else above - self.fp[..., 1:]

    @property
    def may_tie(self) -> bool:
        """Whether a negative may have a positive's score."""
        return self.fp is not self.fp_above

    def by_entry(self, tables: Array) -> Array:
        """A row for each of the tally's entries, of its cell's value in each of the tables, which are like `cells`."""
        kinds = (TIED, POSITIVE, GAP) if self.may_tie else (POSITIVE, GAP)
        repeats = np.empty((*self.tp.shape[:-1], self.tp.shape[-1] - 1, len(kinds)), np.intp)
        in_order = np.empty((*repeats.shape, len(tables)), tables.dtype)
        for place, kind in enumerate(kinds):
            repeats[..., place] = self.cell(kind) if self.lengths is None else self.lengths[kind]
            for column, table in enumerate(tables):
                in_order[..., place, column] = table[kind]
        return np.repeat(in_order.reshape(repeats.size, -1), repeats.ravel(), axis=0)

    @classmethod
    def from_cells(cls, cells: Any) -> "Steps":
        """The tied cells may be None, for none."""
        tied, positives, gaps = cells
        tp, fp = _from_the_top(positives), _from_the_top(gaps if tied is None else tied + gaps)
        if tied is None:
            return cls(tp, fp, fp)
        fp_above = fp.copy()
        fp_above[..., :-1] -= tied
        return cls(tp, fp, fp_above)

    def corners(self) -> "Steps":
        """The same ROC curve with each straight rise as one step."""
        keep = np.ones(len(self.tp), bool)
        keep[2:-1] = self.fp[1:-2] != self.fp_above[2:-1]
        kept = keep.nonzero()[0]
        return Steps(self.tp[kept], self.fp[kept], self.fp_above[kept])


def steps_of(keys: Array, weights: Array | None, tp_beyond: float, fp_beyond: float, *, by_entry: bool) -> Steps:
    """The steps within some ascending keys, given the weight of each class beyond the last of them."""
    positive, start, first, rank = _step_places(keys)
    if weights is None:
        count = rank[-1]
        tp = (tp_beyond + count) - rank
        fp_above = (fp_beyond + len(keys) - count) - (first - rank)
        fp = fp_above if start is first else fp_above + (first - start)
    else:
        positive_weights = weights * positive
        tp = _from_the_top(positive_weights, tp_beyond).take(first)
        negatives = _from_the_top(weights - positive_weights, fp_beyond)
        fp_above = negatives.take(first)
        fp = fp_above if start is first else negatives.take(start)
    if weights is None or not by_entry:
        return Steps(tp, fp, fp_above)
    own_entries = np.diff(rank)
    lengths = np.array([(first - start)[:-1], own_entries, start[1:] - first[:-1] - own_entries])
    return Steps(tp, fp, fp_above, lengths)


def stacked_steps(keys: Array, weights: Array | None, slice_ends: Array) -> Steps:
    """A row of steps for each slice, whose keys ascend within it. Empty steps at the top make the rows equally long."""
    opens = np.empty(len(keys), bool)
    np.not_equal(keys[1:] | 1, keys[:-1] | 1, out=opens[1:])
    opens[slice_ends[:-1]] = True
    # The scores' ranks ascend through the whole stack, and no two slices share one.
    ranks = opens.cumsum(dtype=np.int32)
    ranks <<= 1
    ranks |= labels_of(keys)
    _, start, first, rank = _step_places(ranks)
    before = first[1:-1].searchsorted(slice_ends)
    counts = np.diff(before)
    width = counts.max() + 1
    edges = np.repeat(slice_ends[1:], 3 * width).reshape(-1, 3)
    edges[::width] = slice_ends[:-1, None]
    places = np.arange(1, before[-1] + 1) + np.repeat(np.arange(len(counts)) * width - before[:-1], counts)
    for kind, edge in enumerate((start[1:-1], first[1:-1], first[1:-1] + np.diff(rank[1:]))):
        edges[places, kind] = edge
    flat = edges.ravel()
    lengths = np.append(flat[1:], len(keys)) - flat
    # For an empty stretch, reduceat gives the element there rather than 0.
    cells = lengths if weights is None else np.add.reduceat(np.append(weights, 0), flat) * (lengths > 0)
    tied, positives, gaps = cells.reshape(-1, width, 3).transpose(2, 0, 1)
    steps = Steps.from_cells((None if start is first else tied, positives, gaps))
    return steps._replace(lengths=lengths.reshape(-1, width, 3).transpose(2, 0, 1))


def _step_places(keys: Array) -> tuple[Array, Array, Array, Array]:
    """The labels, and for each step: its first entry, its first positive, and the positives before that.

    The last three also mark the two ends. The first entry and the first positive are one array where no step has ties.
    """
    positive = labels_of(keys)
    first = positive.nonzero()[0]
    count, rank = len(first), np.arange(-1, len(first) + 1)
    rank[0] = 0
    if 8 * count > len(keys) > 1 and (keys[1:] ^ keys[:-1]).view(f"u{keys.itemsize}").min() > 1:
        # No two entries share a score, which one pass shows sooner than a look at each positive's neighbours.
        first = _framed(first, len(keys))
        return positive, first, first, rank
    step_keys = keys.take(first)
    if (step_keys[1:] == step_keys[:-1]).any():
        distinct = run_starts(step_keys)
        first, step_keys, rank = first.take(distinct), step_keys.take(distinct), _framed(distinct, count)
    tied = (keys.take(first - 1) == step_keys - 1).nonzero()[0]
    start = first = _framed(first, len(keys))
    if len(tied):
        start = first.copy()
        start[tied + 1] = _run_beginnings(keys, first.take(tied + 1) - 1)
    return positive, start, first, rank


def _framed(places: Array, end: int) -> Array:
    framed = np.empty(len(places) + 2, places.dtype)
    framed[0], framed[1:-1], framed[-1] = 0, places, end
    return framed


def _run_beginnings(keys: Array, lasts: Array) -> Array:
    # Most runs are one key long, and a look at the neighbour is much cheaper than a search.
    last_keys = keys.take(lasts)
    longer = (keys.take(lasts - 1) == last_keys).nonzero()[0]
    lasts[longer] = keys.searchsorted(last_keys.take(longer))
    return lasts


def _from_the_top(weights: Array, beyond: float = 0.0) -> Array:
    """The sum from each place to the end, and then the empty sum."""
    sums = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1), weights.dtype)
    np.cumsum(weights[..., ::-1], axis=-1, out=sums[..., -2::-1])
    return np.add(sums, beyond, dtype=np.float64)


@dataclass(frozen=True)
class Ranking:
    """The whole staircase, in pieces that can be worked on side by side."""

    piece: Callable[[int], Steps]
    piece_count: int
    positives: Any
    negatives: Any

    @classmethod
    def of(cls, pieces: Sequence[Steps]) -> "Ranking":
        return cls(pieces.__getitem__, len(pieces), pieces[0].tp[..., 0][()], pieces[0].fp[..., 0][()])

    def map(self, work: Callable[[Steps], R]) -> list[R]:
        if self.piece_count == 1:
            return [work(self.piece(0))]
        return in_parallel(lambda index: work(self.piece(index)), range(self.piece_count))

    def whole(self) -> Steps:
        pieces = self.map(lambda steps: steps)
        if len(pieces) == 1:
            return pieces[0]
        tp, fp, fp_above = (
            np.concatenate([parts[0][:1], *(part[1:-1] for part in parts), parts[-1][-1:]])
            for parts in zip(*(piece[:3] for piece in pieces), strict=True)
        )
        return Steps(tp, fp, fp_above)

    def hull(self) -> tuple[Array, Array]:
        """The corners of the ROC curve's upper convex hull as (fp, tp), from flagging all to flagging none."""

        def corners(steps: Steps) -> tuple[Array, Array]:
            kept = _thinned(steps.fp, steps.tp, 256)
            return steps.fp[kept], steps.tp[kept]

        pieces = self.map(corners)
        # With weights, two pieces can disagree by a rounding error where they meet, and the hull needs them in order.
        fp, tp = (
            np.minimum.accumulate(np.concatenate([first, *(part[1:] for part in rest)]))
            for first, *rest in zip(*pieces, strict=True)
        )
        kept = convex_corners(fp, tp)
        return fp[kept], tp[kept]


def _thinned(x: Array, y: Array, enough: int) -> Array:
    """Drops, all at once and repeatedly, the points that lie under the line between their neighbours."""
    keep = np.ones(len(x), bool)
    keep[1:-1] = x[1:-1] != x[:-2]
    kept = keep.nonzero()[0]
    while len(kept) > enough:
        dx, dy = np.diff(x.take(kept)), np.diff(y.take(kept)) / (y[0] or 1)
        keep = np.ones(len(kept), bool)
        keep[1:-1] = dy[1:] * dx[:-1] >= dy[:-1] * dx[1:]
        before, kept = len(kept), kept.take(keep.nonzero()[0])
        if 10 * len(kept) > 9 * before:
            break
    return kept


def convex_corners(x: Array, y: Array) -> Array:
    """Which points are on the upper convex hull, for points along which both coordinates fall."""
    kept = _thinned(x, y, 64)
    xs, ys = x[kept].tolist(), (y[kept] / (y[0] or 1)).tolist()
    stack: list[int] = []
    for index, (px, py) in enumerate(zip(xs, ys, strict=True)):
        while len(stack) > 1:
            a, b = stack[-2:]
            if (py - ys[b]) * (xs[b] - xs[a]) > (ys[b] - ys[a]) * (px - xs[b]):
                break
            stack.pop()
        stack.append(index)
    return kept.take(stack)

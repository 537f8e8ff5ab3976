"""The two passes that tally more rows than fit in memory. Every partial result here adds.

The first picks edges: each distinct score of the positives where those fit, or else a sample of them. The second
counts the rows at and between the edges, with each gap's lowest and highest score. A gap then holds negatives alone,
so AUC, average precision and the best thresholds are exact; with sampled edges, the gaps bound the error.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, in_parallel, run_starts, value_range
from cutline.counts.keys import with_codec
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.calibration import LossSums, loss_sums

MOST_EXACT_EDGES = 1 << 22
# A gap then holds about two in this many of the positives, which keeps the AUC's bounds under 4e-6 apart.
MOST_SAMPLED_EDGES = 1 << 19
_ALL_SAMPLED_EDGES = 1 << 24
# Edges among the negatives, for the shape of the curves and a good start for the calibration fit.
_MOST_SHAPING_EDGES = 1 << 15


class Budget(NamedTuple):
    exact: int
    sampled: int
    shaping: int

    @staticmethod
    def shared_by(tallies: int) -> "Budget":
        sampled = min(MOST_SAMPLED_EDGES, max(_ALL_SAMPLED_EDGES // tallies, 1024))
        return Budget(max(MOST_EXACT_EDGES // tallies, sampled), sampled, min(_MOST_SHAPING_EDGES, sampled // 4))


@dataclass(frozen=True, eq=False)
class Lottery:
    """The scores with the lowest random tickets. Any order of adding gives a fair sample."""

    scores: Array
    tickets: Array
    size: int

    def __add__(self, other: "Lottery") -> "Lottery":
        scores, tickets = np.concatenate([self.scores, other.scores]), np.concatenate([self.tickets, other.tickets])
        return Lottery(scores, tickets, self.size).trimmed()

    def trimmed(self) -> "Lottery":
        if len(self.tickets) <= self.size:
            return self
        kept = self.tickets.argpartition(self.size)[: self.size]
        return Lottery(self.scores[kept], self.tickets[kept], self.size)


@dataclass(frozen=True, eq=False)
class Distinct:
    """Distinct scores, or None once there are too many."""

    scores: Array | None
    most: int

    @staticmethod
    def of(scores: Array, most: int) -> "Distinct":
        ordered = np.sort(scores)
        starts = run_starts(ordered)
        return Distinct(ordered[starts] if len(starts) <= most else None, most)

    def __add__(self, other: "Distinct") -> "Distinct":
        if self.scores is None or other.scores is None:
            return Distinct(None, self.most)
        return Distinct.of(np.concatenate([self.scores, other.scores]), self.most)


class Candidates(NamedTuple):
    exact: Distinct
    sampled: Lottery
    shaping: Lottery

    def edges(self) -> Array:
        return with_edges(self.sampled.scores if self.exact.scores is None else self.exact.scores, self.shaping.scores)


def with_edges(edges: Array, more: Any) -> Array:
    ordered = np.sort(np.concatenate([edges, np.asarray(more, edges.dtype)]))
    return ordered.take(run_starts(ordered))


def scores_of(rows: Rows) -> Array:
    return np.asarray(rows.predicted, np.float32) if rows.scores is None else rows.scores


def candidates(rows: Rows, budget: Budget) -> Candidates:
    scores, places = scores_of(rows), rows.truth.nonzero()[0]
    positives = scores.take(places)
    # Seeded by the batch itself, so that a retried batch gives the same answer and two batches do not.
    random = np.random.default_rng([len(scores), *np.frombuffer(scores[:16].tobytes(), np.uint32).tolist()])
    tickets = random.standard_exponential(len(places))
    if rows.sample.weights is not None:
        tickets /= rows.sample.weights.take(places)
    spread = scores[:: max(1, len(scores) // budget.shaping)]
    shaping = Lottery(spread.copy(), random.random(len(spread)) * len(spread) / len(scores), budget.shaping)
    return Candidates(
        Distinct.of(positives, budget.exact), Lottery(positives, tickets, budget.sampled).trimmed(), shaping
    )


@dataclass(frozen=True, eq=False)
class Bins:
    """Bin 2i is the gap below edge i, and bin 2i + 1 is that edge. Only bins that hold rows are listed."""

    places: Array
    sums: Array
    """Rows of positive and negative weight and then, with sampling weights, of their squares."""
    lowest: Array
    highest: Array

    def __add__(self, other: "Bins") -> "Bins":
        filled = np.zeros(max(self.places[-1], other.places[-1]) + 1, bool)
        filled[self.places] = filled[other.places] = True
        places = filled.nonzero()[0]
        slot = np.empty(len(filled), np.intp)
        slot[places] = np.arange(len(places))
        ours, theirs = slot.take(self.places), slot.take(other.places)
        sums = np.zeros((len(self.sums), len(places)))
        lowest, highest = (np.empty(len(places), self.lowest.dtype) for _ in range(2))

        def combine(job: tuple[Array, Array, Array, np.ufunc]) -> None:
            out, own, others, operation = job
            if operation is not np.add:
                out[theirs] = others
            out[ours] = own
            operation.at(out, theirs, others)

        jobs: list[Any] = [(*rows, np.add) for rows in zip(sums, self.sums, other.sums, strict=True)]
        in_parallel(
            combine,
            [
                *jobs,
                (lowest, self.lowest, other.lowest, np.minimum),
                (highest, self.highest, other.highest, np.maximum),
            ],
        )
        return Bins(places, sums, lowest, highest)

    def tally(self, scale: Scale, like: Sample) -> ScoreTally:
        # Negatives first at each score, as a tally orders them.
        weights = self.sums[1::-1].T.ravel()
        kept = weights.nonzero()[0]
        scores, positive = self.highest.take(kept >> 1), (kept & 1).astype(bool)
        codec, keys = with_codec(scores, *value_range(scores), lambda codec: codec.pack(scores, positive))
        row_weights = self.sums[:1:-1].T.ravel().take(kept) / weights.take(kept) if len(self.sums) > 2 else None
        return ScoreTally(
            keys,
            codec,
            scale,
            replace(like, weights=weights.take(kept), row_weights=row_weights),
            self.lowest.take(kept >> 1),
        )


class Binned(NamedTuple):
    bins: Bins
    rows: int
    losses: LossSums | None


def binned(rows: Rows, edges: Array, *, with_losses: bool) -> Binned:
    tally = rows.tally()

    def runs(part: slice) -> tuple[Array, ...]:
        scores = tally.codec.scores(tally.keys[part])
        # Only the edges in this block's range, which stay in cache.
        first, last = edges.searchsorted(scores[[0, -1]])
        near = edges[first : last + 1]
        below = near.searchsorted(scores)
        places = 2 * below + (near.take(below, mode="clip") == scores if len(near) else 0)
        starts = run_starts(places)
        return starts + part.start, places.take(starts) + 2 * first

    starts, places = map(np.concatenate, zip(*in_parallel(runs, tally.blocks), strict=True))
    # A gap may run on from one block into the next.
    distinct = run_starts(places)
    starts, places = starts.take(distinct), places.take(distinct)
    sums = tally.between(starts)[:, 1:]
    if tally.sample.row_weights is not None:
        sums = np.vstack([sums, tally.between(starts, tally.sample.row_weights)[:, 1:]])
    lowest, highest = (
        tally.codec.scores(tally.keys.take(ends)) for ends in (starts, np.append(starts[1:], len(tally)) - 1)
    )
    return Binned(Bins(places, sums, lowest, highest), rows.count, tally.total(loss_sums) if with_losses else None)


def scores_within(rows: Rows, lows: Array, highs: Array) -> Distinct:
    """The distinct scores in any of the rising ranges."""
    scores = scores_of(rows)
    scores = scores[(scores >= lows[0]) & (scores <= highs[-1])]
    return Distinct.of(scores[scores <= highs.take(lows.searchsorted(scores, "right") - 1)], 2 * MOST_EXACT_EDGES)

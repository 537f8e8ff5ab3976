"""A tally's ranking statistics with their variances, and tables that give any row's influence on them."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, add_all, per_group, plain, scatter, spaced_ranks, sum_in_parallel
from cutline.counts.keys import labels_of, ranks_among
from cutline.counts.steps import GAP, POSITIVE, TIED, Ranking, Steps
from cutline.counts.tally import ScoreTally
from cutline.metrics.ranking import STATISTICS, average_precision_bias
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.influence import Moments, Statistic, means, moments, table_moments

_ENOUGH_STEPS = 8192
_SMALLEST = 2.0**-16


def statistic_names(max_fpr: float | None) -> list[str]:
    return [name for name in STATISTICS if max_fpr is not None or name != "mean_recall"]


def measure_ranking(
    tally: ScoreTally, ranking: Ranking, cells: Cells, max_fpr: float | None
) -> tuple[dict[str, Statistic], Array | None]:
    """Each ranking statistic with its variance and, where the sample is followed, each row's influence on them."""
    names, sample = statistic_names(max_fpr), tally.sample
    values = {name: plain(STATISTICS[name][0](ranking, max_fpr)) for name in names}
    if not np.any(has_both := _has_both_classes(ranking)):
        return {name: Statistic(value) for name, value in values.items()}, None
    by_row = np.empty((len(tally), len(names))) if sample.followed else None
    with np.errstate(all="ignore"):
        influences = [STATISTICS[name][1](ranking, value, max_fpr) for name, value in values.items()]
        # DeLong's variances divide by one less than each class's size.
        corrections = np.where(cells.rows > 1 + 1e-9, np.sqrt(cells.rows / (cells.rows - 1)), 1.0)
        scales = per_group(corrections[[1, 0, 1]] * (tally.positives + tally.negatives))

        def of_piece(index: int) -> Moments:
            steps, part, tables = ranking.piece(index), tally.blocks[index], [of(index) for of in influences]
            scaled = np.empty((3, len(names), *tables[0][GAP].shape))
            kinds = (TIED, POSITIVE, GAP) if steps.may_tie else (POSITIVE, GAP)
            for kind, place in product(kinds, range(len(names))):
                np.multiply(tables[place][kind], scales[kind], out=scaled[kind, place])
            by_cell = sample.row_weights is None and sample.units is None
            if by_row is not None or not by_cell:
                by_entry = steps.by_entry(np.moveaxis(scaled, 1, -1))
                if by_row is not None and tally.order is not None:
                    scatter(by_entry, tally.order[part], by_row)
            if not by_cell:
                return moments(np.ascontiguousarray(by_entry.T), sample.take(part), labels_of(tally.keys[part]))
            return add_all(table_moments(scaled[kind], steps.cell(kind)) for kind in kinds)

        spreads = means(sum_in_parallel(of_piece, range(ranking.piece_count)), sample)
        bias, unopposed = average_precision_bias(ranking, tally.positives / cells.rows[0], cells.stray_weights[1])
    statistics = {
        name: Statistic(values[name], plain(np.where(has_both, spread.variance, np.nan)), spread.by_unit)
        for name, spread in zip(names, spreads, strict=True)
    }
    bias, unopposed = (np.where(has_both, each, 0.0)[()] for each in (bias, unopposed))
    statistics["average_precision"] = statistics["average_precision"]._replace(error_sizes=(0.0, unopposed), bias=bias)
    return statistics, by_row


def _has_both_classes(ranking: Ranking) -> Any:
    return (ranking.positives > 0) & (ranking.negatives > 0)


def influence_table(steps: Steps, name: str, value: Any) -> Array:
    """A statistic's influence values in the form of `Steps.cells`, per unit of weight. Zeros where it has no spread."""
    ranking = Ranking.of([steps])
    with np.errstate(all="ignore"):
        table = np.array(STATISTICS[name][1](ranking, value, None)(0))
    has_both = _has_both_classes(ranking)
    return table if np.all(has_both) else np.where(per_group(has_both), table, 0.0)


def thinned(steps: Steps) -> Steps:
    """A long staircase with a few thousand of its steps, which is ample for a variance."""
    if steps.tp.ndim > 1 or len(steps.tp) <= 2 * _ENOUGH_STEPS + 2:
        return steps
    kept = spaced_ranks(len(steps.tp) - 2, _ENOUGH_STEPS)
    places = np.concatenate([[0], kept + 1, [-1]])
    return Steps(
        steps.tp[places], steps.fp[places], steps.fp_above[places], None if steps.keys is None else steps.keys[kept]
    )


class Buckets(NamedTuple):
    """A short cut for most scores: a table over their logarithms, with the gap that a whole bucket lies in, or -1."""

    origin: float
    scale: float
    shift: int
    gaps: Array

    @staticmethod
    def of(edges: Array, tops: Array) -> "Buckets | None":
        span = float(tops[-1]) - float(edges[0]) if len(edges) else 0.0
        if not 1e-30 < span < 1e30:
            return None
        buckets = Buckets(float(edges[0]), 1 / span, 23 - min(max(len(edges).bit_length() + 1, 8), 13), edges[:0])
        size = int(buckets.place(np.array([np.inf]))[0]) + 1
        opened, closing = (np.bincount(buckets.place(ends), minlength=size) for ends in (edges, tops))
        steps = opened.cumsum()
        clear = steps == closing.cumsum() - closing
        return buckets._replace(gaps=np.where(clear, steps + GAP * (len(edges) + 1), -1).astype(np.int32))

    def place(self, scores: Array) -> Array:
        """A float's leading bits rise with it, on about a log scale. Scores under the first edge get bucket 0."""
        with np.errstate(over="ignore"):
            scaled = np.subtract(scores, self.origin, dtype=np.float64)
            scaled *= self.scale
            scaled += 1.5 * _SMALLEST
            bits = scaled.astype(np.float32).clip(_SMALLEST, 2).view(np.int32)
        bits -= np.float32(_SMALLEST).view(np.int32)
        return np.right_shift(bits, self.shift, dtype=np.intp)


class Lookup(NamedTuple):
    """Finds the cell of the staircase that any row falls in."""

    edges: Array
    tops: Array
    """Each step's highest score, which only a streamed tally has above its edge."""
    steps: Steps
    buckets: Buckets | None

    @staticmethod
    def of(tally: ScoreTally, ranking: Ranking, *, exact: bool = True) -> "Lookup":
        steps = ranking.whole() if exact else thinned(ranking.whole())
        assert steps.keys is not None
        tops = tally.codec.scores(steps.keys)
        edges = tops if tally.floors is None else tally.floors[tally.keys.searchsorted(steps.keys)]
        return Lookup(edges, tops, Steps(*steps[:3]), Buckets.of(edges, tops) if len(tally) > 8192 else None)

    @property
    def blurred(self) -> Array:
        """For each place in `steps`, whether its rows' order is unknown."""
        return np.pad(self.edges < self.tops, 1)

    def cells(self, positive: Array, scores: Array) -> Array:
        """Places in a flattened table of three rows."""
        if self.buckets is None:
            return self._searched(positive, scores)
        cells = self.buckets.gaps.take(self.buckets.place(scores), mode="wrap").astype(np.intp)
        near = ((cells < 0) | positive).nonzero()[0]
        cells[near] = self._searched(positive.take(near), scores.take(near))
        return cells

    def _searched(self, positive: Array, scores: Array) -> Array:
        step, width = ranks_among(self.edges, scores), len(self.edges) + 1
        if not len(self.edges):
            return step + GAP * width
        kind = GAP - GAP * (scores <= self.tops.take(step - 1)).view(np.int8)
        kind[step == 0] = GAP
        kind[positive] = POSITIVE
        places: Array = step + kind * np.intp(width)
        return places


class Placed(NamedTuple):
    """Stands for a Lookup in a stack, whose sort has already shown the cell of each of its rows."""

    steps: Steps
    places: Array

    @staticmethod
    def of(tally: ScoreTally, ranking: Ranking) -> "Placed":
        steps, places = ranking.whole(), np.empty(len(tally), np.int32)
        assert steps.lengths is not None
        places[tally.order] = steps.by_entry(np.arange(steps.lengths.size, dtype=np.int32).reshape(steps.lengths.shape))
        return Placed(Steps(*steps[:3]), places)

    def cells(self, positive: Array, scores: Array) -> Array:
        """As `Lookup.cells`, but only ever of all the stack's rows."""
        return self.places


def classes_overlap(tally: ScoreTally, ranking: Ranking) -> bool:
    """Whether some negative outranks a positive, and some positive outranks a negative."""

    def crossings(steps: Steps) -> tuple[bool, bool]:
        filled = (steps.positives > 0).nonzero()[0]
        if not len(filled):
            return False, False
        return bool(steps.fp_above[filled[0]] > 0), bool(steps.fp[filled[-1]] < tally.negatives * (1 - 1e-14))

    return all(map(any, zip(*ranking.map(crossings), strict=True)))

"""How many positives and negatives lie at each score. One sort makes it; all else is derived from it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import numpy as np

from cutline.counts.arrays import (
    BLOCK,
    Array,
    distinct,
    in_parallel,
    plain,
    run_starts,
    spaced_ranks,
    sum_in_parallel,
    value_range,
)
from cutline.counts.confusion import ConfusionCounts, mean_of
from cutline.counts.keys import Codec, LabelBits, labels_of, ordered_keys, sorted_keys, with_codec
from cutline.counts.lazy import lazy
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.steps import Ranking, Steps, stacked_steps, steps_of
from cutline.counts.ties import common_scores, counted_keys, hashed_rows

R = TypeVar("R")


class Entries(NamedTuple):
    """A stretch of a tally, by rising score."""

    positive: Array
    scores: Array
    sample: Sample
    scale: Scale


@dataclass(frozen=True, eq=False)
class ScoreTally:
    keys: Array
    codec: Codec
    scale: Scale
    sample: Sample
    floors: Array | None = None
    """A streamed tally puts all the rows between two edges at their highest score. This holds their lowest."""
    order: Array | None = None
    """The row that each entry came from, in a stack or where the sample is followed."""

    @staticmethod
    def build(
        positive: Array, scores: Array, scale: Scale, sample: Sample, ends: tuple[float, float] | None = None
    ) -> "ScoreTally":
        """Sorts rows into a tally. `ends` is any range that holds the scores, where one is already known."""
        keys_alone = sample.bare and not sample.followed
        common = common_scores(scores) if keys_alone else None
        if common is not None and (fewer := hashed_rows(scores, positive, common)):
            return ScoreTally.of_counts(*fewer, scale)
        low, high = ends or (value_range(scores) if len(scores) else (0, 0))
        if common is not None:
            codec, (keys, counts) = with_codec(scores, low, high, lambda codec: counted_keys(codec, scores, positive))
            return ScoreTally(keys, codec, scale, Sample(counts))
        if keys_alone:
            codec, keys = with_codec(scores, low, high, lambda codec: sorted_keys(codec, scores, positive))
            return ScoreTally(keys, codec, scale, sample)
        codec, (keys, order) = with_codec(scores, low, high, lambda codec: ordered_keys(codec, scores, positive))
        if sample.slices is not None:
            regrouped = sample.slices.take(order).argsort(kind="stable")
            keys, order = keys.take(regrouped), order.take(regrouped)
        kept = order if sample.followed or sample.slices is not None else None
        return ScoreTally(keys, codec, scale, sample.take(order), order=kept)

    def each_slice(self) -> Iterator["ScoreTally"]:
        """The tally of each slice of a stack."""
        for start, stop in pairwise(self.sample.slice_ends.tolist()):
            sample = replace(self.sample.subset(slice(start, stop)), slices=None, slice_count=0)
            yield ScoreTally(self.keys[start:stop], self.codec, self.scale, sample)

    def paired(self) -> "ScoreTally":
        """A followed tally with its rows as units, which another model's tally then shares."""
        if self.sample.clustered:
            return self
        return replace(self, sample=replace(self.sample, units=self.order, unit_count=len(self)))

    @staticmethod
    def of_counts(scores: Array, positive: Array, counts: Array, scale: Scale) -> "ScoreTally":
        return ScoreTally.build(positive, scores, scale, Sample(counts)).compact()

    def compact(self) -> "ScoreTally":
        """One entry for each key. Entries without clusters, costs or amounts lose nothing by it."""
        starts = run_starts(self.keys)
        if len(starts) == len(self) or (self.sample.bare and 2 * len(starts) > len(self)):
            return self
        codes = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self)))
        return replace(self, keys=self.keys[starts], sample=self.sample.pooled(codes, len(starts)))

    def with_row(self, positive: bool, top: bool, weight: float, like: "ScoreTally | None" = None) -> "ScoreTally":
        """A copy with one more row, at the highest or the lowest score of `like`, by default of this tally."""
        key = (self if like is None else like).keys[-1 if top else 0] >> 1 << 1 | positive
        place, sample = self.keys.searchsorted(key), self.sample
        weights = np.insert(sample.mass(len(self)).astype(np.float64, copy=False), place, weight)
        error_costs = (
            None if sample.error_costs is None else np.insert(sample.error_costs, place, sample.error_costs.mean())
        )
        row_weights = None if sample.row_weights is None else np.insert(sample.row_weights, place, weight)
        sample = Sample(
            weights, row_weights, error_costs=error_costs, weighted=sample.weighted, magnitude=sample.magnitude
        )
        return replace(self, keys=np.insert(self.keys, place, key), sample=sample)

    def __len__(self) -> int:
        return len(self.keys)

    def score(self, index: int) -> Any:
        return self.codec.scores(self.keys[index : index + 1 or None])[0].item()

    def index(self, cut: float) -> int:
        """The first entry whose score is at least `cut`."""
        if len(self) <= 16_384:
            return int(np.count_nonzero(self.codec.scores(self.keys) < cut))
        return bisect_left(range(len(self)), cut, key=self.score)

    @property
    def has_probabilities(self) -> bool:
        return self.scale.gives_probabilities(self.score(0), self.score(-1))

    @property
    def hides_positives(self) -> bool:
        """Whether any positive lies in a gap, with its exact score unknown."""
        return self.floors is not None and bool((self.labels() & (self.floors < self.codec.scores(self.keys))).any())

    @property
    def positives(self) -> Any:
        return plain(self._beyond[0][0])

    @property
    def negatives(self) -> Any:
        return plain(self._beyond[0][1])

    @property
    def score_range(self) -> Array:
        """The lowest and the highest score."""
        ends = np.array([0, len(self)]) if self.sample.slices is None else self.sample.slice_ends
        both = [self.lowest_scores(ends[:-1]), self.codec.scores(self.keys[ends[1:] - 1])]
        return np.reshape(both, (2, *self.sample.shape))

    @property
    def fingerprint(self) -> int:
        """A number that tells this tally from others, to seed its own random draws."""
        return crc32(self.keys[:: len(self) // 64 + 1].tobytes())

    def labels(self) -> Array:
        return labels_of(self.keys)

    def entries(self, part: slice = slice(None)) -> Entries:
        keys = self.keys[part]
        return Entries(labels_of(keys), self.codec.scores(keys), self.sample.take(part), self.scale)

    @lazy
    def blocks(self) -> list[slice]:
        """Stretches that never split a score."""
        if len(self) <= BLOCK or self.sample.slices is not None:
            return [slice(0, len(self))]
        inner = self.keys.searchsorted(self.keys[BLOCK::BLOCK] >> 1 << 1).tolist()
        return [slice(start, stop) for start, stop in pairwise(sorted({0, *inner, len(self)}))]

    def total(self, work: Callable[[Entries], R]) -> R:
        """The sum of `work` over all entries."""
        return sum_in_parallel(lambda part: work(self.entries(part)), self.blocks)

    @lazy
    def _beyond(self) -> list[tuple[float, float]]:
        """The positives and negatives from each block's start upwards."""
        if self.sample.slices is not None:
            positive = self.labels()
            positives, negatives = (self.sample.sums(side, self.sample.weights) for side in (positive, ~positive))
            return [(positives, negatives), (0.0, 0.0)]
        if self.sample.weights is None and len(self) <= BLOCK:
            positives = float(np.count_nonzero(self.labels()))
            return [(positives, len(self) - positives), (0.0, 0.0)]
        by_block = self.between(np.array([part.start for part in self.blocks[1:]], np.intp))
        return [*zip(*by_block[:, ::-1].cumsum(axis=1)[:, ::-1].tolist(), strict=True), (0.0, 0.0)]

    @lazy
    def _label_bits(self) -> LabelBits:
        return LabelBits.of(self.keys)

    def _steps(self, index: int, *, by_entry: bool = False) -> Steps:
        part, weights = self.blocks[index], self.sample.weights
        if self.sample.slices is not None:
            return stacked_steps(self.keys, weights, self.sample.slice_ends)
        part_weights = None if weights is None else weights[part]
        return steps_of(self.keys[part], part_weights, *self._beyond[index + 1], by_entry=by_entry)

    def passing_ranking(self) -> Ranking:
        """A ranking for one use: each piece is made, used and dropped while it is still in cache."""
        return Ranking(self._steps, len(self.blocks), self.positives, self.negatives)

    def ranking(self) -> Ranking:
        by_entry = self.sample.row_weights is not None or self.sample.units is not None or self.sample.followed
        assert self._beyond
        return Ranking.of(in_parallel(lambda index: self._steps(index, by_entry=by_entry), range(len(self.blocks))))

    def between(self, starts: Array, per_row: Array | None = None) -> Array:
        """Rows of positive and negative weight: below the first of the rising `starts`, then from each to the next.

        With `per_row`, each entry's weight is first multiplied by its value there.
        """
        weights = self.sample.weights
        if weights is None and per_row is None:
            ends = np.concatenate([[0], starts, [len(self)]])
            before = self._label_bits.positives_before(ends)
            sums = np.empty((2, len(starts) + 1))
            np.subtract(before[1:], before[:-1], out=sums[0])
            np.subtract(ends[1:] - ends[:-1], sums[0], out=sums[1])
            return sums

        def count(part: slice) -> tuple[int, Array]:
            low, high = starts.searchsorted([part.start + 1, part.stop])
            cuts = np.concatenate([[0], starts[low:high] - part.start])
            positive = labels_of(self.keys[part])
            mass = None if weights is None else weights[part]
            if per_row is not None:
                mass = per_row[part] if mass is None else mass * per_row[part]
            lengths = np.append(cuts[1:], len(positive)) - cuts
            # For an empty stretch, reduceat gives the element there rather than 0.
            return low, np.array([np.add.reduceat(mass * side, cuts) for side in (positive, ~positive)]) * (lengths > 0)

        sums = np.zeros((2, len(starts) + 1))
        for low, counts in in_parallel(count, self.blocks):
            sums[:, low : low + counts.shape[1]] += counts
        return sums

    def counts_from(self, starts: Array) -> ConfusionCounts:
        """The confusion counts when the entries from each of the rising `starts` upwards are flagged."""
        if self.sample.weights is None and not self.sample.has_row_figures:
            fn = self._label_bits.positives_before(starts).astype(np.float64)
            tn = starts - fn
            return ConfusionCounts(tp=self.positives - fn, fp=self.negatives - tn, fn=fn, tn=tn)
        figures = self.sample.error_costs, self.sample.amounts
        totals = (None if per_row is None else self.between(starts, per_row) for per_row in figures)
        return accumulated(self.between(starts), *totals)

    def counts_at(self, start: int) -> ConfusionCounts:
        if start == len(self) and not self.sample.has_row_figures:
            return ConfusionCounts.of(np.array([0, 0, self.positives, self.negatives]))
        if self.sample.weights is not None or self.sample.has_row_figures or len(self) > BLOCK:
            return self.counts_from(np.array([start])).pick(0)
        tp = np.float64(np.count_nonzero(labels_of(self.keys[start:])))
        fp = len(self) - start - tp
        return ConfusionCounts(tp=tp, fp=fp, fn=self.positives - tp, tn=self.negatives - fp)

    def at(self, threshold: float | None) -> ConfusionCounts:
        return self.counts_at(self.index(self.scale.cut(threshold)))

    def score_starts(self) -> Array:
        """The first entry of each distinct score, then the end, where nothing is flagged."""
        return np.append(run_starts(self.keys >> 1), len(self))

    def sweep(self) -> tuple[Array, ConfusionCounts]:
        """Each distinct score, rising, and the counts when it is the lowest that is flagged."""
        starts = self.score_starts()[:-1]
        return self.lowest_scores(starts), self.counts_from(starts)

    def spaced_starts(self, most: int, around: Sequence[int] = ()) -> Array:
        """About `most` of `score_starts`, dense at both ends and near the entries `around`."""
        ranks = spaced_ranks(len(self), most, [min(index, len(self) - 1) for index in around])
        return distinct(np.append(self.keys.searchsorted(self.keys[ranks] >> 1 << 1), len(self)))

    def sketch(self, most: int) -> Entries:
        """About `most` scores that stand in for all: each takes the weight of its neighbours."""
        if len(self) <= 2 * most:
            return self.entries()
        starts = spaced_ranks(len(self), most)
        middles = (starts + np.append(starts[1:], len(self)) - 1) // 2
        weights = self.between(starts)[:, 1:].T.ravel()
        scores = np.repeat(self.codec.scores(self.keys[middles]) / 2 + self.lowest_scores(middles) / 2, 2)
        sample = Sample(weights, magnitude=self.sample.magnitude)
        return Entries(np.tile([True, False], len(starts)), scores, sample, self.scale)

    def step_entries(self) -> Array:
        """The first positive at each score that has any."""
        entries = self.labels().nonzero()[0]
        return entries[run_starts(self.keys.take(entries))]

    def gap_ends(self) -> Array:
        """Those of `score_starts` that do not merely split a stretch of negatives."""
        return self.starts_around(self.labels().nonzero()[0])

    def starts_around(self, entries: Array) -> Array:
        """Those of `score_starts` at and just above the scores of some entries, and at both ends."""
        entries = np.append(entries, len(self) - 1)
        lowest = self.keys.take(entries) >> 1 << 1
        firsts, ends = entries.copy(), entries + 1
        # Most scores are one entry long, and a look at the neighbour is much cheaper than a search.
        tied = self.keys.take(firsts - 1, mode="clip") >= lowest
        firsts[tied] = self.keys.searchsorted(lowest[tied])
        tied = self.keys.take(ends, mode="clip") <= lowest | 1
        ends[tied] = self.keys.searchsorted(lowest[tied] | 1, "right")
        return distinct(np.concatenate([[0], firsts, ends]))

    def lowest_scores(self, starts: Array) -> Array:
        return self.codec.scores(self.keys[starts]) if self.floors is None else self.floors[starts]


def accumulated(bins: Array, error_costs: Array | None = None, amounts: Array | None = None) -> ConfusionCounts:
    """Counts at each boundary between bins of rising score. The first axis of `bins` is positives, negatives."""

    def above(values: Array) -> Array:
        return np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]

    def below(values: Array) -> Array:
        return np.cumsum(values[..., :-1], axis=-1)

    # Each count is summed from its own end, so an empty cell is exactly 0 whatever the weights.
    (tp, fn), (fp, tn) = ((above(side), below(side)) for side in bins)
    counts = ConfusionCounts(tp=tp, fp=fp, fn=fn, tn=tn)
    if error_costs is not None:
        counts = counts.priced((mean_of(above(error_costs[1]), fp), mean_of(below(error_costs[0]), fn)))
    return counts if amounts is None else counts.worth(accumulated(amounts))

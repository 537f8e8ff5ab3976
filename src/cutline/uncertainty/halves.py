"""Resampling for steps that involve a search: split the data in two at random, many times.

A doubled random half varies just as a bootstrap resample does, and leaves the other half untouched to score on. The
units are dealt into a few hundred groups once, and each split then only adds up groups, so its cost does not grow
with the rows.
"""

from functools import cache
from zlib import crc32

import numpy as np

from cutline.counts.arrays import Array, in_parallel
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.keys import labels_of
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally, accumulated
from cutline.uncertainty.counted_rows import CountedRows

GROUPS = 128
SPLITS = 200
# Many groups that each have a search of their own share the time for resampling.
MANY_SEARCHES, _FEWER_SPLITS = 32, 80
_MOST_DEALT = 1 << 18


def _splits(random: np.random.Generator, splits: int, groups: int) -> Array:
    """For each split, 2 for the groups of one half and 0 for the others."""
    chosen = random.permuted(np.tile(np.arange(groups) % 2 * 2.0, (splits, 1)), axis=1)
    # Each split is also used the other way round, which cancels much of the noise in a mean over splits.
    chosen[splits // 2 :] = 2 - chosen[: splits // 2]
    return chosen


@cache
def _shared_splits() -> Array:
    """Searches that deal their rows into groups apart can share the splits of those."""
    return _splits(np.random.default_rng(2), _FEWER_SPLITS, GROUPS)


@cache
def _deck() -> Array:
    """A random group for each of many rows."""
    return np.random.default_rng(1).integers(GROUPS, size=2 * _MOST_DEALT, dtype=np.uint8)


class Halves:
    """Many random splits of a sample's units into two halves."""

    def __init__(self, sample: Sample, seed: int, searches: int = 1) -> None:
        splits = SPLITS if searches <= MANY_SEARCHES else _FEWER_SPLITS
        self._random = np.random.default_rng(seed)
        counted = sample.units is not None and not sample.clustered and sample.copies() is not None
        whole_units = sample.units is not None and not counted
        groups = min(GROUPS, sample.unit_count) if whole_units else GROUPS
        self._unit_groups = self._random.permutation(sample.unit_count) % groups if whole_units else None
        self._counted = CountedRows(sample, groups, self._random) if counted else None
        self._seed, self._one_of_many = seed, searches > MANY_SEARCHES and sample.bare
        self._chosen = _shared_splits() if self._one_of_many else _splits(self._random, splits, groups)
        self.others = (np.arange(splits) + splits // 2) % splits
        """For each split, the one whose half is the rest of the rows."""
        self.freedom = 1 / (1 / max(groups - 1, 1) + 2 / splits)
        """The degrees of freedom of a variance taken over the splits."""

    def counts(self, tally: ScoreTally, starts: Array) -> ConfusionCounts:
        """One half's doubled counts when flagging from each of `starts`. Axes: split, start."""
        # Dealing each row costs less than a binomial draw for each bin and group, where there are few rows to a bin.
        if self._one_of_many and len(tally) < min(8 * GROUPS * len(starts), _MOST_DEALT):
            return accumulated(self._chosen @ self._row_by_row(tally, starts))
        weights, figures = (self._counted.by_group if self._counted else self._by_group)(tally, starts)
        return accumulated(self._chosen @ weights, *(None if each is None else self._chosen @ each for each in figures))

    def _row_by_row(self, tally: ScoreTally, starts: Array) -> Array:
        """As `_by_group`, for single rows."""
        # With one stretch of the deck, the top rows of every search would share their groups.
        groups, bins = (
            _deck()[crc32(str(self._seed).encode(), tally.fingerprint) % _MOST_DEALT :][: len(tally)],
            len(starts) + 1,
        )
        places = (groups + ~tally.labels() * np.uint8(GROUPS)).astype(np.intp)
        places *= bins
        places += np.repeat(np.arange(bins), np.append(starts, len(tally)) - np.append(0, starts))
        return np.bincount(places, minlength=2 * GROUPS * bins).reshape(2, GROUPS, bins).astype(np.float64)

    def _by_group(self, tally: ScoreTally, starts: Array) -> tuple[Array, list[Array | None]]:
        """The weight, and any costs of errors and amounts, by class, group and bin."""
        sample, groups, bins = tally.sample, self._chosen.shape[1], len(starts) + 1
        if sample.units is None and not sample.has_row_figures:
            weights = rows = tally.between(starts)
            if sample.row_weights is not None:
                # Unequal rows in a bin act as fewer equal ones.
                squares = tally.between(starts, sample.row_weights / sample.magnitude)
                rows = np.divide(weights, squares, out=np.zeros_like(rows), where=squares > 0) * (
                    weights / sample.magnitude
                )
            rows = np.where(weights > 0, np.maximum(1, rows.round()), 0)
            dealt = self._random.multinomial(rows.astype(np.int64), np.full(groups, 1 / groups))
            return (dealt * (weights / np.maximum(rows, 1))[..., None]).transpose(0, 2, 1), []

        if self._unit_groups is not None and sample.units is not None:
            group = self._unit_groups[sample.units]
        else:
            group = self._random.integers(groups, size=len(tally))
        figures = sample.error_costs, sample.amounts

        def of_block(part: slice) -> tuple[slice, Array]:
            low, high = starts.searchsorted([part.start + 1, part.stop]).tolist()
            lengths, block = np.diff(starts[low:high], prepend=part.start, append=part.stop), sample.take(part)
            place = np.repeat(np.arange(len(lengths)) * (2 * groups), lengths)
            place += group[part]
            place += np.multiply(~labels_of(tally.keys[part]), groups, dtype=np.int16)
            masses = [block.weights] + [
                per_row[part] if block.weights is None else block.weights * per_row[part]
                for per_row in figures
                if per_row is not None
            ]
            return slice(low, high + 1), np.array(
                [np.bincount(place, mass, 2 * groups * len(lengths)) for mass in masses]
            )

        sums = np.zeros((1 + sum(per_row is not None for per_row in figures), bins, 2, groups))
        for in_bins, tables in in_parallel(of_block, tally.blocks):
            sums[:, in_bins] += tables.reshape(len(sums), -1, 2, groups)
        weights, *totals = np.ascontiguousarray(sums.transpose(0, 2, 3, 1))
        return weights, [None if per_row is None else totals.pop(0) for per_row in figures]

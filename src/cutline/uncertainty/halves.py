"""Resampling for steps that involve a search: split the data in two at random, many times.

A doubled random half varies just as a bootstrap resample does, and leaves the other half untouched to score on. The
units are dealt into a few hundred groups once, and each split then only adds up groups, so its cost does not grow
with the rows.
"""

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally, accumulated

GROUPS = 128
SPLITS = 200


class Halves:
    """Many random splits of a sample's units into two halves."""

    def __init__(self, sample: Sample, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        groups = GROUPS if sample.units is None else min(GROUPS, sample.unit_count)
        self._unit_groups = None if sample.units is None else self._random.permutation(sample.unit_count) % groups
        self._chosen = self._random.permuted(np.tile(np.arange(groups) % 2.0, (SPLITS, 1)), axis=1)
        # Each split is also used the other way round, which cancels much of the noise in a mean over splits.
        self._chosen[SPLITS // 2 :] = 1 - self._chosen[: SPLITS // 2]
        self.freedom = 1 / (1 / max(groups - 1, 1) + 2 / SPLITS)
        """The degrees of freedom of a variance taken over the splits."""

    def counts(self, tally: ScoreTally, starts: Array) -> tuple[ConfusionCounts, ConfusionCounts]:
        """Both halves' doubled counts when flagging from each of `starts`. Axes: split, start."""
        weights, figures = self._by_group(tally, starts)

        def half(chosen: Array) -> ConfusionCounts:
            return accumulated(2 * chosen @ weights, *(None if each is None else 2 * chosen @ each for each in figures))

        return half(self._chosen), half(1 - self._chosen)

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
        place = np.repeat(np.arange(bins), np.diff(starts, prepend=0, append=len(tally)))
        place += bins * (group + groups * ~tally.labels())

        def table(mass: Array | None) -> Array:
            return np.bincount(place, mass, 2 * groups * bins).reshape(2, groups, bins) * 1.0

        return table(sample.weights), [
            None if per_row is None else table(per_row if sample.weights is None else sample.weights * per_row)
            for per_row in (sample.error_costs, sample.amounts)
        ]

"""Deals the rows that counts stand for into random groups, without repeating them.

An entry of c rows is dealt in k lots. Each lot takes sqrt(c / k) rows to one random group, and the rest are spread
evenly. The groups' totals then have the mean and covariance of c rows dealt one by one, which is the case k = c.
"""

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally

# More lots make a total more nearly normal, which matters only where it is a sum over few entries.
_MOST_LOTS, _LOTS_IN_ALL = 256, 1 << 18


class CountedRows:
    """One deal of a paired sample's counted rows, which is the same for each model's tally of them."""

    def __init__(self, sample: Sample, groups: int, random: "np.random.Generator") -> None:
        copies = np.empty(sample.unit_count)
        copies[sample.units] = sample.copies()
        copies = copies.round().clip(1)
        lots = copies.clip(max=np.clip(_LOTS_IN_ALL // len(copies), 1, _MOST_LOTS)).astype(np.intp)
        share = 1 / np.sqrt(copies * lots)
        self._groups = groups
        self._spread_share = (1 - lots * share).clip(0) / groups
        self._lot_unit = np.repeat(np.arange(len(lots)), lots)
        self._lot_share = share[self._lot_unit]
        self._lot_group = random.permutation(len(self._lot_unit)) % groups

    def by_group(self, tally: ScoreTally, starts: Array) -> tuple[Array, list[Array | None]]:
        """The weight, and any costs of errors and amounts, by class, group and bin."""
        sample, bins = tally.sample, len(starts) + 1
        cells = np.empty(len(tally), np.intp)
        cells[sample.units] = starts.searchsorted(np.arange(len(tally)), "right") + bins * ~tally.labels()
        lot_places = cells[self._lot_unit] * self._groups + self._lot_group

        def totals(per_row: Array | float) -> Array:
            mass = np.empty(len(tally))
            mass[sample.units] = sample.mass(len(tally)) * per_row
            dealt = np.bincount(lot_places, mass[self._lot_unit] * self._lot_share, 2 * bins * self._groups)
            spread = np.bincount(cells, mass * self._spread_share, 2 * bins)
            return np.asarray(dealt.reshape(2, bins, -1).transpose(0, 2, 1) + spread.reshape(2, 1, bins))

        return totals(1.0), [None if each is None else totals(each) for each in (sample.error_costs, sample.amounts)]

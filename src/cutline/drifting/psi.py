"""The population stability index, with an interval that allows for its upward bias."""

import math
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.drifting.profile import Histogram
from cutline.uncertainty.proportions import normal_quantile


class Psi(NamedTuple):
    """PSI is near a multiple of a non-central chi-square, whose non-centrality is the populations' own PSI."""

    by_band: Array
    bias: float
    """What sampling noise alone is expected to add."""
    noise: float
    """The multiple."""

    @staticmethod
    def of(reference: Histogram, new: Histogram) -> "Psi":
        then, now = _without_empty_bands(reference, new), _without_empty_bands(new, reference)
        filled = then > 0
        ratios = np.divide(now, then, out=np.ones(len(then)), where=filled)
        logs = np.log(ratios)
        by_band = (now - then) * logs
        noise = 1 / reference.fewest_rows + 1 / new.fewest_rows
        if (value := by_band.sum()) > 0:
            # Where a band nearly empties, its logarithm is noisier than the chi-square allows. The delta method is not.
            variance = _variance(logs - 1 / ratios, now) / new.fewest_rows
            variance += _variance(logs + ratios, then) / reference.fewest_rows
            noise = max(noise, variance / (4 * value))
        return Psi(by_band, (len(then) - 1) * (1 / reference.rows + 1 / new.rows), float(noise))

    @property
    def value(self) -> float:
        return float(self.by_band.sum())

    @property
    def std_error(self) -> float:
        return math.sqrt(self.noise * (2 * self.bias + 4 * max(0.0, self.value - self.bias)))

    def ends(self, tail: float) -> tuple[float, float]:
        """The interval, by Sankaran's square root, which makes such a chi-square nearly normal with variance 1."""
        offset, reach = max(0.0, self.bias - self.noise) / 2, normal_quantile(tail) * math.sqrt(self.noise)
        low = max(0.0, math.sqrt(max(0.0, self.value - offset)) - reach) ** 2 - offset
        # A PSI under what noise alone gives is luck, and must not let a few rows pass for stable.
        high = (math.sqrt(max(self.value, self.bias) - offset) + reach) ** 2 - offset
        return max(0.0, low), max(high, self.value)


def _without_empty_bands(histogram: Histogram, other: Histogram) -> Array:
    """The shares, with half a row in an empty band, or else the other side's share there if that is less."""
    return np.where(histogram.shares > 0, histogram.shares, np.minimum(0.5 / histogram.rows, other.shares))


def _variance(values: Array, shares: Array) -> float:
    return float(shares @ (values - shares @ values / shares.sum()) ** 2)

"""The ratio of a decision's new share to its share in the reference."""

import numpy as np

from cutline.counts.arrays import Array
from cutline.drifting.profile import Rates
from cutline.uncertainty.proportions import binomial_interval


def ratio_ends(reference: Rates, new: Rates, tail: float) -> tuple[Array, Array]:
    """Each ratio's interval, recovered from the two shares' own (MOVER-R). An end may be 0 or infinite."""
    (then_low, then_high, _), (now_low, now_high, _) = (
        binomial_interval(rates.shares * rates.rows, (1 - rates.shares) * rates.rows, tail)
        for rates in (reference, new)
    )
    with np.errstate(divide="ignore"):
        high = 1 / _lower_end(reference.shares, then_low, new.shares, now_high)
    return _lower_end(new.shares, now_low, reference.shares, then_high), high


def _lower_end(top: Array, top_low: Array, bottom: Array, bottom_high: Array) -> Array:
    above, below, product = top_low * (2 * top - top_low), bottom_high * (2 * bottom - bottom_high), top * bottom
    divisor = product + np.sqrt(np.maximum(0, product**2 - above * below))
    return np.asarray(np.divide(above, divisor, out=np.zeros(top.shape), where=divisor > 0))

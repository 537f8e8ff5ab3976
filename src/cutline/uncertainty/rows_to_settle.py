"""How many more rows it would take for an interval to clear a bound."""

from math import inf, isfinite, sqrt

from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import normal_quantile, tail_of

MOST_GROWTH = 1000
"""Past this many times the rows, more of them is no advice."""
POWER = 0.8
"""How often data is to show what is said to be within its reach."""


def growth_to_settle(estimate: Estimate, bound: float, confidence: float) -> float:
    """How many times as many rows would put the whole interval on the value's side of `bound`, four times in five.

    It takes the value for the truth, and is infinite where that lies on the bound or has no interval.
    """
    gap = abs(bound - estimate.value)
    reach = estimate.high - estimate.value if bound > estimate.value else estimate.value - estimate.low
    if not (gap > 0 and isfinite(reach)):
        return inf
    z = normal_quantile(tail_of(confidence))
    error = min(estimate.std_error, reach / z) if isfinite(estimate.std_error) else reach / z
    # The standard error shrinks with the root of the rows. The rest of the reach allows for a few unseen rows, and
    # shrinks with the rows themselves. So gap = by_root / root + by_rows / root^2.
    by_root, by_rows = (
        (z + normal_quantile(1 - POWER)) * error,
        (reach - z * error * (z * error / reach) if reach else 0),
    )
    root = (by_root + sqrt(by_root * by_root + 4 * gap * max(by_rows, 0))) / (2 * gap)
    return root * root

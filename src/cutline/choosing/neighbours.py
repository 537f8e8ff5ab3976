"""The thresholds around a chosen one that a choice also speaks of. Counts run from flagging all to flagging none."""

from math import inf

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts

STEP = 1.25
"""The alternatives flag this much less or more."""


def stricter_and_looser(counts: ConfusionCounts, place: int) -> tuple[int, int]:
    """The places of the two alternatives. Either may lie past an end."""
    flagged, last = (counts.tp + counts.fp)[::-1], len(counts.tp) - 1
    fewer = last - int(flagged.searchsorted(flagged[last - place] / STEP))
    more = last - int(flagged.searchsorted(flagged[last - place] * STEP, "right") - 1)
    return max(fewer, place + 1), min(more, place - 1)


def break_even(counts: ConfusionCounts, chosen: ConfusionCounts) -> tuple[Array, Array]:
    """The cost_fn / cost_fp at which each threshold costs as much as the chosen one: where it misses more, and fewer.

    Elsewhere they are 0 and infinity. With costs by row, the ratio is a factor on cost_fn.
    """
    (alarms, misses), (chosen_alarms, chosen_misses) = (
        (each.fp * each.cost_fp, each.fn * each.cost_fn) if np.ndim(counts.cost_fp) else (each.fp, each.fn)
        for each in (counts, chosen)
    )
    more_misses = misses - chosen_misses
    with np.errstate(all="ignore"):
        ratios = (chosen_alarms - alarms) / more_misses
    return np.where(more_misses > 0, ratios, 0), np.where(more_misses < 0, ratios, inf)


def cost_ratios(counts: ConfusionCounts, place: int, allowed: Array) -> tuple[float, float]:
    """The range of cost_fn / cost_fp over which the chosen threshold stays the best of those allowed."""
    stricter, looser = break_even(counts, counts.pick(place))
    return float(stricter[allowed].max(initial=0)) + 0.0, float(looser[allowed].min(initial=inf))

"""Choosing a split's threshold so that it cannot part rows that differ only by rounding, as .2 + .3 and .1 + .4 do."""

from dataclasses import replace

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Rows

_GRIDS = ((10**4, 2.0**-22), (10**9, 2.0**-48))
"""Steps in the unit, and how far off a step rounding can leave a value: in float32, and in float64."""
_CLEARANCE = 1e-6
"""More than float32's rounding can move a share."""


def with_exact_sums(rows: Rows) -> Rows:
    """Rows for tuning a hierarchy. Where all the probabilities are short decimals, they become whole numbers of steps.

    Those add up exactly, so equal shares of a split come out as equal doubles.
    """
    scores = rows.required_scores
    for steps, tolerance in _GRIDS:
        if _on_grid(scores[:100], steps, tolerance) and _on_grid(scores, steps, tolerance):
            return replace(rows, scores=np.rint(np.multiply(scores, steps, dtype=np.float64)))
    return rows


def clear_of_lowest(threshold: float | None, shares: Array) -> float | None:
    """A threshold that sits on the lowest exact share, moved below whatever rounding makes of that share.

    Any other threshold already lies between two shares.
    """
    if threshold is None or threshold != shares.min():
        return threshold
    return float(f"{threshold * (1 - _CLEARANCE):.7g}")


def _on_grid(scores: Array, steps: int, tolerance: float) -> bool:
    scaled = (np.multiply(column, steps, dtype=np.float64) for column in scores.T)
    return all((np.abs(column - np.rint(column)) <= column * tolerance).all() for column in scaled)

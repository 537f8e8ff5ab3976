"""The decimal that names a threshold."""

import math
from collections.abc import Callable, Iterator
from decimal import ROUND_FLOOR, Context, Decimal
from fractions import Fraction

import numpy as np

from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally


def threshold_from(tally: ScoreTally, start: int) -> float | None:
    """The threshold, in the user's units, that flags the entries from `start` upwards. None flags nothing."""
    if start == len(tally):
        return None
    lowest_flagged = tally.lowest_scores(np.array([start]))[0].item()
    below = tally.score(start - 1) if start else None
    oriented: float = tally.scale.oriented(shortest_decimal(below, lowest_flagged, tally.scale))
    return oriented


def shortest_decimal(below: float | None, flagged: float, scale: Scale) -> float:
    """The shortest decimal that parts two neighbouring scores, nearest their middle.

    It parts them in their own type, after widening, and after they have been printed and parsed again.
    """
    if below is not None:
        low, high = Fraction(below), Fraction(flagged)
        for candidate in _roundings((low + high) / 2, max(abs(low), abs(high)), high - low, round):
            if below < candidate < flagged and _parts(below, candidate, flagged, scale):
                return candidate
    if below is None and scale.dtype == "float64" and abs(flagged) < 1e300:
        # With no score below, any lower threshold decides alike, and one close by is the safest on new data.
        return float(Context(prec=4, rounding=ROUND_FLOOR).create_decimal(repr(flagged)))
    if scale.dtype in ("float64", "int64"):
        return flagged
    printed = float(str(np.dtype("float16" if scale.dtype == "float16" else "float32").type(flagged)))
    floor = Fraction(min(flagged, printed))
    roundings = _roundings(floor, abs(floor), abs(floor), math.floor) if floor else iter(())
    return next((candidate for candidate in roundings if scale.rounded(candidate) == flagged), flagged)


def _parts(below: float, candidate: float, flagged: float, scale: Scale) -> bool:
    return scale.dtype == "int64" or below < scale.rounded(candidate) < flagged


def _roundings(target: Fraction, size: Fraction, gap: Fraction, to_whole: Callable[[Fraction], int]) -> Iterator[float]:
    """`target` to ever more decimal places. Whole numbers past 2**53 stay exact."""

    def place_of(value: Fraction) -> int:
        return (Decimal(value.numerator) / value.denominator).adjusted()

    units = (Fraction(10) ** place for place in range(min(place_of(size) + 1, 307), place_of(gap) - 12, -1))
    values = (to_whole(target / unit) * unit for unit in units)
    return (int(value) if value.denominator == 1 and 2**53 < abs(value) < 2**63 else float(value) for value in values)

"""The decimal that names a threshold."""

import operator
from collections.abc import Callable, Iterator
from decimal import ROUND_FLOOR, Context, Decimal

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
        (low, low_unit), (high, high_unit) = below.as_integer_ratio(), flagged.as_integer_ratio()
        size = max(abs(below), abs(flagged))
        middle = low * high_unit + high * low_unit, 2 * low_unit * high_unit
        for candidate in _roundings(*middle, size, min(flagged - below, size), _nearest):
            if below < candidate < flagged and _parts(below, candidate, flagged, scale):
                return candidate
    if below is None and scale.dtype == "float64" and abs(flagged) < 1e300:
        # With no score below, any lower threshold decides alike, and one close by is the safest on new data.
        return float(Context(prec=4, rounding=ROUND_FLOOR).create_decimal(repr(flagged)))
    if scale.dtype in ("float64", "int64"):
        return flagged
    printed = float(str(np.dtype("float16" if scale.dtype == "float16" else "float32").type(flagged)))
    floor = min(flagged, printed)
    roundings = _roundings(*floor.as_integer_ratio(), abs(floor), abs(floor), operator.floordiv) if floor else iter(())
    return next((candidate for candidate in roundings if scale.rounded(candidate) == flagged), flagged)


def _parts(below: float, candidate: float, flagged: float, scale: Scale) -> bool:
    return scale.dtype == "int64" or below < scale.rounded(candidate) < flagged


def _roundings(top: int, bottom: int, size: float, gap: float, to_whole: Callable[[int, int], int]) -> Iterator[float]:
    """`top / bottom` to ever more decimal places, from those of `size` to well past those of `gap`.

    Whole numbers past 2**53 stay exact.
    """
    first = min(Decimal(size).adjusted() + 1, 307)
    for place in range(first, Decimal(gap).adjusted() - 12, -1):
        unit = 10 ** abs(place)
        digits = to_whole(top, bottom * unit) * unit if place >= 0 else to_whole(top * unit, bottom)
        value, rest = (digits, 0) if place >= 0 else divmod(digits, unit)
        yield value if not rest and 2**53 < abs(value) < 2**63 else digits / (1 if place >= 0 else unit)


def _nearest(top: int, bottom: int) -> int:
    """The whole number nearest `top / bottom`, and the even one of two."""
    whole, rest = divmod(top, bottom)
    return whole + (2 * rest + whole % 2 > bottom)

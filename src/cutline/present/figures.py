"""Numbers for reading: as many digits as the interval supports."""

import math
from decimal import ROUND_CEILING, Context
from math import isnan

from cutline.messages import amount, message, percent, threshold_text
from cutline.metrics.catalogue import find
from cutline.uncertainty.estimate import Estimate

UNDEFINED = message("undefined")
_LEVELS = (0.1, 0.05, 0.01, 0.001)


def decimals(estimate: Estimate, least: int = 3) -> int:
    """How many decimals show two figures of the interval's half-width."""
    reach = (estimate.high - estimate.low) / 2
    by_value = abs(estimate.value) * 10 if 0 < abs(estimate.value) < 0.01 else 0
    size = reach if 0 < reach < math.inf else by_value
    wanted = math.ceil(-math.log10(size)) + 1 if size else least
    if abs(estimate.value) >= 10:
        return min(max(wanted, 0), 2) if size else 1
    return min(max(wanted - (wanted > least and abs(estimate.value) >= 0.01), least), 8)


def fixed(value: float, places: int = 3, *, signed: bool = False) -> str:
    """A number to so many decimal places, with no minus on a zero."""
    if isnan(value):
        return UNDEFINED
    if abs(value) >= 1e15:
        return f"{value:.3g}"
    return f"{value:{'+' if signed and round(value, places) else ''}z,.{places}f}"


def value_text(estimate: Estimate, *, total: bool = False, signed: bool = False) -> str:
    """An estimate's value, to the digits that its interval supports."""
    if total and not isnan(estimate.value):
        whole = round(estimate.value) if abs(estimate.value) >= 100 else estimate.value
        return ("+" if signed and whole > 0 else "") + amount(whole)
    places = decimals(estimate)
    return fixed(estimate.value, min(places, 3) if estimate.value in (0, 1) else places, signed=signed)


def _ends(estimate: Estimate, *, total: bool, signed: bool) -> tuple[str, str]:
    places = decimals(estimate)
    if total:
        places = 0 if estimate.high - estimate.low >= 5 else 2
    return fixed(estimate.low, places, signed=signed), fixed(estimate.high, places, signed=signed)


def range_text(estimate: Estimate, *, total: bool = False, signed: bool = False) -> str:
    """An estimate's interval; nothing where it has none."""
    if isnan(estimate.low):
        return ""
    low, high = _ends(estimate, total=total, signed=signed)
    return message("{low} to {high}", low=low, high=high)


def with_range(estimate: Estimate, *, total: bool = False, signed: bool = False) -> str:
    """An estimate's value, and in brackets any interval."""
    value = value_text(estimate, total=total, signed=signed)
    if isnan(estimate.low):
        return value
    low, high = _ends(estimate, total=total, signed=signed)
    return message("{value} ({low} to {high})", value=value, low=low, high=high)


def shown_threshold(threshold: float | None) -> str:
    """A threshold in full, or the word for one that no row passes."""
    return message("never") if threshold is None else threshold_text(threshold)


def rounded_up(value: float) -> float:
    """A positive number, raised to two figures. A margin or a sample of that size is still enough."""
    return float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(float(value))))


def p_text(p_value: float | None) -> str:
    """A p-value to two figures; nothing where there is none."""
    if p_value is None or isnan(p_value):
        return ""
    if p_value < 0.0001:
        return "<0.0001"
    # One that is just under a usual level must not read as that level.
    digits = next((digits for digits in (2, 3, 4) if not p_value < float(f"{p_value:.{digits}g}") in _LEVELS), 6)
    return f"{p_value:.{digits}g}"


def figure_text(name: str, value: float, places: int | None = None) -> str:
    """A metric's value that has no interval to set its digits."""
    if isnan(value):
        return "-"
    if find(name).total:
        return value_text(Estimate(value), total=True)
    return fixed(value, places or (3 if value >= 0.01 or not value else 5))


def share_text(share: float) -> str:
    """A share in percent, with two figures even where it is small."""
    return f"{100 * share:.2g}%" if 1e-6 < share < 0.01 else percent(share)

"""Numbers as they appear in sentences."""

import math
from typing import Any


def amount(value: float) -> str:
    """A count or a total: whole where it is whole or large, else to four figures."""
    if not math.isfinite(value) or abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.4g}"


def percent(share: float) -> str:
    """A share with enough digits that a near miss never reads as 0% or 100%."""
    margin = min(abs(share), abs(1 - share))
    digits = 1 if not margin > 0 else min(max(1, -1 - math.floor(math.log10(margin))), 8)
    return f"{100 * share:.{digits}f}".rstrip("0").rstrip(".") + "%"


def threshold_text(threshold: float | None) -> str:
    """A threshold in full, so that typing it back gives the same decisions."""
    return "never" if threshold is None else repr(threshold).removesuffix(".0")


def as_typed(value: Any) -> Any:
    """A whole float as an int, so that a cost of 5 is written 5. Anything else stays as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value

"""Numbers and names as they appear in sentences."""

import math
from collections.abc import Sequence


def amount(value: float) -> str:
    """A count or a total: whole where it is whole or large, else to four figures."""
    if not math.isfinite(value) or abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.4g}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{amount(count)} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """A share with enough digits that a near miss never reads as 0% or 100%."""
    margin = min(abs(share), abs(1 - share))
    digits = 1 if not margin > 0 else min(max(1, -1 - math.floor(math.log10(margin))), 8)
    return f"{100 * share:.{digits}f}".rstrip("0").rstrip(".") + "%"


def listed(names: Sequence[object], most: int = 5, *, quoted: bool = True) -> str:
    """`"a", "b" and "c"`, cut short with a count of the rest."""
    shown = [f'"{str(name)[:60]}"' if quoted else str(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)

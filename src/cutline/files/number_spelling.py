"""From text to numbers, as people and spreadsheets spell them."""

from __future__ import annotations

from cutline.files.cells import Locate, as_text, refuse_cells, stripped
from cutline.files.lazy_polars import pl
from cutline.messages import message

_MISSING = r"(?i)^(na|n/a|#n/a|<na>|null|none|nan|\\N)$"
_CURRENCY = r"\p{Sc}"
_GROUP_GAPS = " '’\u00a0\u2009\u202f"


def _spelling(decimal: str, thousands: str) -> str:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{thousands}{_GROUP_GAPS}][0-9]{{3}})+"
    return f"(?i)^[+-]?((({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"


_WITH_POINT = _spelling(".", ",")
_WITH_COMMA = _spelling(",", ".")


def parse_numbers(series: pl.Series, name: str, locate: Locate, *, decimal_comma: bool | None = False) -> pl.Series:
    """Text as Int64 where every cell is an integer, else as Float64. Numbers and booleans keep their type.

    The column's own cells settle its decimal mark. Where they cannot (1.234 or 1,234 throughout), the mark is
    read as a decimal one only if `decimal_comma` agrees; None says that the file gives no sign either way.
    """
    if series.dtype == pl.Boolean or (series.dtype.is_numeric() and series.dtype not in (pl.Decimal, pl.Int128)):
        return series
    text = stripped(as_text(series))
    plain = plain_numbers(text, decimal_comma)
    return _spelled_numbers(text, name, locate, decimal_comma) if plain is None else plain


def plain_numbers(text: pl.Series, decimal_comma: bool | None) -> pl.Series | None:
    """The numbers, if no cell needs its neighbours to be understood."""
    if decimal_comma is not False and text.str.contains(".", literal=True).any():
        return None
    if decimal_comma:
        text = text.str.replace(",", ".", literal=True)
    floats = text.cast(pl.Float64, strict=False)
    if floats.count() < text.count() and not text.filter(floats.is_null()).str.contains(_MISSING).all():
        return None
    if floats.count() and (floats == floats.floor()).all():
        integers = text.cast(pl.Int64, strict=False)
        if integers.count() == floats.count():
            return integers
    return floats


def decimal_marks(text: pl.Series) -> set[str]:
    """The marks that some cell can only be using for decimals."""
    text = text.str.strip_chars()
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _spelled_numbers(text: pl.Series, name: str, locate: Locate, decimal_comma: bool | None) -> pl.Series:
    def refuse(wrong: pl.Series, problem: str, remedy: str) -> None:
        refuse_cells(wrong, text, name, locate, problem, remedy)

    bare = text.set(text.str.contains(_MISSING), None).str.replace_all("−", "-", literal=True)
    currency = bare.str.extract(f"({_CURRENCY})")
    if currency.count():
        refuse(currency != currency.drop_nulls()[0], "in another currency", "Convert them to one.")
        bare = bare.str.replace(rf"^([+-]?){_CURRENCY}\s*|\s*{_CURRENCY}$", "${1}")
    bare = bare.str.replace(r"\s*[%％]$", "e-2")  # Dividing by 100 would round twice.

    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    refuse(~point & ~comma, "that cannot be read as a number", message("Correct such cells, or leave them empty."))
    if not point.all() and not comma.all():
        mark, others = ("point", ~comma) if point.sum() < comma.sum() else ("comma", ~point)
        refuse(
            others,
            message("with a decimal {mark}, unlike the rest", mark=mark),
            message("Use one decimal mark throughout."),
        )
    if point.all() and comma.all():
        doubtful = {False: ",", True: r"\.", None: "[.,]"}[decimal_comma]
        problem = "whose mark could set off decimals or thousands"
        refuse(
            bare.str.contains(doubtful), problem, message("Drop the thousands separators, or write a fourth decimal.")
        )
    uses_comma = comma.all() and (bool(decimal_comma) or not point.all())
    digits = bare.str.replace_all(f"[{'.' if uses_comma else ','}{_GROUP_GAPS}]", "")
    numbers = plain_numbers(digits, uses_comma)
    assert numbers is not None
    return numbers

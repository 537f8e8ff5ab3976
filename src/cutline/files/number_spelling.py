"""From text to numbers, as people and spreadsheets spell them."""

from __future__ import annotations

import re

from cutline.files.cells import Fault, Locate, as_text, refuse_cells, stripped
from cutline.files.lazy_polars import pl
from cutline.files.list_spelling import parse_lists, parse_records
from cutline.messages import message

_ERROR_NAMES = "div/0|null|num|ref|value|spill|calc|field|blocked|connect|busy|unknown|python|timeout|external|error"
SHEET_ERROR = rf"#(n/a|name\?|getting_data|({_ERROR_NAMES})!)"
_MISSING = rf"(?i)^(na|n/a|<na>|null|none|nan|\\N|{SHEET_ERROR})$"
_CURRENCY = r"\p{Sc}"
_GROUP_GAPS = " '’\u00a0\u2009\u202f"


def _spelling(decimal: str, thousands: str) -> str:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{thousands}{_GROUP_GAPS}][0-9]{{3}})+"
    return f"(?i)^[+-]?((({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"


_WITH_POINT = _spelling(".", ",")
_WITH_COMMA = _spelling(",", ".")


def parse_numbers(series: pl.Series, name: str, locate: Locate, *, decimal_comma: bool | None = False) -> pl.Series:
    """Text as Int64 where every cell is an integer, else as Float64. Bracketed lists become lists.

    Numbers, booleans, lists and records keep their type.

    The column's own cells settle its decimal mark. Where they cannot (1.234 or 1,234 throughout), the mark is
    read as a decimal one only if `decimal_comma` agrees; None says that the file gives no sign either way.
    """
    if series.dtype == pl.Boolean or series.dtype.is_nested():
        return series
    if series.dtype.is_numeric() and series.dtype not in (pl.Decimal, pl.Int128):
        return series
    text = stripped(as_text(series))
    plain = plain_numbers(text, decimal_comma)
    if plain is not None:
        return plain
    filled = text.set(text.str.contains(_MISSING), None)
    first = filled.drop_nulls()[0]
    if re.match(r'\[?\s*\{\s*"', first) and (records := parse_records(filled)) is not None:
        return records
    if re.match(r"[\[\s]*\{", first):
        # Records as Python prints them, which the loader reads.
        return filled
    if first.startswith("["):
        return parse_lists(filled, name, locate)
    return _spelled_numbers(text, name, locate, decimal_comma)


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
    def refuse(wrong: pl.Series, fault: Fault) -> None:
        refuse_cells(wrong, text, name, locate, fault)

    bare = text.set(text.str.contains(_MISSING), None).str.replace_all("−", "-", literal=True)
    currency = bare.str.extract(f"({_CURRENCY})")
    if currency.count():
        refuse(currency != currency.drop_nulls()[0], _another_currency)
        bare = bare.str.replace(rf"^([+-]?){_CURRENCY}\s*|\s*{_CURRENCY}$", "${1}")
    bare = bare.str.replace(r"\s*[%％]$", "e-2")  # Dividing by 100 would round twice.

    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    refuse(~point & ~comma, _no_number)
    if not point.all() and not comma.all():
        if point.sum() < comma.sum():
            refuse(~comma, _stray_point)
        refuse(~point, _stray_comma)
    if point.all() and comma.all():
        doubtful = {False: ",", True: r"\.", None: "[.,]"}[decimal_comma]
        refuse(bare.str.contains(doubtful), _doubtful_mark)
    uses_comma = comma.all() and (bool(decimal_comma) or not point.all())
    digits = bare.str.replace_all(f"[{'.' if uses_comma else ','}{_GROUP_GAPS}]", "")
    numbers = plain_numbers(digits, uses_comma)
    assert numbers is not None
    return numbers


def _another_currency(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} in another currency: {first}. Convert them to one.',
        name=name,
        cells=cells,
        first=first,
    )


def _no_number(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} that cannot be read as a number: {first}. Correct such cells, or leave '
        "them empty.",
        name=name,
        cells=cells,
        first=first,
    )


def _stray_point(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} with a decimal point, unlike the rest: {first}. Use one decimal mark throughout.',
        name=name,
        cells=cells,
        first=first,
    )


def _stray_comma(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} with a decimal comma, unlike the rest: {first}. Use one decimal mark throughout.',
        name=name,
        cells=cells,
        first=first,
    )


def _doubtful_mark(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} whose mark could set off decimals or thousands: {first}. Drop the '
        "thousands separators, or write a fourth decimal.",
        name=name,
        cells=cells,
        first=first,
    )

"""From text to dates, as people and spreadsheets spell them."""

from __future__ import annotations

from cutline.files.cells import Fault, Locate, as_text, refuse_cells, stripped
from cutline.files.lazy_polars import pl
from cutline.messages import message

_TIME = r"[t\s,_]+(上午|下午)?\s*\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*([a-z]{1,4})?([+-]\d\d(:?\d\d)?)?$"
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_MONTH_ENDING = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_FOUR_DIGIT_YEAR = r"^\d{4}\D|\D\d{4}$"


def parse_dates(series: pl.Series, name: str, locate: Locate) -> pl.Series:
    """The calendar date of each cell, as written: a time zone never moves it to another day."""
    if series.dtype in (pl.Date, pl.Datetime):
        return series.dt.date()
    text = stripped(as_text(series))
    distinct = text.drop_nulls().unique()

    def refuse(wrong: pl.Series, fault: Fault) -> None:
        refuse_cells(text.is_in(distinct.filter(wrong).implode()), text, name, locate, fault)

    day_first, month_first = _readings(distinct)
    refuse(day_first.is_null() & month_first.is_null(), _no_date)
    if day_first.has_nulls() and month_first.has_nulls():
        rarer = day_first if day_first.null_count() < month_first.null_count() else month_first
        refuse(rarer.is_null(), _another_order)
    if not day_first.has_nulls() and not month_first.has_nulls():
        refuse(day_first != month_first, _either_order)
    dates = month_first if day_first.has_nulls() else day_first
    return text.replace_strict(distinct, dates, default=None, return_dtype=pl.Date)


def without_times(texts: list[str]) -> list[str]:
    """Dates as they are written, without any time of day."""
    return pl.Series(texts, dtype=pl.String).str.replace("(?i)" + _TIME, "").to_list()


def _readings(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each text's date if days come before months, and if they come after; null where it has none."""
    day = text.str.to_lowercase().str.replace(_TIME, "").str.replace(_WEEKDAY, "")
    dotted = day.str.contains(r"^\d+\. ?\d+\. ?\d{4}$")  # Where dots are the custom, so is the day first.
    day = (
        day.str.replace(r"^(\d{4})(\d\d)(\d\d)(t\d{4,6}z?)?$", "$1-$2-$3")
        .str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        .str.replace(_MONTH_ENDING, "$1")
        .str.replace_all(r"[\s,./年月日-]+", "-")
        .str.strip_chars("-")
    )
    # %Y would take 24 for the year 24.
    full = day.set(~day.str.contains(_FOUR_DIGIT_YEAR), None)
    year_last = full.set(full.str.contains(r"^\d{4}"), None)

    def read(cells: pl.Series, form: str) -> pl.Series:
        return cells.str.to_date(form, strict=False)

    certain = read(full.set(year_last.is_not_null(), None), "%Y-%m-%d")
    for cells, form in ((year_last, "%d-%b-%Y"), (year_last, "%b-%d-%Y"), (day, "%d-%b-%y"), (day, "%b-%d-%y")):
        certain = certain.fill_null(read(cells, form))
    certain = certain.fill_null(read(year_last.set(~dotted, None), "%d-%m-%Y"))
    short = day.set(~text.str.contains(r"^\d\d?[/.]\d\d?[/.]\d\d\b"), None)
    day_first, month_first = (
        certain.fill_null(read(year_last, f"{order}-%Y")).fill_null(read(short, f"{order}-%y"))
        for order in ("%d-%m", "%m-%d")
    )
    return day_first, month_first


def _no_date(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} that cannot be read as a date: {first}. Write dates as 2024-03-01.',
        name=name,
        cells=cells,
        first=first,
    )


def _another_order(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} with day and month in another order than the rest: {first}. Write dates '
        "as 2024-03-01.",
        name=name,
        cells=cells,
        first=first,
    )


def _either_order(name: str, cells: str, first: str) -> str:
    return message(
        'column "{name}" has {cells} where either the day or the month could come first: {first}. Write dates '
        "as 2024-03-01.",
        name=name,
        cells=cells,
        first=first,
    )

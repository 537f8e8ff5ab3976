"""From a column to slices: its own values, periods of its dates, or quantiles of its numbers."""

import datetime
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, dense_codes, gather
from cutline.counts.calendar import unit_named
from cutline.counts.rows import EMPTY, Grouping
from cutline.data.column import Column
from cutline.data.labels import whole_spelling
from cutline.data.numeric_columns import finite, numeric
from cutline.files import parse_dates
from cutline.files.dates import without_times
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, message, split_at_last

_PERIODS: dict[str, Callable[[datetime.date], str]] = {
    "day": lambda day: day.isoformat(),
    "week": lambda day: "{}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: day.isoformat()[:7],
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: str(day.year),
}
_MOST_DAYS = 62
_MANY_TIMES = "\0"
"""A provisional slice with no rows, which tells that some part had too many times of day to keep them."""
_MOST_MEASUREMENTS = 20
_FIRST_LOOK = 100_000


def split_spec(spec: str) -> tuple[str, str | None]:
    """`date:month` as its column and its way of slicing."""
    name, typed = split_at_last(spec, ":") or ("", "")
    way = unit_named(typed)
    return (name, way) if name and (way in _PERIODS or re.fullmatch(r"q[0-9]{1,9}", way)) else (spec, None)


def natural_order(name: str) -> tuple[bool, list[Any]]:
    """Fold2 before Fold10, and the empty slice last."""
    parts = re.split(r"([0-9]{1,30})", name)
    return name == EMPTY, [int(part) if place % 2 else part.casefold() for place, part in enumerate(parts)] + [-1, name]


def grouping(column: Column, spec: str, *, in_parts: bool, weights: Array | None = None) -> Grouping:
    """The slice of each entry of a column.

    `in_parts` says that these are only some of the rows, so nothing may depend on what they happen to hold: the names
    are then provisional, until `settled` has seen those of every part.
    `weights` is how much of the population each entry stands for, which quantiles follow.
    """
    way = (None if spec == column.name else split_spec(spec)[1]) or _natural_way(column)
    if way and way not in _PERIODS:
        return _by_quantile(column, int(way[1:]), weights, in_parts=in_parts)
    if in_parts and (way or column.values.dtype.kind == "M"):
        return _provisional_days(column)
    if way is not None and column.values.dtype.kind == "M":
        column = replace(column, values=column.values.astype("datetime64[D]"))
    absent, is_float = column.absent(), column.values.dtype.kind == "f"
    coded = (replace(column, values=np.nan_to_num(column.values)) if is_float else column).coded()
    assert coded.levels is not None
    if way is None and is_float and _hides_measurements(column, coded):
        return _by_quantile(column, 5, weights, in_parts=in_parts)
    if way is None:
        names = [EMPTY if level is None else str(level) for level in coded.levels]
        names = names if in_parts else _with_one_spelling(names)
    else:
        names = [EMPTY if day is None else _PERIODS[way](day) for day in _days(coded, absent)]
    distinct = sorted({*names, EMPTY}, key=natural_order) if len(set(names)) <= 2 * limits.SLICES.most else names
    limits.SLICES.check(
        len(distinct) - 1,
        message("Slice {title} by period or quantile, as in date:month or amount:q5.", title=column.title),
    )
    places = {name: place for place, name in enumerate(distinct)}
    codes = np.array([places[name] for name in names], np.uint16).take(coded.values)
    if absent is not None:
        codes[absent] = places[EMPTY]
    return Grouping(distinct, codes, ordered=way is not None)


def groups_by_value(column: Column) -> Grouping:
    """A group for each value, named alike in every file: 1.0 is 1, and True is true."""
    names, codes = _named_values(column, limits.SLICES, message("Does {title} really hold groups?", title=column.title))
    names = [name.lower() if name.lower() in ("true", "false") else name for name in names]
    present = np.bincount(codes, minlength=len(names)) > 0 if EMPTY in names else np.ones(len(names), bool)
    return _grouped(names, codes, sorted(set(compress(names, present)), key=natural_order))


def grades(column: Column) -> Grouping:
    """Each entry's value as the name of its band. No name depends on the other rows, so parts of the data agree."""
    remedy = message("Name a column of grades, or cut the scores with {count:--bands}.", count=10)
    names, codes = _named_values(column, limits.BANDS, remedy)
    return _grouped(names, codes, list(dict.fromkeys([*names, EMPTY])))


def _named_values(column: Column, limit: limits.Limit, remedy: str) -> tuple[list[str], Array]:
    """The name of each distinct value, and each entry's place among those."""
    absent = column.absent()
    coded = (
        replace(column, values=np.nan_to_num(column.values)) if column.values.dtype.kind == "f" else column
    ).coded()
    limit.check(len(coded.levels or ()), remedy)
    names = [EMPTY if level is None else whole_spelling(str(level)) for level in coded.levels or ()]
    if absent is None:
        return names, coded.values
    return [*names, EMPTY], np.where(absent, np.intp(len(names)), coded.values)


def _grouped(names: list[str], codes: Array, distinct: list[str]) -> Grouping:
    places = {name: place for place, name in enumerate(distinct)}
    return Grouping(
        distinct, gather(np.array([places.get(name, 0) for name in names], np.min_scalar_type(len(places))), codes)
    )


def _with_one_spelling(names: list[str]) -> list[str]:
    """The names, where a whole number that is spelt in two ways, as 1 and 1.0, takes the shorter."""
    shortest = {whole_spelling(name): name for name in sorted(names, key=lambda name: (len(name), name), reverse=True)}
    return [shortest[whole_spelling(name)] for name in names]


def _provisional_days(column: Column) -> Grouping:
    """Dates as they are written, since one part may not show whether the day or the month comes first."""
    absent = column.absent()
    if column.values.dtype.kind == "M" and len(np.unique(column.values[:_FIRST_LOOK])) > _MOST_DAYS:
        column = replace(column, values=column.values.astype("datetime64[D]"))
        many = True
    else:
        column = replace(column, values=np.nan_to_num(column.values)) if column.values.dtype.kind == "f" else column
        many = False
    coded = column.coded()
    texts = [EMPTY if level is None else str(level) for level in coded.levels or ()]
    if many := many or len(texts) > _MOST_DAYS:
        texts = without_times(texts)
    places = {name: place for place, name in enumerate(dict.fromkeys([EMPTY, *texts, *[_MANY_TIMES] * many]))}
    codes = np.array([places[text] for text in texts], np.intp).take(coded.values)
    return Grouping(list(places), codes if absent is None else np.where(absent, 0, codes), ordered=True)


def by_day(column: Column, *, in_parts: bool) -> Grouping:
    """The date of each entry, named as 2024-03-01. In parts, text is named as it is written, for `dates_named`."""
    if column.values.dtype.kind == "M":
        days, codes = dense_codes(column.values.astype("datetime64[D]", copy=False).view(np.int64))
        return Grouping(days.astype("datetime64[D]").astype(str).tolist(), codes)
    if in_parts:
        return _provisional_days(column)
    coded = column.coded()
    dates, places = np.unique([str(day)[:10] for day in _days(coded, None)], return_inverse=True)
    return Grouping(dates.tolist(), places.take(coded.values))


def dates_named(names: list[str], title: str) -> Array:
    """The dates that `by_day` named, once the names of all parts are together."""
    if not all(re.fullmatch(r"[0-9]{4}-(0[1-9]|1[0-2])-[0-9]{2}", name) for name in names):
        names = [str(day) for day in parse_dates(pl.Series(names, dtype=pl.String), title, _somewhere)]
    try:
        return np.array(names, "datetime64[D]")
    except ValueError as error:
        raise InputError(
            message('column "{name}" holds no such date: {error}.', name=title, error=str(error))
        ) from None


class SettledSlices(NamedTuple):
    """A column's slices, once all parts of the data have been seen."""

    names: list[str]
    ordered: bool
    places: dict[str, int]
    """Each provisional name's place among the names."""

    def of(self, part: Grouping) -> Grouping:
        """One part's provisional slices as these."""
        names = [name if name in self.places else without_times([name])[0] for name in part.names]
        return Grouping(self.names, np.array([self.places[name] for name in names]).take(part.codes), self.ordered)


def settled(provisional: Collection[str], spec: str, column: Column) -> SettledSlices:
    """The slices that all rows together would have, from every part's provisional names. `column` is any part's."""
    texts = sorted({*provisional} - {EMPTY, _MANY_TIMES})
    if _MANY_TIMES in provisional:
        texts = sorted(set(without_times(texts)))
    whole = Column(column.title, np.arange(len(texts) + 1), [*texts, None], name=column.name, locate=_somewhere)
    groups = grouping(whole, spec, in_parts=_natural_way(whole) == "q5")
    places = dict(zip([*texts, EMPTY], groups.codes.tolist(), strict=True))
    return SettledSlices(groups.names, groups.ordered, places | {_MANY_TIMES: 0})


def _somewhere(_: int) -> str:
    return message("one of its rows")


def _natural_way(column: Column) -> str | None:
    """How a column is sliced where no way is named: dates by period, measurements by quantile, and else by value."""
    if column.values.dtype.kind == "M":
        times = np.unique(column.values[~np.isnat(column.values)])
        return _natural_period(len(times), len(np.unique(times.astype("datetime64[D]"))))
    levels = [level for level in column.levels or () if level is not None]
    texts = [str(level) for level in levels[:200]]
    if levels and all(re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}($|[T ])", text) for text in texts):
        return _natural_period(len(levels), len({str(level)[:10] for level in levels}))
    if column.values.dtype.kind == "f":
        measured = _are_measurements(column.values[:_FIRST_LOOK])
    else:
        numbers = [
            re.fullmatch(r"-?[0-9]+([.,][0-9]*[1-9])?0*", text.replace(".0", "", text.endswith(".0"))) for text in texts
        ]
        measured = len(levels) > _MOST_MEASUREMENTS and all(numbers) and any(number and number[1] for number in numbers)
    return "q5" if measured else None


def _natural_period(times: int, days: int) -> str | None:
    if days < times <= _MOST_DAYS:
        # A few runs on one day are not one slice.
        return None
    return "day" if days <= _MOST_DAYS else "month"


def _are_measurements(values: Array) -> bool:
    """Whether numbers are cut into quantiles unasked. Whole numbers are not, as they may be codes."""
    distinct = np.unique(values)
    return len(distinct) > _MOST_MEASUREMENTS and bool((np.nan_to_num(distinct) % 1).any())


def _hides_measurements(column: Column, coded: Column) -> bool:
    """Whether floats are measurements though the first ones do not show it, as where rows are sorted or repeated."""
    levels = coded.levels or []
    # The levels rule out nearly every other column, and spare it a sort.
    possible = len(levels) >= _MOST_MEASUREMENTS and any(isinstance(level, float) for level in levels)
    return possible and _are_measurements(column.values)


def _days(column: Column, absent: Any) -> list[datetime.date | None]:
    assert column.levels is not None
    if all(level is None or isinstance(level, datetime.date) for level in column.levels):
        return column.levels

    def locate(level: int) -> str:
        return column.locate(int((column.values == level).argmax()))

    # A missing number is held as 0, which is no date.
    texts = [None if level is None or (level == 0 and absent is not None) else str(level) for level in column.levels]
    days: list[datetime.date | None] = parse_dates(
        pl.Series(texts, dtype=pl.String), column.name or column.title, locate
    ).to_list()
    return days


def _by_quantile(column: Column, parts: int, weights: Array | None, *, in_parts: bool) -> Grouping:
    if in_parts:
        raise InputError(
            message(
                "slicing {title} by quantiles needs all its rows at once. Add a column of ranges.", title=column.title
            )
        )
    column = numeric(column)
    limits.SLICES.check(parts)
    if parts < 2:
        raise InputError(
            message(
                "{title} cannot be cut into {parts} quantiles. Ask for 2 or more, as in q5.",
                title=column.title,
                parts=parts,
            )
        )
    absent = column.absent()
    present = column if absent is None else column.take((~absent).nonzero()[0])
    finite(present)
    if weights is not None and absent is not None:
        weights = weights[~absent]
    ordered = np.sort(present.values)
    # Equal values stay together, so heavy ties give fewer slices.
    firsts = np.unique(ordered[_first_ranks(present.values, weights, parts)]) if len(ordered) else ordered
    lasts = ordered[np.append(ordered.searchsorted(firsts[1:]), len(ordered))[: len(firsts)] - 1]
    for digits in range(4, 18):
        names = [_span(low, high, digits) for low, high in zip(firsts.tolist(), lasts.tolist(), strict=True)]
        if all(f"{high:.{digits}g}" != f"{low:.{digits}g}" for high, low in zip(lasts, firsts[1:], strict=False)):
            break
    codes = firsts.searchsorted(column.values, "right") - 1
    if absent is not None:
        codes[absent] = len(names)
    return Grouping([*names, EMPTY], codes, ordered=True)


def _first_ranks(values: Array, weights: Array | None, parts: int) -> Array:
    """The rank at which each part starts: the first that takes the running weight past that of the earlier parts."""
    if weights is None:
        return np.arange(parts) * len(values) // parts
    running = np.cumsum(weights[values.argsort()])
    earlier = np.arange(parts) * running[-1] / parts
    # Rounding must not decide a part that ends just on a value, or rescaling the weights would move it.
    slack = min(1e-9 * running[-1], weights.min() / parts / 2)
    ranks: Array = running.searchsorted(earlier + slack, "right")
    return ranks


def _span(low: float, high: float, digits: int) -> str:
    first, last = (
        np.format_float_positional(end, digits + 4 * (end % 1 == 0), fractional=False, trim="-") for end in (low, high)
    )
    return first if low == high else message("{low} to {high}", low=first, high=last)

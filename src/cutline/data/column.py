"""One column of the input, whatever container it came from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, any_in_row, blocks, dense_codes, gather, in_parallel, value_range
from cutline.counts.lazy import lazy
from cutline.counts.rows import as_label
from cutline.messages import message


def by_index(row: int) -> str:
    return message("row {row}", row=row)


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    """How an error names it."""
    values: Array
    """Numbers, booleans or times, with a further axis for each level of nesting; or, with `levels`, places in those."""
    levels: list[Any] | None = None
    """Labels; or tuples of them; or arrays, where rows hold numbers in differing shapes."""
    missing: Array | None = None
    """Beyond any NaN among the values."""
    name: str | None = None
    key: str | None = None
    """The class that its name stands for."""
    own_type: str | None = None
    """A float type that NumPy lacks."""
    index: Any = None
    locate: Callable[[int], str] = by_index
    decimal_comma: bool = False
    positions: Array | None = None
    """Each value's place in the data as it was given; None where that is its place here."""
    source: str | None = None
    """The column of records that this is one class of."""
    unknown: Array | None = None
    """For a column or matrix of several labels: the cells that have none."""
    had_empty_cells: bool = False
    """Some of the `unknown` cells were empty, rather than marked to be ignored."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Column":
        locate, missing = self.locate, None if self.missing is None else self.missing[rows]
        values, levels = self.values[rows], self.levels
        if levels is not None:
            kept, values = dense_codes(values)
            levels = [levels[place] for place in kept.tolist()]
        positions = rows if self.positions is None else self.positions[rows]
        return replace(
            self,
            values=values,
            levels=levels,
            missing=missing,
            unknown=None if self.unknown is None else self.unknown[rows],
            positions=positions,
            locate=lambda row: locate(int(rows[row])),
        )

    @lazy
    def ends(self) -> tuple[Any, Any]:
        return value_range(self.values) if self.values.size else (0, 0)

    def absent(self) -> Array | None:
        """Which rows have no value; None where all have one."""
        gaps = self.missing
        if self.values.dtype.kind == "f" and math.isnan(self.ends[0]):
            nans = any_in_row(np.isnan(self.values))
            gaps = nans if gaps is None else gaps | nans
        return gaps if gaps is not None and gaps.any() else None

    @property
    def has_lists(self) -> bool:
        """Whether each row holds a sequence, and these are no regular array."""
        first = next((level for level in self.levels or () if level is not None), None)
        return isinstance(first, tuple | np.ndarray)

    def relabelled(self, labels: list[Any]) -> "Column":
        """With a new label for each level. Equal ones become one level, and None is a missing value."""
        places: dict[Any, int] = {}
        table = np.array([places.setdefault(label, len(places)) for label in labels], np.intp)
        values, missing = gather(table, self.values), self.missing
        if None in places:
            missing = values == places[None] if missing is None else missing | (values == places[None])
        return replace(self, values=values, levels=list(places), missing=missing)

    def coded(self) -> "Column":
        """As levels and places."""
        if self.levels is not None:
            return self
        if self.values.dtype.kind == "M":
            times, codes = dense_codes(self.values.view(np.int64))
            return replace(self, values=codes, levels=_time_labels(times.view(self.values.dtype)))
        distinct, codes = _two_values(self.values) or dense_codes(self.values)
        levels = distinct.tolist()
        return replace(
            self, values=codes, levels=levels if distinct.dtype.kind in "biu" else list(map(as_label, levels))
        )


def _time_labels(times: Array) -> list[Any]:
    """Dates where every time is a midnight, and else text with the digits that each time needs."""
    days = times.astype("datetime64[D]")
    if (np.isnat(times) | (days == times)).all():
        return list(days.tolist())
    return [None if text == "NaT" else text.replace("T", " ") for text in np.datetime_as_string(times, "auto").tolist()]


def _two_values(values: Array) -> tuple[Array, Array] | None:
    """The usual label column, in one pass."""
    if values.dtype == bool and values.any() and not values.all():
        return np.array([False, True]), values.view(np.uint8)
    probe = np.unique(values[:: max(1, len(values) // 2048)])
    if len(probe) == 1:
        probe = np.unique(value_range(values)).astype(values.dtype)
    if len(probe) != 2:
        return None
    second = np.empty(len(values), bool)

    def holds_no_other(part: slice) -> bool:
        np.equal(values[part], probe[1], out=second[part])
        return bool(np.count_nonzero(second[part]) + np.count_nonzero(values[part] == probe[0]) == len(second[part]))

    return (probe, second.view(np.uint8)) if all(in_parallel(holds_no_other, blocks(len(values), 2 * BLOCK))) else None


def widened(values: Array) -> Array:
    """float32 values as the float64 of their shortest decimals, so that a 0.7 still passes a threshold of 0.7."""
    wide = values.astype(np.float64)
    with np.errstate(all="ignore"):
        magnitudes = np.floor(np.log10(np.abs(wide)))
        shortest = wide.copy()
        for digits in (8, 7, 6):
            power = 10.0 ** (digits - 1 - magnitudes).clip(0, 22)
            candidates = np.round(wide * power) / power
            np.copyto(shortest, candidates, where=candidates.astype(np.float32) == values)
    return shortest


def column_title(name: str) -> str:
    return message('column "{name}"', name=name)

"""The run of days, weeks, months, quarters or years that some dates span."""

from dataclasses import dataclass

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.lazy import lazy
from cutline.messages import half_width

_DAYS, _MONTHS = "datetime64[D]", "datetime64[M]"
# Each unit as a number of days or months, and how far into one 1970 began. A week begins on Monday.
_STEPS = {
    "day": (_DAYS, 1, 0),
    "week": (_DAYS, 7, 3),
    "month": (_MONTHS, 1, 0),
    "quarter": (_MONTHS, 3, 0),
    "year": (_MONTHS, 12, 0),
}
UNITS = tuple(_STEPS)
_CHINESE_UNITS = {
    "日": "day",
    "天": "day",
    "周": "week",
    "月": "month",
    "季": "quarter",
    "季度": "quarter",
    "年": "year",
}


def unit_named(text: str) -> str:
    """A way of cutting a column, such as Month or 月, as it is spelt here."""
    return _CHINESE_UNITS.get(text, half_width(text).lower())


@dataclass(frozen=True, eq=False)
class Calendar:
    """Every period from that of the first date to that of the last, with or without rows."""

    unit: str
    dates: dict[str, np.datetime64]
    """The dates that have rows, by the name that the rows give each."""

    def _numbers(self, dates: Array) -> Array:
        kind, step, offset = _STEPS[self.unit]
        return np.asarray((dates.astype(kind).view(np.int64) + offset) // step)

    @lazy
    def _all(self) -> Array:
        return np.array(list(self.dates.values()), _DAYS)

    @lazy
    def places(self) -> dict[str, int]:
        """The period of each name, counted from the first."""
        numbers = self._numbers(self._all)
        return dict(zip(self.dates, (numbers - numbers.min()).tolist(), strict=True))

    @lazy
    def count(self) -> int:
        return max(self.places.values()) + 1

    @property
    def empty(self) -> int:
        """How many periods have no row."""
        return self.count - len(set(self.places.values()))

    @property
    def ends(self) -> tuple[str, str]:
        """The first date and the last."""
        return str(self._all.min()), str(self._all.max())

    def first_days(self, places: Array) -> Array:
        """The date on which each of some periods begins."""
        kind, step, offset = _STEPS[self.unit]
        return np.asarray(((self._numbers(self._all).min() + places) * step - offset).astype(kind).astype(_DAYS))

    @property
    def covered(self) -> float:
        """The share of the periods' days from the first date to the last; 1 where one date stands for each period."""
        dates = np.unique(self._all)
        if len(dates) == self.count - self.empty:
            return 1.0
        start, stop = self.first_days(np.array([0, self.count]))
        return float((dates[-1] + 1 - dates[0]) / (stop - start))

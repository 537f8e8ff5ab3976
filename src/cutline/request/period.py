"""The column of dates and the length of a period, as a user gives them."""

from typing import Any, NamedTuple

from cutline.counts.calendar import UNITS, unit_named
from cutline.messages import InputError, listed, message, option, split_at_last


class PeriodColumn(NamedTuple):
    dates: Any
    """A column's name, or the dates themselves."""
    unit: str | None
    """None where none was named."""

    @property
    def text(self) -> str:
        """As a policy keeps it. Dates that came as values go by their own name, if they have one."""
        return f"{column_name(self.dates, 'period')}:{self.unit or 'day'}"


def column_name(given: Any, otherwise: str) -> str:
    """The name of a column that was given by name, or as a Series."""
    name = given if isinstance(given, str) else getattr(given, "name", None)
    return name if isinstance(name, str) and name else otherwise


def period_column(name: str, given: Any) -> PeriodColumn:
    """From `date:week`, a pair of dates and a unit, or the dates or their column alone."""
    if (
        isinstance(given, str)
        and (split := split_at_last(given, ":"))
        and (":" in given or unit_named(split[1]) in UNITS)
    ):
        dates, unit = split
    elif isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], str) and given[1].isalpha():
        dates, unit = given
    else:
        return PeriodColumn(given, None)
    if unit_named(unit) not in UNITS:
        raise InputError(
            message(
                "{option} takes a column of dates and one of {units}, as in date:day, but got {unit!r}.",
                option=option(name),
                units=listed(UNITS, quoted=False),
                unit=unit[:80],
            )
        )
    return PeriodColumn(dates, unit_named(unit))

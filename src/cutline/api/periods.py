"""The steps around a choice or a check whose totals are per period."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cutline.choosing.periods import periods_of, totals_by_period
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.calendar import Calendar
from cutline.counts.rows import Predictions
from cutline.data.slicing import dates_named
from cutline.request.period import PeriodColumn, column_name, period_column
from cutline.sources.memory import total_of
from cutline.sources.source import Source

if TYPE_CHECKING:
    from cutline.checking.check_record import CheckRecord
    from cutline.choosing.choice_record import ChoiceRecord


def _days_with_rows(rows: Predictions) -> dict[str, int]:
    """The rows of each date, in a form that adds over batches."""
    assert rows.days is not None
    sizes = np.bincount(rows.days.codes).tolist()
    return {name: size for name, size in zip(rows.days.names, sizes, strict=False) if size}


def _calendar(days: dict[str, int], period: PeriodColumn) -> Calendar:
    dates = dates_named(list(days), column_name(period.dates, "period"))
    return Calendar(period.unit or "day", dict(zip(days, dates, strict=True)))


def calendar_of(source: Source, period: PeriodColumn | None) -> Calendar | None:
    """The periods that a source's rows span; None where totals are not per period."""
    return period and _calendar(total_of(source, _days_with_rows), period)


def by_period(choice: "ChoiceRecord", source: Source, calendar: Calendar) -> "ChoiceRecord":
    """The choice with its totals per mean period, and with how they fall over the periods."""
    from cutline.choosing.per_period import choice_per_period

    policy, prices = choice.policy, choice.evaluation.settings.costs
    totals = total_of(source, partial(totals_by_period, policy.rule, calendar, prices))
    return choice_per_period(choice, periods_of(calendar, totals, policy.requirements))


def checked(check: "Callable[[PolicyRecord], CheckRecord]", policy: PolicyRecord, rows: Predictions) -> "CheckRecord":
    """The check of a policy on some rows: per mean period, where they were read with dates."""
    if rows.days is None:
        return check(policy)
    from cutline.checking.by_period import check_by_period, dated_without_labels

    unlabelled = dated_without_labels(rows)
    days = _days_with_rows(rows) | (_days_with_rows(unlabelled) if unlabelled else {})
    return check_by_period(check, policy, rows, _calendar(days, period_column("period", policy.read_with.period)))

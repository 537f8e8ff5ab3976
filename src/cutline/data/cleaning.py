"""Making numbers of the numeric columns, and leaving out only the rows that the user asks to."""

import re
from typing import NamedTuple

from cutline.data.gathering import COST_FN, COST_FP, COUNT, NUMERIC_ROLES, WEIGHT, Columns, taken
from cutline.data.numeric_columns import costs_in_range, non_negative, numeric, refuse_rows
from cutline.messages import InputError, joined, message
from cutline.request.specs import Reading


class Dropped(NamedTuple):
    """The rows that were left out for a missing value."""

    rows: int = 0
    columns: Columns | None = None


def cleaned(columns: Columns, reading: Reading, gap_remedy: str | None = None) -> tuple[Columns, Dropped]:
    """With numbers as numbers and no missing value, and the rows that were dropped for having one."""
    columns = {
        role: [numeric(column) for column in own] if role[0] in NUMERIC_ROLES else own for role, own in columns.items()
    }
    for role in (WEIGHT, COUNT):
        # A row of no weight is no row, whatever else it holds.
        if role in columns and len(column := columns[role][0]) and not column.ends[0] > 0:
            zero = column.values == 0 if column.missing is None else (column.values == 0) & ~column.missing
            columns = taken(columns, (~zero).nonzero()[0]) if zero.any() else columns
            if zero.all() and not reading.may_be_empty:
                raise InputError(message("{title} is 0 in every row.", title=column.title))

    may_be_empty = {"by", "label", "predicted"} if reading.tags else {"by"}
    gaps = None
    for column in (column for role, own in columns.items() if role[0] not in may_be_empty for column in own):
        if (absent := column.absent()) is not None:
            if not reading.drop_missing:
                remedy = message("Fill them in, or leave those rows out with {--drop-missing:on}.")
                if any(isinstance(level, str) and re.search("[;|,]", level) for level in (column.levels or [])[:200]):
                    remedy = joined([remedy, message("If it holds lists of tags, name their separator with {--tags}.")])
                refuse_rows(column, absent, "missing value", remedy if gap_remedy is None else gap_remedy)
            gaps = absent if gaps is None else gaps | absent
    dropped = Dropped()
    if gaps is not None:
        dropped = Dropped(int(gaps.sum()), taken(columns, gaps.nonzero()[0]))
        columns = taken(columns, (~gaps).nonzero()[0])
    for role in columns.keys() & {WEIGHT, COUNT}:
        non_negative(columns[role][0], whole=role == COUNT)
    for role in columns.keys() & {COST_FP, COST_FN}:
        costs_in_range(columns[role][0])
    return columns, dropped

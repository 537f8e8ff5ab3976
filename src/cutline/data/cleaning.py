"""Making numbers of the numeric columns, and leaving out only the rows that the user asks to."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cutline.counts.rows import Ignored
from cutline.counts.scale import LOG_OF_ZERO
from cutline.data.column import Column
from cutline.data.numeric_columns import costs_in_range, non_negative, numeric, refuse_rows, values_in_range
from cutline.data.recoding import recoded
from cutline.data.reshaping import reshaped
from cutline.data.roles import COST_FN, COST_FP, COUNT, ID, NUMERIC_ROLES, VALUE, WEIGHT, Columns, taken
from cutline.messages import InputError, joined, message, noun, options
from cutline.progress import stage
from cutline.request.specs import InputSpec, Reading


class Dropped(NamedTuple):
    """The rows that were left out for a missing value."""

    rows: int = 0
    columns: Columns | None = None
    ignored: Ignored = Ignored()


@stage(message("Checking"))
def prepared(columns: Columns, spec: InputSpec, gap_remedy: str | None = None) -> tuple[Columns, Dropped]:
    """Gathered columns after the stages that need no other rows than these: reshaping, recoding and cleaning."""
    columns, ignored = recoded(reshaped({role: group for role, group in columns.items() if role != ID}, spec), spec)
    columns, dropped = cleaned(columns, spec.reading, gap_remedy)
    if spec.meaning.scale == "log":
        columns = {
            role: [_without_log_of_zero(column) for column in group] if role[0] in ("score", "top_score") else group
            for role, group in columns.items()
        }
    return columns, dropped._replace(ignored=ignored)


def _without_log_of_zero(column: Column) -> Column:
    if column.ends[0] > -np.inf:
        return column
    return replace(column, values=np.where(np.isneginf(column.values), LOG_OF_ZERO, column.values))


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

    may_be_empty = {"by", "per", "bands", *(("label", "predicted") if reading.tags else ())}
    gaps = None
    for column in (column for role, group in columns.items() if role[0] not in may_be_empty for column in group):
        if (absent := column.absent()) is not None:
            if not reading.drop_missing:
                remedy: str = message(
                    "Fill them in, or leave those rows out with {remedy}.", remedy=options(drop_missing=True)
                )
                if any(
                    isinstance(level, str) and re.search("[;|,；，、]", level) for level in (column.levels or [])[:200]
                ):
                    remedy = joined([remedy, message("If it holds lists of tags, name their separator with {--tags}.")])
                refuse_rows(column, absent, noun("missing value"), remedy if gap_remedy is None else gap_remedy)
            gaps = absent if gaps is None else gaps | absent
    dropped = Dropped()
    if gaps is not None:
        dropped = Dropped(int(gaps.sum()), taken(columns, gaps.nonzero()[0]))
        columns = taken(columns, (~gaps).nonzero()[0])
    for role in columns.keys() & {WEIGHT, COUNT}:
        non_negative(columns[role][0], whole=role == COUNT)
    for role in columns.keys() & {COST_FP, COST_FN}:
        costs_in_range(columns[role][0])
    if VALUE in columns:
        values_in_range(columns[VALUE][0])
    return columns, dropped

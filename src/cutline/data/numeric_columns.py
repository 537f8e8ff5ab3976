"""Columns of numbers: their checks, and the working type of scores."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import NoReturn

import numpy as np

from cutline import limits
from cutline.counts.arrays import BLOCK, Array, any_in_row, blocks, in_parallel
from cutline.data.column import Column, widened
from cutline.data.containers import from_polars
from cutline.files import parse_numbers
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, Noun, joined, message, noun

_LARGEST_VALUE = 1e30


def refuse_rows(column: Column, rows: Array, what: Noun, remedy: str) -> NoReturn:
    """Refuses a column for some of its rows, saying how many of `what` it has and where the first is."""
    bad = any_in_row(rows).nonzero()[0]
    first = column.locate(int(bad[0]))
    where = message("at {first}", first=first) if len(bad) == 1 else message("the first at {first}", first=first)
    fault = message("{column} has {rows}, {where}.", column=column.title, rows=what(len(bad)), where=where)
    raise InputError(joined([fault, remedy]))


def numeric(column: Column) -> Column:
    if column.values.dtype.kind == "M":
        raise InputError(message("{title} must hold numbers, but holds dates.", title=column.title))
    if column.levels is None:
        return column
    if all(level is None or isinstance(level, Real | Decimal) for level in column.levels):
        whole = all(level is None or (isinstance(level, int) and abs(level) < 2**63) for level in column.levels)
        if not whole and any(isinstance(level, int) and abs(level) > 2**53 for level in column.levels):
            raise InputError(
                message("{title} holds integers too large to keep exact. Rescale them.", title=column.title)
            )
        values = np.array([level or 0 for level in column.levels], np.int64 if whole else np.float64)
        return replace(column, values=values[column.values], levels=None)
    texts = pl.Series(
        [None if level is None else str(level).encode(errors="replace").decode() for level in column.levels],
        dtype=pl.String,
    )
    name = column.name or column.title
    parsed = from_polars(
        parse_numbers(texts.gather(column.values), name, column.locate, decimal_comma=column.decimal_comma), ""
    )
    return replace(column, values=parsed.values, missing=parsed.missing, levels=None)


def finite(column: Column) -> None:
    if not all(map(math.isfinite, column.ends)):
        refuse_rows(
            column, ~np.isfinite(column.values), noun("infinite value"), message("Clip them to a finite number.")
        )


def non_negative(column: Column, *, whole: bool) -> None:
    finite(column)
    if column.ends[0] < 0:
        refuse_rows(column, column.values < 0, noun("negative value"), message("None may be below 0."))
    if whole and column.values.dtype.kind == "f" and (broken := column.values != np.floor(column.values)).any():
        refuse_rows(
            column,
            broken,
            noun("fractional count"),
            message("A count is a whole number of rows; for anything else use a weight."),
        )


def costs_in_range(column: Column) -> None:
    non_negative(column, whole=False)
    if column.ends[1] > limits.LARGEST_COST:
        refuse_rows(
            column, column.values > limits.LARGEST_COST, noun("huge cost"), message("State the costs in a larger unit.")
        )


def values_in_range(column: Column) -> None:
    finite(column)
    if column.ends[0] < 0:
        remedy = message("A share of value needs amounts of 0 or more. Give a refund its size, or 0.")
        refuse_rows(column, column.values < 0, noun("negative value"), remedy)
    if column.ends[1] > _LARGEST_VALUE:
        refuse_rows(
            column, column.values > _LARGEST_VALUE, noun("huge value"), message("State the values in a larger unit.")
        )


def score_type(columns: Sequence[Column]) -> str:
    """The type that a typed threshold is compared in."""
    return common_type({column.own_type or _own_type(column) for column in columns})


def _own_type(column: Column) -> str:
    dtype = column.values.dtype
    if dtype.kind == "f":
        return dtype.name if dtype.itemsize < 8 else "float64"
    if max(-column.ends[0], column.ends[1]) >= 2**63:
        raise InputError(
            message(
                "{title} holds integers of 2**63 or more in size, which cannot be kept exact. Shift them.",
                title=column.title,
            )
        )
    return "int64"


def common_type(types: set[str]) -> str:
    return next(iter(types)) if len(types) == 1 else "float64"


def storage_type(name: str) -> np.dtype[np.generic]:
    """Half precision is held as float32, which keeps every value and sorts far faster."""
    return np.dtype("float32" if name.endswith("16") else name)


def as_type(scores: Array, name: str) -> Array:
    """Scores in the type that several parts share. Each keeps the thresholds that it passes in its own type."""
    if name == "float64" and scores.dtype == np.float32:
        return widened(scores)
    return scores.astype(storage_type(name), copy=False)


def as_matrix(columns: Sequence[Array], dtype: np.dtype[np.generic]) -> Array:
    """Column-major, as the work goes class by class."""
    if len(columns) > 1:
        return np.array(columns, dtype).T
    matrix = columns[0]
    if matrix.flags.f_contiguous or matrix.size <= BLOCK:
        return np.asfortranarray(matrix, dtype)
    turned = np.empty(matrix.shape, dtype, order="F")
    # A few rows at a time, so that both sides of the copy stay in cache.
    in_parallel(
        lambda part: np.copyto(turned[part], matrix[part], "unsafe"),
        blocks(len(matrix), max(128, BLOCK // matrix.shape[1])),
    )
    return turned


def distribution_fault(scores: Array, column: Column) -> str | None:
    """Names the first row whose probabilities miss 1 by more than rounding explains."""
    sums = scores.sum(axis=1, dtype=np.float64)
    suspects = (np.abs(sums - 1) > 0.01 + 1e-9).nonzero()[0]
    for digits in (2, 3, 4):
        explained = np.abs(sums[suspects] - 1) <= scores.shape[1] * 0.5 * 10.0**-digits + 1e-6
        scaled = scores[suspects[explained]] * 10.0**digits
        explained[explained] = (np.abs(scaled - scaled.round()) < 0.01).all(axis=1)
        suspects = suspects[~explained]
    return (
        message(
            "the scores of {locate} sum to {sums:.6g}, not 1",
            locate=column.locate(int(suspects[0])),
            sums=sums[suspects[0]],
        )
        if len(suspects)
        else None
    )

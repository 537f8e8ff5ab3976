"""One column from parts of different types, without merging values that differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from cutline.files.cells import as_text
from cutline.files.lazy_polars import pl

EXACT_IN_A_FLOAT = 2**53


def concatenated(parts: Sequence[pl.Series], *, exact: bool = False) -> pl.Series:
    """The parts end to end. With `exact`, long whole numbers beside floats make the column text."""
    if all(part.dtype == parts[0].dtype for part in parts):
        return pl.concat(parts, rechunk=False)
    dtype = shared_type([part.dtype for part in parts if part.count()] or [parts[0].dtype])
    if exact and dtype.is_float() and any(map(_too_long_for_a_float, parts)):
        dtype = pl.String()
    return pl.concat([as_type(part, dtype) if part.count() else _nulls(part, dtype) for part in parts], rechunk=False)


def shared_type(types: Sequence[pl.DataType]) -> pl.DataType:
    """The type for a column whose parts have these: the widest where they are of one kind, else text."""
    kinds = list(dict.fromkeys(dtype for dtype in types if dtype != pl.Null))
    if len(kinds) < 2:
        return kinds[0] if kinds else pl.Null()
    if len(items := [dtype.inner for dtype in kinds if isinstance(dtype, pl.List | pl.Array)]) == len(kinds):
        return pl.List(shared_type(cast("list[pl.DataType]", items)))
    if len(records := [dtype for dtype in kinds if isinstance(dtype, pl.Struct)]) == len(kinds):
        fields = [pl.Schema(record.to_schema()) for record in records]
        names = dict.fromkeys(name for schema in fields for name in schema)
        return pl.Struct({name: shared_type([schema.get(name, pl.Null()) for schema in fields]) for name in names})
    if all(dtype in (pl.Date, pl.Datetime) for dtype in kinds):
        return _finest_time([dtype for dtype in kinds if isinstance(dtype, pl.Datetime)])
    if len({dtype.is_numeric() or dtype.base_type() for dtype in kinds}) > 1:
        return pl.String()
    try:
        return pl.concat([pl.DataFrame(schema={"": dtype}) for dtype in kinds], how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return pl.String()


def as_type(series: pl.Series, dtype: pl.DataType) -> pl.Series:
    if series.dtype == dtype:
        return series
    if dtype == pl.String:
        return as_text(series)
    if series.dtype.is_nested() and "Struct" in repr(dtype):
        # A cast cannot add fields to a record.
        return pl.Series(series.name, series.to_list(), dtype, strict=False)
    return series.cast(dtype)


def innermost(dtype: pl.DataType) -> pl.DataType:
    """The type of a list's items, at any depth. Any other type is its own."""
    while isinstance(dtype, pl.List | pl.Array):
        dtype = cast("pl.DataType", dtype.inner)
    return dtype


def _finest_time(types: Sequence[pl.Datetime]) -> pl.DataType:
    if len({dtype.time_zone for dtype in types}) > 1:
        return pl.String()
    return max(types, key=lambda dtype: ("ms", "us", "ns").index(dtype.time_unit))


def _too_long_for_a_float(part: pl.Series) -> bool:
    return not part.dtype.is_float() and bool((part.cast(pl.Float64).abs() >= EXACT_IN_A_FLOAT).any())


def _nulls(like: pl.Series, dtype: pl.DataType) -> pl.Series:
    return pl.Series(like.name, dtype=dtype).clear(len(like))

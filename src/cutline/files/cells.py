"""What every kind of column needs: tidy text, a shared type, and an error that points at a cell."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from cutline.files.lazy_polars import pl
from cutline.messages import InputError, counted, message

Locate = Callable[[int], str]


def is_text(series: pl.Series) -> bool:
    return series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)


def stripped(series: pl.Series) -> pl.Series:
    """Text without its outer spaces, and null where nothing is left. Other types pass through."""
    if series.dtype == pl.List(pl.String):
        return series.list.eval(pl.element().str.strip_chars())
    if not is_text(series):
        return series
    text = pl.first().cast(pl.String).str.strip_chars()
    return series.to_frame("cells").lazy().select(text.replace("", None)).collect().to_series().alias(series.name)


def as_text(series: pl.Series) -> pl.Series:
    """Any column as text; lists and records become JSON."""
    if not series.dtype.is_nested():
        return series.dt.to_string() if series.dtype == pl.Duration else series.cast(pl.String)
    return pl.Series(series.name, [cell_text(cell) for cell in series.to_list()], pl.String)


def cell_text(cell: object) -> str | None:
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)


def shared_type(types: Sequence[pl.DataType]) -> pl.DataType:
    """The type for a column whose parts have these: the widest where they are of one kind, else text."""
    if len({dtype.is_numeric() or dtype.base_type() for dtype in types if dtype != pl.Null}) > 1:
        return pl.String()
    try:
        return pl.concat([pl.DataFrame(schema={"": dtype}) for dtype in set(types)], how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return pl.String()


def as_type(series: pl.Series, dtype: pl.DataType) -> pl.Series:
    return as_text(series) if dtype == pl.String else series.cast(dtype)


def joined(parts: Sequence[pl.Series]) -> pl.Series:
    if all(part.dtype == parts[0].dtype for part in parts):
        return pl.concat(parts, rechunk=False)
    dtype = shared_type([part.dtype for part in parts if part.count()] or [parts[0].dtype])
    return pl.concat([as_type(part, dtype) if part.count() else _nulls(part, dtype) for part in parts], rechunk=False)


def _nulls(like: pl.Series, dtype: pl.DataType) -> pl.Series:
    return pl.Series(like.name, dtype=dtype).clear(len(like))


def refuse_cells(wrong: pl.Series, cells: pl.Series, name: str, locate: Locate, problem: str, remedy: str) -> None:
    """Raise an error about the cells marked as wrong, if there are any."""
    rows = wrong.arg_true()
    if len(rows):
        raise InputError(
            message(
                'column "{name}" has {cells} {problem}: {which}"{cell}" on {locate}. {remedy}',
                name=name,
                cells=counted(len(rows), "cell"),
                problem=problem,
                which="" if len(rows) == 1 else "the first is ",
                cell=str(cells[rows[0]])[:60],
                locate=locate(rows[0]),
                remedy=remedy,
            )
        )

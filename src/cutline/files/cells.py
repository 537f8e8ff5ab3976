"""What every kind of column needs: tidy text, and an error that points at a cell."""

from __future__ import annotations

import json
from collections.abc import Callable

from cutline.files.lazy_polars import pl
from cutline.messages import InputError, counted, plural

Locate = Callable[[int], str]


Fault = Callable[[str, str, str], str]
"""Words an error about some cells, given the name of their column, their count and the first of them."""


def is_text(series: pl.Series) -> bool:
    return series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)


def stripped(series: pl.Series) -> pl.Series:
    """Text without its outer spaces, and null where nothing is left. Other types pass through."""
    if series.dtype == pl.List(pl.String):
        return series.list.eval(pl.element().str.strip_chars())
    if not is_text(series):
        return series
    return all_stripped([series])[0]


def all_stripped(texts: list[pl.Series]) -> list[pl.Series]:
    """`stripped` for many columns of text in one call to Polars, since on short columns the call is the cost."""
    frame = pl.DataFrame({str(place): text for place, text in enumerate(texts)})
    columns = frame.lazy().select(pl.all().cast(pl.String).str.strip_chars().replace("", None)).collect()
    return [column.alias(text.name) for column, text in zip(columns, texts, strict=True)]


def as_text(series: pl.Series) -> pl.Series:
    """Any column as text; lists and records become JSON."""
    if not series.dtype.is_nested():
        return series.dt.to_string() if series.dtype == pl.Duration else series.cast(pl.String)
    return pl.Series(series.name, [cell_text(cell) for cell in series.to_list()], pl.String)


def cell_text(cell: object) -> str | None:
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)


def refuse_cells(wrong: pl.Series, cells: pl.Series, name: str, locate: Locate, fault: Fault) -> None:
    """Raise an error about the cells marked as wrong, if there are any."""
    rows = wrong.arg_true()
    if len(rows):
        first = plural(
            '"{cell}" on {place}',
            'the first is "{cell}" on {place}',
            count=len(rows),
            cell=str(cells[rows[0]])[:60],
            place=locate(rows[0]),
        )
        raise InputError(fault(name, counted(len(rows), "cell"), first))

"""From JSON values to a column."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from typing import Any

from cutline.files.cells import cell_text
from cutline.files.joining import EXACT_IN_A_FLOAT
from cutline.files.lazy_polars import pl

_DEEPEST = 16


def json_column(cells: list[Any], depth: int = 0) -> pl.Series:
    """The cells in their own type if they share one, else as text. The same holds inside lists and records."""
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
        if kinds == {int, float} and all(abs(cell) <= EXACT_IN_A_FLOAT for cell in cells if isinstance(cell, int)):
            return pl.Series(cells, dtype=pl.Float64)
        if kinds == {int} and any(abs(cell or 0) >= 2**63 for cell in cells):
            return pl.Series(cells, dtype=pl.Int128)
        if kinds == {list} and depth < _DEEPEST:
            return _lists(cells, depth)
        if kinds == {dict} and depth < _DEEPEST and any(cells):
            return _records(cells, depth)
        if len(kinds) <= 1 and not kinds & {list, dict}:
            return pl.Series(cells)
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)


def _lists(cells: list[Any], depth: int) -> pl.Series:
    items = json_column([item for cell in cells for item in cell or ()], depth + 1)
    rest = iter(items.to_list())
    return pl.Series([cell and list(islice(rest, len(cell))) for cell in cells], dtype=pl.List(items.dtype))


def _records(cells: list[Any], depth: int) -> pl.Series:
    keys = dict.fromkeys(key for cell in cells for key in cell or ())
    fields = pl.DataFrame({key: json_column([(cell or {}).get(key) for cell in cells], depth + 1) for key in keys})
    present = pl.Series([cell is not None for cell in cells])
    return pl.select(pl.when(present).then(fields.to_struct())).to_series()

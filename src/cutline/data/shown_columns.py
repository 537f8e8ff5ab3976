"""Fetching further columns for a few rows, by those rows' places in the data as it was given."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.data.column import column_title
from cutline.data.containers import library_of, to_nested_column
from cutline.data.frames import column_names, frame_columns
from cutline.data.gathering import Resolved, WantedColumns
from cutline.data.joining import places_of_ids
from cutline.data.label_file import open_labels
from cutline.data.opening import open_input
from cutline.data.records import field_of
from cutline.data.roles import ID, LABEL
from cutline.files import Table
from cutline.files.cells import cell_text
from cutline.files.column_names import holds
from cutline.files.delimited import Delimited
from cutline.files.joining import concatenated
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, message
from cutline.request.specs import InputSpec
from cutline.request.values import several

# Text can be long, so far fewer rows fill a batch than with numbers.
_ROWS_IN_A_BATCH = 100_000
_SHOWN = ("show", "")


class ShownColumns:
    """Columns to show beside some rows. A name that the data and the labels' file both lack is refused at once."""

    def __init__(self, names: Sequence[str], data: Any, spec: InputSpec) -> None:
        if names and data is None:
            raise InputError(
                message("{name:--show} names a column, but there is no {--data} to find it in.", name=names[0])
            )
        self._data, self._spec, self._labels = data, spec, None
        self._wanted: list[tuple[bool, Resolved]] = []
        for name in names:
            table = data
            if spec.reading.labels_from is not None and not holds(column_names(data), name):
                self._labels = (
                    self._labels
                    if self._labels is not None
                    else open_labels(WantedColumns({LABEL: several(spec.columns.label)}), spec.reading)
                )
                table = self._labels if holds(column_names(self._labels), name) else data
            self._wanted.append((table is not data, _resolved(name, table)))

    def at(self, positions: Array) -> "dict[str, pl.Series]":
        """Each column's values in the rows at these positions, which may repeat and come in any order."""
        if not self._wanted:
            return {}
        distinct, back = np.unique(positions, return_inverse=True)
        stored = {}
        for in_labels in {in_labels for in_labels, _ in self._wanted}:
            names = [name for side, resolved in self._wanted if side == in_labels for name in resolved.names]
            table, places = (self._labels, self._among_labels(distinct)) if in_labels else (self._data, distinct)
            stored[in_labels] = _picked(table, list(dict.fromkeys(names)), places)
        columns = {}
        for in_labels, resolved in self._wanted:
            for name in resolved.roles[_SHOWN]:
                column, *fields = resolved.fields.get(name, (name,))
                values = stored[in_labels][column]
                series = _series(field_of(values, tuple(fields), column) if fields else values).gather(back)
                table = self._labels if in_labels else self._data
                columns[name] = as_numbers(series) if _is_text_file(table) else series
        return columns

    def _among_labels(self, positions: Array) -> Array:
        """Where the labels' file has these rows of the predictions."""
        name = self._spec.columns.id
        if name is None or not len(positions):
            return positions
        labels = open_input(self._data, self._spec).labels
        assert labels is not None
        (ids,) = _picked(self._data, _resolved(name, self._data).names, positions).values()
        known = labels.columns[ID][0]
        return places_of_ids(to_nested_column(ids, column_title(name)), known, np.zeros(len(known), bool))


def _is_text_file(table: Any) -> bool:
    """Whether the table's cells have no types of their own."""
    return isinstance(table, Table) and isinstance(table.readers[0], Delimited)


def _resolved(name: str, table: Any) -> Resolved:
    return WantedColumns({_SHOWN: [name]}).resolve(column_names(table))


def _picked(data: Any, names: list[str], positions: Array) -> dict[str, Any]:
    """Some rows of some columns. Files are read in batches, and only as far as the last of those rows."""
    if not isinstance(data, Table):
        columns = frame_columns(data, names)
        return {name: _taken(columns[name], positions) for name in names}
    order = positions.argsort()
    rising, start = positions[order], 0
    parts: dict[str, list[pl.Series]] = {name: [] for name in names}
    for batch in data.parts([], names, _ROWS_IN_A_BATCH, message("Fetching the rows")):
        stop = start + len(batch.others[names[0]])
        first, last = rising.searchsorted([start, stop])
        for name in names:
            parts[name].append(_copied(batch.others[name].gather(rising[first:last] - start)))
        if last == len(rising):
            return {name: concatenated(part, exact=True).gather(order.argsort()) for name, part in parts.items()}
        start = stop
    raise InputError(message("the data changed between two passes over it. Copy a file that is still being written."))


def _copied(values: "pl.Series") -> "pl.Series":
    """Text that no longer points into its batch, which would then stay in memory whole."""
    return pl.Series(values.to_list(), dtype=pl.String) if values.dtype == pl.String else values


def _taken(values: Any, positions: Array) -> Any:
    library = library_of(values)
    if library in ("polars", "pyarrow"):
        return pl.Series(values).gather(positions)
    if library == "pandas":
        picked = values.take(positions)
        return [None if absent else value for value, absent in zip(picked.tolist(), picked.isna(), strict=True)]
    if hasattr(values, "tolist"):
        return values[positions].tolist()
    return [values[position] for position in positions.tolist()]


def _series(values: Any) -> "pl.Series":
    """The values as a column of one type: their own, or else text."""
    try:
        series = pl.Series(values)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        series = None
    if series is None or series.dtype == pl.Object:
        texts = [None if text is None else text.encode(errors="replace").decode() for text in map(cell_text, values)]
        return pl.Series(texts, dtype=pl.String)
    return series


def as_numbers(texts: "pl.Series") -> "pl.Series":
    """Text as numbers, where each number is written just as its text was. Any other column stays as it is."""
    for dtype in (pl.Int64, pl.Float64) if texts.dtype == pl.String and texts.count() else ():
        numbers = texts.cast(dtype, strict=False)
        if numbers.cast(pl.String).eq_missing(texts).all() and numbers.is_finite().all():
            return numbers
    return texts

"""Reading a multiclass cost matrix."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.counts.rows import Label
from cutline.data.containers import from_polars, to_column
from cutline.data.frames import column_names, frame_columns, is_frame
from cutline.data.labels import class_coding
from cutline.data.numeric_columns import costs_in_range, numeric, refuse_rows
from cutline.files import open_table
from cutline.messages import InputError, listed, message, message_in, noun


def cost_matrix(given: Any, classes: Sequence[Label], encoding: str | None) -> Array:
    """True classes down and decisions across, from a file, a frame, nested dicts, or a matrix in the classes' order."""
    limits.COST_MATRIX_CLASSES.check(len(classes))
    across: list[Any]
    if isinstance(given, str | os.PathLike):
        table = open_table([given], [str(name) for name in classes], encoding=encoding)
        if Path(given).is_file():
            limits.JSON_BYTES.check(Path(given).stat().st_size)
        across = [name for name in table.columns[1:] if name]
        batch = table.read(across, table.columns[:1])
        down = batch.others[table.columns[0]].to_list()
        columns = [
            replace(
                from_polars(batch.numbers[name], message('the cost column "{name}"', name=name)), locate=batch.locate
            )
            for name in across
        ]
    elif isinstance(given, Mapping):
        if not all(isinstance(row, Mapping) for row in given.values()):
            raise InputError(message("{--costs} as a dict is {{true class: {{decision: cost}}}}."))
        down, across = list(given), list(dict.fromkeys(name for row in given.values() for name in row))
        cells = [[row.get(name, 0 if name == truth else None) for truth, row in given.items()] for name in across]
        columns = [
            to_column(values, message('the cost of deciding "{name}"', name=name))
            for name, values in zip(across, cells, strict=True)
        ]
    elif is_frame(given):
        across = column_names(given)
        values = frame_columns(given, across)
        down = list(values[across.pop(0)] if len(across) > len(classes) else getattr(given, "index", across))
        columns = [to_column(values[name], message('the cost column "{name}"', name=name)) for name in across]
    else:
        down = across = list(classes)
        columns = [to_column(given, "costs")]
        if columns[0].values.shape != (len(classes),) * 2:
            raise InputError(
                message("{--costs} must be a {count} by {count} matrix, in the classes' order.", count=len(classes))
            )
    columns = [numeric(column) for column in columns]
    for column in columns:
        if (absent := column.absent()) is not None:
            refuse_rows(column, absent, noun("missing value"), message("Every pair of classes needs a cost."))
        costs_in_range(column)
    rows, decisions = (
        _order(down, classes, message_in("of a matrix", "row")),
        _order(across, classes, message_in("of a matrix", "column")),
    )
    return np.column_stack([column.values for column in columns]).astype(np.float64)[np.ix_(rows, decisions)]


def _order(names: Sequence[Any], classes: Sequence[Label], side: str) -> list[int]:
    places = class_coding(names, classes, message("the cost matrix"), "").places
    if unknown := [name for name in names if name not in places]:
        raise InputError(
            message(
                "the cost matrix has a {side} for {unknown}, but the classes are {classes}.",
                side=side,
                unknown=listed(unknown),
                classes=listed(classes, 8),
            )
        )
    order = [places[name] for name in names]
    if sorted(order) != list(range(len(classes))):
        wrong = [name for place, name in enumerate(classes) if order.count(place) != 1]
        raise InputError(
            message("the cost matrix needs exactly one {side} for {wrong}.", side=side, wrong=listed(wrong))
        )
    return sorted(range(len(order)), key=order.__getitem__)

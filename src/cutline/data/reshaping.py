"""Giving each column the shape that its role takes: one value a row, a list of tags, or a matrix."""

import math
import re
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from cutline.data.column import Column
from cutline.data.containers import squeezed, to_nested_column
from cutline.data.flattening import flattened
from cutline.data.literals import written_lists
from cutline.data.roles import Columns
from cutline.messages import InputError, message, options
from cutline.request.specs import InputSpec


def reshaped(columns: Columns, spec: InputSpec) -> Columns:
    """With text as the lists that it spells, sequences flattened on request, and any other nesting refused."""
    columns = {
        role: [_with_lists(group[0], spec)] if role[0] in ("label", "predicted") and len(group) == 1 else group
        for role, group in columns.items()
    }
    if spec.reading.flatten:
        columns = flattened(columns, len(spec.meaning.classes or ()), numbered=spec.reading.row_by_row)
    else:
        columns = _with_numbered_tags(columns, spec)
    return {role: [_plain(column, role[0]) for column in group] for role, group in columns.items()}


def _with_lists(column: Column, spec: InputSpec) -> Column:
    """A column of text such as "['oak', 'elm']" or, with a separator, "oak;elm", as a column of lists."""
    separator = spec.reading.tags
    if column.values.ndim > 1 or column.has_lists:
        return column
    may_be_lists = spec.reading.flatten or spec.meaning.task in (None, "multilabel")
    if may_be_lists and (lists := written_lists(column.levels or ())) is not None:
        # An empty cell has no tags, but only where the user has said that the column holds some.
        cells = to_nested_column([[] if cell is None and separator else cell for cell in lists], column.title)
        cells = cells.take(column.values)
        return replace(column, values=cells.values, levels=cells.levels, missing=cells.missing)
    if not separator:
        return column
    absent, column = column.absent(), column.coded()
    tags = [() if level is None or level != level else _split(str(level), separator) for level in column.levels or ()]
    if absent is not None and None not in (column.levels or ()):
        column, tags = replace(column, values=np.where(absent, len(tags), column.values)), [*tags, ()]
    return replace(column, missing=None).relabelled(tags)


def _with_numbered_tags(columns: Columns, spec: InputSpec) -> Columns:
    """Lists of tags' numbers that are all of one length, and so came as a matrix, as lists again."""
    lone = {role: group[0] for role, group in columns.items() if role[0] in ("label", "predicted") and len(group) == 1}
    if not any(column.has_lists for column in lone.values()) and (
        spec.meaning.task != "multilabel" or spec.reading.ignore_label
    ):
        return columns
    matrices = {
        role: column for role, column in lone.items() if column.values.ndim == 2 and column.values.dtype.kind in "iu"
    }
    if all(column.ends[1] <= 1 for column in matrices.values()):
        return columns
    return columns | {
        role: [replace(column, values=np.arange(len(column))).relabelled(list(map(tuple, column.values.tolist())))]
        for role, column in matrices.items()
    }


def _split(text: str, separator: str) -> tuple[str, ...]:
    # Spark and PostgreSQL write a list in brackets, without quotes.
    bracketed = re.fullmatch(r"\[([^\[\]]*)\]|\{([^{}]*)\}", text) if separator.strip() == "," else None
    text = text[1:-1] if bracketed else text
    return tuple(tag.strip() for tag in text.split(separator) if tag.strip())


def _plain(column: Column, role: str) -> Column:
    if column.values.ndim > 2 and column.values.shape[1:].count(1) >= column.values.ndim - 2:
        # A model that was called row by row wraps each row's scores in a batch of one.
        column = replace(column, values=column.values.reshape(len(column), math.prod(column.values.shape[1:])))
    column = squeezed(column)
    if column.has_lists and role == "score":
        column = _stacked(column)
    if column.values.ndim > 2 or any(isinstance(level, np.ndarray) for level in (column.levels or ())[:100]):
        _refuse_nesting(column)
    if (column.values.ndim > 1 or column.has_lists) and role not in ("label", "score", "predicted"):
        raise InputError(
            message("{title} must be one column, but has the shape {shape}.", title=column.title, shape=_shape(column))
        )
    if column.values.shape[1:] == (0,):
        raise InputError(message("{title} has no columns.", title=column.title))
    return column


def _stacked(column: Column) -> Column:
    """Lists of scores as a matrix, where some rows have none."""
    lists = column.levels or []
    shapes = {np.shape(level) for level in lists if level is not None}
    if len(shapes) > 1:
        _refuse_nesting(column)
    blank = np.zeros(shapes.pop(), np.float32)
    try:
        table = np.array(
            [blank if level is None else level for level in lists],
            np.result_type(*{getattr(level, "dtype", float) for level in lists if level is not None}),
        )
    except (ValueError, TypeError):
        raise InputError(
            message("{title} must hold numbers, but holds lists of other values.", title=column.title)
        ) from None
    return squeezed(replace(column, values=table[column.values], levels=None))


def _shape(column: Column) -> tuple[int, ...]:
    first: Any = next((level for level in column.levels or () if level is not None), None)
    return (*column.values.shape, *np.shape(first))


def _refuse_nesting(column: Column) -> NoReturn:
    if column.levels is None:
        fault = message("{title} has the shape {shape}", title=column.title, shape=column.values.shape)
    else:
        shapes = [np.shape(column.levels[code]) for code in column.values[:100_000].tolist()]
        other = next((row for row, shape in enumerate(shapes) if shape != shapes[0]), len(shapes) - 1)
        fault = message(
            "{title} has the shape {shape} at {first} and {other_shape} at {other}",
            title=column.title,
            shape=shapes[0],
            first=column.locate(0),
            other_shape=shapes[other],
            other=column.locate(other),
        )
    text = message(
        "{fault}, where a row takes one value or one for each class. If its rows are sequences or masks, judge each "
        "element with {remedy}.",
        fault=fault,
        remedy=options(flatten=True),
    )
    raise InputError(text)

"""Making a row of each element of the rows' sequences or masks."""

import math
from dataclasses import replace
from itertools import chain, cycle, islice
from typing import Any, NoReturn

import numpy as np

from cutline.counts.arrays import Array
from cutline.data.column import Column
from cutline.data.containers import squeezed, to_nested_column
from cutline.data.numeric_columns import refuse_rows
from cutline.data.roles import CLUSTER, ELEMENT, LABEL, SCORE, Columns
from cutline.messages import InputError, message, noun
from cutline.request.parsing import refuse

Dimensions = tuple[int, ...]


def flattened(columns: Columns, classes: int, *, numbered: bool = False) -> Columns:
    """The columns with a row for each element, and with each former row as a cluster unless there are clusters.

    Without labels or decisions, the number of `classes` tells the scores' class axis from their elements.
    `numbered` adds a column of each element's place in its row.
    """
    if not len(leader := _leader(columns)):
        return columns
    if not _is_nested(leader):
        refuse(["flatten"], message("{title} holds one value in each row", title=leader.title))
    shapes = _element_shapes(columns, classes)
    sizes = np.broadcast_to([math.prod(shape) for shape in shapes], len(leader))
    rows, starts = np.repeat(np.arange(len(leader)), sizes), np.cumsum(sizes) - sizes

    def flat(column: Column, role: str) -> Column:
        if not _is_nested(column):
            if role in ("label", "score", "predicted", "top_score"):
                _refuse_shape(column, leader)
            return column.take(rows)

        def locate(element: int) -> str:
            row = int(rows[element])
            return message("{row}, element {place}", row=column.locate(row), place=element - int(starts[row]))

        elements = _elements(column, shapes, leader, may_have_classes=role == "score")
        return replace(
            column,
            values=elements.values,
            levels=elements.levels,
            missing=elements.missing,
            index=None,
            locate=locate,
            positions=rows if column.positions is None else column.positions[rows],
        )

    flats = {role: [flat(column, role[0]) for column in group] for role, group in columns.items()}
    if numbered:
        flats[ELEMENT] = [Column("element", np.arange(len(rows)) - starts[rows])]
    return {CLUSTER: [Column("row", rows)]} | flats


def nested_again(values: Array, columns: Columns, classes: int) -> Array:
    """A value for each element of these columns, in the rows' own shapes. Rows that differ give an array of arrays."""
    rows, shapes = len(_leader(columns)), _element_shapes(columns, classes)
    if len(set(shapes)) < 2:
        return values.reshape(rows, *next(iter(shapes), ()), *values.shape[1:])
    parts = np.split(values, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    return np.fromiter(
        (part.reshape(*shape, *values.shape[1:]) for part, shape in zip(parts, shapes, strict=True)), object
    )


def _leader(columns: Columns) -> Column:
    """The column that sets the elements."""
    return (columns.get(LABEL) or columns.get(("predicted", "")) or columns[SCORE])[0]


def _element_shapes(columns: Columns, classes: int) -> list[Dimensions]:
    leader = _leader(columns)
    has_class_axis = classes > 1 and columns.get(SCORE) == [leader]
    return _without_class_axis(leader, _shapes(leader), classes) if has_class_axis else _shapes(leader)


def _is_nested(column: Column) -> bool:
    return column.values.ndim > 1 or column.has_lists


def _cells(column: Column) -> list[Any]:
    """What each row holds."""
    if column.levels is None:
        return list(column.values)
    if (absent := column.absent()) is not None:
        refuse_rows(column, absent, noun("missing sequence"), message("Fill them in, or remove those rows."))
    return [column.levels[code] for code in column.values.tolist()]


def _shapes(column: Column) -> list[Dimensions]:
    """The shape of each row's value; just one where they are alike."""
    if column.levels is None:
        return [column.values.shape[1:]]
    return [cell.shape if isinstance(cell, np.ndarray) else (len(cell),) for cell in _cells(column)]


def _without_class_axis(scores: Column, shapes: list[Dimensions], classes: int) -> list[Dimensions]:
    for axis in (-1, 0):
        if all(shape[axis] == classes for shape in shapes if math.prod(shape)):
            return [(shape[:-1] if axis else shape[1:]) if math.prod(shape) else (0,) for shape in shapes]
    raise InputError(message("{title} has no axis for the {count:,} classes.", title=scores.title, count=classes))


def _elements(column: Column, wanted: list[Dimensions], leader: Column, *, may_have_classes: bool) -> Column:
    """The elements one after another, as a column or, for scores with a class axis, a matrix."""
    pairs = set(_paired(_shapes(column), wanted))

    def fits(part: slice) -> bool:
        return all(
            _squeezed(shape[part]) == _squeezed(elements) or (0 in shape and 0 in elements) for shape, elements in pairs
        )

    if fits(np.s_[:]):
        if column.levels is None:
            return Column(column.title, column.values.reshape(-1))
        cells = _cells(column)
        if isinstance(cells[0], np.ndarray):
            return Column(column.title, np.concatenate([cell.reshape(-1) for cell in cells]))
        return to_nested_column(list(chain.from_iterable(cells)), column.title)
    last, first = fits(np.s_[:-1]), fits(np.s_[1:])
    if not (may_have_classes and (last or first)):
        _refuse_shape(column, leader)
    blocks = (
        [column.values] if column.levels is None else [np.asarray(cell)[None] for cell in _cells(column) if len(cell)]
    )
    if first and (not last or _classes_come_first(blocks[0])):
        blocks = [np.moveaxis(block, 1, -1) for block in blocks]
    if len({block.shape[-1] for block in blocks}) > 1:
        _refuse_shape(column, leader)
    matrices = [block.reshape(-1, block.shape[-1]) for block in blocks]
    return squeezed(Column(column.title, matrices[0] if len(matrices) == 1 else np.concatenate(matrices)))


def _paired(ours: list[Dimensions], theirs: list[Dimensions]) -> list[tuple[Dimensions, Dimensions]]:
    """The two shapes of each row, where a lone shape stands for all rows."""
    return list(islice(zip(cycle(ours), cycle(theirs)), max(len(ours), len(theirs))))


def _squeezed(shape: Dimensions) -> Dimensions:
    return tuple(length for length in shape if length != 1)


def _classes_come_first(scores: Array) -> bool:
    """Where either axis has the right length: by the one that sums to 1, or else as masks and tokens are laid out."""
    first, last = (np.allclose(scores.sum(axis=axis), 1, atol=0.01) for axis in (1, -1))
    return first if first != last else scores.ndim > 3


def _refuse_shape(column: Column, leader: Column) -> NoReturn:
    pairs = _paired(_shapes(column) if _is_nested(column) else [()], _shapes(leader))
    row = next((row for row, (shape, wanted) in enumerate(pairs) if wanted not in (shape, shape[1:], shape[:-1])), 0)
    raise InputError(
        message(
            "{title} has the shape {shape} at {row}, where {leader} has {wanted}. To be flattened they must match, "
            "except that scores may have one more axis for the classes, first or last. Pad both alike, or neither.",
            title=column.title,
            shape=pairs[row][0],
            row=column.locate(row),
            leader=leader.title,
            wanted=pairs[row][1],
        )
    )

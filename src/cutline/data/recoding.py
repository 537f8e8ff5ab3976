"""Giving the labels the values that they are meant to have: renamed, ignored, or missing."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, dense_codes, gather
from cutline.counts.rows import Ignored, Label, as_label
from cutline.data.column import Column
from cutline.data.labels import spelling, whole_spelling
from cutline.data.numeric_columns import numeric, refuse_rows
from cutline.data.roles import COUNT, LABEL, Columns, taken
from cutline.messages import InputError, listed, message, noun
from cutline.request.parsing import refuse
from cutline.request.specs import InputSpec
from cutline.request.values import as_number

_MISSING_SPELLINGS = {"na", "n/a", "#n/a", "<na>", "null", "none", "nan", "\\n"}
_NUMBER = re.compile(r"-?[0-9]{1,18}")
_CODE = re.compile(r"[A-Z]{2,5}")


def recoded(columns: Columns, spec: InputSpec) -> tuple[Columns, Ignored]:
    """The columns after any renaming, without the ignored rows, and with the unknown label cells marked."""
    _refuse_repeated_header(columns)
    if spec.reading.map or spec.reading.map_predicted:
        columns = _renamed(columns, spec)
    ignored = Ignored()
    if LABEL in columns and len(columns[LABEL][0]):
        by_cell = len(columns[LABEL]) > 1 or columns[LABEL][0].values.ndim > 1
        columns, ignored = _with_unknown_cells(columns, spec) if by_cell else _without_ignored(columns, spec)
    return {
        role: [_with_gaps(column, role[0], columns, spec) for column in group] for role, group in columns.items()
    }, ignored


def _refuse_repeated_header(columns: Columns) -> None:
    """Files that were appended to one another keep their headers, which only a column of numbers would refuse."""
    texts = [group[0] for (role, _), group in columns.items() if role in ("label", "predicted")]
    if len(texts) > 1 and all(column.name is not None and column.name in (column.levels or ()) for column in texts):
        repeats = np.all([column.values == (column.levels or []).index(column.name) for column in texts], axis=0)
        if repeats.any():
            what = noun("row that repeats the header", "rows that repeat the header")
            refuse_rows(texts[0], repeats, what, message("Remove it, or give the parts as separate files."))


def _renamed(columns: Columns, spec: InputSpec) -> Columns:
    common, of_decisions = spec.reading.map or {}, spec.reading.map_predicted or {}
    decided = any(role == "predicted" for role, _ in columns)
    keyed = any(role == "score" and len(group) > 1 and group[0].key for (role, _), group in columns.items())
    if of_decisions and not (decided or keyed):
        refuse(["map_predicted"], message("there are no decisions"))
    # Labels are all numbers or all text, whichever way the new names were typed.
    are_numbers = LABEL in columns and not any(_holds_text(column) for column in columns[LABEL])
    are_numbers &= all(_NUMBER.fullmatch(spelling(new)) for new in (*common.values(), *of_decisions.values()))
    changed = dict(columns)
    for role, group in columns.items():
        if role[0] in ("label", "predicted"):
            rename = _renamer(common | of_decisions if role[0] == "predicted" else common, are_numbers=are_numbers)
            changed[role] = [_with_new_labels(column, rename) for column in group]
        elif role[0] == "score" and len(group) > 1 and group[0].key is not None:
            # Columns that already go by the new names keep them.
            are_old = not {spelling(column.key) for column in group} & set(map(spelling, common.values()))
            rename = _renamer((common if are_old else {}) | ({} if decided else of_decisions), are_numbers=False)
            changed[role] = [replace(column, key=rename(column.key)) for column in group]
    return changed


def _holds_text(column: Column) -> bool:
    levels = chain.from_iterable(level or () for level in column.levels or ()) if column.has_lists else column.levels
    return any(isinstance(level, str) for level in levels or ())


def _renamer(names: dict[str, Label], *, are_numbers: bool) -> Callable[[Any], Any]:
    by_spelling = {spelling(old): new for old, new in names.items()}

    def rename(label: Any) -> Any:
        if label is None or label != label:
            return None
        if isinstance(label, tuple):
            return tuple(map(rename, label))
        new = names.get(str(label), by_spelling.get(spelling(label), label))
        return (
            int(spelling(new)) if are_numbers and _NUMBER.fullmatch(spelling(new)) else new if are_numbers else str(new)
        )

    return rename


def _with_new_labels(column: Column, rename: Callable[[Any], Any]) -> Column:
    if column.values.ndim == 1:
        column = column.coded()
        return column.relabelled([rename(level) for level in column.levels or ()])
    distinct, codes = dense_codes(column.values.ravel())
    new = [rename(as_label(value)) for value in distinct.tolist()]
    if words := [label for label in new if isinstance(label, str)]:
        raise InputError(
            message(
                "{title} is a matrix of 0 and 1, so it cannot hold {words}.", title=column.title, words=listed(words)
            )
        )
    return replace(column, values=np.array(new, np.float64)[codes].reshape(column.values.shape))


def _marked(column: Column, labels: Collection[str]) -> Array:
    """Which cells hold one of these labels."""
    spellings = set(map(spelling, labels))
    if column.levels is None and column.values.dtype.kind != "M":
        marked = np.zeros_like(column.values, bool)
        for number in filter(lambda number: number is not None, map(as_number, spellings)):
            marked |= column.values == number
        return marked if column.missing is None else (marked.T & ~column.missing).T
    column = column.coded()
    cells = (level if isinstance(level, tuple) else (level,) for level in column.levels or ())
    table = [any(label is not None and spelling(label) in spellings for label in cell) for cell in cells]
    return gather(np.array(table, bool), column.values)


def _without_ignored(columns: Columns, spec: InputSpec) -> tuple[Columns, Ignored]:
    if not spec.reading.ignore_label:
        return columns, Ignored()
    return _without(columns, _marked(columns[LABEL][0], spec.reading.ignore_label))


def _without(columns: Columns, rows: Array) -> tuple[Columns, Ignored]:
    if not rows.any():
        return columns, Ignored()
    return taken(columns, (~rows).nonzero()[0]), Ignored(_count(columns, rows))


def _count(columns: Columns, marks: Array) -> int:
    """The sum of a number for each entry, over the rows that the entries stand for."""
    return int(np.nansum(marks * numeric(columns[COUNT][0]).values) if COUNT in columns else marks.sum())


def _with_unknown_cells(columns: Columns, spec: InputSpec) -> tuple[Columns, Ignored]:
    """Marks the label cells that are ignored or empty. A row that has no other is ignored or missing as a whole."""
    reading, labels = spec.reading, [_with_gaps(column, "label", columns, spec) for column in columns[LABEL]]
    if not (reading.ignore_label or (reading.drop_missing and any(column.absent() is not None for column in labels))):
        return columns, Ignored()
    marked = np.column_stack([_marked(column, reading.ignore_label) for column in labels])
    empty = np.column_stack([_empty_cells(column) for column in labels])
    unknown = marked | empty if reading.drop_missing else marked
    whole_row: Any = unknown.any(axis=1) if spec.meaning.task in ("binary", "multiclass") else unknown.all(axis=1)
    missing = empty.any(axis=1) & (whole_row | (not reading.drop_missing))
    unknown &= ~whole_row[:, None]
    had_empty_cells = bool((empty & unknown).any())
    parts = unknown.T if len(labels) > 1 else [unknown]
    labels = [
        replace(
            _blanked(column, cells),
            missing=missing & (_empty_cells(column).reshape(len(column), -1).any(axis=1) | whole_row),
            unknown=cells if unknown.any() else None,
            had_empty_cells=had_empty_cells,
        )
        for column, cells in zip(labels, parts, strict=True)
    ]
    cells = _count(columns, unknown.sum(axis=1))
    columns, ignored = _without(columns | {LABEL: labels}, whole_row & ~missing)
    return columns, ignored._replace(cells=cells)


def _empty_cells(column: Column) -> Array:
    empty = np.isnan(column.values) if column.values.dtype.kind == "f" else np.zeros(column.values.shape, bool)
    return empty if column.missing is None else np.asarray((empty.T | column.missing).T)


def _blanked(column: Column, cells: Array) -> Column:
    """With a 1 in the unknown cells, which is a label beside both 0 and -1. They are masked once they are read."""
    if column.levels is None:
        return replace(column, values=np.where(cells, column.values.dtype.type(1), column.values))
    padded = replace(column, values=np.where(cells, len(column.levels), column.values), levels=[*column.levels, "1"])
    return replace(padded.take(np.arange(len(column))), positions=column.positions, locate=column.locate)


def _with_gaps(column: Column, role: str, columns: Columns, spec: InputSpec) -> Column:
    """With NA and the like as missing values, where they are no class and no cluster."""
    if role not in ("label", "predicted", "cluster") or not column.levels or column.has_lists:
        return column
    levels = column.levels
    if role == "cluster":
        levels = [whole_spelling(level) if type(level) is str and ".0" in level else level for level in levels]
    markers = {
        level for level in levels if type(level) is str and len(level) < 5 and level.casefold() in _MISSING_SPELLINGS
    }
    if markers:
        others = [level for level in levels if level is not None and level not in markers]
        markers = _meaning_missing(markers, others, role, columns, spec)
    if not markers and levels == column.levels:
        return column
    return column.relabelled([None if level in markers else level for level in levels])


def _meaning_missing(markers: set[str], others: list[Any], role: str, columns: Columns, spec: InputSpec) -> set[str]:
    """Those of some spellings of a missing value that are one here. Among codes such as EU and US, NA is a code too."""
    are_codes = bool(others) and all(_CODE.fullmatch(str(level)) for level in others)
    if role == "cluster":
        return markers - {"NA"} if are_codes else markers
    keys = [column.key for (kind, _), group in columns.items() if kind == "score" for column in group]
    markers = markers - {*(spec.meaning.classes or ()), spec.meaning.positive, *keys}
    if others and all(_NUMBER.fullmatch(spelling(level)) for level in others):
        return markers
    decided = [column for (kind, _), group in columns.items() if kind == "predicted" for column in group]
    predicted_too = role == "predicted" or any("NA" in (column.levels or ()) for column in decided)
    return (
        markers & {"NA"}
        if spec.reading.drop_missing and len(others) > 1 and not (are_codes or predicted_too)
        else set()
    )

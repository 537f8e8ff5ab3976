"""Joining tables by an id column."""

from pathlib import Path
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, dense_codes
from cutline.data.containers import Column
from cutline.data.gathering import is_files
from cutline.data.labels import spelling
from cutline.data.numeric_columns import refuse_rows
from cutline.messages import message


def table_names(tables: list[Any]) -> list[str]:
    if is_files(tables):
        for names in ([Path(path).name.partition(".")[0] for path in tables], [str(path) for path in tables]):
            if len(set(names)) == len(names):
                return names
    return [f"model_{place + 1}" for place in range(len(tables))]


def _shared_codes(first: Column, second: Column, text_of: Any = str) -> tuple[Array, Array]:
    """Both columns' values as places in one list."""
    if first.levels is None and second.levels is None:
        codes = dense_codes(np.concatenate([first.values, second.values]))[1]
        return codes[: len(first)], codes[len(first) :]
    places: dict[str, int] = {}
    one, other = (
        np.array([places.setdefault(text_of(level), len(places)) for level in own.levels or ()], np.intp)[own.values]
        for own in (first.coded(), second.coded())
    )
    return one, other


def matching_rows(first: Column, second: Column) -> Array:
    """For each row of the first file, the row of the second with its id."""
    codes = _shared_codes(first, second)
    size = max(int(own.max(initial=0)) for own in codes) + 1
    times = [np.bincount(own, minlength=size) for own in codes]
    for column, own, here in zip((first, second), codes, times, strict=True):
        if (absent := column.absent()) is not None:
            refuse_rows(column, absent, "missing id", "Every row needs one.")
        if (here > 1).any():
            refuse_rows(
                column,
                here[own] > 1,
                "row with a repeated id|rows with a repeated id",
                message("Each id may appear once in a file."),
            )
    for column, own, there in zip((first, second), codes, times[::-1], strict=True):
        if (there[own] == 0).any():
            refuse_rows(
                column,
                there[own] == 0,
                "id missing from the other file|ids missing from the other file",
                message("The models must be scored on the same rows."),
            )
    rows = np.empty(size, np.intp)
    rows[codes[1]] = np.arange(len(second))
    return rows.take(codes[0])


def require_same_labels(first: list[Column], second: list[Column]) -> None:
    others = {column.key: column for column in second}
    for place, column in enumerate(first):
        other = others.get(column.key, second[min(place, len(second) - 1)])
        if (differ := np.not_equal(*_shared_codes(column, other, spelling))).any():
            there = other.locate(int(differ.argmax()))
            refuse_rows(
                column,
                differ,
                "label that the files disagree on|labels that the files disagree on",
                f"Compare {there}.",
            )

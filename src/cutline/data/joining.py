"""Joining tables by an id column."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, any_in_row, dense_codes
from cutline.data.column import Column
from cutline.data.containers import library_of, to_nested_column
from cutline.data.frames import is_files
from cutline.data.labels import spelling, whole_spelling
from cutline.data.numeric_columns import refuse_rows
from cutline.files.lazy_polars import pl
from cutline.messages import message, noun


def table_names(tables: list[Any]) -> list[str]:
    if is_files(tables):
        for names in ([Path(path).name.partition(".")[0] for path in tables], [str(path) for path in tables]):
            if len(set(names)) == len(names):
                return names
    return [f"model_{place + 1}" for place in range(len(tables))]


def id_column(values: Any, title: str) -> Column:
    """A column of ids. They all differ, so a file's text is not sorted into levels, and plain integers are numbers."""
    if (
        library_of(values) != "polars"
        or values.dtype != pl.String
        or (values.str.strip_chars().fill_null("") == "").any()
    ):
        return to_nested_column(values, title)
    numbers = values.cast(pl.Int64, strict=False)
    if numbers.cast(pl.String).eq_missing(values).all():
        return Column(title, numbers.to_numpy())
    return Column(title, np.arange(len(values)), values.to_list())


def _id_text(level: Any) -> str:
    return whole_spelling(str(level))


def _shared_codes(first: Column, second: Column, text_of: Callable[[Any], str] = _id_text) -> tuple[Array, Array]:
    """Both columns' values as places in one list."""
    kinds = {column.values.dtype.kind if column.levels is None else "text" for column in (first, second)}
    signed = kinds == {"i", "u"} and max(first.ends[1], second.ends[1]) < 2**63
    if signed or (len(kinds) == 1 and "text" not in kinds):
        # NumPy would join signed and unsigned integers as floats.
        values = np.concatenate([first.values, second.values], axis=None, dtype=np.int64 if signed else None)
        codes = dense_codes(values.view(np.int64) if "M" in kinds else values)[1]
        return codes[: first.values.size], codes[first.values.size :]
    places: dict[str, int] = {}
    one, other = (
        np.array([places.setdefault(text_of(level), len(places)) for level in coded.levels or ()], np.intp)[
            coded.values
        ]
        for coded in (replace(column, values=column.values.ravel()).coded() for column in (first, second))
    )
    return one, other


def matching_rows(first: Column, second: Column) -> Array:
    """For each row of the first file, the row of the second with its id. Each id must be in both, once."""
    used = np.zeros(len(second), bool)
    places = places_of_ids(first, second, used)
    refuse_unmatched(second, ~used)
    return places


def places_of_ids(some: Column, others: Column, used: Array) -> Array:
    """For each of some ids, its row among the others. Marks those rows as `used`, and refuses one that was."""
    for column in (some, others):
        if (absent := column.absent()) is not None:
            refuse_rows(column, absent, noun("missing id"), message("Every row needs one."))
    codes, other_codes = _shared_codes(some, others)
    rows = np.full(max(codes.max(initial=0), other_codes.max(initial=0)) + 1, -1)
    rows[other_codes] = np.arange(len(others))
    places = rows.take(codes)
    repeats = np.bincount(codes)[codes] > 1, np.bincount(other_codes)[other_codes] > 1
    for column, repeated in ((some, repeats[0] | np.append(used, False)[places]), (others, repeats[1])):
        if repeated.any():
            remedy = message("Each id may appear once in a file.")
            refuse_rows(column, repeated, noun("row with a repeated id", "rows with a repeated id"), remedy)
    refuse_unmatched(some, places < 0)
    used[places] = True
    return places


def refuse_unmatched(ids: Column, unmatched: Array) -> None:
    if unmatched.any():
        remedy = message("Both files must hold the same rows.")
        refuse_rows(ids, unmatched, noun("id missing from the other file", "ids missing from the other file"), remedy)


def require_same_labels(first: list[Column], second: list[Column]) -> None:
    others = {column.key: column for column in second}
    for place, column in enumerate(first):
        other = others.get(column.key, second[min(place, len(second) - 1)])
        codes, other_codes = _shared_codes(column, other, spelling)
        unlike = codes != other_codes if codes.shape == other_codes.shape else np.ones(len(column), bool)
        if (differ := any_in_row(unlike.reshape(len(column), -1))).any():
            there = other.locate(int(differ.argmax()))
            refuse_rows(
                column,
                differ,
                noun("label that the files disagree on", "labels that the files disagree on"),
                message("Compare {there}.", there=there),
            )

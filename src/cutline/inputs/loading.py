"""The whole way from a call's arguments to Rows in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, dense_codes
from cutline.counts.rows import Rows
from cutline.errors import InputError, option, suggestion
from cutline.inputs.column import Column
from cutline.inputs.gathering import (
    ID,
    LABEL,
    Columns,
    Dropped,
    Request,
    Role,
    cleaned,
    column_names,
    frame_columns,
    is_files,
    is_frame,
    taken,
)
from cutline.inputs.labels import spelling
from cutline.inputs.numbers import refuse_rows
from cutline.inputs.options import Options
from cutline.inputs.planning import plan
from cutline.inputs.reader import Part, Plan
from cutline.inputs.settings import tree_option
from cutline.inputs.unlabelled import with_dropped
from cutline.inputs.values import several
from cutline.wording import listed

_PLAIN_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def request_for(label: Any, score: Any, data: Any, options: Options) -> Request:
    given = {LABEL: label, ("score", ""): score, ("predicted", ""): options.get("predicted")}
    if label is None:
        raise InputError(f"name the true labels with {option('label')}.")
    if score is None and options.get("predicted") is None:
        raise InputError(
            f"give the model's scores with {option('score')}, or its decisions with {option('predicted')}."
        )
    return Request.of(given, options, has_data=data is not None)


def rows_of(columns: Columns, dropped: Dropped, options: Options, model: str = "") -> tuple[Rows, Plan]:
    part = Part.of(columns, model)
    if part.scores is None and options.get("classes") is None and (tree := tree_option(options)):
        options = {**options, "classes": tree.leaves}
    own = plan(part.survey(options), options)
    rows = own.rows(part, options)
    return with_dropped(rows, dropped, own, options, model) if dropped.rows else rows, own


def load(label: Any, score: Any, data: Any, options: Options) -> tuple[Rows, Plan]:
    return rows_of(*cleaned(request_for(label, score, data, options).gather(data, options), options), options)


def are_plain(label: Any, score: Any) -> bool:
    """Whether these are NumPy columns that `plain_truth` can look at."""
    if not (type(label) is type(score) is np.ndarray and label.ndim == 1 and label.shape == score.shape):
        return False
    return len(label) > 0 and score.dtype in _PLAIN_FLOATS and label.dtype.kind in "biuf"


def plain_truth(label: Array, score: Array) -> Array | None:
    """A short cut for hot loops: the labels as booleans, if all are 0 or 1 and all scores finite.

    Anything else takes the whole way, which names the fault.
    """
    truth = label if label.dtype.kind == "b" else label == 1
    sound = truth is label or np.count_nonzero(truth) == np.count_nonzero(label != 0)
    return truth if sound and np.count_nonzero(np.isfinite(score)) == len(score) else None


def load_models(label: Any, score: Any, data: Any, options: Options) -> dict[str, Rows]:
    """Several models on the same rows, with their classes in one order."""
    if label is None:
        raise InputError(f"name the true labels with {option('label')}.")
    models = {
        (role, name): values
        for role, given in (("score", score), ("predicted", options.get("predicted")))
        for name, values in _models(given, has_data=data is not None).items()
    }
    if options.get("id") is not None:
        columns = _joined(label, models, data, options)
    else:
        data = Request.of({LABEL: label, **models}, options, has_data=data is not None).open(data, options)
        if len(models) == 1 and data is not None and "*" in (pattern := next(iter(models))[1]):
            models = _matching(pattern, next(iter(models))[0], label, data, options)
        columns = Request.of({LABEL: label, **models}, options, has_data=data is not None).gather(data, options)
    names = list(dict.fromkeys(name for role, name in columns if role in ("score", "predicted")))
    if len(names) < 2:
        raise InputError(
            f"a comparison needs two or more models. Repeat {option('score')}, or give a file for each model and "
            f"join them with {option('id')}."
        )
    limits.MODELS.check(len(names))
    columns, dropped = cleaned({role: own for role, own in columns.items() if role != ID}, options)
    backwards = {**options, "lower_is_positive": True, "logits": False}
    reverse = _reversed_models(options, [name for role, name in columns if role == "score"])
    found = {name: rows_of(columns, dropped, backwards if name in reverse else options, name) for name in names}
    if not any(own.declared for _, own in found.values()):
        everything = list(dict.fromkeys(name for _, own in found.values() for name in own.classes))
        found = {name: rows_of(columns, dropped, {**options, "classes": everything}, name) for name in names}
    first = found[names[0]][0]
    for name, (rows, _) in found.items():
        if rows.task != first.task or set(map(str, rows.classes)) != set(map(str, first.classes)):
            raise InputError(f'the models "{names[0]}" and "{name}" do not have the same classes.')
    return {name: rows.in_order_of(first.classes) for name, (rows, _) in found.items()}


def _reversed_models(options: Options, scored: list[str]) -> list[str]:
    """The models that `reverse` names."""
    names = [str(name) for name in several(options.get("reverse"))]
    if names and options.get("lower_is_positive"):
        raise InputError(
            f"{option('lower_is_positive', True)} reverses every model, so {option('reverse')} has no use."
        )
    for name in names:
        if name not in scored:
            raise InputError(
                f"{option('reverse', name)} names no model with scores: those are {listed(scored, 8) or 'none'}."
                f"{suggestion(name, scored)}"
            )
    return names


def _models(given: Any, *, has_data: bool) -> dict[str, Any]:
    if given is None or isinstance(given, Mapping):
        return {str(name): values for name, values in (given or {}).items()}
    if is_frame(given):
        return frame_columns(given, column_names(given))
    items = several(given)
    if all(isinstance(item, str) for item in items) and has_data:
        # A model may be set against itself, so a repeated name gets a number.
        return {
            name if name not in items[:place] else f"{name} ({place + 1})": name for place, name in enumerate(items)
        }
    if not isinstance(given, list | tuple) or not all(np.ndim(item) for item in items):
        raise InputError('give the models by name, as in {"old": scores, "new": scores}.')
    return {f"model_{place + 1}": values for place, values in enumerate(items)}


def _matching(pattern: str, role: str, label: Any, data: Any, options: Options) -> dict[Role, Any]:
    """One pattern alone can only mean that each of its columns is a model."""
    request = Request.of({LABEL: label, (role, ""): pattern}, options, has_data=True)
    return {(role, name): name for name in request.resolve(column_names(data)).roles[role, ""]}


def _joined(label: Any, models: dict[Role, Any], data: Any, options: Options) -> Columns:
    tables = (
        dict(data) if isinstance(data, Mapping) else dict(zip(_table_names(several(data)), several(data), strict=True))
    )
    if len(tables) < 2:
        raise InputError(f"{option('id')} joins two or more files, one for each model.")
    roles = [(role, spec) for (role, _), spec in models.items()]
    if (
        len(roles) == len(tables)
        and len({str(spec) for _, spec in roles}) == len(roles)
        and not any("*" in str(spec) for _, spec in roles)
    ):
        tables = dict(zip([name for _, name in models], tables.values(), strict=True))
    elif len(roles) != len(tables):
        # The same columns in each file: one score, or a multiclass model's several.
        roles = [(roles[0][0], [spec for _, spec in roles])] * len(tables) if roles else []
    if not roles:
        raise InputError(
            f"give the models' scores with {option('score')}, or their decisions with {option('predicted')}."
        )
    columns: Columns = {}
    for (name, table), (role, spec) in zip(tables.items(), roles, strict=True):
        if not columns:
            columns = Request.of({LABEL: label, (role, name): spec}, options, has_data=True).gather(table, options)
            continue
        request = Request.of({LABEL: label, (role, name): spec}, {"id": options["id"]}, has_data=True)
        opened = request.open(table, options)
        try:
            request.resolve(column_names(opened))
        except InputError:
            # A later file need not repeat the labels.
            del request.names[LABEL]
        own = request.gather(opened, options)
        own = taken(own, _matching_rows(columns[ID][0], own[ID][0]))
        if LABEL in own:
            _same_labels(columns[LABEL], own[LABEL])
        columns[role, name] = own[role, name]
    return columns


def _table_names(tables: list[Any]) -> list[str]:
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


def _matching_rows(first: Column, second: Column) -> Array:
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
                "Each id may appear once in a file.",
            )
    for column, own, there in zip((first, second), codes, times[::-1], strict=True):
        if (there[own] == 0).any():
            refuse_rows(
                column,
                there[own] == 0,
                "id missing from the other file|ids missing from the other file",
                "The models must be scored on the same rows.",
            )
    rows = np.empty(size, np.intp)
    rows[codes[1]] = np.arange(len(second))
    return rows.take(codes[0])


def _same_labels(first: list[Column], second: list[Column]) -> None:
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

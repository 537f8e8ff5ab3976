"""Loading several models' outputs on the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.rows import Rows
from cutline.data.cleaning import cleaned
from cutline.data.gathering import ID, LABEL, Columns, Role, WantedColumns, column_names, frame_columns, is_frame, taken
from cutline.data.joining import matching_rows, require_same_labels, table_names
from cutline.data.loader import detached, rows_of
from cutline.data.schema import Schema
from cutline.messages import InputError, listed, message, suggestion
from cutline.request.specs import ColumnSpec, InputSpec
from cutline.request.values import several


def load_models(data: Any, spec: InputSpec) -> dict[str, Rows]:
    """Each model's rows, with their classes in one order."""
    if spec.columns.label is None:
        raise InputError(message("name the true labels with {--label}."))
    models = {
        (role, name): values
        for role, outputs in (("score", spec.columns.score), ("predicted", spec.columns.predicted))
        for name, values in _models(outputs, has_data=data is not None).items()
    }
    columns = _side_by_side(models, data, spec) if spec.columns.id is None else _joined(models, data, spec)
    names = list(dict.fromkeys(name for role, name in columns if role in ("score", "predicted")))
    if len(names) < 2:
        raise InputError(
            message(
                "a comparison needs two or more models. Repeat {--score}, or give a file for each "
                "model and join them with {--id}."
            )
        )
    limits.MODELS.check(len(names))
    _check_reversed(spec.meaning.reverse, [name for role, name in columns if role == "score"])
    columns, dropped = cleaned({role: each for role, each in columns.items() if role != ID}, spec.reading)

    def read(name: str, spec: InputSpec) -> tuple[Rows, Schema]:
        if ("score", name) not in columns and any(role == "score" for role, _ in columns):
            spec = spec.with_meaning(logits=False, lower_is_positive=False)
        elif name in spec.meaning.reverse:
            spec = spec.with_meaning(lower_is_positive=True, logits=False, reverse=())
        return rows_of(columns, dropped, spec, name)

    loaded = {name: read(name, spec) for name in names}
    if not any(schema.declared for _, schema in loaded.values()):
        classes = tuple(dict.fromkeys(name for _, schema in loaded.values() for name in schema.classes))
        loaded = {name: read(name, spec.with_meaning(classes=classes)) for name in names}
    first = loaded[names[0]][0]
    for name, (rows, _) in loaded.items():
        if rows.task != first.task or set(map(str, rows.classes)) != set(map(str, first.classes)):
            raise InputError(
                message('the models "{first}" and "{other}" do not have the same classes.', first=names[0], other=name)
            )
    return {name: detached(rows.in_order_of(first.classes), columns) for name, (rows, _) in loaded.items()}


def _check_reversed(names: Sequence[str], scored: list[str]) -> None:
    for name in names:
        if name not in scored:
            raise InputError(
                message(
                    "{name:--reverse} names no model with scores: those are {scored}.{hint}",
                    name=name,
                    scored=listed(scored, 8) or message("none"),
                    hint=suggestion(name, scored),
                )
            )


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
        raise InputError(message('give the models by name, as in {{"old": scores, "new": scores}}.'))
    return {f"model_{place + 1}": values for place, values in enumerate(items)}


def _side_by_side(models: dict[Role, Any], data: Any, spec: InputSpec) -> Columns:
    """The columns of models that are all in one table, or all given as values."""
    has_data = data is not None
    wanted = WantedColumns.of(spec.columns, has_data=has_data, models=models)
    data = wanted.open(data, spec.reading)
    if len(models) == 1 and has_data and "*" in (role := next(iter(models)))[1]:
        # One pattern alone can only mean that each of its columns is a model.
        models = {(role[0], name): name for name in wanted.resolve(column_names(data)).roles[role]}
    return WantedColumns.of(spec.columns, has_data=has_data, models=models).gather(data, spec.reading)


def _joined(models: dict[Role, Any], data: Any, spec: InputSpec) -> Columns:
    tables = (
        dict(data) if isinstance(data, Mapping) else dict(zip(table_names(several(data)), several(data), strict=True))
    )
    if len(tables) < 2:
        raise InputError(message("{--id} joins two or more files, one for each model."))
    roles = [(role, output) for (role, _), output in models.items()]
    if (
        len(roles) == len(tables)
        and len({str(output) for _, output in roles}) == len(roles)
        and not any("*" in str(output) for _, output in roles)
    ):
        tables = dict(zip([name for _, name in models], tables.values(), strict=True))
    elif len(roles) != len(tables):
        # The same columns in each file: one score, or a multiclass model's several.
        roles = [(roles[0][0], [output for _, output in roles])] * len(tables) if roles else []
    if not roles:
        raise InputError(message("give the models' scores with {--score}, or their decisions with {--predicted}."))
    columns: Columns = {}
    for (name, table), (role, output) in zip(tables.items(), roles, strict=True):
        model = {(role, name): output}
        if not columns:
            columns = WantedColumns.of(spec.columns, has_data=True, models=model).gather(table, spec.reading)
            continue
        wanted = WantedColumns.of(ColumnSpec(spec.columns.label, id=spec.columns.id), has_data=True, models=model)
        later = wanted.open(table, spec.reading)
        try:
            wanted.resolve(column_names(later))
        except InputError:
            # A later file need not repeat the labels.
            del wanted.names[LABEL]
        added = wanted.gather(later, spec.reading)
        added = taken(added, matching_rows(columns[ID][0], added[ID][0]))
        if LABEL in added:
            require_same_labels(columns[LABEL], added[LABEL])
        columns[role, name] = added[role, name]
    return columns

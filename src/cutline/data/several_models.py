"""Loading several models' outputs on the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.rows import Rows
from cutline.data.cleaning import prepared
from cutline.data.first_run import refuse_top_score_alone, require_label_and_output
from cutline.data.frames import column_names, frame_columns, is_files, is_frame
from cutline.data.gathering import WantedColumns
from cutline.data.joining import matching_rows, require_same_labels, table_names
from cutline.data.loader import detached, rows_of
from cutline.data.opening import gathered, opened, wanted_by
from cutline.data.roles import ID, LABEL, Columns, Role, taken
from cutline.data.schema import Schema
from cutline.messages import InputError, listed, message, suggestion
from cutline.request.specs import ColumnSpec, InputSpec
from cutline.request.values import several


def load_models(data: Any, spec: InputSpec) -> dict[str, Rows]:
    """Each model's rows, with their classes in one order."""
    require_label_and_output(data, spec, load_models, several_models=True)
    models = {
        (role, name): values
        for role, outputs in (("score", spec.columns.score), ("predicted", spec.columns.predicted))
        for name, values in _models(outputs, has_data=data is not None).items()
    }
    tables = _tables(data) if spec.columns.id is not None else {}
    if len(tables) > 1 or (tables and spec.reading.labels_from is None):
        columns = _joined(models, tables, spec)
    else:
        data = opened(data, spec, models)
        columns = _side_by_side(models | _top_scores(models, spec, has_data=data is not None), data, spec)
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
    columns, dropped = prepared(columns, spec)

    def read(name: str, spec: InputSpec) -> tuple[Rows, Schema]:
        scored = {model for role, model in columns if role in ("score", "top_score")}
        if scored and name not in scored:
            spec = spec.with_meaning(logits=False, lower_is_positive=False, scale=None)
        elif name in spec.meaning.reverse:
            spec = spec.with_meaning(lower_is_positive=True, logits=False, scale=None, reverse=())
        return rows_of(columns, dropped, spec, name)

    loaded = {name: read(name, spec) for name in names}
    if not any(schema.declared for _, schema in loaded.values()):
        classes = tuple(dict.fromkeys(name for _, schema in loaded.values() for name in schema.classes))
        loaded = {name: read(name, spec.with_meaning(classes=classes)) for name in names}
    for name, (_, schema) in loaded.items():
        refuse_top_score_alone(tables.get(name, data if len(tables) < 2 else None), spec, schema.survey)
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


def _top_scores(models: dict[Role, Any], spec: InputSpec, *, has_data: bool) -> dict[Role, Any]:
    """The top scores, each with the decisions of its name or else at its place."""
    scores = _models(spec.columns.top_score, has_data=has_data)
    deciders = [name for role, name in models if role == "predicted"]
    if scores and scores.keys() != set(deciders):
        if len(scores) != len(deciders):
            raise InputError(message("give one {--top-score} for each {--predicted}, in the same order."))
        scores = dict(zip(deciders, scores.values(), strict=True))
    return {("top_score", name): values for name, values in scores.items()}


def _side_by_side(models: dict[Role, Any], data: Any, spec: InputSpec) -> Columns:
    """The columns of models that are all in one open table, or all given as values."""
    if len(models) == 1 and data is not None and "*" in (role := next(iter(models)))[1]:
        # One pattern alone can only mean that each of its columns is a model.
        wanted = wanted_by(spec, data, models)
        wanted = wanted.only({role, *wanted.found_in(column_names(data))})
        models = {(role[0], name): name for name in wanted.resolve(column_names(data)).roles[role]}
    return gathered(data, spec, models)


def _tables(data: Any) -> dict[str, Any]:
    """Each model's table, by the model's name."""
    if isinstance(data, Mapping) and all(
        is_frame(table) or is_files(table) or isinstance(table, Mapping) for table in data.values()
    ):
        return dict(data)
    return dict(zip(table_names(several(data)), several(data), strict=True)) or {"": None}


def _joined(models: dict[Role, Any], tables: dict[str, Any], spec: InputSpec) -> Columns:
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
    tops = several(spec.columns.top_score)
    if len(tops) not in (0, 1, len(tables)):
        raise InputError(message("give one {--top-score} for all the files, or one for each."))
    columns: Columns = {}
    for place, ((name, table), (role, output)) in enumerate(zip(tables.items(), roles, strict=True)):
        model = {(role, name): output} | ({("top_score", name): tops[place % len(tops)]} if tops else {})
        if not columns:
            columns = gathered(table, spec, model)
            continue
        label = spec.columns.label if spec.reading.labels_from is None else None
        wanted = WantedColumns.of(ColumnSpec(label, id=spec.columns.id), has_data=True, models=model)
        later = wanted.open(table, spec.reading)
        # A later file need not repeat the labels.
        added = wanted.only({ID, *model, *wanted.found_in(column_names(later))}).gather(later, spec.reading)
        added = taken(added, matching_rows(columns[ID][0], added[ID][0]))
        if LABEL in added:
            require_same_labels(columns[LABEL], added[LABEL])
        columns |= {role: added[role] for role in model}
    return columns

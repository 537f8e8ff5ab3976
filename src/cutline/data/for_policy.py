"""Reading new data the way that a policy expects it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Label, Predictions
from cutline.data.cleaning import prepared
from cutline.data.frames import column_names, is_frame
from cutline.data.inference import scale_of
from cutline.data.labels import Coding, class_coding, spelling
from cutline.data.numeric_columns import refuse_rows
from cutline.data.opening import gathered
from cutline.data.roles import SCORE, Columns
from cutline.data.schema import Schema
from cutline.data.survey import ModelColumns, Survey
from cutline.files.column_names import holds
from cutline.messages import InputError, counted, listed, message, noun, option
from cutline.request.parsing import refuse
from cutline.request.specs import InputSpec, Layout
from cutline.rules.rule import ScoreInputs


def scoring_spec(policy: PolicyRecord, spec: InputSpec, *, has_data: bool) -> InputSpec:
    """A spec under which the scores mean what they meant when the policy was chosen. What it names stays."""
    inputs, columns, layout = policy.inputs, spec.columns, policy.layout
    for name, chosen_with in (("scale", inputs.scale.units), ("task", policy.rule.task)):
        if (stated := getattr(spec.meaning, name)) not in (None, chosen_with):
            raise InputError(
                message(
                    "the policy was not chosen with {option}, and its thresholds would not fit.",
                    option=option(name, stated),
                )
            )
    if not (layout.predicted or layout.score or columns.predicted is not None):
        renames = ["map_predicted", *([] if columns.label is not None else ["map"])]
        refuse(
            [name for name in renames if getattr(spec.reading, name)],
            message("the policy reads no names of classes here"),
        )
    spec = _as_laid_out(spec, layout).with_meaning(
        logits=inputs.scale.logits,
        lower_is_positive=inputs.scale.lower_is_positive,
        scale=inputs.scale.units,
        classes=inputs.classes if len(inputs.classes) > 1 else None,
    )
    if columns.top_score is None:
        score = columns.score
        if has_data and score is None:
            score = layout.score or list(inputs.columns)
            spec = spec.with_reading(no_header=spec.reading.no_header or bool(layout.no_header))
        predicted = layout.predicted if has_data and columns.predicted is None else columns.predicted
        if layout.predicted is None:
            refuse(
                ["predicted"] if predicted is not None else [],
                message("a policy makes its own decisions from the scores"),
            )
            spec = spec.with_columns(score=score)
        elif predicted is None:
            raise InputError(
                message("this policy takes the score of the predicted class, so it needs {--predicted} too.")
            )
        else:
            spec = spec.with_columns(score=None, top_score=score, predicted=predicted)
    elif policy.rule.task != "binary" and not policy.rule.takes_top_score:
        refuse(["top_score"], message("this policy needs a score for each class"))
    if (group := policy.rule.group_column) is None:
        refuse(["group"] if columns.per is not None else [], message("this policy treats all rows alike"))
    elif columns.per is None and not has_data:
        raise InputError(
            message('this policy needs each row\'s "{column}". Pass them as {--group}, or pass a frame.', column=group)
        )
    elif columns.per is None:
        spec = spec.with_columns(per=group)
    if policy.rule.needs_row_costs:
        spec = spec.with_columns(costs_by_row=True)
        if columns.cost_fp is None and inputs.costs:
            spec = spec.with_columns(cost_fp=inputs.costs[0], cost_fn=inputs.costs[1])
    for name in () if has_data else ("cost_fp", "cost_fn"):
        if isinstance(column := getattr(spec.columns, name), str):
            raise InputError(
                message(
                    'this policy needs each row\'s "{column}". Pass them as {option}, or pass a frame.',
                    column=column,
                    option=option(name),
                )
            )
    return spec


def _as_laid_out(spec: InputSpec, layout: Layout) -> InputSpec:
    """The spec, with the remembered way of reading wherever it states none."""
    reading = spec.reading
    if reading.labels_from is not None and spec.columns.id is None and not reading.same_order:
        spec = spec.with_columns(id=layout.id)
    return spec.with_reading(
        flatten=reading.flatten or bool(layout.flatten),
        map=reading.map or layout.map,
        map_predicted=reading.map_predicted or layout.map_predicted,
        ignore_label=reading.ignore_label or layout.ignore_label or (),
    )


def in_policy_order(inputs: ScoreInputs, columns: Columns) -> Columns:
    """The columns with the scores in the policy's order. Named ones meet it by name; unnamed ones stay as they are."""
    scores = columns.get(SCORE, [])
    if len(scores) < 2 or scores[0].key is None:
        return columns
    by_name = {name: column for column in scores for name in (column.key, column.name)}
    matches = (
        by_name.get(column) or by_name.get(str(name))
        for column, name in zip(inputs.columns, inputs.classes, strict=True)
    )
    ordered = [column for column in matches if column is not None]
    if len(ordered) < len(inputs.columns):
        if [str(column.name).casefold() for column in scores] != [name.casefold() for name in inputs.columns]:
            raise InputError(
                message(
                    "the policy needs the score columns {needed}, but got {given}.",
                    needed=listed(inputs.columns, 8),
                    given=listed([column.name or column.key for column in scores], 8),
                )
            )
        ordered = scores
    return columns | {SCORE: [replace(column, key=None) for column in ordered]}


def classes_scored(inputs: ScoreInputs, columns: Columns) -> tuple[Label, ...]:
    """The classes that the given score columns stand for."""
    scores = columns.get(SCORE) or columns["top_score", ""]
    width = len(scores) if scores[0].values.ndim == 1 else scores[0].values.shape[1]
    if width == 1 and inputs.positive is not None and not (inputs.scale.logits and len(inputs.classes) > 1):
        return (inputs.positive,)
    if width != len(inputs.classes):
        raise InputError(
            message(
                "the policy takes {columns}, but got {width}.",
                columns=counted(len(inputs.classes), "score column"),
                width=width,
            )
        )
    return inputs.classes


def predictions_for(policy: PolicyRecord, columns: Columns, spec: InputSpec) -> Predictions:
    """Gathered columns as rows for the policy to decide, with the scores through any calibration map."""
    remedy = message("No decision can be made without it: fill it in, or remove the row.")
    columns = in_policy_order(policy.inputs, prepared(columns, spec, remedy)[0])
    refuse_other_scale(policy.inputs, columns)
    model = ModelColumns.of(columns)
    survey = model.survey(spec)
    scale = scale_of(survey, spec.meaning)
    calibration = policy.inputs.calibration
    if policy.rule.needs_probabilities and calibration is None and not scale.gives_probabilities(*survey.ends):
        raise InputError(
            message(
                "this policy needs probabilities, but the scores run from {low:.6g} to {high:.6g}.",
                low=survey.ends[0],
                high=survey.ends[1],
            )
        )
    classes, coding = classes_scored(policy.inputs, columns), _decisions(policy, survey)
    if policy.rule.takes_top_score:
        classes = tuple(survey.labels["predicted"])
        coding = class_coding(classes, classes, "", "")
    schema = Schema(
        policy.rule.task,
        classes,
        policy.inputs.positive,
        coding,
        survey,
        scale,
    )
    rows = schema.predictions(model, spec)
    return rows if calibration is None else calibration.applied(rows)


def refuse_other_scale(inputs: ScoreInputs, columns: Columns) -> None:
    """Refuses scores that cannot be of the kind that the policy was chosen on."""
    low, high = inputs.score_range or (-math.inf, math.inf)
    for column in columns.get(SCORE, ()):
        if len(column) and not low <= column.ends[0] <= column.ends[1] <= high:
            remedy = message(
                "The policy was chosen on probabilities from {low:g} to {high:g}, and these run from {least:.6g} to "
                "{most:.6g}. Give it scores on its own scale. If those were never probabilities, choose again with "
                "{other:--scale}.",
                low=low,
                high=high,
                least=column.ends[0],
                most=column.ends[1],
                other="other",
            )
            refuse_rows(
                column,
                (column.values < low) | (column.values > high),
                noun("score out of scale", "scores out of scale"),
                remedy,
            )


def _decisions(policy: PolicyRecord, survey: Survey) -> Coding:
    """Which of the predicted classes is the positive one, where the score is theirs."""
    positive, decided = policy.inputs.positive, survey.labels.get("predicted", ())
    others = [label for label in decided if spelling(label) != spelling(positive)]
    negative = policy.layout.negative or next(iter(others), "")
    places = {
        label: int(label not in others) for label in decided if spelling(label) in map(spelling, (positive, negative))
    }
    return Coding(
        places,
        message("The policy's classes are {classes}. Rename it with {--map}.", classes=listed([positive, negative])),
    )


def columns_in_memory(policy: PolicyRecord, scores: Any, spec: InputSpec) -> tuple[Columns, InputSpec]:
    """The columns to decide and how to read them, from scores as values or a frame with the policy's columns."""
    names = [policy.layout.score] if policy.layout.score else policy.inputs.columns
    is_table = (is_frame(scores) or isinstance(scores, Mapping)) and (
        (len(policy.inputs.columns) == 1 and len(column_names(scores)) > 1) or has_columns(scores, names)
    )
    if spec.columns.predicted is not None and not is_table:
        spec = spec.with_columns(top_score=scores)
    elif not is_table:
        spec = spec.with_columns(score=scores)
    spec = scoring_spec(policy, spec, has_data=is_table)
    return gathered(scores if is_table else None, spec), spec


def has_columns(data: Any, names: Iterable[str]) -> bool:
    """Whether there is data, and it has a column for each name."""
    if data is None:
        return False
    available = column_names(data)
    return all(holds(available, name) for name in names)

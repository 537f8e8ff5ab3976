"""Reading new data the way that a policy expects it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Label, Predictions
from cutline.data.cleaning import cleaned
from cutline.data.gathering import Columns, column_names, gathered, is_frame
from cutline.data.inference import scale_of
from cutline.data.labels import Coding
from cutline.data.schema import ModelColumns, Schema
from cutline.files import match_columns
from cutline.messages import InputError, counted, listed, message, option
from cutline.request.specs import InputSpec
from cutline.rules.rule import ScoreInputs

SCORE = ("score", "")


def scoring_spec(policy: PolicyRecord, spec: InputSpec, *, has_data: bool) -> InputSpec:
    """A spec under which the scores mean what they meant when the policy was chosen. What it names stays."""
    inputs, columns = policy.inputs, spec.columns
    spec = spec.with_meaning(logits=inputs.scale.logits, lower_is_positive=inputs.scale.lower_is_positive)
    if has_data and columns.score is None:
        spec = spec.with_columns(score=list(inputs.columns))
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


def in_policy_order(inputs: ScoreInputs, columns: Columns) -> Columns:
    """The columns with the scores in the policy's order. Named ones meet it by name; unnamed ones stay as they are."""
    scores = columns[SCORE]
    if len(scores) == 1 or scores[0].key is None:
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
                    given=listed([column.name for column in scores], 8),
                )
            )
        ordered = scores
    return columns | {SCORE: [replace(column, key=None) for column in ordered]}


def classes_scored(inputs: ScoreInputs, columns: Columns) -> tuple[Label, ...]:
    """The classes that the given score columns stand for."""
    scores = columns[SCORE]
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
    """Gathered columns as rows for the policy to decide."""
    remedy = message("No decision can be made without it: fill it in, or remove the row.")
    columns = in_policy_order(policy.inputs, cleaned(columns, spec.reading, remedy)[0])
    model = ModelColumns.of(columns)
    survey = model.survey(spec)
    scale = scale_of(survey, spec.meaning)
    if policy.rule.needs_probabilities and not scale.gives_probabilities(*survey.ends):
        raise InputError(
            message(
                "this policy needs probabilities, but the scores run from {low:.6g} to {high:.6g}.",
                low=survey.ends[0],
                high=survey.ends[1],
            )
        )
    schema = Schema(
        policy.rule.task, classes_scored(policy.inputs, columns), policy.inputs.positive, Coding({}), survey, scale
    )
    return schema.predictions(model, spec)


def predictions_in_memory(policy: PolicyRecord, scores: Any, spec: InputSpec) -> Predictions:
    """The same from scores as values, or from a frame that holds the policy's columns."""
    names = policy.inputs.columns
    is_table = (is_frame(scores) or isinstance(scores, Mapping)) and (
        (len(names) == 1 and len(column_names(scores)) > 1) or has_columns(scores, names)
    )
    spec = scoring_spec(policy, spec if is_table else spec.with_columns(score=scores), has_data=is_table)
    return predictions_for(policy, gathered(scores if is_table else None, spec), spec)


def has_columns(data: Any, names: Iterable[str]) -> bool:
    """Whether there is data, and it has a column for each name."""
    if data is None:
        return False
    available = column_names(data)
    try:
        return all(match_columns(name, available) for name in names)
    except InputError:
        return False

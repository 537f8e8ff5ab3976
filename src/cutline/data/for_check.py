"""Reading new data as a policy's own was read, and noting what it then goes without."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutline.checking.judging import Lacking
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Predictions, Task
from cutline.data.cleaning import prepared
from cutline.data.column import Column
from cutline.data.for_policy import classes_scored, has_columns, in_policy_order, refuse_other_scale, scoring_spec
from cutline.data.loader import rows_of
from cutline.data.opening import gathered, opened
from cutline.data.period_for_check import with_period
from cutline.data.resolving import at_prevalence, settings_for
from cutline.data.roles import LABEL, VALUE, Columns
from cutline.data.unlabelled import dropped_note
from cutline.data.without_labels import read_for_policy
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, listed, message, plural, task_name
from cutline.metrics.catalogue import on_request
from cutline.request.parsing import given, refuse
from cutline.request.specs import AnalysisSpec, ColumnSpec, InputSpec
from cutline.request.values import as_number, share
from cutline.rules.probabilities import no_decisions


class CheckInput(NamedTuple):
    rows: Predictions
    """Rows, where there are labels."""
    settings: Settings
    lacking: Lacking


def is_waiver(value: object) -> bool:
    """Whether a value is the word that tells a check to go without what the policy was chosen with."""
    return isinstance(value, str) and value.casefold() == "none"


def load_for_check(
    policy: PolicyRecord, data: Any, spec: InputSpec, analysis: AnalysisSpec, *, prevalence_waived: bool
) -> CheckInput:
    """The rows and the settings of a check. What `spec` and `analysis` leave open is as the policy remembers it."""
    read_with, inputs = policy.read_with, policy.inputs
    if not policy.rule.decides:
        raise no_decisions()
    if spec.columns.score is None and spec.columns.top_score is None and data is None:
        raise InputError(message("a check needs new rows: give {--data}, or {--label} and {--score}."))
    stated, labels_elsewhere = spec.given, spec.reading.labels_from is not None
    data, spec, absent = as_chosen(policy, data, spec, with_costs=True)
    remembered = read_with.label or ()
    if spec.columns.label is None and (labels_elsewhere or any(has_columns(data, [name]) for name in remembered)):
        if not remembered:
            raise InputError(message("name the true labels with {--label}."))
        spec = spec.with_columns(label=list(remembered))
    spec, without_dates = with_period(policy, data, spec)
    absent |= without_dates
    notes: list[str] = [
        message(
            'The policy was chosen with {role} "{column}", which this check goes without.', role=role, column=column
        )
        for role, column in absent.items()
    ]
    spec = scoring_spec(policy, spec.with_reading(tags=spec.reading.tags or read_with.tags), has_data=data is not None)
    columns = gathered(data, spec)
    if LABEL not in columns or all(map(_is_empty, columns[LABEL])):
        unlabelled = _without_labels(policy, columns, spec, stated + given(analysis), notes)
        settings = Settings(
            probabilities=bool(inputs.score_range or inputs.calibration), confidence=analysis.confidence
        )
        return CheckInput(unlabelled, settings, _lacking(policy, spec.columns, stated))

    if analysis.prevalence is None and read_with.prevalence is not None and not prevalence_waived:
        notes.append(_remembered_prevalence(policy, read_with.prevalence))
        analysis = replace(analysis, prevalence=share("prevalence", read_with.prevalence))
    if spec.columns.cost_fp is None and any(bound.metric.needs_costs for bound in policy.requirements):
        raise InputError(message("the policy bounds the cost, so give {--cost-fp} and {--cost-fn}."))
    if spec.columns.value is None and any(bound.metric.needs_values for bound in policy.requirements):
        raise InputError(message("the policy bounds a share of value, so give {--value}."))

    columns, dropped = prepared(columns, spec)
    columns = in_policy_order(inputs, columns)
    refuse_other_scale(inputs, columns)
    dropped = dropped._replace(columns=dropped.columns and in_policy_order(inputs, dropped.columns))
    classes = classes_scored(inputs, columns)
    if len(columns[LABEL]) > 1 and tuple(column.name for column in columns[LABEL]) == read_with.label:
        columns[LABEL] = [replace(column, key=None) for column in columns[LABEL]]
    spec = spec.with_meaning(
        positive=inputs.positive,
        classes=classes if len(classes) > 1 else None,
        hierarchy=policy.rule.tree,
        task=spec.meaning.task or _task_to_state(policy, columns),
    )
    rows = rows_of(columns, dropped, spec)[0]
    if rows.task != policy.rule.task:
        raise InputError(
            message(
                "the policy is for a {wanted} task, and these labels make a {task} one.",
                wanted=task_name(policy.rule.task),
                task=task_name(rows.task),
            )
        )
    rows = rows if inputs.calibration is None else inputs.calibration.applied(rows)
    settings = replace(
        settings_for(rows, spec, analysis),
        rule=policy.rule,
        cost_matrix=policy.rule.cost_matrix,
        extra=on_request(policy.deciding_metrics),
    )
    rows = at_prevalence(replace(rows, notes=(*rows.notes, *notes)), analysis.prevalence)
    return CheckInput(rows, settings, _lacking(policy, spec.columns, stated))


def _is_empty(column: Column) -> bool:
    """Whether there are rows, and none has a value."""
    if column.values.ndim > 1 and column.values.dtype.kind == "f":
        return bool(len(column) and np.isnan(column.values).all())
    return (absent := column.absent()) is not None and bool(absent.all())


def _without_labels(
    policy: PolicyRecord, columns: Columns, spec: InputSpec, stated: list[str], notes: list[str]
) -> Predictions:
    """The rows of a check that has no labels, with a note on why it has none."""
    unused = {"prevalence", "tags", "ignore_label", "by", "value"} | (
        set() if policy.rule.needs_row_costs else {"cost_fp"}
    )
    unused |= {"map"} if spec.columns.predicted is None else set()
    refuse([name for name in stated if name in unused], message("these rows have no labels"))
    if LABEL in columns:
        why = message("Every label is empty.")
    elif policy.read_with.label:
        why = message(
            "There is no label column {names}. If it has another name, give {--label}.",
            names=listed(policy.read_with.label, 3),
        )
    else:
        why = message("No labels were named. If there are some, give {--label}.")
    columns, dropped = prepared({role: group for role, group in columns.items() if role not in (LABEL, VALUE)}, spec)
    if not len(next(iter(columns.values()))[0]):
        raise InputError(message("there are no rows."))
    rows = read_for_policy(policy, spec, columns)
    return replace(rows, dropped=dropped.rows, notes=(why, *dropped_note(dropped.rows), *rows.notes, *notes))


def _task_to_state(policy: PolicyRecord, columns: Columns) -> Task | None:
    """The policy's task, where these labels' shape could be that of another."""
    label = columns[LABEL][0]
    in_sets = len(columns[LABEL]) > 1 or label.values.ndim > 1 or (label.has_lists and policy.rule.task == "multilabel")
    return (
        policy.rule.task if in_sets or (policy.rule.task == "multiclass" and len(policy.inputs.classes) <= 2) else None
    )


def as_chosen(
    policy: PolicyRecord, data: Any, spec: InputSpec, *, with_costs: bool
) -> tuple[Any, InputSpec, dict[str, str]]:
    """The open data; the spec with the policy's weights, counts, clusters and any costs; and those that are lacking."""
    read_with, stated = policy.read_with, spec.given
    none = {
        name: getattr(spec.columns, name) for name in ("weight", "cluster") if is_waiver(getattr(spec.columns, name))
    }
    spec = spec.with_columns(**dict.fromkeys(none))
    data = opened(data, scoring_spec(policy, spec, has_data=True)) if data is not None else None
    # A column that is really called "none" is still that column.
    spec = spec.with_columns(**{name: word for name, word in none.items() if has_columns(data, [word])})
    remembered: dict[str, Any] = {"weight": read_with.weight, "count": read_with.count, "cluster": read_with.cluster}
    remembered |= zip(("cost_fp", "cost_fn"), (with_costs and policy.inputs.costs) or (), strict=False)
    remembered["value"] = read_with.value if with_costs else None
    remembered = {role: value for role, value in remembered.items() if value is not None and role not in stated}
    absent = {
        role: value for role, value in remembered.items() if isinstance(value, str) and not has_columns(data, [value])
    }
    unused = {*absent, *(("cost_fp", "cost_fn") if absent.keys() & {"cost_fp", "cost_fn"} else ())}
    spec = spec.with_columns(**{role: value for role, value in remembered.items() if role not in unused})
    return data, spec, absent


def _remembered_prevalence(policy: PolicyRecord, prevalence: float) -> str:
    """A note that the prevalence at choosing is used. It may have moved, so it must not settle the status."""
    names = list(dict.fromkeys(metric.name for metric in policy.deciding_metrics if metric.moves_with_prevalence))
    if not names:
        return message(
            "The prevalence is the one that the policy was chosen at, and the status does not depend on it. "
            "{none:--prevalence} gives this data's own figures.",
            none="none",
        )
    raise InputError(
        message(
            "the policy was chosen at a prevalence of {share:percent}, and {moving} with the share of positives. Say "
            "what that share is now.\nIf these rows were sampled by class, give production's share, as in "
            "{share:--prevalence}.\nIf they are production's rows as they came, give {none:--prevalence}.",
            share=prevalence,
            moving=plural("{names} moves", "{names} move", count=len(names), names=listed(names, quoted=False)),
            none="none",
        )
    )


def _lacking(policy: PolicyRecord, columns: ColumnSpec, stated: list[str]) -> Lacking:
    read_with, weight, cluster = policy.read_with, None, None
    if columns.weight is None and "weight" not in stated and (read_with.weight or read_with.weighted):
        weight = message(
            "the policy was chosen with {weights}, which this data lacks. Name the weights with {--weight} or, if "
            "these rows count equally, give {none:--weight}",
            weights=message('the weight column "{name}"', name=read_with.weight)
            if read_with.weight
            else message("weights"),
            none="none",
        )
    if columns.cluster is None and "cluster" not in stated and (read_with.cluster or read_with.clustered):
        cluster = message(
            "the policy was chosen with {clusters}, which this data lacks. Name the clusters with {--cluster} or, if "
            "these rows are independent, give {none:--cluster}",
            clusters=message('the cluster column "{name}"', name=read_with.cluster)
            if read_with.cluster
            else message("clusters"),
            none="none",
        )
    values = message("this data lacks the rows' values. Give {--value}") if columns.value is None else None
    return Lacking(weight, cluster, _other_costs(policy, columns), values)


def _other_costs(policy: PolicyRecord, columns: ColumnSpec) -> str | None:
    """Says so where this check's costs cannot be set against the policy's forecast."""
    if policy.rule.cost_matrix is not None:
        return None
    if columns.cost_fp is None:
        return message("this data lacks the policy's costs. Give {--cost-fp} and {--cost-fn}")
    pairs = zip(policy.inputs.costs or (), (columns.cost_fp, columns.cost_fn), strict=False)
    if any(as_number(then) != as_number(now) for then, now in pairs):
        return message("the forecast was made at other costs than these")
    return None

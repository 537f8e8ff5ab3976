"""A policy as a small, versioned JSON document."""

import os
from dataclasses import asdict, replace
from functools import cache
from itertools import chain
from typing import Any, get_type_hints

from cutline import limits
from cutline.choosing.policy_record import PolicyRecord, ReadWith
from cutline.counts.rows import Label
from cutline.counts.scale import Scale, Units
from cutline.files.json_documents import read_json
from cutline.formats.calibration_file import calibration_document, calibration_from, calibration_layout
from cutline.formats.reference_json import reference_from
from cutline.formats.validation import fields_of, layout, validated
from cutline.messages import InputError, as_typed, message, message_of
from cutline.request.metric_values import requirement_list
from cutline.request.parsing import build
from cutline.request.specs import ColumnSpec, Layout, Meaning
from cutline.request.values import as_number
from cutline.rules.policy_rules import POLICY_RULES
from cutline.rules.rule import PolicyRule, ScoreInputs

FORMAT = 2
"""The newest. A policy that format 1 can hold is written in that, so that older releases read it."""


def policy_document(policy: PolicyRecord) -> dict[str, Any]:
    """The document that a policy is saved as."""
    inputs, rule = policy.inputs, policy.rule
    newer: dict[str, Any] = {
        name: value for name, value in (("scale", inputs.scale.units), ("layout", policy.layout.stated)) if value
    }
    if inputs.calibration is not None:
        newer["calibration"] = calibration_document(inputs)
    if review := [bound.text for bound in policy.requirements if bound.review]:
        newer["review"] = review
    for_one_part = any(bound.part is not None for bound in policy.requirements)
    needs_2 = newer or for_one_part or policy.read_with.value or policy.read_with.period
    document: dict[str, Any] = {"format": 2 if needs_2 else rule.format, "rule": rule.name}
    if len(inputs.columns) == 1:
        document["column"] = inputs.columns[0]
    else:
        document |= {"columns": list(inputs.columns), "classes": list(inputs.classes)}
    document |= rule.stored(inputs.as_the_rule_sees)
    if inputs.positive is not None:
        document["positive"] = inputs.positive
    if inputs.costs is not None:
        document |= {"cost_fp": as_typed(inputs.costs[0]), "cost_fn": as_typed(inputs.costs[1])}
    read_with = asdict(policy.read_with) | {"label": policy.read_with.label and list(policy.read_with.label)}
    return document | {
        "logits": inputs.scale.logits,
        **newer,
        **({"probabilities": True} if inputs.score_range else {}),
        "goal": policy.goal,
        "requirements": [bound.text for bound in policy.requirements if not bound.review],
        "expected": policy.expected,
        "checking": {name: value for name, value in read_with.items() if value is not None},
        **({"reference": policy.reference} if policy.reference else {}),
    }


def read_policy(path: str | os.PathLike[str]) -> PolicyRecord:
    return policy_from(read_json(path, message("policy")), message("the policy {path}", path=str(path)))


def policy_from(document: Any, title: str) -> PolicyRecord:
    """The policy in a document, which `title` names in any error."""
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise InputError(
            message(
                "{title} has format {version}, newer than this cutline reads ({known}). Upgrade cutline.",
                title=title,
                version=version,
                known=FORMAT,
            )
        )
    if type(version) is not int or version < 1 or "rule" not in document:
        raise InputError(message("{title} is not a cutline policy. `cutline choose --save` writes one.", title=title))
    try:
        return _policy(document)
    except InputError as error:
        raise InputError(message("{title} is damaged: {fault}", title=title, fault=message_of(error))) from None


@cache
def _layout(rule: type[PolicyRule], *, one_column: bool) -> Any:
    """The keys of a document that holds this rule, with their types."""
    cost = str | float
    keys: dict[str, Any] = {"format": int, "rule": str, **rule.stored_fields}
    keys |= {"column": str} if one_column else {"columns": list[str], "classes": list[Label]}
    keys |= {"positive": Label} if rule.task == "binary" else {}
    checking = layout("checking", {}, get_type_hints(ReadWith))
    keys |= {"logits": bool, "goal": str, "requirements": list[str], "expected": dict[str, Any], "checking": checking}
    return layout(
        "policy",
        keys,
        {
            "cost_fp": cost,
            "cost_fn": cost,
            "probabilities": bool,
            "review": list[str],
            "reference": dict[str, Any],
            "scale": Units,
            "calibration": calibration_layout(),
            "layout": layout("layout", {}, get_type_hints(Layout)),
        },
    )


def _policy(document: dict[str, Any]) -> PolicyRecord:
    rule = next((rule for rule in POLICY_RULES if rule.name == document["rule"]), None)
    if rule is None:
        raise InputError(message('"rule" cannot be {name!r}.', name=str(document["rule"])[:60]))
    one_column = rule.takes_top_score or (rule.task == "binary" and "columns" not in document)
    stored = validated(document, _layout(rule, one_column=one_column))
    inputs, laid_out = _inputs(stored, one_column=one_column), Layout(**fields_of(stored.layout))
    valid = inputs.scale.probability_range if stored.probabilities else None
    inputs = replace(inputs, score_range=valid, predicted=laid_out.decision_column(inputs.positive))
    if stored.calibration is not None:
        inputs = replace(inputs, calibration=calibration_from(stored.calibration, rule.task, inputs))
    requirements = (*requirement_list("require", stored.requirements), *requirement_list("review", stored.review))
    if inputs.costs is None and (rule.needs_row_costs or any(bound.metric.needs_costs for bound in requirements)):
        raise InputError(message("it needs costs, but holds none."))
    read_with = ReadWith(**fields_of(stored.checking))
    build(ColumnSpec, {"period": read_with.period})
    restored = rule.restore(stored, inputs)
    if rule.takes_top_score and laid_out.predicted is None:
        raise InputError(message("it needs the column of predicted classes, but names none."))
    each = (
        given.values() if isinstance(given, dict) else [given]
        for given in (restored.threshold, restored.review_threshold)
    )
    for threshold in chain.from_iterable(each):
        if threshold is not None and as_number(threshold) is None:
            raise InputError(message("a threshold cannot be {text}.", text=str(threshold)[:60]))
    if stored.reference is not None:
        reference_from(stored.reference, restored, inputs)
    return PolicyRecord(
        inputs, restored, stored.goal, requirements, stored.expected, read_with, laid_out, stored.reference
    )


def _inputs(stored: Any, *, one_column: bool) -> ScoreInputs:
    positive = getattr(stored, "positive", None)
    columns, classes = (
        ([stored.column], [stored.column if positive is None else positive])
        if one_column
        else (stored.columns, stored.classes)
    )
    limits.SCORE_COLUMNS.check(len(columns))
    by_name = {str(name): name for name in classes}
    distinct = one_column or len(set(columns)) == len(by_name) == len(columns) == len(classes) > 1
    if not distinct or (positive is not None and str(positive) not in by_name):
        raise InputError(message('"columns" and "classes" do not match one to one.'))
    lower_is_positive = getattr(stored, "operator", None) == "<="
    if stored.calibration is not None:
        if lower_is_positive:
            raise InputError(message('"operator" cannot be "<=" for calibrated probabilities.'))
        lower_is_positive = stored.calibration.lower_is_positive
    scale = Scale(logits=stored.logits, lower_is_positive=lower_is_positive, units=stored.scale)
    if scale.logits and scale.lower_is_positive:
        raise InputError(message('"operator" cannot be "<=" for logits.'))
    build(Meaning, {"logits": scale.logits, "lower_is_positive": scale.lower_is_positive, "scale": scale.units})
    costs = build(ColumnSpec, {"cost_fp": stored.cost_fp, "cost_fn": stored.cost_fn})
    return ScoreInputs(
        tuple(columns),
        tuple(classes),
        scale,
        None if positive is None else by_name[str(positive)],
        None if stored.cost_fp is None else (costs.cost_fp, costs.cost_fn),
    )

"""A policy as a small, versioned JSON document."""

import os
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.scale import Scale
from cutline.decisions.policy import ExpectedLoss, LeastCost, PerLabel, Policy, Rule, Threshold, TopDown
from cutline.errors import InputError
from cutline.inputs.documents import check_tree, read_json, tree_of
from cutline.inputs.settings import split_thresholds
from cutline.inputs.values import as_number, requirement

FORMAT = 1
_RULES = {
    Threshold: "threshold",
    ExpectedLoss: "expected-loss",
    PerLabel: "per-label",
    LeastCost: "least-cost",
    TopDown: "top-down",
}
CHECKING: dict[str, Any] = {
    "label": list,
    "weight": str,
    "count": str,
    "cluster": str,
    "tags": str,
    "prevalence": float,
    "confidence": float,
    "weighted": bool,
    "clustered": bool,
}


def policy_document(policy: Policy) -> dict[str, Any]:
    rule = policy.rule
    document: dict[str, Any] = {"format": FORMAT, "rule": _RULES[type(rule)]}
    if len(policy.columns) == 1:
        document["column"] = policy.columns[0]
    else:
        document |= {"columns": list(policy.columns), "classes": list(policy.classes)}
    if not isinstance(rule, LeastCost):
        document["operator"] = policy.scale.operator
    if isinstance(rule, Threshold | ExpectedLoss):
        document |= {"threshold": rule.threshold, "positive": policy.positive}
    elif isinstance(rule, PerLabel):
        document["thresholds"] = dict(zip(map(str, policy.classes), rule.thresholds, strict=True))
    elif isinstance(rule, TopDown):
        document |= {"hierarchy": rule.tree.spec(), "thresholds": rule.thresholds}
    else:
        document["cost_matrix"] = rule.matrix.tolist()
    if policy.costs is not None:
        document |= {"cost_fp": policy.costs[0], "cost_fn": policy.costs[1]}
    return document | {
        "logits": policy.scale.logits,
        "goal": policy.goal,
        "requirements": [bound.text for bound in policy.requirements],
        "expected": policy.expected,
        "checking": policy.checking,
    }


def read_policy(path: str | os.PathLike[str]) -> Policy:
    return policy_from(read_json(path, "policy"), f"the policy {path}")


def policy_from(document: Any, title: str) -> Policy:
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise InputError(f"{title} has format {version}, newer than this cutline reads ({FORMAT}). Upgrade cutline.")
    if type(version) is not int or version != FORMAT or "rule" not in document:
        raise InputError(f"{title} is not a cutline policy. `cutline choose --save` writes one.")
    try:
        return _policy(document)
    except InputError as error:
        raise InputError(f"{title} is damaged: {error}") from None


def _field(document: dict[str, Any], name: str, kind: Any, items: Any = None) -> Any:
    if name not in document:
        raise InputError(f'"{name}" is missing.')
    value = document[name]
    if not isinstance(value, kind) or (items and not all(isinstance(item, items) for item in value)):
        raise InputError(f'"{name}" cannot be {str(value)[:60]!r}.')
    return value


def _number(document: dict[str, Any], name: str, *, or_never: bool = True) -> Any:
    value = _field(document, name, int | float | None if or_never else int | float)
    if value is not None and (as_number(value) is None or not (or_never or 0 <= value <= limits.LARGEST_COST)):
        raise InputError(f'"{name}" cannot be {str(value)[:60]}.')
    return value if value is None else as_number(value)


def _policy(document: dict[str, Any]) -> Policy:
    kind, label = _field(document, "rule", str), str | int | float
    if kind not in _RULES.values():
        raise InputError(f'"rule" cannot be {kind[:60]!r}.')
    binary = kind in ("threshold", "expected-loss")
    positive: Any = _field(document, "positive", label) if binary else None
    if binary and "columns" not in document:
        columns, classes = [_field(document, "column", str)], [positive]
    else:
        columns, classes = _field(document, "columns", list, str), _field(document, "classes", list, label)
        limits.SCORE_COLUMNS.check(len(columns))
        distinct = len(set(columns)) == len(set(map(str, classes))) == len(columns) == len(classes) > 1
        if not distinct or (binary and str(positive) not in map(str, classes)):
            raise InputError('"columns" and "classes" do not match one to one.')
        positive = next((name for name in classes if binary and str(name) == str(positive)), None)
    operator = ">=" if kind == "least-cost" else _field(document, "operator", str)
    scale = Scale(logits=_field(document, "logits", bool), lower_is_positive=operator == "<=")
    if operator != ">=" and (operator != "<=" or scale.logits or kind not in ("threshold", "per-label")):
        raise InputError(f'"operator" cannot be {operator[:20]!r}.')
    costs = None
    if kind == "expected-loss" or "cost_fp" in document:
        fp, fn = (
            own if isinstance(own := document.get(name), str) else _number(document, name, or_never=False)
            for name in ("cost_fp", "cost_fn")
        )
        costs = fp, fn
    texts, checking = _field(document, "requirements", list, str), _field(document, "checking", dict)
    limits.REQUIREMENTS.check(len(texts))
    requirements = tuple(map(requirement, texts))
    if costs is None and any(bound.metric.name == "cost" for bound in requirements):
        raise InputError("it bounds the cost, but holds no costs.")
    return Policy(
        _rule(kind, document, classes),
        tuple(columns),
        tuple(classes),
        scale,
        _field(document, "goal", str),
        positive,
        requirements,
        costs,
        _field(document, "expected", dict),
        {
            name: _field(checking, name, own, str if own is list else None)
            for name, own in CHECKING.items()
            if name in checking
        },
    )


def _rule(kind: str, document: dict[str, Any], classes: list[Any]) -> Rule:
    if kind in ("threshold", "expected-loss"):
        return (Threshold if kind == "threshold" else ExpectedLoss)(_number(document, "threshold"))
    if kind == "per-label":
        return PerLabel(tuple(_number(_field(document, "thresholds", dict), str(name)) for name in classes))
    if kind == "top-down":
        tree, named = tree_of(_field(document, "hierarchy", dict)), _field(document, "thresholds", dict)
        check_tree(tree, classes)
        split_thresholds(tree, None, dict.fromkeys(named, 0.0))
        return TopDown(tree, {name: _number(named, name) for name in named})
    rows = _field(document, "cost_matrix", list, list)
    if len(rows) != len(classes) or any(len(row) != len(classes) for row in rows):
        raise InputError('"cost_matrix" needs a row and a column for each class.')
    costs = [[_number({"cost_matrix": cost}, "cost_matrix", or_never=False) for cost in row] for row in rows]
    return LeastCost(np.array(costs, np.float64))

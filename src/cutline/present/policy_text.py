"""A policy's rule and its figures in words, as both a choice and a check give them."""

from math import isnan

from cutline.decisions.policy import ExpectedLoss, LeastCost, PerLabel, Policy, Threshold
from cutline.metrics.catalogue import find
from cutline.present.figures import fixed, threshold_text, value_text
from cutline.present.outline import About
from cutline.uncertainty.estimate import Estimate
from cutline.wording import amount


def policy_text(policy: Policy, about: About) -> str:
    rule = policy.rule
    if isinstance(rule, Threshold | ExpectedLoss) and rule.threshold is None:
        return "Flag nothing: the threshold is never"
    if isinstance(rule, Threshold):
        return f"Flag when {about.score} {policy.scale.operator} {threshold_text(rule.threshold)}"
    if isinstance(rule, ExpectedLoss):
        assert policy.costs is not None
        cost_fp, cost_fn = (cost if isinstance(cost, str) else amount(cost) for cost in policy.costs)
        p = f"sigmoid({about.score})" if policy.scale.logits and len(policy.columns) == 1 else about.score
        return f"Flag when {p} * {cost_fn} - (1 - {p}) * {cost_fp} >= {threshold_text(rule.threshold)}"
    if isinstance(rule, PerLabel):
        return f"Give each label when its score {policy.scale.operator} its own threshold"
    if isinstance(rule, LeastCost):
        return "Decide the class of least expected cost"
    return "Decide from the top down: take a split's first branch when its probability >= the threshold"


def figure_text(name: str, value: float, places: int | None = None) -> str:
    if isnan(value):
        return "-"
    return (
        value_text(Estimate(value), total=True)
        if find(name).total
        else fixed(value, places or (3 if value >= 0.01 or not value else 5))
    )

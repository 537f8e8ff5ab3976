"""The forecast that a policy keeps: what is stored when it is chosen, and what a check later holds it to."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cutline.choosing.policy_record import PolicyRecord
from cutline.messages import listed, message
from cutline.metrics.catalogue import can_average, find
from cutline.metrics.record import Metric
from cutline.request.goal import Goal, Requirement
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import normal_quantile, tail_of

if TYPE_CHECKING:
    from cutline.choosing.strategies import ChosenRule

_ENDS = ("value", "low", "high")


def compared_name(metric: Metric) -> str:
    """The name under which a metric is compared between files of different sizes."""
    return f"{metric.name}_per_row" if metric.total else metric.name


def _stored(estimate: Estimate, rows: float = 1) -> dict[str, float | None]:
    values = {end: getattr(estimate, end) / rows for end in _ENDS}
    return {end: float(f"{value:.6g}") if math.isfinite(value) else None for end, value in values.items()}


def to_store(chosen: "ChosenRule", goal: Goal, names: Iterable[str]) -> dict[str, Any]:
    """A policy's `expected`: the named metrics, and the goal's for the whole or for each label or split."""
    objective = goal.objective

    def of_goal(expected: Mapping[str, Estimate], rows: float) -> dict[str, Any]:
        return {compared_name(objective): _stored(expected[objective.name], rows if objective.total else 1)}

    stored: dict[str, Any] = {
        name: _stored(chosen.expected[name], goal.periods if find(name).total else 1) for name in names
    }
    if chosen.selections is None or chosen.rule.part_nouns is None:
        return stored | of_goal(chosen.expected, float(chosen.evaluation.cells.counts.total))
    each = {name: of_goal(selection.expected, selection.weight) for name, selection in chosen.selections.items()}
    return stored | {chosen.rule.part_nouns[1]: each}


def measured_to_store(
    policy: PolicyRecord, metrics: Mapping[str, Estimate], parts: Mapping[str, Mapping[str, Estimate]]
) -> dict[str, Any]:
    """The `expected` of a rule that was given. Nothing was tuned on the rows, so their own figures are the forecast."""
    shown = (
        "precision",
        "recall",
        "fpr",
        "flag_rate",
        "flagged",
        "cost",
        "value_recall",
        "value_precision",
        "f1_macro",
        "f1_micro",
    )
    stored: dict[str, Any] = {name: _stored(metrics[name]) for name in shown if name in metrics}
    if policy.rule.part_nouns is not None:
        stored[policy.rule.part_nouns[1]] = {
            part: {metric.name: _stored(figures[metric.name]) for metric, _ in policy.aims}
            for part, figures in parts.items()
        }
    return stored


class Target(NamedTuple):
    """An implicit bound at the bad end of a forecast's range. That of a total is per row."""

    part: str | None
    """The label or branch, where each has its own forecast."""
    bound: Requirement
    """The goal holds where this is shown to be met."""
    lenient: Requirement
    """It is missed where this is shown to be missed: the same, less what is unsure about the bound itself."""


def targets(policy: PolicyRecord) -> tuple[list[Target], str | None]:
    """What the policy's goal is tested against, and why, if so, some of it cannot be tested."""
    if not policy.aims:
        return [], message("the policy's goal names no metric")
    each = [_targets_of(policy, metric, maximize=maximize) for metric, maximize in policy.aims]
    return [target for tested, _ in each for target in tested], next((reason for _, reason in each if reason), None)


def _targets_of(policy: PolicyRecord, metric: Metric, *, maximize: bool) -> tuple[list[Target], str | None]:
    rule = policy.rule
    if rule.part_nouns is not None:
        return _of_parts(policy, policy.expected.get(rule.part_nouns[1]), metric, maximize=maximize)
    if (ends := _range_in(policy.expected, compared_name(metric), maximize=maximize)) is not None:
        return [_target(None, metric, ends[1], ends[1], maximize=maximize)], None
    if (ends := _range_in(policy.expected, metric.name, maximize=maximize)) is None:
        return [], _no_forecast(metric.name)
    if rule.task != "binary" or (rows := _rows_behind(policy.expected)) is None:
        return [], message(
            "the policy does not say how many rows its forecast of {metric} is for. Choose it again to store that",
            metric=metric.name,
        )
    strict, lenient = sorted((ends[1] / count for count in rows), reverse=maximize)
    return [_target(None, metric, strict, lenient, maximize=maximize)], None


def _no_forecast(metric: str) -> str:
    return message(
        "the policy holds no forecast of {metric}. Choose it again, on enough labelled rows, to store one",
        metric=metric,
    )


def _of_parts(policy: PolicyRecord, stored: Any, metric: Metric, *, maximize: bool) -> tuple[list[Target], str | None]:
    parts = list(policy.rule.threshold)
    if not (isinstance(stored, dict) and parts):
        # Without an entry for each label, a policy may still have their average.
        ends = _range_in(policy.expected, f"{metric.name}_macro", maximize=maximize)
        if ends and policy.rule.task == "multilabel" and can_average(metric):
            return [_target(None, find(f"{metric.name}_macro"), ends[1], ends[1], maximize=maximize)], None
        return [], _no_forecast(metric.name)

    # Among many forecasts some will be off by chance, so a miss is judged by ranges that hold for all together.
    confidence = policy.read_with.confidence or 0.95
    tail = tail_of(confidence if 0.5 <= confidence < 1 else 0.95)
    widening = normal_quantile(tail / max(1, len(parts))) / normal_quantile(tail)
    tested, lacking = [], []
    for part in parts:
        if (ends := _range_in(stored.get(part), compared_name(metric), maximize=maximize)) is None:
            lacking.append(part)
            continue
        value, bad_end = ends
        tested.append(_target(part, metric, bad_end, value + widening * (bad_end - value), maximize=maximize))
    return tested, _no_forecast(
        message("{metric} for {parts}", metric=metric.name, parts=listed(lacking))
    ) if lacking else None


def _target(part: str | None, metric: Metric, strict: float, lenient: float, *, maximize: bool) -> Target:
    operator = ">=" if maximize else "<="

    def bound_at(limit: float) -> Requirement:
        limit = float(np.clip(limit, *metric.range))
        return Requirement(metric, operator, limit, f"{compared_name(metric)}{operator}{limit:.4g}")

    return Target(part, bound_at(strict), bound_at(lenient))


def stored_figure(expected: Any, name: str, end: str = "value") -> float | None:
    """One number of a stored forecast; None where it is absent, undefined or not a number."""
    entry = expected.get(name) if isinstance(expected, dict) else None
    figure = entry.get(end) if isinstance(entry, dict) else None
    return float(figure) if isinstance(figure, int | float) and abs(figure) < 1e300 else None


def _range_in(expected: Any, name: str, *, maximize: bool) -> tuple[float, float] | None:
    """A forecast's value and the bad end of its range."""
    value, bad_end = (stored_figure(expected, name, end) for end in ("value", "low" if maximize else "high"))
    return None if value is None or bad_end is None else (value, bad_end)


def _rows_behind(expected: Mapping[str, Any]) -> tuple[float, float] | None:
    """The fewest and the most rows that a forecast can be for, worked out from its rates and its count of flags."""
    flagged, precision, recall, fpr = (
        stored_figure(expected, name) for name in ("flagged", "precision", "recall", "fpr")
    )
    if not (flagged and precision and recall and fpr) or min(flagged, precision, 1 - precision, recall, fpr) <= 0:
        return None
    hits, false_alarms = flagged * precision, flagged * (1 - precision)
    rows = hits / recall + false_alarms / fpr
    # Each figure is a mean over resamples, and those agree with each other only roughly where the counts are small.
    doubt = 1.02 + 2 / min(hits, false_alarms)
    return rows / doubt, rows * doubt

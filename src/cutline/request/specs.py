"""The specs: how the data is read, which columns are used, what they mean, and what is asked of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

from cutline.counts.rows import Label, Task
from cutline.counts.scale import Units
from cutline.messages import InputError, message
from cutline.metrics import decisions
from cutline.metrics.record import Metric
from cutline.request.goal import Goal, Requirement, natural_objective
from cutline.request.metric_values import matched_bound, metric_list, objective, one_metric, requirement_list
from cutline.request.parsing import as_given, build, given, parsed, refuse
from cutline.request.thresholds import Thresholds
from cutline.request.values import (
    band_column,
    band_count,
    class_list,
    confidence_level,
    hierarchy_of,
    label_texts,
    number,
    one_class,
    one_of,
    price_or_column,
    renames,
    rule_name,
    separator,
    share,
    switch,
    text,
    texts,
    whole_number,
)
from cutline.rules.rule import DecisionColumn
from cutline.rules.tree import Node


@dataclass(frozen=True, eq=False)
class Reading:
    """How the data is read and reshaped, and what becomes of its gaps."""

    encoding: str | None = parsed(text)
    sheet: str | None = parsed(text)
    tags: str | None = parsed(separator)
    drop_missing: bool = parsed(switch, False)
    stream: bool = parsed(switch, False)
    no_header: bool = parsed(switch, False)
    labels_from: Any = parsed(as_given)
    same_order: bool = parsed(switch, False)
    flatten: bool = parsed(switch, False)
    map: dict[str, Label] | None = parsed(renames)
    map_predicted: dict[str, Label] | None = parsed(renames)
    ignore_label: tuple[str, ...] = parsed(label_texts, ())
    row_by_row: bool = False
    """Single rows are to be named and nothing tallied, so a stream can carry what a tally could not."""
    may_be_empty: bool = False
    """The data is one batch of several, so it may have no rows, or lack some classes."""


@dataclass(frozen=True, eq=False)
class ColumnSpec:
    """For each role, the names of its columns or else their values. A cost may also be one number."""

    label: Any = parsed(as_given)
    score: Any = parsed(as_given)
    predicted: Any = parsed(as_given)
    top_score: Any = parsed(as_given)
    weight: Any = parsed(as_given)
    count: Any = parsed(as_given)
    cluster: Any = parsed(as_given)
    by: Any = parsed(as_given)
    bands: Any = parsed(band_column)
    id: str | None = parsed(text)
    cost_fp: Any = parsed(price_or_column)
    cost_fn: Any = parsed(price_or_column)
    costs_by_row: bool = False
    """Each row needs its costs, even where they are the same for all."""

    def __post_init__(self) -> None:
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InputError(message("give both {--cost-fp} and {--cost-fn}, or neither."))
        if self.top_score is not None and (self.predicted is None or self.score is not None):
            raise InputError(
                message(
                    "{--top-score} is the score of the predicted class, so it needs {--predicted} and no {--score}."
                )
            )

    @property
    def prices(self) -> tuple[float, float] | None:
        """The two costs, where both are numbers."""
        both = self.cost_fp, self.cost_fn
        return both if all(isinstance(cost, float) for cost in both) else None


@dataclass(frozen=True)
class Meaning:
    """What the labels and the scores stand for."""

    positive: Label | None = parsed(one_class)
    classes: tuple[Label, ...] | None = parsed(class_list)
    logits: bool = parsed(switch, False)
    lower_is_positive: bool = parsed(switch, False)
    reverse: tuple[str, ...] = parsed(texts, ())
    hierarchy: Node | None = parsed(hierarchy_of)
    task: Task | None = parsed(partial(one_of, get_args(Task)))
    scale: Units | None = parsed(partial(one_of, get_args(Units)))

    def __post_init__(self) -> None:
        if self.scale and self.logits:
            raise InputError(message("give {--logits} or {--scale}, not both."))
        if self.scale and self.lower_is_positive:
            refuse(["scale"], message("scores where lower means positive are no probabilities on any scale"))
        if self.logits and self.lower_is_positive:
            raise InputError(message("give {--logits} or {--lower-is-positive}, not both. Negate the logits instead."))
        if self.reverse and self.lower_is_positive:
            raise InputError(message("{--lower-is-positive:on} reverses every model, so {--reverse} has no use."))


@dataclass(frozen=True)
class InputSpec:
    """All that the loader needs beside the data."""

    reading: Reading = field(default_factory=Reading)
    columns: ColumnSpec = field(default_factory=ColumnSpec)
    meaning: Meaning = field(default_factory=Meaning)

    @staticmethod
    def of(arguments: Mapping[str, Any]) -> "InputSpec":
        return InputSpec(build(Reading, arguments), build(ColumnSpec, arguments), build(Meaning, arguments))

    @property
    def given(self) -> list[str]:
        """The options that are not at their defaults."""
        return [*given(self.columns), *given(self.meaning), *given(self.reading)]

    def with_columns(self, **changes: Any) -> "InputSpec":
        return replace(self, columns=replace(self.columns, **changes))

    def with_meaning(self, **changes: Any) -> "InputSpec":
        return replace(self, meaning=replace(self.meaning, **changes))

    def with_reading(self, **changes: Any) -> "InputSpec":
        return replace(self, reading=replace(self.reading, **changes))


@dataclass(frozen=True)
class Layout:
    """How the predictions were laid out, where that was more than plain columns. New rows are read the same way."""

    score: str | None = None
    """The one column that holds all of a row's scores, as a list or as records."""
    predicted: str | None = None
    """The column of decisions, where the score is that of the predicted class."""
    negative: str | None = None
    """The decision that is not the positive class, in that column."""
    id: str | None = None
    no_header: bool | None = None
    flatten: bool | None = None
    map: dict[str, Label] | None = None
    map_predicted: dict[str, Label] | None = None
    ignore_label: tuple[str, ...] | None = None

    def decision_column(self, positive: Label | None) -> DecisionColumn | None:
        """The column of predicted classes, with each class as it is written there before any renaming."""
        if self.predicted is None:
            return None
        renames = {old: str(new) for old, new in ((self.map or {}) | (self.map_predicted or {})).items()}

        def written(name: str) -> tuple[str, ...]:
            return (*(old for old, new in renames.items() if new == name), *([] if name in renames else [name]))

        return DecisionColumn(self.predicted, written(str(positive)), written(self.negative) if self.negative else ())

    @property
    def stated(self) -> dict[str, Any]:
        """The fields that are set, as plain values."""
        values = {name: value for name, value in vars(self).items() if value is not None}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


@dataclass(frozen=True, eq=False)
class AnalysisSpec:
    """What is measured, for which population, and how surely."""

    threshold: Thresholds | None = parsed(Thresholds.of)
    metric: tuple[Metric, ...] = parsed(metric_list, ())
    max_fpr: float | None = parsed(partial(share, up_to_one=True))
    bands: int | None = parsed(band_count)
    costs: Any = parsed(as_given)
    """A cost matrix in any form. It can be read only once the classes are known."""
    calibration: Any = parsed(as_given)
    """A saved map in any form, which the scores are to go through."""
    prevalence: float | None = parsed(share)
    confidence: float = parsed(confidence_level, 0.95)
    seed: int = parsed(partial(whole_number, least=0), 0)


@dataclass(frozen=True)
class ComparisonSpec:
    """What a comparison is to decide, beyond its verdict."""

    gate: Metric | None = parsed(one_metric)
    margin: float | None = parsed(partial(number, least=0))
    match: Requirement | None = parsed(matched_bound)

    def __post_init__(self) -> None:
        if (self.gate is None) != (self.margin is None):
            raise InputError(message("give both {--gate} and {--margin}, or neither."))


@dataclass(frozen=True)
class GoalSpec:
    """What a rule is to be chosen for, as the user stated it."""

    maximize: Metric | None = parsed(partial(objective, wanted="higher"))
    minimize: Metric | None = parsed(partial(objective, wanted="lower"))
    require: tuple[Requirement, ...] = parsed(requirement_list, ())
    in_sample: bool = parsed(switch, False)
    rule: str | None = parsed(rule_name)

    def goal(self, confidence: float, *, priced: bool) -> Goal:
        """The goal. Where no objective was named, it is the cost, or else what the bounds trade against."""
        if self.maximize and self.minimize:
            raise InputError(message("give {--maximize} or {--minimize}, not both."))
        named = self.maximize or self.minimize
        aim, maximize = (decisions.cost, False) if priced else natural_objective(self.require)
        if named:
            aim, maximize = named, named is self.maximize
        goal = Goal(aim, maximize, self.require, self.in_sample, confidence, stated=bool(named) or priced)
        if not priced and any(metric.needs_costs for metric in goal.metrics):
            raise InputError(message("the metric cost needs {--cost-fp} and {--cost-fn}."))
        return goal

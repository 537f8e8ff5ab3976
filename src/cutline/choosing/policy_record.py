"""A policy: the inputs that it reads, its rule, and what it was chosen for."""

from dataclasses import dataclass, field
from typing import Any

from cutline.metrics import decisions
from cutline.metrics.catalogue import lookup
from cutline.metrics.record import Metric
from cutline.request.goal import Requirement, natural_objective
from cutline.request.specs import Layout
from cutline.rules.rule import PolicyRule, ScoreInputs

KEEP_FIGURES = "keep precision and recall"
"""The goal of a policy whose threshold was given and not chosen."""


@dataclass(frozen=True)
class ReadWith:
    """How the labelled data was read, which `check` repeats unless told otherwise."""

    label: tuple[str, ...] | None = None
    weight: str | None = None
    count: str | None = None
    cluster: str | None = None
    weighted: bool | None = None
    """The weights came as values, so there is no column to remember, but a check must still ask for them."""
    clustered: bool | None = None
    tags: str | None = None
    prevalence: float | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class PolicyRecord:
    inputs: ScoreInputs
    rule: PolicyRule
    goal: str
    requirements: tuple[Requirement, ...]
    expected: dict[str, Any]
    """The forecast, as `checking.saved_forecast` stores it."""
    read_with: ReadWith
    layout: Layout = field(default_factory=Layout)
    reference: dict[str, Any] | None = None
    """How the scores lay when the policy was chosen, as `drift` stores it."""

    @property
    def description(self) -> str:
        """The rule in a sentence."""
        return self.rule.describe(self.inputs.as_the_rule_sees)

    @property
    def objective(self) -> tuple[Metric, bool] | None:
        """The goal's metric and whether it is maximised; None where the goal's text names none."""
        sense, _, name = self.goal.partition(" ")
        metric = lookup(name)
        if sense not in ("maximize", "minimize") or metric is None or metric.needs != "decisions" or metric.average:
            return None
        return metric, sense == "maximize"

    @property
    def aims(self) -> list[tuple[Metric, bool]]:
        """The metrics that a check holds to their saved figures, each with whether more is better."""
        if self.goal == KEEP_FIGURES:
            return [(decisions.precision, True), (decisions.recall, True)]
        return [self.objective] if self.objective else []

    @property
    def goal_decides(self) -> bool:
        """Whether a missed goal breaks the policy. One that is only what the bounds trade against does not."""
        return not self.requirements or self.objective != natural_objective(self.requirements)

    @property
    def deciding_metrics(self) -> list[Metric]:
        """The metrics that a check's status rests on."""
        goal = [metric for metric, _ in self.aims] if self.goal_decides else []
        return [*(bound.metric for bound in self.requirements), *goal]

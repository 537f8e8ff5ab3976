"""What a threshold is chosen for: one objective, and any number of bounds."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.messages import message
from cutline.metrics import abstention, decisions
from cutline.metrics.record import Metric, RowSet

_COMPARE = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<="}


@dataclass(frozen=True)
class Requirement:
    metric: Metric
    operator: str
    bound: float
    text: str
    part: str | None = None
    """The one label, branch or group that it is for, in place of the common bounds."""
    review: bool = False
    """It is on the flagged and the reviewed rows together."""
    hands_risk_on: bool = False
    """Its sequences of tests pass their risk along. Abstention needs the power: accuracy falls slowly with coverage."""
    periods: int = 1
    """Where a total was bounded per period: how many of those `bound` is for."""

    def over(self, periods: int) -> "Requirement":
        """A bound on a total per period, as one on the total of so many periods. A rate's stays as it is."""
        return replace(self, bound=self.bound * periods, periods=periods) if self.metric.total else self

    def on_decided_rows(self) -> "tuple[RowSet, Requirement] | None":
        """The same bound as `abstention.on_decided_rows` restates its metric."""
        restated = abstention.on_decided_rows(self.metric)
        return restated and (restated[0], replace(self, metric=restated[1], hands_risk_on=True))

    @property
    def is_ceiling(self) -> bool:
        return self.operator.startswith("<")

    @property
    def opposite(self) -> "Requirement":
        """The bound that is met wherever this one is missed."""
        return replace(self, operator=_OPPOSITE[self.operator])

    def allows(self, value: Any) -> Any:
        """An undefined value meets no bound."""
        return _COMPARE[self.operator](value, self.bound)

    def met_by(self, counts: ConfusionCounts) -> Any:
        return self.met_at(self.metric.of(counts))

    def met_at(self, value: Any) -> Any:
        # With fractional weights, a bound that is met exactly can come out a rounding error to either side.
        slack = 1e-12 * abs(self.bound) * (1 if self.operator in ("<=", ">") else -1)
        return _COMPARE[self.operator](value, self.bound + slack)


@dataclass(frozen=True)
class Goal:
    objective: Metric
    maximize: bool
    requirements: tuple[Requirement, ...] = ()
    in_sample: bool = False
    confidence: float = 0.95
    stated: bool = True
    """False where the user named no objective."""
    biased: frozenset[str] = frozenset()
    """The bounded metrics that missing labels bias, of which nothing can be promised."""
    periods: int = 1
    """How many periods the rows span, where totals are stated per period."""

    def over(self, periods: int) -> "Goal":
        """A goal whose totals are per period, for the rows of so many periods."""
        return replace(self, requirements=tuple(bound.over(periods) for bound in self.requirements), periods=periods)

    @property
    def text(self) -> str:
        name = self.objective.name
        return message("maximize {metric}", metric=name) if self.maximize else message("minimize {metric}", metric=name)

    @property
    def metrics(self) -> list[Metric]:
        """The objective, and then each bounded metric."""
        return [self.objective, *(bound.metric for bound in self.requirements)]

    @property
    def promised(self) -> list[Requirement]:
        """The bounds that are to hold on new data. A total belongs to one file, so it cannot."""
        if self.in_sample:
            return []
        return [bound for bound in self.requirements if not (bound.metric.total or bound.metric.name in self.biased)]

    @property
    def risk(self) -> float:
        """The chance of failure that each promised bound may take."""
        return (1 - self.confidence) / max(1, len(self.promised))

    def for_part(self, name: str | None) -> "Goal":
        """The goal of one label, branch or group. Where no objective was named, its own bounds imply one."""
        requirements = bounds_for(self.requirements, name)
        if self.stated or requirements == self.requirements:
            return replace(self, requirements=requirements)
        objective, maximize = natural_objective(requirements)
        return replace(self, objective=objective, maximize=maximize, requirements=requirements)

    def with_requirements(self, requirements: Iterable[Requirement]) -> "Goal":
        """Other requirements, with each promise at the risk that it had."""
        changed = replace(self, requirements=tuple(requirements))
        return replace(changed, confidence=1 - self.risk * max(1, len(changed.promised)))

    def merit(self, counts: ConfusionCounts) -> Array:
        value: Array = self.objective.of(counts)
        return value if self.maximize else np.negative(value)

    @property
    def can_gain_from_false_alarms(self) -> bool:
        """If not, a cut inside a stretch of negatives is never better than the cut at its top."""
        aims = [(self.objective, self.maximize), *((bound.metric, not bound.is_ceiling) for bound in self.requirements)]
        return any(
            record.can_rise_with_false_alarms or wants_more != (record.better == "higher")
            for record, wants_more in aims
        )


def bounds_for(requirements: tuple[Requirement, ...], name: str | None) -> tuple[Requirement, ...]:
    """The bounds on one label, branch or group: its own where it has any, and else the common ones."""
    singled_out = {bound.review for bound in requirements if bound.part == name}
    return tuple(bound for bound in requirements if bound.part == (name if bound.review in singled_out else None))


def natural_objective(requirements: tuple[Requirement, ...]) -> tuple[Metric, bool]:
    """What the bounds trade against, and whether to maximise it."""

    requirements = tuple(bound for bound in requirements if not bound.review)
    # A ceiling on what rises with more flags, like a floor on what falls, asks for fewer of them.
    pulls = {(bound.metric.trend > 0) == bound.is_ceiling for bound in requirements if bound.metric.trend}
    if True in pulls:
        by_value = any(bound.metric is decisions.value_precision for bound in requirements)
        return decisions.value_recall if by_value else decisions.recall, True
    return (decisions.fpr, False) if False in pulls else (decisions.f1, True)

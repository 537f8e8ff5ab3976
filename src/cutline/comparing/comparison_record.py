"""What a comparison finds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cutline.comparing.swaps import Swapped
from cutline.evaluation.records import EvaluationRecord
from cutline.metrics.record import Metric
from cutline.request.goal import Requirement
from cutline.uncertainty.estimate import Estimate

Verdict = Literal["better", "worse", "not-shown"]
Outcome = Literal["pass", "fail", "inconclusive"]


class Gate(NamedTuple):
    """Whether the candidates are shown to be no more than `margin` worse than the baseline."""

    metric: Metric
    margin: float
    outcome: Outcome
    outcomes: dict[str, Outcome]
    worsening: dict[str, Estimate]
    """By how much each candidate is worse than the baseline: positive is worse, whatever the metric's direction."""


@dataclass(frozen=True, eq=False)
class ComparisonRecord:
    """Several models' evaluations on the same rows, and each candidate's differences from the baseline."""

    baseline: str
    models: dict[str, EvaluationRecord]
    metric: Metric
    differences: dict[str, dict[str, Estimate]]
    """For each candidate: candidate minus baseline. P-values are Holm-adjusted across candidates."""
    verdicts: dict[str, Verdict]
    detectable: dict[str, float]
    """The least true difference in `metric` that data like this would show four times in five."""
    gate: Gate | None = None
    match: Requirement | None = None
    slices: dict[str, dict[str, dict[str, Estimate]]] = field(default_factory=dict)
    """The difference in `metric`, by column, slice and candidate."""
    swaps: dict[str, dict[str, Swapped]] = field(default_factory=dict)
    """For each candidate: the rows by which of it and the baseline flags them."""
    classes: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """The difference in F1, by class or label and by candidate."""

    @property
    def baseline_model(self) -> EvaluationRecord:
        return self.models[self.baseline]

"""What choosing a rule finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cutline.choosing.guarantees import Strength
from cutline.choosing.period_record import Periods
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.curves import Stops
from cutline.evaluation.records import EvaluationRecord
from cutline.request.goal import Goal
from cutline.uncertainty.estimate import Estimate


class Alternative(NamedTuple):
    """A threshold that was not chosen, and what it gives on the sample."""

    threshold: float | None
    counts: ConfusionCounts
    values: dict[str, float]
    qualifies: bool


@dataclass(frozen=True, eq=False)
class Selection:
    """One chosen threshold."""

    threshold: float | None
    expected: dict[str, Estimate]
    strengths: tuple[Strength, ...]
    stability: tuple[float | None, float | None] | None
    """Where the threshold fell in the middle resamples, from looser to stricter."""
    options: dict[str, Alternative]
    """Among: in_sample, default, nothing, stricter, looser."""
    gains: dict[str, float]
    """How much better the objective is expected to be than under the options `default` and `nothing`."""
    weight: float
    """Of all the rows that it was chosen on, which is what the expected totals are for."""
    cost_ratios: tuple[float, float] | None = None
    """cost_fn / cost_fp over which the choice stays best. With costs by row, a factor on cost_fn."""
    allowed: tuple[tuple[float, float], ...] = ()
    """The ranges of thresholds that qualify, in the user's units."""
    counts: ConfusionCounts | None = None
    """On the rows that it was chosen on."""
    shared: bool = False
    """A label with too few positives of its own took the threshold of all labels together."""


@dataclass(frozen=True, eq=False)
class ChoiceRecord:
    """A chosen policy, its evaluation on the sample, and its forecast for new data."""

    evaluation: EvaluationRecord
    goal: Goal
    policy: PolicyRecord
    expected: dict[str, Estimate]
    selection: Selection | None = None
    """Binary tasks have one."""
    selections: dict[str, Selection] = field(default_factory=dict)
    """One for each label or group, for each two-way split by its first branch, or for the "review" threshold."""
    rule_costs: dict[str, float] = field(default_factory=dict)
    """The total cost under each rule that was tried: threshold and expected-loss, or argmax and least-cost."""
    dropped: int = 0
    """How many rows were left out for a missing value, and so are in no total."""
    periods: Periods | None = None
    """Where totals are per mean period."""

    zones: Array | None = None
    """With a review band: the rows and the positives that are cleared, reviewed and flagged."""
    trade_off: Stops | None = None
    """The counts along a figure that is not the score: abstention's top score, or the expected saving."""
    gain: Estimate | None = None
    """With a threshold for each group: how much better the objective is expected to be than with a common one."""
    without_guarantee: float | None = None
    """The objective on these rows, had each group met its bounds in-sample only."""

    @property
    def strengths(self) -> tuple[Strength, ...]:
        """How firmly each requirement is promised, as the first threshold has it; nothing where none was tuned."""
        first = self.selection or next(iter(self.selections.values()), None)
        return first.strengths if first else ()

    @property
    def saving(self) -> float | None:
        """How much less the rule by costs comes to than the usual one, where both were tried."""
        costs = self.rule_costs
        if len(costs) < 2:
            return None
        return (
            costs["argmax"] - costs["least-cost"] if "argmax" in costs else costs["threshold"] - costs["expected-loss"]
        )


class BandChoice(ChoiceRecord):
    """The choice of a review band."""


class AbstentionChoice(ChoiceRecord):
    """The choice of when to abstain."""


class GroupChoice(ChoiceRecord):
    """The choice of a rule for each group."""

"""What an analysis is asked, and what it answers. Presentation reads these and computes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cutline.counts.arrays import Array
from cutline.counts.confusion import Confusion
from cutline.counts.lazy import lazy
from cutline.counts.rows import Label, Task
from cutline.counts.scale import Scale
from cutline.counts.tally import Tally
from cutline.decisions.goal import Goal, Requirement
from cutline.decisions.guarantees import Strength
from cutline.decisions.policy import Policy
from cutline.decisions.tree import Node
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates


@dataclass(frozen=True)
class Settings:
    threshold: float | None = None
    """In the user's units. With `decides`, None flags nothing."""
    thresholds: tuple[float | None, ...] = ()
    """Multilabel: one for each label."""
    decides: bool = True
    """False where the scores have no threshold."""
    probabilities: bool = False
    confidence: float = 0.95
    max_fpr: float | None = None
    costs: tuple[float, float] | None = None
    """Of a false positive and a false negative, where they are the same for all rows."""
    cost_matrix: Array | None = None
    prevalence: float | None = None
    tree: Node | None = None
    split_thresholds: dict[str, float | None] = field(default_factory=dict)
    """By the name of a two-way split's branch. With any, decisions are taken from the top down."""
    extra: tuple[Metric, ...] = ()
    """Metrics that are given only when asked for, such as f2."""
    class_order: tuple[Label, ...] | None = None
    """The classes as the user listed them."""
    shown: tuple[str, ...] = ()
    """Metrics that the user asked for by name."""
    given_decisions: bool = False
    """The rows carry decisions, so no threshold or top score makes them."""
    seed: int = 0


class Finding(NamedTuple):
    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Table:
    """Metrics for each class or each slice."""

    names: list[str]
    rows: Array
    """A slice's rows, or a class's support."""
    counts: Confusion | None
    metrics: dict[str, Estimates]
    lead: str
    """The metric that tells weak from strong."""
    order: Array
    """Places for display: weakest first, or in time or by value."""
    status: list[str]
    """For each: "weak", "too few rows" or nothing."""

    @lazy
    def estimates(self) -> dict[str, list[Estimate]]:
        return {name: column.each() for name, column in self.metrics.items()}


class Matrix(NamedTuple):
    """The filled cells of a multiclass confusion matrix, as places in the classes."""

    truth: Array
    predicted: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Evaluation:
    task: Task
    rows: int | None
    settings: Settings
    scale: Scale
    metrics: dict[str, Estimate]
    cells: Cells
    """Binary: the confusion counts. Otherwise they are in `classes`, and this tells only the sample's size."""
    positive: Label | None = None
    classes: Table | None = None
    matrix: Matrix | None = None
    slices: dict[str, Table] = field(default_factory=dict)
    splits: dict[str, "Evaluation"] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    """Facts about how the figures were made."""
    tally: Tally | None = None
    """Binary: the scores. Multiclass: each row's top probability. Multilabel: all labels pooled."""
    class_tally: Callable[[int], Tally] | None = None
    split_errors: dict[str, float] = field(default_factory=dict)
    """The wrong decisions, each counted at the split where it leaves the path to the true class."""

    @property
    def confusion(self) -> Confusion | None:
        return self.cells.counts if self.task == "binary" and self.settings.decides else None

    @property
    def rare(self) -> bool:
        """With rare positives, precision, recall and average precision say more than accuracy and AUC."""
        counts = self.cells.counts
        return self.task == "binary" and bool(counts.positives < 0.1 * counts.total)


class Option(NamedTuple):
    """A threshold that was not chosen, and what it gives on the sample."""

    threshold: float | None
    counts: Confusion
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
    options: dict[str, Option]
    """Among: in_sample, default, nothing, stricter, looser."""
    gains: dict[str, float]
    """How much better the objective is expected to be than under the options `default` and `nothing`."""
    weight: float
    """Of all the rows that it was chosen on, which is what the expected totals are for."""
    cost_ratios: tuple[float, float] | None = None
    """cost_fn / cost_fp over which the choice stays best. With costs by row, a factor on cost_fn."""
    allowed: tuple[tuple[float, float], ...] = ()
    """The ranges of thresholds that qualify, in the user's units."""
    shared: bool = False
    """A label with too few positives of its own took the threshold of all labels together."""


@dataclass(frozen=True, eq=False)
class Choice:
    evaluation: Evaluation
    goal: Goal
    policy: Policy
    expected: dict[str, Estimate]
    selection: Selection | None = None
    """Binary tasks have one."""
    selections: dict[str, Selection] = field(default_factory=dict)
    """One for each label, or for each two-way split by the name of its first branch."""
    rule_costs: dict[str, float] = field(default_factory=dict)
    """The total cost under each rule that was tried: threshold and expected-loss, or argmax and least-cost."""
    dropped: int = 0
    """How many rows were left out for a missing value, and so are in no total."""


Verdict = Literal["better", "worse", "not-shown"]
Outcome = Literal["pass", "fail", "inconclusive"]


class Gate(NamedTuple):
    metric: Metric
    margin: float
    outcome: Outcome
    outcomes: dict[str, Outcome]
    worsening: dict[str, Estimate]
    """By how much each candidate is worse than the baseline: positive is worse, whatever the metric's direction."""


@dataclass(frozen=True, eq=False)
class Comparison:
    baseline: str
    models: dict[str, Evaluation]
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


Status = Literal["holds", "broken", "inconclusive"]


class Tested(NamedTuple):
    requirement: Requirement
    subject: str | None
    """The label or split, where the policy has several thresholds."""
    estimate: Estimate
    status: Status
    reason: str | None = None
    """What settled the status, where the estimate alone does not show it."""


class GoalCheck(NamedTuple):
    """The goal's metric against the bad end of its saved forecast. A total is compared per row."""

    tests: tuple[Tested, ...]
    status: Status
    decides: bool
    """False where the goal is only what the requirements trade against, so that it cannot break the policy."""
    reason: str | None = None
    """Why the goal, or a part of it, could not be tested."""


@dataclass(frozen=True, eq=False)
class Check:
    evaluation: Evaluation
    policy: Policy
    tests: tuple[Tested, ...]
    status: Status
    goal: GoalCheck

"""What an evaluation finds. Presentation reads these records and computes nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.lazy import lazy
from cutline.counts.rows import Label, Task
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.evaluation.settings import Settings
from cutline.messages import in_force
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates


class Finding(NamedTuple):
    """Something that stands out: a `code` that programs can rely on, and a `message` for people.

    Examples
    --------
    >>> [finding.code for finding in cl.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).findings if "few" in finding.code]
    ['few-positives', 'few-negatives']
    """

    code: str
    message: str


def findings_in_force(findings: Iterable[Finding]) -> list[Finding]:
    """Findings to hand to Python code, whose messages read in the language in force."""
    return [Finding(code, in_force(text)) for code, text in findings]


class Contrast(NamedTuple):
    """Each slice set against one of them. Every list follows the slices' names."""

    reference: int
    differences: dict[str, list[Estimate]]
    """By metric: the slice minus the reference."""
    flag_rate_ratios: list[Estimate] | None
    """None but for a binary task's decisions."""


@dataclass(frozen=True, eq=False)
class GroupTable:
    """Metrics for each class or each slice."""

    names: list[str]
    rows: Array
    """A slice's rows, or a class's support."""
    counts: ConfusionCounts | None
    metrics: dict[str, Estimates]
    lead: str
    """The metric that tells weak from strong."""
    order: Array
    """Places for display: weakest first, or in time or by value."""
    status: list[str]
    """For each: "weak", "too few rows" or nothing."""
    positives: Array | None = None
    """Of a binary task's slices, as is the base rate."""
    base_rate: Estimates | None = None
    contrast: Contrast | None = None

    @lazy
    def estimates(self) -> dict[str, list[Estimate]]:
        return {name: column.each() for name, column in self.metrics.items()}


class Band(NamedTuple):
    """The rows of one grade or stretch of scores. Shares are by weight, and cumulative ones start at the riskiest."""

    name: str
    rows: int
    positives: int
    rate: Estimate
    mean_score: float
    """A probability, wherever the scores stand for one."""
    lift: float
    cumulative_share: float
    cumulative_recall: float
    ks: float
    rate_below: float
    """The share of positives in all safer bands."""
    p_value: float | None
    """Whether the rate is above the mean probability; None where the scores are no probabilities."""
    min_score: float
    max_score: float
    status: str
    """Where the rate is shown to miss the mean probability, "above" or "below" it; else nothing."""


class Matrix(NamedTuple):
    """The filled cells of a multiclass confusion matrix, as places in the classes."""

    truth: Array
    predicted: Array
    weights: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class _OfAnyTask:
    task: Task
    rows: int | None
    settings: Settings
    scale: Scale
    metrics: dict[str, Estimate]
    cells: Cells
    """The confusion counts of a binary task. Of any other, they tell only the sample's size."""
    slices: dict[str, GroupTable] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    """Facts about how the figures were made."""
    tally: ScoreTally | None = None
    """Binary: the scores. Multiclass: each row's top probability. Multilabel: all labels pooled."""

    @property
    def auc(self) -> Estimate | None:
        """The AUC, or its macro average over several classes; None where there are no scores."""
        return self.metrics.get("roc_auc") or self.metrics.get("roc_auc_macro")

    @property
    def confusion(self) -> ConfusionCounts | None:
        """The four counts of the decisions, where one matrix holds them all."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class BinaryEvaluation(_OfAnyTask):
    """One model's figures on a yes-or-no question."""

    task: Task = "binary"
    positive: Label | None = None
    metric_thresholds: dict[str, float | None] = field(default_factory=dict)
    """Where each metric such as "recall at fpr<=10%" was taken. None flags nothing."""
    bands: tuple[Band, ...] = ()
    """Riskiest first; empty where none were asked for."""

    @property
    def confusion(self) -> ConfusionCounts | None:
        return self.cells.counts if self.settings.decides else None

    @property
    def rare(self) -> bool:
        """Whether positives are so rare that precision, recall and average precision say more than accuracy and AUC."""
        return bool(self.cells.counts.positives < 0.1 * self.cells.counts.total)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassEvaluation(_OfAnyTask):
    """One model's figures on a multiclass or multilabel task: overall, and for each class against the rest."""

    classes: GroupTable
    matrix: Matrix | None = None
    class_tally: Callable[[int], ScoreTally] | None = None
    """Makes the tally of the class at a place; None where there are no scores."""
    splits: dict[str, "EvaluationRecord"] = field(default_factory=dict)
    """Each split of a hierarchy, by its title."""
    split_errors: dict[str, float] = field(default_factory=dict)
    """The wrong decisions, each counted at the split where it leaves the path to the true class."""
    notes_on_averages: tuple[str, ...] = ()
    """Those of the notes that say which classes the averages hold."""

    @property
    def multiclass(self) -> bool:
        """Whether each row has one class, and not any number of labels."""
        return self.task == "multiclass"


EvaluationRecord = BinaryEvaluation | ClassEvaluation

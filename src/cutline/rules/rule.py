"""What every decision rule offers, and what one that goes into a policy adds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from cutline.counts.arrays import Array
from cutline.counts.rows import Label, Predictions, Rows, Task
from cutline.counts.scale import Scale
from cutline.metrics.record import RowSet
from cutline.rules.tree import Node

if TYPE_CHECKING:
    from cutline.rules.calibration_map import CalibrationMap
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


Cost = float | str
"""A number, or the name of the column that holds it."""


class DecisionColumn(NamedTuple):
    """Where a policy's score is that of the predicted class: the column of those, and how it spells each."""

    name: str
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    renames: tuple[tuple[str, str], ...] = ()

    def written(self, name: object) -> tuple[str, ...]:
        """How a class is written in the column, before any renaming."""
        renames = dict(self.renames)
        return (*(old for old, new in self.renames if new == str(name)), *([] if str(name) in renames else [str(name)]))


@dataclass(frozen=True)
class ScoreInputs:
    """The columns that a policy decides from, and what they mean."""

    columns: tuple[str, ...]
    classes: tuple[Label, ...]
    """One for each column."""
    scale: Scale
    positive: Label | None = None
    """The class that a binary rule flags."""
    costs: tuple[Cost, Cost] | None = None
    """Of a false positive and of a false negative."""
    score_range: tuple[float, float] | None = None
    """The closed range of valid raw scores, in the user's units. An end may be infinite."""
    predicted: DecisionColumn | None = None
    calibration: "CalibrationMap | None" = None
    """What turns the scores into the probabilities that the rule reads."""

    @property
    def as_the_rule_sees(self) -> "ScoreInputs":
        """These inputs past any calibration, which leaves plain probabilities whatever the columns' scale."""
        return self if self.calibration is None else replace(self, scale=Scale())

    @property
    def score_name(self) -> str:
        """What to call a binary rule's score in a sentence."""
        if self.calibration is not None:
            return f"calibrated({replace(self, calibration=None).score_name})"
        if not self.columns or self.positive not in self.classes:
            return "score"
        if self.predicted is not None:
            return f"P({self.positive})"
        name = self.columns[self.classes.index(self.positive)]
        return f"softmax({name})" if self.scale.logits and len(self.columns) > 1 else name


class Rule(ABC):
    """A way to decide rows."""

    counted_directly: ClassVar[bool] = False
    """An evaluation can count this rule's decisions from the scores, with no need to store them first."""

    abstains: ClassVar[bool] = False
    """It leaves some rows undecided, and is judged on the others."""

    @abstractmethod
    def decide(self, rows: Predictions) -> Array:
        """Each row's decision: a boolean, one for each label, or a place among the rule's outcomes."""

    @abstractmethod
    def describe(self, inputs: ScoreInputs) -> str:
        """The rule in a sentence, with no full stop."""

    def flags_in(self, decided: Array) -> Array:
        """Decisions in the form of the labels: for a binary task, whether each row is flagged."""
        return decided

    def judged(self, rows: Rows) -> Rows:
        """The rows that the rule is judged on, with its decisions."""
        return replace(rows, predicted=self.flags_in(self.decide(rows)))

    def remark(self, scale: Scale) -> str:
        """How several classes or labels were decided, for the head of an evaluation."""
        return ""

    @property
    def threshold(self) -> Any:
        """What users see as the threshold: a number, a dict by label or branch, or None."""
        return None

    @property
    def review_threshold(self) -> Any:
        """The same for a second, looser threshold, where the rule has one."""
        return None

    @property
    def score_thresholds(self) -> tuple[float | None, ...]:
        """A threshold for each score column, where the rule is no more than that. None among them flags nothing."""
        return ()

    def derived_scores(self, rows: Predictions) -> Array | None:
        """The values that the threshold applies to, where those are computed from the scores."""
        return None


class RulePart(NamedTuple):
    """One yes-or-no decision within a rule, with the rows that it bears on as a binary task."""

    title: str
    rows: Rows
    threshold: float | None
    name: str | None = None
    """The label, branch or group, by which a bound can single it out."""
    review: bool = False
    """Its flags are the flagged and the reviewed rows together."""
    among: RowSet | None = None
    """Where the rule abstains: these rows are of that set, with "positive" for right and "flagged" for decided."""


class PolicyRule(Rule):
    """A rule that can be stored, checked on new data and written as SQL."""

    name: ClassVar[str]
    """In a policy file."""
    task: ClassVar[Task]
    stored_fields: ClassVar[dict[str, Any]]
    """The rule's own keys in a policy file, with their types. Unless there is an `operator`, higher is positive."""
    decides: ClassVar[bool] = True
    """False where the policy gives only probabilities."""
    needs_probabilities: ClassVar[bool] = False
    needs_row_costs: ClassVar[bool] = False
    takes_top_score: ClassVar[bool] = False
    """It reads the predicted class and its score, and no score for each class."""
    format: ClassVar[int] = 1
    """The first format of policy file that has it."""
    part_nouns: ClassVar[tuple[str, str] | None] = None
    """What one of the rule's `parts` is called, and several."""

    @abstractmethod
    def sql(self, scores: "SqlScores") -> "list[Term]":
        """The decision for each of `output_columns`, for rows whose scores and costs are valid."""

    @abstractmethod
    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        """The values of `stored_fields`."""

    @classmethod
    @abstractmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        """The rule again, from an object with `stored_fields` as attributes. Their types have been checked."""

    def output_columns(self, inputs: ScoreInputs) -> list[str]:
        """The names of the columns that `apply` adds."""
        return ["decision"]

    def outcomes(self, inputs: ScoreInputs) -> Sequence[Label | None]:
        """What a place that `decide` gives stands for. None among them is no decision."""
        return inputs.classes

    def parts(self, rows: Rows) -> dict[str, RulePart]:
        """The decisions that have a threshold each, by their keys in `threshold`."""
        return {}

    @property
    def group_column(self) -> str | None:
        """The column that tells each row's group, where groups are decided apart."""
        return None

    def unseen(self, rows: Predictions) -> set[str]:
        """The rows' groups that the rule has never met."""
        return set()

    @property
    def tree(self) -> Node | None:
        """The hierarchy of classes that the rule follows."""
        return None

    @property
    def cost_matrix(self) -> Array | None:
        """The costs that the rule decides by, and so is judged by."""
        return None

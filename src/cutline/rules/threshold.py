"""Flag a row when its score reaches a threshold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions
from cutline.counts.scale import Scale
from cutline.messages import message, threshold_text
from cutline.rules.cut_rule import CutRule
from cutline.rules.rule import ScoreInputs

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


FLAG_NOTHING = message("Flag nothing: the threshold is never")


@dataclass(frozen=True)
class Threshold(CutRule):
    value: float | None
    """In the user's units. None flags nothing."""

    name, task, counted_directly = "threshold", "binary", True
    stored_fields: ClassVar[dict[str, Any]] = {"operator": Literal[">=", "<="], "threshold": int | float | None}

    def cuts(self, scale: Scale) -> tuple[float, ...]:
        return (scale.cut(self.value),)

    def decide_at(self, rows: Predictions, *cuts: Any) -> Array:
        flagged: Array = rows.required_scores >= cuts[0]
        return flagged

    def describe(self, inputs: ScoreInputs) -> str:
        if self.value is None:
            return FLAG_NOTHING
        comparison = f"{inputs.score_name} {inputs.scale.operator} {threshold_text(self.value)}"
        return message("Flag when {comparison}", comparison=comparison)

    @property
    def threshold(self) -> float | None:
        return self.value

    @property
    def score_thresholds(self) -> tuple[float | None]:
        return (self.value,)

    def sql(self, scores: "SqlScores") -> "list[Term]":
        return [scores.reaches(scores.positive, self.value)]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {"operator": inputs.scale.operator, "threshold": self.value}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        return cls(stored.threshold)

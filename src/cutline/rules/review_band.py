"""Flag a row, send it for review, or clear it, by two thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Label, Predictions, Rows
from cutline.counts.scale import Scale
from cutline.messages import message, threshold_text
from cutline.rules.cut_rule import CutRule
from cutline.rules.rule import RulePart, ScoreInputs
from cutline.rules.threshold import Threshold

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term

ZONES = ("clear", "review", "flag")


@dataclass(frozen=True)
class ReviewBand(CutRule):
    value: float | None
    review: float | None
    """The looser threshold. Where it is the same as `value`, no row is reviewed."""

    name, task, format = "review-band", "binary", 2
    stored_fields: ClassVar[dict[str, Any]] = Threshold.stored_fields | {"review_threshold": int | float | None}

    def cuts(self, scale: Scale) -> tuple[float, ...]:
        return scale.cut(self.value), scale.cut(self.review)

    def decide_at(self, rows: Predictions, *cuts: Any) -> Array:
        flagged, reviewed = (rows.required_scores >= cut for cut in cuts)
        return np.asarray(flagged.view(np.uint8) + (flagged | reviewed).view(np.uint8))

    def flags_in(self, decided: Array) -> Array:
        return np.asarray(decided == ZONES.index("flag"))

    def describe(self, inputs: ScoreInputs) -> str:
        flag = Threshold(self.value).describe(inputs)
        if self.review == self.value:
            return message("{flag}, and clear the rest: no review is needed", flag=flag)
        review = f"{inputs.as_the_rule_sees.scale.operator} {threshold_text(self.review)}"
        return message("{flag}, review when {review}, and clear the rest", flag=flag, review=review)

    @property
    def threshold(self) -> float | None:
        return self.value

    @property
    def review_threshold(self) -> float | None:
        return self.review

    @property
    def score_thresholds(self) -> tuple[float | None]:
        return (self.value,)

    def outcomes(self, inputs: ScoreInputs) -> Sequence[Label | None]:
        return ZONES

    def parts(self, rows: Rows) -> dict[str, RulePart]:
        return {
            "flag": RulePart(message("flagged"), rows, self.value),
            "review": RulePart(message("flagged or reviewed"), rows, self.review, review=True),
        }

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        clear, review, flag = terms.labels(ZONES)
        flagged, reviewed = (scores.reaches(scores.positive, threshold) for threshold in (self.value, self.review))
        return [terms.case([(flagged, flag), (reviewed, review)], clear)]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return Threshold(self.value).stored(inputs) | {"review_threshold": self.review}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        return cls(stored.threshold, stored.review_threshold)

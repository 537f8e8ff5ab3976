"""Give each label when its score reaches that label's threshold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions, Rows
from cutline.counts.scale import Scale
from cutline.messages import InputError, listed, message, threshold_text
from cutline.rules.rule import PolicyRule, RulePart, ScoreInputs

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


@dataclass(frozen=True)
class PerLabel(PolicyRule):
    thresholds: dict[str, float | None]
    """In the order of the labels."""
    common: float | None = None
    """The one threshold that all the labels were given, if they were."""

    name, task, counted_directly, part_nouns = "per-label", "multilabel", True, ("label", "labels")
    stored_fields: ClassVar[dict[str, Any]] = {
        "operator": Literal[">=", "<="],
        "thresholds": dict[str, int | float | None],
    }

    def decide(self, rows: Predictions) -> Array:
        scores = rows.required_scores
        decided = np.empty(scores.shape, bool, order="F")
        for index, threshold in enumerate(self.score_thresholds):
            decided[:, index] = scores[:, index] >= rows.scale.cut(threshold)
        return decided

    def describe(self, inputs: ScoreInputs) -> str:
        return message("Give each label when its score {operator} its own threshold", operator=inputs.scale.operator)

    def remark(self, scale: Scale) -> str:
        first, *others = set(self.score_thresholds)
        threshold = message("its threshold") if others else threshold_text(first)
        return message(
            "A label is given when its score {operator} {threshold}.", operator=scale.operator, threshold=threshold
        )

    @property
    def threshold(self) -> float | dict[str, float | None]:
        return dict(self.thresholds) if self.common is None else self.common

    @property
    def score_thresholds(self) -> tuple[float | None, ...]:
        return tuple(self.thresholds.values())

    def parts(self, rows: Rows) -> dict[str, RulePart]:
        return {
            name: RulePart(name, rows.column(index), threshold, name)
            for index, (name, threshold) in enumerate(self.thresholds.items())
        }

    def output_columns(self, inputs: ScoreInputs) -> list[str]:
        return [f"decision_{name}" for name in inputs.classes]

    def sql(self, scores: "SqlScores") -> "list[Term]":
        return [scores.reaches(index, threshold) for index, threshold in enumerate(self.score_thresholds)]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {"operator": inputs.scale.operator, "thresholds": dict(self.thresholds)}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        names = [str(name) for name in inputs.classes]
        if stored.thresholds.keys() != set(names):
            raise InputError(message('"thresholds" needs one for each of {labels}.', labels=listed(names)))
        return cls({name: stored.thresholds[name] for name in names})

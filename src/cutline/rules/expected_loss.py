"""Flag a row when that is expected to save enough, given its own costs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions
from cutline.counts.scale import Scale
from cutline.messages import amount, as_typed, message, threshold_text
from cutline.rules.rule import PolicyRule, ScoreInputs
from cutline.rules.threshold import FLAG_NOTHING

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


@dataclass(frozen=True)
class ExpectedLoss(PolicyRule):
    least_saving: float | None
    """None flags nothing."""

    name, task, needs_probabilities, needs_row_costs = "expected-loss", "binary", True, True
    stored_fields: ClassVar[dict[str, Any]] = {"operator": Literal[">="], "threshold": int | float | None}

    def derived_scores(self, rows: Predictions) -> Array | None:
        """What flagging each row is expected to save; None where the rows have no costs."""
        if rows.costs is None:
            return None
        probabilities, (cost_fp, cost_fn) = rows.scale.probabilities(rows.required_scores), rows.costs
        return np.asarray(probabilities * cost_fn - (1 - probabilities) * cost_fp)

    def decide(self, rows: Predictions) -> Array:
        return np.asarray(np.asarray(self.derived_scores(rows)) >= Scale().cut(self.least_saving))

    def describe(self, inputs: ScoreInputs) -> str:
        if self.least_saving is None:
            return FLAG_NOTHING
        saving = _saving(inputs)
        return message("Flag when {comparison}", comparison=f"{saving} >= {threshold_text(self.least_saving)}")

    @property
    def threshold(self) -> float | None:
        return self.least_saving

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        probability = scores.probability(scores.positive)
        cost_fp, cost_fn = map(scores.cost, scores.inputs.costs or ())
        if_flagged = terms.weighted(terms.difference(terms.double(1), probability), cost_fp)
        return [terms.at_least(terms.difference(terms.weighted(probability, cost_fn), if_flagged), self.least_saving)]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {"operator": ">=", "threshold": self.least_saving}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        return cls(stored.threshold)


def _saving(inputs: ScoreInputs) -> str:
    """The expected saving as a formula."""
    p = f"sigmoid({inputs.score_name})" if inputs.scale.logits and len(inputs.columns) == 1 else inputs.score_name
    cost_fp, cost_fn = (cost if isinstance(cost, str) else amount(as_typed(cost)) for cost in inputs.costs or ())
    return f"{p} * {cost_fn} - (1 - {p}) * {cost_fp}"

"""Decide the class whose expected cost is least."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions
from cutline.messages import InputError, message
from cutline.rules.rule import PolicyRule, ScoreInputs
from cutline.rules.sql import class_chances, first_best, literal


@dataclass(frozen=True, eq=False)
class LeastCost(PolicyRule):
    matrix: Array
    """True classes down and decisions across, both in the policy's order of classes. The first of equals wins."""

    name, task, needs_probabilities = "least-cost", "multiclass", True
    stored_fields: ClassVar[dict[str, Any]] = {"cost_matrix": list[list[float]]}

    def decide(self, rows: Predictions) -> Array:
        scores = rows.required_scores
        expected = np.zeros(scores.shape, order="F")
        # Term by term, as SQL adds them, so that both break a near tie the same way.
        for truth, decision in zip(*self.matrix.nonzero(), strict=True):
            expected[:, decision] += scores[:, truth] * self.matrix[truth, decision]
        return np.asarray(expected.argmin(axis=1))

    def describe(self, inputs: ScoreInputs) -> str:
        return message("Decide the class of least expected cost")

    @property
    def cost_matrix(self) -> Array:
        return self.matrix

    def sql(self, inputs: ScoreInputs) -> str:
        chances = list(class_chances(inputs).values())
        expected = [
            " + ".join(f"{chance} * {cost!r}" for chance, cost in zip(chances, costs, strict=True) if cost) or "0"
            for costs in self.matrix.T.tolist()
        ]
        return first_best(expected, "<=", [literal(name) for name in inputs.classes])

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {"cost_matrix": self.matrix.tolist()}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        if {len(stored.cost_matrix), *map(len, stored.cost_matrix)} != {len(inputs.classes)}:
            raise InputError(message('"cost_matrix" needs a row and a column for each class.'))
        matrix = np.array(stored.cost_matrix, np.float64)
        if not ((matrix >= 0) & (matrix <= limits.LARGEST_COST)).all():
            raise InputError(message('"cost_matrix" holds a cost that is negative or too large.'))
        return cls(matrix)

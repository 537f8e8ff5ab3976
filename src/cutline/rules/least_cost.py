"""Decide the class whose expected cost is least."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cutline import limits
from cutline.counts.arrays import BLOCK, Array, blocks
from cutline.counts.rows import Predictions
from cutline.messages import InputError, message
from cutline.rules.rule import PolicyRule, ScoreInputs

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


@dataclass(frozen=True, eq=False)
class LeastCost(PolicyRule):
    matrix: Array
    """True classes down and decisions across, both in the policy's order of classes. The first of equals wins."""

    name, task, needs_probabilities = "least-cost", "multiclass", True
    stored_fields: ClassVar[dict[str, Any]] = {"cost_matrix": list[list[float]]}

    def decide(self, rows: Predictions) -> Array:
        scores = rows.required_scores
        parts = blocks(len(scores), max(256, BLOCK // len(self.matrix)))
        return np.concatenate([self._cheapest(scores[part].T.astype(np.float64, copy=False)) for part in parts])

    def _cheapest(self, by_class: Array) -> Array:
        expected = self.matrix.T @ by_class
        least = expected.min(axis=0)
        rounding = 8 * len(self.matrix) * np.spacing(np.abs(least))
        close = expected <= least + rounding
        decided: Array = close.argmax(axis=0)
        if np.count_nonzero(close) > len(decided):
            # Near ties are added again term by term, as SQL adds them, so that both break them the same way.
            tied = np.flatnonzero(close.sum(axis=0) > 1)
            decisions, places = close[:, tied].nonzero()
            rows, sums = tied[places], np.zeros(len(places))
            for scores, costs in zip(by_class, self.matrix, strict=True):
                sums += scores[rows] * costs[decisions]
            expected[decisions, rows] = sums
            decided[tied] = expected[:, tied].argmin(axis=0)
        return decided

    def describe(self, inputs: ScoreInputs) -> str:
        return message("Decide the class of least expected cost")

    @property
    def cost_matrix(self) -> Array:
        return self.matrix

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        terms.check_reads(int(np.count_nonzero(self.matrix)))
        probabilities = [scores.probability(index) for index in range(len(self.matrix))]
        expected = [
            terms.total([terms.weighted(p, cost) for p, cost in zip(probabilities, costs, strict=True) if cost])
            for costs in self.matrix.T.tolist()
        ]
        return [terms.first_best(expected, "<=", terms.labels(scores.inputs.classes))]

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

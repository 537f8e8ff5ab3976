"""What a rule reads in SQL: each column's score and probability, and the costs."""

from cutline.counts.rows import Task
from cutline.rules.rule import Cost, ScoreInputs
from cutline.rules.sql import terms
from cutline.rules.sql.dialects import Dialect
from cutline.rules.sql.terms import Term
from cutline.rules.sql.thresholds import column_reaches


class SqlScores:
    """The one way from a policy's columns to its rule. An index is a place in `inputs.columns`."""

    def __init__(self, inputs: ScoreInputs, task: Task, dialect: Dialect) -> None:
        self.inputs, self._dialect = inputs, dialect
        self.uses_softmax = inputs.scale.logits and len(inputs.columns) > 1 and task != "multilabel"
        self.raw = [terms.as_double(terms.column(name)) for name in inputs.columns]
        """Each column as a double, in the user's units."""

    @property
    def positive(self) -> int:
        """The index of the class that a binary rule flags."""
        return self.inputs.classes.index(self.inputs.positive) if len(self.raw) > 1 else 0

    def probability(self, index: int) -> Term:
        if self.uses_softmax:
            return terms.softmax(self.raw, index)
        return terms.sigmoid(self.raw[index]) if self.inputs.scale.logits else self.raw[index]

    def reaches(self, index: int, threshold: float | None) -> Term:
        """Whether a score reaches a threshold. Nothing reaches None."""
        if threshold is None:
            return terms.never()
        if self.uses_softmax:
            return terms.at_least(self.probability(index), threshold)
        return column_reaches(self.inputs.columns[index], self.inputs.scale.operator, threshold, self._dialect)

    def cost(self, cost: Cost) -> Term | float:
        return terms.as_double(terms.column(cost)) if isinstance(cost, str) else cost

"""What a rule reads in SQL: each column's score and probability, and the costs."""

from cutline.counts.lazy import lazy
from cutline.counts.rows import Task
from cutline.rules.calibration_map import LEAST_OFFSET, Link
from cutline.rules.rule import Cost, ScoreInputs
from cutline.rules.sql import terms
from cutline.rules.sql.calibration import linked, on_curve
from cutline.rules.sql.dialects import Dialect
from cutline.rules.sql.terms import Term
from cutline.rules.sql.thresholds import column_reaches
from cutline.rules.sql.top_scores import of_positive_class, top_score_reaches


class SqlScores:
    """The one way from a policy's columns to its rule. An index is a place in `inputs.columns`."""

    def __init__(self, inputs: ScoreInputs, task: Task, dialect: Dialect) -> None:
        self.inputs, self._task, self._dialect = inputs, task, dialect
        self.uses_softmax = inputs.scale.logits and len(inputs.columns) > 1 and task != "multilabel"
        self.raw = [terms.as_double(terms.column(name)) for name in inputs.columns]
        """Each column as a double, in the user's units."""
        if inputs.predicted is not None:
            self.raw = [of_positive_class(self.raw[0], inputs.predicted, inputs.scale)]

    @property
    def positive(self) -> int:
        """The index of the class that a binary rule flags."""
        return self.inputs.classes.index(self.inputs.positive) if len(self.raw) > 1 else 0

    def probability(self, index: int) -> Term:
        """A column's probability, after any calibration."""
        calibration = self.inputs.calibration
        if calibration is None or calibration.method == "none":
            return self._stated_probability(index)
        if self._task == "multiclass":
            return terms.softmax(self._levels, index)
        return terms.sigmoid(self._level(index))

    @lazy
    def _levels(self) -> list[Term]:
        return [self._level(index) for index in range(len(self.raw))]

    def _level(self, index: int) -> Term:
        """A column on its calibration curve."""
        calibration = self.inputs.calibration
        assert calibration is not None
        curve, link = calibration.curves[0 if self._task == "binary" else index], calibration.link
        is_plain_logarithm = link.name == "log" and link.above_zero <= LEAST_OFFSET
        if self.uses_softmax and is_plain_logarithm and calibration.method != "isotonic":
            # Logits are the log-probabilities plus a constant, which lines of one slope carry into the softmax.
            link = Link("score")
        if link.name != "score":
            return on_curve(curve, linked(link, self._stated_probability(index)))
        score = self.raw[index]
        oriented = terms.difference(terms.double(0), score) if self.inputs.scale.lower_is_positive else score
        return on_curve(curve, linked(link, oriented))

    def _stated_probability(self, index: int) -> Term:
        if self.uses_softmax:
            return terms.softmax(self.raw, index)
        scale, score = self.inputs.scale, self.raw[index]
        if scale.units == "percent":
            return terms.quotient(score, terms.double(100))
        if scale.units == "log":
            return terms.safe_exp(score)
        return terms.sigmoid(score) if scale.logits else score

    def reaches(self, index: int, threshold: float | None) -> Term:
        """Whether a score reaches a threshold. Nothing reaches None."""
        if threshold is None:
            return terms.never()
        if self.uses_softmax or self.inputs.calibration is not None:
            return terms.at_least(self.probability(index), threshold)
        if self.inputs.predicted is not None:
            return top_score_reaches(self.inputs, threshold, self._dialect)
        return column_reaches(self.inputs.columns[index], self.inputs.scale.operator, threshold, self._dialect)

    def cost(self, cost: Cost) -> Term | float:
        return terms.as_double(terms.column(cost)) if isinstance(cost, str) else cost

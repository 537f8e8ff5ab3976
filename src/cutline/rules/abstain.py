"""Decide a row only when the model is sure enough of its likeliest class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from cutline.counts.arrays import Array, blocks, in_parallel
from cutline.counts.rows import Label, Predictions, Rows, Task
from cutline.counts.scale import Scale
from cutline.messages import message, threshold_text
from cutline.metrics.record import RowSet
from cutline.rules.cut_rule import CutRule
from cutline.rules.rule import RulePart, ScoreInputs

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


@dataclass(frozen=True)
class Abstain(CutRule):
    """Among classes that each have a probability. The first of equals is the likeliest."""

    value: float | None
    """On the likeliest class's probability. None decides nothing."""

    name, format, needs_probabilities, abstains = "abstain", 2, True, True
    task: ClassVar[Task] = "multiclass"
    stored_fields: ClassVar[dict[str, Any]] = {"operator": Literal[">="], "threshold": int | float | None}
    row_sets: ClassVar[tuple[RowSet, ...]] = ("all",)
    """The rows among which a bound can be set."""

    def likeliest(self, rows: Predictions) -> tuple[Array, Array]:
        """Each row's likeliest class, in the form of its label, and that class's probability."""
        scores = rows.required_scores
        best, top = np.zeros(len(scores), np.min_scalar_type(scores.shape[1])), scores[:, 0].astype(np.float64)
        for place in range(1, scores.shape[1]):
            best[scores[:, place] > top] = place
            np.maximum(top, scores[:, place], out=top)
        return best, top

    def cuts(self, scale: Scale) -> tuple[float, ...]:
        return (Scale().cut(self.value),)

    def decide_at(self, rows: Predictions, *cuts: Any) -> Array:
        best, top = self.likeliest(rows)
        return np.where(top >= cuts[0], best, np.intp(2 if self.task == "binary" else len(rows.classes)))

    def judged_at(self, rows: Rows, *cuts: Any) -> Rows:
        best, top = self.likeliest(rows)
        decisions = replace(rows, scores=None, top_scores=None, predicted=best, scale=Scale(hard=True), ends=(0, 0))
        return replace(decisions, labelling=None, unlabelled=None).subset((top >= cuts[0]).nonzero()[0])

    def right_or_wrong(self, rows: Rows, among: RowSet = "all") -> Rows:
        """Some of the rows as a binary task: whether the likeliest class is right, scored by its probability."""
        best, top = self.likeliest(rows)
        sample = replace(rows.sample, stratified=False, weighted=rows.sample.weighted or rows.sample.stratified)
        view = Rows("binary", top, None, ("right",), Scale(), sample, truth=best == rows.truth, dropped=rows.dropped)
        if among == "all":
            return view
        side = rows.truth if among in ("positives", "negatives") else best
        return view.subset((side == (among in ("positives", "flagged"))).nonzero()[0])

    def describe(self, inputs: ScoreInputs) -> str:
        if self.value is None:
            return message("Decide no row: the threshold is never")
        return message(
            "Decide when the likeliest class's probability >= {threshold}, and else abstain",
            threshold=threshold_text(self.value),
        )

    @property
    def threshold(self) -> float | None:
        return self.value

    def outcomes(self, inputs: ScoreInputs) -> Sequence[Label | None]:
        return (*inputs.classes, None)

    def parts(self, rows: Rows) -> dict[str, RulePart]:
        return {
            among: RulePart("", self.right_or_wrong(rows, among), self.value, among=among) for among in self.row_sets
        }

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        each = [scores.probability(index) for index in range(len(scores.raw))]
        likeliest = terms.first_best(scores.ordering(), ">=", terms.labels(scores.inputs.classes))
        return [terms.case([(terms.at_least(terms.greatest(each), self.value), likeliest)])]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {"operator": ">=", "threshold": self.value}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        return cls(stored.threshold)


@dataclass(frozen=True)
class AbstainOfTwo(Abstain):
    """From one class's probability. At even odds that class is the likeliest."""

    name = "abstain-binary"
    task: ClassVar[Task] = "binary"
    row_sets: ClassVar[tuple[RowSet, ...]] = ("all", "positives", "negatives", "flagged", "unflagged")

    def likeliest(self, rows: Predictions) -> tuple[Array, Array]:
        positive, top = np.empty(len(rows), bool), np.empty(len(rows))

        def fill(part: slice) -> None:
            probabilities = rows.scale.probabilities(rows.required_scores[part])
            positive[part] = probabilities >= 0.5
            np.maximum(probabilities, Scale().complement(probabilities), out=top[part])

        in_parallel(fill, blocks(len(rows)))
        return positive, top

    def outcomes(self, inputs: ScoreInputs) -> Sequence[Label | None]:
        return False, True, None

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms
        from cutline.rules.sql.top_scores import complement

        probability = scores.probability(scores.positive)
        top = terms.greatest([probability, complement(probability, Scale())])
        return [terms.case([(terms.at_least(top, self.value), scores.as_value(terms.at_least(probability, 0.5)))])]


@dataclass(frozen=True)
class AbstainOnTopScore(Abstain):
    """From the predicted class and its probability alone. A class that the policy has never met is not decided."""

    classes: tuple[Label, ...] = ()

    name, takes_top_score = "abstain-on-top-score", True
    stored_fields: ClassVar[dict[str, Any]] = Abstain.stored_fields | {"classes": list[Label]}

    def likeliest(self, rows: Predictions) -> tuple[Array, Array]:
        best, top = np.asarray(rows.predicted), np.asarray(rows.top_scores)
        is_known = self._places(rows) < len(self.classes)
        return best, top if is_known.all() else np.where(is_known[best], top, -1.0)

    def _places(self, rows: Predictions) -> Array:
        """Each of the rows' classes' place among the outcomes."""
        places = {str(name): place for place, name in enumerate(self.classes)}
        return np.array(
            [places.get(str(name), places.get(str(name).removesuffix(".0"), len(places))) for name in rows.classes],
            np.intp,
        )

    def decide_at(self, rows: Predictions, *cuts: Any) -> Array:
        best, top = self.likeliest(rows)
        return np.where(top >= cuts[0], self._places(rows)[best], len(self.classes))

    def outcomes(self, inputs: ScoreInputs) -> Sequence[Label | None]:
        return (*self.classes, None)

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        named = zip(self.classes, terms.labels(self.classes), strict=True)
        predicted = terms.case([(scores.predicts(name), outcome) for name, outcome in named])
        return [terms.case([(terms.at_least(scores.probability(0), self.value), predicted)])]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return super().stored(inputs) | {"classes": list(self.classes)}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        return cls(stored.threshold, tuple(stored.classes))


def abstaining_rule(rows: Predictions) -> Abstain:
    """The kind that suits these rows, with no threshold yet."""
    if rows.task == "binary":
        return AbstainOfTwo(None)
    return Abstain(None) if rows.top_scores is None else AbstainOnTopScore(None, rows.classes)

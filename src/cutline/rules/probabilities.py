"""Decide nothing, and give each row's calibrated probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions, Task
from cutline.messages import InputError, message
from cutline.rules.rule import PolicyRule, ScoreInputs

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


@dataclass(frozen=True)
class Probabilities(PolicyRule):
    """The rule of a policy that is only a calibration map. Each task has a subclass."""

    stored_fields: ClassVar[dict[str, Any]] = {}
    decides = False

    def decide(self, rows: Predictions) -> Array:
        raise no_decisions()

    def describe(self, inputs: ScoreInputs) -> str:
        return message("Give calibrated probabilities")

    def output_columns(self, inputs: ScoreInputs) -> list[str]:
        return probability_columns(self.task, inputs)

    def sql(self, scores: "SqlScores") -> "list[Term]":
        places = [scores.positive] if self.task == "binary" else range(len(scores.inputs.classes))
        return [scores.probability(place) for place in places]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        if inputs.calibration is None:
            raise InputError(message('it needs a "calibration", but holds none.'))
        return cls()


class BinaryProbability(Probabilities):
    name, task = "probability", "binary"


class ClassProbabilities(Probabilities):
    name, task = "class-probabilities", "multiclass"


class LabelProbabilities(Probabilities):
    name, task = "label-probabilities", "multilabel"


PROBABILITY_RULES = {rule.task: rule for rule in (BinaryProbability, ClassProbabilities, LabelProbabilities)}


def probability_columns(task: Task, inputs: ScoreInputs) -> list[str]:
    return ["probability"] if task == "binary" else [f"probability_{name}" for name in inputs.classes]


def no_decisions() -> InputError:
    """The error for asking a calibration what only a policy with a decision rule can tell."""
    return InputError(
        message(
            "this is a calibration, which gives probabilities and makes no decisions. To choose a rule on those, or "
            "to judge them on labelled rows, give it to `choose` or `evaluate` as {--calibration}."
        )
    )

"""The two ways to decide that have nothing to choose or to store."""

from dataclasses import dataclass

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions
from cutline.counts.scale import Scale
from cutline.messages import message
from cutline.rules.rule import Rule, ScoreInputs


@dataclass(frozen=True)
class AsGiven(Rule):
    """The decisions came with the data."""

    counted_directly = True

    def decide(self, rows: Predictions) -> Array:
        return np.asarray(rows.predicted)

    def describe(self, inputs: ScoreInputs) -> str:
        return message("The decisions as given")


@dataclass(frozen=True)
class TopScore(Rule):
    """The class with the highest score. An evaluation shares a tied row among its top classes."""

    counted_directly = True

    def decide(self, rows: Predictions) -> Array:
        return np.asarray(rows.required_scores.argmax(axis=1))

    def describe(self, inputs: ScoreInputs) -> str:
        return message("The top score decides")

    def remark(self, scale: Scale) -> str:
        return message("The top score decides.")

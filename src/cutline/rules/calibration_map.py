"""A strictly increasing map from scores to probabilities.

A score goes through a link, and then through a curve of straight pieces. A sigmoid, or a softmax over the classes,
makes a probability of the result. Every method of calibration gives such a map, and differs only in its curves.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar, cast

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, in_parallel
from cutline.counts.rows import Predictions, Rows
from cutline.counts.scale import Scale, sigmoid, softmax
from cutline.rules.fitted_rows import FittedRows

Method = Literal["none", "temperature", "platt", "isotonic"]
"""From the simplest to the most flexible."""
LinkName = Literal["logit", "log", "score"]
LARGEST_SCORE = 1e100
"""Scores are held within this, so that a curve's arithmetic cannot overflow."""
LEAST_OFFSET = 1e-300
P = TypeVar("P", bound=Predictions)


class Link(NamedTuple):
    """What a curve is a function of: the logit or the logarithm of a probability, or else the score itself."""

    name: LinkName
    above_zero: float = LEAST_OFFSET
    """Added to a probability, so that 0 has a logarithm. Clipping it instead would make ties."""
    below_one: float = LEAST_OFFSET
    """Added to its complement, likewise."""

    def of(self, scores: Array, scale: Scale) -> Array:
        if self.name == "score":
            return np.asarray(scores.astype(np.float64).clip(-LARGEST_SCORE, LARGEST_SCORE))
        probabilities = scale.probabilities(scores)
        logarithms: Array = np.log(probabilities + self.above_zero)
        return logarithms if self.name == "log" else logarithms - np.log(1 - probabilities + self.below_one)


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight pieces between rising knots. The first and the last piece run on without end."""

    knots: Array
    levels: Array

    @property
    def slopes(self) -> Array:
        return np.asarray(np.diff(self.levels) / np.diff(self.knots))

    @property
    def line(self) -> tuple[float, float]:
        """The slope and intercept of the steepest piece, which for a line with flattened ends are the line's own."""
        piece = self.slopes.argmax()
        slope = float(self.slopes[piece])
        return slope, float(self.levels[piece] - slope * self.knots[piece])

    def at(self, values: Array) -> Array:
        piece = self.knots[1:-1].searchsorted(values, "right") if len(self.knots) > 2 else 0
        return np.asarray(self.levels[piece] + self.slopes[piece] * (values - self.knots[piece]))


def through_curves(curves: tuple[Curve, ...], linked: Array, *, shares: bool) -> Array:
    """Probabilities from linked scores, with a column for each curve. `shares` sum to 1 in each row."""
    levels = np.empty(linked.shape, order="F")
    for place, curve in enumerate(curves):
        levels[:, place] = curve.at(linked[:, place])
    return softmax(levels) if shares else sigmoid(levels)


@dataclass(frozen=True, eq=False)
class CalibrationMap:
    method: Method
    link: Link
    curves: tuple[Curve, ...]
    """One for a binary task, and else one for each class or label. The method "none" has none."""
    fitted_on: FittedRows
    prevalence: float | None = None
    """The share of positives that the probabilities are for, where that is not the fitted rows' own."""

    def probabilities(self, rows: Predictions) -> Array:
        """In the shape of the rows' scores."""
        scores = rows.required_scores
        if self.method == "none":
            return rows.scale.probabilities(scores)
        columns = scores.reshape(len(scores), len(self.curves))
        mapped = np.empty(columns.shape, order="F")

        def fill(part: slice) -> None:
            linked = self.link.of(columns[part], rows.scale)
            mapped[part] = through_curves(self.curves, linked, shares=rows.task == "multiclass")

        in_parallel(fill, blocks(len(scores), max(2048, BLOCK // len(self.curves))))
        return mapped if scores.ndim == 2 else mapped[:, 0]

    def applied(self, rows: P) -> P:
        """The rows with probabilities in place of their scores, in what they know of unlabelled rows too."""
        mapped = with_probabilities(rows, self.probabilities(rows))
        return cast(P, self._with_gaps_placed(mapped)) if isinstance(mapped, Rows) else mapped

    def _with_gaps_placed(self, rows: Rows) -> Rows:
        if rows.unlabelled is not None:
            unlabelled = self.applied(rows.unlabelled)
            labelling = unlabelled.histogram(labelled=False) + rows.histogram()
            rows = replace(rows, unlabelled=unlabelled, labelling=labelling)
        return replace(rows, label_gaps=rows.histograms_by_label()) if rows.label_gaps else rows


def with_probabilities(rows: P, probabilities: Array) -> P:
    return replace(rows, scores=probabilities, scale=Scale(), ends=(0, 1), unnormalised=None)

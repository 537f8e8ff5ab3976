"""What a score means, and how a threshold is compared with it."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cutline.counts.arrays import Array

Units = Literal["percent", "log", "other"]
_RANGES = {None: (0, 1), "percent": (0, 100), "log": (-math.inf, 0)}
LOG_OF_ZERO = -746.0
"""Stands for minus infinity among log-probabilities: its exponential is 0 in float64."""
_EVEN_ODDS = {None: 0.5, "percent": 50.0, "log": math.log(0.5)}


@dataclass(frozen=True)
class Scale:
    """Inside cutline a higher score always means positive. The scale leads back to the user's own units."""

    dtype: str = "float64"
    logits: bool = False
    lower_is_positive: bool = False
    hard: bool = False
    """The scores are a model's 0/1 decisions, so they rank nothing."""
    units: Units | None = None
    """The scores are probabilities in percent, or their logarithms, or no probabilities whatever their range."""

    @property
    def probability_range(self) -> tuple[float, float] | None:
        """Where scores on this scale lie if they stand for probabilities; None where they cannot."""
        if self.lower_is_positive or self.hard:
            return None
        return (-math.inf, math.inf) if self.logits else _RANGES.get(self.units)

    @property
    def is_plain(self) -> bool:
        """Whether a score, if it stands for a probability, is that probability itself."""
        return not self.logits and self.units is None

    @property
    def operator(self) -> str:
        return "<=" if self.lower_is_positive else ">="

    def oriented(self, values: Any) -> Any:
        """From the user's units to ours, or back."""
        return 0 - values if self.lower_is_positive else values

    def cut(self, threshold: float | None) -> float:
        """The least of our scores that the user's threshold flags. None flags nothing."""
        return math.inf if threshold is None else self.rounded(self.oriented(threshold))

    def rounded(self, value: float) -> float:
        """A typed number in the scores' own type, so that a float32 0.7 passes a threshold of 0.7."""
        if self.dtype == "int64":
            return math.ceil(value) if math.isfinite(value) else value
        if self.dtype == "float64":
            return float(value)
        if self.dtype == "bfloat16":
            fraction, exponent = math.frexp(value)
            value = math.ldexp(round(fraction * 256), exponent - 8) if math.isfinite(value) else value
        with np.errstate(over="ignore"):
            return float(np.float16(value) if self.dtype == "float16" else np.float32(value))

    def gives_probabilities(self, low: float, high: float) -> bool:
        ends = self.probability_range
        return ends is not None and ends[0] <= low and high <= ends[1]

    def default_threshold(self, low: float, high: float) -> float | None:
        if self.hard:
            return 1
        if not self.gives_probabilities(low, high):
            return None
        return 0.0 if self.logits else _EVEN_ODDS[self.units]

    def probabilities(self, scores: Array) -> Array:
        wide = scores.astype(np.float64, copy=False)
        if self.logits:
            return sigmoid(wide)
        return wide / 100 if self.units == "percent" else np.exp(wide) if self.units == "log" else wide

    def cuts_at(self, probabilities: Array) -> Array:
        """The least scores that stand for these probabilities or more, in the scores' own type."""
        scores = probabilities
        if self.logits:
            scores = np.log(probabilities / (1 - probabilities))
        elif self.units is not None:
            # 100 * 0.07 is a little over 7, and a score of 7 must pass.
            scores = np.log(probabilities) if self.units == "log" else (100 * probabilities).round(12)
        return np.array([self.rounded(score) for score in scores.tolist()])

    def complement(self, scores: Array) -> Array:
        """The other class's score, where there are two."""
        if self.logits:
            return 0 - scores
        wide = scores.astype(np.float64)
        if self.units == "log":
            with np.errstate(divide="ignore"):
                return np.asarray(np.maximum(np.log(-np.expm1(wide)), LOG_OF_ZERO), scores.dtype)
        whole = 100 if self.units == "percent" else 1
        # Rounded to the digits that the type holds, so that 1 - 0.9 is 0.1 and passes a threshold of 0.1.
        steps = (1e7 if scores.dtype == np.float32 else 1e15) / whole
        return np.asarray(np.floor((whole - wide) * steps + 0.5) / steps, scores.dtype)


def sigmoid(logits: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-logits)))


def softmax(logits: Array) -> Array:
    powers: Array = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float64)
    np.exp(powers, out=powers)
    # Summed in sorted order, so that the order of the columns cannot break a tie between two rows.
    powers /= np.sort(np.ascontiguousarray(powers), axis=1).sum(axis=1, keepdims=True)
    return powers

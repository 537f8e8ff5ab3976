"""What a score means, and how a threshold is compared with it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.counts.arrays import Array


@dataclass(frozen=True)
class Scale:
    """Inside cutline a higher score always means positive. The scale leads back to the user's own units."""

    dtype: str = "float64"
    logits: bool = False
    lower_is_positive: bool = False
    hard: bool = False
    """The scores are a model's 0/1 decisions, so they rank nothing."""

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
        return not (self.lower_is_positive or self.hard) and (self.logits or (low >= 0 and high <= 1))

    def default_threshold(self, low: float, high: float) -> float | None:
        if self.hard:
            return 1
        if not self.gives_probabilities(low, high):
            return None
        return 0.0 if self.logits else 0.5

    def probabilities(self, scores: Array) -> Array:
        wide = scores.astype(np.float64, copy=False)
        return sigmoid(wide) if self.logits else wide


def sigmoid(logits: Array) -> Array:
    with np.errstate(over="ignore"):
        odds_against: Array = np.exp(-logits)
    return np.asarray(1 / (1 + odds_against))


def softmax(logits: Array) -> Array:
    powers: Array = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float64)
    np.exp(powers, out=powers)
    # Summed in sorted order, so that the order of the columns cannot break a tie between two rows.
    powers /= np.sort(np.ascontiguousarray(powers), axis=1).sum(axis=1, keepdims=True)
    return powers

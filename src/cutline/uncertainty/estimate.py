"""A figure with what is known of its error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import isnan, nan
from typing import Any

import numpy as np

_NOTHING = np.array(None)


@dataclass(frozen=True)
class Estimate:
    """What is undefined is NaN, and `reason` says why: of the value if that is NaN, else of the interval."""

    value: float
    low: float = nan
    high: float = nan
    std_error: float = nan
    method: str | None = None
    confidence: float | None = None
    reason: str | None = None
    p_value: float | None = None
    bounds: tuple[float, float] | None = None
    """Where the value is not exact: two numbers that the exact one is certain to lie between."""

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        if isnan(self.value):
            return f"undefined ({self.reason})"
        return f"{self.value:.4g}" + ("" if isnan(self.low) else f" [{self.low:.4g}, {self.high:.4g}]")


@dataclass(frozen=True, eq=False)
class Estimates:
    """One metric over classes or slices. Each field is an array, or one value for all."""

    value: Any
    low: Any = nan
    high: Any = nan
    std_error: Any = nan
    method: Any = None
    confidence: float | None = None
    undefined: Any = None
    no_interval: Any = None
    bounds: Sequence[tuple[float, float] | None] | None = None

    @staticmethod
    def stack(parts: Sequence[Estimate]) -> "Estimates":
        value, low, high, error = np.array([(part.value, part.low, part.high, part.std_error) for part in parts]).T
        methods, reasons = np.array([(part.method, part.reason) for part in parts], object).T
        confidence = next((part.confidence for part in parts if part.confidence), None)
        return Estimates(
            value, low, high, error, methods, confidence, reasons, reasons, [part.bounds for part in parts]
        )

    def rescaled(self, rising_line: Any) -> "Estimates":
        value, low, high = (rising_line(part) for part in (self.value, self.low, self.high))
        return replace(self, value=value, low=low, high=high, std_error=rising_line(self.std_error) - rising_line(0))

    def take(self, places: Any) -> "Estimates":
        parts = {name: part[places] for name, part in vars(self).items() if name != "bounds" and np.ndim(part)}
        return replace(self, **parts, bounds=self.bounds and [self.bounds[place] for place in places])

    def columns(self) -> list[list[Any]]:
        """Lists of the values, lows, highs, standard errors, methods and reasons, as each Estimate holds them."""
        value, low, high = np.ravel(self.value), np.ravel(self.low), np.ravel(self.high)
        undefined = np.isnan(value)
        bounded = np.isfinite(low) & np.isfinite(high) & ~undefined
        why_unbounded = np.where(np.isnan(low) | np.isnan(high), self.no_interval, "too few rows to bound it")
        reason = np.where(undefined, self.undefined, np.where(bounded, _NOTHING, why_unbounded))
        ends = (
            np.where(bounded, part, nan) for part in (np.minimum(low, value), np.maximum(high, value), self.std_error)
        )
        return [part.tolist() for part in (value, *ends, np.where(bounded, self.method, _NOTHING), reason)]

    def each(self) -> list[Estimate]:
        columns = self.columns()
        return [
            Estimate(value, low, high, error, method, self.confidence if method else None, reason, bounds=bounds)
            for value, low, high, error, method, reason, bounds in zip(
                *columns, self.bounds or repeat(None), strict=False
            )
        ]

    def only(self) -> Estimate:
        return self.each()[0]

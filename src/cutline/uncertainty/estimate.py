"""A figure with what is known of its error."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import isnan, nan
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, end_to_end
from cutline.messages import PYTHON, message, worded

_NOTHING = np.array(None)
_TOO_FEW = np.array(message("too few rows to bound it"), object)


def _on_value(operation: Callable[[Any, Any], Any]) -> Callable[["Estimate", Any], Any]:
    """An operator that works on an estimate's value. What it gives is a plain number, with no interval."""
    return lambda estimate, other: operation(estimate.value, other.value if isinstance(other, Estimate) else other)


@dataclass(frozen=True)
class Estimate:
    """A value with its interval, `low` to `high`. It compares, rounds and converts as its value does.

    What is undefined is NaN, and `reason` says why: of the value if that is NaN, else of the interval.

    Examples
    --------
    >>> recall = cl.evaluate(confusion="tp=40,fp=10,fn=20")["recall"]
    >>> round(recall, 3), recall.low < recall < recall.high
    (0.667, True)
    """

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

    def per(self, units: float) -> "Estimate":
        """A total as a mean over so many rows or periods."""
        value, low, high, error = (figure / units for figure in (self.value, self.low, self.high, self.std_error))
        return replace(self, value=value, low=low, high=high, std_error=error)

    def __float__(self) -> float:
        return float(self.value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.value, dtype)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.value, digits)

    def __abs__(self) -> float:
        return abs(self.value)

    def __neg__(self) -> float:
        return -self.value

    __lt__, __le__, __gt__, __ge__ = map(_on_value, (operator.lt, operator.le, operator.gt, operator.ge))
    __add__, __sub__, __mul__, __truediv__ = map(
        _on_value, (operator.add, operator.sub, operator.mul, operator.truediv)
    )
    __radd__, __rmul__ = __add__, __mul__
    __rsub__, __rtruediv__ = (
        _on_value(lambda value, other: other - value),
        _on_value(lambda value, other: other / value),
    )

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        if isnan(self.value):
            return worded(message("undefined ({reason})", reason=self.reason), PYTHON)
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

    @staticmethod
    def joined(parts: Sequence["Estimates"]) -> "Estimates":
        """The estimates of several parts, one after another, each as its Estimate would hold it."""
        shapes = [np.shape(part.value) for part in parts]

        def column(name: str, dtype: Any = np.float64) -> Array:
            return end_to_end([getattr(part, name) for part in parts], shapes, dtype)

        value, low, high, error = map(column, ("value", "low", "high", "std_error"))
        method, undefined, no_interval = (column(name, object) for name in ("method", "undefined", "no_interval"))
        confidence = next((part.confidence for part in parts if part.confidence), None)
        bounds = None
        if any(part.bounds for part in parts):
            bounds = [each for part in parts for each in part.bounds or [None] * np.size(part.value)]
        value, low, high, error, method, reason = Estimates(
            value, low, high, error, method, None, undefined, no_interval
        ).arrays()
        return Estimates(value, low, high, error, method, confidence, reason, reason, bounds)

    def rescaled(self, rising_line: Any) -> "Estimates":
        value, low, high = (rising_line(part) for part in (self.value, self.low, self.high))
        return replace(self, value=value, low=low, high=high, std_error=rising_line(self.std_error) - rising_line(0))

    def take(self, places: Any) -> "Estimates":
        parts = {name: part[places] for name, part in vars(self).items() if name != "bounds" and np.ndim(part)}
        return replace(self, **parts, bounds=self.bounds and [self.bounds[place] for place in places])

    def columns(self) -> list[list[Any]]:
        """Lists of the values, lows, highs, standard errors, methods and reasons, as each Estimate holds them."""
        return [part.tolist() for part in self.arrays()]

    def arrays(self) -> tuple[Array, ...]:
        """The same as arrays."""
        value, low, high = np.ravel(self.value), np.ravel(self.low), np.ravel(self.high)
        undefined = np.isnan(value)
        bounded = np.isfinite(low) & np.isfinite(high) & ~undefined
        # In an array of text, a message would lose its template.
        why_undefined, no_interval = np.asarray(self.undefined, object), np.asarray(self.no_interval, object)
        why_unbounded = np.where(np.isnan(low) | np.isnan(high), no_interval, _TOO_FEW)
        reason = np.where(undefined, why_undefined, np.where(bounded, _NOTHING, why_unbounded))
        ends = (
            np.where(bounded, part, nan) for part in (np.minimum(low, value), np.maximum(high, value), self.std_error)
        )
        return value, *ends, np.where(bounded, np.asarray(self.method, object), _NOTHING), reason

    def each(self) -> list[Estimate]:
        """An Estimate for each class or slice."""
        columns = self.columns()
        return [
            Estimate(value, low, high, error, method, self.confidence if method else None, reason, bounds=bounds)
            for value, low, high, error, method, reason, bounds in zip(
                *columns, self.bounds or repeat(None), strict=False
            )
        ]

    def only(self) -> Estimate:
        return self.each()[0]

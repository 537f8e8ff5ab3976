"""What the catalogue knows of each metric."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

Needs = Literal["decisions", "ranking", "probabilities", "classes", "labels"]
Better = Literal["higher", "lower", "ideal", "neither"]

BIASED_UPWARD = "sampling noise inflates this statistic, and no interval method has been shown to cover it"


@dataclass(frozen=True)
class Metric:
    name: str
    needs: Needs
    function: Callable[..., Any]
    meaning: str
    formula: str
    undefined: str
    """Why the value can be undefined."""
    better: Better = "higher"
    range: tuple[float, float] = (0, 1)
    ideal: float = 0.0
    """The best value, where `better` is "ideal"."""
    aliases: tuple[str, ...] = ()
    total: bool = False
    """The value grows with the number of rows."""
    whole_matrix: bool = False
    """Where each row has one class, the name means a figure of the whole matrix, and no average against the rest."""
    share_of_rows: bool = False
    """With several classes or labels, it is the share of the rows that are right."""
    no_interval: str | None = None
    base: str | None = None
    """The binary metric that this one averages over classes."""
    average: str | None = None

    def badness(self, value: Any) -> Any:
        """The value, turned so that lower is better."""
        if self.better == "ideal":
            return abs(value - self.ideal)
        return -value if self.better == "higher" else value

    def __reduce__(self) -> tuple[Any, ...]:
        # The record takes its function's name in the module, so pickle could not find the function itself.
        return _named, (self.name,)


def _named(name: str) -> Metric:
    return import_module("cutline.metrics.catalogue").find(name)  # type: ignore[no-any-return]


METRICS: dict[str, Metric] = {}


def metric(needs: Needs, formula: str, **traits: Any) -> Callable[[Callable[..., Any]], Metric]:
    """Enters a function in the catalogue. Its name names the metric, and its docstring says what it answers."""

    def register(function: Callable[..., Any]) -> Metric:
        meaning = " ".join((inspect.getdoc(function) or "").split())
        record = METRICS[function.__name__] = Metric(function.__name__, needs, function, meaning, formula, **traits)
        return record

    return register

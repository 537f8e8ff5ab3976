"""Confusion counts as users hold them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.counts.confusion import CELLS, ConfusionCounts
from cutline.messages import InputError, in_force, message
from cutline.metrics import over_classes
from cutline.metrics.catalogue import can_average, lookup, needing
from cutline.request.metric_values import decision_metric


@dataclass(frozen=True, kw_only=True)
class Confusion(ConfusionCounts):
    """Four counts. Every decision metric is an attribute: `.precision`, `.mcc`, `.f2`, `.sensitivity`.

    `tn` may be left out, and what needs it is then NaN.

    Examples
    --------
    >>> counts = cl.Confusion(tp=40, fp=10, fn=20, tn=930)
    >>> counts.precision, (counts + counts).tp
    (0.8, 80)
    """

    def __post_init__(self) -> None:
        for cell in CELLS:
            value = np.asarray(getattr(self, cell) if getattr(self, cell) is not None else np.nan)
            known = value.dtype.kind in "iuf" and (np.isfinite(value) | (np.isnan(value) & (cell == "tn"))).all()
            if not known or (value < 0).any():
                raise InputError(
                    message(
                        "{cell} must be a count, 0 or more, but is {value!r}.", cell=cell, value=getattr(self, cell)
                    )
                )
            object.__setattr__(self, cell, value.item() if value.ndim == 0 else value)

    @staticmethod
    def from_counts(counts: ConfusionCounts) -> "Confusion":
        """The public form of the counts that an analysis made."""
        cells = counts.cells
        whole = [int(cell) if cells.ndim == 1 and cell.is_integer() and cell < 2**63 else cell for cell in cells]
        return Confusion.of(whole, **counts.per_row)

    def __getattr__(self, name: str) -> Any:
        record = None if name.startswith("_") else lookup(name)
        if record is None or record.needs != "decisions" or record.average or record.needs_threshold:
            raise AttributeError(in_force(message("a Confusion has no metric or attribute {name!r}", name=name)))
        value = record.of(ConfusionCounts.of(self.cells, **self.per_row))
        return float(value) if np.ndim(value) == 0 else value

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *(record.name for record in needing("decisions"))]

    def __add__(self, other: "Confusion") -> "Confusion":
        if not isinstance(other, Confusion):
            return NotImplemented

        def mean_per_row(name: str) -> Any:
            cell = name.partition("_")[2]
            counts = np.array([getattr(part, cell) for part in (self, other)])
            means = np.array([getattr(part, name) + 0 * getattr(part, cell) for part in (self, other)])
            return np.average(means, axis=0, weights=counts + (counts.sum(axis=0) == 0))

        cells = [getattr(self, cell) + getattr(other, cell) for cell in CELLS]
        return Confusion.of(cells, **{name: mean_per_row(name) for name in self.per_row})

    def __radd__(self, other: int) -> "Confusion":
        """Adds to 0, so that `sum(confusions)` works."""
        return self if other == 0 else NotImplemented


def average(metric: str, confusions: Sequence[Confusion], *, how: str = "macro") -> float:
    """A decision metric averaged over classes: "macro", "micro", or "weighted" by each class's true rows.

    Examples
    --------
    >>> cl.average("precision", [cl.Confusion(tp=1, fp=1, fn=0), cl.Confusion(tp=8, fp=0, fn=2)])
    0.75
    """
    record, confusions = decision_metric("metric", metric), list(confusions)
    if not can_average(record):
        raise InputError(message("{name} cannot be averaged over classes.", name=record.name))
    if how not in over_classes.AVERAGES:
        raise InputError(message('how= must be "macro", "micro" or "weighted", but is {how!r}.', how=how))
    if not confusions or not all(
        isinstance(counts, ConfusionCounts) and np.ndim(counts.tp) == 0 for counts in confusions
    ):
        raise InputError(message("give a Confusion for each class."))
    return float(
        over_classes.average(record, ConfusionCounts.of(np.array([counts.cells for counts in confusions]).T), how)
    )

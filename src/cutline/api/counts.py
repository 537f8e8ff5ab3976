"""Confusion counts and tallies as users hold them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cutline.analysis.curves import threshold_curve
from cutline.analysis.missing_labels import label_gap
from cutline.analysis.records import Finding
from cutline.api.keywords import takes
from cutline.counts import confusion, tally
from cutline.counts.confusion import CELLS
from cutline.counts.lazy import lazy
from cutline.counts.rows import Label
from cutline.errors import InputError, option
from cutline.inputs.loading import load
from cutline.inputs.options import Meaning
from cutline.inputs.summary import Origin, Summary, merged, with_part
from cutline.inputs.tally_file import read_summary, write_summary
from cutline.inputs.values import decision_metric, number, price
from cutline.metrics import classes
from cutline.metrics.catalogue import can_average, lookup, needing
from cutline.metrics.decisions import compute

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class Confusion(confusion.Confusion):
    """Four counts. Every decision metric is an attribute: `.precision`, `.mcc`, `.f2`, `.sensitivity`.

    `tn` may be left out, and what needs it is then NaN.
    """

    def __post_init__(self) -> None:
        for cell in CELLS:
            value = np.asarray(getattr(self, cell) if getattr(self, cell) is not None else np.nan)
            known = value.dtype.kind in "iuf" and (np.isfinite(value) | (np.isnan(value) & (cell == "tn"))).all()
            if not known or (value < 0).any():
                raise InputError(f"{cell} must be a count, 0 or more, but is {getattr(self, cell)!r}.")
            object.__setattr__(self, cell, value.item() if value.ndim == 0 else value)

    @staticmethod
    def from_counts(counts: confusion.Confusion) -> "Confusion":
        cells = counts.cells
        whole = [int(cell) if cells.ndim == 1 and cell.is_integer() and cell < 2**63 else cell for cell in cells]
        return Confusion.of(whole, cost_fp=counts.cost_fp, cost_fn=counts.cost_fn)

    def __getattr__(self, name: str) -> Any:
        record = None if name.startswith("_") else lookup(name)
        if record is None or record.needs != "decisions" or record.average:
            raise AttributeError(f"a Confusion has no metric or attribute {name!r}")
        value = compute(record, confusion.Confusion.of(self.cells, cost_fp=self.cost_fp, cost_fn=self.cost_fn))
        return float(value) if np.ndim(value) == 0 else value

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *(record.name for record in needing("decisions"))]

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion.of([getattr(self, cell) + getattr(other, cell) for cell in CELLS])


def average(metric: str, confusions: Sequence[Confusion], *, how: str = "macro") -> float:
    """A decision metric averaged over classes: "macro", "micro", or "weighted" by each class's true rows."""
    record, confusions = decision_metric("metric", metric), list(confusions)
    if not can_average(record):
        raise InputError(f"{record.name} cannot be averaged over classes.")
    if how not in classes.AVERAGES:
        raise InputError(f'how= must be "macro", "micro" or "weighted", but is {how!r}.')
    if not confusions or not all(isinstance(own, confusion.Confusion) and np.ndim(own.tp) == 0 for own in confusions):
        raise InputError("give a Confusion for each class.")
    return float(classes.average(record, confusion.Confusion.of(np.array([own.cells for own in confusions]).T), how))


class Tally:
    """An exact summary of predictions, for any task. Tallies add, so batches can be summed and the total evaluated."""

    def __init__(self, parts: tuple[Summary, ...]) -> None:
        self._parts = parts

    @staticmethod
    @takes(Meaning)
    def from_scores(label: Any, score: Any = None, *, data: Any = None, **options: Unpack[Meaning]) -> "Tally":
        """The tally of one batch, which may be empty or of one class."""
        rows, plan = load(label, score, data, {**options, "allow_empty": True})
        return Tally((Summary.of(rows, Origin.of(plan)),))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Tally":
        return Tally((read_summary(path),))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_summary(self.summary, path)

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        parts = self._parts
        for part in other._parts:
            parts = with_part(parts, part)
        return Tally(parts)

    def __radd__(self, other: int) -> "Tally":
        """So that `sum(tallies)` works."""
        return self if other == 0 else NotImplemented

    @lazy
    def summary(self) -> Summary:
        return merged(self._parts)

    @property
    def task(self) -> str:
        return self._parts[0].rows.task

    @property
    def classes(self) -> tuple[Label, ...]:
        """For a binary task, the positive class alone."""
        return self.summary.rows.classes

    @property
    def rows(self) -> int:
        return sum(part.rows.count for part in self._parts)

    @property
    def findings(self) -> list[Finding]:
        """`missing-labels-differ`, where the rows that were dropped for having no label are unlike the rest."""
        gap = label_gap(self.summary.rows)
        return [] if gap is None else [gap.finding]

    def _binary(self) -> tally.Tally:
        if self.task != "binary" or not len(self.summary.rows):
            raise InputError("this needs a binary tally with some rows. For any other, use cl.evaluate(tally).")
        return self.summary.tally

    @property
    def positives(self) -> float:
        return self._binary().positives

    @property
    def negatives(self) -> float:
        return self._binary().negatives

    def at(self, threshold: float) -> Confusion:
        """The counts when `score >= threshold` is flagged."""
        return Confusion.from_counts(self._binary().at(number("threshold", threshold)))

    def sweep(self) -> "pl.DataFrame":
        """A row for each distinct score, with the counts and metrics when it is the last one flagged."""
        return frame_of(threshold_curve(self._binary(), "thresholds"))

    def __repr__(self) -> str:
        return f"<cutline.Tally: {self.task}, {self.rows:,} rows>"


def frame_of(columns: dict[str, Any]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(columns)


def refuse_beside_tally(options: dict[str, Any]) -> None:
    for name in (*Meaning.__annotations__, "label", "score", "cluster", "by", "stream"):
        if options.get(name) is not None and options.get(name) is not False:
            raise InputError(
                f"a tally holds no columns and its meaning is already set, so {option(name)} does not apply."
            )
    for name in ("cost_fp", "cost_fn"):
        if options.get(name) is not None:
            price(name, options[name])

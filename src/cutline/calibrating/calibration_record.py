"""What calibrating finds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Label, Rows, Task
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.evaluation.records import Finding
from cutline.rules.calibration_map import CalibrationMap, Method
from cutline.uncertainty.estimate import Estimate


class Stated(NamedTuple):
    """Probabilities beside their rows, from which a reliability curve can be drawn."""

    rows: Rows
    probabilities: Array

    def tally(self, place: int | None) -> ScoreTally:
        """Of the class at a place or, with None, of the top class or of all labels together."""
        rows, stated = self
        if rows.task == "binary":
            return ScoreTally.build(rows.truth, stated, Scale(), rows.sample)
        if rows.task == "multiclass":
            classes = stated.argmax(axis=1) if place is None else np.full(len(rows), place)
            return ScoreTally.build(rows.truth == classes, stated[np.arange(len(rows)), classes], Scale(), rows.sample)
        wanted = np.ones(stated.shape, bool) if rows.known is None else rows.known
        wanted = wanted if place is None else wanted & (np.arange(stated.shape[1]) == place)
        return ScoreTally.build(rows.truth[wanted], stated[wanted], Scale(), rows.sample.subset(wanted.nonzero()[0]))


@dataclass(frozen=True, eq=False)
class CalibrationRecord:
    task: Task
    classes: tuple[Label, ...]
    """Binary: the positive class alone."""
    rows: int
    map: CalibrationMap
    picked: bool
    """The method came from cross-validation, and not from the user."""
    before: dict[str, Estimate]
    after: dict[str, Estimate]
    """Cross-validated."""
    change: Estimate
    """In log loss."""
    candidates: dict[Method, Estimate]
    """The cross-validated log loss of each method that was tried."""
    examples: tuple[tuple[float, float], ...]
    """Binary: some scores in the user's units, each with its probability."""
    stated_before: Stated | None
    """None where the scores were no probabilities."""
    stated_after: Stated
    confidence: float
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]

    @property
    def lines(self) -> dict[str, tuple[float, float]]:
        """Each class's slope and intercept, on scores in the user's direction. Only some methods fit lines."""
        if self.map.method not in ("platt", "temperature"):
            return {}
        scale, lines = self.stated_after.rows.scale, (curve.line for curve in self.map.curves)
        return {
            str(name): (scale.oriented(slope), intercept)
            for name, (slope, intercept) in zip(self.classes, lines, strict=True)
        }

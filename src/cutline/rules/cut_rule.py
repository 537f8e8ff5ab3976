"""A rule that compares one figure of each row with thresholds, which may then differ from row to row."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions, Rows
from cutline.counts.scale import Scale
from cutline.rules.rule import PolicyRule


class CutRule(PolicyRule):
    @abstractmethod
    def cuts(self, scale: Scale) -> tuple[float, ...]:
        """The thresholds as they are compared, for scores on this scale."""

    @abstractmethod
    def decide_at(self, rows: Predictions, *cuts: Any) -> Array:
        """The decisions at other `cuts`, each of which is a number or has one for each row."""

    def decide(self, rows: Predictions) -> Array:
        return self.decide_at(rows, *self.cuts(rows.scale))

    def judged_at(self, rows: Rows, *cuts: Any) -> Rows:
        """As `judged`, at other cuts."""
        return replace(rows, predicted=self.flags_in(self.decide_at(rows, *cuts)))

    def judged(self, rows: Rows) -> Rows:
        return self.judged_at(rows, *self.cuts(rows.scale))

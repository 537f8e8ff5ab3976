"""How a rule's totals fall over days, weeks or longer periods."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.calendar import Calendar
from cutline.request.goal import Requirement


class Overrun(NamedTuple):
    """A ceiling on the mean period, set against each period."""

    bound: Requirement
    subject: str | None
    """The label or split, where the rule has several thresholds."""
    totals: Array

    @property
    def over(self) -> Array:
        """Which periods go over it."""
        return np.asarray(~self.bound.met_at(self.totals))

    @property
    def mean_excess(self) -> float:
        """By how much those periods go over, on average; 0 where none does."""
        return float((self.totals[self.over] - self.bound.bound).mean()) if self.over.any() else 0.0


@dataclass(frozen=True, eq=False)
class Periods:
    calendar: Calendar
    flagged: dict[str | None, Array]
    """The flags in each period, by label or split, or else under None. Empty for a rule that flags nothing as such."""
    overruns: tuple[Overrun, ...]

    @property
    def busiest(self) -> str | None:
        """The label or split with the most flags; None where the rule has one figure for all."""
        if None in self.flagged:
            return None
        return max(self.flagged, key=lambda title: self.flagged[title].sum(), default=None)

    @property
    def share_over(self) -> float | None:
        """The share of the periods that go over any ceiling; None where there is none."""
        return float(np.any([each.over for each in self.overruns], axis=0).mean()) if self.overruns else None

"""What a look for drift finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from cutline.counts.arrays import Array
from cutline.counts.rows import Label, Task
from cutline.counts.scale import Scale
from cutline.uncertainty.estimate import Estimate

DriftStatus = Literal["stable", "shifted", "inconclusive"]
WORST_FIRST: tuple[DriftStatus, ...] = ("shifted", "inconclusive", "stable")
RATE_MARGIN = 0.25
"""How far a decision's share may move, as a part of itself."""


class PsiBand(NamedTuple):
    """The scores between two edges, in the user's units. An open end is None."""

    low: float | None
    high: float | None
    reference: float
    new: float
    psi: float


class ScoreShift(NamedTuple):
    """One score's distribution against the reference's."""

    label: str | None
    """Where each label has a score."""
    psi: Estimate
    status: DriftStatus
    edges: Array
    by_band: tuple[Array, Array, Array]
    """The reference's shares, the new shares and the terms of the PSI."""

    def bands(self, scale: Scale) -> list[PsiBand]:
        """By rising score, in the user's units."""
        step = -1 if scale.lower_is_positive else 1
        edges = [None, *scale.oriented(self.edges)[::step].tolist(), None]
        return list(map(PsiBand, edges, edges[1:], *(column[::step].tolist() for column in self.by_band)))


class RateShift(NamedTuple):
    """One decision's share of the rows against its share in the reference."""

    decision: str | None
    """The label or outcome; None for the flag of a binary rule."""
    reference: float
    new: float
    ratio: Estimate
    status: DriftStatus


class Shift(NamedTuple):
    """All the new rows, or one slice of them, against the reference."""

    rows: int
    reference_rows: int
    scores: tuple[ScoreShift, ...]
    rates: tuple[RateShift, ...]
    like_for_like: bool = False
    """A slice was set against the same slice of the reference, and not against all of it."""

    @property
    def tests(self) -> list[ScoreShift | RateShift]:
        return [*self.scores, *self.rates]

    @property
    def status(self) -> DriftStatus:
        return min((test.status for test in self.tests), key=WORST_FIRST.index)

    @property
    def leading_score(self) -> ScoreShift:
        """The one that has moved most."""
        return min(self.scores, key=lambda score: (WORST_FIRST.index(score.status), -score.psi.value))

    @property
    def flag_rate(self) -> RateShift | None:
        """Of a binary rule."""
        return next((rate for rate in self.rates if rate.decision is None), None)


@dataclass(frozen=True, eq=False)
class Watch:
    """What is watched, and how strictly."""

    task: Task
    scale: Scale
    labels: tuple[str | None, ...]
    """One for each watched score."""
    decisions: tuple[str | None, ...]
    """One for each rate."""
    impossible: frozenset[str | None]
    """The decisions that the rule never makes, which so cannot move."""
    rule: str | None
    """In a sentence."""
    margin: float
    confidence: float


@dataclass(frozen=True, eq=False)
class DriftRecord:
    """New rows against a reference: as a whole, and in each slice by its column."""

    watch: Watch
    whole: Shift
    slices: dict[str, dict[str, Shift]]
    notes: tuple[str, ...]

    @property
    def shifted_slices(self) -> list[str]:
        return [name for each in self.slices.values() for name, shift in each.items() if shift.status == "shifted"]

    @property
    def status(self) -> DriftStatus:
        """A shift in any slice counts. A slice that is too small to judge does not undo a stable whole."""
        return "shifted" if self.shifted_slices else self.whole.status


def outcome_name(outcome: Label | None) -> str:
    """What one of a rule's outcomes is called among the decisions."""
    return "(undecided)" if outcome is None else str(outcome)

"""Whether scores and decisions are shown to have shifted, shown to be stable, or neither."""

from collections.abc import Iterator
from math import isinf, nan
from typing import NamedTuple

import numpy as np

from cutline.drifting.drift_record import RATE_MARGIN, DriftRecord, DriftStatus, RateShift, ScoreShift, Shift, Watch
from cutline.drifting.profile import Profile, Rates, Reference
from cutline.drifting.psi import Psi
from cutline.drifting.ratios import ratio_ends
from cutline.messages import message
from cutline.sources.source import WHOLE, Group
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import tail_of

_NEVER_IN_REFERENCE = message("no row of the reference got this decision")


def judge_drift(
    watch: Watch,
    reference: Reference,
    reference_slices: dict[Group, Profile],
    new: dict[Group, Profile],
    notes: tuple[str, ...],
) -> DriftRecord:
    """Sets the new rows against the reference, and each slice against its namesake there or else against the whole."""
    # All must be shown to be stable, so each takes the whole risk. Any one can raise the alarm, so there they share
    # it: half among the tests of the whole, and half among those of the slices.
    risk = (1 - watch.confidence) / (len(watch.labels) + len(watch.decisions)) / min(2, len(new))
    tail = tail_of(watch.confidence)
    (whole,) = _Judge(watch, reference, tail, min(tail, risk)).shifts([(reference.profile, new[WHOLE])])
    of_slices = _Judge(watch, reference, tail, min(tail, risk / max(1, len(new) - 1)))
    slices: dict[str, dict[str, Shift]] = {}
    groups = [group for group in new if group is not None]
    pairs = [(reference_slices.get(group, reference.profile), new[group]) for group in groups]
    for group, shift in zip(groups, of_slices.shifts(pairs), strict=True):
        slices.setdefault(group[0], {})[str(group[1])] = shift._replace(like_for_like=group in reference_slices)
    return DriftRecord(watch, whole, slices, notes)


def _status(*, shifted: bool, stable: bool) -> DriftStatus:
    return "shifted" if shifted else "stable" if stable else "inconclusive"


class _Judge(NamedTuple):
    watch: Watch
    reference: Reference
    tail: float
    """Beyond each end of an interval."""
    alarm_tail: float
    """The same, where an end raises the alarm."""

    def shifts(self, pairs: list[tuple[Profile, Profile]]) -> list[Shift]:
        """The shift within each pair of a reference's profile and a new one."""
        places = range(len(self.watch.labels))
        rates = self._rates([(then.rates, now.rates) for then, now in pairs if then.rates and now.rates])
        return [
            Shift(
                now.rows,
                then.rows,
                tuple(self._score(place, then, now) for place in places),
                next(rates) if then.rates and now.rates else (),
            )
            for then, now in pairs
        ]

    def _score(self, place: int, then: Profile, now: Profile) -> ScoreShift:
        watch, before, after = self.watch, then.histograms[place], now.histograms[place]
        psi = Psi.of(before, after)
        low, high = psi.ends(self.tail)
        return ScoreShift(
            watch.labels[place],
            Estimate(psi.value, low, high, psi.std_error, message("noncentral chi-square"), watch.confidence),
            _status(shifted=psi.ends(self.alarm_tail)[0] > watch.margin, stable=high <= watch.margin),
            self.reference.edges[place],
            (before.shares, after.shares, psi.by_band),
        )

    def _rates(self, pairs: list[tuple[Rates, Rates]]) -> Iterator[tuple[RateShift, ...]]:
        """The shifts of each pair's decisions. The intervals of all pairs are worked out at once."""
        then, now = (Rates(*map(np.array, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
        lows, highs = ratio_ends(then, now, self.tail)
        least, most = ratio_ends(then, now, self.alarm_tail)
        alarms = (least > 1 + RATE_MARGIN) | (most < 1 - RATE_MARGIN)
        within = (lows >= 1 - RATE_MARGIN) & (highs <= 1 + RATE_MARGIN)
        for of_pair in np.stack([then.shares, now.shares, lows, highs, alarms, within], axis=-1):
            rates = []
            for decision, figures in zip(self.watch.decisions, of_pair.tolist(), strict=True):
                before, after, low, high, shifted, stable = figures
                # Among outcomes that share out the rows, the others account for one that neither side has.
                is_unused = decision is not None and self.watch.task != "multilabel" and not (before or after)
                if not (is_unused or decision in self.watch.impossible):
                    ratio, status = self._ratio(before, after, low, high), _status(shifted=shifted, stable=stable)
                    rates.append(RateShift(decision, before, after, ratio, status))
            yield tuple(rates)

    def _ratio(self, before: float, after: float, low: float, high: float) -> Estimate:
        if not before:
            return Estimate(nan, reason=_NEVER_IN_REFERENCE)
        if isinf(high):
            return Estimate(after / before, reason=message("too few rows to bound it"))
        return Estimate(after / before, low, high, nan, "MOVER", self.watch.confidence)

"""Whether scores and decisions are shown to have shifted, shown to be stable, or neither."""

from math import isinf, nan
from typing import NamedTuple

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
    whole = _Judge(watch, reference, tail, min(tail, risk)).shift(reference.profile, new[WHOLE])
    of_slices = _Judge(watch, reference, tail, min(tail, risk / max(1, len(new) - 1)))
    slices: dict[str, dict[str, Shift]] = {}
    for group, profile in new.items():
        if group is not None:
            shift = of_slices.shift(reference_slices.get(group, reference.profile), profile)
            slices.setdefault(group[0], {})[group[1]] = shift._replace(like_for_like=group in reference_slices)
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

    def shift(self, then: Profile, now: Profile) -> Shift:
        scores = tuple(self._score(place, then, now) for place in range(len(self.watch.labels)))
        rates = self._rates(then.rates, now.rates) if then.rates and now.rates else ()
        return Shift(now.rows, then.rows, scores, rates)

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

    def _rates(self, then: Rates, now: Rates) -> tuple[RateShift, ...]:
        lows, highs = ratio_ends(then, now, self.tail)
        least, most = ratio_ends(then, now, self.alarm_tail)
        shifted = (least > 1 + RATE_MARGIN) | (most < 1 - RATE_MARGIN)
        stable = (lows >= 1 - RATE_MARGIN) & (highs <= 1 + RATE_MARGIN)
        rates = []
        for place, decision in enumerate(self.watch.decisions):
            before, after = float(then.shares[place]), float(now.shares[place])
            # Among outcomes that share out the rows, the others account for one that neither side has.
            is_unused = decision is not None and self.watch.task != "multilabel" and not (before or after)
            if not (is_unused or decision in self.watch.impossible):
                ratio = self._ratio(before, after, float(lows[place]), float(highs[place]))
                status = _status(shifted=shifted[place], stable=stable[place])
                rates.append(RateShift(decision, before, after, ratio, status))
        return tuple(rates)

    def _ratio(self, before: float, after: float, low: float, high: float) -> Estimate:
        if not before:
            return Estimate(nan, reason=_NEVER_IN_REFERENCE)
        if isinf(high):
            return Estimate(after / before, reason=message("too few rows to bound it"))
        return Estimate(after / before, low, high, nan, "MOVER", self.watch.confidence)

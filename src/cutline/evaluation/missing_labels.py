"""Whether the rows without a label differ from those with one, and which metrics that spoils."""

from dataclasses import dataclass, replace
from math import exp, lgamma, log
from typing import Literal, NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import FN, FP, TN, TP
from cutline.counts.labelling import LABELLED, SQUARED_WEIGHT, UNLABELLED, WEIGHT, Labelling, class_key
from cutline.counts.rows import Label, Rows
from cutline.counts.scale import Scale
from cutline.evaluation.records import EvaluationRecord, Finding
from cutline.messages import counted, listed, message
from cutline.metrics.record import Metric
from cutline.rules.rule import Rule
from cutline.rules.threshold import Threshold

CODE = "missing-labels-differ"
Side = Literal["flagged", "unflagged"]
_CELLS: dict[Side, set[int]] = {"flagged": {TP, FP}, "unflagged": {FN, TN}}
_METRIC_OF_SIDE = {"flagged": message("precision"), "unflagged": message("NPV")}
_NO_RANDOM_SAMPLE = {
    "flagged": message("the flagged rows that have a label are no random sample of all the flagged rows"),
    "unflagged": message("the unflagged rows that have a label are no random sample of all the unflagged rows"),
}
# Leaving out one end of the scores brings these about, whatever the model is like.
_ARTEFACTS = ("everything-flagged", "nothing-flagged", "weak-ranking", "accuracy-trap")

# By chance, the largest G statistic over all cuts passes this in under 1% of samples.
_SIGNIFICANT = 16.0
# Classes are tested one by one, and up to this many need no higher bar than that.
_CLASSES_AT_NO_COST = 100
# A rate's odds are off by the ratio of the two labelled shares, so a ratio nearer to 1 than this does little harm.
_MATERIAL_RATIO = 0.9
# A share of one side's rows is off by about as much as the labelled rows' distribution is shifted there.
_MATERIAL_SHIFT = 0.02
_RARE_BY_CHANCE = 0.01


@dataclass(frozen=True)
class LabelGap:
    """A difference between the labelled and the unlabelled rows."""

    difference: str
    """What differs, in figures."""
    sound_sides: tuple[Side, ...] | None = None
    """The sides of the threshold whose rows are all labelled, or unlabelled at random. None where that is unknown."""

    def spoils(self, metric: Metric) -> bool:
        """Whether the metric needs the unlabelled rows: all do but a rate within one sound side."""
        return not any(_is_rate_within(metric, side) for side in self.sound_sides or ())

    def why_it_spoils(self, metric: Metric) -> str:
        """The cause, for a metric that is spoilt."""
        sides = [side for side in _CELLS if _is_rate_within(metric, side)]
        if sides and self.sound_sides is not None:
            return _NO_RANDOM_SAMPLE[sides[0]]
        return message("it needs the unlabelled rows, and {difference}", difference=self.difference)

    @property
    def finding(self) -> Finding:
        sound = listed([_METRIC_OF_SIDE[side] for side in self.sound_sides or ()], quoted=False)
        spoilt = (
            message("every metric but {sound}, including recall, FPR and AUC", sound=sound)
            if sound
            else message("every metric")
        )
        return Finding(
            CODE,
            message(
                "Labels are not missing at random: {difference}. Leaving those rows out biases {metrics}. "
                "Label a random sample of the unlabelled rows, and give each labelled row 1 / its chance "
                "of being labelled as {--weight}.",
                difference=self.difference,
                metrics=spoilt,
            ),
        )


def _is_rate_within(metric: Metric, side: Side) -> bool:
    return metric.needs == "decisions" and not (metric.total or metric.average) and metric.cells_used <= _CELLS[side]


def label_gap(rows: Rows, rule: Rule | None = None) -> LabelGap | None:
    """How the rows or cells with a missing label differ from the rest; None where they are not shown to.

    `rule` is the one in force, if any.
    """
    gaps = [_gap(rows, rows.labelling, rule)] if rows.labelling is not None else []
    thresholds = rule.score_thresholds if rule else ()
    for index, labelling in enumerate(rows.label_gaps):
        label = replace(rows.subset(slice(0)), unlabelled=None).column(index)
        gap = _gap(label, labelling, Threshold(thresholds[index]) if thresholds else None, tests=len(rows.classes))
        if gap is not None:
            difference = message('for "{label}", {difference}', label=rows.classes[index], difference=gap.difference)
            gaps.append(replace(gap, difference=difference))
    shown = [gap for gap in gaps if gap is not None]
    if len(shown) < 2:
        return next(iter(shown), None)
    sound = tuple(side for side in _CELLS if all(side in (gap.sound_sides or ()) for gap in shown))
    return LabelGap(shown[0].difference, sound or None)


def _gap(rows: Rows, labelling: Labelling, rule: Rule | None, tests: int = 1) -> LabelGap | None:
    """The gap in one histogram, where so many are tested."""
    views = _thresholded(rows, labelling, rule)
    differences = [_empty_side(view, _RARE_BY_CHANCE / len(views) / tests) for view in views]
    difference = next(filter(None, differences), None) or _uneven_shares(rows, labelling, tests)
    if difference is None:
        return None
    # A prevalence weighs each class by its total, which takes in both sides.
    if rows.sample.stratified or not views:
        return LabelGap(difference)
    if rows.task == "multilabel":
        # Whether a row was labelled can follow its other labels' scores, so only a side with no gap at all is sound.
        complete = not any(_reaches(view.labelling.unlabelled_ends, view.cut, "flagged") for view in views)
        return LabelGap(difference, ("flagged",)) if complete else LabelGap(difference)
    return LabelGap(difference, tuple(side for side in _CELLS if all(_is_sound(view, side) for view in views)))


def led_by(evaluation: EvaluationRecord, gap: LabelGap | None) -> EvaluationRecord:
    """The evaluation with this gap as its first finding, in place of any other."""
    superseded = {CODE} if gap is None else {CODE, *_ARTEFACTS}
    others = tuple(finding for finding in evaluation.findings if finding.code not in superseded)
    return replace(evaluation, findings=others if gap is None else (gap.finding, *others))


class _Thresholded(NamedTuple):
    labelling: Labelling
    cut: float
    label: Label | None = None
    """The label that the threshold is for, where each has its own."""


def _thresholded(rows: Rows, labelling: Labelling, rule: Rule | None) -> list[_Thresholded]:
    """The histograms of the scores that the rule's thresholds apply to, where those are known."""
    unlabelled = rows.unlabelled
    if rows.task == "binary" and rows.scores is None:
        return [_Thresholded(labelling, 1)]
    if rule is None:
        return []
    if thresholds := rule.score_thresholds:
        cuts = [rows.scale.cut(threshold) for threshold in thresholds]
        if unlabelled is None or len(set(cuts)) == 1:
            # A row whose top score is under the lowest threshold has no flag.
            return [_Thresholded(labelling, min(cuts))]
        return [
            _Thresholded(
                rows.column(index).histogram() + unlabelled.column(index).histogram(labelled=False),
                cut,
                rows.classes[index],
            )
            for index, cut in enumerate(cuts)
        ]
    if unlabelled is None or (derived := rule.derived_scores(unlabelled)) is None:
        return []
    labelled = replace(rows, scores=rule.derived_scores(rows)).histogram()
    labelling = labelled + replace(unlabelled, scores=derived).histogram(labelled=False)
    return [_Thresholded(labelling, Scale().cut(rule.threshold))]


def _bins_of(view: _Thresholded, side: Side) -> Array:
    """The sums of the bins that lie wholly on one side. A bin of several scores may straddle the threshold."""
    labelling = view.labelling
    first_flagged = int(labelling.floors.searchsorted(view.cut))
    if side == "flagged":
        return labelling.sums[:, first_flagged:]
    return labelling.sums[:, : max(0, first_flagged - (not labelling.is_exact))]


def _reaches(ends: tuple[float, float], cut: float, side: Side) -> bool:
    return ends[1] >= cut if side == "flagged" else ends[0] < cut


def _empty_side(view: _Thresholded, risk: float) -> str | None:
    """Says so where one side of the threshold has no labelled row, unless its few rows leave that to chance."""
    labelling = view.labelling
    labelled, unlabelled = labelling.sums[[LABELLED, UNLABELLED]].sum(axis=1).tolist()
    for side in _CELLS:
        if _reaches(labelling.labelled_ends, view.cut, side) or not _reaches(labelling.unlabelled_ends, view.cut, side):
            continue
        size = min(max(1.0, float(_bins_of(view, side)[UNLABELLED].sum())), unlabelled)
        chance = exp(_log_falling(unlabelled, size) - _log_falling(labelled + unlabelled, size))
        if chance <= risk or (size == unlabelled and min(labelled, unlabelled) > 1):
            row = message("flagged row") if side == "flagged" else message("unflagged row")
            if view.label is not None:
                row = message('{row} for "{label}"', row=row, label=view.label)
            return message(
                "no {row} has a label (in all, {unlabelled:amount} of the {total:amount} rows have none)",
                row=row,
                unlabelled=unlabelled,
                total=labelled + unlabelled,
            )
    return None


def _log_falling(items: float, picks: float) -> float:
    """The log of the number of ways to pick some of the items in order."""
    return lgamma(items + 1) - lgamma(items - picks + 1)


def _is_sound(view: _Thresholded, side: Side) -> bool:
    labelling = view.labelling
    if not _reaches(labelling.labelled_ends, view.cut, side):
        return False
    if not _reaches(labelling.unlabelled_ends, view.cut, side):
        return True
    return _telling_cut(_bins_of(view, side), least_shift=_MATERIAL_SHIFT) is None


class _Cut(NamedTuple):
    """The sums of some bins and of the rest."""

    first_bin: int
    inside: Array
    outside: Array


def _uneven_shares(rows: Rows, labelling: Labelling, tests: int) -> str | None:
    """Gives the labelled shares on both sides of the cut where they differ most, if they are shown to differ."""
    if (cut := _telling_cut(labelling.sums, by_class=labelling.by_class, tests=tests)) is None:
        return None
    size, other_size = (sums[LABELLED] + sums[UNLABELLED] for sums in (cut.inside, cut.outside))
    which = _described(rows, labelling.floors[cut.first_bin])
    return message(
        "{inside:percent} of the {rows} {which} have a label, against {outside:percent} of the other {rest:amount}",
        inside=cut.inside[LABELLED] / size,
        rows=counted(size, "row"),
        which=which,
        outside=cut.outside[LABELLED] / other_size,
        rest=other_size,
    )


def _described(rows: Rows, floor: float) -> str:
    if rows.scores is not None:
        passing = f"{rows.scale.operator} {rows.scale.oriented(floor):.4g}"
        if rows.task == "binary":
            return message("with a score {passing}", passing=passing)
        return message("with a top score {passing}", passing=passing)
    if rows.task != "multiclass":
        return message("that are flagged")
    named = (message('decided as "{name}"', name=name) for name in rows.classes if class_key(name) == floor)
    return next(named, message("decided as a class that no labelled row has"))


def _telling_cut(sums: Array, *, by_class: bool = False, least_shift: float = 0, tests: int = 1) -> _Cut | None:
    """The cut across which the labelled share differs most, among those where it does so significantly and materially.

    A cut parts the higher bins from the lower or, by class, one bin from the rest. There is none where the labelled
    rows' weights make up for the difference.
    """
    if by_class:
        inside, outside = sums, sums.sum(axis=1, keepdims=True) - sums
        bar = _SIGNIFICANT + 2 * log(max(1, sums.shape[1] / _CLASSES_AT_NO_COST))
    else:
        inside, outside = np.cumsum(sums[:, :0:-1], axis=1)[:, ::-1], np.cumsum(sums[:, :-1], axis=1)
        bar = _SIGNIFICANT + 2 * log(tests)
    labelled, unlabelled = inside[LABELLED] + outside[LABELLED], inside[UNLABELLED] + outside[UNLABELLED]
    with np.errstate(all="ignore"):
        share_of_all = (inside[LABELLED] + inside[UNLABELLED]) / (labelled + unlabelled)

        def is_material(share: Array) -> Array:
            odds_ratio = share * (1 - share_of_all) / ((1 - share) * share_of_all)
            far = np.minimum(odds_ratio, 1 / odds_ratio) < _MATERIAL_RATIO
            return np.asarray(far & (np.abs(share - share_of_all) > least_shift))

        share_of_labelled = inside[LABELLED] / labelled
        statistic = _g_statistic(labelled, share_of_labelled, share_of_all)
        statistic += _g_statistic(unlabelled, inside[UNLABELLED] / unlabelled, share_of_all)
        telling = (statistic > bar) & is_material(share_of_labelled)
        if not telling.any():
            return None
        share_by_weight = inside[WEIGHT] / (inside[WEIGHT] + outside[WEIGHT])
        if not np.allclose(share_by_weight, share_of_labelled):
            heaviest = np.fmax.reduce(sums[SQUARED_WEIGHT] / sums[WEIGHT])
            rows = _effective_rows(inside, outside, share_of_all, heaviest)
            within_chance = _g_statistic(rows, share_by_weight, share_of_all) <= bar
            if (within_chance | ~is_material(share_by_weight)).all():
                return None
    place = int(np.where(telling, statistic, 0).argmax())
    return _Cut(place + (not by_class), inside[:, place], outside[:, place])


def _g_statistic(rows: Array, share: Array, expected: Array) -> Array:
    """Twice the log likelihood ratio of a share of some rows against the expected one."""
    pairs = ((share, expected), (1 - share, 1 - expected))
    return np.asarray(2 * rows * sum(np.where(seen > 0, seen * np.log(seen / due), 0) for seen, due in pairs))


def _effective_rows(inside: Array, outside: Array, share: Array, heaviest: float) -> Array:
    """How many unweighted rows would tell the share inside as well as the weighted ones do."""
    # A side with few labelled rows may be the most thinly sampled, so one row of the largest weight joins each.
    within, without = ((sums[SQUARED_WEIGHT] + heaviest**2) / (sums[WEIGHT] + heaviest) for sums in (inside, outside))
    return np.asarray((inside[WEIGHT] + outside[WEIGHT]) / ((1 - share) * within + share * without))

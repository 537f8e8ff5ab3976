"""Each class's change in F1 between two models on the same rows."""

from dataclasses import replace
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts, cell_codes
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord
from cutline.messages import message
from cutline.metrics.decisions import defined_gradient, f1
from cutline.rules.untuned import TopScore
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.proportions import holm, normal_quantile, tail_of, two_sided_p
from cutline.uncertainty.reach import reach_of_difference

CLASS_METRIC = f1
_METHOD = message("MOVER of the two models' intervals, with paired influence values")


class _Entries(NamedTuple):
    """Each pair of a row and a class that the label or either model names. No other pair moves that class's F1."""

    rows: Array
    classes: Array
    old_cells: Array
    new_cells: Array


def class_differences(
    models: dict[str, tuple[Rows, EvaluationRecord]], overall: dict[str, dict[str, Estimate]]
) -> dict[str, dict[str, Estimate]]:
    """By class and candidate: the change from the first model, with p-values that are Holm-adjusted across all.

    It is empty for a binary task, and where a model makes no decisions. `overall` has each candidate's differences.
    """
    deciding = {
        name: (rows, evaluation)
        for name, (rows, evaluation) in models.items()
        if isinstance(evaluation, ClassEvaluation) and evaluation.classes.counts is not None
    }
    if len(deciding) < len(models):
        return {}
    baseline, *candidates = deciding
    changes = {}
    for name in candidates:
        average = overall[name][f"{CLASS_METRIC.name}_macro"]
        each = _differences(deciding[baseline], deciding[name])
        for part, change in zip(deciding[baseline][1].classes.names, each, strict=True):
            # What denies the average an interval, such as missing labels, denies each class one.
            changes[part, name] = (
                Estimate(change.value, reason=average.reason, p_value=nan) if isnan(average.low) else change
            )
    by_class: dict[str, dict[str, Estimate]] = {}
    adjusted = holm([nan if change.p_value is None else change.p_value for change in changes.values()])
    for ((part, name), change), p_value in zip(changes.items(), adjusted, strict=True):
        by_class.setdefault(part, {})[name] = replace(change, p_value=p_value)
    return by_class


def _decisions(rows: Rows, evaluation: ClassEvaluation) -> Array:
    return rows.predicted if rows.predicted is not None else (evaluation.settings.rule or TopScore()).decide(rows)


def _entries(rows: Rows, old: Array, new: Array) -> _Entries:
    truth = rows.truth
    if rows.task == "multiclass":
        places = [np.arange(len(truth)), (old != truth).nonzero()[0], ((new != truth) & (new != old)).nonzero()[0]]
        classes = np.concatenate([side[at] for side, at in zip((truth, old, new), places, strict=True)], dtype=np.intp)
        at = np.concatenate(places)
        truth, old, new = (side[at] == classes for side in (truth, old, new))
    else:
        named = truth | old | new
        at, classes = (named if rows.known is None else named & rows.known).nonzero()
        truth, old, new = (side[at, classes] for side in (truth, old, new))
    return _Entries(at, classes, cell_codes(truth, old), cell_codes(truth, new))


def _correlation(entries: _Entries, sample: Sample, counts: tuple[ConfusionCounts, ConfusionCounts]) -> Array:
    """For each class, how closely the two models' errors in F1 go together."""
    size, sample = len(counts[0].tp), sample.take(entries.rows)
    slopes = [defined_gradient(CLASS_METRIC, side) for side in counts]
    if sample.clustered and sample.units is not None:
        pairs, codes = np.unique(sample.units.astype(np.int64) * size + entries.classes, return_inverse=True)
        classes, weights = pairs % size, np.ones(len(pairs))
        old, new = (
            np.bincount(codes, slope[cells, entries.classes] * sample.mass(len(codes)) / sample.magnitude)
            for slope, cells in zip(slopes, (entries.old_cells, entries.new_cells), strict=True)
        )
    else:
        weights, row_weights = sample.totals(
            16 * entries.classes + 4 * entries.old_cells + entries.new_cells, 16 * size
        )
        if row_weights is not None:
            weights = weights / sample.magnitude * (row_weights / sample.magnitude)
        classes, cells = np.divmod(np.arange(16 * size), 16)
        old, new = slopes[0][cells // 4, classes], slopes[1][cells % 4, classes]
    both, of_old, of_new = (np.bincount(classes, weights * product, size) for product in (old * new, old**2, new**2))
    # As if they disagreed on two more rows, or two models that happen to agree here would be equal for certain.
    seen = np.maximum(np.bincount(entries.classes, sample.row_counts(), size), 1)
    if sample.clustered:
        seen = np.minimum(seen, np.maximum(np.bincount(classes, minlength=size), 1))
    with np.errstate(all="ignore"):
        correlation: Array = np.nan_to_num(both / np.sqrt(of_old) / np.sqrt(of_new)).clip(-1, 1) * seen / (seen + 2)
    return correlation


def _differences(old: tuple[Rows, ClassEvaluation], new: tuple[Rows, ClassEvaluation]) -> list[Estimate]:
    """Each class's F1 with the new model minus that with the old (Zou and Donner 2008)."""
    tables, confidence = (old[1].classes, new[1].classes), old[1].settings.confidence
    assert tables[0].counts is not None
    assert tables[1].counts is not None
    entries = _entries(old[0], _decisions(*old), _decisions(*new))
    correlation = _correlation(entries, old[0].sample, (tables[0].counts, tables[1].counts))
    before, after = (table.metrics[CLASS_METRIC.name] for table in tables)
    change = after.value - before.value
    down = reach_of_difference(after.value - after.low, before.high - before.value, correlation)
    up = reach_of_difference(after.high - after.value, before.value - before.low, correlation)
    error = reach_of_difference(after.std_error, before.std_error, correlation)
    with np.errstate(all="ignore"):
        # An end is z errors away, so the p-value and the interval agree.
        statistics = normal_quantile(tail_of(confidence)) * change / np.where(change > 0, down, up)
    changes = Estimates(
        change, change - down, change + up, error, _METHOD, confidence, before.undefined, before.no_interval
    )
    return [
        replace(each, p_value=two_sided_p(z, inf)) for each, z in zip(changes.each(), statistics.tolist(), strict=True)
    ]

"""What an average over classes lacks where its classes are small: a bias, some variance, and the errors not seen."""

import numpy as np

from cutline.counts.arrays import Array, zero_for_nan
from cutline.counts.confusion import TP, ConfusionCounts
from cutline.metrics import over_classes
from cutline.metrics.decisions import defined_gradient, precision
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.intervals import Unseen

_NUDGE = 1e-4
# Past this many rows the jackknife's terms are lost in rounding, and so is any bias.
_MOST_ROWS = 1e9
# The precision that a class is expected to have before any class has been flagged.
_PRIOR_PRECISION = 0.7


def decision_averages(base: Metric, cells: Cells, together: float) -> dict[str, Unseen]:
    """What the macro and weighted averages lack, from one row more or less in each cell of each class in turn.

    The bias and the variance are the jackknife's. A class whose only row is left out drops from the average, which
    tells of the classes that the sample missed. `together` is how many rows an unseen error would bring.
    """
    counts, support = cells.counts.cells, cells.counts.positives
    removed = np.minimum(cells.unit_weights, counts)
    times = np.divide(counts, removed, out=np.zeros_like(counts), where=removed > 0)
    change = np.eye(4)[:, None, :, None] * np.array([-removed, -_NUDGE * removed, together * cells.weight_per_row])
    changed = counts[:, None, None] + change
    others = ConfusionCounts.of(np.where(changed > -1e-9 * change, changed, 0))
    before, after = over_classes.class_values(base, cells.counts), over_classes.class_values(base, others)
    lost = np.isnan(after[0]) & ~np.isnan(before)
    once_flagged = _once_flagged(base, cells)

    by_average = {}
    for how in ("macro", "weighted"):
        old = np.where(np.isnan(before), 0, 1 if how == "macro" else support)
        new = np.where(np.isnan(after), 0, 1 if how == "macro" else others.positives)
        mean = over_classes.mean_of(before, support, how)
        with np.errstate(all="ignore"):
            moved = new * zero_for_nan(after - mean) - old * zero_for_nan(before - mean)
            left_out, nudged, added = zero_for_nan(moved / (old.sum() - old + new))
        bias = (times * left_out).sum()
        # The sample may have missed no class at all.
        of_those_seen = bias - (times * left_out)[lost].sum() if how == "macro" else bias
        variance = max(0, (times * (left_out**2 - (nudged / _NUDGE) ** 2)).sum())
        if times.sum(axis=0).max() > _MOST_ROWS:
            bias = of_those_seen = variance = 0.0
        biases = [*_plausible(bias), *_plausible(of_those_seen)]
        if once_flagged is not None:
            biases.append(float(zero_for_nan(mean - over_classes.mean_of(once_flagged, support, how))))
        # A listed class that no row has may never occur, so it is not the next error.
        added = added[:, ~np.isnan(before)]
        by_average[how] = Unseen(
            -added.min(initial=0), added.max(initial=0), None, (min(biases), max(biases)), variance
        )
    return by_average


def _plausible(jackknife_bias: float) -> tuple[float, float]:
    """The jackknife gives only the first term of a bias, which in classes of a row or two is well short of it."""
    return jackknife_bias / 2, 1.5 * jackknife_bias


def _once_flagged(base: Metric, cells: Cells) -> Array | None:
    """Each class's value if those that have none for want of a flag had one. None where there are no such classes."""
    counts = cells.counts
    unflagged = (counts.tp + counts.fp == 0) & (counts.positives > 0)
    if not unflagged.any() or not np.isnan(base.of(counts.pick(unflagged))).any():
        return None
    seen = precision.of(counts)
    right = (np.nansum(seen) + 2 * _PRIOR_PRECISION) / (np.isfinite(seen).sum() + 2)
    # The sample shows no flag, so the population has at most a small part of one for as many rows.
    flag = np.array([[right], [1 - right], [0], [0]]) * cells.weight_per_row[TP] * unflagged / 100
    return over_classes.class_values(base, ConfusionCounts.of(counts.cells + flag))


def pooled_average(base: Metric, counts: ConfusionCounts, row_weight: float, *, one_each: bool) -> Unseen:
    """The effect on the micro average of one more row that has a label wrong, or of one with all right.

    With `one_each`, a row has one true and one decided class, so a false alarm comes with a miss.
    """
    pooled, others = over_classes.pooled(counts), len(counts.tp) - 1
    rows = np.array([[0, 1, 1, others - 1], [1, 0, 0, others], [0, 1, 0, others], [0, 0, 1, others]])
    changes = rows[: 2 if one_each else 4] @ defined_gradient(base, pooled) * (row_weight / pooled.total)
    return Unseen(max(0, -changes.min()), max(0, changes.max()))


def ranking_average(values: Array, variances: Array, shares: Array, units: Array, how: str) -> Unseen:
    """The jackknife's bias and further variance for an average of a ranking metric, with `units` in each class."""
    known, single = zero_for_nan(values), (units < 1.5) & (shares > 0)
    # One row has no spread of its own, so its distance from the average stands in for that.
    apart = shares * (known - shares @ known) * single
    within = shares**2 * zero_for_nan(variances) / np.maximum(units, 1)
    biases = [0.0, *_plausible(-apart.sum() if how == "macro" else 0.0)]
    return Unseen(bias=(min(biases), max(biases)), variance=within.sum() + apart @ apart)

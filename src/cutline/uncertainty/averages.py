"""What an average over classes lacks where its classes are small: a bias, some variance, and the errors not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, dot, per_group, zero_for_nan
from cutline.counts.confusion import TP, ConfusionCounts
from cutline.metrics import over_classes
from cutline.metrics.decisions import defined_gradients, precision
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.intervals import Unseen

_NUDGE = 1e-4
_OVER_CLASSES = (0, -1)
# Past this many rows the jackknife's terms are lost in rounding, and so is any bias.
_MOST_ROWS = 1e9
# The precision that a class is expected to have before any class has been flagged.
_PRIOR_PRECISION = 0.7


def decision_averages(bases: Sequence[Metric], cells: Cells, together: Any) -> dict[str, Unseen]:
    """What the macro and weighted averages lack, from one row more or less in each cell of each class in turn.

    The bias and the variance are the jackknife's. A class whose only row is left out drops from the average, which
    tells of the classes that the sample missed. `together` is how many rows an unseen error would bring.
    """
    counts, support = cells.counts.cells, cells.counts.positives
    removed = np.minimum(cells.unit_weights, counts)
    times = np.divide(counts, removed, out=np.zeros_like(counts), where=removed > 0)[:, None]
    steps = np.array([-removed, -_NUDGE * removed, per_group(together) * cells.weight_per_row])
    change = np.eye(4).reshape(4, 1, 4, *[1] * support.ndim) * steps
    changed = counts[:, None, None] + change
    others = ConfusionCounts.of(np.where(changed > -1e-9 * change, changed, 0))
    too_many = times.sum(axis=0).max(axis=-1) > _MOST_ROWS

    by_name = {}
    for some in over_classes.in_batches(bases, cells.counts):
        # Axes: the step, the cell that it is in, the metric, any slice, the class.
        before = np.array([over_classes.class_values(base, cells.counts) for base in some])
        after = np.stack([over_classes.class_values(base, others) for base in some], axis=2)
        had, has, lacking = ~np.isnan(before), ~np.isnan(after), _once_flagged(some, cells)
        for how in ("macro", "weighted"):
            old, new = (had, has) if how == "macro" else (had * support, has * others.positives[:, :, None])
            mean = over_classes.mean_of(before, support, how)
            with np.errstate(all="ignore"):
                moved = new * zero_for_nan(after - per_group(mean)) - old * zero_for_nan(before - per_group(mean))
                left_out, nudged, added = zero_for_nan(moved / (old.sum(axis=-1, keepdims=True) - old + new))
            terms = times * left_out
            bias = terms.sum(axis=_OVER_CLASSES)
            # The sample may have missed no class at all.
            of_those_seen = bias - (terms * (had > has[0])).sum(axis=_OVER_CLASSES) if how == "macro" else bias
            variance = np.maximum(0, (times * (left_out**2 - (nudged / _NUDGE) ** 2)).sum(axis=_OVER_CLASSES))
            bias, of_those_seen, variance = np.where(too_many, 0.0, [bias, of_those_seen, variance])
            biases = [*_plausible(bias), *_plausible(of_those_seen)]
            if lacking is not None:
                applies, values = lacking
                biases.append(np.where(applies, zero_for_nan(mean - over_classes.mean_of(values, support, how)), bias))
            # A listed class that no row has may never occur, so it is not the next error.
            added *= had
            fall, rise = -added.min(axis=_OVER_CLASSES, initial=0), added.max(axis=_OVER_CLASSES, initial=0)
            for base, *each in zip(
                some, fall, rise, np.min(biases, axis=0), np.max(biases, axis=0), variance, strict=True
            ):
                by_name[f"{base.name}_{how}"] = Unseen(each[0], each[1], None, (each[2], each[3]), each[4])
    return by_name


def _plausible(jackknife_bias: Any) -> tuple[Any, Any]:
    """The jackknife gives only the first term of a bias, which in classes of a row or two is well short of it."""
    return jackknife_bias / 2, 1.5 * jackknife_bias


def _once_flagged(bases: Sequence[Metric], cells: Cells) -> tuple[Array, Array] | None:
    """Which metrics some class lacks for want of a flag, and each class's value if those had one. None for no class."""
    counts = cells.counts
    unflagged = (counts.tp + counts.fp == 0) & (counts.positives > 0)
    if not unflagged.any():
        return None
    seen = precision.of(counts)
    right = (np.nansum(seen, axis=-1) + 2 * _PRIOR_PRECISION) / (np.isfinite(seen).sum(axis=-1) + 2)
    # The sample shows no flag, so the population has at most a small part of one for as many rows.
    flag = per_group([right, 1 - right, 0 * right, 0 * right]) * cells.weight_per_row[TP] * unflagged / 100
    flagged = ConfusionCounts.of(counts.cells + flag)
    applies = (np.isnan([base.of(counts) for base in bases]) & unflagged).any(axis=-1)
    return applies, np.array([over_classes.class_values(base, flagged) for base in bases])


def pooled_averages(
    bases: Sequence[Metric], counts: ConfusionCounts, row_weight: Any, *, one_each: bool
) -> dict[str, Unseen]:
    """The effect on each micro average of one more row that has a label wrong, or of one with all right.

    With `one_each`, a row has one true and one decided class, so a false alarm comes with a miss.
    """
    pooled, others = over_classes.pooled(counts), counts.tp.shape[-1] - 1
    rows = np.array([[0, 1, 1, others - 1], [1, 0, 0, others], [0, 1, 0, others], [0, 0, 1, others]], np.float64)
    changes = np.einsum("rc,c...->r...", rows[: 2 if one_each else 4], defined_gradients(bases, pooled))
    changes *= row_weight / pooled.total
    ends = zip(bases, -changes.min(axis=0, initial=0), changes.max(axis=0, initial=0), strict=True)
    return {f"{base.name}_micro": Unseen(fall, rise) for base, fall, rise in ends}


def ranking_average(values: Array, variances: Array, shares: Array, units: Array, how: str) -> Unseen:
    """The jackknife's bias and further variance for an average of a ranking metric, with `units` in each class."""
    known, single = zero_for_nan(values), (units < 1.5) & (shares > 0)
    # One row has no spread of its own, so its distance from the average stands in for that.
    apart = shares * (known - per_group(dot(shares, known))) * single
    within = shares**2 * zero_for_nan(variances) / np.maximum(units, 1)
    _, further = _plausible(-apart.sum(axis=-1) * (how == "macro"))
    return Unseen(
        bias=(np.minimum(further, 0), np.maximum(further, 0)), variance=within.sum(axis=-1) + dot(apart, apart)
    )

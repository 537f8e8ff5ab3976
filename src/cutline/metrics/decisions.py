"""Metrics of the decisions at a threshold. Each formula stands once and broadcasts over its counts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, zero_for_nan
from cutline.counts.confusion import ConfusionCounts
from cutline.messages import message
from cutline.metrics.record import Metric, Share, metric

NO_ROWS = message("there are no rows")
NO_POSITIVES = message("there are no positive rows")
NO_NEGATIVES = message("there are no negative rows")
ONE_CLASS = message("the rows are all of one class")


def gradients(records: Sequence[Metric], counts: ConfusionCounts) -> Array:
    """How each metric moves with each cell's share of the total. Axes: cell, metric, then those of the counts.

    The complex step gives a derivative to full precision from the formula itself, so none is written by hand.
    """
    cells = counts.cells
    step = 1e-20
    nudges = 1j * step * np.eye(4).reshape(4, 4, *[1] * (cells.ndim - 1))
    total = np.nansum(cells, axis=0)
    slopes = np.empty((4, len(records), *cells.shape[1:]))
    with np.errstate(all="ignore"):
        nudged = counts.recounted((cells / total)[:, None] + nudges)
        for place, record in enumerate(records):
            result = record.function(nudged)
            slopes[:, place] = (result.value if isinstance(result, Share) else result).imag / step
            if record.total:
                slopes[:, place] *= total
    return slopes


def defined_gradients(records: Sequence[Metric], counts: ConfusionCounts) -> Array:
    """The gradients, with zeros where a metric is undefined, so that they can enter a sum."""
    undefined = np.isnan([record.of(counts) for record in records])
    return zero_for_nan(np.where(undefined, 0, gradients(records, counts)))


def defined_gradient(record: Metric, counts: ConfusionCounts) -> Array:
    return defined_gradients([record], counts)[:, 0]


def _value(record: Metric, c: ConfusionCounts) -> Any:
    return record.function(c).value


class Agreement(NamedTuple):
    """The terms of MCC and kappa. With several classes, each is summed over them."""

    covariance: Any
    decision_variance: Any
    label_variance: Any
    chance_errors: Any


def agreement(c: ConfusionCounts) -> Agreement:
    # As shares of their total, so that no product of counts overflows.
    total = np.add(c.total, 0.0)
    tp, fp, fn, tn = c.tp / total, c.fp / total, c.fn / total, c.tn / total
    flags, passes, positives, negatives = tp + fp, tn + fn, tp + fn, tn + fp
    return Agreement(tp * tn - fp * fn, flags * passes, positives * negatives, flags * negatives + passes * positives)


@metric(
    "decisions",
    "(TP + TN) / all rows",
    undefined=NO_ROWS,
    aliases=("acc",),
    whole_matrix=True,
    share_of_rows=True,
    symmetric=True,
)
def accuracy(c: ConfusionCounts) -> Share:
    """How often is the decision right? Trust it only when the classes are near balance."""
    return Share(c.tp + c.tn, c.fp + c.fn)


@metric("decisions", "(recall + specificity) / 2", undefined=ONE_CLASS, whole_matrix=True, symmetric=True)
def balanced_accuracy(c: ConfusionCounts) -> Any:
    """How often is the decision right, if both classes count equally? A blind guess gets 0.5."""
    return (_value(recall, c) + _value(specificity, c)) / 2


@metric(
    "decisions",
    "TP / (TP + FP)",
    undefined=message("no row is flagged"),
    aliases=("ppv", "positive_predictive_value"),
    zero_if_never_flagged=True,
)
def precision(c: ConfusionCounts) -> Share:
    """Of the flagged rows, how many are positive? Watch it when a false alarm is costly."""
    return Share(c.tp, c.fp)


@metric("decisions", "TP / (TP + FN)", undefined=NO_POSITIVES, aliases=("sensitivity", "tpr", "true_positive_rate"))
def recall(c: ConfusionCounts) -> Share:
    """Of the real positives, how many are found? Watch it when a miss is costly."""
    return Share(c.tp, c.fn)


@metric("decisions", "TN / (TN + FP)", undefined=NO_NEGATIVES, aliases=("tnr", "true_negative_rate"))
def specificity(c: ConfusionCounts) -> Share:
    """Of the real negatives, how many are left alone? It does not move with the share of positives."""
    return Share(c.tn, c.fp)


@metric(
    "decisions", "FP / (FP + TN)", undefined=NO_NEGATIVES, better="lower", aliases=("false_positive_rate", "fallout")
)
def fpr(c: ConfusionCounts) -> Share:
    """Of the real negatives, how many are flagged? Watch it when a false alarm is costly."""
    return Share(c.fp, c.tn)


@metric(
    "decisions", "FN / (FN + TP)", undefined=NO_POSITIVES, better="lower", aliases=("false_negative_rate", "miss_rate")
)
def fnr(c: ConfusionCounts) -> Share:
    """Of the real positives, how many are missed?"""
    return Share(c.fn, c.tp)


@metric(
    "decisions", "TN / (TN + FN)", undefined=message("every row is flagged"), aliases=("negative_predictive_value",)
)
def npv(c: ConfusionCounts) -> Share:
    """Of the rows left alone, how many are negative? It says how far an all-clear can be trusted."""
    return Share(c.tn, c.fn)


def _f_share(c: ConfusionCounts, beta: float) -> Share:
    return Share((1 + beta**2) * c.tp, beta**2 * c.fn + c.fp)


@metric(
    "decisions",
    "2 TP / (2 TP + FP + FN)",
    undefined=message("no row is positive or flagged"),
    aliases=("f1_score", "dice"),
)
def f1(c: ConfusionCounts) -> Share:
    """Are precision and recall both good? Use it when both errors matter and positives are rare. Any f<beta>, such
    as f2 or f0.5, makes recall beta times as important as precision."""
    return _f_share(c, 1)


def f_beta(beta: float) -> Metric:
    return replace(
        f1,
        name=f"f{beta:g}",
        function=partial(_f_share, beta=beta),
        formula=f"{1 + beta**2:g} TP / ({1 + beta**2:g} TP + {beta**2:g} FN + FP)",
        meaning=message("Are precision and recall both good, where recall is {beta:g} times as important?", beta=beta),
        aliases=(),
        on_request=True,
    )


@metric(
    "decisions",
    "(TP TN - FP FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN))",
    undefined=message("the labels or the decisions are all of one class"),
    range=(-1, 1),
    aliases=("matthews", "matthews_corrcoef", "phi"),
    whole_matrix=True,
    symmetric=True,
)
def mcc(c: ConfusionCounts, terms: Callable[[ConfusionCounts], Agreement] = agreement) -> Any:
    """How strongly do decisions and labels correlate? It is high only when all four counts are good."""
    sums = terms(c)
    return sums.covariance / np.sqrt(sums.decision_variance * sums.label_variance)


@metric(
    "decisions",
    "(accuracy - chance accuracy) / (1 - chance accuracy)",
    undefined=message("the labels and the decisions are all of the same class"),
    range=(-1, 1),
    aliases=("cohen_kappa",),
    can_rise_with_false_alarms=True,
    whole_matrix=True,
    symmetric=True,
)
def kappa(c: ConfusionCounts, terms: Callable[[ConfusionCounts], Agreement] = agreement) -> Any:
    """How much of the way from chance agreement to full agreement do the decisions go?"""
    sums = terms(c)
    return 2 * sums.covariance / sums.chance_errors


@metric(
    "decisions",
    "recall - fpr",
    undefined=ONE_CLASS,
    range=(-1, 1),
    aliases=("youden_j", "informedness"),
    symmetric=True,
)
def youden(c: ConfusionCounts) -> Any:
    """How far above the chance line is this point of the ROC curve?"""
    return _value(recall, c) - _value(fpr, c)


@metric(
    "decisions",
    "precision / share of positives",
    undefined=message("no row is flagged, or none is positive"),
    range=(0, inf),
)
def lift(c: ConfusionCounts) -> Any:
    """How many times richer in positives are the flagged rows than a random pick?"""
    return _value(recall, c) / _value(flag_rate, c)


@metric(
    "decisions",
    "recall / fpr",
    undefined=message("there are no false positives, or no positive rows"),
    range=(0, inf),
    aliases=("lr+", "positive_likelihood_ratio"),
)
def lr_positive(c: ConfusionCounts) -> Any:
    """By what factor does a flag raise the odds that a row is positive?"""
    return _value(recall, c) / _value(fpr, c)


@metric(
    "decisions",
    "fnr / specificity",
    undefined=message("there are no true negatives, or no positive rows"),
    better="lower",
    range=(0, inf),
    aliases=("lr-", "negative_likelihood_ratio"),
)
def lr_negative(c: ConfusionCounts) -> Any:
    """By what factor does an all-clear change the odds that a row is positive?"""
    return _value(fnr, c) / _value(specificity, c)


@metric("decisions", "(TP + FP) / all rows", undefined=NO_ROWS, better="neither", aliases=("alert_rate",))
def flag_rate(c: ConfusionCounts) -> Share:
    """What share of the rows is flagged? It is the workload for those who review them."""
    return Share(c.tp + c.fp, c.fn + c.tn)


@metric("decisions", "TP + FP", undefined=NO_ROWS, better="neither", range=(0, inf), total=True, aliases=("alerts",))
def flagged(c: ConfusionCounts) -> Any:
    """How many rows are flagged? Bound it by the number that can be reviewed."""
    return c.tp + c.fp


@metric(
    "decisions",
    "cost_fp FP + cost_fn FN",
    undefined=message("no costs were given"),
    better="lower",
    range=(0, inf),
    total=True,
    needs_costs=True,
)
def cost(c: ConfusionCounts) -> Any:
    """What do the errors cost in all? When both kinds can be priced, this is the metric to minimise."""
    return c.cost_fp * c.fp + c.cost_fn * c.fn


@metric(
    "decisions",
    "value of TP / value of (TP + FN)",
    undefined=message("no positive row has any value"),
    in_rows=recall,
)
def value_recall(c: ConfusionCounts) -> Any:
    """Of the money in the real positives, how much is found? Watch it when one miss can outweigh many."""
    return Share(c.value_tp * c.tp, c.value_fn * c.fn).value


@metric(
    "decisions",
    "value of TP / value of (TP + FP)",
    undefined=message("no flagged row has any value"),
    in_rows=precision,
)
def value_precision(c: ConfusionCounts) -> Any:
    """Of the money in the flagged rows, how much is in positives? Watch it when a flag holds up a good payment."""
    return Share(c.value_tp * c.tp, c.value_fp * c.fp).value

"""Metrics of how well the scores order the rows, and each row's influence on them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, dot, per_group
from cutline.counts.steps import TIED, Ranking, Steps
from cutline.metrics.decisions import NO_POSITIVES, ONE_CLASS
from cutline.metrics.record import BIASED_UPWARD, metric

Influence = Callable[[int], tuple[Array, Array, Array]]
"""For a piece of the ranking: how far one more unit of weight in each of its `cells` would move the metric.

Where the piece has no ties, the first of the three means nothing.
"""


def _ratio(numerator: Any, denominator: Any) -> Any:
    if isinstance(denominator, float):
        return numerator / denominator if denominator else np.nan
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def _unit(ranking: Ranking) -> Any:
    """What extreme positive weights are divided by, so that their products with negative ones stay in range."""
    total = ranking.positives
    return total if isinstance(total, float) and total and not 1e-100 < total < 1e100 else None


@metric(
    "ranking",
    "P(a positive scores above a negative), with ties as half",
    undefined=ONE_CLASS,
    aliases=("auc", "auroc", "roc_auc_score", "c_statistic"),
    symmetric=True,
)
def roc_auc(ranking: Ranking, max_fpr: float | None = None) -> Any:
    """How often does a positive outrank a negative? It judges all thresholds at once and picks none. Chance is 0.5."""
    unit = _unit(ranking)

    def misordered_twice(steps: Steps) -> Any:
        positives = steps.positives if unit is None else steps.positives / unit
        above = dot(positives, steps.fp_above[..., :-1])
        return above + (dot(positives, steps.fp[..., :-1]) if steps.may_tie else above)

    # Counting down from all pairs makes a perfect ranking exactly 1, whatever the weights.
    pairs = 2 * ranking.negatives * (ranking.positives if unit is None else 1.0)
    return _ratio(abs(pairs - sum(ranking.map(misordered_twice))), pairs)


def auc_influence(ranking: Ranking, value: Any, max_fpr: float | None) -> Influence:
    """DeLong, DeLong and Clarke-Pearson (1988): each row's placement among the other class."""
    positives, negatives, value = map(per_group, (ranking.positives, ranking.negatives, value))

    def of_piece(index: int) -> tuple[Array, Array, Array]:
        steps = ranking.piece(index)
        of_negative = (steps.tp / positives - value) / negatives
        if not steps.may_tie:
            return (
                of_negative[..., 1:],
                ((1 - value) - steps.fp[..., :-1] / negatives) / positives,
                of_negative[..., 1:],
            )
        above = (steps.fp[..., :-1] + steps.fp_above[..., :-1]) / (2 * negatives)
        tied = (of_negative[..., :-1] + of_negative[..., 1:]) / 2
        return tied, ((1 - value) - above) / positives, of_negative[..., 1:]

    return of_piece


@metric(
    "ranking",
    "2 roc_auc - 1",
    undefined=ONE_CLASS,
    range=(-1, 1),
    aliases=("somers_d", "accuracy_ratio"),
    symmetric=True,
)
def gini(ranking: Ranking, max_fpr: float | None = None) -> Any:
    """The AUC as credit scoring states it: 0 for chance and 1 for a perfect ranking."""
    return RESCALED["gini"].apply(roc_auc.function(ranking), max_fpr)


@metric(
    "ranking",
    "the largest |recall - fpr| at any threshold",
    undefined=ONE_CLASS,
    no_interval=BIASED_UPWARD,
    symmetric=True,
)
def ks(ranking: Ranking, max_fpr: float | None = None) -> Any:
    """How far apart are the two classes' score distributions, where they differ most?"""
    positives, negatives = per_group(ranking.positives), per_group(ranking.negatives)

    def widest(steps: Steps) -> Any:
        recall = _ratio(steps.tp, positives)
        ahead = recall - _ratio(steps.fp, negatives)
        behind = _ratio(steps.fp_above[..., :-1], negatives) - recall[..., 1:]
        return np.maximum(ahead.max(axis=-1), behind.max(axis=-1))

    return np.max(ranking.map(widest), axis=0)


def _flagged(steps: Steps) -> Array:
    # A resample can leave the top steps empty. They hold no positives, so any divisor will do there.
    flagged: Array = steps.tp[..., :-1] + steps.fp[..., :-1]
    return flagged if flagged.ndim == 1 and flagged[-1] else np.where(flagged > 0, flagged, 1)


@metric(
    "ranking",
    "the mean, over the positives, of the precision at each one's score",
    undefined=NO_POSITIVES,
    aliases=("ap", "pr_auc", "auprc", "average_precision_score"),
)
def average_precision(ranking: Ranking, max_fpr: float | None = None) -> Any:
    """How precise are the flags, averaged over all levels of recall? Lead with it when positives are rare. Chance is
    the share of positives."""
    lost = sum(ranking.map(lambda steps: dot(steps.positives, steps.fp[..., :-1] / _flagged(steps))))
    return _ratio(abs(ranking.positives - lost), ranking.positives)


def average_precision_bias(ranking: Ranking, positive: Any, negative: Any) -> tuple[Any, Any]:
    """What flatters average precision in a small sample, where rows have these weights.

    First, each positive counts itself among the flagged, and few negatives above it count for less than they should.
    Second, the positives above all negatives have precision 1: this gives what one negative among them would cost.
    """
    bias = unopposed = 0.0
    one, other = per_group(positive), per_group(negative)
    # Both come from the top of the ranking alone.
    for index in range(ranking.piece_count)[-2:]:
        steps = ranking.piece(index)
        tp, fp, flagged, positives = steps.tp[..., :-1], steps.fp[..., :-1], _flagged(steps), steps.positives
        wrong = fp / flagged
        self_count = wrong * one / np.maximum(flagged - one, one)
        bias += dot(positives, wrong * (self_count + tp / flagged * (other / flagged)))
        unopposed += dot(positives, fp == 0)
    return bias / ranking.positives, unopposed / ranking.positives * (negative / (unopposed + negative))


def average_precision_influence(ranking: Ranking, value: Any, max_fpr: float | None) -> Influence:
    """A row changes the precision at every positive that scores no higher than it does."""
    positives, value = per_group(ranking.positives), per_group(value)

    def terms(steps: Steps) -> tuple[Array, Array]:
        flagged = _flagged(steps)
        return steps.tp[..., :-1] / flagged, steps.positives / flagged

    def totals(steps: Steps) -> tuple[Any, Any]:
        precision, reach = terms(steps)
        return reach.sum(), dot(reach, precision)

    below = np.zeros((ranking.piece_count + 1, 2))
    if ranking.piece_count > 1:
        below[1:] = np.cumsum(ranking.map(totals), axis=0)

    def of_piece(index: int) -> tuple[Array, Array, Array]:
        precision, reach = terms(ranking.piece(index))
        # One running sum of complex numbers takes as long as one of real ones, and gives two.
        running = np.empty(reach.shape, np.complex128)
        running.real, running.imag = reach, reach * precision
        running[..., 0] += complex(*below[index])
        np.cumsum(running, axis=-1, out=running)
        of_negative = running.imag / -positives
        return of_negative, (precision - value + running.real) / positives + of_negative, of_negative

    return of_piece


def _room(steps: Steps, negatives: Any, max_fpr: float) -> Array:
    """The mean of `max(0, max_fpr - fpr)` along each step, which is a slope where the classes tie."""
    left, right = (max_fpr - _ratio(fp[..., :-1], negatives) for fp in (steps.fp_above, steps.fp))
    straddling = _ratio(left**2, 2 * (left - right))
    return np.where(left <= 0, 0, np.where(right >= 0, (left + right) / 2, straddling))


def mean_recall_up_to(ranking: Ranking, max_fpr: float) -> Any:
    """The mean recall over false positive rates from 0 to `max_fpr`."""
    negatives = per_group(ranking.negatives)
    area = sum(ranking.map(lambda steps: dot(steps.positives, _room(steps, negatives, max_fpr))))
    return _ratio(area, ranking.positives * max_fpr)


def mean_recall_influence(ranking: Ranking, value: Any, max_fpr: float | None) -> Influence:
    assert max_fpr is not None
    positives, negatives, value = map(per_group, (ranking.positives, ranking.negatives, value))

    def recall_within(steps: Steps) -> Any:
        room, tied = max_fpr * negatives - steps.fp_above[..., :-1], steps.cell(TIED)
        return dot(steps.positives, np.where(tied > 0, _ratio(room, tied).clip(0, 1), room > 0))

    reached = per_group(sum(ranking.map(recall_within))) / positives

    def of_piece(index: int) -> tuple[Array, Array, Array]:
        steps = ranking.piece(index)
        pushed_out = np.maximum(0, reached - steps.tp / positives) / max_fpr
        return (
            (reached - value - (pushed_out[..., :-1] + pushed_out[..., 1:]) / 2) / negatives,
            (_room(steps, negatives, max_fpr) / max_fpr - value) / positives,
            (reached - value - pushed_out[..., 1:]) / negatives,
        )

    return of_piece


@metric(
    "ranking",
    "the area under the ROC curve up to max_fpr",
    undefined=ONE_CLASS,
    aliases=("partial_auc", "pauc"),
    needs_max_fpr=True,
)
def partial_auc_raw(ranking: Ranking, max_fpr: float) -> Any:
    """How good is the ranking where false alarms are few enough to operate? The most it can be is max_fpr."""
    return RESCALED["partial_auc_raw"].apply(mean_recall_up_to(ranking, max_fpr), max_fpr)


@metric("ranking", "(1 + (area - chance area) / (max_fpr - chance area)) / 2", undefined=ONE_CLASS, needs_max_fpr=True)
def partial_auc_mcclish(ranking: Ranking, max_fpr: float) -> Any:
    """The partial AUC on the scale of the whole one: 0.5 for chance and 1 for a perfect ranking (McClish 1989)."""
    return RESCALED["partial_auc_mcclish"].apply(mean_recall_up_to(ranking, max_fpr), max_fpr)


class Rescaled(NamedTuple):
    """A metric that is a rising straight-line function of a statistic, and so takes over its interval."""

    statistic: str
    apply: Callable[..., Any]


RESCALED = {
    "roc_auc": Rescaled("roc_auc", lambda value, max_fpr: value),
    "gini": Rescaled("roc_auc", lambda value, max_fpr: 2 * value - 1),
    "average_precision": Rescaled("average_precision", lambda value, max_fpr: value),
    "partial_auc_raw": Rescaled("mean_recall", lambda value, max_fpr: value * max_fpr),
    "partial_auc_mcclish": Rescaled("mean_recall", lambda value, max_fpr: (1 + value - max_fpr) / (2 - max_fpr)),
}

STATISTICS: dict[str, tuple[Callable[..., Any], Callable[[Ranking, Any, float | None], Influence]]] = {
    "roc_auc": (roc_auc.function, auc_influence),
    "average_precision": (average_precision.function, average_precision_influence),
    "mean_recall": (mean_recall_up_to, mean_recall_influence),
}

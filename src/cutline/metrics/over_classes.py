"""Metrics over several classes: averages of the binary ones, and those with no binary form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, per_group, zero_for_nan
from cutline.counts.confusion import FN, TP, ConfusionCounts
from cutline.messages import joined, message, message_in
from cutline.metrics import decisions
from cutline.metrics.decisions import NO_ROWS, Agreement, agreement, defined_gradients
from cutline.metrics.record import Metric, Share, metric

AVERAGES = {
    "macro": message("Each class counts equally. Use it when small classes matter as much as large ones."),
    "micro": message("The classes are pooled first, so large ones dominate. Use it to judge the whole."),
    "weighted": message("Each class counts by its number of true rows."),
}


_AVERAGE_NAMES = {
    "macro": message_in("average", "macro"),
    "micro": message_in("average", "micro"),
    "weighted": message_in("average", "weighted"),
}
_UNBOUNDED = message("a class with few rows can sway it without limit")


def averages_of(base: Metric) -> tuple[str, ...]:
    """The averages that a metric has. "Weighted kappa" means another thing everywhere else."""
    return tuple(how for how in AVERAGES if (base.name, how) != ("kappa", "weighted"))


@lru_cache(1024)
def averaged(base: Metric, how: str) -> Metric:
    """The record of a binary metric's macro, micro or weighted average."""
    return replace(
        base,
        name=f"{base.name}_{how}",
        meaning=joined([base.meaning, AVERAGES[how]]),
        formula=message("the {how} average over classes of {formula}", how=_AVERAGE_NAMES[how], formula=base.formula),
        undefined=message("it is undefined for every class") if how != "micro" else base.undefined,
        aliases=(),
        no_interval=_UNBOUNDED if how != "micro" and np.isinf(base.range[1]) else None,
        share_of_rows=False,
        base=base.name,
        average=how,
    )


def class_values(base: Metric, counts: ConfusionCounts) -> Array:
    """Each class's value as it enters an average, along the last axis. NaN leaves a class out."""
    values: Array = base.of(counts)
    if base.zero_if_never_flagged:
        values = np.where(np.isnan(values) & (counts.positives > 0), 0.0, values)
    return np.where(counts.positives + counts.fp > 0, values, np.nan)


def average_weights(values: Array, support: Array, how: str) -> Array:
    """Each class's share of a macro or weighted average: NaN throughout where no class has a value."""
    weights = np.where(np.isnan(values), 0.0, 1.0 if how == "macro" else support)
    with np.errstate(invalid="ignore"):
        shares: Array = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def mean_of(values: Array, support: Array, how: str) -> Any:
    """The macro or weighted mean of the classes' values, without those that are NaN."""
    mean = (average_weights(values, support, how) * zero_for_nan(values)).sum(axis=-1)
    # The shares can add to a hair over 1, which must not lift a mean of ones above it.
    return np.minimum(mean, np.fmax.reduce(values, axis=-1))


def support_slopes(values: Array, support_shares: Array, how: str) -> Array:
    """How a weighted average moves when a class gains true rows, apart from the change in that class's value."""
    if how != "weighted":
        return np.zeros(values.shape)
    with np.errstate(all="ignore"):
        counted = (support_shares * ~np.isnan(values)).sum(axis=-1, keepdims=True)
        slopes = (values - per_group(mean_of(values, support_shares, how))) / counted
    return np.asarray(zero_for_nan(slopes))


def pooled(counts: ConfusionCounts) -> ConfusionCounts:
    return ConfusionCounts.of(counts.cells.sum(axis=-1))


def average(base: Metric, counts: ConfusionCounts, how: str) -> Any:
    """A decision metric's macro, micro or weighted average, from each class's counts."""
    if how == "micro":
        return base.of(pooled(counts))
    return mean_of(class_values(base, counts), counts.positives, how)


def average_gradients(bases: Sequence[Metric], counts: ConfusionCounts, total: Any) -> dict[str, Array]:
    """How each average moves with each cell's share of the `total` weight. Axes: cell, base, any slice, class."""
    (distinct, places), together, total = counts.distinct, pooled(counts), per_group(total)
    values = np.array([class_values(base, distinct) for base in bases])[:, places]
    # A label that only some rows know moves the more with each of them.
    leverage = np.divide(total, counts.total, out=np.zeros(counts.tp.shape), where=counts.total > 0)
    of_each_class = defined_gradients(bases, distinct)[:, :, places] * leverage
    of_all = per_group(defined_gradients(bases, together)) * (total / counts.total.sum(axis=-1, keepdims=True))
    slopes = {"micro": np.broadcast_to(of_all, of_each_class.shape)}
    for how in ("macro", "weighted"):
        slopes[how] = of_each_class * zero_for_nan(average_weights(values, counts.positives, how))
    slopes["weighted"][[TP, FN]] += support_slopes(values, counts.positives / total, "weighted")
    return slopes


def in_batches(bases: Sequence[Metric], counts: ConfusionCounts) -> list[Sequence[Metric]]:
    """As many metrics at a time as keep their arrays in cache: all of them, where the classes are few."""
    size = max(1, 8192 // np.size(counts.tp))
    return [bases[start : start + size] for start in range(0, len(bases), size)]


def _summed_agreement(counts: ConfusionCounts) -> Agreement:
    # Each class keeps its own imaginary part, so one complex step gives every class's derivative.
    return Agreement(*(term.real.sum(axis=-1, keepdims=True) + (term - term.real) for term in agreement(counts)))


def over_all_classes(base: Metric) -> Metric:
    """MCC or kappa of the whole matrix (Gorodkin 2004; Cohen 1960). Every class's place holds the one value."""
    return replace(base, function=partial(base.function, terms=_summed_agreement))


WHOLE_MATRIX = (over_all_classes(decisions.mcc), over_all_classes(decisions.kappa))


@metric(
    "classes",
    "the mean AUC over all ordered pairs of classes",
    undefined=message("fewer than two classes have rows"),
    aliases=("hand_till", "auc_hand_till", "roc_auc_ovo"),
    ranks_classes=True,
)
def roc_auc_hand_till(class_balanced_aucs: Array) -> Any:
    """How well is each class told from each other one? The classes' sizes do not move it (Hand and Till 2001)."""
    return mean_of(class_balanced_aucs, class_balanced_aucs, "macro")


@metric(
    "classes",
    "the share of rows whose true class is among the k highest scores",
    undefined=NO_ROWS,
    share_of_rows=True,
    ranks_classes=True,
    shortlist=True,
)
def top_k_accuracy(above: Array, tied: Array, k: int) -> Array:
    """Is the right class on a shortlist of k? Name it with a number, as in top_3_accuracy. Ties share the credit."""
    credit: Array = ((k - above) / tied).clip(0, 1)
    return credit


def top_k(k: int) -> Metric:
    return replace(
        top_k_accuracy, name=f"top_{k}_accuracy", function=partial(top_k_accuracy.function, k=k), on_request=True
    )


class Disagreement(NamedTuple):
    """How far the decisions lie from the labels among ordered classes, and how far they would by chance."""

    observed: float
    from_labels: Array
    """For each place in the order, the mean distance of a decision there from the labels."""
    from_decisions: Array
    expected: float
    power: int

    @staticmethod
    def of(truth: Array, predicted: Array, weights: Array, size: int, power: int) -> "Disagreement":
        """Measures it from places in the order. A distance is raised to `power`, which is 1 or 2."""
        shares, places = weights / weights.sum(), np.arange(size)

        def mean_distances(marginal: Array) -> Array:
            if power == 2:
                return np.asarray((places - marginal @ places) ** 2 + marginal @ (places - marginal @ places) ** 2)
            below = marginal.cumsum()[:-1]
            return np.asarray(marginal @ places + np.append(0, (2 * below - 1).cumsum()))

        labels, decisions = (np.bincount(side, shares, size) for side in (truth, predicted))
        observed, from_labels = float(shares @ np.abs(truth - predicted) ** power), mean_distances(labels)
        return Disagreement(observed, from_labels, mean_distances(decisions), float(decisions @ from_labels), power)

    @property
    def kappa(self) -> float:
        return 1 - self.observed / self.expected if self.expected > 1e-15 else np.nan

    def influences(self, truth: Array, predicted: Array) -> Array:
        by_chance = (1 - self.kappa) * (self.from_decisions[truth] + self.from_labels[predicted])
        return zero_for_nan((by_chance - np.abs(truth - predicted) ** self.power) / (self.expected or 1))


_ONE_CLASS = message("the labels and the decisions are all of the same class")


@metric(
    "classes",
    "1 - the mean squared distance from the true class / the same by chance",
    undefined=_ONE_CLASS,
    range=(-1, 1),
    aliases=("qwk", "quadratic_weighted_kappa"),
    on_request=True,
    needs_class_order=True,
)
def quadratic_kappa(truth: Array, predicted: Array, weights: Array, size: int) -> Disagreement:
    """How near are the decisions among ordered classes, where a miss by two counts four times a miss by one? The
    order is that of the classes as listed, or of numbers (Cohen 1968)."""
    return Disagreement.of(truth, predicted, weights, size, 2)


@metric(
    "classes",
    "1 - the mean distance from the true class / the same by chance",
    undefined=_ONE_CLASS,
    range=(-1, 1),
    aliases=("linear_weighted_kappa",),
    on_request=True,
    needs_class_order=True,
)
def linear_kappa(truth: Array, predicted: Array, weights: Array, size: int) -> Disagreement:
    """How near are the decisions among ordered classes, where a miss by two counts twice a miss by one? The order is
    that of the classes as listed, or of numbers."""
    return Disagreement.of(truth, predicted, weights, size, 1)


def on_two_classes(record: Metric) -> Metric:
    """The metric as a binary task has it. Two ordered classes are one step apart, so their kappas are Cohen's."""
    return replace(decisions.kappa, name=record.name) if record.needs_class_order else record


def _paths(shared: Array, true_depth: Array, predicted_depth: Array) -> ConfusionCounts:
    return ConfusionCounts(tp=shared, fp=predicted_depth - shared, fn=true_depth - shared)


@metric("classes", "nodes on both paths / nodes on the predicted paths", undefined=NO_ROWS)
def hierarchical_precision(*depths: Array) -> Share:
    """How much of the predicted path from the root is right? A sibling of the true class earns partial credit."""
    return Share(*decisions.precision.function(_paths(*depths)))


@metric("classes", "nodes on both paths / nodes on the true paths", undefined=NO_ROWS)
def hierarchical_recall(*depths: Array) -> Share:
    """How much of the true path from the root is found?"""
    return Share(*decisions.recall.function(_paths(*depths)))


@metric("classes", "the harmonic mean of hierarchical precision and recall", undefined=NO_ROWS)
def hierarchical_f1(*depths: Array) -> Share:
    """How near in the tree are the predictions to the truth?"""
    return Share(*decisions.f1.function(_paths(*depths)))


HIERARCHICAL = (hierarchical_precision, hierarchical_recall, hierarchical_f1)


@metric("labels", "wrong decisions / (rows x labels)", undefined=NO_ROWS, better="lower")
def hamming_loss(row: ConfusionCounts) -> Any:
    """What share of all yes-or-no decisions is wrong? With rare labels it is small even for a useless model."""
    return (row.fp + row.fn) / row.total


@metric(
    "labels",
    "the share of rows with every label right",
    undefined=NO_ROWS,
    aliases=("exact_match",),
    share_of_rows=True,
)
def subset_accuracy(row: ConfusionCounts) -> Any:
    """How often is a row's whole set of labels right?"""
    return row.fp + row.fn == 0


@metric("labels", "the mean of each row's own F1", undefined=message("no row has a true or a predicted label"))
def f1_samples(row: ConfusionCounts) -> Share:
    """How good is the typical row's set of labels? A row with no true and no predicted label is left out."""
    row_f1 = decisions.f1.of(row)
    return Share(zero_for_nan(row_f1), zero_for_nan(1 - row_f1))


class LabelRanks(NamedTuple):
    """For each true label of each row: how many labels, and how many true ones, score at least as high."""

    row: Array
    rank: Array
    true_rank: Array
    true_labels: Array
    """How many each row has."""
    labels: int | Array
    """How many labels are known: in all rows alike, or in each."""

    def row_means(self, values: Array, divisor: Array, otherwise: float) -> Array:
        sums = np.bincount(self.row, values, len(divisor))
        means: Array = np.divide(sums, divisor, out=np.full(len(divisor), otherwise), where=divisor > 0)
        return means


@metric(
    "labels",
    "the mean over a row's true labels of (true labels ranked as high) / (labels ranked as high)",
    undefined=NO_ROWS,
    aliases=("lrap",),
    ranks_classes=True,
)
def label_ranking_average_precision(ranks: LabelRanks) -> Array:
    """Do a row's true labels come first in its ranking? A row with no true label counts as 1."""
    return ranks.row_means(ranks.true_rank / ranks.rank, ranks.true_labels, 1.0)


@metric(
    "labels",
    "the mean rank of a row's lowest true label",
    undefined=NO_ROWS,
    better="lower",
    range=(0, np.inf),
    ranks_classes=True,
)
def coverage_error(ranks: LabelRanks) -> Array:
    """How far down a row's ranking must one read to see all its true labels? A row with none counts as 0."""
    deepest = np.zeros(len(ranks.true_labels), ranks.rank.dtype)
    np.maximum.at(deepest, ranks.row, ranks.rank)
    return deepest


@metric(
    "labels",
    "the mean share of a row's (true, false) label pairs where the false one scores as high",
    undefined=NO_ROWS,
    better="lower",
    aliases=("label_ranking_loss",),
    ranks_classes=True,
)
def ranking_loss(ranks: LabelRanks) -> Array:
    """How often does a false label outrank a true one in the same row? A row with no such pair counts as 0."""
    return ranks.row_means(ranks.rank - ranks.true_rank, ranks.true_labels * (ranks.labels - ranks.true_labels), 0.0)


LABEL_RANKING = (label_ranking_average_precision, coverage_error, ranking_loss)

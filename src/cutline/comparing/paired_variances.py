"""Paired differences between two models on the same rows, with their variances."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, nan
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array, sum_in_parallel
from cutline.counts.confusion import FN, FP, TN, TP, ConfusionCounts, cell_codes
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.evaluating import BinaryStatistics, decision_metrics
from cutline.evaluation.binary.within_bounds import best_within
from cutline.evaluation.classes.class_fit import CLIPPED, ClassFit, named_means, named_moments
from cutline.evaluation.settings import Settings
from cutline.messages import message
from cutline.metrics.decisions import defined_gradient
from cutline.metrics.ranking import RESCALED
from cutline.metrics.record import METRICS, Metric
from cutline.request.goal import Requirement
from cutline.request.metric_values import goal_of
from cutline.rules.untuned import AsGiven
from cutline.sources.memory import batches
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.halves import Halves
from cutline.uncertainty.influence import Moments, means, moments, paired_variance
from cutline.uncertainty.proportions import mcnemar_p


class Spread(NamedTuple):
    """What is known of a difference's error."""

    variance: float
    method: str = message("paired influence values")
    freedom: float = inf
    p_value: float | None = None
    """From an exact test, where there is one."""
    variance_of_sum: float = nan
    correlation: float = 0.0
    """Of the two models' errors, where they were resampled."""


def of_scores(old: BinaryStatistics, new: BinaryStatistics, rows: Rows, settings: Settings) -> dict[str, Spread]:
    """The ranking and probability metrics of a binary task."""
    spreads = {}
    few = float(old.cells.rows.min())
    for name in old.statistics.keys() & new.statistics.keys():
        pair = old.statistics[name], new.statistics[name]
        variance = paired_variance(*pair, rows.sample)
        lines = {metric: line for metric, line in RESCALED.items() if line.statistic == name}
        for metric, line in lines.items():
            slope = line.apply(1, settings.max_fpr) - line.apply(0, settings.max_fpr)
            rescaled = variance * slope**2 if few > 1 + 1e-9 else nan
            spreads[metric] = (
                Spread(rescaled, message("paired DeLong"))
                if name == "roc_auc"
                else Spread(rescaled, freedom=max(few - 1, 1))
            )
        if not lines:
            both = paired_variance(*pair, rows.sample, sign=1) if METRICS[name].better == "ideal" else nan
            spreads[name] = Spread(variance, variance_of_sum=both)
    return spreads


def of_decisions(
    models: tuple[Rows, Rows], settings: tuple[Settings, Settings], cells: tuple[Cells, Cells], *, identical: bool
) -> dict[str, Spread]:
    """The decision metrics of a binary task at fixed thresholds."""
    rows = models[0]
    rules = [each.rule or AsGiven() for each in settings]
    old, new = (cell_codes(rows.truth, rule.decide(model)) for rule, model in zip(rules, models, strict=True))
    joint, sample = 4 * old + new, rows.sample
    metrics = decision_metrics(settings[0], priced=settings[0].costs is not None)
    slopes = [np.array([defined_gradient(metric, side.counts) for metric in metrics]) for side in cells]
    table = (slopes[1][:, None, :] - slopes[0][:, :, None]).reshape(len(metrics), 16)
    positive = np.isin(np.arange(16) // 4, (TP, FN))
    weights, row_weights = sample.totals(joint, 16)
    total = weights.sum()

    if sample.clustered and sample.units is not None:
        by_unit = np.bincount(16 * sample.units + joint, sample.weights, 16 * sample.unit_count).reshape(-1, 16) / total
        strata = [positive, ~positive] if sample.stratified else [np.ones(16, bool)]
        centres = sum(np.outer(table @ (weights * stratum) / (weights @ stratum), stratum) for stratum in strata)
        variances = np.einsum("mc,cd,md->m", table - centres, by_unit.T @ by_unit, table - centres).clip(0)
    else:
        pooled = sample.pooled(joint, 16)
        variances = np.array([mean.variance for mean in means(moments(table, pooled, positive), pooled)])
    if not identical:
        # Half a row for each way to disagree, or two models that happen to agree here would be equal for certain.
        row_weight = [cells[0].counts.positives, cells[0].counts.negatives] / np.maximum(cells[0].rows, 1) / total
        disagreements = [4 * TP + FN, 4 * FN + TP, 4 * FP + TN, 4 * TN + FP]
        variances = variances + ((table[:, disagreements] * np.repeat(row_weight, 2)) ** 2).sum(axis=1) / 2

    spreads = {metric.name: Spread(float(variance)) for metric, variance in zip(metrics, variances, strict=True)}
    if sample.independent and row_weights is None:
        lost, gained = weights[[4 * TP + FN, 4 * TN + FP]].sum(), weights[[4 * FN + TP, 4 * FP + TN]].sum()
        spreads["accuracy"] = with_mcnemar(spreads["accuracy"], lost, gained)
    return spreads


def of_values(
    models: tuple[Rows, Rows], settings: tuple[Settings, Settings], cells: tuple[Cells, Cells], *, identical: bool
) -> dict[str, Spread]:
    """The metrics by value at fixed thresholds: those of rows that weigh what they are worth."""
    old, new = (side.by_value for side in cells)
    if old is None or new is None or not old.counts.total > 0:
        return {}
    weighed = replace(models[0], sample=models[0].sample.by_value), models[1]
    spreads = of_decisions(weighed, settings, (old, new), identical=identical)
    return {metric.name: spreads[metric.in_rows.name] for metric in METRICS.values() if metric.in_rows}


def with_mcnemar(spread: Spread, lost: float, gained: float) -> Spread:
    return spread._replace(
        method=message("paired influence values; exact McNemar test"), p_value=mcnemar_p(lost, gained)
    )


def matched_place(match: Requirement, counts: ConfusionCounts) -> Array:
    """The threshold that comes nearest to the match and still meets it, along the last axis."""
    within: Array = match.met_by(counts)
    if (match.metric.trend > 0) == match.is_ceiling:
        within[..., -1] = True
        return np.asarray(within.argmax(axis=-1))
    within[..., 0] = True
    return np.asarray(within.shape[-1] - 1 - within[..., ::-1].argmax(axis=-1))


def of_matched(
    tallies: tuple[ScoreTally, ScoreTally], starts: tuple[int, int], match: Requirement, settings: Settings
) -> dict[str, Spread]:
    """The decision metrics where each model's threshold is matched again in each paired resample."""
    priced = settings.is_priced(tallies[0].sample)
    metrics = decision_metrics(settings, priced=priced, valued=tallies[0].sample.amounts is not None)

    def matched(counts: ConfusionCounts) -> dict[str, Array]:
        places = matched_place(match, counts)
        return {metric.name: metric.of(counts.pick((np.arange(len(places)), places))) for metric in metrics}

    return _resampled(tallies, starts, settings, matched, message("paired resamples, matched in each"))


def of_tuned(old: BinaryStatistics, new: BinaryStatistics, metric: Metric, settings: Settings) -> dict[str, Spread]:
    """A metric such as "recall at fpr<=10%", where each model's threshold is found again in each paired resample."""
    if old.tally is None or new.tally is None:
        return {}
    goal, starts = goal_of(metric), (old.tuned[metric.name].start, new.tuned[metric.name].start)

    def best(counts: ConfusionCounts) -> dict[str, Array]:
        return {metric.name: best_within(goal, counts)[1]}

    return _resampled((old.tally, new.tally), starts, settings, best, message("paired resamples, searched in each"))


def _resampled(
    tallies: tuple[ScoreTally, ScoreTally],
    starts: tuple[int, int],
    settings: Settings,
    values_of: Callable[[ConfusionCounts], dict[str, Array]],
    method: str,
) -> dict[str, Spread]:
    """The spreads of what `values_of` takes from counts by resample and threshold. Those near `starts` matter most."""
    halves = Halves(tallies[0].sample, settings.seed)
    old, new = (
        values_of(halves.counts(tally, tally.spaced_starts(2048, [start])).priced(settings.costs))
        for tally, start in zip(tallies, starts, strict=True)
    )
    spreads = {}
    for name in old:
        pairs = np.array([old[name], new[name]])[:, np.isfinite(new[name] - old[name])]
        if 2 * pairs.shape[1] <= len(old[name]):
            spreads[name] = Spread(nan, method, halves.freedom)
            continue
        first, second = pairs - pairs.mean(axis=1, keepdims=True)
        correlation = (first * second).mean() / (first.std() * second.std() or inf)
        spreads[name] = Spread(float((second - first).var()), method, halves.freedom, correlation=float(correlation))
    return spreads


def of_classes(models: tuple[Rows, Rows], fits: tuple[ClassFit, ClassFit]) -> dict[str, Spread]:
    """Every metric of a multiclass or multilabel task. Clustered rows must be in order of cluster."""

    def of_batch(part: slice) -> dict[tuple[str, ...], Moments]:
        batch = [rows.subset(part) for rows in models]
        old, new = (fit.row_values(rows) for fit, rows in zip(fits, batch, strict=True))
        changes = {name: np.subtract(new[name], old[name], dtype=np.float64) for name in old if name in new}
        if "accuracy" in changes:
            change = changes["accuracy"]
            changes |= {"lost": change == -1, "gained": change == 1, "shared": change % 1 != 0}
        return named_moments(changes, batch[0])

    mean_changes = named_means(sum_in_parallel(of_batch, batches(models[0])), models[0])
    lost, gained, shared = (mean_changes.pop(name, None) for name in ("lost", "gained", "shared"))
    spreads = {name: Spread(mean.variance) for name, mean in mean_changes.items() if name != CLIPPED}
    if "recall_macro" in spreads and models[0].task == "multiclass":
        spreads["balanced_accuracy"] = spreads["recall_macro"]
    if lost and gained and shared and not shared.value and models[0].sample.independent:
        rows = fits[0].totals.rows
        spreads["accuracy"] = with_mcnemar(spreads["accuracy"], round(lost.value * rows), round(gained.value * rows))
    return spreads

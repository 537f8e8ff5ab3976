"""Paired differences between two models on the same rows, with their variances."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, plain, sum_in_parallel
from cutline.counts.confusion import FN, FP, TN, TP, ConfusionCounts, cell_codes
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.evaluating import BinaryStatistics, decision_metrics
from cutline.evaluation.binary.within_bounds import best_within
from cutline.evaluation.classes.class_fit import CLIPPED, ClassFit, named_means, named_moments
from cutline.evaluation.settings import Settings
from cutline.messages import message
from cutline.metrics.decisions import defined_gradients
from cutline.metrics.ranking import RESCALED
from cutline.metrics.record import METRICS, Metric
from cutline.request.goal import Requirement
from cutline.request.metric_values import goal_of
from cutline.rules.untuned import AsGiven
from cutline.sources.memory import batches
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.halves import Halves
from cutline.uncertainty.influence import Moments, means, moments
from cutline.uncertainty.proportions import mcnemar_p


class Spread(NamedTuple):
    """What is known of a difference's error. In a stack, each is an array over the slices."""

    variance: Any
    method: Any = message("paired influence values")
    freedom: Any = inf
    p_value: Any = nan
    """From an exact test, where there is one."""
    variance_of_sum: Any = nan
    correlation: float = 0.0
    """Of the two models' errors, where they were resampled."""


def of_scores(
    models: tuple[Rows, Rows],
    measured: tuple[BinaryStatistics, BinaryStatistics],
    settings: Settings,
    only: Metric | None,
) -> dict[str, Spread]:
    """The ranking and probability metrics of a binary task, and its costs by row; or `only` one of them."""
    (old, new), sample = measured, models[0].sample
    wanted = only and (RESCALED[only.name].statistic if only.name in RESCALED else only.name)
    shared = [names for names in old.row_values if names in new.row_values and (wanted is None or wanted in names)]
    # Only a metric with an ideal in the middle needs the variance of the sum.
    summed = {name for names in shared for name in names if name in METRICS and METRICS[name].better == "ideal"}

    def of_block(part: slice) -> dict[tuple[tuple[str, ...], str], Moments]:
        sums, entries = {}, (sample.take(part), models[0].truth[part])
        for names in shared:
            before, after = (fit.row_values[names](rows, part) for fit, rows in zip(measured, models, strict=True))
            sums[names, "difference"] = moments(np.subtract(after, before, order="C"), *entries)
            if only is None and (places := [place for place, name in enumerate(names) if name in summed]):
                sums[tuple(names[place] for place in places), "sum"] = moments(after[places] + before[places], *entries)
        return sums

    length, variances = len(models[0]), {}
    parts = blocks(length, length if sample.shape else BLOCK // 2)
    for (names, kind), sums in sum_in_parallel(of_block, parts).items():
        for name, mean in zip(names, means(sums, sample), strict=True):
            # What is left where the models agree is rounding. An undefined statistic stays so.
            noise = 1e-24 * (old.statistics[name].variance + new.statistics[name].variance) + 1e-32
            variances[name, kind] = plain(
                np.where(np.isnan(noise), nan, np.where(mean.variance > noise, mean.variance, 0))
            )

    spreads, few = {}, old.cells.rows.min(axis=0)
    for name in (name for names in shared for name in names):
        variance = variances[name, "difference"]
        lines = {metric: line for metric, line in RESCALED.items() if line.statistic == name}
        for metric, line in lines.items():
            slope = line.apply(1, settings.max_fpr) - line.apply(0, settings.max_fpr)
            rescaled = plain(np.where(few > 1 + 1e-9, variance * slope**2, nan))
            spreads[metric] = (
                Spread(rescaled, message("paired DeLong"))
                if name == "roc_auc"
                else Spread(rescaled, freedom=np.maximum(few - 1, 1))
            )
        if not lines:
            spreads[name] = Spread(variance, variance_of_sum=variances.get((name, "sum"), nan))
    return spreads


def of_decisions(
    models: tuple[Rows, Rows], settings: tuple[Settings, Settings], cells: tuple[Cells, Cells], *, identical: Any
) -> dict[str, Spread]:
    """The decision metrics of a binary task at fixed thresholds. Clustered rows must be no stack."""
    rows = models[0]
    sample, rules = rows.sample, [each.rule or AsGiven() for each in settings]
    old, new = (cell_codes(rows.truth, rule.decide(model)) for rule, model in zip(rules, models, strict=True))
    joint, size = sample.by_slice(4 * old + new, 16), 16 * max(sample.slice_count, 1)
    metrics = decision_metrics(settings[0], priced=settings[0].costs is not None)
    before, after = (np.moveaxis(defined_gradients(metrics, side.counts), 0, -1) for side in cells)
    # Axes: the metric, any slice, the pair of cells.
    table = (after[..., None, :] - before[..., :, None]).reshape(len(metrics), *sample.shape, 16)
    positive = np.isin(np.arange(size) // 4 % 4, (TP, FN))
    pooled = sample.pooled(joint, size, None if sample.slices is None else np.arange(size) // 16)
    weights = pooled.mass(size).reshape(*sample.shape, 16)
    total = weights.sum(axis=-1)

    if sample.clustered and sample.units is not None:
        by_unit = np.bincount(16 * sample.units + joint, sample.weights, 16 * sample.unit_count).reshape(-1, 16) / total
        strata = [positive, ~positive] if sample.stratified else [np.ones(16, bool)]
        centres = sum(np.outer(table @ (weights * stratum) / (weights @ stratum), stratum) for stratum in strata)
        variances = np.einsum("mc,cd,md->m", table - centres, by_unit.T @ by_unit, table - centres).clip(0)
    else:
        sums = moments(table.reshape(len(metrics), size), pooled, positive)
        variances = np.array([mean.variance for mean in means(sums, pooled)])
    # Half a row for each way to disagree, or two models that happen to agree here would be equal for certain.
    row_weight = [cells[0].counts.positives, cells[0].counts.negatives] / np.maximum(cells[0].rows, 1) / total
    disagreements = table[..., [4 * TP + FN, 4 * FN + TP, 4 * FP + TN, 4 * TN + FP]]
    unseen = ((disagreements * np.repeat(row_weight, 2, axis=0).T) ** 2).sum(axis=-1) / 2
    variances = variances + np.where(identical, 0, unseen)

    spreads = {metric.name: Spread(plain(variance)) for metric, variance in zip(metrics, variances, strict=True)}
    if sample.independent and pooled.row_weights is None:
        lost, gained = (
            weights[..., pair].sum(axis=-1) for pair in ([4 * TP + FN, 4 * TN + FP], [4 * FN + TP, 4 * FP + TN])
        )
        spreads["accuracy"] = with_mcnemar(spreads["accuracy"], lost, gained)
    return spreads


def of_values(
    models: tuple[Rows, Rows], settings: tuple[Settings, Settings], cells: tuple[Cells, Cells], *, identical: Any
) -> dict[str, Spread]:
    """The metrics by value at fixed thresholds: those of rows that weigh what they are worth."""
    old, new = (side.by_value for side in cells)
    if old is None or new is None or not np.any(old.counts.total > 0):
        return {}
    weighed = replace(models[0], sample=models[0].sample.by_value), models[1]
    spreads = of_decisions(weighed, settings, (old, new), identical=identical)
    return {metric.name: spreads[metric.in_rows.name] for metric in METRICS.values() if metric.in_rows}


def with_mcnemar(spread: Spread, lost: Any, gained: Any, applies: Any = True) -> Spread:
    methods = np.array([spread.method, message("paired influence values; exact McNemar test")], object)
    p_value = plain(np.where(applies, mcnemar_p(lost, gained), nan))
    return spread._replace(method=methods[np.asarray(applies, np.intp)], p_value=p_value)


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
    tallies = tallies[0].paired(), tallies[1].paired()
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
    if lost and gained and shared and models[0].sample.independent:
        losses, gains = (np.round(each.value * fits[0].totals.rows) for each in (lost, gained))
        spreads["accuracy"] = with_mcnemar(spreads["accuracy"], losses, gains, applies=shared.value == 0)
    return spreads

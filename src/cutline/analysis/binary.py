"""A binary evaluation: first each group's statistics and variances, then intervals for all groups at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cutline.analysis import calibration, findings, slices
from cutline.analysis.bounds import Bounds, hard_bounds
from cutline.analysis.ranks import classes_overlap, measure_ranking
from cutline.analysis.records import Evaluation, Settings, Table
from cutline.analysis.source import WHOLE, Group, Source, Tallied, View, own_scores
from cutline.counts.confusion import Confusion
from cutline.counts.rows import Rows
from cutline.counts.sample import prevalence_factor
from cutline.counts.scale import Scale
from cutline.counts.steps import Ranking
from cutline.counts.tally import Entries, Tally
from cutline.metrics import probabilities
from cutline.metrics.catalogue import needing
from cutline.metrics.ranking import RESCALED, ks
from cutline.metrics.record import METRICS, Metric
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.influence import Moments, Statistic, means, moments
from cutline.uncertainty.intervals import mean_estimates, ranking_estimates


@dataclass(frozen=True, eq=False)
class Measured:
    rows: int
    cells: Cells
    statistics: dict[str, Statistic] = field(default_factory=dict)
    clipped: float = 0
    bounds: Bounds = field(default_factory=dict)
    tally: Tally | None = None
    ranking: Ranking | None = None


def measure(
    tallied: Tallied, settings: Settings, *, in_full: bool, losses: Sequence[Metric] = probabilities.PER_ROW
) -> Measured:
    """Slices and classes are many, so they go without the costly fits that `in_full` adds.

    `losses` is PER_ROW, or its first few.
    """
    tally = tallied.tally
    cut = tally.scale.cut(1 if tally.scale.hard else settings.threshold)
    cells = Cells.of_tally(tally, tally.index(cut), settings.costs)
    statistics = {}
    if tally.sample.stakes is not None:
        mean, weight = means(tally.total(partial(_stakes_lost, cut)), tally.sample)[0], cells.counts.total
        by_unit = None if mean.by_unit is None else mean.by_unit * weight
        statistics["cost"] = Statistic(mean.value * weight, mean.variance * weight * weight, by_unit)
    if tally.scale.hard:
        return Measured(tallied.rows, cells, statistics)

    ranking, fit, clipped = tally.ranking(), None, 0.0
    statistics |= measure_ranking(tally, ranking, cells.rows, settings.max_fpr)
    if in_full:
        statistics["ks"] = Statistic(float(ks.function(ranking)))
    if settings.probabilities:
        sums = tallied.losses or (tally.total(calibration.loss_sums) if in_full else None)
        each = means(sums.moments if sums else tally.total(partial(calibration.loss_moments, losses)), tally.sample)
        statistics |= zip((record.name for record in losses), each, strict=False)
        if sums and in_full:
            clipped = sums.clipped
            fit = calibration.summary(tally, ranking, statistics["brier"].value, sums)
            statistics |= {record.name: Statistic(float(record.function(fit))) for record in probabilities.OF_THE_FIT}
            fits = calibration.logistic_fits(tally, tallied.total, overlap=classes_overlap(tally, ranking))
            statistics["calibration_slope"], statistics["calibration_intercept"] = fits
    bounds = hard_bounds(tally, ranking, settings.max_fpr, fit)
    return Measured(tallied.rows, cells, statistics, clipped, bounds, tally, ranking)


def _stakes_lost(cut: float, entries: Entries) -> Moments:
    wrong = entries.positive != (entries.scores >= cut)
    assert entries.sample.stakes is not None
    return moments((entries.sample.stakes * wrong)[None], entries.sample, entries.positive)


def decision_metrics(settings: Settings, *, priced: bool) -> list[Metric]:
    if not settings.decides:
        return []
    extra = [record for record in settings.extra if record.needs == "decisions" and not record.average]
    return [record for record in needing("decisions") if priced or record.name != "cost"] + extra


def estimates(groups: Sequence[Measured], settings: Settings) -> dict[str, Estimates]:
    """Every metric, over the groups."""
    cells, first = Cells.stack([group.cells for group in groups]), groups[0]
    priced = settings.costs is not None or "cost" in first.statistics
    records = decision_metrics(settings, priced=priced)
    return {record.name: cells.estimates(record, settings.confidence) for record in records} | score_estimates(
        groups, cells, settings
    )


def score_estimates(groups: Sequence[Measured], cells: Cells, settings: Settings) -> dict[str, Estimates]:
    found = {}
    for name in groups[0].statistics:
        value, variance = np.array([group.statistics[name][:2] for group in groups]).T
        if derived := {metric: line for metric, line in RESCALED.items() if line.statistic == name}:
            fragility = np.array([group.statistics[name].fragility for group in groups])
            own = ranking_estimates(name, value, variance, fragility, cells, settings.confidence)
            for metric, line in derived.items():
                rescaled = own.rescaled(partial(line.apply, max_fpr=settings.max_fpr))
                found[metric] = replace(rescaled, undefined=METRICS[metric].undefined)
        elif (record := METRICS[name]).no_interval:
            found[name] = Estimates(value, undefined=record.undefined, no_interval=record.no_interval)
        else:
            found[name] = mean_estimates(record, value, variance, cells, settings.confidence)
    if any(group.bounds for group in groups):
        for name, column in found.items():
            found[name] = replace(column, bounds=[group.bounds.get(name) for group in groups])
    return {name: found[name] for name in METRICS if name in found}


def _decisions(rows: Rows) -> Rows:
    return replace(rows, scores=None)


def measure_groups(source: Source, settings: Settings) -> dict[Group, Measured]:
    def work(group: Group, _: int, tallied: Tallied) -> Measured:
        measured = measure(tallied, settings, in_full=group is WHOLE)
        return replace(measured, ranking=None, tally=measured.tally if group is WHOLE else None)

    views: list[View] = [own_scores]
    if source.head.scores is not None and source.head.predicted is not None:
        views.append(_decisions)
    # Where both are given, the scores speak for the ranking and the model's own decisions for the rest.
    return {
        group: own if not rest else replace(own, cells=rest[0].cells, statistics=own.statistics | rest[0].statistics)
        for group, (own, *rest) in source.digest(views, work).items()
    }


def evaluate_binary(source: Source, settings: Settings, groups: dict[Group, Measured] | None = None) -> Evaluation:
    groups = groups or measure_groups(source, settings)
    whole, head = groups[WHOLE], source.head
    settings = replace(settings, given_decisions=head.predicted is not None)
    tables = {
        column: _slice_table([groups[column, name] for name in names], names, settings, ordered=ordered)
        for column, (names, ordered) in source.slices().items()
    }
    metrics = {name: column.only() for name, column in estimates([whole], settings).items()}
    if whole.tally is not None and not settings.probabilities and not head.scale.lower_is_positive:
        reason = f"the scores run from {whole.tally.score(0):.6g} to {whole.tally.score(-1):.6g}, outside 0 to 1"
        metrics |= {record.name: Estimate(np.nan, reason=reason) for record in needing("probabilities")}
    evaluation = Evaluation(
        "binary",
        whole.rows,
        settings,
        head.scale,
        metrics,
        whole.cells,
        head.classes[0],
        slices=tables,
        notes=head.notes,
        tally=whole.tally,
    )
    return replace(evaluation, findings=findings.of_binary(evaluation, whole.clipped))


def _slice_table(groups: list[Measured], names: list[str], settings: Settings, *, ordered: bool) -> Table:
    cells = Cells.stack([group.cells for group in groups])
    metrics = estimates(groups, settings)
    lead = "roc_auc" if "roc_auc" in metrics else "balanced_accuracy"
    rows, counts = np.array([group.rows for group in groups]), cells.counts if settings.decides else None
    return slices.slice_table(names, rows, counts, metrics, lead, cells, settings.confidence, ordered=ordered)


def evaluate_counts(counts: Confusion, settings: Settings) -> Evaluation:
    """From a ready confusion matrix."""
    own, squares = counts.cells, None
    if settings.prevalence is not None:
        factor = prevalence_factor(counts.positives, counts.negatives, settings.prevalence)
        own, squares = (own * np.array([1, factor, 1, factor]) ** power for power in (1, 2))
    cells = Cells(counts.recounted(own).priced(settings.costs), squares, stratified=squares is not None)
    metrics = {name: column.only() for name, column in estimates([Measured(0, cells)], settings).items()}
    rows = None if np.isnan(counts.total) else round(counts.total)
    evaluation = Evaluation("binary", rows, settings, Scale(hard=True), metrics, cells)
    return replace(evaluation, findings=findings.of_binary(evaluation, 0))

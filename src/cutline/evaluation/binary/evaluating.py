"""A binary evaluation: first each group's statistics and variances, then intervals for all groups at once."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, end_to_end
from cutline.counts.confusion import cell_codes
from cutline.counts.rows import Rows
from cutline.counts.steps import Ranking
from cutline.counts.tally import Entries, ScoreTally
from cutline.evaluation import slices
from cutline.evaluation.binary import calibration
from cutline.evaluation.binary.hard_bounds import Bounds, hard_bounds
from cutline.evaluation.binary.ranks import classes_overlap, measure_ranking
from cutline.evaluation.binary.unseen_errors import UnseenErrors
from cutline.evaluation.binary.within_bounds import WithinBounds, within_bounds
from cutline.evaluation.findings import of_binary as findings
from cutline.evaluation.findings.mixups import led_by_mixups, notes_of
from cutline.evaluation.records import BinaryEvaluation, GroupTable
from cutline.evaluation.reference_slices import with_references
from cutline.evaluation.settings import Settings
from cutline.evaluation.shared_clusters import Influences, in_stacks, slice_rows
from cutline.messages import message
from cutline.metrics import probabilities
from cutline.metrics.catalogue import lookup, needing
from cutline.metrics.decisions import defined_gradient
from cutline.metrics.over_classes import on_two_classes
from cutline.metrics.ranking import RESCALED, ks
from cutline.metrics.record import METRICS, Metric
from cutline.sources.source import WHOLE, Group, Source, Tallied, View, groups_of, own_scores
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.influence import Moments, Statistic, means, moments

_LOGISTIC_FITS = ("calibration_slope", "calibration_intercept")
RowValues = Callable[[Rows, slice], Array]
"""Gives a row of values for each of some statistics, over a stretch of the rows that were measured."""


@dataclass(frozen=True, eq=False)
class BinaryStatistics:
    """One group's or one stack's counts, and its statistics with their variances: all that intervals are made from."""

    rows: Any
    cells: Cells
    statistics: dict[str, Statistic] = field(default_factory=dict)
    clipped: float = 0
    bounds: Bounds = field(default_factory=dict)
    tally: ScoreTally | None = None
    ranking: Ranking | None = None
    extremes: tuple[Any, Any] = (0.0, 1.0)
    """The lowest and the highest probability."""
    tuned: dict[str, WithinBounds] = field(default_factory=dict)
    """The metrics that find their own threshold."""
    row_values: dict[tuple[str, ...], RowValues] = field(default_factory=dict)
    """By the names of some statistics, what gives each row's term or influence in them. Ranks need followed rows."""


def measure(
    tallied: Tallied,
    settings: Settings,
    *,
    in_full: bool,
    losses: Sequence[Metric] = probabilities.PER_ROW,
    wanted: Collection[str] = (),
) -> BinaryStatistics:
    """One group's counts and statistics. `in_full` adds the costly ones, which otherwise must be `wanted`.

    `losses` is PER_ROW, or its first few.
    """
    tally = tallied.tally
    cut = settings.cut(tally.scale)
    cells = Cells.at_cut(tally, cut, settings.costs)
    statistics, row_values = {}, dict[tuple[str, ...], RowValues]()
    if tally.sample.error_costs is not None:
        statistics["cost"] = _cost_by_row(tally, cut)
        in_all = partial(_lost, cut, tally.positives + tally.negatives)
        row_values[("cost",)] = partial(_of_rows, in_all, hard=tally.scale.hard)
    if tally.scale.hard:
        return BinaryStatistics(tallied.rows, cells, statistics, row_values=row_values)

    ranking, fit, clipped = tally.ranking(), None, 0.0
    of_ranking, by_row = measure_ranking(tally, ranking, cells, settings.max_fpr)
    statistics |= of_ranking
    if by_row is not None:
        row_values[tuple(of_ranking)] = partial(_stretch, by_row)
    if in_full or ks.name in wanted:
        statistics["ks"] = Statistic(float(ks.function(ranking)))
    if settings.probabilities:
        summarised = in_full or any(metric.name in wanted for metric in probabilities.OF_THE_FIT)
        sums = tallied.losses or (tally.total(calibration.loss_sums) if summarised else None)
        each = means(sums.moments if sums else tallied.total(partial(calibration.loss_moments, losses)), tally.sample)
        statistics |= zip((metric.name for metric in losses), each, strict=False)
        row_values[tuple(metric.name for metric in losses)] = partial(_of_rows, partial(calibration.losses, losses))
        if sums and summarised:
            clipped = sums.clipped
            fit = calibration.summary(tally, ranking, statistics["brier"].value, sums)
            statistics |= {metric.name: Statistic(float(metric.function(fit))) for metric in probabilities.OF_THE_FIT}
        if in_full or any(name in wanted for name in _LOGISTIC_FITS):
            fits = calibration.logistic_fits(tally, tallied.total, overlap=classes_overlap(tally, ranking))
            statistics |= zip(_LOGISTIC_FITS, (fits.slope, fits.intercept), strict=True)
            if fits.influences is not None:
                row_values[_LOGISTIC_FITS] = partial(_of_rows, fits.influences)
    bounds = hard_bounds(tally, ranking, settings.max_fpr, fit)
    lowest, highest = tally.scale.probabilities(tally.score_range)
    tuned = {metric.name: within_bounds(metric, tally, settings) for metric in settings.extra if metric.tuned}
    return BinaryStatistics(
        tallied.rows, cells, statistics, clipped, bounds, tally, ranking, (lowest, highest), tuned, row_values
    )


def _stretch(by_row: Array, _: Rows, part: slice) -> Array:
    return by_row[part].T


def _of_rows(work: Callable[[Entries], Array], rows: Rows, part: slice, *, hard: bool = False) -> Array:
    return work(rows.entries(part, hard=hard))


def _lost(cut: float, factor: Any, entries: Entries) -> Array:
    """What each entry's decision costs, times a factor of its group."""
    positive, scores, sample, _ = entries
    lost: Array = (positive != (scores >= cut))[None] * sample.error_costs * sample.by_entry(factor)
    return lost


def _cost_by_row(tally: ScoreTally, cut: float) -> Statistic:
    """The total cost of the errors. The amounts on all rows of a class tell how large the next one may be."""

    def sums(entries: Entries) -> tuple[Moments, Array]:
        positive, _, sample, _ = entries
        assert sample.error_costs is not None
        lost = moments(_lost(cut, np.ones(sample.shape), entries), sample, positive)
        amounts = np.array([sample.error_costs * positive, sample.error_costs * ~positive])
        weights = None if sample.weights is None else sample.weights / sample.magnitude
        return lost, np.array([sample.sums(amounts, weights), sample.sums(amounts * amounts, weights)])

    lost, amounts = tally.total(sums)
    mean, weight = means(lost, tally.sample)[0], tally.positives + tally.negatives
    with np.errstate(all="ignore"):
        first, second = amounts / (np.array([tally.positives, tally.negatives]) / tally.sample.magnitude)
    by_unit = None if mean.by_unit is None else mean.by_unit * tally.sample.of_units.by_entry(weight)
    variance = mean.variance * weight * weight
    return Statistic(mean.value * weight, variance, by_unit, error_sizes=tuple(first), mean_squares=tuple(second))


def decision_metrics(settings: Settings, *, priced: bool, valued: bool = False) -> list[Metric]:
    """The metrics of the four counts that these settings call for."""
    if not settings.decides:
        return []
    extra = [
        metric for metric in map(on_two_classes, settings.extra) if metric.needs == "decisions" and not metric.average
    ]
    return [metric for metric in needing("decisions") if metric.can_be_had(priced=priced, valued=valued)] + extra


def estimates(groups: Sequence[BinaryStatistics], settings: Settings) -> dict[str, Estimates]:
    """Every metric, over the groups."""
    cells, first = Cells.stack([group.cells for group in groups]), groups[0]
    priced = settings.costs is not None or "cost" in first.statistics
    metrics = decision_metrics(settings, priced=priced, valued=cells.by_value is not None)
    return cells.estimates_of(metrics, settings.confidence) | score_estimates(groups, cells, settings)


def unseen_errors(groups: Sequence[BinaryStatistics], cells: Cells, settings: Settings) -> UnseenErrors:
    stacked = {name: Statistic.stack([group.statistics[name] for group in groups]) for name in groups[0].statistics}
    shapes = [np.shape(group.rows) for group in groups]
    extremes = [end_to_end(side, shapes) for side in zip(*(group.extremes for group in groups), strict=True)]
    return UnseenErrors(stacked, cells, np.array(extremes), settings.max_fpr)


def score_estimates(groups: Sequence[BinaryStatistics], cells: Cells, settings: Settings) -> dict[str, Estimates]:
    """The metrics that come from statistics rather than from the four counts."""
    unseen, columns = unseen_errors(groups, cells, settings), {}
    for name, statistic in unseen.statistics.items():
        if (record := METRICS.get(name)) and record.no_interval:
            columns[name] = Estimates(statistic.value, undefined=record.undefined, no_interval=record.no_interval)
            continue
        columns[name] = column = unseen.estimates(name, settings.confidence)
        for metric, line in RESCALED.items():
            if line.statistic == name:
                columns[metric] = column.rescaled(partial(line.apply, max_fpr=settings.max_fpr))
    if any(group.bounds for group in groups):
        for name, column in columns.items():
            columns[name] = replace(column, bounds=[group.bounds.get(name) for group in groups])
    tuned = {name: Estimates.stack([group.tuned[name].estimate for group in groups]) for name in groups[0].tuned}
    return {name: columns[name] for name in METRICS if name in columns} | tuned


def _decisions(rows: Rows) -> Rows:
    return replace(rows, scores=None)


def measure_groups(source: Source, settings: Settings) -> dict[Group, BinaryStatistics]:
    """The statistics of the whole and of each slice."""

    def work(group: Group, _: int, tallied: Tallied) -> BinaryStatistics:
        measured = measure(tallied, settings, in_full=group is WHOLE, wanted=settings.shown)
        return replace(measured, ranking=None, tally=measured.tally if group is WHOLE or measured.tuned else None)

    views: list[View] = [own_scores]
    if source.head.scores is not None and source.head.predicted is not None:
        views.append(_decisions)
    # Where both are given, the scores speak for the ranking and the model's own decisions for the rest.
    return {
        group: of_scores
        if not rest
        else replace(
            of_scores,
            cells=rest[0].cells,
            statistics=of_scores.statistics | rest[0].statistics,
            row_values=of_scores.row_values | rest[0].row_values,
        )
        for group, (of_scores, *rest) in source.digest(views, work).items()
    }


def evaluate_binary(
    source: Source, settings: Settings, groups: dict[Group, BinaryStatistics] | None = None
) -> BinaryEvaluation:
    """Evaluates a binary task, from the `groups` if they are already measured."""
    if groups is None:
        source = in_stacks(source, settings)
        groups = measure_groups(source, settings)
    whole, head = groups[WHOLE], source.head
    tables = {
        column: _slice_table(groups, column, names, settings, ordered=ordered)
        for column, (names, ordered) in source.slices().items()
    }
    tables = with_references(tables, source, settings, partial(_influences, source, groups, settings))
    metrics = {name: column.only() for name, column in estimates([whole], settings).items()}
    if whole.tally is not None and not settings.probabilities and not head.scale.lower_is_positive:
        reason = message(
            "the scores run from {lowest:.6g} to {highest:.6g}, outside 0 to 1",
            lowest=whole.tally.score(0),
            highest=whole.tally.score(-1),
        )
        reason = message("the scores are not probabilities") if head.scale.units else reason
        metrics |= {metric.name: Estimate(np.nan, reason=reason) for metric in needing("probabilities")}
    evaluation = BinaryEvaluation(
        rows=whole.rows,
        settings=settings,
        scale=head.scale,
        metrics=metrics,
        cells=whole.cells,
        positive=head.classes[0],
        slices=tables,
        notes=notes_of(head),
        tally=whole.tally,
        metric_thresholds={
            name: each.threshold for name, each in whole.tuned.items() if not np.isnan(each.estimate.value)
        },
    )
    unseen = unseen_errors([whole], Cells.stack([whole.cells]), settings)
    return replace(
        evaluation, findings=led_by_mixups(findings.of_binary(evaluation, whole.clipped, unseen), evaluation, head)
    )


def _slice_table(
    measured: dict[Group, BinaryStatistics], column: str, names: list[str], settings: Settings, *, ordered: bool
) -> GroupTable:
    members, places = groups_of(column, names, measured)
    groups = [measured[group] for group in members]
    cells = Cells.stack([group.cells for group in groups]).take(places)
    metrics = {name: each.take(places) for name, each in estimates(groups, settings).items()}
    lead = "roc_auc" if "roc_auc" in metrics else "balanced_accuracy"
    rows, counts = np.hstack([group.rows for group in groups])[places], cells.counts if settings.decides else None
    table = slices.slice_table(names, rows, counts, metrics, lead, cells, settings.confidence, ordered=ordered)
    return replace(
        table, positives=cells.counts.positives, base_rate=cells.estimates(slices.BASE_RATE, settings.confidence)
    )


def _influences(source: Source, groups: dict[Group, BinaryStatistics], settings: Settings, group: Group) -> Influences:
    """Each cluster's influence on one slice's metrics."""
    measured, rows = groups[group], slice_rows(source, group)
    by_unit = {name: each.by_unit for name, each in measured.statistics.items()}
    by_unit |= {name: by_unit.get(line.statistic) for name, line in RESCALED.items()}
    by_unit |= {name: each.by_unit for name, each in measured.tuned.items()}
    if settings.rule is not None and (sample := rows.sample).units is not None:
        codes = 4 * sample.units + cell_codes(rows.truth, settings.rule.decide(rows))
        totals = np.bincount(codes, sample.weights, 4 * sample.unit_count).reshape(-1, 4)
        for metric in decision_metrics(settings, priced=False):
            by_unit[metric.name] = totals @ measured.cells.centred(defined_gradient(metric, measured.cells.counts))
    return {name: values for name, values in by_unit.items() if values is not None and lookup(name)}

"""One named metric and its bootstrap, each kind by its quickest route."""

from dataclasses import replace
from functools import partial

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.evaluation.any_task import decided_by
from cutline.evaluation.binary import calibration
from cutline.evaluation.binary.evaluating import measure, score_estimates
from cutline.evaluation.binary.within_bounds import best_start
from cutline.evaluation.classes.class_counts import decided
from cutline.evaluation.classes.class_fit import fit_classes
from cutline.evaluation.classes.class_ranks import averaged_ranking, top_label_ece
from cutline.evaluation.classes.class_views import top_label_view
from cutline.evaluation.classes.estimating import evaluate_classes
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, message, task_name
from cutline.metrics.catalogue import AVERAGED_RANKING, find
from cutline.metrics.over_classes import LABEL_RANKING, average, on_two_classes
from cutline.metrics.probabilities import PER_ROW
from cutline.metrics.ranking import ks
from cutline.metrics.record import Metric
from cutline.request.metric_values import goal_of
from cutline.sources.memory import InMemory
from cutline.sources.source import WHOLE, Tallied
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.influence import means
from cutline.uncertainty.resampling import (
    inflated_estimate,
    resample_counts,
    resample_steps,
    resampled,
    resampled_estimate,
    resampled_tallies,
)


def _of_tally(metric: Metric, settings: Settings, tally: ScoreTally) -> float:
    if metric.tuned:
        return best_start(goal_of(metric), tally, settings.costs)[1]
    if metric.needs == "decisions":
        return float(metric.of(tally.counts_at(tally.index(settings.cut(tally.scale))).priced(settings.costs)))
    if metric.needs == "ranking":
        return float(metric.function(tally.passing_ranking(), settings.max_fpr))
    if metric in PER_ROW:
        return float(means(tally.total(partial(calibration.loss_moments, [metric])), tally.sample)[0].value)
    return float(measure(Tallied(tally, 0, tally.total), settings, in_full=True).statistics[metric.name].value)


def _of_classes(metric: Metric, settings: Settings, rows: Rows) -> float:
    if metric.average and metric.base in AVERAGED_RANKING and rows.scores is not None:
        return averaged_ranking(rows, find(metric.base), metric.average)
    source = decided_by(InMemory(rows), settings)
    rows = source.head
    if metric.name == "ece" and rows.top_scores is not None:
        return float(source.digest([top_label_view], lambda *parts: top_label_ece(parts[-1]))[WHOLE][0])
    with_ranks = metric.needs == "ranking" or metric.name in ("roc_auc_hand_till", "ece")
    settings = settings.with_rule(None) if metric.shortlist and rows.scores is not None else settings
    fit = fit_classes(source, settings, with_ranks=with_ranks)[WHOLE]
    if metric.name == "balanced_accuracy" and fit.multiclass:
        metric = find("recall_macro")
    if metric.average and metric.base in [base.name for base in fit.bases]:
        return float(average(find(metric.base or ""), fit.totals.cells.counts, metric.average))
    if metric.name in ("accuracy", "hamming_loss", "subset_accuracy", "cost") and settings.decides:
        rows = decided(rows, settings.rule).rows
        values = fit.decision_means(rows)
    elif metric.needs == "probabilities" or metric in LABEL_RANKING or metric.shortlist:
        values = replace(fit, ranks=None).score_values(rows)
    else:
        values = {}
    if metric.name in values:
        return float(np.average(values[metric.name], weights=rows.sample.weights))
    if metric.name not in fit.unaveraged_values:
        raise InputError(
            message(
                "this {task} task has no metric {name}. cl.evaluate shows those that it has.",
                task=task_name(rows.task),
                name=metric.name,
            )
        )
    return float(fit.unaveraged_values[metric.name])


def _tally_for(source: InMemory, metric: Metric, settings: Settings) -> ScoreTally:
    rows = source.head
    lacking = settings.lacking_for(metric, scored=rows.scores is not None, priced=settings.is_priced(rows.sample))
    if metric.needs_classes or lacking:
        what = message("several classes") if metric.needs_classes else lacking
        raise InputError(message("{metric} needs {what}.", metric=metric.name, what=what))
    return rows.decision_tally() if metric.needs == "decisions" and rows.predicted is not None else source.whole_tally


def metric_value(source: InMemory, metric: Metric, settings: Settings) -> float:
    """One metric with no interval."""
    if source.head.task == "binary":
        metric = on_two_classes(metric)
        return _of_tally(
            settings.at_threshold(metric, source.head.scale), settings, _tally_for(source, metric, settings)
        )
    return _of_classes(metric, settings, source.groups[WHOLE])


def resampled_metric(source: InMemory, metric: Metric, settings: Settings, resamples: int) -> Estimate:
    """One metric with its bootstrap interval."""
    rows, value = source.head, metric_value(source, metric, settings)
    if rows.task == "binary":
        metric = on_two_classes(metric)
        tally, metric = _tally_for(source, metric, settings), settings.at_threshold(metric, rows.scale)
        values = _resampled_binary(tally, metric, settings, resamples)
        analytic, cells = _analytic_estimate(tally, metric, settings)
    else:
        rows = source.groups[WHOLE]
        drawn = resampled(rows.sample, len(rows), None, resamples, settings.seed)
        values = np.array(
            [_of_classes(metric, settings, replace(rows.subset(kept), sample=sample)) for kept, sample in drawn]
        )
        evaluation = evaluate_classes(decided_by(source, settings), settings)
        analytic, cells = evaluation.metrics[metric.name], evaluation.cells
    if not metric.no_interval or metric.average:
        return resampled_estimate(replace(analytic, value=value), values, settings.confidence, metric)
    with np.errstate(all="ignore"):
        shares = cells.unseen_shares(0)
        if metric.needs == "ranking":
            shares = shares * cells.counts.total / np.array([cells.counts.positives, cells.counts.negatives])
    return inflated_estimate(value, values, float(shares.max()), settings.confidence, metric)


def _analytic_estimate(tally: ScoreTally, metric: Metric, settings: Settings) -> tuple[Estimate, Cells]:
    """The metric as `evaluate` gives it, with no more work than it needs."""
    if metric.needs == "decisions" and (not metric.needs_costs or tally.sample.error_costs is None):
        cut = settings.cut(tally.scale)
        cells = Cells.of_tally(tally, tally.index(cut), settings.costs)
        return cells.estimates(metric, settings.confidence).only(), cells
    settings = replace(settings, probabilities=metric.needs == "probabilities")
    measured = measure(Tallied(tally, 0, tally.total), settings, in_full=settings.probabilities or metric is ks)
    cells = Cells.stack([measured.cells])
    return score_estimates([measured], cells, settings)[metric.name].only(), measured.cells


def _resampled_binary(tally: ScoreTally, metric: Metric, settings: Settings, resamples: int) -> Array:
    alike = tally.sample.row_weights is None and tally.sample.units is None and tally.sample.error_costs is None
    if alike and metric.needs == "decisions":
        counts = tally.counts_at(tally.index(settings.cut(tally.scale))).priced(settings.costs)
        return np.asarray(metric.of(resample_counts(counts, resamples, settings.seed)))
    if alike and metric.needs == "ranking" and not metric.tuned:
        steps = tally.passing_ranking().whole()
        # Precision changes along a straight rise of the ROC curve; the other ranking metrics see only its corners.
        steps = steps if metric.name == "average_precision" else steps.corners()
        return resample_steps(steps, partial(metric.function, max_fpr=settings.max_fpr), resamples, settings.seed)
    return np.array(
        [_of_tally(metric, settings, drawn) for drawn in resampled_tallies(tally, resamples, settings.seed)]
    )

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
from cutline.evaluation.classes.class_counts import decided
from cutline.evaluation.classes.class_fit import fit_classes
from cutline.evaluation.classes.estimating import evaluate_classes
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, message
from cutline.metrics.catalogue import find
from cutline.metrics.over_classes import LABEL_RANKING, average
from cutline.metrics.probabilities import PER_ROW
from cutline.metrics.ranking import ks
from cutline.metrics.record import Metric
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


def _of_tally(record: Metric, settings: Settings, tally: ScoreTally) -> float:
    if record.needs == "decisions":
        return float(record.of(tally.counts_at(tally.index(settings.cut(tally.scale))).priced(settings.costs)))
    if record.needs == "ranking":
        return float(record.function(tally.passing_ranking(), settings.max_fpr))
    if record in PER_ROW:
        return float(means(tally.total(partial(calibration.loss_moments, [record])), tally.sample)[0].value)
    return float(measure(Tallied(tally, 0, tally.total), settings, in_full=True).statistics[record.name].value)


def _of_classes(record: Metric, settings: Settings, rows: Rows) -> float:
    source = decided_by(InMemory(rows), settings)
    rows = source.head
    with_ranks = record.needs == "ranking" or record.name in ("roc_auc_hand_till", "ece")
    settings = settings.with_rule(None) if record.name.startswith("top_") and rows.scores is not None else settings
    fit = fit_classes(source, settings, with_ranks=with_ranks)[WHOLE]
    if record.name == "balanced_accuracy" and fit.multiclass:
        record = find("recall_macro")
    if record.average and record.base in [base.name for base in fit.bases]:
        return float(average(find(record.base or ""), fit.counted.cells.counts, record.average))
    if record.name in ("accuracy", "hamming_loss", "subset_accuracy", "cost") and settings.decides:
        rows = decided(rows, settings.rule).rows
        values = fit.decision_means(rows)
    elif record.needs == "probabilities" or record in LABEL_RANKING or record.name.startswith("top_"):
        values = replace(fit, ranks=None).score_values(rows)
    else:
        values = {}
    if record.name in values:
        return float(np.average(values[record.name], weights=rows.sample.weights))
    if record.name not in fit.unaveraged_values:
        raise InputError(
            message(
                "this {task} task has no metric {name}. cl.evaluate shows those that it has.",
                task=rows.task,
                name=record.name,
            )
        )
    return fit.unaveraged_values[record.name]


def _tally_for(source: InMemory, record: Metric, settings: Settings) -> ScoreTally:
    rows = source.head
    lacking = settings.lacking_for(record, scored=rows.scores is not None, priced=settings.is_priced(rows.sample))
    if record.needs_classes or lacking:
        what = message("several classes") if record.needs_classes else lacking
        raise InputError(message("{metric} needs {what}.", metric=record.name, what=what))
    return rows.decision_tally() if record.needs == "decisions" and rows.predicted is not None else source.whole_tally


def metric_value(source: InMemory, record: Metric, settings: Settings) -> float:
    """One metric with no interval."""
    if source.head.task == "binary":
        return _of_tally(record, settings, _tally_for(source, record, settings))
    return _of_classes(record, settings, source.groups[WHOLE])


def resampled_metric(source: InMemory, record: Metric, settings: Settings, resamples: int) -> Estimate:
    """One metric with its bootstrap interval."""
    rows, value = source.head, metric_value(source, record, settings)
    if rows.task == "binary":
        tally = _tally_for(source, record, settings)
        values = _resampled_binary(tally, record, settings, resamples)
        own, cells = _own_estimate(tally, record, settings)
    else:
        rows = source.groups[WHOLE]
        drawn = resampled(rows.sample, len(rows), None, resamples, settings.seed)
        values = np.array(
            [_of_classes(record, settings, replace(rows.subset(kept), sample=sample)) for kept, sample in drawn]
        )
        evaluation = evaluate_classes(decided_by(source, settings), settings)
        own, cells = evaluation.metrics[record.name], evaluation.cells
    if not record.no_interval or record.average:
        return resampled_estimate(replace(own, value=value), values, settings.confidence, record)
    with np.errstate(all="ignore"):
        shares = cells.unseen_shares(0)
        if record.needs == "ranking":
            shares = shares * cells.counts.total / np.array([cells.counts.positives, cells.counts.negatives])
    return inflated_estimate(value, values, float(shares.max()), settings.confidence, record)


def _own_estimate(tally: ScoreTally, record: Metric, settings: Settings) -> tuple[Estimate, Cells]:
    """The metric as `evaluate` gives it, with no more work than it needs."""
    if record.needs == "decisions" and (not record.needs_costs or tally.sample.error_costs is None):
        cut = settings.cut(tally.scale)
        cells = Cells.of_tally(tally, tally.index(cut), settings.costs)
        return cells.estimates(record, settings.confidence).only(), cells
    settings = replace(settings, probabilities=record.needs == "probabilities")
    measured = measure(Tallied(tally, 0, tally.total), settings, in_full=settings.probabilities or record is ks)
    cells = Cells.stack([measured.cells])
    return score_estimates([measured], cells, settings)[record.name].only(), measured.cells


def _resampled_binary(tally: ScoreTally, record: Metric, settings: Settings, resamples: int) -> Array:
    alike = tally.sample.row_weights is None and tally.sample.units is None and tally.sample.error_costs is None
    if alike and record.needs == "decisions":
        counts = tally.counts_at(tally.index(settings.cut(tally.scale))).priced(settings.costs)
        return np.asarray(record.of(resample_counts(counts, resamples, settings.seed)))
    if alike and record.needs == "ranking":
        steps = tally.passing_ranking().whole()
        # Precision changes along a straight rise of the ROC curve; the other ranking metrics see only its corners.
        steps = steps if record.name == "average_precision" else steps.corners()
        return resample_steps(steps, partial(record.function, max_fpr=settings.max_fpr), resamples, settings.seed)
    return np.array(
        [_of_tally(record, settings, drawn) for drawn in resampled_tallies(tally, resamples, settings.seed)]
    )

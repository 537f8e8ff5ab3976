"""One named metric and its bootstrap, each kind by its quickest route."""

from dataclasses import replace
from functools import partial

import numpy as np

from cutline.analysis import calibration
from cutline.analysis.binary import measure, score_estimates
from cutline.analysis.class_counts import decided
from cutline.analysis.class_fit import fit_classes
from cutline.analysis.multi import evaluate_multi
from cutline.analysis.records import Settings
from cutline.analysis.source import WHOLE, InMemory, Tallied
from cutline.counts.arrays import Array
from cutline.counts.rows import Rows
from cutline.counts.tally import Tally
from cutline.errors import InputError, option
from cutline.metrics.catalogue import find
from cutline.metrics.classes import LABEL_RANKING, average
from cutline.metrics.decisions import compute
from cutline.metrics.probabilities import PER_ROW
from cutline.metrics.ranking import ks
from cutline.metrics.record import Metric
from cutline.uncertainty.bootstrap import (
    inflated_estimate,
    resample_counts,
    resample_steps,
    resampled,
    resampled_estimate,
    resampled_tallies,
)
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.influence import means


def _of_tally(record: Metric, settings: Settings, tally: Tally) -> float:
    if record.needs == "decisions":
        return float(compute(record, tally.at(1 if tally.scale.hard else settings.threshold).priced(settings.costs)))
    if record.needs == "ranking":
        return float(record.function(tally.passing_ranking(), settings.max_fpr))
    if record in PER_ROW:
        return float(means(tally.total(partial(calibration.loss_moments, [record])), tally.sample)[0].value)
    return float(measure(Tallied(tally, 0, tally.total), settings, in_full=True).statistics[record.name].value)


def _of_classes(record: Metric, settings: Settings, rows: Rows) -> float:
    source = InMemory(rows)
    with_ranks = record.needs == "ranking" or record.name in ("roc_auc_hand_till", "ece")
    settings = (
        replace(settings, decides=False) if record.name.startswith("top_") and rows.scores is not None else settings
    )
    fit = fit_classes(source, settings, with_ranks=with_ranks)[WHOLE]
    if record.name == "balanced_accuracy" and fit.multiclass:
        record = find("recall_macro")
    if record.average and record.base in [base.name for base in fit.bases]:
        return float(average(find(record.base or ""), fit.counted.cells.counts, record.average))
    if record.name in ("accuracy", "hamming_loss", "subset_accuracy", "cost") and settings.decides:
        rows = decided(rows, settings).rows
        values = fit.decision_means(rows)
    elif record.needs == "probabilities" or record in LABEL_RANKING or record.name.startswith("top_"):
        values = replace(fit, ranks=None).score_values(rows)
    else:
        values = {}
    if record.name in values:
        return float(np.average(values[record.name], weights=rows.sample.weights))
    if record.name not in fit.unaveraged_values:
        raise InputError(f"this {rows.task} task has no metric {record.name}. cl.evaluate shows those that it has.")
    return fit.unaveraged_values[record.name]


def _lacking(record: Metric, rows: Rows, settings: Settings) -> str | None:
    if record.average or record.needs in ("classes", "labels"):
        return "several classes"
    if record.needs == "decisions":
        unpriced = record.name == "cost" and settings.costs is None and rows.costs is None
        return option("threshold") if not settings.decides else "costs" if unpriced else None
    if record.needs == "probabilities":
        return None if settings.probabilities else "probabilities"
    return (
        "scores"
        if rows.scores is None
        else option("max_fpr")
        if record.name.startswith("partial") and not settings.max_fpr
        else None
    )


def _tally_for(source: InMemory, record: Metric, settings: Settings) -> Tally:
    rows = source.head
    if lacking := _lacking(record, rows, settings):
        raise InputError(f"{record.name} needs {lacking}.")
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
        evaluation = evaluate_multi(source, settings)
        own, cells = evaluation.metrics[record.name], evaluation.cells
    if not record.no_interval or record.average:
        return resampled_estimate(replace(own, value=value), values, settings.confidence, record)
    with np.errstate(all="ignore"):
        shares = cells.unseen_shares(0)
        if record.needs == "ranking":
            shares = shares * cells.counts.total / np.array([cells.counts.positives, cells.counts.negatives])
    return inflated_estimate(value, values, float(shares.max()), settings.confidence, record)


def _own_estimate(tally: Tally, record: Metric, settings: Settings) -> tuple[Estimate, Cells]:
    """The metric as `evaluate` gives it, with no more work than it needs."""
    if record.needs == "decisions" and (record.name != "cost" or tally.sample.stakes is None):
        cut = tally.scale.cut(1 if tally.scale.hard else settings.threshold)
        cells = Cells.of_tally(tally, tally.index(cut), settings.costs)
        return cells.estimates(record, settings.confidence).only(), cells
    settings = replace(settings, probabilities=record.needs == "probabilities")
    measured = measure(Tallied(tally, 0, tally.total), settings, in_full=settings.probabilities or record is ks)
    cells = Cells.stack([measured.cells])
    return score_estimates([measured], cells, settings)[record.name].only(), measured.cells


def _resampled_binary(tally: Tally, record: Metric, settings: Settings, resamples: int) -> Array:
    alike = tally.sample.heft is None and tally.sample.units is None and tally.sample.stakes is None
    if alike and record.needs == "decisions":
        counts = tally.at(1 if tally.scale.hard else settings.threshold).priced(settings.costs)
        return np.asarray(compute(record, resample_counts(counts, resamples, settings.seed)))
    if alike and record.needs == "ranking":
        steps = tally.passing_ranking().whole()
        # Precision changes along a straight rise of the ROC curve; the other ranking metrics see only its corners.
        steps = steps if record.name == "average_precision" else steps.corners()
        return resample_steps(steps, partial(record.function, max_fpr=settings.max_fpr), resamples, settings.seed)
    return np.array(
        [_of_tally(record, settings, drawn) for drawn in resampled_tallies(tally, resamples, settings.seed)]
    )

"""A multiclass or multilabel evaluation, from each class's counts and ranks."""

from dataclasses import replace
from functools import lru_cache, partial
from math import nan

import numpy as np

from cutline.counts.arrays import Array, sum_in_parallel
from cutline.counts.rows import Rows
from cutline.evaluation import slices
from cutline.evaluation.binary.evaluating import score_estimates, unseen_errors
from cutline.evaluation.classes.class_fit import CLIPPED, ClassFit, class_bases, fit_classes, named_means, statistics_of
from cutline.evaluation.classes.class_ranks import top_label_ece
from cutline.evaluation.classes.class_unseen import unseen_by_metric
from cutline.evaluation.classes.class_views import FIRST_CLASS_VIEW, top_label_view, views_of
from cutline.evaluation.findings import of_classes as class_findings
from cutline.evaluation.findings.mixups import led_by_mixups, notes_of
from cutline.evaluation.records import ClassEvaluation
from cutline.evaluation.reference_slices import with_references
from cutline.evaluation.settings import Settings
from cutline.evaluation.shared_clusters import Influences, in_stacks, slice_rows
from cutline.messages import counted, listed, message
from cutline.metrics.catalogue import find
from cutline.metrics.record import METRICS
from cutline.sources.memory import batches
from cutline.sources.source import WHOLE, Group, Source, Tallied, groups_of
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.influence import Moments, Statistic, moments
from cutline.uncertainty.intervals import many_mean_estimates, share_estimates

# Past this many classes the table keeps only the leading metrics, or it would far outweigh the data.
_MOST_CLASSES_IN_FULL = 10_000
_LEADING = ("precision", "recall", "f1")
_ACCURACY_BY_OTHER_NAMES = ("precision_micro", "recall_micro", "f1_micro", "recall_weighted")


def _by_class(fit: ClassFit) -> dict[str, Estimates]:
    """Each class's metrics against the rest."""
    settings, cells = fit.settings, fit.totals.cells
    bases = [
        base for base in class_bases(settings) if len(cells.counts.tp) <= _MOST_CLASSES_IN_FULL or base.name in _LEADING
    ]
    per_class = cells.estimates_of(bases, settings.confidence)
    return per_class if fit.ranks is None else per_class | score_estimates(fit.ranks.per_class, cells, settings)


def _overall(fit: ClassFit, statistics: dict[str, Statistic], head: Rows) -> dict[str, Estimates]:
    """The metrics over all classes, of one group or of each slice of a stack."""
    confidence, whole, unseen = fit.settings.confidence, fit.totals.whole, unseen_by_metric(fit, statistics)
    overall, of_means = {}, []
    for name, (value, variance, *_) in statistics.items():
        if name == CLIPPED:
            continue
        if (metric := find(name)).no_interval:
            overall[name] = Estimates(value, undefined=metric.undefined, no_interval=metric.no_interval)
        elif metric.share_of_rows or (fit.multiclass and name in _ACCURACY_BY_OTHER_NAMES):
            overall[name] = share_estimates(metric, value, variance, whole, confidence)
        else:
            of_means.append((metric, value, variance, unseen[name]))
    overall |= zip(
        (metric.name for metric, *_ in of_means), many_mean_estimates(of_means, whole, confidence), strict=True
    )
    if fit.multiclass and fit.settings.decides:
        overall["balanced_accuracy"] = overall["recall_macro"]
    if fit.multiclass and fit.ranks is not None and not fit.distributions:
        reason = head.unnormalised or message("the scores are not probabilities")
        nothing = Estimates(np.full(np.shape(whole.counts.tp), nan), undefined=reason)
        overall |= dict.fromkeys(("brier", "log_loss", "ece"), nothing)
    for name, bounds in (fit.ranks.bounds if fit.ranks else {}).items():
        overall[name] = replace(overall[name], bounds=[bounds])
    return dict(sorted(overall.items(), key=lambda item: _place(item[0])))


@lru_cache(1024)
def _place(name: str) -> tuple[int, str]:
    """A key that sorts metrics as the catalogue lists them, with each top-k accuracy in order of k."""
    metric = find(name)
    if metric.shortlist:
        return list(METRICS).index("top_k_accuracy"), name.zfill(20)
    stem = metric.base or name
    return list(METRICS).index(stem if stem in METRICS else "f1"), name


def lead_metric(metrics: dict[str, Estimate]) -> str:
    """What tells one slice or model from another, with no regard to the classes' sizes."""
    return next(name for name in ("roc_auc_macro", "recall_macro") if name in metrics)


def _notes_on_averages(fit: ClassFit, names: list[str]) -> tuple[str, ...]:
    counts = fit.totals.cells.counts
    notes: list[str] = []

    def those(mask: Array) -> str:
        return listed([names[index] for index in mask.nonzero()[0].tolist()])

    flagged = counts.tp + counts.fp
    if (absent := (counts.positives == 0) & (flagged == 0)).any():
        notes.append(
            message(
                "The averages leave out {names}: those classes are never true and never predicted.", names=those(absent)
            )
            if fit.multiclass
            else message(
                "The averages leave out {names}: those labels are never true and never predicted.", names=those(absent)
            )
        )
    if (unseen := (counts.positives == 0) & (flagged > 0)).any():
        notes.append(
            message(
                "No row is truly {names}, so the averages of recall and of the rankings leave that out.",
                names=those(unseen),
            )
        )
    if (unused := (counts.positives > 0) & (flagged == 0)).any():
        notes.append(
            message("No row is predicted as {names}. That counts as precision 0 in the averages.", names=those(unused))
        )
    return tuple(notes)


def _notes_on_ties(fit: ClassFit) -> list[str]:
    if not fit.totals.tied_rows:
        return []
    rows = counted(fit.totals.tied_rows, "row")
    return [message("In {rows} the top score is tied. The tied classes share each such row equally.", rows=rows)]


def _as_tallied(_: Group, __: int, tallied: Tallied) -> Tallied:
    return tallied


def _influences(source: Source, fits: dict[Group, ClassFit], group: Group) -> Influences:
    """Each cluster's influence on one slice's metrics."""
    rows, fit = slice_rows(source, group), fits[group]

    def of_batch(part: slice) -> dict[tuple[str, ...], Moments]:
        values = fit.row_values(rows.subset(part))
        return {tuple(values): moments(np.array([*values.values()], np.float64), rows.sample.take(part))}

    each = named_means(sum_in_parallel(of_batch, batches(rows)), rows)
    if fit.multiclass and "recall_macro" in each:
        each["balanced_accuracy"] = each["recall_macro"]
    return {name: mean.by_unit for name, mean in each.items() if mean.by_unit is not None and name != CLIPPED}


def evaluate_classes(source: Source, settings: Settings, fits: dict[Group, ClassFit] | None = None) -> ClassEvaluation:
    """Evaluates a multiclass or multilabel task, from the `fits` if they are already made."""
    if fits is None:
        source = in_stacks(source, settings)
        fits = fit_classes(source, settings)
    head = source.head
    statistics, fit = statistics_of(source, fits), fits[WHOLE]
    top_label = source.digest([top_label_view], _as_tallied) if head.top_scores is not None else {}
    for group, (tallied,) in top_label.items():
        statistics[group]["ece"] = Statistic(top_label_ece(tallied))
    top_tally = top_label[WHOLE][0].tally if top_label else None
    overall = source.for_each_group(lambda group: _overall(fits[group], statistics[group], head))
    metrics = dict(zip(overall[WHOLE], Estimates.joined(list(overall[WHOLE].values())).each(), strict=True))
    names = [str(name) for name in head.classes]

    tables = {}
    for column, (slice_names, ordered) in source.slices().items():
        groups, places = groups_of(column, slice_names, fits)
        columns = {name: Estimates.joined([overall[group][name] for group in groups]).take(places) for name in metrics}
        sizes = Cells.stack([fits[group].totals.whole for group in groups]).take(places)
        rows = np.hstack([fits[group].totals.rows for group in groups])[places]
        # A slice can be judged once its classes have a few rows each.
        tables[column] = slices.slice_table(
            slice_names,
            rows,
            None,
            columns,
            lead_metric(metrics),
            sizes,
            settings.confidence,
            ordered=ordered,
            sizes=sizes.units[0] / min(len(names), 10),
        )

    on_averages = _notes_on_averages(fit, names)
    evaluation = ClassEvaluation(
        task=head.task,
        rows=fit.totals.rows,
        settings=settings,
        scale=head.scale,
        metrics=metrics,
        cells=fit.totals.whole,
        classes=class_findings.class_table(names, fit.totals.cells, _by_class(fit), metrics, settings),
        matrix=fit.totals.pairs.matrix(len(names)) if fit.totals.pairs else None,
        slices=with_references(tables, source, settings, partial(_influences, source, fits)),
        notes=(*notes_of(head), *on_averages, *_notes_on_ties(fit)),
        notes_on_averages=on_averages,
        tally=fit.ranks.tally if fit.ranks else top_tally,
        class_tally=source.revisit(views_of(head, settings), FIRST_CLASS_VIEW) if fit.ranks else None,
    )
    clipped = statistics[WHOLE].get(CLIPPED, Statistic(0)).value * fit.totals.rows
    unseen = unseen_errors(fit.ranks.per_class, fit.totals.cells, settings) if fit.ranks else None
    return replace(
        evaluation,
        findings=led_by_mixups(class_findings.of_classes(evaluation, source, clipped, unseen), evaluation, head),
    )

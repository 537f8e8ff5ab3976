"""An evaluation from ready confusion counts, with no rows behind them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutline.counts.confusion import ConfusionCounts
from cutline.counts.sample import class_factors
from cutline.counts.scale import Scale
from cutline.evaluation.binary.evaluating import BinaryStatistics, estimates
from cutline.evaluation.classes.class_fit import class_bases
from cutline.evaluation.findings.of_binary import of_binary
from cutline.evaluation.findings.of_classes import class_table
from cutline.evaluation.records import BinaryEvaluation, ClassEvaluation, EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, message
from cutline.metrics import over_classes
from cutline.request.parsing import refuse
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate


def evaluate_counts(matrices: Sequence[ConfusionCounts], settings: Settings) -> EvaluationRecord:
    """Evaluates one binary matrix, or one for each class against the rest."""
    if len(matrices) > 1:
        return _of_classes(matrices, settings)
    counts, cells, squares = matrices[0], matrices[0].cells, None
    if settings.prevalence is not None:
        if not (counts.positives > 0 and counts.negatives > 0):
            raise InputError(message("{--prevalence} needs rows of both classes, and tn."))
        factors = class_factors(counts.positives, counts.negatives, settings.prevalence)
        cells, squares = (cells * np.tile(factors, 2) ** power for power in (1, 2))
    counted = Cells(counts.recounted(cells).priced(settings.costs), squares, stratified=squares is not None)
    metrics = {name: column.only() for name, column in estimates([BinaryStatistics(0, counted)], settings).items()}
    rows = None if np.isnan(counts.total) else round(counts.total)
    evaluation = BinaryEvaluation(rows=rows, settings=settings, scale=Scale(hard=True), metrics=metrics, cells=counted)
    return replace(evaluation, findings=of_binary(evaluation, 0, None))


def _of_classes(matrices: Sequence[ConfusionCounts], settings: Settings) -> ClassEvaluation:
    """Evaluates several matrices. Averages get no interval, as counts do not tell which rows the classes share."""
    for name, value in (("prevalence", settings.prevalence), ("cost_fp", settings.costs)):
        refuse([name] if value else [], message("these counts are of several classes"))
    counts = ConfusionCounts.of(np.array([matrix.cells for matrix in matrices]).T)
    cells, bases = Cells(counts), class_bases(settings)
    reason = message("ready counts do not tell which rows the classes share")
    metrics = {
        f"{base.name}_{how}": Estimate(float(over_classes.average(base, counts, how)), reason=reason)
        for base in bases
        for how in over_classes.averages_of(base)
        if not base.whole_matrix
    }
    names = [str(place) for place in range(1, len(matrices) + 1)]
    table = class_table(
        names, cells, {base.name: cells.estimates(base, settings.confidence) for base in bases}, metrics, settings
    )
    totals = set(counts.total.tolist())
    rows = round(totals.pop()) if len(totals) == 1 and not np.isnan(counts.total).any() else None
    return ClassEvaluation(
        task="multilabel",
        rows=rows,
        settings=settings,
        scale=Scale(hard=True),
        metrics=metrics,
        cells=Cells(counts.pick(0)),
        classes=table,
    )

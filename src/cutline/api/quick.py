"""Single figures with no interval, for hot loops."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutline.api.confusion_counts import Confusion
from cutline.api.loading import tally_in
from cutline.api.tally import Tally
from cutline.counts.arrays import BLOCK, Array, blocks, sum_in_parallel
from cutline.counts.confusion import count_cells
from cutline.counts.rare import ranking_tally
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.counts.ties import common_scores, hashed_rows
from cutline.data.loader import are_plain, load, plain_truth
from cutline.data.resolving import settings_for
from cutline.messages import InputError, message, task_name
from cutline.metrics import ranking
from cutline.metrics.record import Metric
from cutline.request.options import (
    Classes,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    Id,
    IgnoreLabel,
    Labels,
    LabelsFrom,
    Logits,
    LowerIsPositive,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Renames,
    SameOrder,
    ScaleName,
    Scores,
    Sheet,
    Tags,
    TaskName,
    TopScores,
    Weight,
)
from cutline.request.parsing import build, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import number

_PLAIN_SCALE, _PLAIN_SAMPLE = Scale(), Sample()


def _only_arrays(arguments: Mapping[str, Any], given_count: int = 2) -> bool:
    """Whether the call holds two plain NumPy columns, and so many arguments in all, so that it can skip the loader."""
    at_default = sum(value is None or value is False for value in arguments.values())
    return len(arguments) - at_default == given_count and are_plain(arguments["label"], arguments["score"])


def _rows(arguments: Mapping[str, Any]) -> tuple[Rows, Tally | None]:
    """A call's rows, and the tally that it gave in their place if it did."""
    data, spec = arguments["data"], InputSpec.of(arguments)
    if (tally := tally_in(data, spec)) is not None:
        return tally.contents.rows, tally

    return load(data, spec)[0], None


def _ranking_value(metric: Metric, arguments: Mapping[str, Any]) -> float:
    def value_of(tally: ScoreTally) -> float:
        return float(metric.function(tally.passing_ranking()))

    if (weights := arguments["sample_weight"]) is not None:
        if arguments["weight"] is not None:
            raise InputError(message("{--sample-weight} is another name for {--weight}. Give one of them."))
        arguments = {**arguments, "weight": weights, "sample_weight": None}
    label, score, plain = arguments["label"], arguments["score"], _only_arrays(arguments)
    if plain and len(label) <= BLOCK and (truth := plain_truth(label, score)) is not None:
        return value_of(ScoreTally.build(truth, score, _PLAIN_SCALE, _PLAIN_SAMPLE))
    if plain and label.dtype == bool and (common := common_scores(score)) is not None:
        # Only the few distinct scores then need checking, which saves a pass over the rows.
        fewer = hashed_rows(score, label, common)
        if fewer and np.isfinite(fewer[0]).all():
            return value_of(ScoreTally.of_counts(*fewer, _PLAIN_SCALE))
    rows, summed = _rows(arguments)
    if rows.scores is not None and rows.predicted is not None:
        refuse(["predicted"], message("{metric} ranks the scores alone", metric=metric.name))
    if rows.scores is None or not len(rows):
        raise InputError(message("{metric} needs some rows with scores.", metric=metric.name))
    if rows.task == "binary":
        return value_of(summed.contents.tally if summed else ranking_tally(rows))

    from cutline.evaluation.classes.class_ranks import averaged_ranking

    return averaged_ranking(rows, metric, "macro")


def roc_auc(
    label: Labels,
    score: Scores = None,
    *,
    data: Any = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    weight: Weight = None,
    count: Count = None,
    predicted: Predicted = None,
    top_score: TopScores = None,
    map: Renames = None,
    map_predicted: PredictedRenames = None,
    ignore_label: IgnoreLabel = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    labels_from: LabelsFrom = None,
    id: Id = None,
    same_order: SameOrder = False,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
    sample_weight: Any = None,
) -> float:
    """The area under the ROC curve; with several classes, the macro average against the rest. NaN for one class.

    Parameters
    ----------
    label, score, data, positive, classes, logits, lower_is_positive, weight, count, encoding, sheet, tags,
    drop_missing, predicted, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id,
    same_order, no_header
        As in `evaluate`.
    sample_weight
        `weight`, under the name that XGBoost and `make_scorer` pass it by.

    Examples
    --------
    >>> round(cl.roc_auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]), 3)
    0.75
    """
    return _ranking_value(ranking.roc_auc, locals())


def average_precision(
    label: Labels,
    score: Scores = None,
    *,
    data: Any = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    weight: Weight = None,
    count: Count = None,
    predicted: Predicted = None,
    top_score: TopScores = None,
    map: Renames = None,
    map_predicted: PredictedRenames = None,
    ignore_label: IgnoreLabel = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    labels_from: LabelsFrom = None,
    id: Id = None,
    same_order: SameOrder = False,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
    sample_weight: Any = None,
) -> float:
    """The step sum of precision over recall; with several classes, its macro average.

    Parameters
    ----------
    label, score, data, positive, classes, logits, lower_is_positive, weight, count, encoding, sheet, tags,
    drop_missing, predicted, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id,
    same_order, no_header
        As in `evaluate`.
    sample_weight
        `weight`, under the name that XGBoost and `make_scorer` pass it by.

    Examples
    --------
    >>> round(cl.average_precision([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]), 3)
    0.833
    """
    return _ranking_value(ranking.average_precision, locals())


def confusion(
    label: Labels,
    score: Scores = None,
    *,
    threshold: float | None = None,
    data: Any = None,
    predicted: Predicted = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    weight: Weight = None,
    count: Count = None,
    top_score: TopScores = None,
    map: Renames = None,
    map_predicted: PredictedRenames = None,
    ignore_label: IgnoreLabel = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    labels_from: LabelsFrom = None,
    id: Id = None,
    same_order: SameOrder = False,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
) -> Confusion:
    """The four counts of a binary task where `score >= threshold` is flagged, with no sort.

    Parameters
    ----------
    label, score, threshold, predicted, data, positive, classes, logits, lower_is_positive, weight, count, encoding,
    sheet, tags, drop_missing, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id,
    same_order, no_header
        As in `evaluate`.

    Examples
    --------
    >>> cl.confusion([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], threshold=0.3)
    Confusion(tp=2, fp=1, fn=0, tn=1)
    """
    arguments = dict(locals())
    if threshold is not None and _only_arrays(arguments, 3):
        cut = Scale(score.dtype.name).cut(number("threshold", threshold))

        def count_part(part: slice) -> Array:
            # Checked and counted together, so that each row comes from memory once.
            truth = plain_truth(label[part], score[part])
            return np.full(4, -len(label) - 1) if truth is None else count_cells(truth, score[part], cut)

        if (cells := sum_in_parallel(count_part, blocks(len(label), 2 * BLOCK))).min() >= 0:
            return Confusion.of(cells.tolist())
    rows = _rows(arguments)[0]
    if rows.task != "binary":
        raise InputError(
            message(
                "cl.confusion is for a binary task, and this one is {task}. Name {--positive}, or use cl.evaluate.",
                task=task_name(rows.task),
            )
        )
    settings = settings_for(rows, InputSpec(), build(AnalysisSpec, arguments))
    if not settings.decides:
        raise InputError(
            message("these scores are not probabilities, so they have no default threshold. Give {--threshold}.")
        )
    values, cut = (rows.output, settings.cut(rows.scale)) if rows.predicted is None else (rows.predicted, 1)
    return Confusion.of(count_cells(rows.truth, values, cut, rows.sample.weights).tolist())

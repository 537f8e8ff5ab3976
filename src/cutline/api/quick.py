"""Single figures, for hot loops."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from cutline import limits
from cutline.analysis.resampled import resampled_metric
from cutline.api.counts import Confusion, Tally, refuse_beside_tally
from cutline.api.keywords import takes
from cutline.api.opening import open_source
from cutline.counts import tally
from cutline.counts.arrays import BLOCK, Array, blocks, in_parallel, sum_in_parallel
from cutline.counts.confusion import count_cells
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.ties import common_scores, hashed_rows
from cutline.engines.streamed import Streamed
from cutline.errors import InputError, option, suggestion
from cutline.inputs.loading import are_plain, load, plain_truth
from cutline.inputs.options import Meaning, Thresholded
from cutline.inputs.settings import beyond_the_usual
from cutline.inputs.summary import Summary
from cutline.inputs.values import number, whole_number
from cutline.metrics import classes, ranking
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.uncertainty.bootstrap import function_estimate
from cutline.uncertainty.estimate import Estimate

_PLAIN_SCALE, _PLAIN_SAMPLE = Scale(), Sample()


def _rows(label: Any, score: Any, data: Any, options: dict[str, Any]) -> Rows:
    for name in options.keys() - Meaning.__annotations__.keys():
        raise TypeError(f"there is no option {name!r}.{suggestion(name, Meaning.__annotations__)}")
    if isinstance(label, Tally):
        refuse_beside_tally({**options, "score": score})
        return label.summary.rows
    return load(label, score, data, options)[0]


def _ranking_value(record: Metric, label: Any, score: Any, data: Any, options: dict[str, Any]) -> float:
    def value_of(own: tally.Tally) -> float:
        return float(record.function(own.passing_ranking()))

    plain = data is None and all(value is None for value in options.values()) and are_plain(label, score)
    if plain and len(label) <= BLOCK and (truth := plain_truth(label, score)) is not None:
        return value_of(tally.Tally.build(truth, score, _PLAIN_SCALE, _PLAIN_SAMPLE))
    if plain and label.dtype == bool and (common := common_scores(score)) is not None:
        # Only the few distinct scores then need checking, which saves a pass over the rows.
        fewer = hashed_rows(score, label, common)
        if fewer and np.isfinite(fewer[0]).all():
            return value_of(tally.Tally.of_counts(*fewer, _PLAIN_SCALE))
    rows = _rows(label, score, data, options)
    if rows.scores is None or not len(rows):
        raise InputError(f"{record.name} needs some rows with scores.")
    if rows.task == "binary":
        return value_of(label.summary.tally if isinstance(label, Tally) else rows.tally())
    values = np.array(in_parallel(lambda index: value_of(rows.column(index).tally()), range(len(rows.classes))))
    return float(classes.mean_of(values, values, "macro"))


def roc_auc(label: Any, score: Any = None, *, data: Any = None, **options: Unpack[Meaning]) -> float:
    """The area under the ROC curve; with several classes, the macro average against the rest. NaN for one class.

    It takes `weight`, `count`, `positive`, `classes` and the other options that say what the inputs mean.
    """
    return _ranking_value(ranking.roc_auc, label, score, data, dict(options))


def average_precision(label: Any, score: Any = None, *, data: Any = None, **options: Unpack[Meaning]) -> float:
    """The step sum of precision over recall; with several classes, its macro average. Options as for `roc_auc`."""
    return _ranking_value(ranking.average_precision, label, score, data, dict(options))


def confusion(
    label: Any, score: Any = None, *, threshold: float | None = None, data: Any = None, **options: Unpack[Meaning]
) -> Confusion:
    """The four counts of a binary task where `score >= threshold` is flagged, with no sort."""
    if threshold is not None and data is None and not options and are_plain(label, score):
        cut = Scale(score.dtype.name).cut(number("threshold", threshold))

        def count(part: slice) -> Array:
            # Checked and counted together, so that each row comes from memory once.
            truth = plain_truth(label[part], score[part])
            return np.full(4, -len(label) - 1) if truth is None else count_cells(truth, score[part], cut)

        if (cells := sum_in_parallel(count, blocks(len(label), 2 * BLOCK))).min() >= 0:
            return Confusion.of(cells.tolist())
    rows = _rows(label, score, data, dict(options))
    if rows.task != "binary":
        raise InputError(
            f"cl.confusion is for a binary task, and this one is {rows.task}. Name "
            f"{option('positive')}, or use cl.evaluate."
        )
    if rows.predicted is not None and threshold is not None:
        raise InputError(f"{option('predicted')} already holds the decisions, so {option('threshold')} has no use.")
    if rows.predicted is not None:
        return Confusion.of(count_cells(rows.truth, rows.predicted, 1, rows.sample.weights).tolist())
    threshold = (
        rows.scale.default_threshold(*rows.ends or (0, 0)) if threshold is None else number("threshold", threshold)
    )
    if threshold is None or rows.scores is None:
        raise InputError(
            f"these scores are not probabilities, so they have no default threshold. Give {option('threshold')}."
        )
    cells = count_cells(rows.truth, rows.scores, rows.scale.cut(threshold), rows.sample.weights)
    return Confusion.of(cells.tolist())


@takes(Thresholded)
def bootstrap(
    label: Any,
    score: Any = None,
    metric: str | Callable[[Tally], float] = "roc_auc",
    *,
    resamples: int = 1000,
    data: Any = None,
    **options: Unpack[Thresholded],
) -> Estimate:
    """A bootstrap interval for any metric by name, or for any function of a binary Tally.

    Its ends allow for errors that the sample happens to lack. With `cluster`, whole clusters are resampled.
    """
    resamples = whole_number("resamples", resamples, least=2)
    limits.RESAMPLES.check(resamples)
    if isinstance(label, Tally) and (isinstance(score, str) or callable(score)):
        score, metric = None, score
    source, settings, origin = open_source(label, score, data, options)
    if isinstance(source, Streamed):
        raise InputError("the bootstrap needs all the rows in memory. cl.evaluate gives intervals on data of any size.")
    if options.get("by") is not None:
        raise InputError(f"the bootstrap gives one figure, so {option('by')} does not apply.")
    if not callable(metric):
        record = find(metric)
        return resampled_metric(source, record, replace(settings, extra=beyond_the_usual([record])), resamples)
    if source.head.task != "binary":
        raise InputError("a function can be bootstrapped only on a binary task. Name a metric instead.")
    statistic = partial(_on_users_tally, metric, source.head, origin)
    return function_estimate(source.whole_tally, statistic, resamples, settings.confidence, settings.seed)


def _on_users_tally(function: Callable[[Tally], float], like: Rows, origin: Any, own: tally.Tally) -> float:
    return float(function(Tally((Summary.of_tally(own, like, origin),))))

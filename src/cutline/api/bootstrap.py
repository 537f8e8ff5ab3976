"""`bootstrap`: a resampled interval for any metric or function."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cutline import limits
from cutline.api.calls import public
from cutline.api.loading import load_source
from cutline.api.tally import Tally
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.data.tally_contents import Origin, TallyContents
from cutline.evaluation.one_metric import resampled_metric
from cutline.messages import InputError, message
from cutline.metrics.over_classes import HIERARCHICAL
from cutline.metrics.record import Metric
from cutline.request.options import (
    Classes,
    Cluster,
    Confidence,
    CostFn,
    CostFp,
    CostMatrix,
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
    MaxFpr,
    Nesting,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Prevalence,
    Renames,
    SameOrder,
    ScaleName,
    Scores,
    Seed,
    Sheet,
    Tags,
    TaskName,
    ThresholdValues,
    TopScores,
    Weight,
)
from cutline.request.parsing import build, given, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import whole_number
from cutline.streaming.streamed import Streamed
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.resampling import function_estimate


@public
def bootstrap(
    label: Labels,
    score: Scores = None,
    metric: str | Callable[[Tally], float] = "roc_auc",
    *,
    resamples: int = 1000,
    data: Any = None,
    predicted: Predicted = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    threshold: ThresholdValues = None,
    max_fpr: MaxFpr = None,
    hierarchy: Nesting = None,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: Prevalence = None,
    confidence: Confidence = None,
    seed: Seed = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    costs: CostMatrix = None,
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
) -> Estimate:
    """A bootstrap interval for any metric by name, or for any function of a binary Tally.

    Its ends allow for errors that the sample happens to lack. With `cluster`, whole clusters are resampled.

    Parameters
    ----------
    metric : str or function, default "roc_auc"
        A function takes a Tally and returns a number.
    resamples : int, default 1000
    label, score, data, predicted, positive, classes, logits, lower_is_positive, threshold, max_fpr, hierarchy,
    weight, count, cluster, prevalence, confidence, seed, cost_fp, cost_fn, costs, encoding, sheet, tags,
    drop_missing, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id, same_order,
    no_header
        As in `evaluate`.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> def recall_at_half(tally):
    ...     return tally.at(0.5).recall
    >>> recall = cl.bootstrap("fraud", "score", recall_at_half, data="examples/fraud.csv", resamples=50)
    >>> recall.low < recall.value < recall.high
    True
    """
    arguments = dict(locals())
    resamples = whole_number("resamples", resamples, least=2)
    limits.RESAMPLES.check(resamples)
    if isinstance(label, Tally) and (isinstance(score, str) or callable(score)):
        arguments["score"], metric = None, score
    arguments["metric"] = None if callable(metric) else metric
    spec, analysis = InputSpec.of(arguments), build(AnalysisSpec, arguments)
    source, settings, origin, _ = load_source(data, spec, analysis)
    if isinstance(source, Streamed):
        raise InputError(
            message("the bootstrap needs all the rows in memory. cl.evaluate gives intervals on data of any size.")
        )
    _refuse_unused(None if callable(metric) else analysis.metric[0], [*given(analysis), *spec.given])
    if not callable(metric):
        return resampled_metric(source, analysis.metric[0], settings, resamples)
    if source.head.task != "binary":
        raise InputError(message("a function can be bootstrapped only on a binary task. Name a metric instead."))
    statistic = partial(_on_users_tally, metric, source.head, origin)
    return function_estimate(source.whole_tally, statistic, resamples, settings.confidence, settings.seed)


def _refuse_unused(metric: Metric | None, options: list[str]) -> None:
    """Refuses the options that the metric has no use for. A user's function, given as None, sees only the tally."""
    priced = metric is not None and metric.needs_costs
    used = {
        "cost_fp": priced,
        "costs": priced,
        "max_fpr": metric is not None and metric.needs_max_fpr,
        # With a threshold, a hierarchy decides, and so bears on every metric of the decisions.
        "hierarchy": metric is not None and (metric in HIERARCHICAL or "threshold" in options),
    }
    name = message("the function") if metric is None else metric.name
    refuse([option for option in options if not used.get(option, True)], message("{name} does not use it", name=name))


def _on_users_tally(function: Callable[[Tally], float], like: Rows, origin: Origin, tally: ScoreTally) -> float:
    return float(function(Tally((TallyContents.of_tally(tally, like, origin),))))

"""`evaluate`: a model's metrics with their intervals."""

from dataclasses import replace
from functools import partial
from typing import Any

from cutline.api.banding import banded
from cutline.api.calls import public
from cutline.api.confusion_counts import Confusion
from cutline.api.evaluation_result import Evaluation
from cutline.api.loading import load_source
from cutline.api.policy_building import policy_in_use
from cutline.data.resolving import data_free_settings, require_costs_in_use
from cutline.evaluation.any_task import evaluate_source
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, command, message
from cutline.metrics.catalogue import on_request
from cutline.metrics.record import Metric
from cutline.present.outline import About
from cutline.request.metric_values import confusion_counts
from cutline.request.options import (
    Bands,
    By,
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
    MoreMetrics,
    Nesting,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Prevalence,
    ReadyCounts,
    Reference,
    Renames,
    SameOrder,
    SavedCalibration,
    ScaleName,
    Scores,
    Seed,
    Sheet,
    Stream,
    Tags,
    TaskName,
    ThresholdValues,
    TopScores,
    Value,
    Weight,
)
from cutline.request.parsing import build, given, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import label_texts, several
from cutline.sources.memory import InMemory
from cutline.sources.source import Source

_FOR_READY_COUNTS = ("confidence", "metric", "cost_fp", "cost_fn", "prevalence", "seed")


@public
def evaluate(
    label: Labels = None,
    score: Scores = None,
    *,
    data: Any = None,
    predicted: Predicted = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    threshold: ThresholdValues = None,
    metric: MoreMetrics = None,
    max_fpr: MaxFpr = None,
    bands: Bands = None,
    hierarchy: Nesting = None,
    calibration: SavedCalibration = None,
    confusion: ReadyCounts = None,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: Prevalence = None,
    by: By = None,
    reference: Reference = None,
    confidence: Confidence = None,
    seed: Seed = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    value: Value = None,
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
    stream: Stream = False,
) -> Evaluation:
    """A classifier's metrics with their intervals, and what stands out.

    A *column* below is a name where there is `data`, and otherwise the values: a list, an array, a Series or a tensor.

    Parameters
    ----------
    label : column, or several for a multilabel task
        The true labels. A Tally, a Confusion or a list of Confusions may stand here in place of all the rows.
    score : column, or one for each class or label
        Higher means more likely positive. With `data`, a name may be a pattern such as "prob_*", or a column
        of lists or of {label, score} records. A dot reaches into a record: "pred.score".
    data : frame, dict of columns, path or list of paths, optional
        Where the named columns are. A Dask or Spark frame is never collected.
    predicted : column, optional
        Hard decisions, with the scores or in their place.
    positive : label, optional
        The positive class. Needed unless the labels are 0/1, -1/1 or booleans.
    classes : sequence, optional
        The classes in the order of the score columns, such as `model.classes_`.
    logits : bool
        The scores are logits.
    lower_is_positive : bool
        A lower score means positive, so a row is flagged when score <= threshold.
    threshold : float, or a dict by label or branch, optional
        A row is flagged when score >= threshold. For probabilities the default is 0.5.
    metric : str or list of str, optional
        Further metrics to show, also in each slice, such as "f2" or "recall at fpr<=10%".
    max_fpr : float, optional
        Also give the partial AUC up to this false positive rate.
    bands : int or column, optional
        Also give a table by band, riskiest first: this many bands of equal size, or one for each value of a column.
    hierarchy : dict, path or Hierarchy, optional
        Nested classes, such as {"AB": ["A", "B"], "C": []}.
    calibration : Calibration, Policy or path, optional
        A map from `calibrate`. The scores go through it, so a threshold is then a probability.
    confusion : dict, str or Confusion, or a list with one for each class, optional
        Ready counts in place of rows, such as "tp=40,fp=10,tn=930,fn=20".
    weight : column, optional
        Sampling weights.
    count : column, optional
        How many identical rows each row stands for.
    cluster : column, optional
        Rows that share a value are not independent, and the intervals allow for that.
    prevalence : float, optional
        The share of positives in production, to which the classes are re-weighted.
    by : column or list of columns, optional
        Slices to evaluate apart. A name may end in a period or quantiles: "date:month", "amount:q5".
    reference : value or list of values, optional
        The slice that the others of its column are set against. "column=value" names the column too.
    confidence : float, default 0.95
        The level of the intervals.
    seed : int, default 0
        The seed of any resampling.
    cost_fp, cost_fn : float or column, optional
        What a false positive and a false negative cost.
    value : column, optional
        What each row is worth, such as its amount. It adds value_recall and value_precision.
    costs : matrix, frame, dict or path, optional
        A multiclass cost matrix, with true classes down and decisions across.
    top_score : column, optional
        With `predicted` and in place of `score`: the score of each row's predicted class.
    map, map_predicted : dict, optional
        New names for values in the labels and the decisions, or in the decisions alone.
    ignore_label : label or list of labels, optional
        Leave out the rows with this label. In a multilabel task, leave out that cell alone.
    flatten : bool
        Each element of a row's sequence or mask is a row, and the elements of one row are a cluster.
    task : {"binary", "multiclass", "multilabel"}, optional
        Settles a shape that could be either.
    scale : {"percent", "log", "other"}, optional
        The scores are probabilities in percent, or log-probabilities, or no probabilities whatever their range.
    labels_from : path or frame, optional
        Where the label column is, if not in `data`. It needs `id` or `same_order`.
    id : str, optional
        The column that joins the labels to the predictions.
    same_order : bool
        The labels are for the same rows in the same order.
    no_header : bool
        The file has no header, so its columns are "1", "2" and so on.
    encoding : str, optional
        A file's text encoding, where it is not UTF-8.
    sheet : str, optional
        The sheet of an xlsx file.
    tags : str, optional
        The label column holds lists of tags, split at this separator.
    drop_missing : bool
        Leave out rows with a missing value, which are otherwise an error. An empty cell among several labels is left
        out of its own label alone.
    stream : bool
        Read files in chunks, in bounded memory.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = cl.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], threshold=0.3)
    >>> result["recall"].value, result["roc_auc"].value
    (1.0, 0.75)
    """
    arguments = locals()
    spec, analysis = InputSpec.of(arguments), build(AnalysisSpec, arguments)
    references = tuple(dict.fromkeys(label_texts("reference", reference)))
    if references and by is None:
        raise InputError(message("{--reference} names one of the slices, so it needs {--by}."))
    as_counts = isinstance(label[0] if isinstance(label, list | tuple) and label else label, Confusion)
    if as_counts or confusion is not None:
        refuse(["confusion"] if as_counts and confusion is not None else [], message("the counts are already given"))
        spec = spec.with_columns(label=None) if as_counts else spec
        result = _of_counts(several(label if as_counts else confusion), data, spec, analysis)
    else:
        loaded = load_source(data, spec, analysis)
        source, settings = loaded.source, replace(loaded.settings, references=references)
        require_costs_in_use(source.head, settings)
        can_repeat = isinstance(source, InMemory) and source.head.task != "binary"
        again = partial(_with_metric, source, settings) if can_repeat else None
        record = loaded.noted(banded(evaluate_source(source, settings), source, analysis.bands))
        result = Evaluation(record, loaded.about, again, policy_in_use(loaded, spec, record))
    for wanted in analysis.metric:
        if wanted.name not in result.metrics:
            reason = result[wanted.name].reason
            raise InputError(message("{name:--metric} is not available: {reason}.", name=wanted.name, reason=reason))
    return result


def _with_metric(source: Source, settings: Settings, metric: Metric) -> EvaluationRecord:
    return evaluate_source(source, replace(settings, extra=on_request([metric])))


def _of_counts(matrices: list[Any], data: Any, spec: InputSpec, analysis: AnalysisSpec) -> Evaluation:
    from cutline.evaluation.ready_counts import evaluate_counts

    if data is not None:
        raise InputError(message("ready counts have no rows, so a file does not apply."))
    unused = [name for name in (*spec.given, *given(analysis)) if name not in _FOR_READY_COUNTS]
    refuse(unused, message("ready counts have no rows"))
    if spec.columns.cost_fp is not None and spec.columns.prices is None:
        raise InputError(message("ready counts have no columns, so the costs must be numbers."))
    counts = [confusion_counts(matrix) for matrix in matrices or [""]]
    return Evaluation(
        evaluate_counts(counts, data_free_settings(spec, analysis)), About(command=command.get(), ready_counts=True)
    )

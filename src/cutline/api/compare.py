"""`compare`: whether a model really differs from a baseline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cutline.api.calls import public
from cutline.api.comparison_result import Comparison
from cutline.comparing.verdicts import compare_models
from cutline.counts.rows import Rows
from cutline.data.loader import refuse_unused_reading
from cutline.data.resolving import at_prevalence, require_costs_in_use, settings_for
from cutline.data.several_models import load_models
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, command, message
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.present.outline import About
from cutline.request.options import (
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
    GateMetric,
    Id,
    IgnoreLabel,
    Labels,
    LabelsFrom,
    Logits,
    LowerIsPositive,
    Margin,
    Match,
    MaxFpr,
    ModelScores,
    Nesting,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Prevalence,
    Renames,
    Reverse,
    SameOrder,
    ScaleName,
    Seed,
    Sheet,
    Tags,
    TaskName,
    ThresholdValues,
    TopScores,
    Value,
    VerdictMetric,
    Weight,
)
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec, ComparisonSpec, InputSpec
from cutline.request.thresholds import Thresholds


@public
def compare(
    label: Labels = None,
    score: ModelScores = None,
    *,
    data: Any = None,
    predicted: Predicted = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    threshold: ThresholdValues = None,
    metric: VerdictMetric = None,
    max_fpr: MaxFpr = None,
    hierarchy: Nesting = None,
    reverse: Reverse = None,
    match: Match = None,
    gate: GateMetric = None,
    margin: Margin = None,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: Prevalence = None,
    by: By = None,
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
) -> Comparison:
    """Whether candidates really differ from a baseline on the same rows.

    Parameters
    ----------
    score, predicted : dict of model name to values or, with `data`, list of column names
        The models, with the baseline first.
    data : frame or path, optional
        With `id`, a list or dict of one table for each model.
    threshold : float, or a dict by model, optional
        Where each model flags. For probabilities the default is 0.5.
    metric : str, optional
        The metric of the verdict. With scores the default is the AUC. "recall at fpr<=10%" also serves.
    reverse : str or list of str, optional
        The models whose lower scores mean positive.
    match : str, optional
        Give each model the threshold at one level, such as "fpr=0.01", "recall=0.9" or "flagged=500".
    id : str, optional
        The column that joins the models' tables, and any `labels_from`.
    gate, margin : str and float, optional
        Pass only if no candidate is worse in this metric by more than the margin.
    label, positive, classes, logits, lower_is_positive, max_fpr, hierarchy, weight, count, cluster, prevalence, by,
    confidence, seed, cost_fp, cost_fn, costs, encoding, sheet, tags, drop_missing, top_score, map, map_predicted,
    ignore_label, flatten, task, scale, labels_from, same_order, no_header,
    value
        As in `evaluate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> result = cl.compare("fraud", ["old_score", "score"], data="examples/fraud.csv", gate="roc_auc", margin=0.01)
    >>> result.verdicts, result.gate
    ({'score': 'better'}, 'pass')
    """
    arguments = locals()
    spec, analysis, question = InputSpec.of(arguments), build(AnalysisSpec, arguments), build(ComparisonSpec, arguments)
    if len(analysis.metric) > 1:
        raise InputError(message("a verdict rests on one metric, so give {--metric} once."))
    if id is None or (labels_from is not None and not isinstance(data, list | tuple | dict)):
        refuse_unused_reading(data, spec, costs)
    models = load_models(data, spec)
    first = next(iter(models.values()))
    if question.match is not None and (
        first.task != "binary" or threshold is not None or any(rows.predicted is not None for rows in models.values())
    ):
        raise InputError(
            message(
                "{--match} sets each binary model's threshold from its scores, so it needs those and no {--threshold}."
            )
        )
    verdict_metric = analysis.metric[0] if analysis.metric else _usual_metric(models)
    analysis = replace(analysis, metric=(*analysis.metric, *([question.gate] if question.gate else [])))
    prepared = {}
    for name, thresholds in _thresholds_by_model(models, analysis.threshold).items():
        settings = settings_for(models[name], spec, replace(analysis, threshold=thresholds))
        if question.match is None:
            require_costs_in_use(models[name], settings)
        prepared[name] = at_prevalence(models[name], analysis.prevalence), settings
    _require_one_threshold(analysis.metric, prepared, matched=question.match is not None)
    return Comparison(compare_models(prepared, question, verdict_metric), About(command=command.get()))


def _require_one_threshold(
    metrics: Sequence[Metric], models: dict[str, tuple[Rows, Settings]], *, matched: bool
) -> None:
    """Refuses a metric whose formula holds the threshold, where the models' thresholds would give it other units."""
    for metric in metrics:
        if metric.needs_threshold and (
            matched or len({settings.score_thresholds for _, settings in models.values()}) > 1
        ):
            raise InputError(
                message(
                    "{metric} can be compared only on probabilities, with one {--threshold} for all models.",
                    metric=metric.name,
                )
            )


def _usual_metric(models: dict[str, Rows]) -> Metric:
    task = next(iter(models.values())).task
    if all(rows.scores is not None for rows in models.values()):
        return find("roc_auc" if task == "binary" else "roc_auc_macro")
    return find("f1_micro" if task == "multilabel" else "accuracy")


def _thresholds_by_model(models: dict[str, Rows], thresholds: Thresholds | None) -> dict[str, Thresholds | None]:
    """Each model's thresholds. Names are the models', unless they are a task's labels or a hierarchy's branches."""
    if thresholds is None:
        return dict.fromkeys(models)
    # A common threshold passes over the models that bring their decisions, unless all do.
    undecided = [name for name, rows in models.items() if rows.predicted is None] or list(models)
    is_binary = next(iter(models.values())).task == "binary"
    if not is_binary and not (thresholds.named and thresholds.named.keys() <= models.keys()):
        return {name: thresholds if name in undecided else None for name in models}
    named = thresholds.for_each(list(models), message("model"), None)
    return {
        name: Thresholds(thresholds.common if value is None and name in undecided else value)
        for name, value in named.items()
    }

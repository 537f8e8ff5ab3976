"""Resolving what was asked against the rows: which options fit the task, and which rule decides."""

from dataclasses import replace

from cutline.counts.arrays import weighted_sum
from cutline.counts.rows import Predictions, Rows, Task
from cutline.counts.sample import class_factors
from cutline.data.cost_matrix import cost_matrix
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, listed, message, option, task_name
from cutline.metrics.catalogue import on_request
from cutline.metrics.record import Metric
from cutline.request.parsing import given, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.thresholds import Thresholds
from cutline.rules.per_label import PerLabel
from cutline.rules.rule import Rule
from cutline.rules.threshold import Threshold
from cutline.rules.top_down import TopDown
from cutline.rules.tree import Node
from cutline.rules.tree_reading import check_leaves
from cutline.rules.untuned import AsGiven, TopScore


def settings_for(head: Predictions, spec: InputSpec, analysis: AnalysisSpec) -> Settings:
    """The settings for rows like these, with the rule that the thresholds given or the default ones make."""
    _refuse_for_task(head, spec, analysis)
    tree, probabilities = spec.meaning.hierarchy, head.scale.gives_probabilities(*head.ends or (0, 0))
    if tree is not None:
        check_leaves(tree, head.classes)
        if head.scores is not None and not probabilities:
            raise InputError(
                message(
                    "a hierarchy adds up probabilities, and these scores are not. If they are "
                    "logits, add {--logits:on}."
                )
            )
    matrix = None if analysis.costs is None else cost_matrix(analysis.costs, head.classes, spec.reading.encoding)
    settings = replace(
        data_free_settings(spec, analysis),
        rule=_rule(head, analysis.threshold or Thresholds(), tree),
        probabilities=probabilities,
        cost_matrix=matrix,
    )
    asked = [metric for metric in analysis.metric if metric.needs_threshold and settings.cuts_probabilities]
    return replace(settings, extra=(*settings.extra, *(settings.at_threshold(metric, head.scale) for metric in asked)))


def data_free_settings(spec: InputSpec, analysis: AnalysisSpec) -> Settings:
    """The settings that do not depend on any rows, for decisions that come as given."""
    return Settings(
        AsGiven(),
        confidence=analysis.confidence,
        max_fpr=analysis.max_fpr,
        costs=spec.columns.prices,
        prevalence=analysis.prevalence,
        tree=spec.meaning.hierarchy,
        extra=on_request(analysis.metric),
        class_order=spec.meaning.classes,
        shown=tuple(metric.name for metric in analysis.metric),
        seed=analysis.seed,
    )


def _refuse_for_task(head: Predictions, spec: InputSpec, analysis: AnalysisSpec) -> None:
    """Refuses each option that this kind of task has no use for."""
    asked, task = [*given(analysis), *spec.given], head.task
    # A hierarchy's two-way splits are binary tasks, and so is each of several labels.
    takes_prices = spec.columns.prices is not None and (task == "multilabel" or spec.meaning.hierarchy is not None)
    for name in asked:
        if task != "binary" and (
            name in ("prevalence", "max_fpr", "value", "bands") or (name == "cost_fp" and not takes_prices)
        ):
            raise InputError(
                message(
                    "{option} is for a binary task, and this one is {task}. {instead}",
                    option=option(name),
                    task=task_name(task),
                    instead=_instead(name, task),
                )
            )
        if task != "multiclass" and name in ("costs", "hierarchy"):
            raise InputError(
                message(
                    "{option} is for a multiclass task, and this one is {task}.",
                    option=option(name),
                    task=task_name(task),
                )
            )
    for metric in analysis.metric:
        if metric.tuned:
            _refuse_untunable(metric, task, priced=spec.columns.cost_fp is not None)
    if head.scores is None and "bands" in asked:
        refuse(["bands"], message("there are no scores to rank the bands by"))
    if head.scores is None and analysis.max_fpr is not None:
        refuse(["max_fpr"], message("decisions have no ROC curve"))


def _refuse_untunable(metric: Metric, task: Task, *, priced: bool) -> None:
    """Refuses a metric such as "recall at fpr<=10%" where it has no threshold to find."""
    if task != "binary":
        raise InputError(
            message(
                '"{name}" is for a binary task, and this one is {task}. {instead}',
                name=metric.name,
                task=task_name(task),
                instead=_instead("metric", task),
            )
        )
    if metric.needs_costs and not priced:
        raise InputError(message("the metric cost needs {--cost-fp} and {--cost-fn}."))


def _instead(name: str, task: Task) -> str:
    if task == "multilabel":
        return message("Each label takes the same two numbers as costs.") if name == "cost_fp" else ""
    if name == "cost_fp":
        return message("Name one class with {--positive}, or give a matrix with {--costs}.")
    return message("Name one class with {--positive}.")


def _rule(head: Predictions, thresholds: Thresholds, tree: Node | None) -> Rule | None:
    are_given = thresholds != Thresholds()
    if head.predicted is not None:
        if are_given:
            raise InputError(message("{--predicted} already holds the decisions, so {--threshold} has no use."))
        return AsGiven()
    if head.task == "multiclass":
        if are_given and tree is None:
            raise InputError(
                message(
                    "a multiclass task takes the top score, with no threshold. For one class "
                    "against the rest, add {--positive}."
                )
            )
        by_branch = thresholds.for_branches(tree) if tree else {}
        if are_given and not by_branch:
            refuse(["threshold"], message("the hierarchy has no two-way split"))
        return TopDown(tree, by_branch) if tree and by_branch else TopScore()
    common = head.scale.default_threshold(*head.ends or (0, 0)) if thresholds.common is None else thresholds.common
    if head.task == "binary":
        if thresholds.are_separate:
            raise InputError(message("one score takes one threshold, as in {example:--threshold}.", example=0.3))
        return None if common is None else Threshold(common)
    by_label = thresholds.for_each([str(name) for name in head.classes], message("label"), common)
    lacking = [name for name, threshold in by_label.items() if threshold is None]
    if lacking and thresholds.are_separate:
        raise InputError(
            message("these scores have no default threshold, so give one for {labels}.", labels=listed(lacking))
        )
    return None if lacking else PerLabel(by_label, None if thresholds.are_separate else common)


def require_costs_in_use(head: Predictions, settings: Settings) -> None:
    """Refuses costs that an evaluation at these settings would not count. Choosing a threshold can still use them."""
    if (settings.costs or head.costs) and not (
        settings.decides or any(metric.needs_costs for metric in settings.extra)
    ):
        raise InputError(
            message("costs need decisions, and these scores have no default threshold. Give {--threshold}.")
        )
    if head.sample.amounts is not None and not settings.decides:
        raise InputError(
            message("{--value} needs decisions, and these scores have no default threshold. Give {--threshold}.")
        )
    if settings.costs and head.task == "multiclass":
        raise InputError(
            message(
                "{--cost-fp} is for a binary task, and this one is multiclass. {instead}",
                instead=_instead("cost_fp", head.task),
            )
        )


def class_weights(rows: Rows) -> tuple[float, float]:
    """The total weight of the positives and of the negatives."""
    positives, negatives = (float(weighted_sum(side, rows.sample.weights)) for side in (rows.truth, ~rows.truth))
    return positives, negatives


def reweighting(weights: tuple[float, float], prevalence: float) -> tuple[float, float]:
    """The factors that take the two classes' weights to a prevalence."""
    if not all(weights):
        raise InputError(message("{--prevalence} needs rows of both classes."))
    return class_factors(*weights, prevalence)


def at_prevalence(rows: Rows, prevalence: float | None) -> Rows:
    """The rows, re-weighted to a share of positives if one is given."""
    return rows if prevalence is None else rows.with_prevalence(reweighting(class_weights(rows), prevalence))

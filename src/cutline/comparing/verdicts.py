"""Whether a candidate is really better than the baseline: differences, verdicts and the gate."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import TypeVar

from cutline.comparing.class_differences import class_differences
from cutline.comparing.comparison_record import ComparisonRecord, Gate, Outcome, Verdict
from cutline.comparing.pairing import Model, paired_metrics, prepare, slice_differences
from cutline.comparing.swaps import swap_sets
from cutline.counts.arrays import BLOCK, in_parallel
from cutline.counts.rows import Rows
from cutline.evaluation.findings.of_binary import is_reversed
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, listed, message, option
from cutline.metrics.record import Metric
from cutline.progress import stage
from cutline.request.specs import ComparisonSpec
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import holm, normal_quantile, tail_of
from cutline.uncertainty.rows_to_settle import POWER

K = TypeVar("K")


def _adjusted(changes: dict[K, Estimate]) -> dict[K, Estimate]:
    raw = [nan if change.p_value is None else change.p_value for change in changes.values()]
    return {name: replace(change, p_value=p) for (name, change), p in zip(changes.items(), holm(raw), strict=True)}


def _verdict(worsening: Estimate, confidence: float) -> Verdict:
    """Better or worse where the p-value and the interval agree on it, and else not shown."""
    if worsening.p_value is None or not worsening.p_value < 1 - confidence:
        return "not-shown"
    if worsening.low > 0:
        return "worse"
    return "better" if worsening.high < 0 else "not-shown"


def _detectable(change: Estimate, confidence: float, candidates: int) -> float:
    """The least true difference that data like this would show with the stated power."""
    needed = normal_quantile(tail_of(confidence) / candidates) * change.std_error
    if change.std_error:
        needed = max(needed, min(change.high - change.value, change.value - change.low))
    return needed + normal_quantile(1 - POWER) * change.std_error


def _refuse_reversed(baseline: str, models: dict[str, EvaluationRecord]) -> None:
    """Refuses a baseline that is read backwards: any model beats it, so no verdict would mean anything."""
    reversed_models = {name: model.auc for name, model in models.items() if model.auc and is_reversed(model.auc)}
    if baseline not in reversed_models:
        return
    model = models[baseline]
    every = len(reversed_models) == len(models)
    if every and model.scale.lower_is_positive:
        remedy = message(
            "Check the positive class or, if all scores run the other way, drop {--lower-is-positive:on}. "
            "For one model: {name:--reverse}",
            name=baseline,
        )
    elif every:
        remedy = message(
            "Check the positive class or, if all scores run the other way, give {--lower-is-positive:on}. "
            "For one model: {name:--reverse}",
            name=baseline,
        )
    elif model.scale.lower_is_positive:
        remedy = message("Its higher scores mean positive. Name only the models that run the other way, in {--reverse}")
    else:
        remedy = message("If its lower scores mean positive, say so: {name:--reverse}", name=baseline)
    raise InputError(
        message(
            'the baseline "{baseline}" ranks negatives first (AUC {auc:.3f}), so a guess would beat it.\n{remedy}',
            baseline=baseline,
            auc=reversed_models[baseline].value,
            remedy=remedy,
        )
    )


def _outcome(worsening: Estimate, margin: float) -> Outcome:
    if worsening.high <= margin:
        return "pass"
    return "fail" if worsening.low > margin else "inconclusive"


def _judged(metric: Metric, name: str, models: Sequence[Model]) -> Metric:
    """The metric that the option `name` gives, if it can judge these models."""
    for rows, evaluation in ((model.rows, model.evaluation) for model in models):
        if metric.name not in evaluation.metrics:
            settings = evaluation.settings
            lacking = settings.lacking_for(
                metric, scored=rows.scores is not None, priced=settings.is_priced(rows.sample)
            )
            hint = message("It needs {what} for every model.", what=lacking or message("several classes"))
            if averages := [known for known in evaluation.metrics if known.startswith(f"{metric.name}_m")]:
                hint = message("Name an average: {averages}.", averages=listed(averages))
            raise InputError(
                message(
                    "{option}: this comparison has no such metric. {hint}", option=option(name, metric.name), hint=hint
                )
            )
    given = option(name, metric.name)
    if metric.no_interval:
        raise InputError(
            message(
                "{option} cannot judge a model, because it has no interval: {why}.",
                option=given,
                why=metric.no_interval,
            )
        )
    if metric.better == "neither":
        raise InputError(
            message("{option} cannot judge a model, because it is neither better high nor low.", option=given)
        )
    return metric


@stage(message("Comparing the models"))
def compare_models(
    models: dict[str, tuple[Rows, Settings]], question: ComparisonSpec, metric: Metric
) -> ComparisonRecord:
    """Sets each model against the first, on the same rows. `metric` gives the verdicts."""
    names, inputs = list(models), list(models.values())
    # Long columns keep all the threads busy by themselves.
    if inputs[0][0].task == "binary" and len(inputs[0][0]) < 4 * BLOCK:
        prepared = in_parallel(lambda model: prepare(*model, question.match, metric), inputs)
    else:
        prepared = [prepare(*model, question.match, metric) for model in inputs]
    old, candidates = prepared[0], dict(zip(names[1:], prepared[1:], strict=True))
    _refuse_reversed(names[0], {name: model.evaluation for name, model in zip(names, prepared, strict=True)})
    pairs = {name: paired_metrics(old, new, question.match) for name, new in candidates.items()}
    raw = {name: {metric: pair.difference() for metric, pair in by_metric.items()} for name, by_metric in pairs.items()}
    changes: dict[str, dict[str, Estimate]] = {name: {} for name in raw}
    for key in old.evaluation.metrics:
        for name, change in _adjusted(
            {name: by_metric[key] for name, by_metric in raw.items() if key in by_metric}
        ).items():
            changes[name][key] = change

    confidence = old.evaluation.settings.confidence
    record = _judged(metric, "metric", prepared)
    verdicts: dict[str, Verdict] = {
        name: _verdict(worse, confidence)
        for name, worse in _adjusted(
            {name: by_metric[record.name].worsening() for name, by_metric in pairs.items()}
        ).items()
    }
    gate = None
    if question.gate is not None and question.margin is not None:
        gated = _judged(question.gate, "gate", prepared).name
        worse = {name: by_metric[gated].worsening(at_worst=True) for name, by_metric in pairs.items()}
        outcomes = {name: _outcome(change, question.margin) for name, change in worse.items()}
        worst = min(outcomes.values(), key=("fail", "inconclusive", "pass").index)
        gate = Gate(question.gate, question.margin, worst, outcomes, worse)
    return ComparisonRecord(
        names[0],
        {name: model.evaluation for name, model in zip(names, prepared, strict=True)},
        record,
        changes,
        verdicts,
        {name: _detectable(by_metric[record.name], confidence, len(candidates)) for name, by_metric in changes.items()},
        gate,
        question.match,
        _by_slice(dict(zip(names, prepared, strict=True)), record),
        swap_sets(
            {name: (model.rows, model.evaluation.settings.rule) for name, model in zip(names, prepared, strict=True)}
        ),
        class_differences(
            {name: (model.rows, model.evaluation) for name, model in zip(names, prepared, strict=True)}, changes
        ),
    )


def _by_slice(models: dict[str, Model], metric: Metric) -> dict[str, dict[str, dict[str, Estimate]]]:
    """The difference within each slice, at the whole's thresholds. P-values are adjusted across all of a column."""
    (_, old), *candidates = models.items()
    by_candidate = {name: slice_differences(old, new, metric) for name, new in candidates}
    by_column: dict[str, dict[str, dict[str, Estimate]]] = {}
    for column, table in old.evaluation.slices.items():
        changes = {(part, name): each[column, part] for part in table.names for name, each in by_candidate.items()}
        by_column[column] = {part: {} for part in table.names}
        for (part, name), change in _adjusted(changes).items():
            by_column[column][part][name] = change
    return by_column

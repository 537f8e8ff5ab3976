"""Whether a candidate is really better than the baseline: differences, verdicts and the gate."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cutline.comparing import paired_variances as differences
from cutline.comparing.class_differences import class_differences
from cutline.comparing.comparison_record import ComparisonRecord, Gate, Outcome, Verdict
from cutline.comparing.difference_intervals import PairedMetric
from cutline.comparing.paired_variances import Spread
from cutline.comparing.swaps import swap_sets
from cutline.counts.arrays import in_parallel
from cutline.counts.decimals import threshold_from
from cutline.counts.rows import Rows
from cutline.evaluation.any_task import completed, decided_by
from cutline.evaluation.binary.evaluating import BinaryStatistics, evaluate_binary, measure_groups
from cutline.evaluation.classes.class_fit import ClassFit, fit_classes
from cutline.evaluation.classes.estimating import evaluate_classes
from cutline.evaluation.findings.of_binary import is_reversed
from cutline.evaluation.missing_labels import LabelGap, label_gap
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, listed, message, option
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.progress import stage
from cutline.request.goal import Requirement
from cutline.request.specs import ComparisonSpec
from cutline.rules.threshold import Threshold
from cutline.sources.memory import InMemory
from cutline.sources.source import WHOLE
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import holm, normal_quantile, tail_of

_POWER = 0.8
_ROWS_TO_BE_THE_SAME = 300
K = TypeVar("K")


class _Model(NamedTuple):
    rows: Rows
    evaluation: EvaluationRecord
    fitted: Any
    """The whole's `BinaryStatistics` or `ClassFit`."""
    gap: LabelGap | None


def _prepare(rows: Rows, settings: Settings, match: Requirement | None) -> _Model:
    """One model's evaluation, with what pairing it to another needs."""
    evaluation: EvaluationRecord
    fitted: ClassFit | BinaryStatistics
    if rows.task != "binary":
        source = decided_by(InMemory(rows), settings)
        fits = fit_classes(source, settings)
        evaluation, fitted = evaluate_classes(source, settings, fits), fits[WHOLE]
    else:
        if match is not None:
            tally = replace(rows, sample=replace(rows.sample, units=None, unit_count=0, clustered=False)).tally()
            starts = tally.score_starts()
            start = int(starts[differences.matched_place(match, tally.counts_from(starts))])
            settings = settings.with_rule(Threshold(threshold_from(tally, start)))
        source = InMemory(replace(rows, sample=rows.sample.paired(len(rows))))
        groups = measure_groups(source, settings)
        evaluation, fitted = evaluate_binary(source, settings, groups), groups[WHOLE]
    return _Model(source.head, completed(evaluation, source.head), fitted, label_gap(source.head, settings.rule))


def _same_model(old: _Model, new: _Model) -> bool:
    """Whether the two are one column, or give the very same scores on so many rows that they are taken to be one."""
    outputs = [(getattr(old.rows, name), getattr(new.rows, name)) for name in ("scores", "predicted")]
    if old.evaluation.settings.rule != new.evaluation.settings.rule or not all(
        np.array_equal(*pair) for pair in outputs
    ):
        return False
    one_column = all(first is None or np.may_share_memory(first, second) for first, second in outputs)
    return one_column or (old.rows.scores is not None and old.rows.count >= _ROWS_TO_BE_THE_SAME)


def _spreads(old: _Model, new: _Model, match: Requirement | None, *, same_model: bool) -> dict[str, Spread]:
    rows, settings = (old.rows, new.rows), (old.evaluation.settings, new.evaluation.settings)
    if old.rows.task != "binary":
        return differences.of_classes(rows, (old.fitted, new.fitted))
    spreads = differences.of_scores(old.fitted, new.fitted, old.rows, settings[0])
    for metric in settings[0].extra:
        if metric.name in old.fitted.tuned and metric.name in new.fitted.tuned:
            spreads |= differences.of_tuned(old.fitted, new.fitted, metric, settings[0])
    if match is not None:
        tallies = old.fitted.tally, new.fitted.tally
        first, second = (
            tally.index(setting.cut(tally.scale)) for tally, setting in zip(tallies, settings, strict=True)
        )
        return spreads | differences.of_matched(tallies, (first, second), match, settings[0])
    if settings[0].decides and settings[1].decides:
        cells = old.fitted.cells, new.fitted.cells
        spreads |= differences.of_values(rows, settings, cells, identical=same_model)
        return spreads | differences.of_decisions(rows, settings, cells, identical=same_model)
    return spreads


def _pairs(old: _Model, new: _Model, match: Requirement | None) -> dict[str, PairedMetric]:
    """Each metric that both models have."""
    before, after, same = old.evaluation.metrics, new.evaluation.metrics, _same_model(old, new)
    # With vast weights a total's variance is past any float. It then has no interval.
    with np.errstate(over="ignore", invalid="ignore"):
        spreads = _spreads(old, new, match, same_model=same)
    gaps = [] if same else [gap for gap in (old.gap, new.gap) if gap is not None]

    def spoilt(metric: Metric) -> str | None:
        return next((gap.why_it_spoils(metric) for gap in gaps if gap.spoils(metric)), None)

    return {
        name: PairedMetric(
            find(name), before[name], after[name], spreads.get(name), old.evaluation, same, spoilt(find(name))
        )
        for name in before
        if name in after
    }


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
    return needed + normal_quantile(1 - _POWER) * change.std_error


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


def _judged(metric: Metric, name: str, models: Sequence[_Model]) -> Metric:
    """The metric that the option `name` gives, if it can judge these models."""
    for rows, evaluation, *_ in models:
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
    if inputs[0][0].task == "binary":
        prepared = in_parallel(lambda model: _prepare(*model, question.match), inputs)
    else:
        prepared = [_prepare(*model, question.match) for model in inputs]
    old, candidates = prepared[0], dict(zip(names[1:], prepared[1:], strict=True))
    _refuse_reversed(names[0], {name: model.evaluation for name, model in zip(names, prepared, strict=True)})
    pairs = {name: _pairs(old, new, question.match) for name, new in candidates.items()}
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


def _by_slice(models: dict[str, _Model], metric: Metric) -> dict[str, dict[str, dict[str, Estimate]]]:
    """The difference within each slice, at the whole's thresholds. P-values are adjusted across all of a column."""
    baseline, *candidates = models
    by_column: dict[str, dict[str, dict[str, Estimate]]] = {}
    for column in models[baseline].rows.groupings:
        parts = {name: model.rows.split(model.rows.groupings[column]) for name, model in models.items()}
        changes = {}
        for part in parts[baseline]:
            within = {
                name: _prepare(parts[name][part], model.evaluation.settings, None) for name, model in models.items()
            }
            for name in candidates:
                changes[part, name] = _pairs(within[baseline], within[name], None)[metric.name].difference()
        by_column[column] = {part: {} for part in parts[baseline]}
        for (part, name), change in _adjusted(changes).items():
            by_column[column][part][name] = change
    return by_column

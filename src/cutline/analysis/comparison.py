"""Whether a candidate is really better than the baseline: differences, verdicts and the gate."""

from dataclasses import replace
from itertools import product
from math import copysign, inf, isfinite, isnan, nan, sqrt
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cutline.analysis import differences
from cutline.analysis.binary import evaluate_binary, measure_groups
from cutline.analysis.class_fit import fit_classes
from cutline.analysis.differences import Spread
from cutline.analysis.evaluation import with_splits
from cutline.analysis.multi import evaluate_multi
from cutline.analysis.records import Comparison, Evaluation, Gate, Outcome, Settings, Verdict
from cutline.analysis.source import WHOLE, InMemory
from cutline.counts.arrays import in_parallel
from cutline.counts.rows import Rows
from cutline.decisions.goal import Requirement
from cutline.decisions.search import threshold_from
from cutline.errors import InputError, option
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import ONE_CLUSTER
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import holm, normal_quantile, t_quantile, tail_of, two_sided_p
from cutline.wording import listed

_POWER = 0.8
K = TypeVar("K")


class Question(NamedTuple):
    metric: Metric | None = None
    gate: Metric | None = None
    margin: float = 0.0
    match: Requirement | None = None


class _Model(NamedTuple):
    rows: Rows
    evaluation: Evaluation
    fitted: Any
    """The whole's `Measured` or `ClassFit`."""


def _prepare(rows: Rows, settings: Settings, match: Requirement | None) -> _Model:
    if rows.task != "binary":
        source = InMemory(rows)
        fits = fit_classes(source, settings)
        return _Model(source.head, with_splits(evaluate_multi(source, settings, fits), rows), fits[WHOLE])
    if match is not None:
        tally = replace(rows, sample=replace(rows.sample, units=None, unit_count=0, clustered=False)).tally()
        starts = tally.score_starts()
        start = int(starts[differences.matched_place(match, tally.counts_from(starts))])
        settings = replace(settings, threshold=threshold_from(tally, start), decides=True)
    rows = replace(rows, sample=rows.sample.paired(len(rows)))
    source = InMemory(rows)
    groups = measure_groups(source, settings)
    return _Model(rows, evaluate_binary(source, settings, groups), groups[WHOLE])


def _identical(old: _Model, new: _Model) -> bool:
    same_rule = all(
        getattr(old.evaluation.settings, name) == getattr(new.evaluation.settings, name)
        for name in ("threshold", "thresholds")
    )
    return same_rule and all(
        np.array_equal(getattr(old.rows, name), getattr(new.rows, name)) for name in ("scores", "predicted")
    )


def _spreads(old: _Model, new: _Model, match: Requirement | None) -> dict[str, Spread]:
    # With vast weights a total's variance is past any float. It then has no interval.
    with np.errstate(over="ignore", invalid="ignore"):
        return _spreads_by_task(old, new, match)


def _spreads_by_task(old: _Model, new: _Model, match: Requirement | None) -> dict[str, Spread]:
    rows, settings = (old.rows, new.rows), (old.evaluation.settings, new.evaluation.settings)
    if old.rows.task != "binary":
        return differences.of_classes(rows, (old.fitted, new.fitted))
    spreads = differences.of_scores(old.fitted, new.fitted, old.rows, settings[0])
    if match is not None:
        tallies = old.fitted.tally, new.fitted.tally
        first, second = (
            tally.index(tally.scale.cut(own.threshold)) for tally, own in zip(tallies, settings, strict=True)
        )
        return spreads | differences.of_matched(tallies, (first, second), match, settings[0])
    if settings[0].decides and settings[1].decides:
        cells = old.fitted.cells, new.fitted.cells
        return spreads | differences.of_decisions(rows, settings, cells, identical=_identical(old, new))
    return spreads


def _difference(old: Estimate, new: Estimate, spread: Spread | None, baseline: Evaluation) -> Estimate:
    value, cells, confidence = new.value - old.value, baseline.cells, baseline.settings.confidence
    if isnan(value):
        return Estimate(nan, reason=old.reason if isnan(old.value) else new.reason)
    value = 0.0 if abs(value) <= 1e-14 * max(abs(old.value), abs(new.value)) else value
    if spread is None or not isfinite(spread.variance):
        return Estimate(value, reason=old.reason or new.reason or "too few rows to estimate the error", p_value=nan)
    freedom = float(cells.freedom()) if cells.weighted or cells.cross is not None else inf
    error = sqrt(spread.variance) * float(cells.small_sample_factor(freedom))
    freedom = max(1, min(freedom, spread.freedom))
    if isnan(error):
        return Estimate(value, reason=ONE_CLUSTER, p_value=nan)
    if error == 0 and abs(value) > 1e-14 and spread.p_value is None:
        no_spread = "every row shows the same difference, so its variance is zero and its error cannot be estimated"
        return Estimate(value, std_error=0.0, reason=no_spread, p_value=nan)
    reason = None if error else "the models are identical in this respect, so the p-value is 1 by convention"
    p_value = spread.p_value if spread.p_value is not None else two_sided_p(value / error, freedom) if error else 1.0
    margin = float(t_quantile(tail_of(confidence), freedom)) * error
    return Estimate(value, value - margin, value + margin, error, spread.method, confidence, reason, p_value)


def _differences(old: _Model, new: _Model, spreads: dict[str, Spread]) -> dict[str, Estimate]:
    before, after = old.evaluation.metrics, new.evaluation.metrics
    return {
        name: _difference(before[name], after[name], spreads.get(name), old.evaluation)
        for name in before
        if name in after
    }


def _worsening(record: Metric, old: Estimate, new: Estimate, change: Estimate, spread: Spread | None) -> Estimate:
    """The difference, turned so that positive is worse."""
    if record.better == "lower" or isnan(change.value):
        return change
    if record.better == "higher":
        return replace(change, value=-change.value, low=-change.high, high=-change.low)
    value = record.badness(new.value) - record.badness(old.value)
    if isnan(change.low) or spread is None or not change.std_error:
        return replace(change, value=value)
    # |b| - |a| has the size of the smaller of b - a and b + a, and the sign of their product. That holds where an
    # error straddles the ideal, which a linear approximation does not.
    both = new.value + old.value - 2 * record.ideal
    margin = (change.high - change.value) * sqrt(spread.variance_of_sum / spread.variance)
    corners = product((change.low, change.high), (both - margin, both + margin))
    ends = [copysign(min(abs(first), abs(second)), first * second) for first, second in corners]
    p_of_sum = two_sided_p(both / sqrt(spread.variance_of_sum), inf) if spread.variance_of_sum else 0.0
    return replace(change, value=value, low=min(ends), high=max(ends), p_value=max(change.p_value or 0, p_of_sum))


def _adjusted(changes: dict[K, Estimate]) -> dict[K, Estimate]:
    raw = [nan if change.p_value is None else change.p_value for change in changes.values()]
    return {name: replace(change, p_value=p) for (name, change), p in zip(changes.items(), holm(raw), strict=True)}


def _outcome(worsening: Estimate, margin: float) -> Outcome:
    return "pass" if worsening.high <= margin else "fail" if worsening.low > margin else "inconclusive"


def _judged(record: Metric, name: str, changes: dict[str, dict[str, Estimate]]) -> Metric:
    known = [metric for metric in next(iter(changes.values())) if all(metric in own for own in changes.values())]
    if record.name not in known:
        needs = {"decisions": option("threshold"), "ranking": "scores", "probabilities": "probabilities"}
        averages = [metric for metric in known if metric.startswith(f"{record.name}_m")]
        hint = f" It needs {needs.get(record.needs, 'several classes')} for every model."
        hint = f" Name an average: {listed(averages)}." if averages else hint
        hint = f" It needs {option('max_fpr')}." if record.name.startswith("partial") else hint
        hint = f" It needs {option('cost_fp')} and {option('cost_fn')}." if record.name == "cost" else hint
        raise InputError(f"{option(name, record.name)}: this comparison has no such metric.{hint}")
    if record.better == "neither" or record.no_interval:
        why = f"has no interval: {record.no_interval}" if record.no_interval else "is neither better high nor low"
        raise InputError(f"{option(name, record.name)} cannot judge a model, because it {why}.")
    return record


def compare_models(models: dict[str, tuple[Rows, Settings]], question: Question, default: Metric) -> Comparison:
    names, inputs = list(models), list(models.values())
    if inputs[0][0].task == "binary":
        prepared = in_parallel(lambda model: _prepare(*model, question.match), inputs)
    else:
        prepared = [_prepare(*model, question.match) for model in inputs]
    old, candidates = prepared[0], dict(zip(names[1:], prepared[1:], strict=True))
    spreads = {name: _spreads(old, new, question.match) for name, new in candidates.items()}
    raw = {name: _differences(old, new, spreads[name]) for name, new in candidates.items()}
    changes: dict[str, dict[str, Estimate]] = {name: {} for name in raw}
    for metric in old.evaluation.metrics:
        for name, change in _adjusted({name: own[metric] for name, own in raw.items() if metric in own}).items():
            changes[name][metric] = change

    def worsenings(record: Metric) -> dict[str, Estimate]:
        before, key = old.evaluation.metrics[record.name], record.name
        return {
            name: _worsening(record, before, new.evaluation.metrics[key], raw[name][key], spreads[name].get(key))
            for name, new in candidates.items()
        }

    confidence = old.evaluation.settings.confidence
    record = _judged(question.metric or default, "metric", raw)
    verdicts: dict[str, Verdict] = {
        name: "not-shown" if not (worse.p_value or 0) < 1 - confidence else "worse" if worse.value > 0 else "better"
        for name, worse in _adjusted(worsenings(record)).items()
    }
    reach = normal_quantile(tail_of(confidence) / len(candidates)) + normal_quantile(1 - _POWER)
    gate = None
    if question.gate is not None:
        worse = worsenings(_judged(question.gate, "gate", raw))
        outcomes = {name: _outcome(own, question.margin) for name, own in worse.items()}
        worst = min(outcomes.values(), key=("fail", "inconclusive", "pass").index)
        gate = Gate(question.gate, question.margin, worst, outcomes, worse)
    return Comparison(
        names[0],
        {name: model.evaluation for name, model in zip(names, prepared, strict=True)},
        record,
        changes,
        verdicts,
        {name: reach * own[record.name].std_error for name, own in changes.items()},
        gate,
        question.match,
        _by_slice(dict(zip(names, prepared, strict=True)), record),
    )


def _by_slice(models: dict[str, _Model], record: Metric) -> dict[str, dict[str, dict[str, Estimate]]]:
    """The difference within each slice, at the whole's thresholds. P-values are adjusted across all of a column."""
    baseline, *candidates = models
    found: dict[str, dict[str, dict[str, Estimate]]] = {}
    for column in models[baseline].rows.groupings:
        parts = {name: model.rows.split(model.rows.groupings[column]) for name, model in models.items()}
        changes = {}
        for part in parts[baseline]:
            own = {name: _prepare(parts[name][part], model.evaluation.settings, None) for name, model in models.items()}
            for name in candidates:
                old, new = own[baseline], own[name]
                changes[part, name] = _differences(old, new, _spreads(old, new, None))[record.name]
        found[column] = {part: {} for part in parts[baseline]}
        for (part, name), change in _adjusted(changes).items():
            found[column][part][name] = change
    return found

"""Evaluating each model so that it can be set against another on the same rows, in all and slice by slice."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutline.comparing import paired_variances as differences
from cutline.comparing.difference_intervals import PairedMetric
from cutline.comparing.paired_variances import Spread
from cutline.counts.arrays import any_in_row, distinct, run_starts
from cutline.counts.decimals import threshold_from
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.evaluation.any_task import completed, decided_by
from cutline.evaluation.binary.evaluating import evaluate_binary, measure_groups
from cutline.evaluation.classes.class_fit import fit_classes
from cutline.evaluation.classes.estimating import evaluate_classes
from cutline.evaluation.missing_labels import LabelGap, label_gap
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.evaluation.shared_clusters import in_stacks
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.request.goal import Requirement
from cutline.rules.threshold import Threshold
from cutline.sources.memory import InMemory
from cutline.sources.source import WHOLE, Group, Source, slices_in
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates

_ROWS_TO_BE_THE_SAME = 300


class Model(NamedTuple):
    """One model's evaluation, with what pairing it to another needs."""

    source: InMemory
    evaluation: EvaluationRecord
    fitted: dict[Group, Any]
    """Each group's `BinaryStatistics` or `ClassFit`."""
    gap: LabelGap | None

    @property
    def rows(self) -> Rows:
        return self.source.head


def prepare(rows: Rows, settings: Settings, match: Requirement | None, metric: Metric) -> Model:
    """Evaluates a model. Its slices are to be compared by `metric`."""
    source: Source
    evaluation: EvaluationRecord
    fitted: dict[Group, Any]
    if rows.task != "binary":
        source = in_stacks(decided_by(InMemory(rows), settings), settings)
        fitted = fit_classes(source, settings)
        evaluation = evaluate_classes(source, settings, fitted)
    else:
        source = InMemory(replace(rows, sample=replace(rows.sample, followed=True)))
        if match is not None:
            settings = settings.with_rule(Threshold(_matched_threshold(source.whole_tally, match)))
        if not (rows.sample.clustered and metric.needs == "decisions"):
            source = in_stacks(source, settings)
        fitted = measure_groups(source, settings)
        evaluation = evaluate_binary(source, settings, fitted)
    assert isinstance(source, InMemory)
    return Model(source, completed(evaluation, source.head), fitted, label_gap(source.head, settings.rule))


def _matched_threshold(tally: ScoreTally, match: Requirement) -> float | None:
    """A matched rate moves only one way, so its threshold lies beside the best of a few."""
    starts = tally.spaced_starts(4096)
    place = int(differences.matched_place(match, tally.counts_from(starts)))
    low, high = starts[max(place - 1, 0)], starts[min(place + 1, len(starts) - 1)]
    starts = distinct(np.append(starts, low + run_starts(tally.keys[low:high] >> 1)))
    return threshold_from(tally, int(starts[differences.matched_place(match, tally.counts_from(starts))]))


def _same_model(old: Model, new: Model, group: Group) -> Any:
    """Whether the two are one column, or give the very same scores on so many rows that they are taken to be one."""
    rows, theirs = old.source.parts[group], new.source.parts[group]
    outputs = [(rows.scores, theirs.scores), (rows.predicted, theirs.predicted)]
    if old.evaluation.settings.rule != new.evaluation.settings.rule or any(
        getattr(first, "shape", None) != getattr(second, "shape", None) for first, second in outputs
    ):
        return False
    given = [(first, second) for first, second in outputs if first is not None and second is not None]
    differs = np.any([any_in_row(first != second) for first, second in given], axis=0)
    one_column = all(np.may_share_memory(*pair) for pair in given)
    long = rows.scores is not None and rows.slice_counts >= _ROWS_TO_BE_THE_SAME
    return (rows.sample.sums(differs) == 0) & (one_column | long)


def _spreads(
    old: Model, new: Model, group: Group, same_model: Any, match: Requirement | None = None, only: Metric | None = None
) -> dict[str, Spread]:
    """The spread of each difference in one group, or at least of `only` one."""
    rows, fitted = (old.source.parts[group], new.source.parts[group]), (old.fitted[group], new.fitted[group])
    settings = old.evaluation.settings, new.evaluation.settings
    # With vast weights a total's variance is past any float. It then has no interval.
    with np.errstate(over="ignore", invalid="ignore"):
        if old.rows.task != "binary":
            return differences.of_classes(rows, fitted)
        spreads = differences.of_scores(rows, fitted, settings[0], only)
        for metric in settings[0].extra:
            if all(metric.name in each.tuned for each in fitted) and (only is None or only.name == metric.name):
                spreads |= differences.of_tuned(*fitted, metric, settings[0])
        if match is not None:
            tallies = fitted[0].tally, fitted[1].tally
            first, second = (tally.index(each.cut(tally.scale)) for tally, each in zip(tallies, settings, strict=True))
            return spreads | differences.of_matched(tallies, (first, second), match, settings[0])
        if settings[0].decides and settings[1].decides and (only is None or only.needs == "decisions"):
            cells = fitted[0].cells, fitted[1].cells
            spreads |= differences.of_values(rows, settings, cells, identical=same_model)
            return spreads | differences.of_decisions(rows, settings, cells, identical=same_model)
    return spreads


def _spoilt(old: Model, new: Model, metric: Metric) -> str | None:
    return next((gap.why_it_spoils(metric) for gap in (old.gap, new.gap) if gap and gap.spoils(metric)), None)


def paired_metrics(old: Model, new: Model, match: Requirement | None) -> dict[str, PairedMetric]:
    """Each metric that both models have."""
    before, after, same = old.evaluation.metrics, new.evaluation.metrics, bool(_same_model(old, new, WHOLE))
    spreads, baseline = _spreads(old, new, WHOLE, same, match), old.evaluation
    return {
        name: PairedMetric(
            find(name),
            before[name],
            after[name],
            spreads.get(name),
            baseline,
            baseline.cells,
            same,
            _spoilt(old, new, find(name)),
        )
        for name in before
        if name in after
    }


def slice_differences(old: Model, new: Model, metric: Metric) -> dict[tuple[str, str], Estimate]:
    """By column and slice: the difference in one metric."""
    places = {
        column: {name: at for at, name in enumerate(table.names)} for column, table in old.evaluation.slices.items()
    }
    figures = {column: [_slice_figures(model, column, metric) for model in (old, new)] for column in places}

    def of_group(group: Group) -> dict[tuple[str, str], Estimate]:
        if group is None:
            return {}
        column, names = group[0], slices_in(group)
        at = np.reshape([places[column][name] for name in names], old.source.parts[group].sample.shape)
        before, after = (
            Estimate(value[at], low[at], high[at], error[at], reason=why[at])
            for value, low, high, error, _, why in figures[column]
        )
        same, fitted = _same_model(old, new, group), old.fitted[group]
        cells: Cells = fitted.cells if old.rows.task == "binary" else fitted.totals.whole
        spread = _spreads(old, new, group, same, only=metric).get(metric.name)
        pair = PairedMetric(metric, before, after, spread, old.evaluation, cells, same, _spoilt(old, new, metric))
        return {(column, name): change for name, change in zip(names, pair.differences(), strict=True)}

    return {key: change for changes in old.source.for_each_group(of_group).values() for key, change in changes.items()}


def _slice_figures(model: Model, column: str, metric: Metric) -> tuple[Any, ...]:
    """`Estimates.arrays` of a metric over one column's slices. They lack it where the whole has no value for it."""
    table = model.evaluation.slices[column]
    lacking = Estimates(np.full(len(table.names), np.nan), undefined=model.evaluation.metrics[metric.name].reason)
    return table.metrics.get(metric.name, lacking).arrays()

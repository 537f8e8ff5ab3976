"""Restating a result's totals, which were counted over all its rows, per mean period."""

from dataclasses import replace

from cutline.choosing.choice_record import ChoiceRecord, Selection
from cutline.choosing.period_record import Periods
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord, GroupTable
from cutline.metrics.catalogue import find
from cutline.uncertainty.estimate import Estimate


def _divisor(name: str, periods: int) -> int:
    return periods if find(name).total else 1


def _estimates(estimates: dict[str, Estimate], periods: int) -> dict[str, Estimate]:
    return {name: each.per(periods) if find(name).total else each for name, each in estimates.items()}


def _table(table: GroupTable, periods: int) -> GroupTable:
    totals = {
        name: column.rescaled(lambda total: total / periods)
        for name, column in table.metrics.items()
        if find(name).total
    }
    return replace(table, metrics=table.metrics | totals)


def evaluation_per_period(evaluation: EvaluationRecord, periods: int) -> EvaluationRecord:
    """The evaluation with its metrics that are totals divided. Its confusion counts stay as they are."""
    slices = {column: _table(table, periods) for column, table in evaluation.slices.items()}
    evaluation = replace(evaluation, metrics=_estimates(evaluation.metrics, periods), slices=slices)
    if not isinstance(evaluation, ClassEvaluation):
        return evaluation
    splits = {title: evaluation_per_period(split, periods) for title, split in evaluation.splits.items()}
    return replace(evaluation, classes=_table(evaluation.classes, periods), splits=splits)


def _selection(selection: Selection, objective: str, periods: int) -> Selection:
    options = {
        key: option._replace(values={name: value / _divisor(name, periods) for name, value in option.values.items()})
        for key, option in selection.options.items()
    }
    gains = {key: gain / _divisor(objective, periods) for key, gain in selection.gains.items()}
    return replace(selection, expected=_estimates(selection.expected, periods), options=options, gains=gains)


def choice_per_period(choice: ChoiceRecord, periods: Periods) -> ChoiceRecord:
    """The choice with each total per mean period. Its goal's bounds stay those on the confusion counts."""
    count, objective = periods.calendar.count, choice.goal.objective.name
    return replace(
        choice,
        evaluation=evaluation_per_period(choice.evaluation, count),
        expected=_estimates(choice.expected, count),
        selection=choice.selection and _selection(choice.selection, objective, count),
        selections={name: _selection(each, objective, count) for name, each in choice.selections.items()},
        rule_costs={name: cost / count for name, cost in choice.rule_costs.items()},
        gain=choice.gain.per(count) if choice.gain is not None and choice.goal.objective.total else choice.gain,
        without_guarantee=choice.without_guarantee and choice.without_guarantee / _divisor(objective, count),
        periods=periods,
    )

"""`choose` for each kind of task: the decision rule, its evaluation and its forecast."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cutline.analysis.binary import evaluate_binary
from cutline.analysis.class_counts import decided
from cutline.analysis.class_fit import class_bases
from cutline.analysis.class_ranks import FIRST_CLASS_VIEW, views_of
from cutline.analysis.evaluation import evaluate_rows, evaluate_source, split_rows, with_splits
from cutline.analysis.records import Evaluation, Finding, Selection, Settings
from cutline.analysis.selection import Found, Trials, find_threshold, forecast, run_trials, select
from cutline.analysis.source import WHOLE, Group, InMemory, Source, with_decisions
from cutline.counts.arrays import weighted_sum
from cutline.counts.confusion import Confusion
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.counts.tally import Tally
from cutline.decisions.basis import opening_basis
from cutline.decisions.goal import Goal
from cutline.decisions.policy import ExpectedLoss, LeastCost, PerLabel, Rule, Threshold, TopDown, expected_loss
from cutline.decisions.search import Search
from cutline.errors import Infeasible
from cutline.metrics import classes, decisions
from cutline.progress import tracked
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.halves import Halves
from cutline.wording import amount, listed, percent

FEWEST_POSITIVES_FOR_OWN_THRESHOLD = 20


class Chosen(NamedTuple):
    rule: Rule
    evaluation: Evaluation
    expected: dict[str, Estimate]
    selection: Selection | None = None
    selections: dict[str, Selection] | None = None
    rule_costs: dict[str, float] | None = None


def _selected(tally: Tally, goal: Goal, settings: Settings) -> Selection:
    found = find_threshold(tally, goal, settings.costs)
    return select(found, goal, run_trials(found, goal, Halves(tally.sample, settings.seed)), settings)


def _at_choice(evaluation: Evaluation, *more: Finding) -> Evaluation:
    # These would advise running `choose`, or warn of a tie that the chosen decimal avoids.
    beside_the_point = {
        "rows-at-threshold",
        "nothing-flagged",
        "everything-flagged",
        "accuracy-trap",
        "never-predicted",
    }
    return replace(evaluation, findings=(*more, *(f for f in evaluation.findings if f.code not in beside_the_point)))


def choose_threshold(
    source: Source,
    tally: Tally,
    goal: Goal,
    settings: Settings,
    on_choice: Callable[[float | None], None] | None = None,
) -> Chosen:
    selection = _selected(tally, goal, settings)
    if on_choice is not None:
        on_choice(selection.threshold)
    evaluation = evaluate_binary(source, replace(settings, threshold=selection.threshold, decides=True))
    return Chosen(Threshold(selection.threshold), _at_choice(evaluation), selection.expected, selection)


def choose_binary(source: InMemory, goal: Goal, settings: Settings, *, by_expected_loss: bool) -> Chosen:
    rows = source.head
    if rows.costs is None or not settings.probabilities or not (by_expected_loss or goal.objective.name == "cost"):
        return choose_threshold(source, source.whole_tally, goal, settings)

    assert rows.scores is not None
    saving = expected_loss(rows.scale.probabilities(rows.scores), *rows.costs)
    by_saving = replace(rows, scores=saving, scale=Scale(), ends=None, groupings={}).tally()
    untuned = not goal.requirements and goal.objective.name == "cost"
    try:
        found = _fixed(by_saving, 0.0, settings) if untuned else find_threshold(by_saving, goal, settings.costs)
    except Infeasible:
        if by_expected_loss:
            raise
        return choose_threshold(source, source.whole_tally, goal, settings)
    costs = {"expected-loss": float(decisions.compute(decisions.cost, found.search.counts.pick(found.place)))}

    if by_expected_loss:
        trials = run_trials(found, None if untuned else goal, Halves(by_saving.sample, settings.seed))
        selection = select(found, goal, trials, replace(settings, decides=False))
        if untuned:
            selection = replace(selection, threshold=0.0, stability=None, cost_ratios=None)
        rule = ExpectedLoss(selection.threshold)
        evaluation = evaluate_rows(with_decisions(rule, rows), replace(settings, threshold=None))
        chosen = Chosen(rule, _at_choice(evaluation), selection.expected, selection)
        try:
            plain = find_threshold(source.whole_tally, goal, settings.costs)
            costs["threshold"] = float(decisions.compute(decisions.cost, plain.search.counts.pick(plain.place)))
        except Infeasible:
            pass
    else:
        chosen = choose_threshold(source, source.whole_tally, goal, settings)
        costs["threshold"] = chosen.evaluation.metrics["cost"].value
    findings = _of_expected_loss(chosen.evaluation, costs, chosen=by_expected_loss)
    return chosen._replace(evaluation=_at_choice(chosen.evaluation, *findings), rule_costs=costs)


def _fixed(tally: Tally, threshold: float | None, settings: Settings) -> Found:
    """A threshold that was not searched for on this tally."""
    start = tally.index(tally.scale.cut(threshold))
    search = Search(tally, np.union1d(tally.spaced_starts(4096, [start]), [start]), settings.costs)
    place = int(search.starts.searchsorted(start))
    return Found(search, place, place, np.ones(len(search.starts), bool), search.cells(place))


def _of_expected_loss(evaluation: Evaluation, costs: dict[str, float], *, chosen: bool) -> list[Finding]:
    found, metrics = [], evaluation.metrics
    slope, intercept = metrics["calibration_slope"], metrics["calibration_intercept"]
    faults = [f"the slope is {slope.value:.2f} (ideally 1)"] * (slope.high < 0.85 or slope.low > 1.2)
    faults += [f"the intercept is {intercept.value:.2f} (ideally 0)"] * (intercept.high < -0.25 or intercept.low > 0.25)
    if faults:
        message = (
            f"The scores are too miscalibrated to trust expected loss: {' and '.join(faults)}. Recalibrate them first, "
            "or keep to a score threshold."
        )
        found.append(Finding("miscalibrated", message))
    saving = costs.get("threshold", 0) - costs["expected-loss"]
    if not chosen and saving > 0.01 * costs["threshold"]:
        message = (
            f"{opening_basis(evaluation.cells)}, flagging by expected loss costs {amount(costs['expected-loss'])}, "
            f"which is {amount(saving)} ({percent(saving / costs['threshold'])}) less than the best score threshold. "
            "Try --rule expected-loss, and compare the forecasts."
        )
        found.append(Finding("expected-loss-saves", message))
    return found


def choose_per_label(source: Source, goal: Goal, settings: Settings) -> Chosen:
    names = [str(name) for name in source.head.classes]
    views = views_of(source.head, settings)

    def tune(tally: Tally, index: int, shared: list[float | None] | None = None) -> tuple[Selection, Trials] | str:
        try:
            found = _fixed(tally, shared[0], settings) if shared else find_threshold(tally, goal, settings.costs)
        except Infeasible as failure:
            return str(failure)
        trials = run_trials(found, None if shared else goal, Halves(tally.sample, settings.seed))
        selection = select(found, goal, trials, replace(settings, threshold=settings.thresholds[index]))
        return replace(selection, threshold=shared[0], stability=None, shared=True) if shared else selection, trials

    tally_of = source.revisit(views, 0)
    results = {}
    shared: list[float | None] = []
    for index, name in tracked(list(enumerate(names)), "Choosing thresholds", len(names)):
        tally = tally_of(FIRST_CLASS_VIEW + index)
        few = not goal.requirements and Cells.of_tally(tally, 0).rows[0] < FEWEST_POSITIVES_FOR_OWN_THRESHOLD - 1e-9
        if few and not shared:
            everything = find_threshold(tally_of(0), goal, settings.costs)
            shared.append(everything.search.threshold(everything.place))
        results[name] = tune(tally, index, shared if few else None)
    _refuse({name: result for name, result in results.items() if isinstance(result, str)}, "label")

    tuned = {name: result for name, result in results.items() if not isinstance(result, str)}
    selections = {name: selection for name, (selection, _) in tuned.items()}
    thresholds = tuple(selection.threshold for selection in selections.values())
    evaluation = evaluate_source(source, replace(settings, threshold=None, thresholds=thresholds, decides=True))
    expected = _expected_averages(evaluation, [trials for _, trials in tuned.values()])
    if fallen := [name for name, selection in selections.items() if selection.shared]:
        message = (
            f"With fewer than {FEWEST_POSITIVES_FOR_OWN_THRESHOLD} positives, a label's own threshold would fit noise. "
            f"So the threshold that is best for all labels together, {shared[0]}, is shared by {listed(fallen)}."
        )
        evaluation = _at_choice(evaluation, Finding("shared-threshold", message))
    return Chosen(PerLabel(thresholds), _at_choice(evaluation), expected, selections=selections)


def _refuse(failures: dict[str, str], kind: str) -> None:
    if failures:
        name, why = next(iter(failures.items()))
        others = f"\nThe goal also fails for {listed(list(failures)[1:], 20)}." if len(failures) > 1 else ""
        remedy = " Loosen it or, for labels, leave those out." if others else ""
        raise Infeasible(f'The goal fails for the {kind} "{name}".\n{why}{others}{remedy}')


def _expected_averages(evaluation: Evaluation, trials: list[Trials]) -> dict[str, Estimate]:
    whole = Confusion.of(np.stack([trial.whole.cells for trial in trials], axis=-1))
    left_out = Confusion.of(np.stack([trial.left_out.cells for trial in trials], axis=-1))
    expected = {}
    for base in class_bases(evaluation.settings):
        # A half with none of a label's rows says nothing of it, so that label keeps its value in that trial.
        before, after = classes.class_values(base, whole), classes.class_values(base, left_out)
        moved = np.where(np.isnan(before), np.nan, np.where(left_out.positives > 0, np.nan_to_num(after - before), 0))
        for how in classes.averages_of(base):
            shifts = (classes.average_weights(moved, whole.positives, how) * np.nan_to_num(moved)).sum(axis=-1)
            if how == "micro":
                shifts = classes.average(base, left_out, how) - classes.average(base, whole, how)
            record = classes.averaged(base, how)
            expected[record.name] = forecast(
                record, evaluation.metrics[record.name], shifts, evaluation.settings.confidence
            )
    return expected


def _cost_of_top_scores(settings: Settings, _: Group, rows: Rows) -> float:
    assert settings.cost_matrix is not None
    own = decided(replace(rows, predicted=None), settings).rows
    return float(weighted_sum(settings.cost_matrix[own.truth, own.predicted], own.sample.weights))


def choose_least_cost(source: Source, settings: Settings) -> Chosen:
    """Nothing is tuned on the rows, so the sample's own figures are the forecast."""
    assert settings.cost_matrix is not None
    rule = LeastCost(settings.cost_matrix)
    deciding = source.deciding(rule)
    evaluation = with_splits(evaluate_source(deciding, settings), deciding.head)
    usual = source.total(partial(_cost_of_top_scores, settings))[WHOLE]
    costs = {"argmax": usual, "least-cost": evaluation.metrics["cost"].value}
    found = []
    if costs["least-cost"] > usual:
        message = (
            f"{opening_basis(evaluation.cells)}, least expected cost comes to {amount(costs['least-cost'])}, "
            f"more than the top score's {amount(usual)}. "
            "It relies on the probabilities being right: check their calibration."
        )
        found.append(Finding("miscalibrated", message))
    expected = {name: evaluation.metrics[name] for name in ("cost", "accuracy", "f1_macro")}
    return Chosen(rule, _at_choice(evaluation, *found), expected, rule_costs=costs)


def choose_top_down(rows: Rows, goal: Goal, settings: Settings) -> Chosen:
    """The goal applies to each two-way split, with its first branch as the positive class."""
    assert settings.tree is not None
    selections, failures = {}, {}
    for node in settings.tree.splits():
        if len(node.children) == 2 and len(own := split_rows(rows, node)):
            try:
                selections[node.children[0].name] = _selected(own.tally(), goal, replace(settings, threshold=0.5))
            except Infeasible as failure:
                failures[node.title] = str(failure)
    _refuse(failures, "split")
    thresholds = {name: selection.threshold for name, selection in selections.items()}
    evaluation = evaluate_rows(rows, replace(settings, split_thresholds=thresholds, costs=None))
    return Chosen(TopDown(settings.tree, thresholds), _at_choice(evaluation), {}, selections=selections)

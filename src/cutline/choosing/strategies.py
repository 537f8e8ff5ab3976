"""`choose` for each kind of task: the decision rule, its evaluation and its forecast."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cutline.choosing.choice_record import Selection
from cutline.choosing.forecast import Trials, find_threshold, forecast, run_trials
from cutline.choosing.selecting import Draft, completed, draft, select
from cutline.choosing.tuning import held_at, strengths_of, tuned_threshold
from cutline.counts.arrays import Array, weighted_sum
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.evaluation.any_task import evaluate_source
from cutline.evaluation.basis import opening_basis
from cutline.evaluation.binary.evaluating import evaluate_binary
from cutline.evaluation.curves import Stops
from cutline.evaluation.records import EvaluationRecord, Finding
from cutline.evaluation.settings import Settings
from cutline.messages import Infeasible, InputError, joined, listed, message, message_of, suggestion
from cutline.metrics import decisions, over_classes
from cutline.progress import tracked
from cutline.request.goal import Goal
from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.least_cost import LeastCost
from cutline.rules.per_label import PerLabel
from cutline.rules.rule import PolicyRule
from cutline.rules.threshold import Threshold
from cutline.rules.top_down import TopDown
from cutline.rules.tree import Node
from cutline.rules.tree_ties import clear_of_lowest, with_exact_sums
from cutline.rules.untuned import TopScore
from cutline.sources.source import WHOLE, Group, Source
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.halves import MANY_SEARCHES, Halves

FEWEST_POSITIVES_FOR_OWN_THRESHOLD = 20


class ChosenRule(NamedTuple):
    """What a strategy returns. The fields are those of a ChoiceRecord."""

    rule: PolicyRule
    evaluation: EvaluationRecord
    expected: dict[str, Estimate]
    selection: Selection | None = None
    selections: dict[str, Selection] | None = None
    rule_costs: dict[str, float] | None = None
    trade_off: Stops | None = None
    gain: Estimate | None = None
    without_guarantee: float | None = None


def _selected(tally: ScoreTally, goal: Goal, settings: Settings, part: str) -> Selection:
    tuned = tuned_threshold([tally], goal.for_part(part), settings)
    selection = select(tuned.best, tuned.goal, tuned.trials, settings)
    return replace(selection, strengths=strengths_of(goal, tuned.best.seen))


def at_choice(evaluation: EvaluationRecord, *more: Finding) -> EvaluationRecord:
    # These would advise running `choose`, or warn of a tie that the chosen decimal avoids.
    beside_the_point = {
        "rows-at-threshold",
        "nothing-flagged",
        "everything-flagged",
        "accuracy-trap",
        "never-predicted",
    }
    return replace(
        evaluation,
        findings=(*more, *(finding for finding in evaluation.findings if finding.code not in beside_the_point)),
    )


def choose_threshold(source: Source, goal: Goal, settings: Settings) -> ChosenRule:
    """The best threshold on the scores of a binary task."""
    tally, of_all = source.whole_tally, goal.for_part(None)
    best = find_threshold(tally, of_all, settings.costs)
    rule = Threshold(best.search.threshold(best.place))
    evaluation = evaluate_binary(source.exact_at_cut(source.head.scale.cut(rule.value)), settings.with_rule(rule))
    # The trials come last, as BLAS keeps a core busy for a while after their product of matrices.
    selection = select(best, of_all, run_trials(best, of_all, Halves(tally.sample, settings.seed)), settings)
    return ChosenRule(rule, at_choice(evaluation), selection.expected, selection)


def choose_binary(source: Source, goal: Goal, settings: Settings, *, by_expected_loss: bool) -> ChosenRule:
    """A threshold on the scores or on the expected saving. Where costs differ by row, each is set against the other."""
    rows = source.head
    if rows.costs is None or not settings.probabilities or not (by_expected_loss or goal.objective.needs_costs):
        return choose_threshold(source, goal, settings)

    saving = ExpectedLoss(0).derived_scores(rows)
    by_saving = replace(rows, scores=saving, scale=Scale(), ends=None, groupings={}).tally()
    untuned = not goal.requirements and goal.objective.needs_costs
    try:
        best = held_at(by_saving, 0.0, settings.costs) if untuned else find_threshold(by_saving, goal, settings.costs)
    except Infeasible:
        if by_expected_loss:
            raise
        return choose_threshold(source, goal, settings)
    costs = {"expected-loss": float(decisions.cost.of(best.search.counts.pick(best.place)))}

    if by_expected_loss:
        trials = run_trials(best, None if untuned else goal, Halves(by_saving.sample, settings.seed))
        selection = select(best, goal, trials, settings.with_rule(None))
        if untuned:
            selection = replace(selection, threshold=0.0, stability=None, cost_ratios=None)
        rule = ExpectedLoss(selection.threshold)
        evaluation = evaluate_source(source, settings.with_rule(rule))
        stops = Stops.of(by_saving, 2, settings.costs)
        chosen = ChosenRule(rule, at_choice(evaluation), selection.expected, selection, trade_off=stops)
        try:
            plain = find_threshold(source.whole_tally, goal, settings.costs)
            costs["threshold"] = float(decisions.cost.of(plain.search.counts.pick(plain.place)))
        except Infeasible:
            pass
    else:
        chosen = choose_threshold(source, goal, settings)
        costs["threshold"] = chosen.evaluation.metrics["cost"].value
    per_period = {name: cost / goal.periods for name, cost in costs.items()}
    findings = _of_expected_loss(chosen.evaluation, per_period, chosen=by_expected_loss)
    return chosen._replace(evaluation=at_choice(chosen.evaluation, *findings), rule_costs=costs)


def _of_expected_loss(evaluation: EvaluationRecord, costs: dict[str, float], *, chosen: bool) -> list[Finding]:
    findings, metrics = [], evaluation.metrics
    slope, intercept = metrics["calibration_slope"], metrics["calibration_intercept"]
    faults = []
    if slope.high < 0.85 or slope.low > 1.2:
        faults.append(message("the slope is {slope:.2f} (ideally 1)", slope=slope.value))
    if intercept.high < -0.25 or intercept.low > 0.25:
        faults.append(message("the intercept is {intercept:.2f} (ideally 0)", intercept=intercept.value))
    if faults:
        text = message(
            "The scores are too miscalibrated to trust expected loss: {faults}. Mend them with `cutline calibrate` "
            "and give its map as {--calibration}, or keep to a score threshold.",
            faults=listed(faults, quoted=False),
        )
        findings.append(Finding("miscalibrated", text))
    saving = costs.get("threshold", 0) - costs["expected-loss"]
    if not chosen and saving > 0.01 * costs["threshold"]:
        text = message(
            "{basis}, flagging by expected loss costs {cost:amount}, which is {saving:amount} "
            "({share:percent}) less than the best score threshold. Try {rule:--rule}, and "
            "compare the forecasts.",
            basis=opening_basis(evaluation.cells),
            cost=costs["expected-loss"],
            saving=saving,
            rule="expected-loss",
            share=saving / costs["threshold"],
        )
        findings.append(Finding("expected-loss-saves", text))
    return findings


def choose_per_label(source: Source, goal: Goal, settings: Settings) -> ChosenRule:
    """A threshold for each label. With no bounds, labels with few positives share the best one for all."""
    from cutline.evaluation.classes.class_views import FIRST_CLASS_VIEW, views_of

    names = [str(name) for name in source.head.classes]
    views = views_of(source.head, settings)

    refuse_unknown_parts(goal, names)
    tally_of = source.revisit(views, 0)
    # Only many labels share the time for resampling.
    searches = len(names) if len(names) > MANY_SEARCHES else 1

    @cache
    def threshold_for_all(unbounded: Goal) -> float | None:
        everything = find_threshold(tally_of(0), unbounded, settings.costs)
        return everything.search.threshold(everything.place)

    def tune(index: int) -> Draft | str:
        tally, of_label = tally_of(FIRST_CLASS_VIEW + index), goal.for_part(names[index])
        shared = (
            not of_label.requirements and Cells.of_tally(tally, 0).rows[0] < FEWEST_POSITIVES_FOR_OWN_THRESHOLD - 1e-9
        )
        if shared:
            best = held_at(tally, threshold_for_all(of_label), settings.costs)
        else:
            try:
                best = find_threshold(tally, of_label, settings.costs)
            except Infeasible as failure:
                return message_of(failure)
        trials = run_trials(best, None if shared else of_label, Halves(tally.sample, settings.seed, searches), searches)
        defaults = settings.score_thresholds
        drafted = draft(best, of_label, trials, settings.with_rule(Threshold(defaults[index]) if defaults else None))
        selection = replace(drafted.selection, strengths=strengths_of(goal, best.seen))
        if shared:
            selection = replace(selection, threshold=threshold_for_all(of_label), stability=None, shared=True)
        return drafted._replace(selection=selection)

    waiting = tracked(range(len(names)), message("Choosing thresholds"), len(names))
    results = dict(zip(names, map(tune, waiting), strict=True))
    refuse_failures({name: result for name, result in results.items() if isinstance(result, str)}, message("the label"))

    drafts = [result for result in results.values() if not isinstance(result, str)]
    selections = dict(
        zip(names, completed(drafts, settings, priced=settings.is_priced(source.head.sample)), strict=True)
    )
    rule = PerLabel({name: selection.threshold for name, selection in selections.items()})
    evaluation = evaluate_source(source, settings.with_rule(rule))
    expected = _expected_averages(evaluation, [each.trials for each in drafts])
    if sharing := [name for name, selection in selections.items() if selection.shared]:
        text = message(
            "With fewer than {fewest} positives, a label's own threshold would fit noise. So the threshold that is "
            "best for all labels together, {threshold}, is shared by {labels}.",
            fewest=FEWEST_POSITIVES_FOR_OWN_THRESHOLD,
            threshold=selections[sharing[0]].threshold,
            labels=listed(sharing),
        )
        evaluation = at_choice(evaluation, Finding("shared-threshold", text))
    return ChosenRule(rule, at_choice(evaluation), expected, selections=selections)


def refuse_unknown_parts(goal: Goal, names: Sequence[str]) -> None:
    """Refuses a bound for a label, branch or group that there is not."""
    for bound in goal.requirements:
        if bound.part is not None and not names:
            raise InputError(
                message(
                    "{bound} is for one label or group, and there is just one threshold to choose. {--per} gives each "
                    "group its own.",
                    bound=bound.text,
                )
            )
        if bound.part is not None and bound.part not in names:
            raise InputError(
                message(
                    '{bound} is for "{part}", which is none of {names}.{hint}',
                    bound=bound.text,
                    part=bound.part,
                    names=listed(names, 8),
                    hint=suggestion(bound.part, names),
                )
            )


def refuse_failures(failures: dict[str, str], kind: str) -> None:
    """Raises Infeasible where the goal fails for any label, split or group, with the first one's reason in full."""
    if not failures:
        return
    name, *others = failures
    first = message('The goal fails for {kind} "{name}".', kind=kind, name=name)
    rest = message(
        "The goal also fails for {names}. Loosen it or, for labels, leave those out.", names=listed(others, 20)
    )
    raise Infeasible(joined([first, failures[name], rest if others else ""], "\n"))


def _expected_averages(evaluation: EvaluationRecord, trials: list[Trials]) -> dict[str, Estimate]:
    from cutline.evaluation.classes.class_fit import class_bases

    whole = ConfusionCounts.of(np.stack([trial.whole.cells for trial in trials], axis=-1))
    left_out = ConfusionCounts.of(np.stack([trial.left_out.cells for trial in trials], axis=-1))
    expected = {}
    for base in class_bases(evaluation.settings):
        # A half with none of a label's rows says nothing of it, so that label keeps its value in that trial.
        before, after = over_classes.class_values(base, whole), over_classes.class_values(base, left_out)
        moved = np.where(np.isnan(before), np.nan, np.where(left_out.positives > 0, np.nan_to_num(after - before), 0))
        for how in over_classes.averages_of(base):
            shifts = (over_classes.average_weights(moved, whole.positives, how) * np.nan_to_num(moved)).sum(axis=-1)
            if how == "micro":
                shifts = over_classes.average(base, left_out, how) - over_classes.average(base, whole, how)
            metric = over_classes.averaged(base, how)
            in_sample = evaluation.metrics[metric.name]
            outlook = forecast(metric, in_sample, shifts, evaluation.settings.confidence)
            if len(trials) > MANY_SEARCHES:
                # Noise averages out over many labels. What the halves miss of each one's optimism does not, so the
                # range allows for half as much again.
                more = (outlook.value - in_sample.value) / 2
                low, high = np.clip([outlook.low + min(more, 0), outlook.high + max(more, 0)], *metric.range).tolist()
                outlook = replace(outlook, low=low, high=high)
            expected[metric.name] = outlook
    return expected


def _cost_of_top_scores(costs: Array, _: Group, rows: Rows) -> float:
    from cutline.evaluation.classes.class_counts import decided

    by_top_score = decided(replace(rows, predicted=None), TopScore()).rows
    return float(weighted_sum(costs[by_top_score.truth, by_top_score.predicted], by_top_score.sample.weights))


def choose_least_cost(source: Source, rule: LeastCost, settings: Settings) -> ChosenRule:
    """The class of least expected cost. Nothing is tuned on the rows, so the sample's figures are the forecast."""
    evaluation = evaluate_source(source, settings.with_rule(rule))
    usual = source.total(partial(_cost_of_top_scores, rule.matrix))[WHOLE]
    costs = {"argmax": usual, "least-cost": evaluation.metrics["cost"].value}
    findings = []
    if costs["least-cost"] > usual:
        text = message(
            "{basis}, least expected cost comes to {cost:amount}, more than the top score's "
            "{usual:amount}. It relies on the probabilities being right: mend them with `cutline calibrate`, and give "
            "its map as {--calibration}.",
            basis=opening_basis(evaluation.cells),
            cost=costs["least-cost"],
            usual=usual,
        )
        findings.append(Finding("miscalibrated", text))
    expected = {name: evaluation.metrics[name] for name in ("cost", "accuracy", "f1_macro")}
    return ChosenRule(rule, at_choice(evaluation, *findings), expected, rule_costs=costs)


def choose_top_down(source: Source, tree: Node, goal: Goal, settings: Settings) -> ChosenRule:
    """A threshold for each two-way split of a hierarchy, with its first branch as the positive class."""
    refuse_unknown_parts(goal, [first for first, _ in tree.branch_pairs])
    selections, failures, rows = {}, {}, with_exact_sums(source.head)
    for node in tree.splits():
        if len(node.children) == 2 and len(under := node.rows_under(rows)):
            try:
                selection = _selected(under.tally(), goal, settings.with_rule(Threshold(0.5)), node.children[0].name)
                threshold = clear_of_lowest(selection.threshold, under.required_scores)
                selections[node.children[0].name] = replace(selection, threshold=threshold)
            except Infeasible as failure:
                failures[node.title] = message_of(failure)
    refuse_failures(failures, message("the split"))
    rule = TopDown(tree, {name: selection.threshold for name, selection in selections.items()})
    evaluation = evaluate_source(source, replace(settings, rule=rule, costs=None))
    return ChosenRule(rule, at_choice(evaluation), {}, selections=selections)

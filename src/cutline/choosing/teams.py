"""`choose` for a review band, for abstention and for groups: each tuned on tallies, then evaluated like any rule."""

from dataclasses import replace
from functools import partial
from math import isnan, nan
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from cutline.choosing.abstention import restated, trade_off
from cutline.choosing.choice_record import Alternative, Selection
from cutline.choosing.forecast import Trials, expected_of, forecast, run_trials
from cutline.choosing.guarantees import Strength
from cutline.choosing.selecting import select
from cutline.choosing.strategies import ChosenRule, at_choice, refuse_failures, refuse_unknown_parts
from cutline.choosing.tuning import Tuned, Tuner, held_at, strengths_of
from cutline.counts.arrays import Array, in_parallel
from cutline.counts.confusion import ConfusionCounts, mean_of
from cutline.counts.rows import EMPTY, Rows
from cutline.counts.tally import ScoreTally
from cutline.evaluation.any_task import evaluate_source
from cutline.evaluation.binary.evaluating import evaluate_binary
from cutline.evaluation.records import Finding
from cutline.evaluation.settings import Settings
from cutline.messages import Infeasible, InputError, listed, message, message_of, threshold_text
from cutline.metrics import decisions
from cutline.metrics.catalogue import COVERAGE
from cutline.metrics.record import Metric
from cutline.progress import tracked
from cutline.request.goal import Goal
from cutline.rules.cut_rule import CutRule
from cutline.rules.per_group import PerGroup
from cutline.rules.review_band import ZONES
from cutline.rules.rule import PolicyRule
from cutline.rules.threshold import Threshold
from cutline.sources.memory import total_of
from cutline.sources.source import Source
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.halves import Halves
from cutline.uncertainty.proportions import normal_quantile, tail_of

_FEWEST_ROWS_OF_A_CLASS = 20
_LONG_GROUP = 200_000


def choose_tuned(source: Source, tuner: Tuner, goal: Goal, settings: Settings) -> ChosenRule:
    """Abstention or a review band, with one rule for all rows."""
    tuned = tuner.tune(source.tallies(tuner.views), goal, settings)
    if tuned.rule.abstains:
        selection = _selection(tuned, goal, settings.confidence)
        selection = replace(
            selection, expected=tuned.expected(_shown_metrics(tuned, goal), settings.confidence) | selection.expected
        )
        evaluation = evaluate_source(source, settings.with_rule(tuned.rule))
        curve = trade_off(tuned.best.search.tally, selection.threshold)
        return ChosenRule(tuned.rule, at_choice(evaluation), selection.expected, selection, trade_off=curve)
    selection = replace(select(tuned.best, tuned.goal, tuned.trials, settings), strengths=tuned.strengths)
    exact = source.exact_at_cut(source.head.scale.cut(selection.threshold))
    evaluation = evaluate_binary(exact, settings.with_rule(Threshold(selection.threshold)))
    (review,) = tuned.others
    reviewed = {"review": select(review.best, review.goal, review.trials, settings)}
    return ChosenRule(tuned.rule, at_choice(evaluation), selection.expected, selection, reviewed)


def _shown_metrics(tuned: Tuned, goal: Goal) -> list[Metric]:
    """The metrics of the main threshold that a forecast gives."""
    if tuned.rule.abstains:
        return [restated(COVERAGE), restated(decisions.accuracy)]
    usual = decisions.precision, decisions.recall, decisions.fpr
    return list({metric.name: metric for metric in (*tuned.goal.metrics, goal.objective, *usual)}.values())


def _selection(tuned: Tuned, goal: Goal, confidence: float) -> Selection:
    """A threshold with what its guarantee costs. It lacks the forecast of its own search's metrics."""
    expected, best = dict[str, Estimate](), tuned.best
    for other in tuned.others if tuned.rule.abstains else ():
        expected |= other.expected((bound.metric for bound in other.goal.requirements), confidence)
    search, options = best.search, {}
    if tuned.goal.promised and not tuned.others and best.in_sample_place != best.place:
        counts = search.counts.pick(best.in_sample_place)
        values = {metric.name: float(metric.of(counts)) for metric in _shown_metrics(tuned, goal)}
        options["in_sample"] = Alternative(search.threshold(best.in_sample_place), counts, values, False)
    weight = search.tally.positives + search.tally.negatives
    return Selection(tuned.rule.threshold, expected, tuned.strengths, None, options, {}, weight)


def choose_per_group(source: Source, tuner: Tuner, goal: Goal, settings: Settings, column: str) -> ChosenRule:
    """A rule for each group that has enough rows, and a common one for the others."""
    by_group = source.tallies_by_group(tuner.views)
    _refuse_twins(list(by_group), column)
    refuse_unknown_parts(goal, list(by_group))
    # Each group may use a total in full, so a common threshold is a fair rival only with the sum of them.
    for_all = goal.for_part(None)
    pooled = (
        replace(bound, bound=bound.bound * len(by_group)) if bound.metric.total else bound
        for bound in for_all.requirements
    )
    common = tuner.tune(source.tallies(tuner.views), replace(for_all, requirements=tuple(pooled)), settings)
    tune = partial(_of_group, tuner, goal, replace(settings, searches=len(by_group)), common)
    waiting = tracked(list(by_group.items()), message("Choosing thresholds"), len(by_group))
    # Threads pay only on long groups: on short ones they queue for the interpreter lock.
    are_long = sum(len(tallies[0]) for tallies in by_group.values()) > _LONG_GROUP * len(by_group)
    outcomes = dict(zip(by_group, in_parallel(tune, list(waiting)) if are_long else map(tune, waiting), strict=True))
    refuse_failures(
        {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}, message("the group")
    )
    groups = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
    small = tuple(name for name, group in groups.items() if group.selection.shared)
    rule = PerGroup.of(
        column, common.rule, {name: group.rule for name, group in groups.items() if name not in small}, small
    )
    evaluation = evaluate_source(source, settings.with_rule(rule))

    whole, left_out = (
        _pooled([getattr(group.trials, name) for group in groups.values()]) for name in ("whole", "left_out")
    )
    expected = {
        metric.name: forecast(
            metric, evaluation.metrics[metric.name], metric.of(left_out) - metric.of(whole), settings.confidence
        )
        for metric in (*_shown_metrics(common, goal), *([] if rule.abstains else [decisions.flagged]))
    }
    objective = restated(goal.objective) if rule.abstains else goal.objective
    in_sample = _pooled([group.in_sample for group in groups.values()])
    findings = []
    if small:
        text = message(
            "{names} had too few rows for a threshold of their own, so they take the common one, {threshold}, with no "
            "promise of their own.",
            names=listed(small, 12),
            threshold=threshold_text(common.rule.threshold),
        )
        findings.append(Finding("shared-threshold", text))
    return ChosenRule(
        rule,
        at_choice(evaluation, *findings),
        expected,
        selections=_with_forecasts(groups, settings.confidence),
        gain=_gain(common, list(groups.values()), goal, expected, settings.confidence),
        without_guarantee=float(objective.of(in_sample)) if goal.promised else None,
    )


def _refuse_twins(names: list[str], column: str) -> None:
    """Refuses groups such as "US" and "us", which would silently get a threshold each."""
    by_spelling: dict[str, str] = {}
    for name in names:
        if (twin := by_spelling.setdefault(normalize("NFKC", name).strip().casefold(), name)) != name:
            raise InputError(
                message(
                    'the groups "{twin}" and "{name}" of "{column}" differ only in spelling. Make them one, or give '
                    "them distinct names.",
                    twin=twin,
                    name=name,
                    column=column,
                )
            )


class _Group(NamedTuple):
    rule: CutRule
    selection: Selection
    trials: Trials
    halves: ConfusionCounts
    """Random halves of its rows, at its own threshold and at the common one."""
    in_sample: ConfusionCounts
    """At the threshold that it would have with no guarantee."""
    cells: Cells
    metrics: list[Metric]
    """Those that are still to be forecast."""


def _with_forecasts(groups: dict[str, _Group], confidence: float) -> dict[str, Selection]:
    """Each group's selection with its forecast, made at once for all that show the same metrics."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, group in groups.items():
        alike.setdefault(tuple(metric.name for metric in group.metrics), []).append(name)
    expected: dict[str, dict[str, Estimate]] = {}
    for names in alike.values():
        cells, trials = [groups[name].cells for name in names], [groups[name].trials for name in names]
        expected |= zip(names, expected_of(groups[names[0]].metrics, cells, trials, confidence), strict=True)
    return {
        name: replace(group.selection, expected=expected[name] | group.selection.expected)
        for name, group in groups.items()
    }


def _of_group(
    tuner: Tuner, goal: Goal, settings: Settings, common: Tuned, group: tuple[str, list[ScoreTally]]
) -> _Group | str:
    """The group's rule, or why it has none."""
    name, tallies = group
    tally, tuned, own_goal = tallies[0], None, goal.for_part(name)
    if not tally.sample.clustered:
        # With one seed, all groups would draw alike and their noise would not cancel. Clusters must be split alike.
        settings = replace(settings, seed=settings.seed + tally.fingerprint)
    rows = Cells.of_tally(tally, 0).rows
    few = (rows.sum() if common.rule.abstains else rows.min()) < _FEWEST_ROWS_OF_A_CLASS - 1e-9
    has_own_bounds = own_goal.requirements != goal.for_part(None).requirements
    # A bound may rest on one class alone, and a guarantee tells by itself whether there are rows enough.
    has_rows_for_bounds = own_goal.promised or (own_goal.requirements and rows.sum() >= 2 * _FEWEST_ROWS_OF_A_CLASS)
    if name != EMPTY and (has_own_bounds or has_rows_for_bounds or not few):
        try:
            tuned = tuner.tune(tallies, own_goal, settings)
        except Infeasible as failure:
            # A group that meets its bounds in-sample lacks only the rows to show it.
            if has_own_bounds or not (few or _is_feasible(tuner, tallies, own_goal, settings)):
                return message_of(failure)
    halves, shared = Halves(tally.sample, settings.seed, settings.searches), tuned is None
    if tuned is None:
        best = held_at(tally, common.rule.threshold, settings.costs)
        tuned = common._replace(best=best, trials=run_trials(best, None, halves, settings.searches), others=())
    selection = _selection(tuned, goal, settings.confidence)
    selection = replace(selection, strengths=_strengths(goal, common, tuned), shared=shared)
    starts = np.array([tuned.best.start, tally.index(tally.scale.cut(common.rule.threshold))])
    distinct, places = np.unique(starts, return_inverse=True)
    return _Group(
        tuned.rule,
        selection,
        tuned.trials,
        halves.counts(tally, distinct).priced(settings.costs).pick(np.s_[:, places]),
        tuned.best.search.counts.pick(tuned.best.in_sample_place),
        tuned.best.search.cells(tuned.best.place),
        _shown_metrics(tuned, goal),
    )


def _strengths(goal: Goal, common: Tuned, tuned: Tuned) -> tuple[Strength, ...]:
    """How firmly each of the whole goal's bounds is promised, on rows like those of one group."""
    bounds = goal.requirements
    if common.rule.abstains:
        bounds = tuple(pair[1] for bound in bounds if (pair := bound.on_decided_rows()))
    return strengths_of(replace(goal, requirements=bounds), tuned.best.seen)


def _is_feasible(tuner: Tuner, tallies: list[ScoreTally], goal: Goal, settings: Settings) -> bool:
    try:
        tuner.tune(tallies, replace(goal, in_sample=True), settings)
    except Infeasible:
        return False
    return True


def _pooled(parts: list[ConfusionCounts]) -> ConfusionCounts:
    """Several groups' counts as one, with the mean cost and value of a row in each cell."""
    pooled = ConfusionCounts.of(np.sum([part.cells for part in parts], axis=0))

    def mean(field: str) -> Array:
        cell = field.rpartition("_")[2]
        each = ((getattr(part, cell), getattr(part, field)) for part in parts)
        return np.asarray(
            mean_of(sum(np.where(rows > 0, rows * mean, 0) for rows, mean in each), getattr(pooled, cell))
        )

    return replace(pooled, **{field: mean(field) for field in pooled.per_row})


def _gain(
    common: Tuned, groups: list[_Group], goal: Goal, expected: dict[str, Estimate], confidence: float
) -> Estimate:
    """How much better the objective is expected to be than under the common rule, with the noise of a paired trial."""
    objective = restated(goal.objective) if common.rule.abstains else goal.objective
    change = expected[objective.name].value - common.expected([objective], confidence)[objective.name].value
    separate, together = objective.of(_pooled([group.halves for group in groups])).T
    changes = (separate - together)[np.isfinite(separate - together)]
    if isnan(change) or len(changes) < 2:
        return Estimate(nan, reason=message("too few rows: most resamples had no threshold to score"))
    gain, error = change if goal.maximize else -change, float(changes.std())
    reach = normal_quantile(tail_of(confidence)) * error
    return Estimate(gain, gain - reach, gain + reach, error, message("paired halves"), confidence)


def zones_of(source: Source, rule: PolicyRule) -> Array | None:
    """The rows and the positives in each zone of a rule with a review band, from cleared to flagged."""
    if "review_threshold" not in rule.stored_fields:
        return None
    return total_of(source, partial(_zone_sums, rule))


def _zone_sums(rule: PolicyRule, rows: Rows) -> Array:
    table = np.bincount(2 * rule.decide(rows) + rows.truth, rows.sample.weights, 2 * len(ZONES)).reshape(-1, 2)
    return np.column_stack([table.sum(axis=1), table[:, 1]])

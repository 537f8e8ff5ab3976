"""Tuning the top score under which a row is left undecided."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cutline.choosing.forecast import run_trials
from cutline.choosing.search import NONE, Search, best_places
from cutline.choosing.tuning import Tuned, Tuner, held_at, strengths_of, tuned_among
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.evaluation.curves import Stops
from cutline.evaluation.settings import Settings
from cutline.messages import Infeasible, InputError, listed, message
from cutline.metrics.abstention import on_decided_rows
from cutline.metrics.catalogue import COVERAGE
from cutline.metrics.record import Metric, RowSet
from cutline.request.goal import Goal
from cutline.request.parsing import refuse
from cutline.rules.abstain import Abstain, abstaining_rule
from cutline.rules.threshold import Threshold
from cutline.uncertainty.halves import Halves


def abstention_tuner(head: Rows, goal: Goal, settings: Settings) -> Tuner:
    """The tuner for these rows. Refuses a task or a goal that abstention cannot serve."""
    if head.task == "multilabel":
        refuse(["abstain"], message("a row has several labels and no one likeliest class"))
    if head.top_scores is None and (head.scores is None or not settings.probabilities or head.unnormalised):
        raise InputError(
            message(
                "{--abstain:on} needs probabilities, to tell how sure the model is. Say what the scores are with "
                "{--logits:on} or {--scale}, or make probabilities of them with `cutline calibrate`."
            )
        )
    if not goal.requirements:
        raise InputError(
            message(
                "{--abstain:on} needs a bound on the decided rows, such as {bound:--require}.", bound="accuracy>=0.95"
            )
        )
    rule = abstaining_rule(head)
    row_sets: dict[RowSet, None] = {"all": None}
    for metric in goal.metrics:
        restated = on_decided_rows(metric)
        if restated is None or restated[0] not in (rule.row_sets if metric is not goal.objective else ("all",)):
            raise InputError(
                message(
                    "{--abstain:on} cannot work with {metric} here. Its goal is coverage or accuracy. With two "
                    "classes, a "
                    "bound may also be on precision, recall, specificity, npv, fpr or fnr.",
                    metric=metric.name,
                )
            )
        row_sets[restated[0]] = None
    return Tuner(
        [partial(rule.right_or_wrong, among=among) for among in row_sets], partial(_tuned, rule, list(row_sets))
    )


def restated(metric: Metric) -> Metric:
    """A metric's formula on the counts of right and wrong decisions."""
    on_decided = on_decided_rows(metric)
    assert on_decided is not None
    return on_decided[1]


def _tuned(
    rule: Abstain, row_sets: list[RowSet], tallies: Sequence[ScoreTally], goal: Goal, settings: Settings
) -> Tuned:
    bounds = [pair for bound in goal.requirements if (pair := bound.on_decided_rows())]
    whole = replace(goal, objective=restated(goal.objective), requirements=tuple(bound for _, bound in bounds))
    goals = [whole.with_requirements(bound for among, bound in bounds if among == row_set) for row_set in row_sets]
    wants_most = (
        goal.maximize and goal.objective is COVERAGE and not any(bound.is_ceiling for bound in goal.requirements)
    )
    searches = [
        Search.for_most_flagged(tally, each)
        if wants_most and len(tallies) == 1
        else Search(tally, tally.score_starts())
        for tally, each in zip(tallies, goals, strict=True)
    ]
    main, *others = (tuned_among(search, each, settings) for search, each in zip(searches, goals, strict=True))
    if others:
        main, others = _together(main, others, settings)
    strengths = strengths_of(whole, main.best.seen)
    return main._replace(rule=replace(rule, value=main.rule.threshold), strengths=strengths, others=tuple(others))


def _together(main: Tuned, others: list[Tuned], settings: Settings) -> tuple[Tuned, list[Tuned]]:
    """The best threshold that the bounds among other sets of rows allow too."""
    search = main.best.search
    cuts = search.tally.codec.scores(search.tally.keys[search.starts[:-1]])
    allowed = main.best.allowed.copy()
    for other in (each.best for each in others):
        tally = other.search.tally
        scores = tally.codec.scores(tally.keys[other.search.starts[:-1]])
        allowed[:-1] &= other.allowed[scores.searchsorted(cuts)]
    allowed[-1] = False
    if (place := int(best_places(main.goal, search.counts, allowed))) == NONE:
        texts = [bound.text for each in (main, *others) for bound in each.goal.requirements]
        raise Infeasible(
            message(
                "Each of {bounds} can be met alone, but no one threshold meets them together. Loosen one.",
                bounds=listed(texts, 20, quoted=False),
            )
        )
    threshold = search.threshold(place)

    def at_threshold(each: Tuned) -> Tuned:
        tally = each.best.search.tally
        if tally.index(Scale().cut(threshold)) == each.best.start:
            return each._replace(rule=Threshold(threshold))
        # These bounds do not bind, so the threshold owes nothing to their rows' luck.
        best = held_at(tally, threshold, None)
        return each._replace(
            rule=Threshold(threshold), best=best, trials=run_trials(best, None, Halves(tally.sample, settings.seed))
        )

    return at_threshold(main), [at_threshold(each) for each in others]


def trade_off(tally: ScoreTally, threshold: float | None) -> Stops:
    """Thresholds from deciding all rows to deciding none, with the right and the wrong decisions at each."""
    return Stops.of(tally, 200, None, [threshold])

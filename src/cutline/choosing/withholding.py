"""Choosing on rows whose labels are not missing at random: what needs the others is neither promised nor forecast."""

from collections.abc import Callable
from dataclasses import replace
from math import nan

from cutline.choosing.choice_record import Selection
from cutline.choosing.strategies import ChosenRule
from cutline.counts.rows import Rows
from cutline.evaluation.missing_labels import LabelGap, label_gap, led_by
from cutline.messages import Infeasible, joined, message, message_of
from cutline.metrics.catalogue import find
from cutline.request.goal import Goal
from cutline.uncertainty.estimate import Estimate

_WITHHELD = Estimate(nan, reason=message("the unlabelled rows differ from the labelled ones"))


def choose_with_unlabelled(choose: Callable[[Goal], ChosenRule], goal: Goal, head: Rows) -> tuple[Goal, ChosenRule]:
    """The choice, and the goal without the promises that the unlabelled rows rule out."""
    if (gap := label_gap(head)) is not None:
        # Whether a side of the threshold is sound can be told only once there is one.
        goal = _without_promises(goal, replace(gap, sound_sides=("flagged", "unflagged")))
    while True:
        try:
            chosen = choose(goal)
        except Infeasible as failure:
            if gap is None:
                raise
            raise Infeasible(joined([joined(gap.finding, ": "), message_of(failure)], "\n")) from None
        # A gap at an earlier threshold still counts, as it is why a promise was withdrawn.
        if (gap := label_gap(head, chosen.rule) or gap) is None:
            return goal, chosen._replace(evaluation=led_by(chosen.evaluation, None))
        if (lesser := _without_promises(goal, gap)).promised == goal.promised:
            return lesser, _without_forecasts(chosen, lesser, gap)
        goal = lesser


def _without_promises(goal: Goal, gap: LabelGap) -> Goal:
    spoilt = {bound.metric.name for bound in goal.requirements if gap.spoils(bound.metric)}
    return replace(goal, biased=goal.biased | spoilt)


def _without_forecasts(chosen: ChosenRule, goal: Goal, gap: LabelGap) -> ChosenRule:
    def sound(expected: dict[str, Estimate]) -> dict[str, Estimate]:
        return {
            name: _WITHHELD if name in goal.biased or gap.spoils(find(name)) else each
            for name, each in expected.items()
        }

    def of_selection(selection: Selection) -> Selection:
        gains = {} if gap.spoils(goal.objective) else selection.gains
        return replace(selection, expected=sound(selection.expected), gains=gains)

    return chosen._replace(
        evaluation=led_by(chosen.evaluation, gap),
        expected=sound(chosen.expected),
        selection=chosen.selection and of_selection(chosen.selection),
        selections=chosen.selections and {name: of_selection(each) for name, each in chosen.selections.items()},
    )

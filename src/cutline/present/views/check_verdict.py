"""A check's verdict in a headline, and what to do next."""

from cutline.checking.check_record import BoundTest, CheckRecord
from cutline.evaluation.basis import counts_rows
from cutline.messages import joined, listed, message
from cutline.metrics.titles import metric_name
from cutline.present.figures import rounded_up
from cutline.uncertainty.rows_to_settle import MOST_GROWTH, growth_to_settle


def name_of(test: BoundTest) -> str:
    """A test's bound, led by its label or split if it has one."""
    return joined([test.subject or "", test.requirement.text])


def _goal_name(check: CheckRecord) -> str:
    """The metrics of the goal that are worse than forecast, or with none such all of them."""
    missed = [test.requirement.metric.name for test in check.goal.tests if test.status == "broken"]
    names = list(dict.fromkeys(missed)) or [metric.name for metric, _ in check.policy.aims]
    return listed(list(map(metric_name, names)), quoted=False) if names else message("the goal")


def check_headline(check: CheckRecord) -> str:
    """The status, with the requirements or the goal that settle it."""
    goal = _goal_name(check)
    if check.status == "inconclusive":
        return _inconclusive(check, goal)
    settling = [test for test in check.tests if test.status == check.status]
    if settling and check.status == "holds":
        verdict = message("Holds: this data shows every requirement to be met")
    elif settling:
        bounds = listed([name_of(test) for test in settling], 3, quoted=False)
        verdict = message("Broken: this data shows {bounds} to be missed", bounds=bounds)
    elif check.status == "holds":
        verdict = message("Holds: this data shows {goal} to be as good as forecast", goal=goal)
    else:
        verdict = message("Broken: this data shows {goal} to be worse than forecast", goal=goal)
    is_counted = counts_rows(check.evaluation.cells) and all(test.requirement.metric.total for test in settling)
    if not (settling and is_counted):
        level = check.evaluation.settings.confidence
        verdict = message("{verdict}, with {level:percent} confidence", verdict=verdict, level=level)
    if check.status == "holds" and check.goal.status == "broken":
        return message("{verdict}. But {goal} is worse than forecast", verdict=verdict, goal=goal)
    return verdict


def _unsettled(check: CheckRecord) -> list[BoundTest]:
    return [test for test in check.tests or check.goal.tests if test.status == "inconclusive"]


def _inconclusive(check: CheckRecord, goal: str) -> str:
    unsettled = _unsettled(check)
    has_reason = not unsettled or any(test.reason for test in unsettled)
    if has_reason and check.tests:
        return message("Inconclusive: a requirement cannot be judged, for the reason below")
    if has_reason:
        return message("Inconclusive: {goal} cannot be judged, for the reason below", goal=goal)
    if check.tests:
        bounds = listed([name_of(test) for test in unsettled], 3, quoted=False)
        return message("Inconclusive: this data shows {bounds} neither met nor missed", bounds=bounds)
    return message("Inconclusive: this data shows {goal} neither as good as forecast nor worse", goal=goal)


def next_step(check: CheckRecord) -> list[str]:
    """What to do about a policy that is broken, or how many rows would settle one that is in doubt."""
    if check.status == "broken":
        return [message("Next: look for the cause with `cutline drift`, and choose again on recent rows.")]
    unsettled, evaluation = _unsettled(check), check.evaluation
    if check.status == "holds" or not unsettled or any(test.reason for test in unsettled):
        return []
    growth = max(
        growth_to_settle(test.estimate, test.requirement.bound, evaluation.settings.confidence) for test in unsettled
    )
    # A goal is broken only past a second, more lenient limit, so the distance to its first says nothing of that.
    has_limit = check.tests or all(test.requirement.allows(test.estimate.value) for test in unsettled)
    is_rate = not any(test.requirement.metric.total for test in check.tests if test.status == "inconclusive")
    if not (has_limit and is_rate and evaluation.rows and 1 < growth <= MOST_GROWTH):
        return [message("Next: label more rows, which may tell.")]
    return [
        message(
            "Next: label more rows. About {rows:amount} in all should tell, if the figures stay as they are.",
            rows=rounded_up(growth * evaluation.rows),
        )
    ]

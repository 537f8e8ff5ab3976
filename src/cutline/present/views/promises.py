"""The sentences on a choice's goal, and on what it promises of each bound."""

from cutline.choosing.choice_record import ChoiceRecord
from cutline.choosing.policy_record import KEEP_FIGURES, PolicyRecord
from cutline.evaluation.basis import counts_rows, opening_basis
from cutline.messages import listed, message, plural
from cutline.metrics.titles import metric_name
from cutline.request.goal import Goal, Requirement

ONE_PART = message(
    "A bound with a name stands in place of the common ones there. Without any bound or goal, f1 is maximised."
)


_POPULATION = message(
    "The guarantee is on the population's rate. Each range below is for one batch of as many rows, which can miss the "
    "bound by chance."
)


def _bound_text(bound: Requirement) -> str:
    return message("{bound} of flagged and reviewed rows", bound=bound.text) if bound.review else bound.text


def goal_sentence(goal: Goal) -> str:
    """What was maximised or minimised, and within which bounds."""
    name, bounds = (
        metric_name(goal.objective.name),
        listed([_bound_text(bound) for bound in goal.requirements], 20, quoted=False),
    )
    if goal.requirements and goal.maximize:
        return message("Goal: the most {name} with {bounds}.", name=name, bounds=bounds)
    if goal.requirements:
        return message("Goal: the least {name} with {bounds}.", name=name, bounds=bounds)
    if not goal.stated:
        return message("No goal was given, so this maximises {name}.", name=name)
    return (
        message("Goal: the most {name}.", name=name) if goal.maximize else message("Goal: the least {name}.", name=name)
    )


def goal_in_brief(policy: PolicyRecord) -> str:
    """A policy's goal in the words of its options, such as "maximize recall"."""
    if policy.goal == KEEP_FIGURES:
        return message("keep precision and recall")
    if policy.objective is None:
        return policy.goal
    metric, maximize = policy.objective
    return (
        message("maximize {name}", name=metric_name(metric.name))
        if maximize
        else message("minimize {name}", name=metric_name(metric.name))
    )


def promises(choice: ChoiceRecord) -> list[str]:
    """A sentence for each kind of promise that the requirements carry."""
    by_kind: dict[str, list[str]] = {}
    for bound, strength in zip(choice.goal.requirements, choice.strengths, strict=False):
        kind = "biased" if bound.metric.name in choice.goal.biased else strength
        by_kind.setdefault("total" if bound.metric.total else kind, []).append(_bound_text(bound))
    sentences = [_promise(choice, kind, listed(texts, 20, quoted=False)) for kind, texts in by_kind.items()]
    return [*sentences, _POPULATION] if by_kind.keys() & {"exact", "approximate"} else sentences


def _promise(choice: ChoiceRecord, kind: str, bounds: str) -> str:
    level = choice.goal.confidence
    return {
        "exact": message(
            "Guaranteed on new data from the same source, with {level:percent} confidence: {bounds}.",
            level=level,
            bounds=bounds,
        ),
        "approximate": message(
            "Approximately guaranteed on new data, with {level:percent} confidence: {bounds}.",
            level=level,
            bounds=bounds,
        ),
        "in-sample": message("Met in-sample only; new data will often miss: {bounds}.", bounds=bounds),
        "biased": message(
            "Met in-sample only, on the labelled rows: {bounds}. The unlabelled rows differ, so there is no promise.",
            bounds=bounds,
        ),
        "total": _promise_of_total(choice, bounds),
    }[kind]


def _promise_of_total(choice: ChoiceRecord, bounds: str) -> str:
    if not counts_rows(cells := choice.evaluation.cells):
        return message(
            "{basis}, {bounds} is met as an estimate. `apply` on this file will give another total.",
            basis=opening_basis(cells),
            bounds=bounds,
        )
    if choice.dropped:
        return plural(
            "On the rows that were kept, {bounds} is met. The {count:amount} row left out can add to it.",
            "On the rows that were kept, {bounds} is met. The {count:amount} rows left out can add to it.",
            count=choice.dropped,
            bounds=bounds,
        )
    if choice.periods:
        return message("On this file, {bounds} holds for the mean period. A single one can miss it.", bounds=bounds)
    return message(
        "On this file, {bounds} holds exactly. The table gives the range on as many new rows.", bounds=bounds
    )

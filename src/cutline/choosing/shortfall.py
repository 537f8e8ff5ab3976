"""Why no threshold qualifies, and how near one can get."""

import math
from dataclasses import replace

import numpy as np

from cutline.choosing.guarantees import permitted, shown_to_miss
from cutline.choosing.sample_size import boundary, rows_needed
from cutline.choosing.search import NONE, Search
from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.basis import basis, counts_rows
from cutline.evaluation.values import unevenness
from cutline.messages import amount, joined, listed, message
from cutline.metrics.record import Metric
from cutline.metrics.titles import metric_name
from cutline.request.goal import Goal, Requirement
from cutline.uncertainty.cells import Cells


def explain_shortfall(search: Search, goal: Goal, in_sample_place: int, seen: Cells) -> str:
    """The message of an Infeasible: which bounds fail, how near each can get, and what would help."""
    in_sample = replace(goal, in_sample=True)
    if search.best(in_sample, seen)[1].any() and in_sample_place == NONE:
        name, why = metric_name(goal.objective.name), goal.objective.undefined
        if goal.requirements:
            return message(
                "{name} is undefined at every threshold that meets the requirements: {why}.", name=name, why=why
            )
        return message("{name} is undefined at every threshold: {why}.", name=name, why=why)
    near = search.thinned(4000, in_sample_place) if len(search.starts) > 4000 else search
    texts = listed([bound.text for bound in goal.requirements], 20, quoted=False)
    if in_sample_place == NONE:
        lines: list[str] = [
            message("No threshold meets {bounds}, even on this sample.", bounds=texts)
            if counts_rows(seen)
            else message("No threshold meets {bounds}, even in-sample ({basis}).", bounds=texts, basis=basis(seen))
        ]
        lines += [_best_in_sample(search, in_sample, bound, seen) for bound in _to_blame(search, in_sample, seen)]
        lines += [_best_promise(near, goal, bound, seen) for bound in _to_blame(near, goal, seen)]
        lines.append(_whether_rows_would_help(search.counts, goal, seen))
        return joined(lines, "\n")

    lines = [
        message(
            "No threshold can be promised to meet {bounds} on new data with {confidence:percent} confidence.",
            bounds=texts,
            confidence=goal.confidence,
        )
    ]
    lines += [_best_promise(near, goal, bound, seen) for bound in _to_blame(near, goal, seen)]
    if any(bound.metric.needs_values for bound in goal.promised):
        lines.append(unevenness(seen))
    lines.append(rows_needed(near.counts, goal, seen))
    at = search.counts.pick(in_sample_place)
    shown = {metric.name: metric for metric in (*(bound.metric for bound in goal.requirements), goal.objective)}
    figures = joined([_figure(metric, metric.of(at), goal) for metric in shown.values()], ", ")
    threshold, where = search.threshold(in_sample_place), basis(seen)
    lines.append(
        message(
            "{--in-sample:on} would flag nothing, with {figures} ({basis}) and no promise.",
            figures=figures,
            basis=where,
        )
        if threshold is None
        else message(
            "{--in-sample:on} would give the threshold {threshold}, with {figures} ({basis}) and no promise.",
            threshold=threshold,
            figures=figures,
            basis=where,
        )
    )
    return joined(lines, "\n")


def _figure(metric: Metric, value: float, goal: Goal) -> str:
    return message("{name} {value}", name=metric_name(metric.name), value=_amount(metric, value, goal))


def _amount(metric: Metric, value: float, goal: Goal) -> str:
    """A metric's value as its bound was stated: a total per period, where there are periods."""
    if not metric.total or goal.periods == 1:
        return amount(value)
    return message("{total:amount} per period", total=value / goal.periods)


def _to_blame(search: Search, goal: Goal, seen: Cells) -> list[Requirement]:
    """The bounds that fail alone or, where each could hold alone, all of them."""
    alone = [
        bound
        for bound in goal.requirements
        if not permitted(goal.with_requirements([bound]), search.counts, seen).any()
    ]
    return alone or list(goal.requirements)


def _others(search: Search, goal: Goal, bound: Requirement, seen: Cells) -> tuple[list[Requirement], str]:
    """The other bounds and their names, if they can hold together; else none."""
    others = [other for other in goal.requirements if other is not bound]
    if others and permitted(goal.with_requirements(others), search.counts, seen).any():
        return others, listed([other.text for other in others], 20, quoted=False)
    return [], ""


def _beside(subject: str, others: str) -> str:
    return message("{subject} beside {others}", subject=subject, others=others) if others else subject


def _best_in_sample(search: Search, goal: Goal, bound: Requirement, seen: Cells) -> str:
    others, beside = _others(search, goal, bound, seen)
    values = bound.metric.of(search.counts)[:-1][permitted(goal.with_requirements(others), search.counts, seen)[:-1]]
    if np.isnan(values).all():
        return message(
            "{bound} fails: {name} is undefined, as {why}.",
            bound=bound.text,
            name=metric_name(bound.metric.name),
            why=bound.metric.undefined,
        )
    best = np.nanmin(values) if bound.is_ceiling else np.nanmax(values)
    return message(
        "{bound} fails: the best {name} is {best}.",
        bound=bound.text,
        name=_beside(metric_name(bound.metric.name), beside),
        best=_amount(bound.metric, best, goal),
    )


def _best_promise(search: Search, goal: Goal, bound: Requirement, seen: Cells) -> str:
    if bound not in goal.promised:
        return ""
    others, beside = _others(search, goal, bound, seen)

    def holds(value: float) -> bool:
        return bool(
            permitted(goal.with_requirements([*others, replace(bound, bound=value)]), search.counts, seen).any()
        )

    least, most = bound.metric.range
    loosest = min(most, 1e6) - 1e-9 if bound.is_ceiling else least + 1e-9
    nothing = message("Nothing can be promised of {name}.", name=_beside(metric_name(bound.metric.name), beside))
    if not holds(loosest):
        return nothing
    best = boundary(holds, loosest, bound.bound)
    unit = 10.0 ** (math.floor(math.log10(abs(best) or 1)) - 2)
    rounded = (math.ceil if bound.is_ceiling else math.floor)(best / unit) * unit
    if bound.metric.needs_values:
        # Another bound reads the amounts at another threshold, so an offer is tried out and eased until it stands.
        eased = (rounded + unit * (2**times - 1) * (1 if bound.is_ceiling else -1) for times in range(10))
        offers = (replace(bound, bound=level) for level in eased if least < level < most)
        kept = next(
            (offer for offer in offers if search.settled(goal.with_requirements([*others, offer])).place != NONE), None
        )
        if kept is None:
            return nothing
        rounded = kept.bound
    promise = f"{bound.metric.name}{bound.operator}{rounded:.3g}"
    if others:
        return message(
            "In place of {bound}, the best promise beside {others} is {best}.",
            others=beside,
            bound=bound.text,
            best=promise,
        )
    return message("In place of {bound}, the best promise is {best}.", bound=bound.text, best=promise)


def _whether_rows_would_help(counts: ConfusionCounts, goal: Goal, seen: Cells) -> str:
    """A sentence on more rows. They are said to be no help only where every threshold is shown to miss some bound."""
    risk = (1 - goal.confidence) / len(goal.requirements)
    ruled_out = np.zeros(len(counts.tp), bool)
    for bound in goal.requirements:
        ruled_out |= ~bound.met_by(counts) if bound.metric.total else shown_to_miss(bound, counts, seen, risk)
    # The last threshold flags nothing, which never counts as meeting a bound.
    if ruled_out[:-1].all():
        return message("More rows like these would not help, and nor would {--in-sample:on}.")
    return message("{--in-sample:on} cannot meet it either. There is too little here to tell whether more rows would.")

"""Why no threshold qualifies, and how near one can get."""

import math
from dataclasses import replace

import numpy as np

from cutline.choosing.guarantees import permitted, shown_to_miss
from cutline.choosing.sample_size import boundary, rows_needed
from cutline.choosing.search import NONE, Search
from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.basis import basis, counts_rows
from cutline.messages import amount, joined, listed, message
from cutline.request.goal import Goal, Requirement
from cutline.uncertainty.cells import Cells


def explain_shortfall(search: Search, goal: Goal, in_sample_place: int, seen: Cells) -> str:
    in_sample = replace(goal, in_sample=True)
    if search.best(in_sample, seen)[1].any() and in_sample_place == NONE:
        where = "every threshold that meets the requirements" if goal.requirements else "every threshold"
        return message(
            "{name} is undefined at {where}: {undefined}.",
            name=goal.objective.name,
            where=where,
            undefined=goal.objective.undefined,
        )
    near = search.thinned(4000, in_sample_place) if len(search.starts) > 4000 else search
    texts = listed([bound.text for bound in goal.requirements], 20, quoted=False)
    if in_sample_place == NONE:
        where = "even on this sample" if counts_rows(seen) else f"even in-sample ({basis(seen)})"
        lines: list[str] = [message("No threshold meets {texts}, {where}.", texts=texts, where=where)]
        lines += [_best_in_sample(search, in_sample, bound, seen) for bound in _to_blame(search, in_sample, seen)]
        lines += [_best_promise(near, goal, bound, seen) for bound in _to_blame(near, goal, seen)]
        lines.append(_whether_rows_would_help(search.counts, goal, seen))
        return joined(lines, "\n")

    lines = [
        message(
            "No threshold can be promised to meet {texts} on new data with {confidence:percent} confidence.",
            texts=texts,
            confidence=goal.confidence,
        )
    ]
    lines += [_best_promise(near, goal, bound, seen) for bound in _to_blame(near, goal, seen)]
    lines.append(rows_needed(near.counts, goal, seen))
    at = search.counts.pick(in_sample_place)
    shown = {record.name: record for record in (*(bound.metric for bound in goal.requirements), goal.objective)}
    figures = ", ".join(f"{name} {amount(record.of(at))}" for name, record in shown.items())
    threshold = search.threshold(in_sample_place)
    choice = "flag nothing" if threshold is None else message("give the threshold {threshold}", threshold=threshold)
    lines.append(
        message(
            "{--in-sample:on} would {choice}, with {figures} ({basis}) and no promise.",
            choice=choice,
            figures=figures,
            basis=basis(seen),
        )
    )
    return joined(lines, "\n")


def _with(goal: Goal, requirements: list[Requirement]) -> Goal:
    """Other requirements, with each promise at the risk that it had."""
    changed = replace(goal, requirements=tuple(requirements))
    return replace(changed, confidence=1 - goal.risk * max(1, len(changed.promised)))


def _to_blame(search: Search, goal: Goal, seen: Cells) -> list[Requirement]:
    """The bounds that fail alone or, where each could hold alone, all of them."""
    alone = [bound for bound in goal.requirements if not permitted(_with(goal, [bound]), search.counts, seen).any()]
    return alone or list(goal.requirements)


def _others(search: Search, goal: Goal, bound: Requirement, seen: Cells) -> tuple[list[Requirement], str]:
    others = [other for other in goal.requirements if other is not bound]
    if others and permitted(_with(goal, others), search.counts, seen).any():
        return others, f" beside {listed([other.text for other in others], 20, quoted=False)}"
    return [], ""


def _best_in_sample(search: Search, goal: Goal, bound: Requirement, seen: Cells) -> str:
    others, beside = _others(search, goal, bound, seen)
    values = bound.metric.of(search.counts)[:-1][permitted(_with(goal, others), search.counts, seen)[:-1]]
    if np.isnan(values).all():
        return message(
            "{bound} fails: {name} is undefined, as {undefined}.",
            bound=bound.text,
            name=bound.metric.name,
            undefined=bound.metric.undefined,
        )
    best = np.nanmin(values) if bound.is_ceiling else np.nanmax(values)
    return message(
        "{bound} fails: the best {name}{beside} is {best:amount}.",
        bound=bound.text,
        name=bound.metric.name,
        beside=beside,
        best=best,
    )


def _best_promise(search: Search, goal: Goal, bound: Requirement, seen: Cells) -> str:
    if bound not in goal.promised:
        return ""
    others, beside = _others(search, goal, bound, seen)

    def holds(value: float) -> bool:
        return bool(permitted(_with(goal, [*others, replace(bound, bound=value)]), search.counts, seen).any())

    least, most = bound.metric.range
    loosest = min(most, 1e6) - 1e-9 if bound.is_ceiling else least + 1e-9
    if not holds(loosest):
        return message("Nothing can be promised of {name}{beside}.", name=bound.metric.name, beside=beside)
    best = boundary(holds, loosest, bound.bound)
    unit = 10.0 ** (math.floor(math.log10(abs(best) or 1)) - 2)
    rounded = (math.ceil if bound.is_ceiling else math.floor)(best / unit) * unit
    return message(
        "In place of {bound}, the best promise{beside} is {name}{operator}{rounded:.3g}.",
        bound=bound.text,
        beside=beside,
        name=bound.metric.name,
        operator=bound.operator,
        rounded=rounded,
    )


def _whether_rows_would_help(counts: ConfusionCounts, goal: Goal, seen: Cells) -> str:
    """More rows are said to be no help only where every threshold is shown to miss some bound."""
    risk = (1 - goal.confidence) / len(goal.requirements)
    ruled_out = np.zeros(len(counts.tp), bool)
    for bound in goal.requirements:
        ruled_out |= ~bound.met_by(counts) if bound.metric.total else shown_to_miss(bound, counts, seen, risk)
    # The last threshold flags nothing, which never counts as meeting a bound.
    if ruled_out[:-1].all():
        return message("More rows like these would not help, and nor would {--in-sample:on}.")
    return message("{--in-sample:on} cannot meet it either. There is too little here to tell whether more rows would.")

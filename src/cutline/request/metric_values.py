"""Metrics as users name them: alone, in a bound, as an objective, or as four ready counts."""

import re
from dataclasses import replace
from typing import Any

from cutline import limits
from cutline.counts.confusion import CELLS, ConfusionCounts
from cutline.messages import InputError, half_width, items_of, message, option, split_at_last
from cutline.metrics import over_classes
from cutline.metrics.at_bounds import bound_in_english
from cutline.metrics.catalogue import find, lookup
from cutline.metrics.record import Better, Metric
from cutline.request.goal import Goal, Requirement
from cutline.request.values import LONGEST_TEXT, as_number, number, several

_INEQUALITIES = "<=|>=|=<|=>|≤|≥|<|>"
_OPERATORS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">=", "=": "<="}
_CELL_NAMES = {"真正例": "tp", "假正例": "fp", "误报": "fp", "假负例": "fn", "漏报": "fn", "真负例": "tn"}


def one_metric(name: str, given: Any) -> Metric:
    metric = find(given)
    if metric is over_classes.top_k_accuracy:
        raise InputError(message("name top_k_accuracy with a number, as in top_3_accuracy."))
    if metric.needs == "abstention":
        raise InputError(
            message(
                "{metric} is a figure of a rule that abstains: see `choose` with {--abstain:on}.", metric=metric.name
            )
        )
    if metric.tuned:
        goal_of(metric, name)
    return metric


def goal_of(metric: Metric, name: str = "metric") -> Goal:
    """What the threshold of a metric such as "recall at fpr<=10%" is chosen for. `name` is the option that gave it."""
    assert metric.tuned is not None
    limits.REQUIREMENTS.check(len(metric.bounds))
    requirements = []
    for text in metric.bounds:
        parts = _split(text, _INEQUALITIES)
        if len(parts) != 3 or as_number(parts[2]) is None:
            raise InputError(
                message(
                    "{option} takes a bound with <= or >=, as in 'recall at fpr<=10%', but got {text!r}.",
                    option=option(name),
                    text=text[:80],
                )
            )
        requirements.append(_bound(name, text, *parts))
    return Goal(metric.tuned, metric.better == "higher", tuple(requirements), in_sample=True)


def metric_list(name: str, given: Any) -> tuple[Metric, ...]:
    return tuple(one_metric(name, item) for whole in several(given) for item in _names_in(whole))


def _names_in(given: Any) -> list[Any]:
    return items_of(given) or [given] if isinstance(given, str) and len(given) < LONGEST_TEXT else [given]


def decision_metric(name: str, given: Any) -> Metric:
    metric = find(given)
    if metric.tuned:
        raise InputError(
            message(
                "{option} takes a metric with no bound of its own. Give bounds with {--require}.", option=option(name)
            )
        )
    if metric.needs not in ("decisions", "abstention"):
        raise InputError(
            message(
                "{option} needs a metric of the decisions, and {metric} does not depend on a threshold.",
                option=option(name),
                metric=metric.name,
            )
        )
    if metric.needs_threshold:
        raise InputError(
            message(
                "{option} cannot take {metric}: its threshold states what a false alarm costs, and is not tuned. "
                "Evaluate it at a {--threshold}, or choose by {--cost-fp} and {--cost-fn}.",
                option=option(name),
                metric=metric.name,
            )
        )
    return metric


def objective(name: str, given: Any, *, wanted: Better) -> Metric:
    """A metric to tune a threshold for. An average is tuned one label at a time, so it gives its base."""
    metric = decision_metric(name, given)
    if metric.average == "micro":
        raise InputError(
            message("{metric} cannot be tuned one label at a time. Name {base}.", metric=metric.name, base=metric.base)
        )
    metric = find(metric.base) if metric.base else metric
    if metric.better == "higher" != wanted:
        raise InputError(
            message("{metric} is better when higher. Did you mean {metric:--maximize}?", metric=metric.name)
        )
    if metric.better == "lower" != wanted:
        raise InputError(
            message("{metric} is better when lower. Did you mean {metric:--minimize}?", metric=metric.name)
        )
    return metric


def requirement(given: Any, name: str = "require") -> Requirement:
    """A bound from text such as `fpr<=0.01`."""
    parts = _split(given, _INEQUALITIES)
    if len(parts) != 3 or as_number(parts[2]) is None:
        raise InputError(
            message(
                "{option} takes a bound such as 'fpr<=0.01', 'recall>=95%' or 'flagged<=500', but got {text!r}.{hint}",
                text=str(given)[:80],
                option=option(name),
                hint=message(" In a shell, quote it.") if len(parts) == 1 else "",
            )
        )
    return _bound(name, given, *parts)


def requirement_list(name: str, given: Any) -> tuple[Requirement, ...]:
    """Bounds, each of which may begin with the label or group that it is for, as in `hate:precision>=0.9`."""
    limits.REQUIREMENTS.check(len(several(given)))

    def for_part(text: str) -> Requirement:
        part, typed = split_at_last(text, ":") or ("", text)
        bound = requirement(typed, name)
        whole = f"{part}:{bound_in_english(typed)}" if typed != text else bound.text
        return replace(bound, text=whole.strip(), part=part.strip() or None, review=name == "review")

    texts = (text for whole in several(given) for text in _bounds_in(str(whole)))
    return tuple({bound.text: bound for bound in map(for_part, texts)}.values())


def _bounds_in(text: str) -> list[str]:
    """The bounds in a text that lists several. Any other text is one bound, since a label may hold a comma."""
    items = items_of(text) if len(text) < LONGEST_TEXT else []
    each = [_split(half_width(item).rpartition(":")[2], _INEQUALITIES) for item in items]
    return items if items and all(len(parts) == 3 and lookup(parts[0]) for parts in each) else [text]


def matched_bound(name: str, given: Any) -> Requirement:
    """The level that each model's threshold is to reach, from text such as `fpr=0.01`."""
    parts = _split(given, "=")
    if len(parts) != 3 or as_number(parts[2]) is None:
        raise InputError(
            message("{--match} takes a bound such as fpr=0.01 or flagged=500, but got {text!r}.", text=str(given)[:80])
        )
    bound = _bound(name, given, *parts)
    operator = ">=" if bound.metric.better == "higher" else "<="
    if not bound.metric.monotone:
        raise InputError(
            message(
                "{--match} needs a rate that moves one way with the threshold: recall, fnr, specificity, fpr, "
                "flag_rate or flagged. {metric} can move either way, so bound it instead: {example:--metric}",
                metric=bound.metric.name,
                example=f"recall at {bound.metric.name}{operator}{bound.bound:g}",
            )
        )
    return replace(bound, operator=operator)


def _split(given: Any, operators: str) -> list[str]:
    return re.split(f"({operators})", half_width(given)) if isinstance(given, str) and len(given) < LONGEST_TEXT else []


def _bound(name: str, whole: str, metric_name: str, operator: str, level: str) -> Requirement:
    metric, bound = decision_metric(name, metric_name), number(name, level)
    if metric.average:
        raise InputError(
            message(
                "{option}: a bound applies to each label by itself, so name {base}.",
                option=option(name, whole),
                base=metric.base,
            )
        )
    least, most = metric.range
    if not least <= bound <= most:
        raise InputError(
            message(
                "{option}: {metric} lies between {least:g} and {most:g}.{hint}",
                option=option(name, whole),
                metric=metric.name,
                least=least,
                most=most,
                hint=message(" Did you mean {bound:g}%?", bound=bound) if most == 1 and 1 < bound <= 100 else "",
            )
        )
    return Requirement(metric, _OPERATORS.get(operator, operator), bound, bound_in_english(whole).strip())


def confusion_counts(given: Any) -> ConfusionCounts:
    """Four counts from `tp=40,fp=10,tn=930,fn=20`, a dict or a Confusion. tn may be left out."""
    if isinstance(given, ConfusionCounts):
        pairs = [(cell, count) for cell, count in zip(CELLS, given.cells.tolist(), strict=True) if count == count]
    elif isinstance(given, dict):
        pairs = list(given.items())
    else:
        items = re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", half_width(str(given)[:LONGEST_TEXT])).strip(" ,;"))
        pairs = [item.partition("=")[::2] for item in items]
    names = [_CELL_NAMES.get(str(name), str(name).lower()) for name, _ in pairs]
    if len(set(names)) < len(names) or not {"tp", "fp", "fn"} <= set(names) <= set(CELLS):
        raise InputError(
            message(
                "{--confusion} takes tp, fp, fn and tn once each, as in tp=40,fp=10,tn=930,fn=20, but got {text!r}.",
                text=str(given)[:80],
            )
        )
    counts = {}
    for cell, (_, typed) in zip(names, pairs, strict=True):
        if (count := as_number(typed)) is None or not 0 <= count <= 1e300:
            raise InputError(
                message("{cell} must be a count, 0 or more, but is {text!r}.", cell=cell, text=str(typed)[:80])
            )
        counts[cell] = float(count)
    if not any(counts.values()):
        raise InputError(message("the counts are all 0."))
    return ConfusionCounts(**counts)

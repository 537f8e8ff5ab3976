"""Every metric by name. Requirements, intervals, `explain`, the docs and the law tests all read this."""

import copyreg
import re
from collections.abc import Iterable
from functools import lru_cache

from cutline.messages import InputError, message, suggestion
from cutline.metrics import abstention, decisions, over_classes
from cutline.metrics.at_bounds import at_bounds, bound_in_english, split_at_bounds
from cutline.metrics.chinese_names import BY_CHINESE_NAME, in_english
from cutline.metrics.net_benefit import net_benefit_at
from cutline.metrics.record import METRICS, Metric, Needs

_BY_ANY_NAME = {name: record for record in METRICS.values() for name in (record.name, *record.aliases)}
AVERAGED_RANKING = ("roc_auc", "average_precision")


COVERAGE = abstention.coverage


def listed_under(needs: Needs) -> list[Metric]:
    """Every metric of one kind, as the manual lists them."""
    return [record for record in METRICS.values() if record.needs == needs]


def needing(needs: Needs) -> list[Metric]:
    """The metrics that need this and no threshold in their formula."""
    return [record for record in listed_under(needs) if not record.needs_threshold]


def find(name: str) -> Metric:
    """The metric with this name or alias, whatever its letter case."""
    record = lookup(name) if isinstance(name, str) else None
    if record is None:
        hint = suggestion(str(name), [*_BY_ANY_NAME, *BY_CHINESE_NAME]) or message(" `cutline explain` lists them.")
        if {"weighted", "kappa"} <= set(re.split(r"[\W_]+", in_english(str(name))[:200].lower())):
            hint = message(
                " For ordered classes, say how a distance is weighed: quadratic_kappa or linear_kappa, "
                "with the order in {--classes} unless they are numbers. For classes with no order, use "
                "kappa."
            )
        if isinstance(name, str) and (parts := split_at_bounds(name))[1]:
            raise InputError(
                message(
                    '"{name}" picks the threshold of a binary task, so it needs a metric of the decisions, such as '
                    "recall. {metric} cannot be tuned.",
                    name=name[:80],
                    metric=find(parts[0]).name,
                )
            )
        raise InputError(message('there is no metric called "{name}".{hint}', name=str(name)[:80], hint=hint))
    return record


@lru_cache(4096)
def lookup(name: str) -> Metric | None:
    """The metric with this name or alias, or one made for it such as f2 or recall_macro; None where there is none."""
    key = re.sub(r"[\s-]+(?=\w)", "_", in_english(name).strip().lower()[:200])
    if key in _BY_ANY_NAME:
        return _BY_ANY_NAME[key]
    if (beta := re.fullmatch(r"f_?([0-9]{0,3}\.?[0-9]{1,3})", key)) and float(beta[1]) > 0:
        return decisions.f1 if float(beta[1]) == 1 else decisions.f_beta(float(beta[1]))
    if top := re.fullmatch(r"top_?([1-9][0-9]{0,5})(_accuracy)?", key):
        return over_classes.top_k(int(top[1]))
    first, bounds = split_at_bounds(name)
    if bounds:
        english = [in_english(first), *map(bound_in_english, bounds)]
        if english != [first, *bounds]:
            first, *bounds = english
            name = f"{first} at {' and '.join(bounds)}"
        tuned, bounded = lookup(first), [lookup(re.split("[<>=≤≥]", bound)[0]) for bound in bounds]
        if tuned is None or tuned.needs != "decisions" or tuned.average or tuned.needs_threshold:
            return None
        return at_bounds(name, tuned, bounds, needs_costs=any(each and each.needs_costs for each in (tuned, *bounded)))
    for how in over_classes.AVERAGES:
        stem = key.removesuffix(f"_{how}") if key.endswith(how) else key.removeprefix(f"{how}_")
        base = lookup(stem) if stem != key else None
        if base and can_average(base) and how in over_classes.averages_of(base):
            return over_classes.averaged(base, how)
    return None


def on_request(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """Those of the metrics, or of the ones that they average, that an evaluation does not hold by default."""
    bases = [find(metric.base) if metric.base else metric for metric in metrics]
    return tuple({base.name: base for base in bases if base.on_request and not base.needs_threshold}.values())


# A record takes its function's name in the module, so pickle could not find the function itself.
copyreg.pickle(Metric, lambda metric: (find, (metric.name,)))


def can_average(record: Metric) -> bool:
    if record.needs == "decisions":
        return not (record.total or record.average or record.needs_threshold or record.needs_values)
    return record.name in AVERAGED_RANKING


def at_probability(record: Metric, probability: float) -> Metric:
    """The metric, with the threshold put into its formula where that holds one."""
    return net_benefit_at(probability) if record.needs_threshold else record

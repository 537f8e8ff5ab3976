"""A decision metric at the best threshold within some bounds, such as "recall at fpr<=10%"."""

import re

from cutline.messages import half_width, message
from cutline.metrics.chinese_names import in_english
from cutline.metrics.record import Metric

_LONGEST = 1000


def split_at_bounds(text: str) -> tuple[str, list[str]]:
    """The metric's name, and each bound that follows it after "at" or "and"."""
    name, *bounds = re.split(r"(?<=\S)\s+(?:at|and)\s+", text, flags=re.IGNORECASE) if len(text) < _LONGEST else [text]
    return name, bounds


def bound_in_english(text: str) -> str:
    """A bound such as 召回率＞＝90％ as it would be typed in English."""
    metric, *rest = re.split(r"(\s*[<>=≤≥])", half_width(text[:_LONGEST]), maxsplit=1)
    return in_english(metric) + "".join(rest)


def at_bounds(text: str, tuned: Metric, bounds: list[str], *, needs_costs: bool) -> Metric:
    """The record of such a metric, named as it was typed. It finds its own threshold, so it judges the ranking."""
    return Metric(
        text,
        "ranking",
        tuned.function,
        message("How good can {metric} be at a threshold that meets the bounds on these rows?", metric=tuned.name),
        tuned.formula,
        message("no threshold meets the bounds"),
        # The number of flags is a workload, so the best threshold has the fewest.
        better="higher" if tuned.better == "higher" else "lower",
        range=tuned.range,
        total=tuned.total,
        needs_costs=needs_costs,
        on_request=True,
        tuned=tuned,
        bounds=tuple(bounds),
    )

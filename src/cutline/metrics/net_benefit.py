"""Net benefit (Vickers and Elkin 2006): the one decision metric whose formula holds its own threshold."""

from dataclasses import replace
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np

from cutline.counts.confusion import ConfusionCounts
from cutline.messages import message
from cutline.metrics.record import Metric, metric

CURVE_THRESHOLDS = np.arange(1, 100) / 100
"""The probabilities along a decision curve."""


@metric(
    "decisions",
    "TP / n - FP / n * t / (1 - t), at the probability threshold t",
    undefined=message("the threshold is no probability under 1"),
    range=(-inf, 1),
    on_request=True,
    needs_threshold=True,
)
def net_benefit(c: ConfusionCounts, odds: Any = nan) -> Any:
    """How many positives are found per row, once false alarms are paid for at the threshold's odds? A model is worth
    using where this beats flagging all and flagging none. It needs probabilities, and is given on request."""
    return (c.tp - odds * c.fp) / c.total


def net_benefit_at(probability: float) -> Metric:
    """The metric at one threshold."""
    odds = probability / (1 - probability) if 0 <= probability < 1 else nan
    return replace(net_benefit, function=partial(net_benefit.function, odds=odds))


PRICED_NET_BENEFIT = replace(net_benefit, function=lambda c: net_benefit.function(c, c.cost_fp))
"""The metric of counts at many thresholds, each of which has its odds as the cost of a false positive."""

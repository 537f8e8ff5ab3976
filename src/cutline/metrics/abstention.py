"""The metrics of a rule that decides only some rows."""

from dataclasses import replace
from functools import cache

from cutline.counts.confusion import TN, TP, ConfusionCounts
from cutline.messages import message
from cutline.metrics import decisions
from cutline.metrics.decisions import NO_ROWS
from cutline.metrics.record import Metric, RowSet, Share, metric


@metric("abstention", "decided rows / all rows", undefined=NO_ROWS, on_request=True, can_rise_with_false_alarms=True)
def coverage(c: ConfusionCounts) -> Share:
    """Of all rows, how many does a rule that may abstain decide? The rest go to a person."""
    return Share(c.tp + c.fp, c.fn + c.tn)


def _wrong(c: ConfusionCounts) -> Share:
    return Share(c.fp, c.tp)


@cache
def on_decided_rows(judged: Metric) -> tuple[RowSet, Metric] | None:
    """The rows that a metric is a share of, and its formula where "positive" is right and "flagged" is decided.

    The accuracy of the decided rows is then a precision, and so is a recall among the positive rows. None for a metric
    that is no such share.
    """
    if judged is coverage:
        return "all", replace(coverage, needs="decisions")
    among = "all" if judged is decisions.accuracy else judged.binomial_among
    if among is None or judged.share_weights is None or (among == "all" and judged is not decisions.accuracy):
        return None
    counts_right = bool(judged.share_weights[0][[TP, TN]].any())
    formula = decisions.precision.function if counts_right else _wrong
    return among, replace(judged, function=formula, undefined=message("no row is decided"))

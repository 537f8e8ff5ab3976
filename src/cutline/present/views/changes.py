"""What a difference shows, from its interval and its p-value together."""

from collections.abc import Iterable
from math import isnan
from typing import Literal

from cutline.messages import message
from cutline.metrics.record import Metric
from cutline.uncertainty.estimate import Estimate

Direction = Literal["worse", "differs", "better", "not-shown"]
DIRECTION_MARKS = {
    "worse": message("worse"),
    "differs": message("differs"),
    "better": message("better"),
    "not-shown": "",
}


def _leaves_out_zero(change: Estimate) -> bool:
    return change.low > 0 or change.high < 0


def _is_significant(change: Estimate, confidence: float) -> bool:
    return change.p_value is not None and change.p_value < 1 - confidence


def direction(metric: Metric, change: Estimate, confidence: float) -> Direction:
    """Which way a change is shown to go. That takes both its interval and its p-value."""
    if not (_leaves_out_zero(change) and _is_significant(change, confidence)):
        return "not-shown"
    if metric.better not in ("higher", "lower"):
        return "differs"
    return "better" if (change.value > 0) == (metric.better == "higher") else "worse"


def worst_first(metric: Metric, change: Estimate, confidence: float) -> tuple[int, float]:
    """A key that sorts changes: those shown to be worse, then from the greatest loss to the greatest gain."""
    if isnan(change.value):
        return 2, 0
    gain = {"higher": change.value, "lower": -change.value}.get(metric.better, -abs(change.value))
    return direction(metric, change, confidence) not in ("worse", "differs"), gain


def disagreements(changes: Iterable[Estimate], confidence: float, tests: int) -> list[str]:
    """A sentence for each way in which intervals and p-values disagree. The p-values allow for so many `tests`."""
    kinds = {
        (_leaves_out_zero(change), _is_significant(change, confidence))
        for change in changes
        if change.p_value is not None and not isnan(change.p_value + change.low)
    }
    level, sentences = round(1 - confidence, 12), list[str]()
    if (True, False) in kinds and tests > 1:
        sentences.append(
            message(
                "An interval can leave out 0 beside a p of {level:g} or more, because p is adjusted for all {tests:,} "
                "tests and the intervals are not. Such a change may be chance.",
                level=level,
                tests=tests,
            )
        )
    elif (True, False) in kinds:
        sentences.append(
            message(
                "An interval can leave out 0 beside a p of {level:g} or more, because p comes from a stricter test. "
                "Such a change may be chance.",
                level=level,
            )
        )
    if (False, True) in kinds:
        sentences.append(
            message(
                "An interval can hold 0 beside a p under {level:g}, because it also allows for errors too rare to turn "
                "up in these rows. Such a change is not shown.",
                level=level,
            )
        )
    return sentences

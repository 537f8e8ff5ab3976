"""Readings that are likely wrong, though the data cannot show it. They lead the findings, and stop nothing."""

import math
import re
from collections.abc import Iterator

from cutline.counts.scale import Scale
from cutline.data.survey import Survey
from cutline.messages import STORED, message, options, worded

Doubt = tuple[str, str]
"""A finding's code and message."""
_PROBABILITIES = message(
    "The scores all lie between 0 and 1, so they look like probabilities, not logits. Read as logits, they "
    "give the wrong log loss, Brier score and calibration, and the wrong default threshold. Drop {--logits:on}."
)
_SORTED = message(
    "Every row's scores run from highest to lowest, so they may be sorted, and not in the classes' order. If "
    "so, give the first class and the first score, as in {example}.",
    example=options(predicted="labels.0", top_score="scores.0"),
)


def _percentages(low: float, high: float) -> str:
    return message(
        "The scores run from {low:.4g} to {high:.4g}, so they look like percentages, not logits. Replace "
        "{--logits:on} with {percent}.",
        low=low,
        high=high,
        percent=options(scale="percent"),
    )


def _narrow_range(low: float, high: float) -> str:
    return message(
        "The probabilities run from {low:.3g} to {high:.3g}, just as they would if a sigmoid or softmax had been "
        "applied twice. Check whether the model already gives probabilities.",
        low=low,
        high=high,
    )


def revived(stored: Doubt) -> Doubt:
    """A doubt that a file keeps as text, as the message that it was written from, so that it can be reworded."""
    code, text = stored
    ends = [float(number) for number in re.findall(r"\d+(?:\.\d+)?(?:e-\d+)?", text[:200])[:2]]
    messages = [_PROBABILITIES, _SORTED, *([_percentages(*ends), _narrow_range(*ends)] if len(ends) == 2 else [])]
    return code, next((own for own in messages if worded(own, STORED) == text), text)


def doubts_of(survey: Survey, scale: Scale, *, exclusive: bool) -> tuple[Doubt, ...]:
    """`exclusive` says that a row's scores are of classes that rule each other out."""
    if "score" not in survey.shapes or survey.rows * survey.shapes["score"].width < 4:
        return ()
    if scale.logits:
        return tuple(_not_logits(survey))
    return (*_sorted_scores(survey), *_squashed_twice(survey, exclusive=exclusive)) if scale.units is None else ()


def _not_logits(survey: Survey) -> Iterator[Doubt]:
    low, high = survey.ends
    if low >= 0 and high <= 1:
        yield "probabilities-as-logits", _PROBABILITIES
    elif low >= 0 and 50 <= high <= 100:
        yield "probabilities-as-logits", _percentages(low, high)


def _sorted_scores(survey: Survey) -> Iterator[Doubt]:
    if survey.signs.scores_fall and survey.rows >= 10:
        yield "scores-sorted", _SORTED


def _squashed_twice(survey: Survey, *, exclusive: bool) -> Iterator[Doubt]:
    """A sigmoid or softmax of probabilities fills a narrow range, whose ends come from 0 and 1."""
    width, (low, high) = survey.shapes["score"].width, survey.ends
    least, most = (
        (1 / (math.e + width - 1), math.e / (math.e + width - 1)) if exclusive else (0.5, math.e / (math.e + 1))
    )
    slack = 0.05 * (most - least)
    if (
        survey.rows >= 30
        and not survey.top_scores
        and least - 1e-4 <= low < least + slack
        and most - slack < high <= most + 1e-4
    ):
        yield "squashed-twice", _narrow_range(low, high)

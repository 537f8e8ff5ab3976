"""The threshold explorer's stops, as finished text: the page's script shows them and computes nothing."""

from typing import NamedTuple

import numpy as np

from cutline.counts.confusion import CELLS
from cutline.evaluation.basis import basis
from cutline.messages import amount, message, reworded, worded
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_title
from cutline.present.charts.subject import Subject
from cutline.present.figures import decimals, fixed, shown_threshold, value_text
from cutline.present.terminal import printable
from cutline.uncertainty.estimate import Estimate


class Explorer(NamedTuple):
    """What the slider shows at each of its stops."""

    start: int
    titles: dict[str, str]
    columns: dict[str, list[str]]
    """For the rule, its threshold, each cell, each metric and a remark: the text at each stop."""
    caption: str
    """What the counts are for, and how to move the threshold."""


def _texts(name: str, values: list[float]) -> list[str]:
    if find(name).total:
        return [value_text(Estimate(value), total=True) for value in values]
    # A small rate keeps two figures, since a rate is what the reader is tuning.
    return [fixed(value, decimals(Estimate(value)) + (0 < abs(value) < 0.01)) for value in values]


def _remarks(subject: Subject, start: int, home: str) -> list[str]:
    stops, remarks = subject.stops, [""] * len(subject.stops.starts)
    allowed = message("allowed")
    for first, last in subject.allowed:
        for place in ((stops.starts >= first) & (stops.starts <= last)).nonzero()[0].tolist():
            remarks[place] = allowed
    remarks[start] = home
    return remarks


def explorer_of(subject: Subject) -> Explorer | None:
    """The explorer of one score for one yes-or-no question; None for any other subject."""
    evaluation = subject.evaluation
    if (
        not subject.single
        or evaluation.scale.hard
        or evaluation.tally is None
        or not (evaluation.tally.positives and evaluation.tally.negatives)
    ):
        return None
    stops = subject.stops
    if subject.cuts:
        start, home = stops.place_of(subject.cuts[0]), message("chosen") if subject.selection else message("current")
    elif subject.priced:
        start, home = int(stops.values("cost").argmin()), message("cheapest stop")
    else:
        start, home = int(np.nanargmax(stops.values("f1"))), message("best F1 stop")
    asked = [*subject.goal_metrics, *(["cost"] if subject.priced else [])]
    names = list(dict.fromkeys(["precision", "recall", "fpr", "flagged", *asked, "f1", "accuracy"]))
    names = names[: max(6, len({"precision", "recall", "fpr", "flagged", *asked}))]
    rule = message("Flag when {score} {operator}", score=subject.score_name, operator=evaluation.scale.operator)
    columns: dict[str, list[str]] = {
        "rule": [printable(worded(rule, subject.about.voice))] * (len(stops.starts) - 1)
        + [message("Flag nothing: the threshold is")],
        "threshold": list(map(shown_threshold, stops.thresholds)),
        "remark": _remarks(subject, start, home),
        **{cell: list(map(amount, getattr(stops.counts, cell).tolist())) for cell in CELLS},
        **{name: _texts(name, stops.values(name).tolist()) for name in names},
    }
    titles = {name: metric_title(name) for name in names}
    caption = message(
        "Each stop is a real threshold with its counts {basis}. A ring marks the decisions in force. The dot follows "
        "the slider, and can be dragged.",
        basis=basis(evaluation.cells),
    )
    return Explorer(start, titles, reworded(columns, subject.about.voice), caption)

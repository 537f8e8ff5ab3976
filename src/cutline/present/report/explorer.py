"""The threshold explorer's stops, as finished text: the page's script shows them and computes nothing."""

from typing import NamedTuple

import numpy as np

from cutline.counts.confusion import CELLS
from cutline.metrics.catalogue import find
from cutline.present.charts.subject import Subject
from cutline.present.figures import threshold_text, value_text
from cutline.present.report.summary import metric_title
from cutline.uncertainty.estimate import Estimate
from cutline.wording import amount


class Explorer(NamedTuple):
    rule: str
    """What comes before the threshold."""
    start: int
    titles: dict[str, str]
    columns: dict[str, list[str]]
    """For the threshold, each cell, each metric and a remark: the text at each stop."""


def _texts(name: str, values: list[float]) -> list[str]:
    total = find(name).total
    return [value_text(Estimate(value), total=total) for value in values]


def _remarks(subject: Subject, start: int, home: str) -> list[str]:
    stops, remarks = subject.stops, ["not allowed" if subject.allowed else ""] * len(subject.stops.starts)
    for first, last in subject.allowed:
        for place in ((stops.starts >= first) & (stops.starts <= last)).nonzero()[0].tolist():
            remarks[place] = "allowed"
    remarks[start] = home
    return remarks


def explorer_of(subject: Subject) -> Explorer | None:
    own = subject.evaluation
    if not subject.single or own.scale.hard or own.tally is None or not (own.tally.positives and own.tally.negatives):
        return None
    stops = subject.stops
    if subject.cuts:
        start, home = stops.place_of(subject.cuts[0]), "chosen" if subject.selection else "current"
    elif subject.priced:
        start, home = int(stops.values("cost").argmin()), "cheapest stop"
    else:
        start, home = int(np.nanargmax(stops.values("f1"))), "best F1 stop"
    asked = [*subject.goal_metrics, *["cost"] * subject.priced]
    names = list(dict.fromkeys(["precision", "recall", "fpr", "flagged", *asked, "f1", "accuracy"]))
    names = names[: max(6, len({"precision", "recall", "fpr", "flagged", *asked}))]
    columns = {
        "threshold": list(map(threshold_text, stops.thresholds)),
        "remark": _remarks(subject, start, home),
        **{cell: list(map(amount, getattr(stops.counts, cell).tolist())) for cell in CELLS},
        **{name: _texts(name, stops.values(name).tolist()) for name in names},
    }
    titles = {name: metric_title(name) for name in names}
    return Explorer(f"{subject.score_name} {own.scale.operator}", start, titles, columns)

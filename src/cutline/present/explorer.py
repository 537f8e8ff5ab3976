"""The threshold explorer's stops, as finished text: the page's script shows them and computes nothing."""

from itertools import groupby
from typing import NamedTuple, cast

import numpy as np

from cutline.counts.confusion import CELLS
from cutline.evaluation.basis import basis
from cutline.messages import amount, listed, message, reworded, worded
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_title
from cutline.present.charts.lettering import ems
from cutline.present.charts.subject import Subject
from cutline.present.charts.terms import capitalised, own_term
from cutline.present.figures import decimals, fixed, shown_threshold, value_text
from cutline.present.terminal import printable
from cutline.request.goal import Requirement
from cutline.uncertainty.estimate import Estimate

_USUAL_METRICS, _SPARE_METRICS, _ROOM = ("precision", "recall", "fpr", "flagged"), ("f1", "accuracy"), 6


class Stretch(NamedTuple):
    """Neighbouring stops that stand alike with the bounds."""

    standing: str
    """One of allowed, unsure and missed."""
    stops: int


class Explorer(NamedTuple):
    """What the slider shows at each of its stops."""

    start: int
    in_force: bool
    """Whether it starts at the threshold in force, and so shows the result's own counts."""
    titles: dict[str, str]
    columns: dict[str, list[str]]
    """The text at each stop: of the rule, its threshold, a remark, each cell and metric, and any bounds' verdict."""
    captions: list[str]

    @property
    def track(self) -> list[Stretch]:
        """The slider's track from end to end; nothing where there are no bounds."""
        return [Stretch(standing, len(list(run))) for standing, run in groupby(self.columns.get("standing", []))]

    def letters(self, *names: str) -> int:
        """The length of the longest text in these columns."""
        return max(len(text) for name in names for text in self.columns[name])

    def longest(self, *names: str) -> str:
        """The widest that these columns get. The page keeps room for it, so that nothing jumps under a finger."""
        return max(map(" ".join, dict.fromkeys(zip(*(self.columns[name] for name in names), strict=True))), key=ems)


def _texts(name: str, values: list[float]) -> list[str]:
    if find(name).total:
        return [value_text(Estimate(value), total=True) for value in values]
    # A small rate keeps two figures, since a rate is what the reader is tuning.
    return [fixed(value, decimals(Estimate(value)) + (0 < abs(value) < 0.01)) for value in values]


def _verdicts(subject: Subject, bounds: list[Requirement]) -> dict[str, list[str]]:
    """How each stop stands with the bounds, as a key and as a sentence."""
    stops, selection = subject.stops, subject.selection
    allowed = np.full(len(stops.starts), selection is None)
    for first, last in subject.allowed:
        allowed |= (stops.starts >= first) & (stops.starts <= last)
    # A stop needs no guarantee where the chosen one has none.
    allowed |= selection is not None and set(selection.strengths) <= {"in-sample"}
    # Nor does flagging nothing.
    allowed[-1] = True
    met = np.transpose([bound.met_by(stops.counts) for bound in bounds]).tolist()

    def verdict(place: int) -> tuple[str, str]:
        if missed := [bound.text for bound, holds in zip(bounds, met[place], strict=True) if not holds]:
            return "missed", message("Warning: this threshold misses {bounds}.", bounds=listed(missed, 3, quoted=False))
        if not allowed[place]:
            return "unsure", message("Warning: within the bounds on these rows, but not guaranteed on new data.")
        return "allowed", message("Within the bounds on these rows.")

    standings, sentences = zip(*map(verdict, range(len(met))), strict=True)
    return {"standing": list(standings), "verdict": list(sentences)}


def _start(subject: Subject) -> tuple[int, str]:
    """The stop at which the slider starts, and what that one is."""
    if subject.cuts:
        return subject.stops.place_of(subject.cuts[0]), message("chosen") if subject.selection else message("current")
    if subject.priced:
        return int(subject.values("cost").argmin()), message("cheapest stop")
    return int(np.nanargmax(subject.values("f1"))), message("best F1 stop")


def _titles(subject: Subject, room: int) -> dict[str, str]:
    """The heading of each metric to show, by its name."""
    needed = dict.fromkeys([*_USUAL_METRICS, *subject.goal_metrics, *(["cost"] if subject.priced else [])])
    titles = {}
    for name in list(needed | dict.fromkeys(_SPARE_METRICS))[: max(room, len(needed))]:
        reworded_term = own_term(name, subject.typed) or (subject.periods and find(name).total)
        titles[name] = (
            capitalised(worded(subject.term(name), subject.about.voice)) if reworded_term else metric_title(name)
        )
    return titles


def _can_be_explored(subject: Subject) -> bool:
    evaluation = subject.evaluation
    if not subject.single or evaluation.scale.hard or evaluation.tally is None:
        return False
    # Moving one threshold on the score would pass off another rule as the policy.
    another_rule = subject.policy is not None and not subject.cuts
    return bool(evaluation.tally.positives and evaluation.tally.negatives) and not another_rule


def explorer_of(subject: Subject) -> Explorer | None:
    """The explorer of one threshold for one yes-or-no question; None for any other subject."""
    if not _can_be_explored(subject):
        return None
    stops, voice = subject.stops, subject.about.voice
    review = cast("float | None", subject.policy.rule.review_threshold) if subject.policy else None
    (start, home), titles = _start(subject), _titles(subject, _ROOM - (review is not None))
    flagging = message("Flag when {score} {operator}", score=subject.score_name, operator=subject.tally.scale.operator)
    columns: dict[str, list[str]] = {
        "rule": [printable(worded(flagging, voice))] * (len(stops.starts) - 1)
        + [message("Flag nothing: the threshold is")],
        "threshold": list(map(shown_threshold, stops.thresholds)),
        "remark": [home if place == start else "" for place in range(len(stops.starts))],
        **{cell: list(map(amount, getattr(stops.counts, cell).tolist())) for cell in CELLS},
        **{name: _texts(name, subject.values(name).tolist()) for name in titles},
    }
    if bounds := [bound for bound in subject.bounds if not bound.review]:
        columns |= _verdicts(subject, bounds)
    captions: list[str] = [
        message("The counts are {basis}. A ring marks the decisions in force.", basis=basis(subject.evaluation.cells))
    ]
    if subject.periods:
        captions.append(message("The four counts are for all the periods together."))
    if review is not None:
        flagged = stops.values("flagged")
        in_band = find("flagged").of(subject.tally.counts_from(np.array([stops.start_of(review)]))) - flagged
        titles["reviewed"] = subject.per_period(message("Sent for review"))
        columns["reviewed"] = _texts("flagged", (in_band.clip(0) / subject.period_count).tolist())
        captions.append(
            message(
                "The slider moves the threshold for flagging. The one for review stays at {threshold}, and reviewed "
                "rows count as not flagged.",
                threshold=shown_threshold(review),
            )
        )
    return Explorer(start, bool(subject.cuts), titles, reworded(columns, voice), captions)

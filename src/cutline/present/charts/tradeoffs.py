"""One rate against another over all thresholds: ROC, precision-recall and gain."""

import math
from typing import Any, NamedTuple

import altair as alt
import numpy as np

from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.curves import Stops
from cutline.evaluation.records import ClassEvaluation
from cutline.messages import joined, message
from cutline.metrics.catalogue import find
from cutline.present.charts import NotApplicable
from cutline.present.charts.palette import MUTED, PALETTE, PAPER, QUIET
from cutline.present.charts.style import (
    DASHES,
    Chart,
    label,
    legend_of,
    marks,
    series_colour,
    series_name,
    titled,
)
from cutline.present.charts.subject import BySaving, Subject
from cutline.present.charts.terms import roc_across
from cutline.present.figures import shown_threshold, value_text, with_range

_FEW, _PICKED, _MOST_CLASSES = 12, 3, 24
# Each class's curve costs a pass over the rows.
_MOST_SCORES = 10_000_000
_AREAS = {"roc_auc": "AUC", "average_precision": "AP"}


class Line(NamedTuple):
    """One curve of a chart."""

    name: str | None
    """None for one of the muted crowd."""
    stops: Stops
    point: ConfusionCounts | None
    """The counts of the decisions in force."""


def _class_counts(evaluation: ClassEvaluation, place: int) -> ConfusionCounts | None:
    """The point of a label's decisions on its curve. A class has none, as the other classes' scores decide it too."""
    counts = evaluation.classes.counts
    return None if evaluation.multiclass or counts is None else counts.pick(place)


def _with_area(name: str, area: str | None, figure: str | None) -> str:
    """A curve's name in the legend, with the area under it."""
    if area is None or figure is None:
        return series_name(name)
    measured = joined([_AREAS[area], figure])
    on_one_line = series_name(joined([name, measured], ": "))
    return f"{series_name(name)}\n{series_name(measured)}" if "\n" in on_one_line else on_one_line


def _model_line(name: str, view: Subject, area: str | None) -> Line:
    estimate = view.evaluation.metrics.get(area or "")
    return Line(
        _with_area(name, area, None if estimate is None else with_range(estimate)),
        view.stops,
        view.evaluation.confusion,
    )


def _class_line(evaluation: ClassEvaluation, place: int, stops: Stops, area: str | None) -> Line:
    table = evaluation.classes
    figure = value_text(table.estimates[area][place]) if area is not None and area in table.metrics else None
    return Line(_with_area(table.names[place], area, figure), stops, _class_counts(evaluation, place))


def _class_lines(subject: Subject, evaluation: ClassEvaluation, area: str | None) -> tuple[list[Line], str]:
    table = evaluation.classes
    if evaluation.class_tally is None:
        raise NotApplicable(message("scores"))
    order = table.order[table.rows[table.order] > 0].tolist()
    picked, rest = (order, []) if len(order) <= _FEW else (order[:_PICKED], order[_PICKED:])
    room = min(_MOST_CLASSES, _MOST_SCORES // (evaluation.rows or 1)) - _PICKED
    muted = [rest[place] for place in np.linspace(0, len(rest) - 1, max(0, min(room, len(rest)))).astype(int)]
    lines = [Line(None, subject.class_stops(place, 60), None) for place in muted]
    lines += [_class_line(evaluation, place, subject.class_stops(place, 160), area) for place in picked]
    if not rest:
        return lines, message("Each against the rest")
    if len(muted) == len(rest):
        return lines, message("Weakest by {metric} in colour, the rest in grey", metric=subject.term(table.lead))
    return lines, message(
        "Weakest by {metric} in colour, {shown} of {count:,} others in grey",
        metric=subject.term(table.lead),
        shown=len(muted),
        count=len(rest),
    )


def _lines(subject: Subject, area: str | None) -> tuple[list[Line], str]:
    evaluation = subject.evaluation
    if subject.comparison is not None:
        scored = [name for name, model in subject.comparison.models.items() if not model.scale.hard]
        if evaluation.task != "binary" or not scored:
            raise NotApplicable(message("binary scores, or of= to name one model"))
        lines, note = [_model_line(name, subject.models[name], area) for name in scored], ""
    elif subject.by_class is not None and subject.place is None:
        lines, note = _class_lines(subject, subject.by_class, area)
    elif subject.by_class is not None and subject.place is not None:
        lines = [_class_line(subject.by_class, subject.place, subject.stops, area)]
        note = message("{name} against the rest", name=subject.of)
    elif isinstance(subject, BySaving):
        # The evaluation's areas are those of the score.
        lines, note = [_model_line("", subject, None)], message("Ranked by expected saving")
    else:
        lines, note = [_model_line(subject.score_name if area else "", subject, area)], ""
    lines = [line for line in lines if line.stops.tally.positives and line.stops.tally.negatives]
    if all(line.name is None for line in lines):
        raise NotApplicable(message("both positive and negative rows"))
    return lines, note


def _axis(channel: Any, field: str, title: str, floor: float = 0) -> Any:
    if not floor:
        return channel(f"{field}:Q", title=label(title), scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    decades = [10.0**power for power in range(0, round(math.log10(floor)) - 1, -1)]
    axis = alt.Axis(format="~p", values=decades[:: 1 + len(decades) // 7])
    return channel(f"{field}:Q", title=label(title), scale=alt.Scale(type="log", domain=[floor, 1]), axis=axis)


def _layers(
    subject: Subject, lines: list[Line], across: str, up: str, guide: tuple[Any, Any] | None, floor: float = 0
) -> list[Chart]:
    """The curves of one rate against another. A `floor` makes the x axis logarithmic, and stands in for 0."""
    x_title = roc_across(subject.typed) if across == "fpr" else subject.term(across)
    plane = {"x": _axis(alt.X, "x", x_title, floor), "y": _axis(alt.Y, "y", subject.term(up))}
    named = [line for line in lines if line.name is not None]
    names = [line.name or "" for line in named]
    colour = series_colour(names, always_named=any(names))

    def columns(counts: ConfusionCounts) -> dict[str, Any]:
        x, y = (np.atleast_1d(find(metric).of(counts)).astype(float) for metric in (across, up))
        return {"x": np.maximum(x, floor), "y": y, "step": np.arange(len(x))}

    def stacked(parts: list[dict[str, Any]], keys: list[Any], name: str | None = None) -> Chart:
        series = [key for key, part in zip(keys, parts, strict=True) for _ in part["x"]]
        return marks(name, series=series, **{key: np.concatenate([part[key] for part in parts]) for key in parts[0]})

    layers = []
    if guide is not None:
        layers.append(marks(x=guide[0], y=guide[1]).mark_line(color=QUIET, strokeWidth=1, strokeDash=[3, 3]))
    if muted := [columns(line.stops.counts) for line in lines if line.name is None]:
        crowd = stacked(muted, list(range(len(muted)))).mark_line(color=MUTED, strokeWidth=0.8)
        layers.append(crowd.encode(detail="series:N", order="step:Q"))
    curves = stacked([columns(line.stops.counts) for line in named], names, "track")
    # Past the palette's end, dashes keep the lines apart.
    dashes = [DASHES[place // len(PALETTE) % len(DASHES)] for place in range(len(named))]
    dash = alt.StrokeDash("series:N", scale=alt.Scale(domain=names, range=dashes))
    if len(named) > len(PALETTE):
        colour = colour.legend(legend_of(names, symbolSize=300))
    extra = {"strokeDash": dash.title(None)} if len(named) > len(PALETTE) else {}
    layers.append(curves.mark_line(strokeWidth=2, strokeJoin="round").encode(color=colour, order="step:Q", **extra))
    if points := {line.name: columns(line.point) for line in named if line.point is not None}:
        rings = stacked(list(points.values()), list(points))
        # As a stroke, so that the legend shows the lines alone, with their dashes.
        outline = alt.Stroke("series:N", scale=alt.Scale(domain=names, range=list(PALETTE)), legend=None)
        layers.append(rings.mark_point(size=90, fill=PAPER, strokeWidth=2, opacity=1).encode(stroke=outline))
    return [layer.encode(**plane) for layer in layers]


def _noted(subject: Subject, note: str, lines: list[Line]) -> str:
    """The note or, where there is none, what any rings stand for."""
    if note or all(line.point is None for line in lines):
        return note
    if subject.single and subject.cuts:
        return message("Ring: threshold {threshold}", threshold=shown_threshold(subject.cuts[0]))
    return message("A ring marks the decisions in force")


def roc(subject: Subject, *, log: bool = False) -> Chart:
    lines, note = _lines(subject, "roc_auc")
    if not log:
        return titled(
            _layers(subject, lines, "fpr", "recall", ([0, 1], [0, 1])),
            message("ROC curve"),
            _noted(subject, note, lines),
        )
    rates = np.concatenate([line.stops.values("fpr") for line in lines])
    floor = 10.0 ** max(-8, math.ceil(math.log10(rates[rates > 0].min())) - 1)
    chance = np.geomspace(floor, 1, 60)
    layers = _layers(subject, lines, "fpr", "recall", (chance, chance), floor)
    return titled(layers, message("ROC curve, log scale"), note or message("The strict end, magnified. Dashed: chance"))


def pr(subject: Subject) -> Chart:
    lines, note = _lines(subject, "average_precision")
    base_rate = float(lines[0].stops.values("precision")[0])
    shared = subject.single or subject.comparison is not None
    layers = _layers(subject, lines, "recall", "precision", ([0, 1], [base_rate] * 2) if shared else None)
    if shared:
        caption = marks(x=[0], y=[base_rate], text=[label(message("base rate {share:percent}", share=base_rate))])
        text = caption.mark_text(align="left", dx=4, dy=-8 if base_rate < 0.7 else 10, color=QUIET)
        layers.append(
            text.encode(
                x=_axis(alt.X, "x", subject.term("recall")),
                y=_axis(alt.Y, "y", subject.term("precision")),
                text="text:N",
            )
        )
    return titled(layers, message("Precision and recall"), _noted(subject, note, lines))


def gain(subject: Subject) -> Chart:
    lines, note = _lines(subject, None)
    layers = _layers(subject, lines, "flag_rate", "recall", ([0, 1], [0, 1]))
    return titled(layers, message("Gain"), note or message("Positives found for the rows flagged. Dashed: chance"))

"""Estimates as dots with their intervals: slices, classes, a hierarchy's splits, and differences between models."""

from math import isfinite
from typing import NamedTuple

import altair as alt
import numpy as np

from cutline.comparing.class_differences import CLASS_METRIC
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.records import GroupTable
from cutline.evaluation.slices import TOO_FEW, WEAK
from cutline.messages import InputError, joined, listed, message
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.present.charts import NotApplicable
from cutline.present.charts.named_rows import NamedRows
from cutline.present.charts.palette import BLUE, FAINT, GREY, INK, QUIET, RED
from cutline.present.charts.style import Chart, fitted, label, legend_of, marks
from cutline.present.charts.subject import Subject, place_among
from cutline.present.charts.terms import capitalised
from cutline.present.figures import UNDEFINED
from cutline.present.views.changes import direction, worst_first
from cutline.present.views.comparison import shown_metrics
from cutline.present.views.tables import STATUS_MARKS, shown_places, slices_title
from cutline.uncertainty.estimate import Estimate

MOST_DOTS = 36
# Each status's words, colour and shape. Shape repeats what colour says.
_LOOKS = {
    "": ("", BLUE, "circle"),
    WEAK: (STATUS_MARKS[WEAK], RED, "diamond"),
    TOO_FEW: (STATUS_MARKS[TOO_FEW], GREY, "square"),
    "better": (message("better"), BLUE, "circle"),
    "worse": (message("worse"), RED, "diamond"),
    "not-shown": (message("not shown to differ"), GREY, "square"),
    "differs": (message("differs"), INK, "triangle-up"),
    "stable": (message("stable"), BLUE, "circle"),
    "shifted": (message("shifted"), RED, "diamond"),
    "inconclusive": (message("inconclusive"), GREY, "square"),
}


class Dot(NamedTuple):
    name: str
    estimate: Estimate
    status: str = ""


def dot_chart(dots: list[Dot], title: str, note: str, measure: str, guide: float | None = None) -> Chart:
    """A row for each dot, along an axis called `measure`, with a dashed line at any `guide`."""
    if len(dots) > MOST_DOTS:
        note = message("The first {most} of {count:,}. {note}", most=MOST_DOTS, count=len(dots), note=note)
        dots = dots[:MOST_DOTS]
    frame = NamedRows([dot.name for dot in dots])
    rows, y = frame.middles, frame.y
    value, low, high = np.array([(dot.estimate.value, dot.estimate.low, dot.estimate.high) for dot in dots]).T
    x = alt.X(
        "x:Q",
        title=fitted(measure, frame.width),
        scale=alt.Scale(zero=False, nice=False, padding=10),
        axis=alt.Axis(tickCount=4),
    )
    statuses = [label(_LOOKS[dot.status][0]) for dot in dots]
    present = {label(words): look for words, *look in _LOOKS.values() if label(words) in statuses}
    named = [status for status in present if status]
    legend = legend_of(named, frame.width, symbolStrokeWidth=0) if named else None
    colours, shapes = (
        alt.Scale(domain=list(present), range=[look[part] for look in present.values()]) for part in (0, 1)
    )
    colour = alt.Color("status:N", scale=colours, title=None, legend=legend)
    shape = alt.Shape("status:N", scale=shapes, title=None, legend=legend)
    spans = marks(row=rows, x=low, to=high, status=statuses).mark_rule(strokeWidth=2, opacity=0.55)
    points = marks(row=rows, x=value, status=statuses).mark_point(filled=True, size=60, opacity=1)
    layers = [
        marks(row=rows).mark_rule(color=FAINT).encode(y=y),
        spans.encode(x=x, x2="to:Q", y=y, color=colour),
        points.encode(x=x, y=y, color=colour, shape=shape),
    ]
    if undefined := rows[np.isnan(value)].tolist():
        text = marks(row=undefined).mark_text(text=label(UNDEFINED), align="left", color=QUIET, fontStyle="italic")
        layers.append(text.encode(x=alt.value(4), y=y))
    if guide is not None and isfinite(guide):
        layers.insert(0, marks(x=[guide]).mark_rule(color=QUIET, strokeDash=[3, 3]).encode(x=x))
    return frame.chart(layers, title, note)


def _intervals(subject: Subject) -> str:
    return message("{level:percent} intervals", level=subject.evaluation.settings.confidence)


def _table_chart(subject: Subject, table: GroupTable, metric: str | None, title: str) -> Chart:
    name = table.lead if metric is None else find(metric).name
    if name not in table.metrics:
        raise InputError(
            message("there is no {name} here. There are {metrics}.", name=name, metrics=listed(list(table.metrics), 12))
        )
    places, left_out = shown_places(table, subject.about)
    estimates = table.metrics[name].take(np.array(places)).each()
    dots = [Dot(table.names[place], each, table.status[place]) for place, each in zip(places, estimates, strict=True)]
    metrics = subject.evaluation.metrics
    overall = None if find(name).total else metrics.get(name) or metrics.get(f"{name}_macro")
    notes = [
        message("{shown} of {count:,}", shown=len(places), count=len(table.names)) if left_out else "",
        _intervals(subject),
    ]
    if overall is not None:
        notes.append(message("Dashed: all rows") if name in metrics else message("Dashed: the average"))
    return dot_chart(
        dots, title, joined(notes, ". "), subject.term(name, metric), None if overall is None else overall.value
    )


def _change_dot(name: str, metric: str, change: Estimate) -> Dot:
    return Dot(name, change, direction(find(metric), change, change.confidence or 0))


def _change_chart(subject: Subject, dots: list[Dot], title: str, measure: str) -> Chart:
    note = message("{level:percent} intervals, each on its own", level=subject.evaluation.settings.confidence)
    return dot_chart(dots, title, note, measure, 0)


def _changes_by_part(
    subject: Subject, comparison: ComparisonRecord, by_part: dict[str, dict[str, Estimate]], metric: Metric, title: str
) -> Chart:
    """Each candidate's change in each slice or class, regressions first."""
    several, confidence = len(comparison.verdicts) > 1, subject.evaluation.settings.confidence
    dots = [
        _change_dot(joined([part, name], ": ") if several else part, metric.name, change)
        for part, changes in by_part.items()
        for name, change in changes.items()
    ]
    dots.sort(key=lambda dot: worst_first(metric, dot.estimate, confidence))
    measure = message(
        "change in {metric} from {baseline}", metric=subject.term(metric.name), baseline=comparison.baseline
    )
    return _change_chart(subject, dots, title, measure)


def slices(subject: Subject, *, by: str | None = None, metric: str | None = None) -> Chart:
    """A dot for each slice: its metric or, in a comparison, its change."""
    comparison = subject.comparison
    columns = list(subject.evaluation.slices if comparison is None else comparison.slices)
    if not columns:
        raise NotApplicable(message("by= in the evaluation"))
    column = columns[0 if by is None else place_among(columns, by, message("columns that it is sliced by"))]
    if comparison is None:
        return _table_chart(subject, subject.evaluation.slices[column], metric, slices_title(column))
    lead = comparison.metric.name
    if metric is not None and find(metric).name != lead:
        raise InputError(
            message("this comparison's slices have only {lead}. Name another metric when comparing.", lead=lead)
        )
    return _changes_by_part(subject, comparison, comparison.slices[column], comparison.metric, slices_title(column))


def classes(subject: Subject, *, metric: str | None = None) -> Chart:
    """A dot for each class: its metric, weakest first, or in a comparison its change."""
    if (
        (comparison := subject.comparison) is not None
        and comparison.classes
        and (metric is None or find(metric) is CLASS_METRIC)
    ):
        title = message("Change in {metric}", metric=subject.term(CLASS_METRIC.name))
        return _changes_by_part(subject, comparison, comparison.classes, CLASS_METRIC, title)
    if subject.by_class is None or subject.comparison is not None:
        raise NotApplicable(message("one model of several classes or labels"))
    return _table_chart(subject, subject.by_class.classes, metric, message("Weakest first"))


def hierarchy(subject: Subject) -> Chart:
    """A dot for each split's accuracy."""
    splits = subject.by_class.splits if subject.by_class else {}
    if not splits or subject.comparison is not None:
        raise NotApplicable(message("one model and hierarchy= in the evaluation"))
    dots = [Dot(title, split.metrics["accuracy"]) for title, split in splits.items()]
    if len(dots) > MOST_DOTS:
        dots.sort(key=lambda dot: dot.estimate.value)
    return dot_chart(dots, message("The hierarchy's splits"), _intervals(subject), subject.term("accuracy"))


def differences(subject: Subject, *, metric: str | None = None) -> Chart:
    """Dots for one candidate's changes in the metrics that share a scale, or for several candidates' in one."""
    if (comparison := subject.compared) is None:
        raise NotApplicable(message("a comparison"))
    candidates, measure = list(comparison.differences), message("change from {baseline}", baseline=comparison.baseline)
    if subject.of is not None:
        candidates = [candidates[place_among(candidates, subject.of, message("candidates"))]]
    deciding = comparison.gate.metric if comparison.gate else comparison.metric
    lead = deciding if metric is None else find(metric)
    if metric is None and len(candidates) == 1 and lead.range == (0, 1):
        (name,) = candidates
        shown = [each for each in shown_metrics(comparison, name, subject.about) if find(each).range == (0, 1)]
        dots = [
            _change_dot(capitalised(label(subject.term(each))), each, comparison.differences[name][each])
            for each in shown
        ]
        return _change_chart(subject, dots, message("Changes with {name}", name=name), measure)
    changes = {
        name: by_metric[lead.name] for name in candidates if lead.name in (by_metric := comparison.differences[name])
    }
    if not changes:
        raise InputError(message("this comparison has no {name}.", name=lead.name))
    dots = [_change_dot(name, lead.name, change) for name, change in changes.items()]
    return _change_chart(subject, dots, message("Change in {metric}", metric=subject.term(lead.name, metric)), measure)

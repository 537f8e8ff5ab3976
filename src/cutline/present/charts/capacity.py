"""What a workload buys, in positives and in value, and how it falls over the periods."""

from typing import Any

import altair as alt
import numpy as np

from cutline.choosing.period_record import Periods
from cutline.counts.confusion import ConfusionCounts
from cutline.messages import message
from cutline.metrics import decisions
from cutline.metrics.record import Metric
from cutline.present.charts import NotApplicable
from cutline.present.charts.palette import BLUE, INK, PAPER, RED
from cutline.present.charts.style import (
    Chart,
    label,
    marks,
    series_colour,
    series_name,
    titled,
)
from cutline.present.charts.subject import Subject, place_among
from cutline.present.charts.terms import term
from cutline.present.period_words import UNIT_NAMES

# The axis runs to this many times the workload in force, since the far end of the curve is no real choice.
_REACH = 4
_MOST_BARS = 1000


def _found_by_workload(subject: Subject, workload: Metric, per: int, title: str, number_format: str) -> list[Chart]:
    """Recall, and any by value, against a metric of the workload over `per`. Rings mark the decisions in force."""
    if not subject.single:
        raise NotApplicable(message("of= to name one class or model"))
    if not subject.tally.positives:
        raise NotApplicable(message("positive rows"))
    metrics = [decisions.recall] if subject.tally.sample.amounts is None else [decisions.value_recall, decisions.recall]
    names = [series_name(subject.term(metric.name)) for metric in metrics]

    def points(counts: ConfusionCounts) -> Chart:
        across = np.atleast_1d(workload.of(counts)) / per
        return marks(
            x=np.tile(across, len(names)),
            y=np.ravel([metric.of(counts) for metric in metrics]),
            step=np.tile(np.arange(len(across)), len(names)),
            series=[name for name in names for _ in across],
        )

    stops, in_force = subject.stops, subject.evaluation.confusion
    if in_force is None and subject.cuts:
        in_force = stops.counts.pick(stops.place_of(subject.cuts[0]))
    most = float(workload.of(stops.counts)[0])
    layers = [points(stops.counts).mark_line(strokeWidth=2, strokeJoin="round", clip=True).encode(order="step:Q")]
    if in_force is not None:
        most = min(most, _REACH * float(workload.of(in_force)) or most)
        layers.append(points(in_force).mark_point(size=90, fill=PAPER, strokeWidth=2, opacity=1))
    x = alt.X(
        "x:Q",
        title=label(title),
        scale=alt.Scale(domain=[0, most / per], nice=False),
        axis=alt.Axis(format=number_format),
    )
    y = alt.Y("y:Q", title=label(message("share found")), scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    return [layer.encode(x=x, y=y, color=series_colour(names)) for layer in layers]


def value(subject: Subject) -> Chart:
    """The positives' value and their rows that are found, against the share of rows that is flagged."""
    if subject.evaluation.cells.by_value is None:
        raise NotApplicable(message("{--value}"))
    layers = _found_by_workload(subject, decisions.flag_rate, 1, message("rows flagged"), "~%")
    return titled(layers, message("Value found for the rows flagged"), message("A ring marks the decisions in force"))


def _periods_of(subject: Subject) -> Periods:
    if subject.periods is None:
        raise NotApplicable(message("{--period}"))
    return subject.periods


def capacity(subject: Subject) -> Chart:
    """What is found against the flags in a mean period."""
    calendar = _periods_of(subject).calendar
    across = message("flagged per {unit}", unit=UNIT_NAMES[calendar.unit])
    layers = _found_by_workload(subject, decisions.flagged, calendar.count, across, ",~f")
    return titled(layers, message("What more capacity would find"), message("A ring marks the decisions in force"))


def periods(subject: Subject) -> Chart:
    return by_period(_periods_of(subject), subject.of)


def by_period(record: Periods, of: str | None) -> Chart:
    """A bounded total in each period with its ceiling, or else the flags. By default it is of the busiest label."""
    if not record.flagged:
        raise NotApplicable(message("a rule that flags rows"))
    if of is not None:
        place_among([title for title in record.flagged if title is not None], of, message("classes"))
    part, calendar = record.busiest if of is None else of, record.calendar
    overrun = next((each for each in record.overruns if each.subject == part), None)
    totals = record.flagged[part] if overrun is None else overrun.totals
    name = decisions.flagged.name if overrun is None else overrun.bound.metric.name
    # Of very many periods only the highest in each stretch can be seen.
    starts = np.arange(0, len(totals), -(-len(totals) // _MOST_BARS))
    heights = np.maximum.reduceat(totals, starts)
    edges = calendar.first_days(np.append(starts, len(totals))).astype("datetime64[ms]").view(np.int64)
    over = np.zeros(len(starts), bool) if overrun is None else np.logical_or.reduceat(overrun.over, starts)
    x = alt.X("x:T", title=None, scale=alt.Scale(type="utc"), axis=alt.Axis(format="%Y-%m-%d", grid=False, tickCount=4))
    y = alt.Y("y:Q", title=label(term(name)))
    bars = marks(x=edges[:-1], to=edges[1:], y=heights, floor=0 * heights, colour=np.where(over, RED, BLUE))
    layers: list[Any] = [
        bars.mark_rect().encode(x=x, x2="to:T", y=y, y2="floor:Q", color=alt.Color("colour:N", scale=None))
    ]
    note = ""
    if overrun is not None:
        layers.append(marks(y=[overrun.bound.bound]).mark_rule(color=INK, strokeDash=[4, 3]).encode(y=y))
        note = message("Dashed: {bound}. Orange: over it", bound=overrun.bound.text)
    unit = UNIT_NAMES[calendar.unit]
    title = message("Each {unit}", unit=unit) if part is None else message("Each {unit}: {part}", unit=unit, part=part)
    return titled(layers, title, note)

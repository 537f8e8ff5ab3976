"""The trade-offs of a review band, of abstention and of a threshold for each group."""

import altair as alt

from cutline.evaluation.curves import Stops, score_histogram
from cutline.messages import message
from cutline.present.charts import NotApplicable
from cutline.present.charts.named_rows import NamedRows
from cutline.present.charts.palette import BLUE, FAINT, INK, PALETTE, RED
from cutline.present.charts.scores import score_axis, scores
from cutline.present.charts.style import (
    Chart,
    label,
    marks,
    titled,
)
from cutline.present.charts.subject import Subject

_MOST_GROUPS = 30


def zones(subject: Subject, review: float | None) -> Chart:
    """The scores of each class, with the stretch that is reviewed."""
    chart = scores(subject)
    if review is None or subject.cuts[0] == review:
        return chart
    bins = score_histogram(subject.tally)
    flag = subject.tally.scale.oriented(float(subject.tally.score(-1))) if subject.cuts[0] is None else subject.cuts[0]
    x = score_axis(subject, [*bins["from"], *bins["to"], review, flag])
    band = marks(x=[review], to=[flag]).mark_rect(color=PALETTE[4], opacity=0.25).encode(x=x, x2="to:Q")
    return titled(
        [band, *chart.layer], message("The three zones"), message("Shaded: reviewed. Dashed: flagged from here on")
    )


def coverage(stops: Stops, threshold: float | None, bounds: list[float]) -> Chart:
    """The accuracy of the decided rows against their share. `bounds` are the required accuracies."""
    shares, accuracies, chosen = stops.values("flag_rate"), stops.values("precision"), stops.place_of(threshold)
    # The surest few rows swing widely, and would flatten the part that matters.
    lowest = min(*bounds, 1, *accuracies[shares >= 0.02].tolist())
    x = alt.X(
        "x:Q", title=label(message("share of rows decided")), scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%")
    )
    y = alt.Y(
        "y:Q",
        title=label(message("accuracy of those")),
        scale=alt.Scale(domain=[min(lowest, 0.99), 1], nice=True),
        axis=alt.Axis(format="~%"),
    )
    layers = [
        marks(x=shares, y=accuracies).mark_line(color=BLUE, strokeWidth=2, clip=True).encode(x=x, y=y),
        *(marks(y=[bound]).mark_rule(color=INK, strokeDash=[4, 3]).encode(y=y) for bound in bounds),
        marks(x=shares[[chosen]], y=accuracies[[chosen]]).mark_circle(color=RED, size=70, opacity=1).encode(x=x, y=y),
    ]
    note = message("Dot: chosen. Dashed: required") if bounds else message("Dot: chosen")
    return titled(layers, message("Accuracy against coverage"), note)


def group_thresholds(thresholds: dict[str, float | None], common: float | None) -> Chart:
    """Each group's threshold beside the common one. Of many groups, the most extreme are drawn."""
    ordered = sorted((value, name) for name, value in thresholds.items() if value is not None)
    if not ordered:
        raise NotApplicable(message("a group with a threshold of its own"))
    shown = ordered if len(ordered) <= _MOST_GROUPS else ordered[: _MOST_GROUPS // 2] + ordered[-_MOST_GROUPS // 2 :]
    values, names = map(list, zip(*shown, strict=True))
    x = alt.X("x:Q", title=label(message("threshold")), scale=alt.Scale(zero=False, padding=10))
    rows = NamedRows(names)
    layers = [
        marks(row=rows.middles).mark_rule(color=FAINT).encode(y=rows.y),
        marks(x=values, row=rows.middles).mark_circle(color=BLUE, size=60, opacity=1).encode(x=x, y=rows.y),
    ]
    if common is not None:
        layers.append(marks(x=[common]).mark_rule(color=INK, strokeDash=[4, 3]).encode(x=x))
    note = message("Dashed: the common threshold")
    if len(shown) < len(ordered):
        note = message("{note}. {shown} of {count:,} groups", note=note, shown=len(shown), count=len(ordered))
    return rows.chart(layers, message("Threshold by group"), note)

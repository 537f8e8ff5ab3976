"""The charts that go with a table of bands: each band's rate, and the KS gap."""

import altair as alt
import numpy as np

from cutline.evaluation.curves import Stops, widest_gap
from cutline.evaluation.records import BinaryEvaluation
from cutline.messages import message, threshold_text
from cutline.present.charts import NotApplicable
from cutline.present.charts.palette import BLUE, INK, RED
from cutline.present.charts.scores import require_single, score_axis
from cutline.present.charts.style import (
    LINE,
    WIDTH,
    Chart,
    label,
    marks,
    numbered_key,
    pixels,
    series_colour,
    titled,
)
from cutline.present.charts.subject import Subject

_STOPS, _MOST_LABELS, _WIDEST_LABEL = 400, 20, 110


def rates(subject: Subject) -> Chart:
    """Each band's share of positives with its interval, beside its mean probability."""
    evaluation = subject.evaluation
    if not isinstance(evaluation, BinaryEvaluation) or not (bands := evaluation.bands):
        raise NotApplicable(message("{--bands}"))
    names = [label(band.name) for band in bands]
    step, key = -(-len(names) // _MOST_LABELS), []
    if max(map(pixels, names)) > _WIDEST_LABEL:
        numbers = [str(place + 1) for place in range(len(names))]
        names, key = numbers, numbered_key(names[::step], numbers[::step])
    widest = max(map(pixels, names))
    upright = (widest + 6) * len(names[::step]) <= WIDTH
    axis = alt.Axis(
        labelAngle=0 if upright else -90,
        values=names[::step],
        tickCount=_MOST_LABELS,
        minExtent=LINE if upright else widest + 6,
    )
    x = alt.X("x:O", title=label(message("band, riskiest first")), scale=alt.Scale(domain=names), axis=axis)
    y = alt.Y(
        "y:Q", title=label(message("share that is positive")), scale=alt.Scale(type="sqrt"), axis=alt.Axis(format="~%")
    )
    series = {label(message("observed")): [band.rate.value for band in bands]}
    if evaluation.settings.probabilities:
        series[label(message("mean probability"))] = [band.mean_score for band in bands]
    colour = series_colour(list(series), [BLUE, RED])
    ranges = marks(x=names, y=[band.rate.low for band in bands], top=[band.rate.high for band in bands])
    observed, *stated = (marks(x=names, y=values, series=[name] * len(names)) for name, values in series.items())
    layers = [
        ranges.mark_rule(color=BLUE, strokeWidth=1.5).encode(x=x, y=y, y2="top:Q"),
        observed.mark_circle(size=40, opacity=1).encode(x=x, y=y, color=colour),
        *(each.mark_point(shape="stroke", size=160, opacity=1).encode(x=x, y=y, color=colour) for each in stated),
    ]
    note = message("With {level:percent} intervals, on a square-root scale", level=evaluation.settings.confidence)
    return titled(layers, message("Rate by band"), note, *key)


def ks(subject: Subject) -> Chart:
    """The share of each class that a threshold flags, with the widest gap between the two."""
    require_single(subject)
    tally = subject.tally
    if not tally.positives or not tally.negatives:
        raise NotApplicable(message("both positive and negative rows"))
    widest = widest_gap(tally)
    stops = Stops.of(tally, _STOPS, including=[widest])
    cuts, place = np.array(stops.thresholds, np.float64), stops.place_of(widest)
    recall, fpr = stops.values("recall"), stops.values("fpr")
    names = [label(message("positives")), label(message("negatives"))]
    x = score_axis(subject, cuts)
    y = alt.Y("y:Q", title=label(message("share flagged")), scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    lines = marks(
        x=np.tile(cuts, 2),
        y=np.concatenate([recall, fpr]),
        step=np.tile(np.arange(len(cuts)), 2),
        series=[name for name in names for _ in cuts],
    ).mark_line(strokeWidth=2, strokeJoin="round")
    gap = marks(x=cuts[[place]], y=recall[[place]], top=fpr[[place]]).mark_rule(color=INK, strokeDash=[4, 3])
    note = message(
        "Dashed: the widest gap, {gap:.3f}, at {threshold}",
        gap=abs(recall[place] - fpr[place]),
        threshold=threshold_text(widest),
    )
    layers = [
        lines.encode(x=x, y=y, color=series_colour(names, [RED, BLUE]), order="step:Q"),
        gap.encode(x=x, y=y, y2="top:Q"),
    ]
    return titled(layers, message("KS chart"), note)

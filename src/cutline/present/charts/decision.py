"""The decision curve of one model or several, against flagging all rows and flagging none."""

import altair as alt
import numpy as np

from cutline.evaluation.decision_curve import decision_curve
from cutline.messages import message
from cutline.present.charts import NotApplicable
from cutline.present.charts.palette import BLUE, INK, PALETTE, QUIET
from cutline.present.charts.style import (
    Chart,
    label,
    marks,
    series_colour,
    series_name,
    titled,
)
from cutline.present.charts.subject import Subject
from cutline.request.values import share


def decision(subject: Subject, *, up_to: float = 1.0) -> Chart:
    """Net benefit at each threshold, as far as `up_to`."""
    up_to = share("up_to", up_to, up_to_one=True)
    views = subject.models or {message("the model"): subject}
    if not all(view.single for view in views.values()):
        raise NotApplicable(message("of= to name one class") if subject.compared is None else message("a binary task"))
    confidence = subject.evaluation.settings.confidence
    curves = {
        series_name(name): decision_curve(view.tally, confidence)
        for name, view in views.items()
        if view.evaluation.settings.probabilities and view.tally.positives
    }
    if not curves:
        raise NotApplicable(message("probabilities and some positive rows"))
    first = next(iter(curves.values()))
    thresholds = first["threshold"]
    # Far below 0 a curve says only that it does harm, and would flatten the part that decides.
    top = 1.1 * max(
        float(np.nanmax([curve[name] for name in ("net_benefit", "flag_all", "high")])) for curve in curves.values()
    )
    top = max(top, 1e-6)
    x = alt.X(
        "x:Q",
        title=label(message("threshold probability")),
        scale=alt.Scale(domain=[0, up_to], nice=False),
        axis=alt.Axis(format="~%", grid=False),
    )
    y = alt.Y(
        "y:Q",
        title=label(message("net benefit")),
        scale=alt.Scale(domain=[-top / 4, top], nice=False),
        axis=alt.Axis(format="~g"),
    )
    lines = [(name, curve["net_benefit"]) for name, curve in curves.items()]
    lines += [(label(message("flag all")), first["flag_all"]), (label(message("flag none")), 0 * thresholds)]
    colours = [PALETTE[place % len(PALETTE)] for place in range(len(curves))]
    colour = series_colour([name for name, _ in lines], [*colours, QUIET, INK])
    layers, note = [], message("A model helps where it is above both plain rules")
    if len(curves) == 1:
        band = marks(x=thresholds, y=first["low"], top=first["high"])
        layers.append(band.mark_area(color=BLUE, opacity=0.15, clip=True).encode(x=x, y=y, y2="top:Q"))
        note = message("Shaded: the {level:percent} interval at each threshold", level=confidence)
    for name, values in reversed(lines):
        line = marks(x=thresholds, y=values, series=[name] * len(thresholds))
        layers.append(line.mark_line(strokeWidth=2 if name in curves else 1, clip=True).encode(x=x, y=y, color=colour))
    return titled(layers, message("Decision curve"), note)

"""Charts along the score: its distribution, what each threshold gives, and its reliability."""

from typing import Any

import altair as alt
import numpy as np

from cutline.counts.arrays import Array
from cutline.evaluation.curves import CurveColumns, reliability_curve, score_histogram
from cutline.messages import InputError, joined, message, threshold_text
from cutline.metrics.catalogue import find
from cutline.present.charts import NotApplicable
from cutline.present.charts.notebook import Panels
from cutline.present.charts.palette import BLUE, GREEN, INK, MUTED, QUIET, RED
from cutline.present.charts.style import (
    HEIGHT,
    Chart,
    fitted,
    label,
    marks,
    series_colour,
    series_name,
    titled,
)
from cutline.present.charts.subject import BySaving, Subject
from cutline.present.charts.terms import capitalised

_MOST_STRETCHES = 40


def require_single(subject: Subject) -> None:
    if not subject.single:
        raise NotApplicable(message("of= to name one class or model"))


def score_axis(subject: Subject, ends: Any) -> Any:
    low, high = float(np.nanmin(ends)), float(np.nanmax(ends))
    if subject.tally.has_probabilities and subject.tally.scale.is_plain and high - low > 0.5:
        low, high = min(low, 0), max(high, 1)
    scale = alt.Scale(domain=[low, high], nice=False, zero=False)
    axis = alt.Axis(format=",~f" if 1e-3 < max(-low, high) < 1e9 else "~g", grid=False)
    if isinstance(subject, BySaving) and max(-low, high) > 100:
        # A few large amounts would squeeze the stretch where the choice lies.
        decades = 10.0 ** np.arange(1, 16)
        scale.type, axis.values = "symlog", [tick for tick in (*-decades[::-1], 0, *decades) if low <= tick <= high]
        axis.format, axis.labelOverlap = ",.0f", True
    return alt.X("x:Q", title=fitted(subject.score_name), scale=scale, axis=axis)


def _cut_layers(subject: Subject, x: Any) -> list[Chart]:
    return [
        marks(x=[cut]).mark_rule(color=INK, strokeDash=[4, 3]).encode(x=x) for cut in subject.cuts if cut is not None
    ]


def _cut_note(subject: Subject) -> list[str]:
    return [
        message("Dashed: threshold {threshold}", threshold=threshold_text(cut))
        for cut in subject.cuts
        if cut is not None
    ]


def scores(subject: Subject) -> Chart:
    """A histogram of the scores for each side, mirrored."""
    names, colours = [label(message("positive")), label(message("negative"))], [RED, BLUE]
    if subject.evaluation.task == "multiclass" and not subject.single:
        names, colours = [label(message("top class right")), label(message("top class wrong"))], [BLUE, RED]
    if subject.comparison is not None:
        require_single(subject)
    bins = score_histogram(subject.tally)
    x = score_axis(subject, [*bins["from"], *bins["to"], *(cut for cut in subject.cuts if cut is not None)])
    colour, layers = series_colour(names, colours), []
    # Mirrored, and each as a share of its own class, so that a rare class is neither hidden nor dwarfed.
    for name, weights, sign in zip(names, (bins["positives"], bins["negatives"]), (1, -1), strict=True):
        shares = np.divide(sign * weights, weights.sum(), out=np.full(len(weights), np.nan), where=weights > 0)
        bars = marks(x=bins["from"], to=bins["to"], y=shares, series=[name] * len(shares))
        y = alt.Y(
            "y:Q", title=label(message("share of the class")), axis=alt.Axis(labelExpr="format(abs(datum.value), '~%')")
        )
        layers.append(bars.mark_rect(minBandSize=0).encode(x=x, x2="to:Q", y=y, y2=alt.datum(0), color=colour))
    note = (
        joined([message("Mirrored"), *_cut_note(subject)], ". ")
        if subject.cuts
        else message("Mirrored, each as a share of its own rows")
    )
    return titled([*layers, *_cut_layers(subject, x)], message("Scores by class"), note)


def _against_threshold(subject: Subject, names: list[str], title: str, y: Any) -> Chart:
    if not subject.tally.positives or not subject.tally.negatives:
        raise NotApplicable(message("both positive and negative rows"))
    cuts: Array = np.array([np.nan if cut is None else cut for cut in subject.stops.thresholds], np.float64)
    x = score_axis(subject, cuts)
    layers, notes = [], _cut_note(subject)
    # Near a bound on precision the region frays into slivers, too thin to see.
    widest = sorted(subject.allowed, key=lambda starts: starts[0] - starts[1])[:_MOST_STRETCHES]
    if allowed := [list(map(subject.stops.threshold_from, starts)) for starts in widest]:
        left, right = np.array(allowed, np.float64).T
        layers.append(marks(x=left, to=right).mark_rect(color=GREEN, opacity=0.1).encode(x=x, x2="to:Q"))
        notes.append(message("Shaded: allowed"))
    terms = [series_name(subject.term(name)) for name in names]
    lines = marks(
        "track",
        x=np.tile(cuts, len(names)),
        y=np.concatenate([subject.values(name) for name in names]),
        step=np.tile(np.arange(len(cuts)), len(names)),
        series=[term for term in terms for _ in cuts],
    ).mark_line(strokeWidth=2, strokeJoin="round", clip=names == ["cost"])
    layers += [*_cut_layers(subject, x), lines.encode(x=x, y=y, color=series_colour(terms), order="step:Q")]
    rule = message("Flag when score {operator} threshold", operator=subject.tally.scale.operator)
    return titled(layers, title, joined(notes, ". ") or rule)


def rates(subject: Subject) -> Chart:
    """The metrics that run from 0 to 1, the goal's among them."""
    require_single(subject)
    asked = [name for name in subject.goal_metrics if find(name).range == (0, 1) and not find(name).total]
    names = list(dict.fromkeys(["precision", "recall", *(asked or ["f1"])]))[:6]
    y = alt.Y("y:Q", title=label(message("value")), scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    return _against_threshold(subject, names, message("Metrics by threshold"), y)


def one_metric(subject: Subject, metric: str) -> Chart:
    """One decision metric against the threshold."""
    require_single(subject)
    name = find(metric).name
    if find(name).needs != "decisions" or find(name).average:
        raise InputError(message("{name} does not change with the threshold.", name=name))
    if find(name).needs_threshold:
        raise InputError(message('{name} against the threshold is the chart "decision".', name=name))
    if find(name).needs_costs and not subject.priced:
        raise NotApplicable(message("costs"))
    if find(name).needs_values and subject.tally.sample.amounts is None:
        raise NotApplicable(message("{--value}"))
    values, scale, term = subject.values(name), alt.Scale(), subject.term(name, metric)
    if find(name).needs_costs:
        # Flagging everything can cost so much that it would flatten the valley where the choice lies.
        marked = [values[subject.stops.place_of(cut)] for cut in subject.cuts]
        top = min(values.max(), max(1.5 * max([min(values[0], values[-1]), *marked]), 4 * values[:-1].min()))
        scale = alt.Scale(domain=[0, float(top or values.max() or 1)])
    y = alt.Y(
        "y:Q",
        title=fitted(term, HEIGHT),
        scale=scale,
        axis=alt.Axis(format="~s" if np.nanmax(values, initial=0) > 5000 else "~g"),
    )
    return _against_threshold(subject, [name], capitalised(label(message("{metric} by threshold", metric=term))), y)


def thresholds(subject: Subject, *, metric: str | None = None) -> Chart:
    """The rates against the threshold, with the cost below them where errors are priced; or one named metric."""
    if metric is not None:
        return one_metric(subject, metric)
    chart = rates(subject)
    if not subject.priced:
        return chart
    return Panels(vconcat=[chart, one_metric(subject, "cost")]).resolve_scale(color="independent")


def reliability(subject: Subject) -> Chart:
    """The observed share of positives against the stated probability."""
    views = {"": subject}
    if subject.comparison is not None:
        views = {series_name(name): view for name, view in subject.models.items()}
    curves = {
        name: reliability_curve(view.tally, settings.confidence, settings.seed)
        for name, view in views.items()
        if (settings := view.evaluation.settings).probabilities
        and view.tally.positives
        and view.tally.has_probabilities
    }
    top_class = subject.evaluation.task == "multiclass" and subject.place is None
    return reliability_chart(curves, subject.evaluation.settings.confidence, top_class=top_class)


def reliability_chart(curves: dict[str, CurveColumns], confidence: float, *, top_class: bool) -> Chart:
    """Reliability curves by name. One alone gets its band."""
    if not curves:
        raise NotApplicable(message("probabilities and some positive rows"))
    shares: dict[str, Any] = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format="%")}
    across, up = message("stated probability"), message("share that is positive")
    if top_class:
        across, up = message("probability of the top class"), message("share that is right")
    x, y = alt.X("x:Q", title=label(across), **shares), alt.Y("y:Q", title=label(up), **shares)
    layers, note = [], message("On the diagonal, probabilities are right")
    if len(curves) == 1:
        (only,) = curves.values()
        band = marks(x=only["probability"], y=only["band_low"], top=only["band_high"])
        layers.append(band.mark_area(color=MUTED, opacity=0.5).encode(x=x, y=y, y2="top:Q"))
        note = message("Right probabilities stay in the {level:percent} band", level=confidence)
    layers.append(marks(x=[0, 1], y=[0, 1]).mark_line(color=QUIET, strokeWidth=1, strokeDash=[3, 3]).encode(x=x, y=y))
    fits = marks(
        x=np.concatenate([curve["probability"] for curve in curves.values()]),
        y=np.concatenate([curve["observed"] for curve in curves.values()]),
        series=[name for name, curve in curves.items() for _ in curve["observed"]],
    )
    few = all(len(curve["observed"]) < 12 for curve in curves.values())
    layers.append(fits.mark_line(strokeWidth=2, point=few).encode(x=x, y=y, color=series_colour(list(curves))))
    return titled(layers, message("Reliability"), note)

"""The charts of a look for drift: the bands, the decisions, and each period or slice."""

import altair as alt
import numpy as np

from cutline.drifting.drift_record import DriftRecord, PsiBand, Shift
from cutline.messages import message
from cutline.present.charts import NotApplicable
from cutline.present.charts.dots import MOST_DOTS, Dot, dot_chart
from cutline.present.charts.named_rows import NamedRows
from cutline.present.charts.palette import BLUE, MUTED
from cutline.present.charts.style import (
    Chart,
    label,
    marks,
    series_colour,
)
from cutline.present.charts.subject import place_among
from cutline.present.figures import with_range
from cutline.present.views.drift import shown_slices, worst_rates
from cutline.uncertainty.estimate import Estimate

_BAR = 8
_RATIO = message("new share over the reference's")


def bands_chart(bands: list[PsiBand], names: list[str], title: str, psi: Estimate) -> Chart:
    """A pair of bars for each band."""
    sides, rows = [label(message("reference")), label(message("new"))], NamedRows(names)
    tops = np.concatenate([rows.middles - _BAR, rows.middles])
    bars = marks(
        row=tops,
        foot=tops + _BAR,
        share=[band.reference for band in bands] + [band.new for band in bands],
        series=[side for side in sides for _ in bands],
    ).mark_rect()
    x = alt.X("share:Q", title=None, axis=alt.Axis(format="%", tickCount=4))
    bars = bars.encode(x=x, x2=alt.datum(0), y=rows.y, y2="foot:Q", color=series_colour(sides, (MUTED, BLUE)))
    return rows.chart([bars], title, message("PSI {psi}", psi=with_range(psi)))


def _note(record: DriftRecord, guide: str) -> str:
    return message("{level:percent} intervals. Dashed: {guide}", level=record.watch.confidence, guide=guide)


def decisions_chart(record: DriftRecord) -> Chart:
    """How each label's or outcome's share has moved."""
    dots = [Dot(rate.decision, rate.ratio, rate.status) for rate in worst_rates(record.whole) if rate.decision]
    if not dots:
        raise NotApplicable(message("several decisions"))
    return dot_chart(dots, message("Share of each decision"), _note(record, message("no change")), _RATIO, 1)


def _slices(record: DriftRecord, by: str | None) -> tuple[str, dict[str, Shift]]:
    if not (columns := list(record.slices)):
        raise NotApplicable(message("{--by}"))
    column = columns[0 if by is None else place_among(columns, by, message("slicing columns"))]
    return column, shown_slices(record.slices[column], MOST_DOTS)


def psi_chart(record: DriftRecord, of: str | None, *, by: str | None = None) -> Chart:
    """The PSI of each period or slice: of the label `of`, or else the largest."""
    column, shifts = _slices(record, by)
    dots = []
    for name, shift in shifts.items():
        score = shift.leading_score if of is None else next(score for score in shift.scores if score.label == of)
        dots.append(Dot(name, score.psi, score.status))
    title, note = message("PSI by {column}", column=column), _note(record, message("the margin"))
    return dot_chart(dots, title, note, message("PSI"), record.watch.margin)


def flag_rate_chart(record: DriftRecord, *, by: str | None = None) -> Chart:
    """The flag rate of each period or slice, over the reference's."""
    column, shifts = _slices(record, by)
    dots = [Dot(name, rate.ratio, rate.status) for name, shift in shifts.items() if (rate := shift.flag_rate)]
    if not dots:
        raise NotApplicable(message("one score and its threshold"))
    title = message("Flag rate by {column}", column=column)
    return dot_chart(dots, title, _note(record, message("no change")), _RATIO, 1)

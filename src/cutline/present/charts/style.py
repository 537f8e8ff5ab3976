"""The look that all charts share, and the way that numbers and names get into one."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import altair as alt
import numpy as np

from cutline.messages import PYTHON, Voice, joined, worded
from cutline.present.charts.lettering import ems, is_wide, wrapped
from cutline.present.charts.notebook import Layers
from cutline.present.charts.palette import FAINT, INK, PALETTE, QUIET
from cutline.present.terminal import printable

Chart = Any

# Narrow enough for a phone at full size. A wider screen sets several side by side.
WIDTH, HEIGHT = 290, 200
# With the labels of its axis.
FULL_WIDTH = 330
FONTS, FONT_SIZE, LINE = "Arial, Liberation Sans, sans-serif", 11, 13
DASHES = ([1, 0], [6, 2], [2, 2], [8, 2, 2, 2], [4, 4])
_SYMBOL = 28
JOINER = "\u2060"
_VOICE = ContextVar("voice", default=PYTHON)

_CONFIG = {
    "font": FONTS,
    "aria": False,
    "lineBreak": "\n",
    "padding": {"top": 7, "right": 4, "bottom": 5, "left": 5},
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "tickCount": 5,
        "gridColor": FAINT,
        "labelColor": QUIET,
        "labelFontSize": 11,
        "labelLimit": 0,
        "labelPadding": 6,
        "labelSeparation": 6,
        "titleColor": QUIET,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 6,
    },
    "legend": {
        "orient": "bottom",
        "labelColor": INK,
        "labelFontSize": 11,
        "labelLimit": 0,
        "offset": 8,
        "rowPadding": 3,
        "symbolStrokeWidth": 2,
    },
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 13,
        "offset": 10,
        "subtitleColor": QUIET,
        "subtitleFontSize": 11,
        "subtitlePadding": 4,
    },
    "text": {"fontSize": FONT_SIZE, "lineHeight": LINE, "color": INK},
}


@contextmanager
def labels_in(voice: Voice) -> Iterator[None]:
    """Sets how `label` words messages. Altair keeps plain text, so they cannot wait until a chart is finished."""
    token = _VOICE.set(voice)
    try:
        yield
    finally:
        _VOICE.reset(token)


def label(text: str) -> str:
    """A message or a user's text as it may stand in a chart.

    Altair writes a chart into a notebook's script element unescaped, so an invisible joiner breaks up closing tags.
    """
    return re.sub(r"<(?=[/!])|<(?=script)", f"<{JOINER}", printable(worded(text, _VOICE.get())), flags=re.IGNORECASE)


def without_joiners(svg: str) -> str:
    """Takes out of a drawing the invisible joiners that `label` put in."""
    return svg.replace(f"&lt;{JOINER}", "&lt;")


def pixels(text: str) -> float:
    """How wide a label is."""
    return FONT_SIZE * ems(text)


def fitted(text: str, width: float = WIDTH) -> str:
    """A label on as many lines as it needs to stay within so many pixels. It is never cut short."""
    return wrapped(label(text), width / FONT_SIZE)


def series_name(text: str) -> str:
    """A label as it may stand in a legend."""
    return fitted(text, WIDTH - _SYMBOL)


def room(*, left: float = 0, top: float = 0) -> Chart:
    """An invisible layer that keeps a margin free for labels, whatever fonts the drawing machine has."""
    return marks(at=[0]).mark_point(size=1, opacity=0).encode(x=alt.value(-left), y=alt.value(-top))


def marks(name: str | None = None, **columns: Any) -> Chart:
    """A layer over these columns. Rows with an undefined number are left out."""
    lists = [np.ravel(column).tolist() if isinstance(column, np.ndarray) else column for column in columns.values()]
    rows = [
        dict(zip(columns, row, strict=True))
        for row in zip(*lists, strict=True)
        if all(isinstance(cell, str) or math.isfinite(cell) for cell in row)
    ]
    # As text, since Altair copies a list cell by cell each time that it combines or converts a chart.
    return alt.Chart({"values": json.dumps(rows), "format": {"type": "json"}}, name=name or alt.Undefined)


def legend_of(names: Sequence[str], width: float = WIDTH, **settings: Any) -> Any:
    """A legend in as many columns as fit under the plot."""
    # With no font for a wide letter, the drawing takes it for three quarters of its width.
    slack = FONT_SIZE / 4 * max(sum(map(is_wide, name)) for name in names)
    columns = min(3, max(1, int(width // (max(map(pixels, names)) + slack + _SYMBOL))))
    return alt.Legend(values=list(names), columns=columns, columnPadding=10 + slack, symbolOpacity=1, **settings)


def series_colour(names: Sequence[str], colours: Sequence[str] = PALETTE, *, always_named: bool = False) -> Any:
    """Colour by the column `series`. A lone series has a legend only where it is `always_named`."""
    scale = alt.Scale(domain=list(names), range=list(colours))
    legend = legend_of(names) if len(names) > 1 or always_named else None
    return alt.Color("series:N", scale=scale, title=None, legend=legend)


def numbered_key(names: Sequence[str], numbers: Sequence[str]) -> list[str]:
    """Lines that say which name each number stands for, where the names are too long for an axis."""
    return [joined(pair, " = ") for pair in zip(numbers, names, strict=True)]


def titled(layers: Sequence[Chart], title: str, *notes: str, width: float = WIDTH, height: float = HEIGHT) -> Chart:
    """The layers as one chart, under a title and a line for each note."""
    subtitle = "\n".join(fitted(note, FULL_WIDTH) for note in notes if note)
    # The title's letters are larger, and bold.
    heading = alt.Title(fitted(title, FULL_WIDTH / 1.28), subtitle=subtitle or alt.Undefined)
    return Layers(layer=list(layers), title=heading, width=round(width), height=round(height))


def styled(chart: Chart) -> Chart:
    chart.config = _CONFIG
    return chart

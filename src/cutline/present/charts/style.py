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

from cutline.messages import PYTHON, Voice, worded
from cutline.present.terminal import printable

Chart = Any

# Narrow enough for a phone at full size. A wider screen sets several side by side.
WIDTH, HEIGHT = 290, 200
INK, QUIET, MUTED, FAINT = "#1b2430", "#5a6572", "#c3cad3", "#e9ecf0"
# From the palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, RED, GREEN = PALETTE[:3]
DASHES = ([1, 0], [6, 2], [2, 2], [8, 2, 2, 2], [4, 4])
JOINER = "\u2060"
_VOICE = ContextVar("voice", default=PYTHON)

_CONFIG = {
    "font": "Arial, Liberation Sans, sans-serif",
    "aria": False,
    "padding": 4,
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "tickCount": 5,
        "gridColor": FAINT,
        "labelColor": QUIET,
        "labelFontSize": 11,
        "labelPadding": 6,
        "labelSeparation": 6,
        "titleColor": QUIET,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titleLimit": WIDTH,
        "titlePadding": 6,
    },
    "legend": {"orient": "bottom", "labelColor": INK, "labelFontSize": 11, "offset": 8, "symbolStrokeWidth": 2},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 13,
        "limit": WIDTH + 50,
        "offset": 10,
        "subtitleColor": QUIET,
        "subtitleFontSize": 11,
        "subtitlePadding": 4,
    },
    "text": {"fontSize": 11, "color": INK},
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


def series_colour(names: Sequence[str], colours: Sequence[str] = PALETTE) -> Any:
    """Colour by the column `series`, with a legend that fits under the plot."""
    longest = max(map(len, names))
    columns = 1 + (longest <= 20) + (longest <= 11)
    legend = alt.Legend(columns=columns, labelLimit=WIDTH // columns, symbolOpacity=1)
    scale = alt.Scale(domain=list(names), range=list(colours))
    return alt.Color("series:N", scale=scale, title=None, legend=legend if len(names) > 1 else None)


def titled(layers: Sequence[Chart], title: str, note: str = "", *, width: int = WIDTH, height: int = HEIGHT) -> Chart:
    heading = alt.Title(label(title), subtitle=label(note) if note else alt.Undefined)
    return alt.layer(*layers, title=heading, width=width, height=height)


def styled(chart: Chart) -> Chart:
    chart.config = _CONFIG
    return chart

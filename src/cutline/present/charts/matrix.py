"""The confusion matrix, shaded by each cell's share of its true class."""

import altair as alt
import numpy as np

from cutline.counts.arrays import Array
from cutline.evaluation.basis import opening_basis
from cutline.evaluation.curves import shown_matrix
from cutline.messages import amount, message
from cutline.present.charts import NotApplicable
from cutline.present.charts.lettering import is_wide
from cutline.present.charts.palette import BLUE, INK, QUIET, RED
from cutline.present.charts.style import (
    FONT_SIZE,
    FULL_WIDTH,
    LINE,
    Chart,
    fitted,
    label,
    marks,
    numbered_key,
    pixels,
    room,
    titled,
)
from cutline.present.charts.subject import Subject

_MOST_CLASSES = 14
_WIDEST_NAME, _MOST_LINES = 100, 3
# The size of the figures in a cell that is wider than so many pixels.
_FONT_SIZES = ((80, 14), (24, 10), (0, 9))


def _cell_text(count: float, share: float, cell_width: float) -> str:
    """The count where it fits, else the share."""
    if not count:
        return amount(count) if cell_width > 60 else ""
    text = "?" if np.isnan(count) else amount(count)
    if 5.5 * len(text) <= cell_width:
        return text
    return f"{share:.0%}" if share >= 0.005 else ""


def _grid(dense: Array, totals: Array, down: list[str], across: list[str], note: str) -> Chart:
    size, key = len(down), []
    down, across = list(map(label, down)), list(map(label, across))
    if max(map(pixels, down)) > _WIDEST_NAME:
        numbers = [str(place + 1) for place in range(size)]
        down, across, key = numbers, numbers, numbered_key(down, numbers)
    margin = max(map(pixels, down)) + 6
    width = FULL_WIDTH - margin
    # Chinese reads better on a few lines than on its side.
    if max(map(pixels, across)) <= _MOST_LINES * (width / size - FONT_SIZE - 4):
        across = [fitted(name, width / size - 4) if all(map(is_wide, name)) else name for name in across]
    widest_across = max(map(pixels, across))
    rows, columns = np.indices(dense.shape).reshape(2, -1)
    shares = np.nan_to_num(dense / np.where(totals > 0, totals, 1)[:, None]).ravel()
    cell_width = width / size
    texts = [_cell_text(count, share, cell_width) for count, share in zip(dense.ravel(), shares, strict=True)]
    if cell_width < 30 and any("%" in text for text in texts):
        # Counts and bare percentages side by side could not be told apart.
        texts = [f"{100 * share:.0f}" if share >= 0.005 else "" for share in shares]
        note = message("{note}. Cells in %", note=note)
    places = list(range(size))
    x, y = (
        channel(f"{field}:O", axis=None, scale=alt.Scale(domain=places, padding=0.04))
        for channel, field in ((alt.X, "column"), (alt.Y, "row"))
    )
    # The root keeps a small share of errors visible beside a strong diagonal.
    shade = 0.04 + 0.56 * np.sqrt(shares)
    fills = np.select([rows == columns, shares != 0], [BLUE, RED], QUIET)
    cells = marks(row=rows, column=columns, shade=shade, fill=fills, text=texts)
    slanted = widest_across + 4 > cell_width
    heights = [8 + LINE * name.count("\n") * (not slanted) for name in across]
    top = marks(column=places, text=across, y=np.negative(heights)).mark_text(
        angle=270 if slanted else 0, align="left" if slanted else "center"
    )
    side = marks(row=places, text=down).mark_text(align="right", dx=-6)
    layers = [
        cells.mark_rect(cornerRadius=2).encode(
            x=x, y=y, fill=alt.Fill("fill:N", scale=None), opacity=alt.Opacity("shade:Q", scale=None)
        ),
        cells.mark_text(color=INK, fontSize=next(size for least, size in _FONT_SIZES if cell_width > least)).encode(
            x=x, y=y, text="text:N"
        ),
        top.encode(x=x, y=alt.value(alt.expr("datum.y")), text="text:N"),
        side.encode(x=alt.value(0), y=y, text="text:N"),
        room(left=margin, top=8 + widest_across if slanted else 0),
    ]
    return titled(layers, message("Confusion matrix"), note, *key, width=width, height=min(width, 56 * size))


def confusion(subject: Subject) -> Chart:
    """The matrix of several classes, or the four counts of a binary task or of one class."""
    evaluation, by_class = subject.evaluation, subject.by_class
    if subject.comparison is not None:
        raise NotApplicable(message("of= to name one model"))
    if by_class is not None and by_class.matrix is not None and subject.place is None:
        table = by_class.classes
        places, dense = shown_matrix(table, by_class.matrix, _MOST_CLASSES)
        names = [table.names[place] for place in places.tolist()]
        note = message("True class down, predicted across")
        if len(names) < len(table.names):
            note = message(
                "The {shown} most confused of {count:,}. True class down", shown=len(names), count=len(table.names)
            )
        return _grid(dense, table.rows[places], names, names, note)
    counts = evaluation.confusion
    if by_class is not None and by_class.classes.counts is not None and subject.place is not None:
        counts = by_class.classes.counts.pick(subject.place)
    if counts is None:
        raise NotApplicable(message("of= to name one label") if evaluation.settings.decides else message("a threshold"))
    dense = np.array([[counts.tp, counts.fn], [counts.fp, counts.tn]], np.float64)
    shading = opening_basis(evaluation.cells, message("Shaded by share of the true class"))
    return _grid(
        dense,
        dense.sum(axis=1),
        [message("positive"), message("negative")],
        [message("flagged"), message("not flagged")],
        shading,
    )

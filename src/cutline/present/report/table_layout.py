"""How much room a table needs, from which the style sheet picks a layout that shows every figure.

A table with too little room puts each row's name and remark on a line of their own, above its figures. With less
still, the figures wrap, and each carries its column's heading.
"""

import re
from math import ceil
from typing import NamedTuple

from cutline.messages import Voice, worded
from cutline.present.charts.lettering import ems, is_wide
from cutline.present.outline import Grid
from cutline.present.terminal import printable

# In ems. A word that is longer than the first may break anywhere.
_LONGEST_WORD, _NAME, _SQUEEZED_NAME, _GAP = 11.5, 10, 7, 0.75
# The widest of the usual system fonts, against Arial.
_WIDE_FONT = 1.15
_ON_ANY_SCREEN, _ON_A_PHONE, _BESIDE_A_CHART = 20, 25, 46
_MOST_ROWS_ON_ONE_SHEET = 25
_ASIDE, _ASIDE_SIZE = re.compile(r"(?<=\d)(?= ?[(（])"), 0.85


class Cell(NamedTuple):
    """A cell's text, and the classes that style it."""

    text: str
    classes: str
    aside: str = ""
    """What follows a figure in brackets, which can stand below it."""


class _Column(NamedTuple):
    align: str
    header: str
    texts: list[str]


class TableLayout(NamedTuple):
    """A grid as a page sets it. Widths are in ems."""

    headers: list[Cell]
    rows: list[list[Cell]]
    labels: list[str]
    """What a column's cells are called where they no longer stand under its heading; nothing where they always do."""
    width: int
    """With each row on one line."""
    stacked_width: int
    """With names and remarks on lines of their own."""
    stacked_columns: int
    classes: str


def _ems(text: str) -> float:
    """A text's width in the widest of the usual fonts. Chinese is as wide in any."""
    return _WIDE_FONT * ems(text) - (_WIDE_FONT - 1) * sum(map(is_wide, text))


def _longest_word(text: str) -> float:
    return max(map(_ems, text.split()), default=0)


def _cell(text: str, align: str) -> Cell:
    if _longest_word(text) > _LONGEST_WORD:
        return Cell(text, f"cl-{align} cl-long")
    figure, *aside = _ASIDE.split(text, 1) if align == "r" else [text]
    return Cell(figure, f"cl-{align}", *aside)


def _with_gaps(widths: list[float]) -> int:
    return ceil(sum(widths) + _GAP * (len(widths) - 1))


def _header_width(header: str, if_long: float) -> float:
    """A heading wraps between its words, and is bold."""
    return 1.08 * longest if (longest := _longest_word(header)) <= _LONGEST_WORD else if_long


def _width(column: _Column) -> float:
    """Figures stay on one line, and names and remarks wrap."""
    texts = set(column.texts)
    widest = max(map(_ems, texts), default=0)
    if column.align != "r":
        widest = max(min(widest, _NAME), min(max(map(_longest_word, texts), default=0), _LONGEST_WORD))
    return max(widest, _header_width(column.header, _LONGEST_WORD))


def _stacked_width(column: _Column) -> float:
    """The width of a column of figures, each above its aside."""
    cells = [_cell(text, column.align) for text in set(column.texts)]
    widest = max((max(_ems(cell.text), _ASIDE_SIZE * _ems(cell.aside)) for cell in cells), default=0)
    return max(widest, _header_width(column.header, _SQUEEZED_NAME))


def _label(column: _Column, place: int) -> str:
    """A long heading of figures is given once, and a number stands for it in each row."""
    return f"[{place}]" if column.align == "r" and _longest_word(column.header) > _LONGEST_WORD else column.header


def table_layout(grid: Grid, voice: Voice) -> TableLayout:
    """The layout of a grid, without the columns that are empty."""
    lines = [[printable(worded(text, voice)) for text in line] for line in (grid.headers, *grid.rows)]
    columns = [_Column(align, header, texts) for align, header, *texts in zip(grid.align, *lines, strict=True)]
    columns = [column for column in columns if column.header or any(column.texts)]
    cells = ([_cell(text, column.align) for text in (column.header, *column.texts)] for column in columns)
    headers, *rows = map(list, zip(*cells, strict=True))
    width = _with_gaps(list(map(_width, columns)))
    stacked = [_stacked_width(column) for column in columns if column.align == "r"]
    names = [column for column in columns if column.align == "l"]
    narrow_names = names == columns[:1] and _with_gaps([_width(columns[0]), *stacked]) <= _ON_A_PHONE
    if narrow_names:
        stacked.append(_width(columns[0]))
    stacked_width = _with_gaps(stacked) if _with_gaps(stacked) > _ON_ANY_SCREEN else 1
    labels = [
        _label(column, place) if (column.align == "r" and stacked_width > 1) or (column.align == "l" and place) else ""
        for place, column in enumerate(columns)
    ]
    traits = {
        "cl-short": len(rows) <= _MOST_ROWS_ON_ONE_SHEET,
        "cl-wide": width > _BESIDE_A_CHART,
        "cl-narrow-names": narrow_names,
    }
    classes = " ".join(name for name, applies in traits.items() if applies)
    return TableLayout(headers, rows, labels, width, stacked_width, max(len(stacked), 1), classes)

"""How much room a table needs, from which the style sheet picks a layout that shows every figure.

A table with too little room puts each row's name and remark on a line of their own, above its figures. With less
still, the figures wrap, and each carries its column's heading.
"""

from math import ceil
from typing import NamedTuple

from cutline.messages import Voice, reworded
from cutline.present.charts.lettering import ems
from cutline.present.outline import Grid
from cutline.present.terminal import printable

# In ems. A word that is longer than the first may break anywhere.
_LONGEST_WORD, _NAME, _GAP = 10, 9, 1
# The widest of the usual system fonts, against Arial.
_WIDE_FONT = 1.15
_ON_ANY_PHONE, _BESIDE_A_CHART = 20, 46
_MOST_ROWS_ON_ONE_SHEET = 25


class Cell(NamedTuple):
    text: str
    classes: str


class TableLayout(NamedTuple):
    """A grid as a page sets it. Widths are in ems."""

    headers: list[Cell]
    rows: list[list[Cell]]
    width: int
    """With each row on one line."""
    figures_width: int
    """With only a row's figures on one line."""
    figure_count: int

    @property
    def may_wrap(self) -> bool:
        return self.figures_width > _ON_ANY_PHONE

    @property
    def fits_beside_a_chart(self) -> bool:
        return self.width <= _BESIDE_A_CHART

    @property
    def fits_one_sheet(self) -> bool:
        return len(self.rows) <= _MOST_ROWS_ON_ONE_SHEET


def _longest_word(text: str) -> float:
    return max(map(ems, text.split()), default=0)


def _column_width(header: str, texts: list[str], align: str) -> float:
    """Figures stay on one line, and names and remarks wrap. Headings are bold."""
    least = min(1.08 * _longest_word(header), _LONGEST_WORD)
    distinct = set(texts)
    widest = max(map(ems, distinct), default=0)
    if align != "r":
        widest = max(min(widest, _NAME), min(max(map(_longest_word, distinct), default=0), _LONGEST_WORD))
    return _WIDE_FONT * max(least, widest) + _GAP


def _cell(text: str, align: str) -> Cell:
    return Cell(text, f"cl-{align} cl-long" if len(text) > 9 and _longest_word(text) > _LONGEST_WORD else f"cl-{align}")


def table_layout(grid: Grid, voice: Voice) -> TableLayout:
    """The layout of a grid, without the columns that are empty."""
    grid = reworded(grid, voice)
    lines = [list(map(printable, line)) for line in (grid.headers, *grid.rows)]
    columns = [(align, *texts) for align, *texts in zip(grid.align, *lines, strict=True) if any(texts)]
    widths = [(align, _column_width(header, texts, align)) for align, header, *texts in columns]
    figures = [width for align, width in widths if align == "r"]
    headers, *rows = map(list, zip(*([_cell(text, align) for text in texts] for align, *texts in columns), strict=True))
    width = ceil(sum(width for _, width in widths) - _GAP)
    return TableLayout(headers, rows, width, ceil(sum(figures) - _GAP), len(figures))

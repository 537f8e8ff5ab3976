"""The frame of a chart that has a row for each name."""

from collections.abc import Sequence

import altair as alt
import numpy as np

from cutline.present.charts.style import FULL_WIDTH, LINE, Chart, fitted, marks, pixels, room, titled

_ROW, _GAP, _WIDEST_BESIDE = 22, 8, 140


class NamedRows:
    """Rows that are placed by number, so that no name can merge with another or change the order.

    Short names stand beside their rows, and long ones whole above them, so all charts are about as wide.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names = [fitted(name, FULL_WIDTH) for name in names]
        widest = max(map(pixels, self._names))
        self._above = widest > _WIDEST_BESIDE or any("\n" in name for name in self._names)
        self._margin = 0 if self._above else widest + _GAP
        self.width = FULL_WIDTH - self._margin
        self._name_heights = np.array([LINE * (name.count("\n") + 1) if self._above else 0 for name in self._names])
        feet = np.cumsum(self._name_heights + _ROW)
        self._height = int(max(feet[-1], 2 * _ROW))
        self.middles = feet - _ROW / 2
        """How many pixels down each row's marks lie: the values for the column `row`."""
        self.y = alt.Y("row:Q", axis=None, scale=alt.Scale(domain=[self._height, 0], nice=False, zero=False))

    def chart(self, layers: Sequence[Chart], title: str, note: str) -> Chart:
        """The layers with the names, under a title."""
        names = marks(row=self.middles - self._name_heights, text=self._names)
        position = {"align": "left", "dy": -1} if self._above else {"align": "right", "dx": -_GAP}
        lettering = names.mark_text(**position).encode(x=alt.value(0), y=self.y, text="text:N")
        return titled([*layers, lettering, room(left=self._margin)], title, note, width=self.width, height=self._height)

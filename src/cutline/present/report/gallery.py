"""A page's charts, each as inline SVG."""

import re
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cutline.messages import Voice
from cutline.present.charts import Draw, NotApplicable, drawn
from cutline.present.charts.painter import Paint

_TAG = re.compile(r"<[^>]+>")
# Needless decimals, and Vega's descriptions, which are always in English. The figure around a chart has a label.
_UNWANTED = re.compile(r'(?<=\.\d\d)\d+| (?:role|aria-label|aria-roledescription)="[^"]*"')


class Figure(NamedTuple):
    """A chart on a page, whose drawing may still be under way."""

    drawing: Future[str]
    description: str
    number: int

    @property
    def svg(self) -> str:
        from cutline.present.charts.style import without_joiners

        # Each drawing numbers its clip paths anew, and a page has one space of ids.
        prefix = f"figure{self.number}-clip"

        def tidy(tag: re.Match[str]) -> str:
            return _UNWANTED.sub("", tag[0]).replace('id="clip', f'id="{prefix}').replace("(#clip", f"(#{prefix}")

        # Users' text stands only between the tags, where Vega has escaped it.
        return _TAG.sub(tidy, without_joiners(self.drawing.result()))


@dataclass
class Gallery:
    """Hands a page's charts to the painter, and numbers them."""

    paint: Paint
    voice: Voice
    _count: int = 0

    def figures(self, charts: list[Draw]) -> list[Figure]:
        """Those of the charts that this result has."""
        figures = []
        for draw in charts:
            self._count += 1
            with suppress(NotApplicable):
                chart = drawn(draw, self.voice)
                figures.append(
                    Figure(self.paint(chart.to_dict(validate=False)), chart.title.text.replace("\n", " "), self._count)
                )
        return figures

"""Which charts a page shows, each as inline SVG."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cutline.present.charts import dots, drawn, matrix, scores, tradeoffs, without_joiners
from cutline.present.charts.subject import NotApplicable, Subject
from cutline.present.report.painter import Paint

_TAG = re.compile(r"<[^>]+>")
_LONG_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")

Builder = Callable[..., Any]
_OF_SCORES: tuple[Builder, ...] = (scores.scores, scores.reliability)
_BESIDE: dict[str, tuple[Builder, ...]] = {
    "metrics": _OF_SCORES,
    "expected": (scores.scores,),
    "options": (scores.reliability,),
    "differences": (dots.differences,),
    "matrix": (matrix.confusion,),
    "classes": (dots.classes,),
    "thresholds": (scores.reliability,),
    "splits": (dots.hierarchy,),
}


class Figure(NamedTuple):
    drawing: Future[str]
    description: str
    number: int

    @property
    def svg(self) -> str:
        # Each drawing numbers its clip paths anew, and a page has one space of ids.
        own = f"figure{self.number}-clip"

        def tidy(tag: re.Match[str]) -> str:
            return _LONG_DECIMALS.sub("", tag[0]).replace('id="clip', f'id="{own}').replace("(#clip", f"(#{own}")

        # Users' text stands only between the tags, where Vega has escaped it.
        return _TAG.sub(tidy, without_joiners(self.drawing.result()))


@dataclass
class Gallery:
    subject: Subject
    paint: Paint
    _tried: list[Builder] = field(default_factory=list)

    def _draw(self, build: Builder, **choices: Any) -> list[Figure]:
        """The chart, or nothing where this result has no such chart."""
        self._tried.append(build)
        try:
            chart = drawn(build, self.subject, **choices)
        except NotApplicable:
            return []
        return [Figure(self.paint(chart.to_dict(validate=False)), chart.title.text, len(self._tried))]

    def tracking(self) -> list[Figure]:
        """The curves that follow the explorer."""
        figures = self._draw(tradeoffs.pr) + self._draw(tradeoffs.roc) + self._draw(scores.rates)
        if self.subject.priced:
            figures += self._draw(scores.one_metric, metric="cost")
        figures += self._draw(tradeoffs.roc, log=True)
        return figures + self._draw(tradeoffs.gain)

    def curves(self) -> list[Figure]:
        """Those of several models or classes."""
        figures = self._draw(tradeoffs.pr) + self._draw(tradeoffs.roc) + self._draw(tradeoffs.roc, log=True)
        return figures + self._draw(tradeoffs.gain) if self.subject.comparison else figures

    def unplaced(self) -> list[Figure]:
        """The charts of the scores that found no table to stand beside."""
        return [figure for build in _OF_SCORES if build not in self._tried for figure in self._draw(build)]

    def beside(self, key: str) -> list[Figure]:
        """What belongs next to the outline's section with this key."""
        kind, _, name = key.partition(":")
        if kind == "slices":
            return self._draw(dots.slices, by=name)
        return [figure for build in _BESIDE.get(kind, ()) if build not in self._tried for figure in self._draw(build)]

"""Which charts a page shows, each as inline SVG."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from cutline.present.charts import as_svg, dots, drawn, matrix, scores, tradeoffs
from cutline.present.charts.subject import NotApplicable, Subject

_TAG = re.compile(r"<[^>]+>")
_LONG_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")


class Figure(NamedTuple):
    svg: str
    description: str


@dataclass
class Gallery:
    subject: Subject
    _numbers: "count[int]" = field(default_factory=count)

    def _draw(self, build: Callable[..., Any], **choices: Any) -> list[Figure]:
        """The chart, or nothing where this result has no such chart."""
        try:
            chart = drawn(build, self.subject, **choices)
        except NotApplicable:
            return []
        # Each drawing numbers its clip paths anew, and a page has one space of ids.
        own = f"figure{next(self._numbers)}-clip"

        def tidy(tag: re.Match[str]) -> str:
            return _LONG_DECIMALS.sub("", tag[0]).replace('id="clip', f'id="{own}').replace("(#clip", f"(#{own}")

        # Users' text stands only between the tags, where Vega has escaped it.
        return [Figure(_TAG.sub(tidy, as_svg(chart)), chart.title.text)]

    def tracking(self) -> list[Figure]:
        """The curves that follow the explorer."""
        figures = self._draw(tradeoffs.pr) + self._draw(tradeoffs.roc) + self._draw(scores.rates)
        if self.subject.priced:
            figures += self._draw(scores.one_metric, metric="cost")
        figures += self._draw(tradeoffs.roc, log=True)
        return figures + self._draw(tradeoffs.gain)

    def curves(self) -> list[Figure]:
        figures = self._draw(tradeoffs.pr) + self._draw(tradeoffs.roc)
        return figures + (
            self._draw(tradeoffs.roc, log=True) + self._draw(tradeoffs.gain) if self.subject.comparison else []
        )

    def of_scores(self) -> list[Figure]:
        return self._draw(scores.scores) + self._draw(scores.reliability)

    def beside(self, key: str) -> list[Figure]:
        """What belongs next to the outline's section with this key."""
        kind, _, name = key.partition(":")
        comparison = self.subject.comparison
        if kind == "slices":
            return self._draw(dots.slices, by=name)
        if kind == "differences":
            return self._draw(dots.differences) if comparison and name == next(iter(comparison.differences)) else []
        builders = {
            "confusion": matrix.confusion,
            "matrix": matrix.confusion,
            "classes": dots.classes,
            "thresholds": dots.classes,
            "splits": dots.hierarchy,
        }
        return self._draw(builders[kind]) if kind in builders else []

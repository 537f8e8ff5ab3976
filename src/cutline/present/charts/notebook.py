"""Altair charts that a notebook shows without a network."""

from typing import Any

import altair as alt


class _ShownAsImage:
    """Altair's own display fetches its scripts from the network. An image needs none."""

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> dict[str, str]:
        from cutline.present.charts.export import as_svg

        return {"image/svg+xml": as_svg(self), "text/plain": repr(self)}


class Layers(_ShownAsImage, alt.LayerChart):
    """An Altair chart that a notebook shows offline."""


class Panels(_ShownAsImage, alt.VConcatChart):
    """Altair charts, one above the other, that a notebook shows offline."""

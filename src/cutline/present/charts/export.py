"""A chart as an SVG, PDF or PNG file."""

import re
from html import escape, unescape
from typing import Any

from cutline.messages import InputError, message
from cutline.present.charts.lettering import CHINESE_FONTS, is_wide
from cutline.present.charts.painter import painter
from cutline.present.charts.style import FONTS, without_joiners

_TEXT = re.compile(r"<text\b.*?</text>", re.DOTALL)
_IN_NO_FONT = "\U0010fffd"


def as_svg(chart: Any) -> str:
    with painter() as paint:
        drawing = without_joiners(paint(chart.to_dict(validate=False)).result())

    def in_its_font(text: re.Match[str]) -> str:
        # A converter takes the first font that it has and, for letters that this lacks, any other at all.
        return text[0].replace(FONTS, f"{CHINESE_FONTS}, {FONTS}") if any(map(is_wide, text[0])) else text[0]

    return _TEXT.sub(in_its_font, drawing)


def _letters_without_font(svg: str) -> str:
    """Those letters of a drawing that this machine draws as the box for a missing one."""
    import vl_convert

    def picture(letter: str) -> bytes:
        text = f'<text y="18" font-size="16" font-family="{FONTS}">{escape(letter)}</text>'
        return vl_convert.svg_to_png(f'<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24">{text}</svg>')

    box = picture(_IN_NO_FONT)
    letters = (letter for letter in dict.fromkeys(unescape(svg)) if letter.isalnum() and not letter.isascii())
    return "".join(letter for letter in letters if picture(letter) == box)


def rendered(chart: Any, suffix: str, dpi: float) -> bytes:
    """A chart as the content of an SVG, PDF or PNG file. Only the last has dots, and so a `dpi`."""
    if (kind := suffix.lower()) not in (".svg", ".pdf", ".png"):
        raise InputError(
            message(
                "a chart is saved as .pdf, .svg or .png, not as {kind}.",
                kind=suffix or message("a file with no suffix"),
            )
        )
    svg = as_svg(chart)
    if kind == ".svg":
        return svg.encode()
    if missing := _letters_without_font(svg):
        raise InputError(
            message(
                'no font on this machine has the letters "{letters}", so the {kind} file would show boxes. Install one '
                "that has them (for Chinese, Noto Sans CJK: `apt install fonts-noto-cjk`) and start Python again, or "
                "save the chart as .svg, which uses the reader's fonts.",
                letters=missing[:12],
                kind=kind,
            )
        )
    import vl_convert

    return vl_convert.svg_to_pdf(svg) if kind == ".pdf" else vl_convert.svg_to_png(svg, ppi=dpi)

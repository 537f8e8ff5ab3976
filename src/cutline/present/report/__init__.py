"""A result as one HTML page that works offline, or as a fragment for a notebook."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from cutline.messages import Voice, language, message, worded
from cutline.present.charts.lettering import CHINESE_FONTS
from cutline.present.charts.painter import painter
from cutline.present.charts.palette import IN_THE_DARK
from cutline.present.outline import Grid, Outline, Section
from cutline.present.report.gallery import Figure, Gallery
from cutline.present.report.table_layout import table_layout
from cutline.present.report.words import WORDS
from cutline.present.terminal import printable
from cutline.present.view import View
from cutline.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

_MOST_ROWS_IN_DETAIL = 1000
_LANGUAGE_TAGS = {"en": "en", "zh": "zh-CN"}


class Block(NamedTuple):
    """A section of a page, with the charts beside it."""

    section: Section
    figures: list[Figure]
    whole: Grid | None = None
    """The longer table that opens on request."""
    whole_title: str = ""
    of_whole: Sequence[str] = ()
    """The sentences that go with the longer table alone."""
    on_paper: str = ""
    """Says how much the shorter one leaves out, which is needed only where nothing opens."""


@cache
def _environment(voice: Voice) -> "Environment":
    """Jinja, set to put each message into words as it is written."""
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    def plain(value: Any) -> Any:
        return printable(worded(value, voice)) if isinstance(value, str) and not isinstance(value, Markup) else value

    loader = PackageLoader(__name__, "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, finalize=plain, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(
        words=WORDS, layout=partial(table_layout, voice=voice), in_the_dark=IN_THE_DARK, chinese_fonts=CHINESE_FONTS
    )
    return environment


def _block(section: Section, full: Section, figures: list[Figure]) -> Block:
    short, whole = section.grid, full.grid
    if short is None or whole is None or len(whole.rows) <= len(short.rows):
        return Block(section, figures)
    count, most = len(whole.rows), _MOST_ROWS_IN_DETAIL
    title = (
        message("Show the top {count}", count=count)
        if full.only_the_top
        else message("Show all {count:,}", count=count)
    )
    if count > most:
        title = message("Show the first {most:,} of {count:,} (the JSON has every one)", most=most, count=count)
    lines, of_whole = list(section.lines), [line for line in full.lines if line not in section.lines]
    on_paper = lines.pop() if lines and lines[-1] not in full.lines else ""
    longer = whole._replace(rows=whole.rows[:most])
    return Block(replace(section, lines=lines), figures, longer, title, of_whole, on_paper)


def _render(template: str, view: View[Any], outline: Outline, **parts: Any) -> str:
    summary = view.first_screen(outline)
    return (
        _environment(view.about.voice)
        .get_template(template)
        .render(kind=view.kind, summary=summary, outline=outline, **parts)
    )


def page(view: View[Any], title: str = "") -> str:
    """The whole report, with its charts inline."""
    with painter() as paint:
        gallery = Gallery(paint, view.about.voice)
        outline = view.outline()
        plan, at_length = view.page_plan(outline), view.showing(everything=True, longest_list=_MOST_ROWS_IN_DETAIL)
        whole = {part.key: part for part in at_length.outline().sections}
        blocks = [_block(part, whole.get(part.key, part), gallery.figures(charts)) for part, charts in plan.sections]
        facts = [*view.facts(), (message("Version"), f"cutline {__version__}")]
        parts = {"blocks": blocks, "lead": plan.lead, "explorer": plan.explorer, "curves": gallery.figures(plan.curves)}
        return _render(
            "page.html",
            view,
            outline,
            title=title,
            language=_LANGUAGE_TAGS[language()],
            facts=facts,
            command=view.about.command,
            **parts,
        )


def fragment(view: View[Any]) -> str:
    """The first screen and the tables. Charts would make each cell wait, so they are left to `plot`."""
    return _render("fragment.html", view, view.outline())

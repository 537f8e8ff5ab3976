"""A result as one HTML page that works offline, or as a fragment for a notebook."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cutline.checking.check_record import CheckRecord
from cutline.choosing.choice_record import ChoiceRecord
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.messages import Message, amount, percent
from cutline.present.charts.subject import Record, Subject
from cutline.present.comparison_text import thresholds_text
from cutline.present.evaluation_text import level, rule_text
from cutline.present.outline import About, Grid, Outline, Section
from cutline.present.outlines import outline_of
from cutline.present.report.explorer import explorer_of
from cutline.present.report.first_screen import summary_of
from cutline.present.report.painter import Paint, painter
from cutline.present.terminal import printable
from cutline.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

_MOST_ROWS_IN_DETAIL = 1000
_TITLES = {"metrics": "Metrics", "requirements": "Requirements", "differences": "{name} against the baseline"}


class Block(NamedTuple):
    section: Section
    figures: list[Any]
    whole: Grid | None = None
    """The longer table that opens on request."""
    whole_title: str = ""


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    def plain(value: Any) -> Any:
        return printable(value) if type(value) in (str, Message) else value

    loader = PackageLoader(__name__, "templates")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, finalize=plain, trim_blocks=True, lstrip_blocks=True
    )


def _with_title(section: Section) -> Section:
    kind, _, name = section.key.partition(":")
    return replace(section, title=section.title or _TITLES.get(kind, "").format(name=name))


def _block(section: Section, full: Section, beside: Callable[[str], list[Any]]) -> Block:
    short, whole = section.grid, full.grid
    if short is None or whole is None or len(whole.rows) <= len(short.rows):
        return Block(_with_title(section), beside(section.key))
    count = len(whole.rows)
    title = f"Show all {count:,}" if section.key != "matrix" else f"Show the top {count}"
    if count > _MOST_ROWS_IN_DETAIL:
        title = f"Show the first {_MOST_ROWS_IN_DETAIL:,} of {count:,} (the JSON has every one)"
    shortened = whole._replace(rows=whole.rows[:_MOST_ROWS_IN_DETAIL])
    return Block(_with_title(replace(section, lines=full.lines)), beside(section.key), shortened, title)


def _facts(subject: Subject) -> dict[str, str]:
    """The foot of the page: what an engineer needs to ship or repeat the result."""
    record, about, own = subject.record, subject.about, subject.evaluation
    settings = own.settings
    if isinstance(record, ComparisonRecord):
        rule = " ".join(thresholds_text(record))
    elif isinstance(record, ChoiceRecord | CheckRecord):
        rule = record.policy.description
    else:
        rule = rule_text(own, about) if own.confusion is not None else ""
    options = [f"confidence {level(own)}", f"seed {settings.seed}"]
    if settings.costs:
        options.append(f"a false alarm costs {amount(settings.costs[0])} and a miss {amount(settings.costs[1])}")
    if settings.prevalence is not None:
        options.append(f"prevalence {percent(settings.prevalence)}")
    facts = {
        "Rule": rule,
        "Goal": ", ".join([record.goal.text, *(bound.text for bound in record.goal.requirements)])
        if isinstance(record, ChoiceRecord)
        else "",
        "Rows": "" if own.rows is None else f"{own.rows:,}",
        "Positive class": "" if own.positive is None else str(own.positive),
        "Settings": ", ".join(options),
        "Version": f"cutline {__version__}",
    }
    return {name: text for name, text in facts.items() if text}


def _render(template: str, record: Record, about: About, outline: Outline, **parts: Any) -> str:
    summary = summary_of(record, about, outline)
    return _environment().get_template(template).render(summary=summary, outline=outline, **parts)


def page(record: Record, about: About) -> str:
    with painter() as paint:
        return _page(record, about, paint)


def _page(record: Record, about: About, paint: Paint) -> str:
    from cutline.present.report.gallery import Gallery

    about = replace(about, everything=False)
    subject, outline = Subject(record, about), outline_of(record, about)
    gallery, explorer = Gallery(subject, paint), explorer_of(subject)
    whole = {section.key: section for section in outline_of(record, replace(about, everything=True)).sections}
    # An explorer that starts at the threshold in force already shows its counts.
    repeated = {"confusion"} if explorer and subject.cuts else set()
    blocks = [
        _block(section, whole.get(section.key, section), gallery.beside)
        for section in outline.sections
        if section.key not in repeated
    ]
    tracking = gallery.tracking() if explorer else []
    curves = ([] if explorer else gallery.curves()) + gallery.unplaced()
    if explorer:
        # What a choice or a check promises comes before the freedom to explore.
        lead = int(subject.evaluation is not record) + (isinstance(record, CheckRecord) and bool(record.tests))
    else:
        lead = sum(not block.section.key.startswith("slices:") for block in blocks)
    parts = {"blocks": blocks, "lead": lead, "explorer": explorer, "tracking": tracking, "curves": curves}
    return _render("page.html", record, about, outline, facts=_facts(subject), command=about.command, **parts)


def fragment(record: Record, about: About) -> str:
    """The first screen and the tables. Charts would make each cell wait, so they are left to `plot`."""
    outline = outline_of(record, about)
    return _render("fragment.html", record, about, outline, sections=list(map(_with_title, outline.sections)))

"""A result as headings, sentences and tables of plain text, which the terminal, Markdown and HTML each lay out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cutline.analysis.records import Finding


@dataclass(frozen=True)
class About:
    """How a result was asked for."""

    score: str = "score"
    """What to call the score in a rule."""
    command: str = ""
    """The shell command or Python call that reproduces it."""
    everything: bool = False
    """Show every metric, class and slice, not one screen's worth."""


class Grid(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    align: str
    """A letter for each column: l, r, or n for a quiet note on the left."""


@dataclass(frozen=True)
class Section:
    key: str
    """What it is, for a layout that wants to put a chart beside it."""
    title: str
    grid: Grid | None = None
    lines: list[str] = field(default_factory=list)
    """Sentences below the grid."""


@dataclass(frozen=True)
class Outline:
    headline: str
    context: list[str]
    findings: tuple[Finding, ...] | None
    """None where the result has no place for any."""
    sections: list[Section]
    notes: list[str] = field(default_factory=list)

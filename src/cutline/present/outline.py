"""A result as headings, sentences and tables of plain text, which the terminal, Markdown and HTML each lay out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cutline.evaluation.records import Finding
from cutline.messages import PYTHON, SHELL, Voice, reworded


@dataclass(frozen=True)
class About:
    """How a result was asked for."""

    score: str = "score"
    """What to call the score in a rule."""
    command: str = ""
    """The shell command or Python call that reproduces it."""
    everything: bool = False
    """Show every metric, class and slice, not one screen's worth."""

    @property
    def voice(self) -> Voice:
        """How the caller spells options."""
        return SHELL if self.command.startswith("cutline ") else PYTHON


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

    def in_voice(self, voice: Voice) -> "Outline":
        """The same outline with each message put into words for one kind of reader."""
        outline: Outline = reworded(self, voice)
        return outline

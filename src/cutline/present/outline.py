"""A result as headings, sentences and tables of plain text, which the terminal, Markdown and HTML each lay out."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from cutline.messages import PYTHON, SHELL, Voice, message, reworded

if TYPE_CHECKING:
    from cutline.evaluation.records import Finding

_FINDINGS_TITLE, _WITHOUT_FINDINGS = message("What stands out"), message("Nothing stands out.")


typed_metrics: ContextVar[tuple[str, ...]] = ContextVar("typed_metrics", default=())


@dataclass(frozen=True)
class About:
    """How a result was asked for."""

    score: str = "score"
    """What to call the score in a rule."""
    command: str = ""
    """The shell command or Python call that reproduces it."""
    typed_metrics: tuple[str, ...] = field(default_factory=typed_metrics.get, kw_only=True)
    """The options that name metrics, as they were typed, so that a chart can use the same words."""
    everything: bool = False
    """Show every metric, class and slice, not one screen's worth."""
    longest_list: int | None = None
    """Even then, the most entries of a list that grows with the rows, as the mistakes do."""
    ready_counts: bool = False
    """The counts were typed in, by someone who may want to follow the arithmetic."""

    @property
    def voice(self) -> Voice:
        """How the caller spells options, and whether lists are whole."""
        return (SHELL if self.command.startswith("cutline ") else PYTHON)._replace(whole=self.everything)


class Grid(NamedTuple):
    """A table of finished text."""

    headers: list[str]
    rows: list[list[str]]
    align: str
    """A letter for each column: l, r, or n for a quiet note on the left."""


@dataclass(frozen=True)
class Section:
    """A table, some sentences or both, under a title."""

    key: str
    """What it is, for a layout that wants to put a chart beside it."""
    title: str
    grid: Grid | None = None
    lines: list[str] = field(default_factory=list)
    """Sentences below the grid."""
    page_title: str = ""
    """Its heading on a page, where the screen gives it none."""
    only_the_top: bool = False
    """Even its longest form holds only the top rows."""


@dataclass(frozen=True)
class Outline:
    """All that a result says, in the order of the screen."""

    headline: str
    context: list[str]
    findings: "tuple[Finding, ...] | None"
    """None where the result has no place for any."""
    sections: list[Section]
    notes: list[str] = field(default_factory=list)
    findings_title: str = _FINDINGS_TITLE
    without_findings: str = _WITHOUT_FINDINGS
    findings_basis: str = ""
    """For a page that also holds a forecast: what the findings' figures are of."""

    def in_voice(self, voice: Voice) -> "Outline":
        """The same outline with each message put into words for one kind of reader."""
        outline: Outline = reworded(self, voice)
        return outline


def full_stop(text: str) -> str:
    """A headline or a phrase as a sentence."""
    return message("{text}.", text=text)

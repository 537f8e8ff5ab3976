"""What a kind of result supplies, from which its screen, Markdown, page and charts are made."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, Self, TypeVar

from cutline.present.charts import Draw
from cutline.present.first_screen import FirstScreen
from cutline.present.outline import About, Outline, Section

if TYPE_CHECKING:
    from cutline.present.explorer import Explorer

Record = TypeVar("Record")


class PagePlan(NamedTuple):
    """Where a page puts its tables and charts. A chart that raises NotApplicable is left out."""

    sections: list[tuple[Section, list[Draw]]]
    """Each with the charts that stand beside it."""
    curves: list[Draw]
    """The charts that stand together, with the explorer if there is one."""
    lead: int
    """How many sections come before those."""
    explorer: "Explorer | None" = None


@dataclass(frozen=True, eq=False)
class View(ABC, Generic[Record]):
    """One result as it is shown. A subclass needs only `kind` and `outline`, and a line in `views.VIEWS`."""

    record: Record
    about: About
    kind: ClassVar[str]
    """What a page calls this kind of result."""

    @abstractmethod
    def outline(self) -> Outline:
        """The headings, sentences and tables, as messages that are yet to be worded."""

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        """The charts that `plot` offers, by name. `of` narrows them to one class or model."""
        return {}

    def first_screen(self, outline: Outline) -> FirstScreen:
        """The top of a page."""
        return FirstScreen(outline.headline, outline.context)

    def page_plan(self, outline: Outline) -> PagePlan:
        """The rest of a page. By default a chart stands beside the section whose key is its name, or else last."""
        charts = self.charts()
        sections = [(part, [charts.pop(part.key)] if part.key in charts else []) for part in outline.sections]
        return PagePlan(sections, list(charts.values()), len(sections))

    def facts(self) -> list[tuple[str, str]]:
        """The foot of a page, as names and texts: what an engineer needs to ship or repeat the result."""
        return []

    def showing(self, *, everything: bool, longest_list: int | None = None) -> Self:
        """The same view with every table whole, or with one screen's worth of each."""
        return replace(self, about=replace(self.about, everything=everything, longest_list=longest_list))

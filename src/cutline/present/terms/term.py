"""One entry of the glossary."""

from typing import NamedTuple


class Term(NamedTuple):
    """A word that screens or textbooks use, and that is no metric."""

    name: str
    meaning: str
    also: str
    """Its other names in any language, and the codes of findings that it explains, with commas between."""
    see: str
    """Related terms and metrics, with commas between."""

    @property
    def names(self) -> list[str]:
        return [self.name, *self.also.split(", ")]

    @property
    def related(self) -> list[str]:
        return self.see.split(", ")

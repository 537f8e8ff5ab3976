"""What the reader of each format is told, and what it must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cutline.files.byte_source import File
from cutline.files.cells import Locate
from cutline.files.lazy_polars import pl

Header = bool | Literal["if-named"]


@dataclass(frozen=True)
class Hints:
    """What the caller says about the files."""

    names: Sequence[str]
    encoding: str | None
    sheet: str | None
    header: Header


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one file."""

    columns: list[pl.Series]
    locate: Locate
    stripped: bool = False  # Its text is known to need no tidying.

    def __len__(self) -> int:
        return len(self.columns[0])


class Reader(ABC):
    """One file as a table."""

    file: File
    header: list[str]
    numbered = False  # The file has no names, so its columns are "1", "2" and so on.
    starts_with_data = False  # The line taken for the header looks like a row.
    decimal_comma: bool | None = False
    partition: Mapping[str, str | None] = {}  # From the key=value folders above the file.

    @property
    def columns(self) -> list[str]:
        stored = [name.strip() for name in self.header]
        return stored + [key for key in self.partition if key not in stored]

    @abstractmethod
    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        """The columns at the `wanted` positions, in ascending order and untouched, in one piece or more.

        A reader may parse the `numeric` ones, where that is faster than handing over text. Pieces are a few
        megabytes each or, for formats that can seek, `rows` long.
        """

    def estimated_rows(self) -> int:
        return self.file.estimated_lines

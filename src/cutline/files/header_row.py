"""Which row of a text file or a sheet names the columns, if any does."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cutline.files.column_names import held_count, holds
from cutline.files.reader import Hints

HEAD_ROWS = 200
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_FRACTIONS = re.compile(r"(?=.*[.,]\d)[\d\s.,eE+\[\]-]+")


class HeaderRow(NamedTuple):
    place: int
    names_held: int
    well_shaped: bool


def find_header(rows: Sequence[Sequence[str]], names: Sequence[str]) -> HeaderRow:
    """The header among the first rows.

    Where no row holds all the names the best one is returned, so that a misspelt name meets the real columns.
    """
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    ranks, possible = [], names
    for cells in rows:
        held = held_count(cells, possible)
        ranks.append((held, len(cells) == usual_width and (held > 1 or 2 * sum(map(bool, cells)) > len(cells))))
        if ranks[-1] == (len(names), True):
            break
        if len(cells) == usual_width and looks_like_data(cells):
            # Below a row of data, a cell "1" is a value and no name.
            possible = [name for name in possible if not _NUMBER.fullmatch(name)]
    best = max(ranks)
    return HeaderRow(ranks.index(best), *best)


def has_header(candidate: Sequence[str], hints: Hints) -> bool:
    """Whether the row that `find_header` chose is to be taken for a header."""
    if hints.header != "if-named":
        return hints.header
    named = any(holds(candidate, name) for name in hints.names if not name.isdigit())
    return named and not looks_like_data(candidate)


def looks_like_data(cells: Sequence[str]) -> bool:
    return _all_numbers(cells) or any(_FRACTIONS.fullmatch(cell) for cell in cells)


def numbered_columns(width: int) -> list[str]:
    return [str(place + 1) for place in range(width)]


def _all_numbers(cells: Sequence[str]) -> bool:
    return all(_NUMBER.fullmatch(cell.strip()) for cell in cells)

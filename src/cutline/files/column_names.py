"""From the names that a user typed to the columns, and the header row, that they mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from cutline.messages import InputError, listed, message, suggestion

HEAD_ROWS = 200


def match_columns(name: str, columns: Sequence[str]) -> dict[str, str]:
    """The columns that `name` means, each with the text that `*` matched, or else with its own name."""
    found = _matches(name, columns)
    if not found:
        nearest = suggestion(name, columns) or message(" The columns are {columns}.", columns=listed(columns, 12))
        raise InputError(
            message(
                'there is no column {which} "{name}".{nearest}',
                which="matching" if "*" in name else "named",
                name=name,
                nearest=nearest,
            )
        )
    repeats = Counter(column if "*" in name else name for column, _ in found)
    repeated, count = repeats.most_common(1)[0]
    if count > 1:
        raise InputError(
            message('{count} columns are named "{repeated}". Rename all but one.', count=count, repeated=repeated)
        )
    return dict(found)


def find_header(rows: Sequence[Sequence[str]], names: Sequence[str]) -> tuple[int, int, bool]:
    """The header's index among the first rows, how many of the names it holds, and whether it is shaped like one.

    Where no row holds all the names the best one is returned, so that a misspelt name meets the real columns.
    """
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    ranks = []
    for cells in rows:
        filled = {cell.strip() for cell in cells} - {""}
        held = sum(name in filled or bool(_matches(name, cells)) for name in names)
        ranks.append((held, len(cells) == usual_width and (held > 1 or 2 * sum(map(bool, cells)) > len(cells))))
        if ranks[-1] == (len(names), True):
            break
    best = max(ranks)
    return ranks.index(best), *best


def _matches(name: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    if name in columns:
        return [(name, name)] * columns.count(name)
    if "*" not in name:
        folded = _tidy(name).casefold()
        return [(column, column) for column in columns if _tidy(column).casefold() == folded]
    first, *middle, last = map(re.escape, re.split(r"\*+", _tidy(name)))
    pattern = re.compile(f"{first}({'.*'.join(['', *middle, ''])}){last}", re.IGNORECASE | re.DOTALL)
    found = ((column, pattern.fullmatch(_tidy(column))) for column in columns if column.strip())
    return [(column, match[1].strip() or column) for column, match in found if match]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())

"""From the names that a user typed to the columns that they mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from cutline.messages import InputError, half_width, items_of, listed, message, suggestion


def match_columns(name: str, columns: Sequence[str]) -> dict[str, str]:
    """The columns that `name` means, each with the text that `*` matched, or else with its own name."""
    matches = _matches(name, columns)
    if not matches:
        nearest = suggestion(name, columns) or message(" The columns are {columns}.", columns=listed(columns, 12))
        if len(items := items_of(name)) > 1 and all(_matches(item, columns) for item in items):
            nearest = message(" If it means {columns}, name each one apart.", columns=listed(items, 12))
        if "*" in name:
            raise InputError(message('there is no column matching "{name}".{nearest}', name=name, nearest=nearest))
        raise InputError(message('there is no column named "{name}".{nearest}', name=name, nearest=nearest))
    repeats = Counter(column if "*" in name else name for column, _ in matches)
    repeated, count = repeats.most_common(1)[0]
    if count > 1:
        raise InputError(
            message('{count} columns are named "{repeated}". Rename all but one.', count=count, repeated=repeated)
        )
    return dict(matches)


def holds(columns: Sequence[str], name: str) -> bool:
    """Whether the name means one of the columns or, as `pred.label` does, reaches into one."""
    parts = name.split(".")
    return any(_matches(".".join(parts[:end]), columns) for end in range(len(parts), 0, -1) if any(parts[:end]))


def held_count(columns: Sequence[str], names: Sequence[str]) -> int:
    """How many of the names mean a column. Most rows that are searched for a header lack even a name's first part."""
    filled, text = {column.strip() for column in columns} - {""}, _folded("\n".join(columns))
    return sum(
        name in filled or (_folded(re.split(r"[.*]", name)[0]) in text and holds(columns, name)) for name in names
    )


def _folded(name: str) -> str:
    return half_width(_tidy(name).casefold())


def _matches(name: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    if name in columns:
        return [(name, name)] * columns.count(name)
    if "*" not in name:
        folded = _tidy(name).casefold()
        alike = [column for column in columns if _tidy(column).casefold() == folded]
        alike = alike or [column for column in columns if _folded(column) == _folded(name)]
        return [(column, column) for column in alike]
    first, *middle, last = map(re.escape, re.split(r"\*+", _tidy(name)))
    pattern = re.compile(f"{first}({'.*'.join(['', *middle, ''])}){last}", re.IGNORECASE | re.DOTALL)
    matches = ((column, pattern.fullmatch(_tidy(column))) for column in columns if column.strip())
    return [(column, match[1].strip() or column) for column, match in matches if match]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())

"""Phrases that many messages share: counts, lists and suggestions."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from cutline.messages.templates import Message, joined, message


def counted(count: float, noun: str, plural: str | None = None) -> Message:
    """A number with its noun, such as "1 row" or "2,000 rows"."""
    return Message(f"{{count:amount}} {noun}", f"{{count:amount}} {plural or noun + 's'}", {"count": count})


def listed(names: Sequence[object], most: int = 5, *, quoted: bool = True) -> Message:
    """Names as in `"a", "b" and "c"`, cut short with a count of the rest."""
    shown = [
        message('"{name}"', name=str(name)[:60]) if quoted else name if isinstance(name, str) else str(name)
        for name in names[:most]
    ]
    if len(names) > most:
        shown.append(message("{count:,} more", count=len(names) - most))
    if len(shown) < 2:
        return joined(shown)
    return message("{first} and {last}", first=joined(shown[:-1], ", "), last=shown[-1])


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a space before it; nothing where none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold()[:200], by_folded, n=1)
    return message(' Did you mean "{name}"?', name=by_folded[nearest[0]]) if nearest else ""

"""Phrases that many messages share: counts, lists and suggestions."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import partial

from cutline.messages.templates import Message, abridged, joined, message, message_in

_LONGEST_NAME = 60
Noun = Callable[[float], Message]
_TASKS = {
    "binary": message_in("task", "binary"),
    "multiclass": message_in("task", "multiclass"),
    "multilabel": message_in("task", "multilabel"),
}


def noun(singular: str, plural: str | None = None) -> Noun:
    """A noun that is yet to be counted."""
    one, many = f"{{count:amount}} {singular}", f"{{count:amount}} {plural or singular + 's'}"
    return lambda count: Message(one, many, {"count": count})


def counted(count: float, singular: str, plural: str | None = None) -> Message:
    """A number with its noun, such as "1 row" or "2,000 rows"."""
    return noun(singular, plural)(count)


def task_name(task: str) -> str:
    """A kind of task as a word in a sentence."""
    return _TASKS.get(task, task)


def listed(names: Sequence[object], most: int = 5, *, quoted: bool = True) -> Message:
    """Names as in `"a", "b" and "c"`, cut short with a count of the rest."""
    texts = [name if isinstance(name, str) else str(name) for name in names]
    shown = texts[:most]
    if quoted and len(set(cut := list(map(_shortened, shown)))) == len(set(shown)):
        shown = cut
    short = _in_a_row(shown, len(texts) - len(shown), quoted=quoted)
    return short if shown == texts else abridged(short, partial(_in_a_row, texts, 0, quoted=quoted))


def _shortened(name: str) -> str:
    """A long name without its middle, since names that begin alike differ at their ends."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 23]}...{name[-20:]}"


def _in_a_row(names: list[str], more: int, *, quoted: bool) -> Message:
    shown = [message('"{name}"', name=str(name)) if quoted else name for name in names]
    if more:
        shown.append(message("{count:,} more", count=more))
    if len(shown) < 2:
        return joined(shown)
    return message("{first} and {last}", first=joined(shown[:-1], ", "), last=shown[-1])


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a space before it; nothing where none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    typed = name.casefold()[:200]
    # Swapped letters are the likeliest slip, but difflib finds "lable" as near to "table" as to "label".
    same_letters = [other for other in by_folded if len(other) == len(typed) and sorted(other) == sorted(typed)]
    nearest = get_close_matches(typed, same_letters, n=1) or get_close_matches(typed, by_folded, n=1)
    return message(' Did you mean "{name}"?', name=by_folded[nearest[0]]) if nearest else ""

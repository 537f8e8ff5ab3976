"""Spaces where a translated template meets its values."""

import re

_FULL_WIDTH_MARK = re.compile("[，。；：、？！（）“”]")
_HAN = re.compile("[\u4e00-\u9fff]")


def without_stray_spaces(pieces: list[tuple[str, bool]]) -> str:
    """Joins pieces of text, each marked with whether it is our own wording and not a user's value.

    Chinese puts a space between a character and a Latin word or a number, and none between two characters or beside
    full-width punctuation. A template cannot know which of these a nested message begins or ends with.
    """
    text, ends_in_ours, spaced = "", False, False
    for piece, ours in pieces:
        if ours and piece.startswith(" ") and not piece.startswith("  ") and not spaced:
            piece, spaced = piece[1:], True
        if not piece:
            continue
        if spaced and _needs_space(text[-1:], piece[0], both_ours=ours and ends_in_ours):
            text += " "
        spaced = ours and piece.endswith(" ")
        text, ends_in_ours = text + (piece[:-1] if spaced else piece), ours
    return text + " " * (spaced and _needs_space(text[-1:], "", both_ours=False))


def _needs_space(before: str, after: str, *, both_ours: bool) -> bool:
    if _FULL_WIDTH_MARK.search(before + after):
        return False
    return not (both_ours and _HAN.match(before) and _HAN.match(after))

"""How wide text is, and where it breaks, without any font at hand.

A page is read on other machines than the one that wrote it, so the writer's fonts cannot be trusted to measure it.
"""

import re
from functools import cache
from unicodedata import combining, east_asian_width

CHINESE_FONTS = "PingFang SC, Microsoft YaHei, Noto Sans CJK SC, Source Han Sans SC, Noto Sans SC, WenQuanYi Micro Hei"
# In ems, close to Arial's.
_WIDTHS = {" .,:;!|'/[]ijlftI": 0.28, "()-r": 0.34, "mwMW@%": 0.9}
_USUAL, _CAPITAL = 0.57, 0.72
# A line may end after a space or a joining sign, and anywhere in Chinese but before its punctuation.
_PIECE = re.compile(r"[\u2e80-\ud7a3（][，。、：；）]?|\([^()]{1,28}\)|[^\s_/\u2e80-\ud7a3（]+[\s_/]*|.")


def is_wide(letter: str) -> bool:
    """Whether a letter fills a square, as those of Chinese, Japanese and Korean do."""
    return east_asian_width(letter) in "WF"


@cache
def _letter_ems(letter: str) -> float:
    if is_wide(letter):
        return 1
    if combining(letter):
        return 0
    usual = _CAPITAL if letter.isupper() or not letter.isascii() else _USUAL
    return next((width for letters, width in _WIDTHS.items() if letter in letters), usual)


def ems(text: str) -> float:
    """The width of a text's longest line, as a multiple of the font's size."""
    return max(sum(map(_letter_ems, line)) for line in text.split("\n"))


def wrapped(text: str, most_ems: float) -> str:
    """The whole text, with line breaks that keep it within a width. A word is split only if nearly that wide."""
    lines = [""]
    for piece in _PIECE.findall(text):
        for part in [piece] if ems(piece.rstrip()) <= 0.85 * most_ems else piece:
            if lines[-1] and ems((lines[-1] + part).rstrip()) > most_ems:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.strip() for line in lines)

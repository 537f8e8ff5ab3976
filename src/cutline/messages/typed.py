"""Signs as a Chinese keyboard types them."""

import re

# NFKC would do most of this, but it also turns 10² into 102.
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000、。《》−≦≧⩽⩾", " ,.<>-≤≥≤≥"
)
_COMMAS = "[,，、;；]"


def half_width(text: str) -> str:
    """Text with full-width signs, letters and digits as their ASCII twins. Each character keeps its place."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def split_at_last(text: str, sign: str) -> tuple[str, str] | None:
    """The text before and after the last `sign` of either width, each as it was typed; None where there is none."""
    place = half_width(text).rfind(sign)
    return None if place < 0 else (text[:place], text[place + 1 :])


def items_of(text: str) -> list[str]:
    """The items of a list that has commas of any kind between them. A comma inside a number parts nothing."""
    items = re.split(rf"(?<!\d){_COMMAS}|{_COMMAS}(?!\d{{3}}(?!\d))", text)
    return [item.strip() for item in items if item.strip()]

"""Names as keys that MLflow takes on every system."""

import hashlib
import re

_LONGEST_KEY = 250
# MLflow may store a key as a path, and Windows drops a folder's last dot or space.
_TAKEN = re.compile(r"(?!\.)([\w. -]*[\w-]/)*[\w. -]*")


def key_part(name: str) -> str:
    """A name as it is, or else with `_` for its other signs and a checksum, which keeps `a<1` apart from `a>1`.

    The result depends on this name alone, so it is the same in each run. A separator at the end stays there.
    """
    if _TAKEN.fullmatch(name):
        return name
    stem, separator = (name[:-1], name[-1]) if name[-1] in "/._- " else (name, "")
    words = re.sub(r"[^\w.-]+", "_", stem).strip("_.")
    return f"{words}_{_checksum(stem)}{separator}"


def flat_key(*parts: str) -> str:
    """The parts as one key. One that is too long has a checksum in place of its middle."""
    key = "".join(map(key_part, parts))
    if len(key) <= _LONGEST_KEY:
        return key
    kept = _LONGEST_KEY // 2 - 4
    return f"{key[:kept]}_{_checksum(key)}_{key[-kept:]}"


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]

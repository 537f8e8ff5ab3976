"""Lists and records that were saved as text, as pandas and NumPy write them into a CSV cell."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.]+)(\s+(?=[-'"\w]))?""")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")


def literal(text: str) -> Any:
    """The value that JSON or Python wrote as this text. Raises ValueError where it is neither."""
    try:
        with suppress(ValueError):
            return json.loads(text)
        # NumPy sets its items apart by spaces, and Python would run two such strings together.
        spaced = _ITEM.sub(lambda item: item[1] + ", " * bool(item[2]), _NUMPY_SCALAR.sub(r"\1", text.strip()))
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(spaced)
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError(text) from error


def written_lists(levels: Sequence[Any]) -> list[Any] | None:
    """The lists that the levels spell; None unless each one does. "(0, 5)" and "[MASK]" are ordinary labels."""
    lists = []
    for level in levels:
        if level is not None and not (isinstance(level, str) and re.match(r"""\[|[({]\s*['"]|(\(|set\()\)""", level)):
            return None
        try:
            value = None if level is None else literal(level)
        except ValueError:
            return None
        if not isinstance(value, list | tuple | set | None):
            return None
        lists.append(sorted(value, key=str) if isinstance(value, set) else value)
    return lists if any(value is not None for value in lists) else None

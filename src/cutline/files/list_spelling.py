"""From text to lists of numbers, as JSON, Python, NumPy and Spark print them."""

from __future__ import annotations

from contextlib import suppress

from cutline.files.cells import Locate, refuse_cells
from cutline.files.lazy_polars import pl
from cutline.messages import message

_DEEPEST = 4
_NUMBER = r"(?:[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)|nan|null|none)"
_NUMPY_SCALAR = r"np\.(?:float|u?int)[0-9]+\(([^()]*)\)"


def parse_lists(text: pl.Series, name: str, locate: Locate) -> pl.Series:
    """Cells such as `[0.8, 0.1]` or `[[1 2] [3 4]]` as lists of Int64 where all are integers, else of Float64."""
    openings = text.str.extract(r"^([\[\s]*)").str.count_matches("[", literal=True)
    depth = min(openings.sort(descending=True, nulls_last=True)[0], _DEEPEST)
    bare = text.str.replace_all(_NUMPY_SCALAR, "${1}").str.to_lowercase()
    # Commas beside bare spaces could be decimal marks.
    sound = bare.str.contains(_pattern(depth, r"\s*,\s*")) | bare.str.contains(_pattern(depth, r"\s+"))
    refuse_cells(~sound, text, name, locate, _no_list)
    with suppress(pl.exceptions.PolarsError):
        return _as_json(bare, depth)
    # JSON has no `1.` and no `inf`, so the numbers pass through it as strings.
    quoted = bare.str.replace_all(r"[^\s,\[\]]+", '"${0}"').str.replace_all('"(nan|null|none)"', "null")
    with_commas = quoted.str.replace_all(r'(["\]l])\s+(["\[n])', "${1},${2}").str.replace_all(r"\s", "")
    items = with_commas.str.json_decode(_nested(pl.String(), depth))
    with suppress(pl.exceptions.PolarsError):
        return items.cast(_nested(pl.Int64(), depth))
    return items.cast(_nested(pl.Float64(), depth))


def _as_json(text: pl.Series, depth: int) -> pl.Series:
    item = pl.Float64() if text.str.contains("[.e]").any() else pl.Int64()
    return text.str.json_decode(_nested(item, depth))


def _nested(item: pl.DataType, depth: int) -> pl.DataType:
    return pl.List(_nested(item, depth - 1)) if depth else item


def _pattern(depth: int, gap: str) -> str:
    item = _NUMBER
    for _ in range(depth):
        item = rf"\[\s*(?:{item}(?:{gap}{item})*)?\s*\]"
    return f"^{item}$"


def _no_list(**values: str) -> str:
    return message(
        'column "{name}" has {cells} that cannot be read as a list of numbers: {first}. Write each list '
        "whole, as in [0.8, 0.2].",
        **values,
    )

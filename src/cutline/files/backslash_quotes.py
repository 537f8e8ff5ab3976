"""CSV as Spark writes it, where a backslash escapes a quote or another backslash in a quoted cell."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cutline.files import byte_source
from cutline.files.byte_source import File
from cutline.files.csv_check import LONGEST_RECORD
from cutline.files.lazy_polars import pl

_INSIDE = rb'"(?:[^"]++|"")*+'
_WELL_QUOTED = re.compile(rb'(?:[^"]++|(?<![^,;|\t\n])' + _INSIDE + rb'"(?![^,;|\t\r\n]))*+')
_LEFT_OPEN = re.compile(_INSIDE)


def escapes_with_backslashes(file: File) -> bool:
    """Whether the file's quotes pair up only when a backslash escapes them. This may take two passes over it.

    A standard cell can end in a backslash, so the standard reading stands wherever it is possible.
    """
    size = byte_source.BLOCK_BYTES
    return not _quotes_pair_up(file.blocks(size)) and _quotes_pair_up(map(with_doubled_quotes, file.blocks(size)))


def with_doubled_quotes(block: bytes) -> bytes:
    """The block with standard quoting. Its length stays, and with it every offset."""
    return rb"\\".join(part.replace(rb"\"", b'""') for part in block.split(rb"\\"))


def with_single_backslashes(column: pl.Series, separator: str) -> pl.Series:
    """Spark doubles backslashes only in the cells that it quotes."""
    if column.dtype != pl.String:
        return column
    quoted = column.str.contains_any(['"', "\n", "\r", separator]).fill_null(False)
    return column.str.replace_all(r"\\", "\\", literal=True).zip_with(quoted, column)


def _quotes_pair_up(blocks: Iterable[bytes]) -> bool:
    rest = b""
    for block in blocks:
        rest = _WELL_QUOTED.sub(b"", rest + block, count=1)
        if len(rest) > LONGEST_RECORD or (rest and not _LEFT_OPEN.fullmatch(rest)):
            return False
    return not rest

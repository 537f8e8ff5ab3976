"""Splitting delimited text into records.

Polars is fast but pads short rows, cuts long ones, and can lose rows after a stray quote. So it is given only
blocks that are shown to be regular; `records` is the slow, forgiving reader that says what the others mean.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_NEWLINE, _RETURN, _QUOTE = b'\n\r"'
_CACHED_BYTES = 2**18


class Record(NamedTuple):
    start: int
    end: int
    cells: list[str]


class OpenQuote(Exception):
    """The text ends inside a quoted cell of the record that begins at `start`."""

    def __init__(self, start: int) -> None:
        self.start = start


def records(text: str, separator: str) -> Iterator[Record]:
    """The rows that are not empty. A quote that does not enclose a whole cell is ordinary text."""
    mark = re.escape(separator)
    cell = re.compile(rf'(?: *"((?:[^"]++|"")*+)(?:" *\r*|(\Z))|([^{mark}\n]*))({mark}|\n|\Z)')
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        line = text[start:end]
        if '"' not in line:
            cells = line.rstrip("\r\n").split(separator)
        else:
            cells = []
            for match in cell.finditer(text, start):
                quoted, unclosed, bare, ending = match.groups()
                if unclosed is not None:
                    raise OpenQuote(start)
                cells.append(bare.rstrip("\r") if quoted is None else quoted.replace('""', '"'))
                if ending != separator:
                    end = match.end()
                    break
        # In a table of one column, writers mark a missing value with "".
        if any(map(str.strip, cells)) or (len(cells) == 1 and '"' in line):
            yield Record(start, end, cells)
        start = end


def has_empty_row(block: bytes, separator: str) -> bool:
    return re.search(rf'(?m)^(?:[\s"{re.escape(separator)}]*?)\n', block.decode()) is not None


def count_byte(block: bytes, byte: int) -> int:
    """Several times faster than `bytes.count`."""
    data = np.frombuffer(block, np.uint8)
    return sum(
        int(np.count_nonzero(data[at : at + _CACHED_BYTES] == byte)) for at in range(0, len(data), _CACHED_BYTES)
    )


def regular_length(block: bytes, separator: str, width: int) -> int:
    """The bytes that the block's complete records take, if all have `width` cells and standard quoting; else 0."""
    data = np.frombuffer(block, np.uint8)
    places = np.flatnonzero((data == ord(separator)) | (data == _NEWLINE) | (data == _QUOTE))
    marks = data[places]
    if b'"' in block:
        is_quote = marks == _QUOTE
        quotes = places[is_quote]
        # Before the block's first byte comes its last, a newline.
        neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
        if not np.isin(neighbours, [ord(separator), _NEWLINE, _RETURN, _QUOTE], kind="table").all():
            return 0
        outside = np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))
        places, marks = places[outside], marks[outside]
    ends = np.flatnonzero(marks == _NEWLINE)
    if len(ends) and (np.diff(ends, prepend=-1) == width).all():
        return int(places[ends[-1]]) + 1
    return 0

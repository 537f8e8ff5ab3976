"""Splitting delimited text into records.

Polars is fast but pads short rows, cuts long ones, and can lose rows after a stray quote. So it is given only
blocks that are shown to be regular; `records` is the slow, forgiving reader that says what the others mean.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LONGEST_RECORD = 2**26
_CACHED_BYTES = 2**19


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
    parts = np.split(np.frombuffer(block, np.uint8), range(_CACHED_BYTES, len(block), _CACHED_BYTES))
    return sum(int(np.count_nonzero(part == byte)) for part in parts)


def regular_length(block: bytes, separator: str, width: int) -> int:
    """The bytes that the block's complete records take, if all have `width` cells and standard quoting; else 0."""
    length = end = 0
    while end < len(block):
        end = block.find(b"\n", end + _CACHED_BYTES) + 1 or len(block)
        if not (gained := _regular_length(block[length:end], separator, width)):
            return 0
        length += gained
    return length


def _regular_length(lines: bytes, separator: str, width: int) -> int:
    """Works on one bit for each byte, 64 at a time."""
    data = np.frombuffer(lines + bytes(-len(lines) % 64), np.uint8)
    separators, newlines, quotes, returns = (
        np.packbits(data == byte, bitorder="little").view("<u8") for byte in separator.encode() + b'\n"\r'
    )
    quoted = _running_parity(quotes)
    edges = separators | newlines | quotes | returns
    after_edge, before_edge = edges << 1 | np.roll(edges, 1) >> 63, edges >> 1 | np.roll(edges, -1) << 63
    after_edge[0] |= 1
    if (quotes & (quoted & ~after_edge | ~quoted & ~before_edge)).any():
        return 0
    separators &= ~quoted
    ends = np.flatnonzero(np.unpackbits((newlines & ~quoted).view(np.uint8), bitorder="little").view(bool))
    words, places = ends >> 6, (ends & 63).astype(np.uint64)
    running = np.cumsum(np.bitwise_count(separators), dtype=np.int64)
    before_ends = running[words] - np.bitwise_count(separators[words] >> places)
    return int(ends[-1]) + 1 if len(ends) and (np.diff(before_ends, prepend=0) == width - 1).all() else 0


def _running_parity(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Set where an odd number of bits is set up to and including that place."""
    parity = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> 63)
    return parity

"""CSV, TSV and their relatives."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from cutline.files import byte_source
from cutline.files.backslash_quotes import escapes_with_backslashes, with_doubled_quotes, with_single_backslashes
from cutline.files.byte_source import File
from cutline.files.cells import all_stripped, stripped
from cutline.files.csv_check import (
    LONGEST_RECORD,
    OpenQuote,
    Record,
    count_byte,
    has_empty_row,
    records,
    regular_length,
)
from cutline.files.header_row import HEAD_ROWS, find_header, has_header, looks_like_data, numbered_columns
from cutline.files.lazy_polars import pl
from cutline.files.number_spelling import decimal_marks, plain_numbers
from cutline.files.reader import Hints, Piece, Reader
from cutline.messages import InputError, counted, message

# Columns as numpy.savetxt writes them, with some space that cannot be setting off thousands.
_SPACED_NUMBERS = re.compile(r"(?=.*? (?!\d{3}\b)[-\d])[-+.e\d \r\n]+")
_COLUMNS_IN_A_BLOCK = 4096
_FRACTION = re.compile(r"[.,]|\d[eE]")


class Delimited(Reader):
    def __init__(self, file: File, head: str, hints: Hints) -> None:
        self.file = file
        self._backslashes: bool | None = None  # Unknown until a backslash stands before a quote.
        head = self._standard(head.encode()).decode()
        declared = re.match(r'"?sep=([\t -~])"?[\t;, ]*\r?\n', head, re.IGNORECASE)
        skipped = declared[0] if declared else ""
        head = head.removeprefix(skipped)
        # A lone column is tried with ";", which leaves its decimal commas whole.
        separators = declared[1] if declared else [";", *(mark for mark in "\t,|\x01" if mark in head)]
        splits = {separator: rows for separator in separators if (rows := _first_records(head, separator))}
        if not splits:
            raise InputError(
                message("{name} has no header line that can be read. Is a quote left open?", name=file.name)
            )
        self.separator, (header, *below) = _split_at_header(splits, hints.names)
        if has_header(header.cells, hints):
            self.header, self.starts_with_data = header.cells, looks_like_data(header.cells)
            skipped += head[: header.end]
        else:
            if not declared and _SPACED_NUMBERS.fullmatch(head):
                splits[" "] = _first_records(head, " ")
            self.separator, below = _split_evenly(splits)
            self.header, self.numbered = numbered_columns(len(below[0].cells)), True
        self._body_start = len(skipped.encode())
        sample = [row.cells for row in below if len(row.cells) == len(self.header)]
        self._fractional = {at for row in sample for at, cell in enumerate(row) if _FRACTION.search(cell)}
        self.decimal_comma = self._decimal_comma(sample)
        if len(self.header) == 1 and not declared and not self.decimal_comma:
            self.separator = ","

    @property
    def _block_bytes(self) -> int:
        """Each column of each block has a cost of its own, so a very wide file has larger blocks."""
        return byte_source.BLOCK_BYTES * min(max(len(self.header) // _COLUMNS_IN_A_BLOCK, 1), 16)

    def _standard(self, block: bytes) -> bytes:
        if b"\\" not in block or b'\\"' not in block:
            return block
        if self._backslashes is None:
            self._backslashes = escapes_with_backslashes(self.file)
        return with_doubled_quotes(block) if self._backslashes else block

    def _decimal_comma(self, sample: list[list[str]]) -> bool | None:
        marks = decimal_marks(pl.Series([cell for row in sample for cell in row], dtype=pl.String))
        if len(marks) == 1:
            return marks == {","}
        return None if self.separator == ";" and len(self.header) > 1 else False

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        types: dict[int, pl.DataType] = dict.fromkeys(wanted, pl.String())
        types |= {at: pl.Float64() if at in self._fractional else pl.Int64() for at in wanted if at in numeric}
        offset, unfinished, skip = self._body_start, b"", self._body_start
        for block in self.file.blocks(self._block_bytes):
            block, skip = unfinished + self._standard(block[skip:]), max(skip - len(block), 0)
            if not block.endswith(b"\n"):
                block += b"\n" * bool(block)
            unpadded = block.isascii() and not any(byte in block for byte in b' \t"' if byte != ord(self.separator))
            columns, length = self._read_regular(block, types, unpadded) or self._read_irregular(block, wanted, offset)
            columns = self._with_plain_numbers(columns, [position in numeric for position in wanted], unpadded)
            # A column whose first rows were whole numbers would otherwise fail as integers in every block.
            types |= {
                at: own.dtype
                for at, own in zip(wanted, columns, strict=True)
                if own.dtype == pl.Float64 and own.count()
            }
            if self._backslashes and b"\\\\" in block:
                columns = [with_single_backslashes(column, self.separator) for column in columns]
            yield Piece(columns, partial(self._locate, offset), unpadded)
            offset, unfinished = offset + length, block[length:]
            if len(unfinished) > LONGEST_RECORD:
                break
        if unfinished:
            raise InputError(
                message(
                    "{locate} opens a quote that is never closed. Is the file cut short?",
                    locate=self._locate(offset, 0),
                )
            )

    def _with_plain_numbers(self, columns: list[pl.Series], numeric: list[bool], unpadded: bool) -> list[pl.Series]:
        """The columns, with each numeric one that came as text turned into numbers if that needs no judgement."""
        places = [place for place, column in enumerate(columns) if numeric[place] and column.dtype == pl.String]
        texts = [columns[place] for place in places]
        for place, text in zip(places, texts if unpadded or not texts else all_stripped(texts), strict=True):
            if (numbers := plain_numbers(text, self.decimal_comma)) is not None:
                columns[place] = numbers
        return columns

    def _read_regular(
        self, block: bytes, types: dict[int, pl.DataType], unpadded: bool
    ) -> tuple[list[pl.Series], int] | None:
        """The columns and the bytes that they took, read by Polars; None if it cannot be trusted with the block."""
        width, quoted = len(self.header), not unpadded and b'"' in block
        if block.endswith((b"\n\n", b"\n\r\n")) and not quoted:
            body, length = block.rstrip(b"\r\n") + b"\n", len(block)
        else:
            body = block[: regular_length(block, self.separator, width)] if quoted else block
            length = len(body)
        if len(body) < 2 or body.startswith(codecs.BOM_UTF8):
            return None
        frame = self._parse(body, types if quoted else {width - 1: pl.String()} | types)
        if frame is None:
            return None
        if not quoted:
            # If no row lacks its last cell, and the separators add up, then no row has too many either.
            adds_up = count_byte(body, ord(self.separator)) == len(frame) * (width - 1)
            if not adds_up or (frame[str(width - 1)].has_nulls() and not regular_length(body, self.separator, width)):
                return None
        columns = [frame[str(position)] for position in types]
        numbers_first = sorted(columns, key=lambda column: column.dtype == pl.String)
        gaps_everywhere = all((column if unpadded else stripped(column)).has_nulls() for column in numbers_first)
        return None if gaps_everywhere and has_empty_row(body, self.separator) else (columns, length)

    def _parse(self, body: bytes, types: dict[int, pl.DataType]) -> pl.DataFrame | None:
        # Told of decimal commas, Polars still takes 1.234 for a fraction.
        typed = self.decimal_comma is False or b"." not in body
        for attempt in [types, {}] if typed else [{}]:
            with suppress(pl.exceptions.PolarsError, OSError):
                return pl.read_csv(
                    body,
                    has_header=False,
                    separator=self.separator,
                    schema={str(position): attempt.get(position, pl.String) for position in range(len(self.header))},
                    columns=sorted(types),
                    decimal_comma=bool(self.decimal_comma) and self.separator != ",",
                )
        return None

    def _read_irregular(self, block: bytes, wanted: Sequence[int], offset: int) -> tuple[list[pl.Series], int]:
        text, length = block.decode(), len(block)
        columns: dict[int, list[str | None]] = {position: [] for position in wanted}
        try:
            for row, (_, _, cells) in enumerate(records(text, self.separator)):
                if len(cells) != len(self.header):
                    raise InputError(
                        message(
                            "{locate} has {cells}, where the table has {count:,}. Correct or remove the "
                            "line; a cell that holds {separator!r} needs quotes around it.",
                            locate=self._locate(offset, row),
                            cells=counted(len(cells), "cell"),
                            count=len(self.header),
                            separator=self.separator,
                        )
                    )
                for position, column in columns.items():
                    column.append(cells[position] or None)
        except OpenQuote as unfinished:
            length = len(text[: unfinished.start].encode())
        return [pl.Series(column, dtype=pl.String) for column in columns.values()], length

    def _locate(self, offset: int, row: int) -> str:
        line, block = self.file.block_at(offset, self._block_bytes)
        text = self._standard(block).decode(errors="replace")
        with suppress(OpenQuote):
            for record in islice(records(text, self.separator), row, None):
                return self.file.line(line + text.count("\n", 0, record.start))
        return self.file.line(line)


def _first_records(head: str, separator: str) -> list[Record]:
    rows: list[Record] = []
    with suppress(OpenQuote):
        rows.extend(islice(records(head, separator), HEAD_ROWS))
    return rows


def _split_at_header(splits: dict[str, list[Record]], names: Sequence[str]) -> tuple[str, list[Record]]:
    """The separator that gives the best header, and the rows from that header on."""
    layouts = []
    for separator, rows in splits.items():
        place, held, shaped = find_header([row.cells for row in rows], names)
        width = len(rows[place].cells)
        layouts.append(((held, shaped, width > 1, -rows[place].start, width), separator, rows[place:]))
    return max(layouts, key=lambda layout: layout[0])[1:]


def _split_evenly(splits: dict[str, list[Record]]) -> tuple[str, list[Record]]:
    """The separator that cuts most rows as it cuts the first. A comma loses a tie, since it may be a decimal mark."""

    def rank(separator: str) -> tuple[bool, float, bool]:
        widths = [len(row.cells) for row in splits[separator]]
        evenness = widths.count(widths[0]) / len(widths)
        return widths[0] > 1 and evenness > 0.5, evenness, separator != ","

    best = max(splits, key=rank)
    return best, splits[best]

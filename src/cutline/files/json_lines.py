"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from cutline.files import byte_source as source
from cutline.files.byte_source import File, Piece, Source
from cutline.files.cells import cell_text
from cutline.files.column_names import HEAD_ROWS
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, message


class JsonLines(Source):
    def __init__(self, file: File, head: str) -> None:
        self.file = file
        objects = list(self._objects(head.encode(), 0))
        self.header = list({key: None for record in objects for key in record})
        if not self.header:
            raise InputError(message("{name} starts with objects that have no keys.", name=file.name))
        self._types = {key: _column([record.get(key) for record in objects[:HEAD_ROWS]]).dtype for key in self.header}

    def find_all_keys(self) -> None:
        """Add the keys that first appear past the head of the file, which takes a pass over it."""
        keys = {
            key: None for offset, block in self._blocks() for record in self._objects(block, offset) for key in record
        }
        self.header = list(keys)

    def lines(self) -> Iterator[bytes]:
        return (line for _, block in self._blocks() for _, line in _filled_lines(block))

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        keys = [self.header[position] for position in wanted]
        schema = {key: self._types.get(key, pl.Null()) for key in keys}
        for offset, block in self._blocks():
            yield Piece(self._read(block, offset, schema), partial(self._locate, offset))

    def _read(self, block: bytes, offset: int, schema: dict[str, pl.DataType]) -> list[pl.Series]:
        # Given a type, Polars refuses cells of another; but it lets them vanish into a column of nulls or records.
        if all(dtype in (pl.Int64, pl.Float64, pl.Boolean, pl.String, pl.List(pl.String)) for dtype in schema.values()):
            with suppress(pl.exceptions.PolarsError):
                return pl.read_ndjson(block, schema=schema).get_columns()
        columns: dict[str, list[Any]] = {key: [] for key in schema}
        for record in self._objects(block, offset):
            for key, cells in columns.items():
                cells.append(record.get(key))
        return [_column(cells) for cells in columns.values()]

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        offset = 0
        for block in self.file.blocks(source.BLOCK_BYTES):
            yield offset, block
            offset += len(block)

    def _objects(self, block: bytes, offset: int) -> Iterator[dict[str, Any]]:
        for row, (_, line) in enumerate(_filled_lines(block)):
            text, record = line.decode(), None
            with suppress(ValueError, RecursionError):
                record = json.loads(text)
            if not isinstance(record, dict):
                raise InputError(
                    message(
                        "{locate} is not a whole JSON object. Write one object a line.",
                        locate=self._locate(offset, row),
                    )
                )
            yield record

    def _locate(self, offset: int, row: int) -> str:
        line, block = self.file.block_at(offset)
        return self.file.line(line + next(islice(_filled_lines(block), row, None))[0])


def _filled_lines(block: bytes) -> Iterator[tuple[int, bytes]]:
    return ((index, line) for index, line in enumerate(block.split(b"\n")) if line.strip())


def _column(cells: list[Any]) -> pl.Series:
    """The cells in their own type if they share one, else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
        if kinds == {int, float}:
            return pl.Series(cells, dtype=pl.Float64)
        if kinds == {list}:
            items = _column([item for cell in cells for item in cell or ()])
            if items.dtype == pl.String:
                cells = [cell and list(map(cell_text, cell)) for cell in cells]
            return pl.Series(cells, dtype=pl.List(items.dtype))
        if len(kinds) <= 1 and dict not in kinds:
            return pl.Series(cells)
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)

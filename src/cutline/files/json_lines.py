"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from cutline.files import byte_source
from cutline.files.byte_source import File
from cutline.files.joining import innermost
from cutline.files.json_cells import json_column
from cutline.files.lazy_polars import pl
from cutline.files.reader import Piece, Reader
from cutline.messages import InputError, message


class JsonLines(Reader):
    def __init__(self, file: File, head: str) -> None:
        self.file = file
        objects = list(self._objects(head.encode(), 0))
        self.header = list({key: None for record in objects for key in record})
        if not self.header:
            raise InputError(message("{name} starts with objects that have no keys.", name=file.name))
        self._types = {key: json_column([record.get(key) for record in objects]).dtype for key in self.header}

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
        with suppress(pl.exceptions.PolarsError):
            if _polars_can_read(block, schema):
                return pl.read_ndjson(block, schema=schema).get_columns()
        columns: dict[str, list[Any]] = {key: [] for key in schema}
        for record in self._objects(block, offset):
            for key, cells in columns.items():
                cells.append(record.get(key))
        return [json_column(cells) for cells in columns.values()]

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        offset = 0
        for block in self.file.blocks(byte_source.BLOCK_BYTES):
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


def _polars_can_read(block: bytes, schema: dict[str, pl.DataType]) -> bool:
    """Given a type, Polars refuses cells of another; but it drops a record's other keys, and cells typed as null."""
    records = {key: dtype for key, dtype in schema.items() if innermost(dtype) == pl.Struct}
    plain = (pl.Int64, pl.Float64, pl.Boolean, pl.String)
    if not all(key in records or innermost(dtype) in plain for key, dtype in schema.items()):
        return False
    return (
        not records or records.items() <= dict(pl.scan_ndjson(block, infer_schema_length=None).collect_schema()).items()
    )

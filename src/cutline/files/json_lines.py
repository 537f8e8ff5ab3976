"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from cutline.files import byte_source
from cutline.files.byte_source import File
from cutline.files.joining import EXACT_IN_A_FLOAT, innermost
from cutline.files.json_cells import json_column
from cutline.files.lazy_polars import pl
from cutline.files.reader import Piece, Reader
from cutline.messages import InputError, message


class JsonLines(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        _, head = next(self._blocks(byte_source.HEAD_BYTES), (0, b""))
        self._head = list(self._objects(head, 0))
        self.header = list({key: None for record in self._head for key in record})
        if not self.header:
            raise InputError(message("{name} starts with no object that has a key.", name=file.name))
        if len(self._head) == 1 and _is_a_frame_by_column(self._head[0]):
            raise InputError(
                message(
                    '{name} holds a table column by column. Write it with to_json(orient="records").', name=file.name
                )
            )

    def find_all_keys(self) -> None:
        """Add the keys that first appear past the head of the file, which takes a pass over it."""
        import msgspec

        keys: dict[str, Any] = {}
        keys_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
        for offset, block in self._blocks():
            try:
                for line in filter(bytes.strip, block.split(b"\n")):
                    keys |= keys_of(line)
            except (ValueError, RecursionError):
                # Python's decoder also takes NaN, and names the line that is no object.
                keys |= {key: None for record in self._objects(block, offset) for key in record}
        self.header = list(keys)

    def lines(self) -> Iterator[bytes]:
        return chain.from_iterable(filter(bytes.strip, block.split(b"\n")) for _, block in self._blocks())

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        keys = [self.header[position] for position in wanted]
        schema = {key: json_column([record.get(key) for record in self._head]).dtype for key in keys}
        for offset, block in self._blocks():
            yield Piece(self._read(block, offset, schema), partial(self._locate, offset))

    def _read(self, block: bytes, offset: int, schema: dict[str, pl.DataType]) -> list[pl.Series]:
        with suppress(pl.exceptions.PolarsError):
            if _polars_can_read(block, schema):
                typed = pl.read_ndjson(block, schema=schema).get_columns()
                if not any(map(_may_be_rounded, typed)):
                    return typed
        columns: dict[str, list[Any]] = {key: [] for key in schema}
        for record in self._objects(block, offset):
            for key, cells in columns.items():
                cells.append(record.get(key))
        return [json_column(cells) for cells in columns.values()]

    def _blocks(self, size: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Whole lines, each block with the offset that `_locate` takes."""
        offset = 0
        for block in self.file.blocks(size or byte_source.BLOCK_BYTES):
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
                        "{locate} is not a whole JSON object. Write one object a line, or one array of objects.",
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


def _may_be_rounded(column: pl.Series) -> bool:
    return column.dtype == pl.Float64 and bool((column.abs() >= EXACT_IN_A_FLOAT).any())


def _is_a_frame_by_column(record: dict[str, Any]) -> bool:
    """Whether this is what pandas' `to_json` writes by default: each column as an object keyed by row."""
    rows = [list(column) if isinstance(column, dict) else [] for column in record.values()]
    return len(rows) > 1 and bool(rows[0]) and all(keys == rows[0] for keys in rows)

"""Parquet files."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from cutline.files.byte_source import File
from cutline.files.lazy_polars import pl
from cutline.files.reader import Piece, Reader


class Parquet(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self._scan = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        self.header = self._scan.collect_schema().names()
        self._rows: int = self._scan.select(pl.len()).collect().item()

    def estimated_rows(self) -> int:
        return self._rows

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        scan = self._scan.select(pl.nth(wanted))
        for start in range(0, self._rows or 1, rows or self._rows or 1):
            yield Piece(scan.slice(start, rows).collect().get_columns(), partial(self._locate, start))

    def _locate(self, start: int, row: int) -> str:
        return f"row {start + row + 1} of {self.file.name}"

"""Parquet and Arrow files, which state their own names and types."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from importlib.util import find_spec

from cutline.files.byte_source import File
from cutline.files.lazy_polars import pl
from cutline.files.reader import Piece, Reader


class Scanned(Reader):
    """A table of which Polars can read any range of rows."""

    def __init__(self, file: File, scan: pl.LazyFrame) -> None:
        self.file, self._scan = file, scan
        self.header = scan.collect_schema().names()
        self._rows: int = scan.select(pl.len()).collect().item()

    def estimated_rows(self) -> int:
        return self._rows

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        scan = self._scan.select(pl.nth(wanted))
        for start in range(0, self._rows or 1, rows or self._rows or 1):
            yield Piece(scan.slice(start, rows).collect().get_columns(), partial(self.file.row, start))


class Parquet(Scanned):
    def __init__(self, file: File) -> None:
        super().__init__(file, pl.scan_parquet(file.path, glob=False, hive_partitioning=False))


class Feather(Scanned):
    def __init__(self, file: File) -> None:
        super().__init__(file, pl.scan_ipc(file.path, glob=False, hive_partitioning=False))


class ArrowStream(Reader):
    """Arrow's streaming format, which has no index. Polars reads a column of it whole; pyarrow, batch by batch."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.header = self._read(None, rows=0).columns

    def estimated_rows(self) -> int:
        return self._rows

    @cached_property
    def _rows(self) -> int:
        with self.file.reading():
            return sum(map(len, self._frames([0])))

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        start = 0
        for frame in self._frames(list(wanted)):
            yield Piece(frame.get_columns(), partial(self.file.row, start))
            start += len(frame)

    def _read(self, wanted: list[int] | None, rows: int | None = None) -> pl.DataFrame:
        with open(self.file.path, "rb") as stream:
            return pl.read_ipc_stream(stream, columns=wanted, n_rows=rows)

    def _frames(self, wanted: list[int]) -> Iterator[pl.DataFrame]:
        if not find_spec("pyarrow"):
            yield self._read(wanted)
            return
        import pyarrow

        try:
            with pyarrow.OSFile(self.file.path) as stream, pyarrow.ipc.open_stream(stream) as batches:
                yield pl.DataFrame(batches.schema.empty_table().select(wanted))
                for batch in batches:
                    yield pl.DataFrame(batch.select(wanted))
        except pyarrow.ArrowException as error:
            raise OSError(str(error)) from None

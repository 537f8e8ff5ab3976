"""One table, from any number of files, whole or in batches."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import NDArray

from cutline.files.cells import Locate, as_text, is_text, stripped
from cutline.files.column_names import holds, match_columns
from cutline.files.finding import find_readers
from cutline.files.joining import concatenated, innermost
from cutline.files.lazy_polars import pl
from cutline.files.number_spelling import parse_numbers
from cutline.files.reader import Header, Hints, Piece, Reader
from cutline.files.workbook import Workbook
from cutline.messages import InputError, listed, message, message_of
from cutline.progress import stage, tracked

_READING = message("Reading")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table. `locate(row)` says where one of them stands, and may reread the file to do so."""

    numbers: dict[str, pl.Series]
    others: dict[str, pl.Series]
    decimal_comma: bool
    locate: Locate = field(repr=False)
    narrow_rows: dict[str, NDArray[np.bool_]] = field(default_factory=dict, repr=False)
    """For each column of numbers that joins float32 files with wider ones, the rows that came from float32."""


@stage(_READING)
def open_table(
    paths: Sequence[str | os.PathLike[str]],
    names: Sequence[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header: Header = True,
) -> Table:
    """The table in these files or folders; "-" is standard input. The column `names` locate each file's header.

    Without a `header` the columns are "1", "2" and so on. "if-named" takes a header only if it holds one of the names.
    """
    if not paths:
        raise InputError(message("there is no file to read. Name one, or - for standard input."))
    hints = Hints(names, encoding, sheet, header)
    readers = [reader for path in paths for reader in find_readers(os.fspath(path), hints)]
    for reader in readers:
        _check_hints(reader, hints)
    return Table(readers, [os.fspath(path) for path in paths if path != "-" and os.path.isdir(path)])


def _check_hints(reader: Reader, hints: Hints) -> None:
    if hints.sheet is not None and not isinstance(reader, Workbook):
        raise InputError(
            message(
                "{name} is not an xlsx workbook, so {sheet:--sheet} does not apply.",
                name=reader.file.name,
                sheet=hints.sheet,
            )
        )
    if hints.header is False and not reader.numbered:
        raise InputError(
            message("{name} names its own columns, so {--no-header:on} does not apply.", name=reader.file.name)
        )
    if reader.starts_with_data and (absent := [name for name in hints.names if not holds(reader.columns, name)]):
        raise InputError(
            message(
                'there is no column "{column}" in {name}, whose first line looks like data: {cells}. '
                "If it has no header, add {--no-header:on} and call the columns 1, 2 and so on.",
                column=absent[0],
                name=reader.file.name,
                cells=listed(reader.header),
            )
        )


@dataclass(frozen=True)
class Table:
    """The rows of several files, one after another. Their columns meet by name."""

    readers: list[Reader]
    folders: list[str]

    @property
    def columns(self) -> list[str]:
        return self.readers[0].columns

    @property
    def starts_with_data(self) -> bool:
        """Whether the line that was taken for the first file's header looks like a row of data."""
        return self.readers[0].starts_with_data

    def sample(self, rows: int = 200) -> pl.DataFrame:
        """The first rows of the first file, with text as numbers where it all is. A repeated name comes once."""
        reader = self.readers[0]
        names = list(dict.fromkeys(reader.columns))
        head: list[Piece] = []
        for piece in pieces(reader, [reader.columns.index(name) for name in names], (), rows):
            head.append(piece)
            if sum(map(len, head)) >= rows:
                break
        columns = {}
        for place, name in enumerate(names):
            column = stripped(concatenated([piece.columns[place] for piece in head], exact=True).head(rows))
            if is_text(column) and column.count():
                with suppress(InputError):
                    column = parse_numbers(column, name, str, decimal_comma=reader.decimal_comma)
            columns[name] = column
        return pl.DataFrame(columns)

    def estimated_rows(self) -> int:
        return sum(reader.estimated_rows() for reader in self.readers)

    def read(self, numbers: Sequence[str], others: Sequence[str], *, allow_empty: bool = False) -> Batch:
        """These columns of every row."""
        (batch,) = self._batches(numbers, others, None, _READING, allow_empty=allow_empty)
        return batch

    def parts(
        self, numbers: Sequence[str], others: Sequence[str], rows: int = 4_000_000, purpose: str = _READING
    ) -> Iterator[Batch]:
        """The same in order, in batches of `rows` rows at most. `purpose` names the pass where progress is shown."""
        return self._batches(numbers, others, rows, purpose)

    def watched(self, parts: Iterator[tuple[Reader, Piece]], description: str) -> Iterable[tuple[Reader, Piece]]:
        """One pass over the table's pieces, which reports how far it is."""
        return tracked(parts, description, self.estimated_rows, lambda part: len(part[1]))

    def _pieces(self, names: Sequence[str], others: Sequence[str], rows: int | None) -> Iterator[tuple[Reader, Piece]]:
        for reader in self.readers:
            wanted = positions(reader, names)
            numeric = {position for name, position in zip(names, wanted, strict=True) if name not in others}
            for piece in pieces(reader, wanted, numeric, rows):
                yield reader, piece

    def _batches(
        self,
        numbers: Sequence[str],
        others: Sequence[str],
        rows: int | None,
        purpose: str,
        *,
        allow_empty: bool = False,
    ) -> Iterator[Batch]:
        names = list(dict.fromkeys([*numbers, *others]))
        held: list[tuple[Reader, Piece]] = []
        count = 0
        for reader, piece in self.watched(self._pieces(names, others, rows), purpose):
            if rows and count + len(piece) > rows:
                yield _emptied(held, names, numbers, others)
                count = 0
            if len(piece):
                held.append((reader, piece))
                count += len(piece)
        if held:
            yield _emptied(held, names, numbers, others)
        elif allow_empty:
            yield Batch(_without_rows(numbers, pl.Float64), _without_rows(others, pl.String), False, str)
        else:
            files = listed([reader.file.name for reader in self.readers], quoted=False)
            raise InputError(message("there are no rows below the header of {files}.", files=files))


def _without_rows(names: Sequence[str], dtype: type[pl.DataType]) -> dict[str, pl.Series]:
    return {name: pl.Series(name, [], dtype) for name in names}


def positions(reader: Reader, names: Sequence[str]) -> list[int]:
    """Where each of the table's columns stands in this file."""
    columns = reader.columns
    index = {column: position for position, column in enumerate(columns)}
    if len(index) == len(columns) and all(name in index for name in names):
        return [index[name] for name in names]
    try:
        return [index[next(iter(match_columns(name, columns)))] for name in names]
    except InputError as error:
        raise InputError(message("in {name}, {error}", name=reader.file.name, error=message_of(error))) from None


def pieces(reader: Reader, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
    """A reader's pieces, cut to `rows`, with the columns in the order wanted and those of its folders filled in."""
    width = len(reader.header)
    stored = sorted({position for position in wanted if position < width}) or [0]
    constants = {position: reader.partition[reader.columns[position]] for position in wanted if position >= width}
    with reader.file.reading():
        for piece in reader.pieces(stored, numeric, rows):
            columns = dict(zip(stored, piece.columns, strict=True))
            for position, value in constants.items():
                columns[position] = pl.repeat(value, len(piece), dtype=pl.String, eager=True)
            for start in range(0, len(piece) or 1, rows or len(piece) or 1):
                part = [columns[position].slice(start, rows) for position in wanted]
                yield Piece(part, partial(_shifted, piece.locate, start), piece.stripped)


def batch_of(
    held: Sequence[tuple[Reader, Piece]], names: Sequence[str], numbers: Sequence[str], others: Sequence[str]
) -> Batch:
    """One batch from pieces whose columns have these names."""
    index = {name: position for position, name in enumerate(names)}
    files = [(reader, [piece for _, piece in group]) for reader, group in groupby(held, lambda pair: pair[0])]
    every = [piece for _, piece in held]

    parsed, narrow_rows = {}, {}
    for name in numbers:
        parts = [_numbers(group, index[name], name, reader.decimal_comma) for reader, group in files]
        _refuse_mixed_shapes(name, parts, [reader for reader, _ in files])
        parsed[name] = concatenated(parts).alias(name)
        narrow = [_is_float32(part.dtype) for part in parts]
        if any(narrow) and not _is_float32(parsed[name].dtype):
            narrow_rows[name] = np.repeat(narrow, [len(part) for part in parts])

    def other_column(name: str) -> pl.Series:
        column = concatenated([piece.columns[index[name]] for piece in every], exact=True)
        return column if all(piece.stripped for piece in every) else stripped(column)

    return Batch(
        parsed,
        {name: other_column(name).alias(name) for name in others},
        any(reader.decimal_comma for reader, _ in files),
        _locator(every),
        narrow_rows,
    )


def _is_float32(dtype: pl.DataType) -> bool:
    return innermost(dtype) == pl.Float32


def _refuse_mixed_shapes(name: str, parts: Sequence[pl.Series], readers: Sequence[Reader]) -> None:
    files = {part.dtype.is_nested(): reader.file for part, reader in zip(parts, readers, strict=True) if part.count()}
    if len(files) > 1:
        raise InputError(
            message(
                'column "{name}" holds lists or records in {nested}, but single numbers in {flat}.',
                name=name,
                nested=files[True].name,
                flat=files[False].name,
            )
        )


def _emptied(
    held: list[tuple[Reader, Piece]], names: Sequence[str], numbers: Sequence[str], others: Sequence[str]
) -> Batch:
    """The batch, with the pieces let go, so that their text is not kept while the caller works."""
    batch = batch_of(held, names, numbers, others)
    held.clear()
    return batch


def _numbers(group: Sequence[Piece], position: int, name: str, decimal_comma: bool | None) -> pl.Series:
    parts = [piece.columns[position] for piece in group]
    if any(part.dtype == pl.String for part in parts):
        # Parts that were already parsed go back to text, so that the column is judged as a whole.
        parts = [_as_written(part, decimal_comma) for part in parts]
    return parse_numbers(concatenated(parts), name, _locator(group), decimal_comma=decimal_comma)


def _as_written(part: pl.Series, decimal_comma: bool | None) -> pl.Series:
    if not part.dtype.is_float():
        return part
    return as_text(part).str.strip_suffix(".0").str.replace(".", "," if decimal_comma else ".", literal=True)


def _locator(group: Sequence[Piece]) -> Locate:
    starts, locators = [0, *accumulate(map(len, group))], [piece.locate for piece in group]

    def locate(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return locators[index](int(row) - starts[index])

    return locate


def _shifted(locate: Locate, start: int, row: int) -> str:
    return locate(start + row)

"""One table, from any number of files, whole or in batches."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, groupby

from cutline.files.byte_source import Piece, Source
from cutline.files.cells import Locate, as_text, joined, stripped
from cutline.files.column_names import match_columns
from cutline.files.finding import find_sources
from cutline.files.lazy_polars import pl
from cutline.files.number_spelling import parse_numbers
from cutline.messages import InputError, listed, message, message_of


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table. `locate(row)` says where one of them stands, and may reread the file to do so."""

    numbers: dict[str, pl.Series]
    others: dict[str, pl.Series]
    decimal_comma: bool
    locate: Locate = field(repr=False)


def open_table(
    paths: Sequence[str | os.PathLike[str]],
    names: Sequence[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """The table in these files or folders; "-" is standard input. The column `names` locate each file's header."""
    if not paths:
        raise InputError(message("there is no file to read. Name one, or - for standard input."))
    return Table([source for path in paths for source in find_sources(os.fspath(path), names, encoding, sheet)])


@dataclass(frozen=True)
class Table:
    sources: list[Source]

    @property
    def columns(self) -> list[str]:
        return self.sources[0].columns

    def estimated_rows(self) -> int:
        return sum(source.estimated_rows() for source in self.sources)

    def read(self, numbers: Sequence[str], others: Sequence[str], *, allow_empty: bool = False) -> Batch:
        """These columns of every row."""
        (batch,) = self._batches(numbers, others, None, allow_empty=allow_empty)
        return batch

    def parts(self, numbers: Sequence[str], others: Sequence[str], rows: int = 4_000_000) -> Iterator[Batch]:
        """The same in order, in batches of `rows` rows at most."""
        return self._batches(numbers, others, rows)

    def _batches(
        self, numbers: Sequence[str], others: Sequence[str], rows: int | None, *, allow_empty: bool = False
    ) -> Iterator[Batch]:
        names = list(dict.fromkeys([*numbers, *others]))
        held: list[tuple[Source, Piece]] = []
        count = 0
        for source in self.sources:
            wanted = positions(source, names)
            numeric = {position for name, position in zip(names, wanted, strict=True) if name not in others}
            for piece in pieces(source, wanted, numeric, rows):
                if rows and count + len(piece) > rows:
                    yield _emptied(held, names, numbers, others)
                    count = 0
                if len(piece):
                    held.append((source, piece))
                    count += len(piece)
        if held:
            yield _emptied(held, names, numbers, others)
        elif allow_empty:
            yield Batch(_without_rows(numbers, pl.Float64), _without_rows(others, pl.String), False, str)
        else:
            files = listed([source.file.name for source in self.sources], quoted=False)
            raise InputError(message("there are no rows below the header of {files}.", files=files))


def _without_rows(names: Sequence[str], dtype: type[pl.DataType]) -> dict[str, pl.Series]:
    return {name: pl.Series(name, [], dtype) for name in names}


def positions(source: Source, names: Sequence[str]) -> list[int]:
    """Where each of the table's columns stands in this file."""
    columns = source.columns
    index = {column: position for position, column in enumerate(columns)}
    if len(index) == len(columns) and all(name in index for name in names):
        return [index[name] for name in names]
    try:
        return [index[next(iter(match_columns(name, columns)))] for name in names]
    except InputError as error:
        raise InputError(message("in {name}, {error}", name=source.file.name, error=message_of(error))) from None


def pieces(source: Source, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
    """A source's pieces, cut to `rows`, with the columns in the order wanted and those of its folders filled in."""
    width = len(source.header)
    stored = sorted({position for position in wanted if position < width}) or [0]
    constants = {position: source.partition[source.columns[position]] for position in wanted if position >= width}
    with source.file.reading():
        for piece in source.pieces(stored, numeric, rows):
            columns = dict(zip(stored, piece.columns, strict=True))
            for position, value in constants.items():
                columns[position] = pl.repeat(value, len(piece), dtype=pl.String, eager=True)
            for start in range(0, len(piece) or 1, rows or len(piece) or 1):
                part = [columns[position].slice(start, rows) for position in wanted]
                yield Piece(part, partial(_shifted, piece.locate, start), piece.stripped)


def gathered(
    held: Sequence[tuple[Source, Piece]], names: Sequence[str], numbers: Sequence[str], others: Sequence[str]
) -> Batch:
    """One batch from pieces whose columns have these names."""
    index = {name: position for position, name in enumerate(names)}
    files = [(source, [piece for _, piece in group]) for source, group in groupby(held, lambda pair: pair[0])]
    every = [piece for _, piece in held]

    def number_column(name: str) -> pl.Series:
        return joined([_numbers(group, index[name], name, source.decimal_comma) for source, group in files])

    def other_column(name: str) -> pl.Series:
        column = joined([piece.columns[index[name]] for piece in every])
        return column if all(piece.stripped for piece in every) else stripped(column)

    return Batch(
        {name: number_column(name).alias(name) for name in numbers},
        {name: other_column(name).alias(name) for name in others},
        any(source.decimal_comma for source, _ in files),
        _locator(every),
    )


def _emptied(
    held: list[tuple[Source, Piece]], names: Sequence[str], numbers: Sequence[str], others: Sequence[str]
) -> Batch:
    """The batch, with the pieces let go, so that their text is not kept while the caller works."""
    batch = gathered(held, names, numbers, others)
    held.clear()
    return batch


def _numbers(group: Sequence[Piece], position: int, name: str, decimal_comma: bool | None) -> pl.Series:
    parts = [piece.columns[position] for piece in group]
    if any(part.dtype == pl.String for part in parts):
        # Parts that were already parsed go back to text, so that the column is judged as a whole.
        parts = [_as_written(part, decimal_comma) for part in parts]
    return parse_numbers(joined(parts), name, _locator(group), decimal_comma=decimal_comma)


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

"""A copy of a table with columns added, written as it is read."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

from cutline.files.atomic import replacing, reporting_failure
from cutline.files.cells import as_text, is_text
from cutline.files.columnar import Parquet
from cutline.files.delimited import Delimited
from cutline.files.joining import as_type, shared_type
from cutline.files.json_lines import JsonLines
from cutline.files.lazy_polars import pl
from cutline.files.parquet_metadata import kept_metadata
from cutline.files.reader import Piece, Reader
from cutline.files.table import Batch, Table, batch_of, pieces, positions
from cutline.messages import InputError, listed, message
from cutline.progress import stage

_BATCH_CELLS = 4_000_000
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_FORMULA = r"^[=+\-@\t\r]"
_PLAIN_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


class _Rows(NamedTuple):
    kept: list[pl.Series]
    added: dict[str, pl.Series]


@stage(message("Writing"))
def write_with_columns(
    table: Table,
    numbers: Sequence[str],
    others: Sequence[str],
    decide: Callable[[Batch], dict[str, pl.Series]],
    output: str | os.PathLike[str] | None,
) -> int:
    """Write every row and column, and what `decide` makes of the `numbers` and `others`. Returns the count of rows."""
    path = "-" if output is None else os.fspath(output)
    suffix, compressed = format_of(path)
    refuse_overwriting(table, path)
    json_readers = [reader for reader in table.readers if isinstance(reader, JsonLines)]
    for reader in json_readers:
        with reader.file.reading():
            reader.find_all_keys()
    batches = _decided(table, numbers, others, decide)
    with _output(path, compressed=compressed) as stream:
        if suffix == ".parquet":
            return _write_parquet(batches, table, stream)
        if suffix in ("", ".csv", ".tsv"):
            return _write_delimited(batches, table.readers[0], suffix, stream)
        if len(json_readers) == len(table.readers) and not any(reader.partition for reader in json_readers):
            return _extend_json_lines(batches, chain.from_iterable(reader.lines() for reader in json_readers), stream)
        return sum(_write_json_lines(_frame(rows, table.columns), stream) for rows in batches)


@stage(message("Writing"))
def write_frame(frame: pl.DataFrame, output: str | os.PathLike[str]) -> None:
    """Writes a table of ours in the format that the path names; "-" is CSV on standard output.

    All of a CSV file's text is made inert, the header too, since names and cells may be a user's.
    """
    path = os.fspath(output)
    suffix, compressed = format_of(path)
    frame = frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
    with _output(path, compressed=compressed) as stream:
        if suffix == ".parquet":
            frame.write_parquet(content := io.BytesIO())
            stream.write(content.getbuffer())
        elif suffix in (".jsonl", ".ndjson"):
            _write_json_lines(frame, stream)
        else:
            for columns in ([pl.Series([name]) for name in frame.columns], frame.get_columns()):
                cells = pl.DataFrame({str(place): _inert(_flat(column)) for place, column in enumerate(columns)})
                stream.write(
                    cells.write_csv(include_header=False, separator="\t" if suffix == ".tsv" else ",").encode()
                )


@contextmanager
def _output(path: str, *, compressed: bool) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        stream = stack.enter_context(_opened(path))
        if compressed:
            stream = cast("IO[bytes]", stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0)))
        yield stream


def format_of(path: str) -> tuple[str, bool]:
    """The suffix of an output's format, and whether it is compressed. One that cannot be written is refused."""
    name = path.lower()
    suffix = os.path.splitext(name.removesuffix(".gz"))[1]
    if suffix not in ("", *_SUFFIXES) or name.endswith(".parquet.gz"):
        raise InputError(
            message(
                "cannot tell which format to write {path} in. End it in .csv, .tsv, .csv.gz, .jsonl or .parquet.",
                path=path,
            )
        )
    return suffix, name.endswith(".gz")


def refuse_overwriting(table: Table, path: str) -> None:
    above = [] if path == "-" else [folder for folder in Path(os.path.realpath(path)).parents if folder.exists()]
    for folder in table.folders:
        if any(parent.samefile(folder) for parent in above):
            raise InputError(
                message(
                    "{path} is inside the input folder {folder}, so its rows would be read twice from now on. "
                    "Write it elsewhere.",
                    path=path,
                    folder=folder,
                )
            )
    try:
        target = os.fstat(sys.stdout.fileno()) if path == "-" else os.stat(path)
    except OSError:
        return
    for reader in table.readers:
        if os.path.samestat(target, os.stat(reader.file.path)):
            raise InputError(
                message("the output would overwrite the input {name}. Write to another file.", name=reader.file.name)
            )


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    if path == "-":
        with reporting_failure(message("standard output")):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with replacing(path) as temporary, open(temporary, "wb") as stream:
            yield stream


def _decided(
    table: Table, numbers: Sequence[str], others: Sequence[str], decide: Callable[[Batch], dict[str, pl.Series]]
) -> Iterator[_Rows]:
    columns = table.columns
    positions(table.readers[0], [*numbers, *others])  # Refuses a repeated name.
    taken = {column.casefold() for column in columns}
    for reader, piece in table.watched(_whole_rows(table), message("Writing")):
        added = decide(batch_of([(reader, piece)], columns, numbers, others))
        if clashes := [name for name in added if name.casefold() in taken]:
            raise InputError(
                message(
                    '{name} already has a column "{clashes}". Rename or remove it.',
                    name=reader.file.name,
                    clashes=clashes[0],
                )
            )
        yield _Rows(piece.columns, added)


def _whole_rows(table: Table) -> Iterator[tuple[Reader, Piece]]:
    """Each file's pieces, with all of the table's columns."""
    columns = table.columns
    for reader in table.readers:
        wanted = range(len(columns)) if reader.columns == columns else positions(reader, columns)
        if extra := [reader.columns[at] for at in sorted(set(range(len(reader.columns))) - set(wanted))]:
            raise InputError(
                message(
                    "{name} has {extra}, which the first file lacks. Give it alone.",
                    name=reader.file.name,
                    extra=listed(extra),
                )
            )
        for piece in pieces(reader, wanted, (), max(_BATCH_CELLS // len(columns), 1)):
            yield reader, piece


def _write_delimited(batches: Iterator[_Rows], first: Reader, suffix: str, stream: IO[bytes]) -> int:
    separator, encoding, comma = ",", "utf-8", False
    if isinstance(first, Delimited):
        separator, encoding, comma = first.separator, first.file.encoding, bool(first.decimal_comma)
        if first.file.start.startswith(codecs.BOM_UTF8):
            encoding = "utf-8-sig"
    if suffix == ".tsv":
        separator = "\t"
    elif suffix == ".csv" and separator == "\t":
        separator = ","
    encoder = codecs.getincrementalencoder(encoding)()

    def write(columns: Sequence[pl.Series]) -> None:
        frame = pl.DataFrame({str(position): _flat(column) for position, column in enumerate(columns)})
        text = frame.write_csv(include_header=False, separator=separator, decimal_comma=comma)
        try:
            stream.write(encoder.encode(text))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise InputError(
                message(
                    '{encoding} has no "{character}". Write .parquet or .jsonl instead.',
                    encoding=encoding,
                    character=character,
                )
            ) from None

    count = 0
    for index, (kept, added) in enumerate(batches):
        if index == 0 and not first.numbered:
            names = [*first.header, *first.columns[len(first.header) :]]
            write([pl.Series([name or None]) for name in names] + [_inert(pl.Series([name])) for name in added])
        write([*kept, *map(_inert, added.values())])
        count += len(kept[0])
    return count


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    return as_text(column) if column.dtype.is_nested() or column.dtype == pl.Duration else column


def _inert(column: pl.Series) -> pl.Series:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    if not is_text(column):
        return column
    text = column.cast(pl.String)
    return ("'" + text).zip_with(text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER), text)


def _frame(rows: _Rows, columns: Sequence[str]) -> pl.DataFrame:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(
            message(
                'several columns are named "{repeated}", which only CSV can hold. Rename them.', repeated=repeated[0]
            )
        )
    return pl.DataFrame(dict(zip(columns, rows.kept, strict=True)) | rows.added)


def _write_json_lines(frame: pl.DataFrame, stream: IO[bytes]) -> int:
    stream.write(frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson().encode())
    return len(frame)


def _extend_json_lines(batches: Iterator[_Rows], lines: Iterator[bytes], stream: IO[bytes]) -> int:
    """Adds to each line as it stands: a frame would give every object the same keys and every key one type."""
    count = 0
    for _, added in batches:
        additions = pl.DataFrame(added).write_ndjson().encode().splitlines()
        openings = [line.rstrip().removesuffix(b"}").rstrip() for line in islice(lines, len(additions))]
        pairs = zip(openings, additions, strict=False)
        extended = [opening + (b"" if opening[-1:] == b"{" else b",") + addition[1:] for opening, addition in pairs]
        stream.write(b"\n".join([*extended, b""]))
        count += len(additions)
    return count


def _write_parquet(batches: Iterator[_Rows], table: Table, stream: IO[bytes]) -> int:
    """Goes through a temporary file for each batch, since a column's type is known only after the last."""
    with tempfile.TemporaryDirectory(prefix="cutline-") as folder:
        schemas, count = {}, 0
        try:
            for index, rows in enumerate(batches):
                frame, path = _frame(rows, table.columns), os.path.join(folder, str(index))
                frame.write_parquet(path, compression="lz4", statistics=False)
                schemas[path], count = frame.schema, count + len(frame)
            shared = {name: shared_type([schema[name] for schema in schemas.values()]) for name in frame.columns}
            for path in (path for path, schema in schemas.items() if schema != shared):
                with open(path, "rb") as part:
                    frame = pl.read_parquet(part)
                pl.DataFrame([as_type(column, shared[column.name]) for column in frame]).write_parquet(path)
            first = table.readers[0]
            metadata = kept_metadata(first.file.path, shared) if isinstance(first, Parquet) else {}
            parts = pl.scan_parquet(list(schemas), glob=False, hive_partitioning=False)
            parts.sink_parquet(stream, metadata=metadata)
        except pl.exceptions.PolarsError as error:
            # Polars reports a full disk as an error of its own.
            raise OSError(str(error).partition("\n")[0]) from None
    return count

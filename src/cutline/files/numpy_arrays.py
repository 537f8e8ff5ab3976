"""NumPy's npy and npz files. Nothing in them is ever unpickled."""

from __future__ import annotations

import math
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutline.files.byte_source import File
from cutline.files.column_names import holds
from cutline.files.header_row import numbered_columns
from cutline.files.lazy_polars import pl
from cutline.files.reader import Hints, Piece, Reader
from cutline.limits import NPZ_BYTES, SCORE_COLUMNS
from cutline.messages import InputError, cause_of, counted, message


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]


class Npy(Reader):
    """One array. Its columns are its fields, or those of a matrix, or else the array itself."""

    def __init__(self, file: File, hints: Hints) -> None:
        self.file = file
        with _reading(file), open(file.path, "rb") as stream:
            _refuse_objects(_layout(stream).dtype, file.name)
            array = np.atleast_1d(np.load(file.path, mmap_mode="r", allow_pickle=False))
        if array.dtype.names:
            self.header = list(array.dtype.names)
            self._arrays = [array[name] for name in self.header]
        else:
            SCORE_COLUMNS.check(array.shape[1] if array.ndim == 2 else 1)
            self._arrays = list(array.T) if array.ndim == 2 and array.shape[1] else [array]
            self.header, self.numbered = numbered_columns(len(self._arrays)), hints.header is False

    def estimated_rows(self) -> int:
        return len(self._arrays[0])

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        step = rows or self.estimated_rows() or 1
        with _reading(self.file):
            for start in range(0, self.estimated_rows() or 1, step):
                columns = [_series(self._arrays[position][start : start + step]) for position in wanted]
                yield Piece(columns, partial(self.file.row, start))


class Npz(Reader):
    """Named arrays. Those of the commonest length are the columns; others, such as a list of classes, are not."""

    def __init__(self, file: File, hints: Hints) -> None:
        self.file, self._layouts = file, {}
        with _reading(file), zipfile.ZipFile(file.path) as archive:
            NPZ_BYTES.check(sum(member.file_size for member in archive.infolist()), message("Save it as Parquet."))
            for member in archive.namelist():
                with archive.open(member) as stream:
                    self._layouts[member.removesuffix(".npy")] = _layout(stream)
        lengths = {name: layout.shape[0] for name, layout in self._layouts.items() if layout.shape}
        if not lengths:
            raise InputError(message("{name} holds no array with rows. Save each column as an array.", name=file.name))
        named = {name: rows for name, rows in lengths.items() if any(holds([name], asked) for asked in hints.names)}
        tally = Counter((named or lengths).values())
        self._rows = max(tally, key=lambda rows: (tally[rows], rows))
        self.header = [name for name in lengths if lengths[name] == self._rows]
        if uneven := [name for name in named if name not in self.header]:
            raise InputError(
                message(
                    'in {name}, "{uneven}" has {rows} but "{other}" has {count:,}. They must be of one length.',
                    name=file.name,
                    uneven=uneven[0],
                    rows=counted(lengths[uneven[0]], "row"),
                    other=self.header[0],
                    count=self._rows,
                )
            )

    def estimated_rows(self) -> int:
        return self._rows

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        step = rows or self._rows or 1
        starts = range(0, self._rows or 1, step)
        with _reading(self.file), zipfile.ZipFile(self.file.path) as archive:
            arrays = [self._slices(archive, self.header[position], starts) for position in wanted]
            for start, *parts in zip(starts, *arrays, strict=True):
                yield Piece(list(map(_series, parts)), partial(self.file.row, start))

    def _slices(self, archive: zipfile.ZipFile, name: str, starts: range) -> Iterator[NDArray[Any]]:
        shape, by_column, dtype = self._layouts[name]
        _refuse_objects(dtype, message('the array "{array}" of {name}', array=name, name=self.file.name))
        with archive.open(f"{name}.npy") as stream:
            if by_column or dtype.names or len(starts) == 1:
                whole = np.lib.format.read_array(stream, allow_pickle=False)
                yield from (whole[start : start + starts.step] for start in starts)
                return
            _layout(stream)
            for start in starts:
                part = (min(starts.step, self._rows - start), *shape[1:])
                yield np.frombuffer(stream.read(math.prod(part) * dtype.itemsize), dtype).reshape(part)


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, MemoryError, RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile) as error:
        raise InputError(message("cannot read {name}: {cause}.", name=file.name, cause=cause_of(error))) from None


def _layout(stream: IO[bytes]) -> _Layout:
    if np.lib.format.read_magic(stream) == (1, 0):
        return _Layout(*np.lib.format.read_array_header_1_0(stream))
    return _Layout(*np.lib.format.read_array_header_2_0(stream))


def _refuse_objects(dtype: np.dtype[Any], title: str) -> None:
    if dtype.hasobject:
        raise InputError(
            message(
                "{title} holds pickled Python objects, which cutline never loads, since that can run any code. "
                "Save it with .astype(str) or .astype(float), or as Parquet.",
                title=title,
            )
        )


def _series(array: NDArray[Any]) -> pl.Series:
    if array.dtype.names:
        return pl.DataFrame({name: _series(array[name]) for name in array.dtype.names}).to_struct()
    kind = array.dtype.kind
    if kind in "cV" or (kind == "f" and array.dtype.itemsize > 8):
        raise ValueError(message("values of the type {dtype} are not supported", dtype=array.dtype))
    if kind == "S":
        array = np.char.decode(array, "utf-8")
    elif kind in "mM" and np.datetime_data(array.dtype)[0] not in ("ms", "us", "ns"):
        array = array.astype(f"{kind}8[ms]")
    # A copy, since Polars would otherwise keep a view of the mapped file.
    return pl.Series(np.array(array, array.dtype.newbyteorder("="), order="C"))

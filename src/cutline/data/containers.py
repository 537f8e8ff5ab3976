"""Any one container of values as a Column: lists, NumPy, pandas, Polars, Arrow, torch or SciPy. None is modified."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, any_in_row, blocks, dense_codes, in_parallel, value_range
from cutline.counts.lazy import lazy
from cutline.counts.rows import as_label
from cutline.messages import InputError, message

if TYPE_CHECKING:
    import polars as pl


def by_index(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    """How an error names it."""
    values: Array
    """Numbers or booleans or, with `levels`, places in those."""
    levels: list[Any] | None = None
    missing: Array | None = None
    """Beyond any NaN among the values."""
    name: str | None = None
    key: str | None = None
    """The class that its name stands for."""
    own_type: str | None = None
    """A float type that NumPy lacks."""
    index: Any = None
    locate: Callable[[int], str] = by_index
    decimal_comma: bool = False
    positions: Array | None = None
    """Each value's place in the data as it was given; None where that is its place here."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Column":
        locate, missing = self.locate, None if self.missing is None else self.missing[rows]
        values, levels = self.values[rows], self.levels
        if levels is not None:
            kept, values = dense_codes(values)
            levels = [levels[place] for place in kept.tolist()]
        positions = rows if self.positions is None else self.positions[rows]
        return replace(
            self,
            values=values,
            levels=levels,
            missing=missing,
            positions=positions,
            locate=lambda row: locate(int(rows[row])),
        )

    @lazy
    def ends(self) -> tuple[Any, Any]:
        return value_range(self.values) if self.values.size else (0, 0)

    def absent(self) -> Array | None:
        """Which rows have no value; None where all have one."""
        gaps = self.missing
        if self.values.dtype.kind == "f" and math.isnan(self.ends[0]):
            nans = any_in_row(np.isnan(self.values))
            gaps = nans if gaps is None else gaps | nans
        return gaps if gaps is not None and gaps.any() else None

    def coded(self) -> "Column":
        """As levels and places."""
        if self.levels is not None:
            return self
        distinct, codes = _two_values(self.values) or dense_codes(self.values)
        return replace(self, values=codes, levels=[as_label(level) for level in distinct.tolist()])


def _two_values(values: Array) -> tuple[Array, Array] | None:
    """The usual label column, in one pass."""
    if values.dtype == bool and values.any() and not values.all():
        return np.array([False, True]), values.view(np.uint8)
    probe = np.unique(values[:: max(1, len(values) // 2048)])
    if len(probe) == 1:
        probe = np.unique(value_range(values)).astype(values.dtype)
    if len(probe) != 2:
        return None
    second = np.empty(len(values), bool)

    def holds_no_other(part: slice) -> bool:
        np.equal(values[part], probe[1], out=second[part])
        return bool(np.count_nonzero(second[part]) + np.count_nonzero(values[part] == probe[0]) == len(second[part]))

    return (probe, second.view(np.uint8)) if all(in_parallel(holds_no_other, blocks(len(values), 2 * BLOCK))) else None


def library_of(value: Any) -> str:
    """Tells containers apart without importing any of their libraries."""
    known = ("pandas", "polars", "pyarrow", "torch", "scipy", "dask", "pyspark")
    modules = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((module for module in modules if module in known), "")


def is_distributed(data: Any) -> bool:
    return library_of(data) in ("dask", "pyspark")


def refuse_distributed(values: Any) -> None:
    if is_distributed(values):
        raise InputError(
            message(
                "this would collect the rows of a Dask or Spark frame. Only cl.evaluate and cl.choose work "
                "on one: pass the frame as data= and name its columns."
            )
        )


def to_column(values: Any, title: str) -> Column:
    column = _convert(values, title)
    if column.values.ndim == 2 and column.values.shape[1] == 1:
        return replace(column, values=column.values[:, 0])
    if column.values.ndim not in (1, 2) or column.values.shape[1:] == (0,):
        raise InputError(
            message(
                "{title} must be a column or a matrix, but has the shape {shape}.",
                title=title,
                shape=column.values.shape,
            )
        )
    return column


def _convert(values: Any, title: str) -> Column:
    library = "" if type(values) is np.ndarray else library_of(values)
    if library:
        refuse_distributed(values)
    if isinstance(values, list) and values and library_of(values[0]) == "torch":
        values = [item.detach().cpu().double().numpy() if library_of(item) == "torch" else item for item in values]
    if library == "pandas":
        return _from_pandas(values, title)
    if library in ("polars", "pyarrow"):
        import polars as pl

        if not hasattr(type(values), "__len__"):
            raise InputError(
                message(
                    "{title} must be a list, an array or a Series, but is {name}.",
                    title=title,
                    name=type(values).__name__,
                )
            )
        return from_polars(pl.Series(values), title)
    if library == "torch":
        tensor = values.detach().cpu()
        lacking = tensor.is_floating_point() and str(tensor.dtype) not in (
            "torch.float16",
            "torch.float32",
            "torch.float64",
        )
        return Column(title, (tensor.float() if lacking else tensor).numpy(), own_type="bfloat16" if lacking else None)
    if library == "scipy":
        return Column(title, values.toarray(order="F"))
    if isinstance(values, np.ma.MaskedArray):
        masked = any_in_row(np.ma.getmaskarray(values))
        column = _convert(values.data, title)
        return replace(column, missing=masked if column.missing is None else masked | column.missing)
    if hasattr(values, "__array__"):
        return _from_numpy(np.asarray(values), title)
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise InputError(
            message(
                "{title} must be a list, an array or a Series, but is {name}.", title=title, name=type(values).__name__
            )
        )
    return _from_objects(values if isinstance(values, list) else list(values), title)


def _from_numpy(values: Array, title: str) -> Column:
    kind = values.dtype.kind
    if kind in "biuf":
        return Column(title, values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("=")))
    if kind == "M":
        days, codes = dense_codes(values.ravel().astype("datetime64[D]").view(np.int64))
        return _with_levels(title, codes, days.view("datetime64[D]").tolist())
    if kind in "cVm" or values.ndim == 0:
        raise InputError(
            message(
                "{title} must hold numbers or labels, but holds {dtype} with the shape {shape}.",
                title=title,
                dtype=values.dtype,
                shape=values.shape,
            )
        )
    if kind in "US" and values.ndim == 1 and len(values) > BLOCK and (found := _common_texts(values)):
        return _with_levels(title, *found)
    return _from_objects((values[:, 0] if values.shape[1:] == (1,) else values).tolist(), title)


def _common_texts(values: Array) -> tuple[Array, list[Any]] | None:
    """Places and levels with no Python string for each row, if a probe has seen every level."""
    levels, codes = np.unique(values[:: len(values) // 16_384]), np.empty(len(values), np.intp)

    def all_known(part: slice) -> bool:
        codes[part] = levels.searchsorted(values[part])
        return np.array_equal(levels.take(codes[part], mode="clip").view(np.uint8), values[part].copy().view(np.uint8))

    return (codes, levels.tolist()) if len(levels) < 2048 and all(in_parallel(all_known, blocks(len(values)))) else None


def _from_objects(items: list[Any], title: str) -> Column:
    if not (items and isinstance(items[0], str)):
        try:
            array = np.array(items)
            if array.dtype.kind in "biuf" and array.shape[1:] != (0,):
                return Column(title, array)
            if array.ndim == 2 and array.dtype.kind == "O" and not any(isinstance(cell, str) for cell in array.flat):
                return Column(title, array.astype(np.float64))
        except (ValueError, TypeError, RuntimeError):
            pass
    # Plain Python, not Polars, whose threads do not survive a fork.
    try:
        try:
            levels = dict.fromkeys(items)
        except TypeError:
            levels = dict.fromkeys(items := list(map(_hashable, items)))
    except TypeError:
        raise InputError(
            message("{title} must hold numbers or labels, but holds nested values.", title=title)
        ) from None
    places = {level: place for place, level in enumerate(levels)}
    codes = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    return _with_levels(title, codes, [_hashable(level) for level in levels])


def _hashable(item: Any) -> Any:
    if isinstance(item, list | set | frozenset | tuple | np.ndarray):
        return tuple(map(as_label, item))
    return item


def _with_levels(title: str, codes: Array, levels: list[Any]) -> Column:
    """Place -1 is a missing value, as is any level that spells one."""
    if set(map(type, levels)) == {str} and all(map(str.strip, levels)):
        # Ids and clusters can have millions of levels, which need no look one by one.
        empty = np.arange(len(levels) + 1) == len(levels)
    else:
        levels = [as_label(level) for level in levels]
        empty = np.array([*map(_is_missing, levels), True])
    if not empty[:-1].any() and not (len(codes) and codes.dtype.kind == "i" and codes.min() < 0):
        return Column(title, codes, levels)
    places = np.where(empty, empty[:-1].size - empty[:-1].sum(), np.cumsum(~empty) - 1)
    kept = [level for level, gone in zip(levels, empty, strict=False) if not gone]
    return Column(title, places[codes], [*kept, None], empty[codes])


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def _from_pandas(series: Any, title: str) -> Column:
    index, dtype = getattr(series, "index", None), series.dtype
    numpy_type = getattr(dtype, "numpy_dtype", dtype)
    if getattr(dtype, "tz", None) is not None:
        series = series.dt.tz_localize(None) if index is not None else series.tz_localize(None)
        column = _from_numpy(series.to_numpy(), title)
    elif isinstance(dtype, np.dtype):
        column = _from_numpy(series.to_numpy(), title)
    elif isinstance(numpy_type, np.dtype) and numpy_type.kind in "biuf":
        column = Column(title, series.to_numpy(dtype=numpy_type, na_value=0), missing=np.asarray(series.isna()))
    elif "list" in str(dtype):
        column = _from_objects(series.tolist(), title)
    else:
        codes, levels = series.factorize()
        column = _with_levels(title, codes, levels.tolist())
    name = getattr(series, "name", None)
    return replace(column, index=index, name=name if isinstance(name, str) else None)


def from_polars(series: "pl.Series", title: str) -> Column:
    import polars as pl

    dtype, name = series.dtype, series.name or None
    if dtype == pl.Null or dtype.is_decimal():
        series = series.cast(pl.Float64)
    elif dtype == pl.Datetime:
        series = series.dt.date()
    if series.dtype.is_numeric() or dtype == pl.Boolean:
        if not series.null_count():
            return Column(title, series.to_numpy(), name=name)
        return Column(
            title, series.fill_null(strategy="zero").to_numpy(), missing=series.is_null().to_numpy(), name=name
        )
    if series.dtype == pl.Date:
        column = _from_numpy(series.to_numpy(), title)
    elif dtype in (pl.String, pl.Categorical, pl.Enum):
        column = _with_levels(title, *_polars_codes(series))
    elif dtype == pl.Array and not series.null_count():
        column = _from_numpy(series.to_numpy(), title)
    else:
        column = _from_objects(series.to_list(), title)
    return replace(column, name=name)


def _polars_codes(series: "pl.Series") -> tuple[Array, list[Any]]:
    import polars as pl

    for part in (series.head(4096), series):
        levels = part.unique().drop_nulls().cast(pl.String).sort()
        codes = series.cast(pl.Enum(levels), strict=False).to_physical()
        if codes.null_count() == series.null_count():
            break
    return (codes.cast(pl.Int32).fill_null(-1) if codes.null_count() else codes).to_numpy(), levels.to_list()

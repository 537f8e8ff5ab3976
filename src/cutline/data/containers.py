"""Any one container of values as a Column: lists, NumPy, pandas, Polars, Arrow, torch or SciPy. None is modified."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, any_in_row, blocks, in_parallel
from cutline.counts.rows import as_label
from cutline.data.column import Column
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, message

_AS_IN_NUMPY = {
    "Boolean",
    "Float32",
    "Float64",
    *(f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)),
}
_PLAIN_LABELS = {str, int}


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
    """The values as a column or a matrix."""
    column = squeezed(to_nested_column(values, title))
    if column.values.ndim > 2 or column.values.shape[1:] == (0,):
        raise InputError(
            message(
                "{title} must be a column or a matrix, but has the shape {shape}.",
                title=title,
                shape=column.values.shape,
            )
        )
    return column


def squeezed(column: Column) -> Column:
    """A matrix of one column as that column."""
    return replace(column, values=column.values[:, 0]) if column.values.shape[1:] == (1,) else column


def to_nested_column(values: Any, title: str) -> Column:
    """The values as they are, whatever each row holds."""
    library = "" if type(values) is np.ndarray else library_of(values)
    if library:
        refuse_distributed(values)
    if isinstance(values, list) and values and library_of(values[0]) == "torch":
        values = [item.detach().cpu().double().numpy() if library_of(item) == "torch" else item for item in values]
    if library == "pandas":
        return _from_pandas(values, title)
    if library in ("polars", "pyarrow"):
        if not hasattr(type(values), "__len__"):
            raise InputError(
                message(
                    "{title} must be a list, an array or a Series, but is {name}.",
                    title=title,
                    name=type(values).__name__,
                )
            )
        return from_polars(values if library == "polars" else pl.Series(values), title)
    if library == "torch":
        tensor = values.detach().cpu()
        lacking = tensor.is_floating_point() and str(tensor.dtype) not in (
            "torch.float16",
            "torch.float32",
            "torch.float64",
        )
        column = _from_numpy((tensor.float() if lacking else tensor).numpy(), title)
        return replace(column, own_type="bfloat16") if lacking else column
    if library == "scipy":
        return Column(title, values.toarray(order="F"))
    if isinstance(values, np.ma.MaskedArray):
        if values.ndim > 1 and values.dtype.kind in "biuf" and np.ma.is_masked(values):
            return _from_numpy(np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan), title)
        masked = any_in_row(np.ma.getmaskarray(values))
        column = to_nested_column(values.data, title)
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
    if values.dtype.type.__module__.startswith("ml_dtypes"):
        own_type = "bfloat16" if values.dtype.name == "bfloat16" else None
        return replace(_from_numpy(values.astype(np.float32), title), own_type=own_type)
    if kind in "biuf" and values.ndim:
        return Column(title, values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("=")))
    if kind == "M" and values.ndim:
        return Column(title, values, missing=any_in_row(np.isnat(values)))
    if kind in "cVm" or values.ndim == 0:
        raise InputError(
            message(
                "{title} must hold numbers or labels, but holds {dtype} with the shape {shape}.",
                title=title,
                dtype=values.dtype,
                shape=values.shape,
            )
        )
    if kind in "US" and values.ndim == 1 and len(values) > BLOCK and (common := _common_texts(values)):
        return _with_levels(title, *common)
    return _from_objects((values[:, 0] if values.shape[1:] == (1,) else values).tolist(), title)


def _common_texts(values: Array) -> tuple[Array, list[Any]] | None:
    """Places and levels with no Python string for each row, if a probe has seen every level."""
    levels, codes = np.unique(values[:: len(values) // 16_384]), np.empty(len(values), np.intp)

    def all_known(part: slice) -> bool:
        codes[part] = levels.searchsorted(values[part])
        return np.array_equal(levels.take(codes[part], mode="clip").view(np.uint8), values[part].copy().view(np.uint8))

    return (codes, levels.tolist()) if len(levels) < 2048 and all(in_parallel(all_known, blocks(len(values)))) else None


def _from_objects(items: list[Any], title: str) -> Column:
    first = next((item for item in items if item is not None), None)
    if hasattr(type(first), "toArray"):
        # Spark's vectors, in a frame that was collected.
        return _from_objects([None if item is None else item.toArray() for item in items], title)
    if not isinstance(first[0] if type(first) is list and first else first, str):
        try:
            array = np.array(items)
            if array.dtype.kind in "biufMV" and array.shape[1:] != (0,) and not _lost_digits(array, items):
                return _from_numpy(array, title)
            if array.ndim == 2 and array.dtype.kind == "O" and not any(isinstance(cell, str) for cell in array.flat):
                return Column(title, array.astype(np.float64))
        except (ValueError, TypeError, RuntimeError):
            pass
    if not isinstance(first, str) and any(map(_holds_measurements, items[:100])):
        return _from_arrays(items, title)
    # Plain Python, not Polars, whose threads do not survive a fork.
    try:
        try:
            levels = dict.fromkeys(items)
            labels = [level if type(level) is str else _hashable(level) for level in levels]
        except TypeError:
            labels = list(levels := dict.fromkeys(items := list(map(_hashable, items))))
    except TypeError:
        raise InputError(
            message("{title} must hold numbers or labels, but holds nested values.", title=title)
        ) from None
    places = {level: place for place, level in enumerate(levels)}
    codes = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    return _with_levels(title, codes, labels)


def _lost_digits(array: Array, items: list[Any]) -> bool:
    """Whether long integers went through floats, as they do beside a NaN."""
    if array.dtype.kind != "f" or array.ndim > 1 or not (np.abs(array) > 2**53).any():
        return False
    return any(isinstance(item, int | np.integer) and abs(int(item)) > 2**53 for item in items)


def _holds_measurements(item: Any) -> bool:
    """Whether a row's value is a sequence of fractions or of further sequences, which are no tags."""
    if not isinstance(item, list | tuple | np.ndarray) or not np.iterable(item):
        return False
    nested = (list, tuple, np.ndarray)
    return any(isinstance(part, nested) or (isinstance(part, float | np.floating) and part % 1 > 0) for part in item)


def _from_arrays(items: list[Any], title: str) -> Column:
    """Rows that each hold an array of numbers, in shapes that differ."""

    def as_array(item: Any) -> Array | None:
        if not np.iterable(item):
            return None if _is_missing(item) else np.array(item, np.float64)
        array = np.asarray(item)
        return array if array.dtype.kind in "biuf" else np.array(array.tolist(), np.float64)

    try:
        arrays = [as_array(item) for item in items]
    except (ValueError, TypeError):
        raise InputError(
            message("{title} must hold numbers or labels, but holds nested values.", title=title)
        ) from None
    return Column(title, np.arange(len(arrays)), arrays, np.array([array is None for array in arrays]))


def _hashable(item: Any) -> Any:
    if isinstance(item, list | set | frozenset | tuple | np.ndarray):
        return tuple(item if _PLAIN_LABELS.issuperset(map(type, item)) else map(as_label, item))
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
    elif "list" in str(dtype) or "decimal" in str(dtype):
        column = _from_objects(series.tolist(), title)
    else:
        codes, levels = series.factorize()
        column = _with_levels(title, codes, levels.tolist())
    name = getattr(series, "name", None)
    return replace(column, index=index, name=name if isinstance(name, str) else None)


def from_polars(series: "pl.Series", title: str) -> Column:
    dtype, name = series.dtype, series.name or None
    if str(dtype) in _AS_IN_NUMPY and not series.null_count():
        # With no call into Polars' threads, so this also works after a fork.
        return Column(title, series.to_numpy(), name=name)
    if dtype == pl.Null:
        series = series.cast(pl.Float64)
    elif dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        series = _long_numbers(series)
    elif dtype == pl.Datetime:
        series = series.dt.replace_time_zone(None)
    if series.dtype.is_numeric() or dtype == pl.Boolean:
        if not series.null_count():
            return Column(title, series.to_numpy(), name=name)
        return Column(
            title, series.fill_null(strategy="zero").to_numpy(), missing=series.is_null().to_numpy(), name=name
        )
    if series.dtype in (pl.Date, pl.Datetime):
        column = _from_numpy(series.to_numpy(), title)
    elif series.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = _with_levels(title, *_polars_codes(series))
    elif (array := _regular_array(series)) is not None:
        column = Column(title, array)
    else:
        column = _from_objects(series.to_list(), title)
    return replace(column, name=name)


def _long_numbers(series: "pl.Series") -> "pl.Series":
    """Decimals and 128-bit integers. Whole ones may be ids, so they stay exact: as text if they must."""
    if series.dtype.is_decimal():
        if not (series == series.round()).all():
            return series.cast(pl.Float64)
        series = series.cast(pl.Int128)
    narrow = series.cast(pl.Int64, strict=False)
    return narrow if narrow.null_count() == series.null_count() else series.cast(pl.String)


def _regular_array(series: "pl.Series") -> Array | None:
    """Lists of numbers as one array, where all have one shape."""
    shape = [len(series)]
    while series.dtype in (pl.List, pl.Array):
        lengths = series.list.len() if series.dtype == pl.List else series.arr.len()
        if series.null_count() or not lengths.min() or lengths.min() != lengths.max():
            return None
        shape.append(lengths[0])
        series = series.explode()
    if len(shape) == 1 or not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        return None
    plain = not (series.null_count() and series.dtype == pl.Boolean) and not series.dtype.is_decimal()
    return (series if plain else series.cast(pl.Float64)).to_numpy().reshape(shape)


def _polars_codes(series: "pl.Series") -> tuple[Array, list[Any]]:
    for part in (series.head(4096), series):
        levels = part.unique().drop_nulls().cast(pl.String).sort()
        codes = series.cast(pl.Enum(levels), strict=False).to_physical()
        if codes.null_count() == series.null_count():
            break
    return (codes.cast(pl.Int32).fill_null(-1) if codes.null_count() else codes).to_numpy(), levels.to_list()

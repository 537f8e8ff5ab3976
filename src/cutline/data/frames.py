"""Tables of any library, and lists of files, as far as their columns' names and values."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cutline.data.containers import is_distributed, library_of, refuse_distributed
from cutline.files import Table
from cutline.files.column_names import match_columns
from cutline.messages import InputError, cause_of, joined, message


def is_files(data: Any) -> bool:
    return bool(paths := data if isinstance(data, list | tuple) else [data]) and all(
        isinstance(path, str | os.PathLike) for path in paths
    )


def is_frame(values: Any) -> bool:
    return bool(library_of(values)) and (hasattr(type(values), "columns") or hasattr(values, "column_names"))


def _narwhals(frame: Any) -> Any:
    import narwhals

    refuse_distributed(frame)
    if library_of(frame) == "pyarrow" and type(frame).__name__ == "RecordBatch":
        import pyarrow

        frame = pyarrow.table(frame)
    try:
        return narwhals.from_native(frame)
    except (TypeError, ValueError) as error:
        fault = message(
            "{--data} must be a data frame, a dict of columns or a file's path, but is {kind}.",
            kind=type(frame).__name__,
        )
        # A TypeError only says the same again.
        raise InputError(joined([fault, cause_of(error) if isinstance(error, ValueError) else ""])) from None


def column_names(frame: Any) -> list[str]:
    if isinstance(frame, Table):
        return frame.columns
    if _is_pandas_frame(frame):
        return [str(name) for name in frame.columns]
    return [str(name) for name in (frame if isinstance(frame, Mapping) else _narwhals(frame).collect_schema())]


def frame_columns(frame: Any, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(frame, Mapping):
        return {str(name): values for name, values in frame.items()}
    if _is_pandas_frame(frame):
        # By place, as a column that is not wanted may share its name with another.
        places = {str(name): place for place, name in enumerate(frame.columns)}
        for name in (name for name, times in Counter(map(str, frame.columns)).items() if times > 1 and name in names):
            match_columns(name, column_names(frame))
        return {name: frame.iloc[:, places[name]] for name in names}
    wrapped = _narwhals(frame)
    labels = {str(name): name for name in wrapped.collect_schema()}
    if hasattr(wrapped, "collect"):
        wrapped = wrapped.select(*names).collect()
    return {name: wrapped.get_column(labels[name]).to_native() for name in names}


def _is_pandas_frame(frame: Any) -> bool:
    return library_of(frame) == "pandas" and is_frame(frame)


def first_rows(data: Any, rows: int) -> dict[str, Any]:
    """The first values of every column that has a name of its own."""
    if isinstance(data, Table):
        data = data.sample(rows)
    elif is_distributed(data):
        data = data.head(rows) if library_of(data) == "dask" else data.limit(rows).toPandas()
    elif not isinstance(data, Mapping) and not _is_pandas_frame(data):
        data = _narwhals(data).head(rows).to_native()
    names = [name for name, times in Counter(column_names(data)).items() if times == 1]
    return {name: getattr(values, "iloc", values)[:rows] for name, values in frame_columns(data, names).items()}

"""Finding the columns that a call names or passes, and leaving out only the rows that it asks to."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.errors import InputError, option
from cutline.inputs.column import Column, from_polars, library_of, refuse_distributed, to_column
from cutline.inputs.files import Batch, Table, match_columns, open_table
from cutline.inputs.memory import fits_in_memory
from cutline.inputs.numbers import costs_in_range, non_negative, numeric, refuse_rows
from cutline.inputs.options import Options
from cutline.inputs.slicing import split_spec
from cutline.inputs.values import as_number
from cutline.wording import counted, listed

Role = tuple[str, str]
"""What a column is for, and for scores and slices which model or slice it is."""
Columns = dict[Role, list[Column]]

LABEL, WEIGHT, COUNT, CLUSTER, COST_FP, COST_FN, ID = (
    (name, "") for name in ("label", "weight", "count", "cluster", "cost_fp", "cost_fn", "id")
)
_NUMERIC = {"score", "weight", "count", "cost_fp", "cost_fn"}
_MAY_BE_SEVERAL = {"label", "score", "predicted"}


def _reads_as_numbers(role: Role) -> bool:
    return role[0] in _NUMERIC or (role[0] == "by" and (split_spec(role[1])[1] or "")[1:].isdigit())


def is_files(data: Any) -> bool:
    return bool(paths := data if isinstance(data, list | tuple) else [data]) and all(
        isinstance(path, str | os.PathLike) for path in paths
    )


def is_frame(values: Any) -> bool:
    return bool(library_of(values)) and (hasattr(type(values), "columns") or hasattr(values, "column_names"))


@dataclass(frozen=True)
class Request:
    """What to read: for each role, the names of columns or else the values themselves."""

    names: dict[Role, list[str]] = field(default_factory=dict)
    arrays: dict[Role, Any] = field(default_factory=dict)

    @staticmethod
    def of(given: Mapping[Role, Any], options: Options, *, has_data: bool) -> "Request":
        roles = {**given, **{role: options.get(role[0]) for role in (WEIGHT, COUNT, CLUSTER, ID)}}
        roles |= {role: options.get(role[0]) for role in (COST_FP, COST_FN) if as_number(options.get(role[0])) is None}
        roles |= {("by", name): values for name, values in _slicings(options.get("by"), has_data=has_data).items()}
        request = Request()
        for role, value in roles.items():
            if isinstance(value, str) and not has_data:
                raise InputError(
                    f"{option(role[0], value)} names a column, but there is no {option('data')} to find it in."
                )
            if isinstance(value, str) or (has_data and role[0] in _MAY_BE_SEVERAL and _is_names(value)):
                request.names[role] = [value] if isinstance(value, str) else list(value)
            elif value is not None:
                request.arrays[role] = value
        return request

    def open(self, data: Any, options: Options) -> Any:
        """Files as a Table, which can be read more than once even from a pipe. Other data stays as it is."""
        if not is_files(data):
            return data
        wanted = [
            split_spec(name)[0] if role[0] == "by" else name for role, names in self.names.items() for name in names
        ]
        paths = data if isinstance(data, list | tuple) else [data]
        return open_table(paths, wanted, encoding=options.get("encoding"), sheet=options.get("sheet"))

    def resolve(self, available: Sequence[str]) -> "Resolved":
        def exactly(role: Role, name: str) -> dict[str, str]:
            return match_columns(split_spec(name)[0] if role[0] == "by" and name not in available else name, available)

        matches = {role: [(name, exactly(role, name)) for name in names] for role, names in self.names.items()}
        spelt_out = {column for own in matches.values() for name, found in own if "*" not in name for column in found}
        resolved: dict[Role, dict[str, str]] = {}
        for role, own in matches.items():
            resolved[role] = {}
            for name, found in own:
                # A pattern never takes a column that is named for something else.
                free = (
                    {column: key for column, key in found.items() if column not in spelt_out} if "*" in name else found
                )
                resolved[role] |= free or found
            if len(resolved[role]) > 1 and role[0] not in _MAY_BE_SEVERAL:
                raise InputError(f"{option(role[0])} takes one column, but matches {listed(list(resolved[role]))}.")
            limits.SCORE_COLUMNS.check(len(resolved[role]))
        return Resolved(resolved)

    def gather(self, data: Any, options: Options) -> Columns:
        columns: Columns = {}
        data = self.open(data, options)
        if isinstance(data, Table):
            resolved = self.resolve(data.columns)
            if not fits_in_memory(data, len(resolved.names)):
                raise InputError(
                    f"about {data.estimated_rows():,} rows will not fit in memory, and only evaluate, choose and apply "
                    "can stream. Use fewer files at a time, or a sample."
                )
            columns = resolved.from_batch(data.read(*resolved.by_kind(), allow_empty=bool(options.get("allow_empty"))))
        elif data is not None:
            columns = self.resolve(column_names(data)).from_frame(data)
        return aligned(columns | {role: _from_values(values, role) for role, values in self.arrays.items()})


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(item, str) for item in value)


def _slicings(by: Any, *, has_data: bool) -> dict[str, Any]:
    if by is None or isinstance(by, Mapping):
        return {str(name): values for name, values in (by or {}).items()}
    if is_frame(by):
        return {name: _frame_column(by, name) for name in column_names(by)}
    is_list = isinstance(by, list | tuple) and (
        not by or (has_data and isinstance(by[0], str)) or (np.ndim(by[0]) > 0 and not isinstance(by[0], str))
    )
    items = by if is_list else [by]
    found = {}
    for place, item in enumerate(items):
        name = item if isinstance(item, str) else getattr(item, "name", None)
        found[name if isinstance(name, str) and name else "by" if len(items) == 1 else f"by_{place + 1}"] = item
    return found


def _narwhals(frame: Any) -> Any:
    import narwhals

    refuse_distributed(frame)
    if library_of(frame) == "pyarrow" and type(frame).__name__ == "RecordBatch":
        import pyarrow

        frame = pyarrow.table(frame)
    try:
        return narwhals.from_native(frame)
    except (TypeError, ValueError) as error:
        wanted = "a data frame, a dict of columns or a file's path"
        raise InputError(f"{option('data')} must be {wanted}, but is {type(frame).__name__}: {error}") from None


def column_names(frame: Any) -> list[str]:
    if isinstance(frame, Table):
        return frame.columns
    return [str(name) for name in (frame if isinstance(frame, Mapping) else _narwhals(frame).collect_schema())]


def _frame_column(frame: Any, name: str) -> Any:
    return frame_columns(frame, [name])[name]


def frame_columns(frame: Any, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(frame, Mapping):
        return {str(name): values for name, values in frame.items()}
    wrapped = _narwhals(frame)
    own = {str(name): name for name in wrapped.collect_schema()}
    if hasattr(wrapped, "collect"):
        wrapped = wrapped.select(*names).collect()
    return {name: wrapped.get_column(own[name]).to_native() for name in names}


@dataclass(frozen=True)
class Resolved:
    """For each role, its columns and the class that each stands for."""

    roles: dict[Role, dict[str, str]]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for found in self.roles.values() for name in found))

    def by_kind(self) -> tuple[list[str], list[str]]:
        """The columns to read as numbers, and the others."""
        numbers, others = (
            list(
                dict.fromkeys(
                    name for role, found in self.roles.items() if _reads_as_numbers(role) == kind for name in found
                )
            )
            for kind in (True, False)
        )
        return numbers, others

    def _each(self, read: Callable[[Role, str, str], Column]) -> Columns:
        return {
            role: [replace(read(role, name, f'column "{name}"'), name=name, key=key) for name, key in found.items()]
            for role, found in self.roles.items()
        }

    def from_batch(self, batch: Batch) -> Columns:
        def read(role: Role, name: str, title: str) -> Column:
            column = from_polars((batch.numbers if _reads_as_numbers(role) else batch.others)[name], title)
            return replace(column, locate=batch.locate, decimal_comma=batch.decimal_comma)

        return self._each(read)

    def from_frame(self, frame: Any, locate: Callable[[int], str] | None = None) -> Columns:
        values = frame_columns(frame, self.names)

        def read(role: Role, name: str, title: str) -> Column:
            column = to_column(values[name], title)
            return column if locate is None else replace(column, locate=locate)

        return self._each(read)


def _from_values(values: Any, role: Role) -> list[Column]:
    title = f'{role[0]} "{role[1]}"' if role[1] else role[0]
    if not (is_frame(values) or (isinstance(values, Mapping) and values)):
        column = to_column(values, title)
        if column.values.ndim > 1 and role[0] not in _MAY_BE_SEVERAL:
            raise InputError(f"{title} must be one column, but has the shape {column.values.shape}.")
        return [column]
    names = column_names(values)
    limits.SCORE_COLUMNS.check(len(names))
    if not names or (len(names) > 1 and role[0] not in _MAY_BE_SEVERAL):
        raise InputError(f"{title} cannot be a table of {counted(len(names), 'column')}.")
    # A frame made from a bare matrix has numbered columns, which name no class.
    unnamed = names in ([str(place) for place in range(len(names))], [f"column_{place}" for place in range(len(names))])
    return [
        replace(
            to_column(own, f'{title} column "{name}"'), name=name, key=None if unnamed and is_frame(values) else name
        )
        for name, own in frame_columns(values, names).items()
    ]


def aligned(columns: Columns) -> Columns:
    every = [column for own in columns.values() for column in own]
    for column in every:
        if len(column) != len(every[0]):
            sizes = f"{every[0].title} has {counted(len(every[0]), 'row')} but {column.title} has {len(column):,}"
            raise InputError(f"{sizes}. They must be of one length.")
    indexed = [column for column in every if column.index is not None]
    for column in indexed:
        if not column.index.equals(indexed[0].index):
            raise InputError(
                f"{indexed[0].title} and {column.title} have different pandas indexes, so their rows may not match. "
                "Align them with .reindex(), or pass .to_numpy() to match by position."
            )
    return columns


def taken(columns: Columns, rows: Array) -> Columns:
    return {role: [column.take(rows) for column in own] for role, own in columns.items()}


class Dropped(NamedTuple):
    """The rows that were left out for a missing value."""

    rows: int = 0
    columns: Columns | None = None


def cleaned(columns: Columns, options: Options) -> tuple[Columns, Dropped]:
    """With numbers as numbers and no missing value, and the rows that were dropped for having one."""
    columns = {
        role: [numeric(column) for column in own] if role[0] in _NUMERIC else own for role, own in columns.items()
    }
    for role in (WEIGHT, COUNT):
        # A row of no weight is no row, whatever else it holds.
        if role in columns and len(column := columns[role][0]) and not column.ends[0] > 0:
            zero = column.values == 0 if column.missing is None else (column.values == 0) & ~column.missing
            columns = taken(columns, (~zero).nonzero()[0]) if zero.any() else columns
            if zero.all() and not options.get("allow_empty"):
                raise InputError(f"{column.title} is 0 in every row.")

    may_be_empty = {"by", "label", "predicted"} if options.get("tags") else {"by"}
    gaps = None
    for column in (column for role, own in columns.items() if role[0] not in may_be_empty for column in own):
        if (absent := column.absent()) is not None:
            if not options.get("drop_missing"):
                remedy = f"Fill them in, or leave those rows out with {option('drop_missing', True)}."
                if any(isinstance(level, str) and re.search("[;|,]", level) for level in (column.levels or [])[:200]):
                    remedy += f" If it holds lists of tags, name their separator with {option('tags')}."
                refuse_rows(column, absent, "missing value", options.get("missing_remedy", remedy))
            gaps = absent if gaps is None else gaps | absent
    dropped = Dropped()
    if gaps is not None:
        dropped = Dropped(int(gaps.sum()), taken(columns, gaps.nonzero()[0]))
        columns = taken(columns, (~gaps).nonzero()[0])
    for role in columns.keys() & {WEIGHT, COUNT}:
        non_negative(columns[role][0], whole=role == COUNT)
    for role in columns.keys() & {COST_FP, COST_FN}:
        costs_in_range(columns[role][0])
    return columns, dropped

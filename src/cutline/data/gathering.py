"""Finding the columns that a call names or passes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.data.containers import Column, from_polars, library_of, refuse_distributed, to_column
from cutline.data.slicing import split_spec
from cutline.files import Batch, Table, match_columns, open_table
from cutline.files.memory_limit import fits_in_memory
from cutline.messages import InputError, counted, listed, message, option
from cutline.request.specs import ColumnSpec, InputSpec, Reading

Role = tuple[str, str]
"""What a column is for, and for scores and slices which model or slice it is."""
Columns = dict[Role, list[Column]]

LABEL, WEIGHT, COUNT, CLUSTER, COST_FP, COST_FN, ID = (
    (name, "") for name in ("label", "weight", "count", "cluster", "cost_fp", "cost_fn", "id")
)
NUMERIC_ROLES = {"score", "weight", "count", "cost_fp", "cost_fn"}
_MAY_BE_SEVERAL = {"label", "score", "predicted"}


def _reads_as_numbers(role: Role) -> bool:
    return role[0] in NUMERIC_ROLES or (role[0] == "by" and (split_spec(role[1])[1] or "")[1:].isdigit())


def is_files(data: Any) -> bool:
    return bool(paths := data if isinstance(data, list | tuple) else [data]) and all(
        isinstance(path, str | os.PathLike) for path in paths
    )


def is_frame(values: Any) -> bool:
    return bool(library_of(values)) and (hasattr(type(values), "columns") or hasattr(values, "column_names"))


@dataclass(frozen=True)
class WantedColumns:
    """What to read: for each role, the names of columns or else the values themselves."""

    names: dict[Role, list[str]] = field(default_factory=dict)
    arrays: dict[Role, Any] = field(default_factory=dict)

    @staticmethod
    def of(spec: ColumnSpec, *, has_data: bool, models: Mapping[Role, Any] | None = None) -> "WantedColumns":
        """`models` takes the place of the spec's one score and one set of decisions."""
        outputs = {("score", ""): spec.score, ("predicted", ""): spec.predicted} if models is None else models
        roles = {
            LABEL: spec.label,
            **outputs,
            WEIGHT: spec.weight,
            COUNT: spec.count,
            CLUSTER: spec.cluster,
            ID: spec.id,
        }
        roles |= {
            role: cost
            for role, cost in ((COST_FP, spec.cost_fp), (COST_FN, spec.cost_fn))
            if not isinstance(cost, float)
        }
        roles |= {("by", name): values for name, values in _slicings(spec.by, has_data=has_data).items()}
        request = WantedColumns()
        for role, value in roles.items():
            if isinstance(value, str) and not has_data:
                raise InputError(
                    message(
                        "{option} names a column, but there is no {--data} to find it in.",
                        option=option(role[0], value),
                    )
                )
            if isinstance(value, str) or (has_data and role[0] in _MAY_BE_SEVERAL and _is_names(value)):
                request.names[role] = [value] if isinstance(value, str) else list(value)
            elif value is not None:
                request.arrays[role] = value
        return request

    def open(self, data: Any, reading: Reading) -> Any:
        """Files as a Table, which can be read more than once even from a pipe. Other data stays as it is."""
        if not is_files(data):
            return data
        wanted = [
            split_spec(name)[0] if role[0] == "by" else name for role, names in self.names.items() for name in names
        ]
        paths = data if isinstance(data, list | tuple) else [data]
        return open_table(paths, wanted, encoding=reading.encoding, sheet=reading.sheet)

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
                raise InputError(
                    message(
                        "{option} takes one column, but matches {resolved}.",
                        option=option(role[0]),
                        resolved=listed(list(resolved[role])),
                    )
                )
            limits.SCORE_COLUMNS.check(len(resolved[role]))
        return Resolved(resolved)

    def gather(self, data: Any, reading: Reading) -> Columns:
        columns: Columns = {}
        data = self.open(data, reading)
        if isinstance(data, Table):
            resolved = self.resolve(data.columns)
            if not fits_in_memory(data, len(resolved.names)):
                raise InputError(
                    message(
                        "about {estimated_rows:,} rows will not fit in memory, and only evaluate, choose "
                        "and apply can stream. Use fewer files at a time, or a sample.",
                        estimated_rows=data.estimated_rows(),
                    )
                )
            columns = resolved.from_batch(data.read(*resolved.by_kind(), allow_empty=reading.may_be_empty))
        elif data is not None:
            columns = self.resolve(column_names(data)).from_frame(data)
        return aligned(columns | {role: _from_values(values, role) for role, values in self.arrays.items()})


def opened(data: Any, spec: InputSpec) -> Any:
    """The data, with any files opened as one table."""
    return WantedColumns.of(spec.columns, has_data=data is not None).open(data, spec.reading)


def gathered(data: Any, spec: InputSpec) -> Columns:
    """The columns that a spec names or holds, as they are in the data."""
    return WantedColumns.of(spec.columns, has_data=data is not None).gather(data, spec.reading)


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
        raise InputError(
            message(
                "{--data} must be {wanted}, but is {name}: {error}",
                wanted=wanted,
                name=type(frame).__name__,
                error=error,
            )
        ) from None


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
            raise InputError(
                message(
                    "{title} must be one column, but has the shape {shape}.", title=title, shape=column.values.shape
                )
            )
        return [column]
    names = column_names(values)
    limits.SCORE_COLUMNS.check(len(names))
    if not names or (len(names) > 1 and role[0] not in _MAY_BE_SEVERAL):
        raise InputError(
            message("{title} cannot be a table of {columns}.", title=title, columns=counted(len(names), "column"))
        )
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
            sizes = message(
                "{title} has {rows} but {other_title} has {count:,}",
                title=every[0].title,
                rows=counted(len(every[0]), "row"),
                other_title=column.title,
                count=len(column),
            )
            raise InputError(message("{sizes}. They must be of one length.", sizes=sizes))
    indexed = [column for column in every if column.index is not None]
    for column in indexed:
        if not column.index.equals(indexed[0].index):
            raise InputError(
                message(
                    "{title} and {other_title} have different pandas indexes, so their rows may not match. "
                    "Align them with .reindex(), or pass .to_numpy() to match by position.",
                    title=indexed[0].title,
                    other_title=column.title,
                )
            )
    return columns


def taken(columns: Columns, rows: Array) -> Columns:
    return {role: [column.take(rows) for column in own] for role, own in columns.items()}

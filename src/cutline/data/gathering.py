"""Finding the columns that a call names or passes."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.data.column import Column, by_index, column_title, widened
from cutline.data.containers import to_nested_column
from cutline.data.frames import column_names, frame_columns, is_files, is_frame
from cutline.data.joining import id_column
from cutline.data.records import field_of, holds_records, record_columns, record_series
from cutline.data.roles import (
    BANDS,
    CLUSTER,
    COST_FN,
    COST_FP,
    COUNT,
    GROUP,
    ID,
    LABEL,
    MAY_BE_SEVERAL,
    NUMERIC_ROLES,
    PERIOD,
    SCORE,
    VALUE,
    WEIGHT,
    Columns,
    Role,
    aligned,
)
from cutline.data.slicing import split_spec
from cutline.files import Batch, Table, match_columns, open_table
from cutline.files.column_names import holds
from cutline.files.memory_limit import fits_in_memory, has_room_for
from cutline.files.reader import Header
from cutline.messages import InputError, counted, joined, listed, message, message_of, option, options, suggestion
from cutline.progress import stage
from cutline.request.specs import ColumnSpec, Reading
from cutline.request.values import several

LABELS_ELSEWHERE = message(
    "If the labels are in a file of their own, name it with {--labels-from}, and {--id} or {--same-order:on}."
)


@dataclass(frozen=True)
class WantedColumns:
    """What to read: for each role, the names of columns or else the values themselves."""

    names: dict[Role, list[str]] = field(default_factory=dict)
    arrays: dict[Role, Any] = field(default_factory=dict)

    @staticmethod
    def of(spec: ColumnSpec, *, has_data: bool, models: Mapping[Role, Any] | None = None) -> "WantedColumns":
        """`models` takes the place of the spec's one score and one set of decisions."""
        one_model = {SCORE: spec.score, ("predicted", ""): spec.predicted, ("top_score", ""): spec.top_score}
        outputs: Mapping[Role, Any] = one_model if models is None else models
        roles: dict[Role, Any] = {
            LABEL: spec.label,
            **outputs,
            WEIGHT: spec.weight,
            COUNT: spec.count,
            CLUSTER: spec.cluster,
            ID: spec.id,
            GROUP: spec.per,
            VALUE: spec.value,
            PERIOD: spec.period and spec.period.dates,
            BANDS: spec.bands,
        }
        roles |= {
            role: cost
            for role, cost in ((COST_FP, spec.cost_fp), (COST_FN, spec.cost_fn))
            if not isinstance(cost, float)
        }
        roles |= {("by", name): values for name, values in _slicings(spec.by, has_data=has_data).items()}
        wanted = WantedColumns()
        for role, value in roles.items():
            if isinstance(value, str) and not has_data:
                raise InputError(
                    message(
                        "{option} names a column, but there is no {--data} to find it in.",
                        option=option(role[0], value),
                    )
                )
            if isinstance(value, str) or (has_data and role[0] in (*MAY_BE_SEVERAL, "top_score") and _is_names(value)):
                wanted.names[role] = [value] if isinstance(value, str) else list(value)
            elif value is not None:
                wanted.arrays[role] = value
        return wanted

    def open(self, data: Any, reading: Reading, header: Header | None = None) -> Any:
        """Files as a Table, which can be read more than once even from a pipe. Other data stays as it is."""
        if not is_files(data):
            return data
        roles = self.names.keys() - ({LABEL} if header is None and reading.labels_from is not None else set())
        names = [_column_of(role, name, ()) for role in self.names if role in roles for name in self.names[role]]
        header = not reading.no_header if header is None else header
        return open_table(several(data), names, encoding=reading.encoding, sheet=reading.sheet, header=header)

    def resolve(self, available: Sequence[str]) -> "Resolved":
        """Which of the available columns each name means."""
        fields: dict[str, tuple[str, ...]] = {}

        def matches_of(role: Role, name: str) -> dict[str, str]:
            name = _column_of(role, name, available)
            if path := _dotted_path(name, available):
                fields[name] = path
                return {name: name}
            try:
                return match_columns(name, available)
            except InputError as error:
                if role != LABEL or suggestion(name, available) or holds(available, name):
                    raise
                raise InputError(joined([message_of(error), LABELS_ELSEWHERE])) from None

        matches = {role: [(name, matches_of(role, name)) for name in names] for role, names in self.names.items()}
        spelt_out = {column for pairs in matches.values() for name, keys in pairs if "*" not in name for column in keys}
        resolved: dict[Role, dict[str, str]] = {}
        for role, pairs in matches.items():
            resolved[role] = {}
            for name, keys in pairs:
                # A pattern never takes a column that is named for something else.
                free = {column: key for column, key in keys.items() if column not in spelt_out} if "*" in name else keys
                resolved[role] |= free or keys
            if role[0] == "score" and len(resolved[role]) > 2 and "predict" in resolved[role].keys() - spelt_out:
                raise stray_columns_error(resolved[role], ["predict"])
            if len(resolved[role]) > 1 and role[0] not in MAY_BE_SEVERAL:
                raise InputError(
                    message(
                        "{option} takes one column, but matches {columns}.",
                        option=option(role[0]),
                        columns=listed(list(resolved[role])),
                    )
                )
            limits.SCORE_COLUMNS.check(len(resolved[role]))
        return Resolved(resolved, fields)

    def found_in(self, available: Sequence[str]) -> set[Role]:
        """The roles whose named columns are all available."""
        return {
            role
            for role, names in self.names.items()
            if all(holds(available, _column_of(role, name, available)) for name in names)
        }

    def only(self, roles: Collection[Role]) -> "WantedColumns":
        """The same, for just these roles."""
        return WantedColumns(
            *({role: part[role] for role in part if role in roles} for part in (self.names, self.arrays))
        )

    @stage(message("Reading"))
    def gather(self, data: Any, reading: Reading) -> Columns:
        """The wanted columns of all rows, from data that is open."""
        columns: Columns = {}
        if isinstance(data, Table):
            resolved = self.resolve(data.columns)
            if not resolved.fits(data):
                raise InputError(
                    message(
                        "about {rows:,} rows will not fit in memory, and only evaluate, choose, "
                        "drift and apply can stream. Use fewer files at a time, or a sample.",
                        rows=data.estimated_rows(),
                    )
                )
            columns = resolved.from_batch(data.read(*resolved.by_kind(), allow_empty=reading.may_be_empty))
        elif data is not None:
            columns = self.resolve(column_names(data)).from_frame(data)
        return aligned(columns | {role: _from_values(values, role) for role, values in self.arrays.items()})


def stray_columns_error(keys: dict[str, str], strays: list[str]) -> InputError:
    """For a pattern that caught more than the scores, as `p*` catches H2O's `predict`. `keys` are by column."""
    kept = {name: key for name, key in keys.items() if name not in strays}
    return InputError(
        message(
            'the pattern also matches {columns}, as the score of a class "{key}".\nName just the scores: {remedy}',
            columns=listed(strays),
            key=keys[strays[0]],
            remedy=options(score=list(kept), classes=list(kept.values())),
        )
    )


def _column_of(role: Role, name: str, available: Sequence[str]) -> str:
    """A name without its way of slicing, as in date:month."""
    return split_spec(name)[0] if role[0] == "by" and name not in available else name


def _dotted_path(name: str, available: Sequence[str]) -> tuple[str, ...]:
    """The column and the fields that a name such as `pred.label` reaches through; nothing for any other name."""
    parts = name.removesuffix(".*").split(".")
    if "." not in name or not holds(available, name):
        return ()
    with suppress(InputError):
        match_columns(name, available)
        return ()
    for end in range(len(parts), 0, -1):
        with suppress(InputError):
            if "*" not in (column := ".".join(parts[:end])):
                return *match_columns(column, available), *parts[end:]
    return ()


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(item, str) for item in value)


def _slicings(by: Any, *, has_data: bool) -> dict[str, Any]:
    if by is None or isinstance(by, Mapping):
        return {str(name): values for name, values in (by or {}).items()}
    if is_frame(by):
        return frame_columns(by, column_names(by))
    is_list = isinstance(by, list | tuple) and (
        not by or (has_data and isinstance(by[0], str)) or (np.ndim(by[0]) > 0 and not isinstance(by[0], str))
    )
    items = by if is_list else [by]
    named = {}
    for place, item in enumerate(items):
        name = item if isinstance(item, str) else getattr(item, "name", None)
        named[name if isinstance(name, str) and name else "by" if len(items) == 1 else f"by_{place + 1}"] = item
    return named


@dataclass(frozen=True)
class Resolved:
    """For each role, its columns and the class that each stands for."""

    roles: dict[Role, dict[str, str]]
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each dotted name: the table's column, and the fields within it."""

    @property
    def names(self) -> list[str]:
        """The table's columns that are to be read."""
        return list(dict.fromkeys(self._stored(name) for keys in self.roles.values() for name in keys))

    def _stored(self, name: str) -> str:
        return self.fields[name][0] if name in self.fields else name

    def _reads_as_numbers(self, role: Role, name: str) -> bool:
        by_quantile = role[0] == "by" and (split_spec(role[1])[1] or "")[1:].isdigit()
        return name not in self.fields and (role[0] in NUMERIC_ROLES or by_quantile)

    def by_kind(self) -> tuple[list[str], list[str]]:
        """The columns to read as numbers, and the others."""
        kinds: tuple[dict[str, None], ...] = {}, {}
        for role, keys in self.roles.items():
            for name in keys:
                kinds[not self._reads_as_numbers(role, name)][self._stored(name)] = None
        return list(kinds[0]), list(kinds[1])

    def cells_per_row(self, table: Table) -> int:
        """How many values a row has in these columns, judging by the first rows: a list counts by its length."""
        with suppress(InputError):
            for batch in table.parts(*self.by_kind(), 256):
                sizes = (
                    series.estimated_size() / len(series)
                    for series in (batch.numbers | batch.others).values()
                    if series.dtype.is_nested()
                )
                return len(self.names) + round(sum(sizes) / 4)
        return len(self.names)

    def fits(self, table: Table) -> bool:
        """Whether these columns of all rows will fit in memory."""
        # Only a file of some size can hold lists that are long enough to matter.
        is_large = not has_room_for(100 * sum(os.path.getsize(reader.file.path) for reader in table.readers))
        return fits_in_memory(table, self.cells_per_row(table) if is_large else len(self.names))

    def _columns(self, role: Role, name: str, values: Any, **where: Any) -> list[Column]:
        if name in self.fields:
            values = field_of(values, self.fields[name][1:], self._stored(name))
        if holds_records(values):
            return [replace(column, **where) for column in record_columns(values, column_title(name), role[0], name)]
        read = id_column if role == ID else to_nested_column
        return [replace(read(values, column_title(name)), name=name, key=self.roles[role][name], **where)]

    def from_batch(self, batch: Batch) -> Columns:
        """The columns of some rows of a file."""
        columns: Columns = {role: [] for role in self.roles}
        for role, name in ((role, name) for role, keys in self.roles.items() for name in keys):
            series = (batch.numbers if self._reads_as_numbers(role, name) else batch.others)[self._stored(name)]
            read = self._columns(role, name, series, locate=batch.locate, decimal_comma=batch.decimal_comma)
            if role[0] == "score" and (narrow := batch.narrow_rows.get(name)) is not None:
                read = [_widened_rows(column, narrow) for column in read]
            columns[role] += read
        return columns

    def from_frame(self, frame: Any, locate: Callable[[int], str] = by_index) -> Columns:
        """The columns of a frame, or of a dict of them."""
        values = frame_columns(frame, self.names)
        # Records are read once, however many of their fields are wanted.
        values = values | {
            stored: record_series(values[stored], column_title(stored))
            for stored in dict.fromkeys(map(self._stored, self.fields))
            if holds_records(values[stored])
        }
        return {
            role: [
                column
                for name in keys
                for column in self._columns(role, name, values[self._stored(name)], locate=locate)
            ]
            for role, keys in self.roles.items()
        }


def _widened_rows(column: Column, narrow: Array) -> Column:
    if column.values.dtype != np.float64:
        return column
    values = column.values.copy()
    values[narrow] = widened(values[narrow].astype(np.float32))
    return replace(column, values=values)


def _from_values(values: Any, role: Role) -> list[Column]:
    title = f'{role[0]} "{role[1]}"' if role[1] else role[0]
    if not (is_frame(values) or (isinstance(values, Mapping) and values)):
        return (
            record_columns(values, title, role[0], None) if holds_records(values) else [to_nested_column(values, title)]
        )
    names = column_names(values)
    limits.SCORE_COLUMNS.check(len(names))
    if not names or (len(names) > 1 and role[0] not in MAY_BE_SEVERAL):
        raise InputError(
            message("{title} cannot be a table of {columns}.", title=title, columns=counted(len(names), "column"))
        )
    # A frame made from a bare matrix has numbered columns, which name no class.
    unnamed = names in ([str(place) for place in range(len(names))], [f"column_{place}" for place in range(len(names))])
    return [
        replace(
            to_nested_column(column, joined([title, column_title(name)])),
            name=name,
            key=None if unnamed and is_frame(values) else name,
        )
        for name, column in frame_columns(values, names).items()
    ]

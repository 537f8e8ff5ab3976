"""Opening a call's data, with the labels' own file if there is one, and gathering the columns from both."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cutline.data.containers import is_distributed
from cutline.data.frames import column_names
from cutline.data.gathering import LABELS_ELSEWHERE, WantedColumns
from cutline.data.label_file import LabelFile
from cutline.data.roles import ID, LABEL, Columns, Role
from cutline.files import Table
from cutline.messages import InputError, message
from cutline.request.parsing import refuse
from cutline.request.specs import InputSpec, Reading
from cutline.request.values import several

_OF_THE_MODEL = ("score", "predicted", "top_score", "id")


class Input(NamedTuple):
    """Open data, and what is to be read from it."""

    data: Any
    wanted: WantedColumns
    labels: LabelFile | None

    def columns(self, reading: Reading) -> Columns:
        """All rows of the wanted columns."""
        columns = self.wanted.gather(self.data, reading)
        if self.labels is not None:
            (columns,) = self.labels.beside([columns])
        return columns


def wanted_by(spec: InputSpec, data: Any, models: Mapping[Role, Any] | None = None) -> WantedColumns:
    """The columns that a spec names or holds."""
    has_data = data is not None
    if spec.reading.labels_from is None:
        return WantedColumns.of(spec.columns, has_data=has_data, models=models)
    wanted = WantedColumns.of(replace(spec.columns, label=None), has_data=has_data, models=models)
    names = several(spec.columns.label)
    if not all(isinstance(name, str) for name in names):
        raise InputError(message("with {--labels-from}, {--label} names a column of that file."))
    return WantedColumns({LABEL: names} | wanted.names, wanted.arrays)


def opened(data: Any, spec: InputSpec, models: Mapping[Role, Any] | None = None) -> Any:
    """The data, with any files opened as one table."""
    return wanted_by(spec, data, models).open(data, spec.reading)


def open_input(data: Any, spec: InputSpec, models: Mapping[Role, Any] | None = None) -> Input:
    """Opens the data, and reads any file of labels. `models` takes the place of the spec's one model."""
    reading, wanted = spec.reading, wanted_by(spec, data, models)
    data = wanted.open(data, reading)
    if reading.labels_from is None:
        refuse(["same_order"] if reading.same_order else [], message("there is no {--labels-from}"))
        if isinstance(data, Table) and len(data.readers) > 1:
            _refuse_unlike_files(data, wanted)
        return Input(data, wanted, None)
    if is_distributed(data) or is_distributed(reading.labels_from):
        raise InputError(
            message(
                "{--labels-from} joins files and local frames. Join a Dask or Spark frame with its own merge or join."
            )
        )
    if (spec.columns.id is None) != reading.same_order:
        raise InputError(
            message(
                "{--labels-from} needs one way to match its rows: {--id} with a column that both files have, or "
                "{--same-order:on}."
            )
        )
    # What the predictions lack, such as a slice or a weight, may be beside the labels.
    here = wanted.found_in(column_names(data)) if data is not None else set()
    there = {LABEL} | {role for role in wanted.names.keys() - here if role[0] not in _OF_THE_MODEL}
    labels = LabelFile.read(wanted.only({*there, ID}), reading)
    return Input(data, wanted.only({*wanted.names, *wanted.arrays} - there), labels)


def gathered(data: Any, spec: InputSpec, models: Mapping[Role, Any] | None = None) -> Columns:
    """The columns that a spec names or holds, as they are in the data."""
    return open_input(data, spec, models).columns(spec.reading)


def _refuse_unlike_files(table: Table, wanted: WantedColumns) -> None:
    """Several files' rows follow one another, which is not what a submission and its solution are for."""
    if LABEL not in wanted.names:
        return
    for reader in table.readers:
        if lacking := wanted.names.keys() - wanted.found_in(reader.columns):
            role = LABEL if LABEL in lacking else next(role for role in wanted.names if role in lacking)
            if role[0] in ("label", *_OF_THE_MODEL) and any(
                role in wanted.found_in(other.columns) for other in table.readers
            ):
                raise InputError(
                    message(
                        'in {file}, there is no column named "{name}". Several files are read one below the other. '
                        "{hint}",
                        file=reader.file.name,
                        name=wanted.names[role][0],
                        hint=LABELS_ELSEWHERE,
                    )
                )

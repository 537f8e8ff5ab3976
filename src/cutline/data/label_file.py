"""Labels that are in a file of their own, and their joining to the predictions, batch by batch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.data.frames import column_names
from cutline.data.gathering import WantedColumns
from cutline.data.joining import places_of_ids, refuse_unmatched
from cutline.data.roles import ID, LABEL, Columns, taken
from cutline.messages import InputError, counted, listed, message
from cutline.request.specs import Reading


def open_labels(wanted: WantedColumns, reading: Reading) -> Any:
    """The table of `reading.labels_from`, whose header the wanted columns locate."""
    # A sheet's name is the predictions' own.
    return wanted.open(
        reading.labels_from, replace(reading, sheet=None), header="if-named" if reading.no_header else True
    )


@dataclass(frozen=True)
class LabelFile:
    columns: Columns

    @staticmethod
    def read(wanted: WantedColumns, reading: Reading) -> "LabelFile":
        """Reads the wanted columns of `reading.labels_from`."""
        table = open_labels(wanted, reading)
        available, names = column_names(table), dict(wanted.names)
        if reading.no_header and ID in names.keys() - wanted.found_in(available) and names[ID][0].isdecimal():
            # The predictions' columns have only numbers, so the id is at the same place here.
            names[ID] = available[int(names[ID][0]) - 1 :][:1] or names[ID]
        for role in names.keys() - WantedColumns(names).found_in(available):
            raise InputError(
                message(
                    'the labels\' file has no column "{name}". Its columns are {columns}.',
                    name=names[role][0],
                    columns=listed(available, 12),
                )
            )
        return LabelFile(WantedColumns(names).gather(table, replace(reading, may_be_empty=False)))

    def beside(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """Each batch of predictions with its labels. After the last, labels that none has met are refused."""
        labels = {role: group for role, group in self.columns.items() if role != ID}
        used, rows = np.zeros(len(labels[LABEL][0]), bool), 0
        for batch in batches:
            start, rows = rows, rows + len(next(iter(batch.values()))[0])
            if ID not in batch and rows > len(used):
                # Read on, so that the error can give both counts.
                continue
            places = places_of_ids(batch[ID][0], self.columns[ID][0], used) if ID in batch else np.arange(start, rows)
            # A row's position is its place among the predictions.
            yield {
                role: [replace(column, positions=None, index=None) for column in group]
                for role, group in taken(labels, places).items()
            } | batch
        if ID in self.columns:
            refuse_unmatched(self.columns[ID][0], ~used)
        elif rows != len(used):
            raise InputError(
                message(
                    "the labels' file has {labels} and the predictions have {rows:,}, so they cannot be in the same "
                    "order. Join them with {--id}.",
                    labels=counted(len(used), "row"),
                    rows=rows,
                )
            )

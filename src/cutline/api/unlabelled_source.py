"""Rows without labels, held in memory or read in parts, over which work is summed."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from cutline.api.loading import engine_of
from cutline.counts.rows import Predictions
from cutline.data.cleaning import prepared
from cutline.data.column import Column, column_title
from cutline.data.opening import open_input
from cutline.data.roles import CLUSTER, Columns
from cutline.data.slicing import SettledSlices, settled
from cutline.data.without_labels import Read, provisional_slices, read_with_slices
from cutline.messages import InputError, message, message_of
from cutline.request.specs import InputSpec

T = TypeVar("T")


class UnlabelledSource:
    """One side of a look for drift. `title` names it in an error."""

    def __init__(self, data: Any, spec: InputSpec, title: str) -> None:
        self.spec, self.dropped, self._title = spec, 0, title
        self.slices: dict[str, SettledSlices] | None = None
        try:
            self._open(data, spec)
        except InputError as error:
            raise InputError(message("in {title}, {fault}", title=title, fault=message_of(error))) from None

    def _open(self, data: Any, spec: InputSpec) -> None:
        source = open_input(data, spec)
        # Costs by row bear only on their own row's decision, so here they can be streamed.
        self._engine = engine_of(source, spec.with_columns(cost_fp=None, cost_fn=None, costs_by_row=False))
        if self._engine is None:
            self._columns, dropped = prepared(source.columns(spec.reading), spec)
            self.dropped = dropped.rows
        elif CLUSTER in source.wanted.names or source.wanted.arrays:
            raise InputError(
                message(
                    "clusters, and columns given as values, need all the rows in memory, so they cannot be streamed."
                )
            )
        else:
            self._resolved = source.wanted.resolve(self._engine.columns)
            self.slices = self._settled_slices()

    def _settled_slices(self) -> dict[str, SettledSlices]:
        """The slices of all parts together, which takes a pass of its own."""
        names = {way: next(iter(keys)) for (role, way), keys in self._resolved.roles.items() if role == "by"}
        provisional = self.over_columns(provisional_slices) if names else {}
        return {
            way: settled(provisional[way], way, Column(column_title(name), np.empty(0), name=name))
            for way, name in names.items()
        }

    def over_columns(self, work: Callable[[Columns], T]) -> T:
        """The sum of `work` over the prepared columns of each batch that has rows."""
        if self._engine is None:
            total = _unless_empty(work, self._columns)
        else:
            on_batch = partial(_on_batch, self.spec.with_reading(may_be_empty=True), work)
            total, self.dropped = self._engine.total(self._resolved, on_batch, message("Reading")) or (None, 0)
        if total is None:
            raise InputError(message("there are no rows in {title}.", title=self._title))
        return total

    def total(self, read: Read, work: Callable[[Predictions], T]) -> T:
        """The sum of `work` over the rows of each batch."""
        return self.over_columns(partial(_on_rows, read, work, self.slices))


def _unless_empty(work: Callable[[Columns], T], columns: Columns) -> T | None:
    return work(columns) if len(next(iter(columns.values()))[0]) else None


def _on_batch(spec: InputSpec, work: Callable[[Columns], T], columns: Columns) -> tuple[T | None, int]:
    columns, dropped = prepared(columns, spec)
    return _unless_empty(work, columns), dropped.rows


def _on_rows(
    read: Read, work: Callable[[Predictions], T], slices: dict[str, SettledSlices] | None, columns: Columns
) -> T:
    rows = read_with_slices(read, columns, slices)
    if slices is not None and rows.sample.magnitude != 1:
        raise InputError(
            message(
                "to be summed in parts, weights must lie between 1e-50 and 1e50. Rescale them: no ratio will change."
            )
        )
    return work(rows)

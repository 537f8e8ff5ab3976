"""Files as an engine: one batch is read while the last is counted."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from cutline import limits
from cutline.counts.arrays import add_all
from cutline.data.gathering import Resolved
from cutline.data.label_file import LabelFile
from cutline.data.roles import Columns
from cutline.files import Batch, Table

_CELLS_IN_A_BATCH = 12_000_000


class FileEngine:
    def __init__(self, table: Table, labels: LabelFile | None) -> None:
        self._table, self._labels, self.columns = table, labels, table.columns
        self._width = 0

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        self._width = self._width or max(2, resolved.cells_per_row(self._table))
        # Masks are so wide that a few of them fill a batch.
        rows = max(4096 if self._width <= limits.SCORE_COLUMNS.most else 1, _CELLS_IN_A_BATCH // self._width)
        parts = map(resolved.from_batch, _read_ahead(self._table.parts(*resolved.by_kind(), rows, description)))
        return add_all(map(work, parts if self._labels is None else self._labels.beside(parts)))


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    context = copy_context()

    def read() -> Batch | None:
        return context.run(lambda: next(batches, None))

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(read)
        while (batch := coming.result()) is not None:
            coming = reader.submit(read)
            yield batch

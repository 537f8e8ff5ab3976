"""Files as an engine: one batch is read while the last is counted."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Any

from cutline.counts.arrays import add_all
from cutline.inputs.files import Batch, Table
from cutline.inputs.gathering import Columns, Resolved
from cutline.progress import tracked

_CELLS_IN_A_BATCH = 12_000_000
# Measured peaks of an evaluation in memory, from the file's bytes to the result.
_BYTES_PER_ROW, _BYTES_PER_CELL = 24, 16


class FileEngine:
    def __init__(self, table: Table) -> None:
        self._table, self.columns = table, table.columns

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        rows = max(4096, _CELLS_IN_A_BATCH // max(2, len(resolved.names)))
        batches = _read_ahead(self._table.parts(*resolved.by_kind(), rows))
        watched = tracked(batches, description, -(-self._table.estimated_rows() // rows))
        return add_all(work(resolved.from_batch(batch)) for batch in watched)


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    context = copy_context()

    def read() -> Batch | None:
        return context.run(lambda: next(batches, None))

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(read)
        while (batch := coming.result()) is not None:
            coming = reader.submit(read)
            yield batch


def memory_limit() -> float:
    """The least of the machine's memory, the container's and the process's own limit, where they can be told."""
    if os.name != "posix":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in map(Path, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")):
        if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
            limits.append(int(text))
    return min(limit for limit in limits if limit > 0)


def fits_in_memory(table: Table, columns: int) -> bool:
    return table.estimated_rows() * (_BYTES_PER_ROW + _BYTES_PER_CELL * columns) < 0.7 * memory_limit()

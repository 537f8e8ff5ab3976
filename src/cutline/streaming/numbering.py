"""An engine whose batches know where each of their rows stands in the whole of the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cutline.data.gathering import Resolved
from cutline.data.roles import LABEL, Columns
from cutline.streaming.file_engine import FileEngine


class Numbered:
    """Only files can be numbered so, since only their batches come one at a time and in order."""

    def __init__(self, engine: FileEngine) -> None:
        self._engine, self.columns = engine, engine.columns

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        start = 0

        def numbered(columns: Columns) -> Any:
            nonlocal start
            positions = np.arange(start, start + len(columns[LABEL][0]))
            start += len(positions)
            # Rows take their positions from their labels.
            return work(columns | {LABEL: [replace(column, positions=positions) for column in columns[LABEL]]})

        return self._engine.total(resolved, numbered, description)

"""Whether a file's rows will fit in memory, told before any is read."""

import os
from pathlib import Path

from cutline.files import Table

# Measured peaks of an evaluation in memory, from the file's bytes to the result.
_BYTES_PER_ROW, _BYTES_PER_CELL = 24, 16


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

"""Whether a file's rows will fit in memory, told before any is read."""

import sys
from collections.abc import Iterator
from pathlib import Path

from cutline.files import Table

# Measured peaks of an evaluation in memory, from the file's bytes to the result.
_BYTES_PER_ROW, _BYTES_PER_CELL = 24, 16
# Polars would not run under a lower limit, so a small file need not wait for psutil to be imported.
_LEAST_LIMIT = 2**26


def memory_limit() -> float:
    """The least of the machine's memory, the container's and the process's own limit, where they can be told."""
    import psutil

    limits: list[int] = [
        psutil.virtual_memory().total,
        *cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")),
    ]
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def cgroup_limits(membership: Path, mount: Path) -> Iterator[int]:
    """The memory limits of the process's control group and of each above it, which psutil does not report."""
    groups = {"": "/", "memory": "/"}
    for line in _text_of(membership).splitlines():
        _, controllers, group = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), group)
    # Version 2 has one tree, with no controller's name. In a container, the mount may be the group itself.
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        innermost = Path(groups[controller].lstrip("/"))
        for folder in (innermost, *innermost.parents):
            if (text := _text_of(mount / controller / folder / name)).isdigit():
                yield int(text)


def _text_of(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def has_room_for(size: float) -> bool:
    """Whether this many bytes are within the memory limit."""
    return size < _LEAST_LIMIT or size < memory_limit()


def fits_in_memory(table: Table, columns: int) -> bool:
    return has_room_for(table.estimated_rows() * (_BYTES_PER_ROW + _BYTES_PER_CELL * columns) / 0.7)

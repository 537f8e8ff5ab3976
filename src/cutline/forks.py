"""Notes a fork that loses Polars' threads. It watches from `import cutline` on, as the fork may precede any call."""

import os
import sys
from contextlib import suppress
from pathlib import Path

# Polars starts these at its first real work. A forked child has the pools without their threads, and would hang.
_POOL_THREADS = ("polars-0", "async-executor")


class _Pools:
    """What has become of Polars' thread pools in this process."""

    def __init__(self) -> None:
        self.used = self.lost = self._started = False

    def before_fork(self) -> None:
        self._started = self.used or ("polars" in sys.modules and _has_pool_threads())

    def in_child(self) -> None:
        self.lost |= self._started


def _has_pool_threads() -> bool:
    """Whether the caller's own use of Polars has started them. Only Linux tells."""
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            if path.read_text(errors="replace").startswith(_POOL_THREADS):
                return True
    return False


polars_pools = _Pools()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=polars_pools.before_fork, after_in_child=polars_pools.in_child)

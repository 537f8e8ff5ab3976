"""Polars, imported at first use, which takes longer than evaluating a small array, and never used across a fork."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from cutline.messages import InputError, message

__all__ = ["pl"]

# Polars starts these at its first real work. A forked child has the pools without their threads, and would hang.
_POOL_THREADS = ("polars-0", "async-executor")
# Enough to put arrays into a frame.
_NEED_NO_THREADS = ("exceptions", "DataFrame", "String", "Float64")


class _Polars:
    def __init__(self) -> None:
        self._used = self._pools_started = self._pools_lost = False

    def __getattr__(self, name: str) -> object:
        if self._pools_lost and name not in _NEED_NO_THREADS and not name.startswith("_"):
            raise InputError(
                message(
                    "this process was forked after its parent used Polars, which would hang here. cutline needs it "
                    "for files, text columns, and numbers or dates in text. Start workers with "
                    'multiprocessing.get_context("spawn") or "forkserver", or keep to NumPy arrays and to_dict().'
                )
            )
        self._used |= not name.startswith("_")
        return getattr(import_module("polars"), name)

    def before_fork(self) -> None:
        self._pools_started = self._used or ("polars" in sys.modules and _has_pool_threads())

    def in_child(self) -> None:
        self._pools_lost |= self._pools_started


def _has_pool_threads() -> bool:
    """Whether the caller's own use of Polars has started them. Only Linux tells."""
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            if path.read_text(errors="replace").startswith(_POOL_THREADS):
                return True
    return False


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=pl.before_fork, after_in_child=pl.in_child)

"""Polars, imported at first use, which takes longer than evaluating a small array, and never used across a fork."""

from importlib import import_module
from typing import TYPE_CHECKING

from cutline.forks import polars_pools
from cutline.messages import InputError, message

__all__ = ["pl"]

# Enough to put arrays into a frame.
_NEED_NO_THREADS = ("exceptions", "DataFrame", "String", "Float64")


class _Polars:
    def __getattr__(self, name: str) -> object:
        if polars_pools.lost and name not in _NEED_NO_THREADS and not name.startswith("_"):
            raise InputError(
                message(
                    "this process was forked after its parent used Polars, which would hang here. cutline needs it "
                    "for files, text columns, and numbers or dates in text. Start workers with "
                    'multiprocessing.get_context("spawn") or "forkserver", or keep to NumPy arrays and to_dict().'
                )
            )
        polars_pools.used |= not name.startswith("_")
        return getattr(import_module("polars"), name)


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()

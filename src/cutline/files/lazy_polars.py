"""Polars, imported at first use: that takes longer than evaluating a small array."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["pl"]

if TYPE_CHECKING:
    import polars as pl
else:

    class _Polars:
        def __getattr__(self, name: str) -> object:
            return getattr(import_module("polars"), name)

    pl = _Polars()

"""The line on a terminal that shows what a slow command is doing.

A thread draws it, so it moves whatever the work is. It is plain text: while the work holds the interpreter, that
thread would take seconds to import a library for it.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import TextIO
from unicodedata import east_asian_width

from cutline.messages import SHELL, message, worded
from cutline.progress import Stage, under_way

PATIENCE, _REDRAW = 1.0, 0.2
_BAR = 20
_WORKING = Stage(message("Working"))
_current: ContextVar["_StatusLine | None"] = ContextVar("status_line", default=None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draws the line while the block runs, once the user has waited, and only where standard error is a terminal."""
    if sys.stderr is not None and sys.stderr.isatty():
        stages: list[Stage] = []
        under_way.set(stages)
        _current.set(_StatusLine(stages, sys.stderr))
    try:
        yield
    finally:
        end_progress()


def end_progress() -> None:
    """Rubs the line out for good. Whatever writes to the terminal calls this first."""
    if (line := _current.get()) is not None:
        line.end()


def _telling(stages: Sequence[Stage]) -> Stage:
    """The outermost stage that is counted, or else the innermost that has lasted long enough to be read."""
    counted = [stage for stage in stages if stage.total]
    lasting = [stage for stage in stages if time.monotonic() - stage.started > _REDRAW]
    return next(iter(counted or lasting[::-1] or stages), _WORKING)


def _status(shown: Stage, seconds: float, width: int) -> str:
    text = f"{int(seconds) // 60}:{int(seconds) % 60:02}  {worded(shown.description, SHELL)}"
    if shown.total:
        share = min(shown.done / shown.total, 0.99)
        text += f"  {int(100 * share):2}%"
        bar = f"  [{'#' * round(_BAR * share):.<{_BAR}}]"
        text += bar if _cells(text + bar) <= width else ""
    while _cells(text) > width:
        text = text[:-1]
    return text


def _cells(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


class _StatusLine:
    def __init__(self, stages: list[Stage], terminal: TextIO) -> None:
        self._stages, self._terminal, self._drawn = stages, terminal, ""
        self._started, self._ended = time.monotonic(), threading.Event()
        self._thread = threading.Thread(target=copy_context().run, args=(self._keep_drawing,), daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._ended.set()
        self._thread.join()

    def _keep_drawing(self) -> None:
        wait = PATIENCE
        # A terminal that has hung up must not stop the work.
        with suppress(OSError):
            while not self._ended.wait(wait):
                wait = _REDRAW
                # A line that reached the last column would wrap.
                width = (os.get_terminal_size(self._terminal.fileno()).columns or 80) - 1
                self._draw(_status(_telling(self._stages.copy()), time.monotonic() - self._started, width))
            self._draw("")

    def _draw(self, text: str) -> None:
        if text != self._drawn and not _in_background(self._terminal):
            padding = " " * (_cells(self._drawn) - _cells(text))
            self._terminal.write(f"\r{text}{padding}" + ("" if text else "\r"))
            self._terminal.flush()
            self._drawn = text


def _in_background(terminal: TextIO) -> bool:
    """Whether the shell has given the terminal to another job, or taken it back for its prompt."""
    try:
        return hasattr(os, "tcgetpgrp") and os.tcgetpgrp(terminal.fileno()) != os.getpgrp()
    except OSError:
        return False

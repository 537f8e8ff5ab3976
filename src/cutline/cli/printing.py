"""Text on standard output and standard error, and the progress bar."""

import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from cutline.messages import SHELL, InputError, message, worded
from cutline.present.outline import Outline
from cutline.present.terminal import WIDEST, as_text, printable

_PATIENCE = 1.0


class PipeClosed(Exception):
    """Whatever read standard output has stopped reading."""


@contextmanager
def writing_to_stdout() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise PipeClosed from None
    except OSError as error:
        raise InputError(message("cannot write to standard output: {cause}.", cause=error.strerror)) from None


def say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    with writing_to_stdout():
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def show(outline: Outline) -> None:
    width = min(WIDEST, max(20, shutil.get_terminal_size((WIDEST, 24)).columns))
    say(as_text(outline.in_voice(SHELL), width, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))


def tell(text: str) -> None:
    with suppress(OSError):
        print(printable(worded(text, SHELL)), file=sys.stderr)


def with_progress_bar(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    """Quick work stays silent: the bar appears only once the user has waited."""
    deadline, remaining = time.monotonic() + _PATIENCE, iter(items)
    for done, item in enumerate(remaining):
        if time.monotonic() < deadline:
            yield item
            continue
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=console.is_terminal, redirect_stdout=False) as bar:
            task = bar.add_task(worded(description, SHELL), total=total, completed=done)
            for later in chain([item], remaining):
                yield later
                bar.advance(task)
            bar.update(task, total=bar.tasks[0].completed)

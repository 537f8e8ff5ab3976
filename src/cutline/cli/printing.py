"""Text on standard output and standard error."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cutline.cli.status_line import end_progress
from cutline.messages import SHELL, InputError, cause_of, message, worded
from cutline.present.outline import Outline
from cutline.present.terminal import WIDEST, as_text, printable


class PipeClosed(Exception):
    """Whatever read standard output has stopped reading."""


@contextmanager
def writing_to_stdout(*, while_working: bool = False) -> Iterator[None]:
    """Turns a failed write into its error. Progress ends here, unless the work goes on and is written off screen."""
    if not while_working:
        end_progress()
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise PipeClosed from None
    except OSError as error:
        raise InputError(message("cannot write to standard output: {cause}.", cause=cause_of(error))) from None


def say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    with writing_to_stdout():
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def show(outline: Outline) -> None:
    width = min(WIDEST, max(20, shutil.get_terminal_size((WIDEST, 24)).columns))
    say(as_text(outline.in_voice(SHELL), width, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))


def tell(text: str) -> None:
    end_progress()
    with suppress(OSError):
        print(printable(worded(text, SHELL)), file=sys.stderr)

"""What a command writes: the result, a report, and progress."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import typer

from cutline.api.results import Result
from cutline.cli import PIPE_CLOSED
from cutline.messages import SHELL, InputError, message, worded
from cutline.present.outline import Outline
from cutline.present.terminal import WIDEST, as_text, printable

_PATIENCE = 1.0


@contextmanager
def writing_to_stdout() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise typer.Exit(PIPE_CLOSED) from None
    except OSError as error:
        raise InputError(message("cannot write to standard output: {cause}.", cause=error.strerror)) from None


def say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    with writing_to_stdout():
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def show(outline: Outline) -> None:
    width = min(WIDEST, max(20, shutil.get_terminal_size((WIDEST, 24)).columns))
    say(as_text(outline.in_voice(SHELL), width, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))


def present(result: Result, *, as_json: bool, everything: bool, report: str | None) -> None:
    if report is not None:
        result.save(report)
    if as_json:
        plain = "utf" not in (sys.stdout.encoding or "utf").lower()
        say(json.dumps(result.to_dict(), ensure_ascii=True, indent=2) if plain else result.to_json())
    else:
        show(result.outline(everything=everything))
    if report is not None:
        tell(f"Wrote {report}")


def tell(text: str) -> None:
    with suppress(OSError):
        print(printable(worded(text, SHELL)), file=sys.stderr)


def refuse_overwriting(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    targets = [os.path.realpath(output) for output in outputs if output is not None]
    if len(set(targets)) < len(targets):
        raise InputError(message("two outputs are the same file, {targets}.", targets=targets[0]))
    for target in filter(os.path.isfile, targets):
        for source in filter(os.path.exists, filter(None, inputs)):
            inside = os.path.isdir(source) and target.startswith(os.path.realpath(source) + os.sep)
            if os.path.samefile(source, target) or (
                inside and not target.endswith((".html", ".md", ".json", ".tally"))
            ):
                raise InputError(message("{target} is an input, so it cannot also be the output.", target=target))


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
            task = bar.add_task(description, total=total, completed=done)
            for later in chain([item], remaining):
                yield later
                bar.advance(task)
            bar.update(task, total=bar.tasks[0].completed)

"""What a command writes: the result, a report, and progress."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, cast

import typer

from cutline.api.results import Evaluation, Result
from cutline.cli import PIPE_CLOSED
from cutline.files.atomic import all_or_none
from cutline.files.writing import write_frame
from cutline.messages import SHELL, InputError, message, worded
from cutline.present.outline import Outline
from cutline.present.terminal import WIDEST, as_text, printable
from cutline.request.parsing import refuse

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


def present(
    result: Result,
    *,
    as_json: bool,
    everything: bool,
    report: str | None,
    title: str | None,
    table: str | None,
    save: str | None = None,
    output: str | None = None,
) -> None:
    """Prints a result and writes its report, its policy at `save` and its main table at `output`.

    A `table` goes to the report or, without one, is printed as CSV. If anything fails, no file changes.
    """
    printed_table = table if report is None else None
    if printed_table is not None and (as_json or everything):
        refuse(["json" if as_json else "all"], message("{--table} prints the whole table as CSV"))
    if title is not None and report is None:
        raise InputError(message("{--title} heads a report, so it needs {--report}."))
    pipe_closed = False
    with all_or_none():
        if save is not None:
            cast("Evaluation", result).policy.save(save)
        if report is not None:
            result.save(report, table, title=title)
        if output is not None:
            write_frame(result.to_frame(), output)
        try:
            _print(result, printed_table, as_json=as_json, everything=everything)
        except typer.Exit:
            # A reader that has seen enough, as `head` has, still wants the files.
            pipe_closed = True
    for path in filter(None, (report, save, output)):
        tell(message("Wrote {path}", path=path))
    if pipe_closed:
        raise typer.Exit(PIPE_CLOSED)


def _print(result: Result, table: str | None, *, as_json: bool, everything: bool) -> None:
    if table is not None:
        with writing_to_stdout():
            write_frame(result.to_frame(table), "-")
        # A table has no place to say which rows were left out.
        for note in result.outline().notes:
            tell(note)
    elif as_json:
        plain = "utf" not in (sys.stdout.encoding or "utf").lower()
        say(json.dumps(result.to_dict(), ensure_ascii=True, indent=2) if plain else result.to_json())
    else:
        show(result.outline(everything=everything))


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
            task = bar.add_task(description, total=total, completed=done)
            for later in chain([item], remaining):
                yield later
                bar.advance(task)
            bar.update(task, total=bar.tasks[0].completed)

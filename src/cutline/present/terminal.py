"""An outline on a terminal."""

import io
import re
from typing import TYPE_CHECKING

from cutline.present.outline import Grid, Outline

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

WIDEST = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """A name from a file must not move the cursor, break a line or turn the text around."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _table(grid: Grid) -> "Table":
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim", show_header=any(grid.headers))
    used = [place for place, header in enumerate(grid.headers) if header or any(row[place] for row in grid.rows)]
    for place in used:
        align = grid.align[place]
        longest = max(len(row[place]) for row in [[""] * len(grid.headers), *grid.rows])
        table.add_column(
            Text(printable(grid.headers[place])),
            justify="right" if align == "r" else "left",
            style="dim" if align == "n" else None,
            overflow="fold",
            no_wrap=(align == "r" and len(grid.headers[place]) <= max(longest, 16)) or (place == 0 and longest <= 31),
        )
    for row in grid.rows:
        table.add_row(*(Text(printable(row[place])) for place in used))
    return table


def show(outline: Outline, console: "Console") -> None:
    from rich.padding import Padding
    from rich.text import Text

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    console.print(Text(printable(outline.headline), "bold"), soft_wrap=True)
    for line in outline.context:
        say(line)
    if outline.findings is not None:
        console.print()
        say("What stands out" if outline.findings else "Nothing stands out.", "bold" if outline.findings else "")
        for code, message in outline.findings:
            console.print(
                Padding(Text.assemble((f"{code}: ", "yellow"), printable(message)), (0, 0, 0, 2), expand=False)
            )
    for section in outline.sections:
        console.print()
        if section.title:
            say(section.title, "bold")
        if section.grid is not None:
            console.print(_table(section.grid))
        for line in section.lines:
            console.print(Padding(Text(printable(line)), (0, 0, 0, 2), expand=False))
    if outline.notes:
        console.print()
    for note in outline.notes:
        say(note, "dim")


def as_text(outline: Outline, width: int = WIDEST, *, colour: bool = False) -> str:
    from rich.console import Console

    buffer = io.StringIO()
    show(
        outline,
        Console(
            file=buffer,
            width=width,
            force_terminal=colour,
            color_system="standard" if colour else None,
            force_jupyter=False,
        ),
    )
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())

"""What a command writes: the result, and its files."""

import json
import sys
from typing import TYPE_CHECKING, cast

from cutline.cli.flags import Showing
from cutline.cli.printing import PipeClosed, say, show, tell, writing_to_stdout
from cutline.files.atomic import all_or_none
from cutline.files.writing import write_frame
from cutline.messages import InputError, message
from cutline.progress import stage
from cutline.request.parsing import refuse

if TYPE_CHECKING:
    from cutline.api.evaluation_result import Evaluation
    from cutline.api.results import Result


@stage(message("Laying out the result"))
def present(result: "Result", showing: Showing, *, save: str | None = None, output: str | None = None) -> None:
    """Prints a result and writes its report, its policy at `save` and its main table at `output`.

    A `table` goes to the report or, without one, is printed as CSV. If anything fails, no file changes.
    """
    as_json, everything, report, title, table = showing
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
            result.save(report, table, title=title, everything=everything)
        if output is not None:
            write_frame(result.to_frame(), output)
        try:
            _print(result, printed_table, as_json=as_json, everything=everything)
        except PipeClosed:
            # A reader that has seen enough, as `head` has, still wants the files.
            pipe_closed = True
    for path in filter(None, (report, save, output)):
        tell(message("Wrote {path}", path=path))
    if pipe_closed:
        raise PipeClosed


def _print(result: "Result", table: str | None, *, as_json: bool, everything: bool) -> None:
    if table is not None:
        frame = result.to_frame(table)
        with writing_to_stdout(while_working=not sys.stdout.isatty()):
            write_frame(frame, "-")
        # A table has no place to say which rows were left out.
        for note in result.outline().notes:
            tell(note)
    elif as_json:
        plain = "utf" not in (sys.stdout.encoding or "utf").lower()
        say(json.dumps(result.to_dict(), ensure_ascii=True, indent=2) if plain else result.to_json())
    else:
        show(result.outline(everything=everything))

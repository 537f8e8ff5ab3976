"""The commands. Their flags follow from their signatures, and their help is in `guides`."""

import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import cutline as cl
from cutline.cli.flags import (
    HELP,
    LANGUAGE,
    AsSql,
    DecisionsFile,
    Dialect,
    Files,
    MistakesFile,
    PolicyFile,
    ReferenceFile,
    SaveMap,
    SavePolicy,
    SaveTally,
    SaveThreshold,
    Showing,
    Syntax,
    TermName,
    syntax_of,
)
from cutline.cli.output import present
from cutline.cli.overwriting import refuse_overwriting
from cutline.cli.printing import show, tell, writing_to_stdout
from cutline.messages import InputError, counted, joined, message, task_name
from cutline.request.parsing import refuse

Command = Callable[..., int | None]
"""Returns its exit status, where that may be other than 0."""
COMMANDS: dict[str, tuple[Command, str | None]] = {}
_EXIT_STATUS = {None: 0, "pass": 0, "holds": 0, "fail": 1, "broken": 1, "inconclusive": 3, "stable": 0, "shifted": 1}


def syntax_for(name: str) -> Syntax:
    """A command's own arguments and flags, after those of the Python function that it passes `**options` to."""
    command, function = COMMANDS[name]
    behind = [] if function is None else [attrgetter(function)(cl)]
    return syntax_of(*behind, command, *([Showing] if _shows_a_result(command) else []))


def call(name: str, keywords: dict[str, Any]) -> int | None:
    """Runs a command with what its syntax took from the command line."""
    command, _ = COMMANDS[name]
    own = {key: value for key, value in keywords.items() if key not in (*LANGUAGE, *HELP, *Showing._fields)}
    if _shows_a_result(command):
        own["showing"] = Showing(*(keywords[key] for key in Showing._fields))
    return command(**own)


def _shows_a_result(command: Command) -> bool:
    return Showing in command.__annotations__.values()


def _command(function: str | None) -> Callable[[Command], Command]:
    """Lists a command. Its Python function is only named, so that each command imports no other's."""

    def register(command: Command) -> Command:
        COMMANDS[command.__name__] = command, function
        return command

    return register


def _inputs(files: list[str], options: dict[str, Any], report: str | None = None, *others: str | None) -> list[str]:
    """The data files, once the outputs are known to be safe to write."""
    if report is not None:
        from cutline.api.results import report_format

        report_format(report)
    if not files:
        raise InputError(message("name a file to read, or - for standard input."))
    refuse_overwriting(
        [report, *others],
        [*files, *(options.get(name) for name in ("costs", "hierarchy", "policy", "labels_from", "calibration"))],
    )
    return files


@_command("evaluate")
def evaluate(files: Files, *, save: SaveThreshold, showing: Showing, **options: Any) -> None:
    data = None if options["confusion"] and not files else _inputs(files, options, showing.report, save)
    present(cl.evaluate(data=data, **options), showing, save=save)


@_command("choose")
def choose(files: Files, *, save: SavePolicy, showing: Showing, **options: Any) -> None:
    choice = cl.choose(data=_inputs(files, options, showing.report, save), **options)
    present(choice, showing, save=save)


@_command("calibrate")
def calibrate(files: Files, *, save: SaveMap, showing: Showing, **options: Any) -> None:
    fit = cl.calibrate(data=_inputs(files, options, showing.report, save), **options)
    present(fit, showing, save=save)


@_command("compare")
def compare(files: Files, *, showing: Showing, **options: Any) -> int:
    comparison = cl.compare(data=_inputs(files, options, showing.report), **options)
    present(comparison, showing)
    return _EXIT_STATUS[comparison.gate]


@_command("Policy.apply")
def apply(
    policy: PolicyFile, files: Files, *, output: DecisionsFile, sql: AsSql, dialect: Dialect, **options: Any
) -> None:
    own = cl.Policy.load(policy)
    if sql:
        if output is not None or files or any(options.values()):
            raise InputError(message("{--sql} prints the policy's own rule, so no file or other option applies."))
        expression = own.sql(dialect)
        with writing_to_stdout():
            # As bytes, since an escape in place of a character would name another column or class.
            sys.stdout.buffer.write(expression.encode() + b"\n")
        return
    if dialect is not None:
        raise InputError(message("{--dialect} applies only with {--sql}."))
    with writing_to_stdout(while_working=output not in (None, "-") or not sys.stdout.isatty()):
        rows = own.apply(_inputs(files, options | {"policy": policy}, None, output), output, **options)
    if output not in (None, "-"):
        tell(message("Wrote {rows} to {path}", rows=counted(rows, "row"), path=output))
    if rows.summary:
        tell(rows.summary)


@_command("check")
def check(policy: PolicyFile, files: Files, *, showing: Showing, **options: Any) -> int:
    result = cl.check(policy, data=_inputs(files, options | {"policy": policy}, showing.report), **options)
    present(result, showing)
    return _EXIT_STATUS[result.status]


@_command("drift")
def drift(reference: ReferenceFile, files: Files, *, showing: Showing, **options: Any) -> int:
    result = cl.drift(reference, _inputs(files, options | {"policy": reference}, showing.report), **options)
    present(result, showing)
    return _EXIT_STATUS[result.status]


@_command("mistakes")
def mistakes(files: Files, *, output: MistakesFile, showing: Showing, **options: Any) -> None:
    from cutline.present.views.mistakes import ON_SCREEN

    data = _inputs(files, options, showing.report, output)
    if output == "-":
        output, showing = None, showing._replace(table=showing.table or "mistakes")
        refuse(["report"] if showing.report else [], message("the table goes to standard output"))
    if options["top"] is None and not (output or any(showing)):
        # Only the screen will be seen, so the other mistakes' text need not be held.
        options["top"] = ON_SCREEN
    if output is not None:
        from cutline.files.writing import format_of

        format_of(output)
    result = cl.mistakes(data=data, **options)
    present(result, showing, output=output)


@_command("Tally.from_scores")
def tally(files: Files, *, save: SaveTally, **options: Any) -> None:
    if save is None:
        raise InputError(message("say where to write the tally: {--save} FILE."))
    own = cl.Tally.from_scores(data=_inputs(files, options, None, save), **options)
    own.save(save)
    tell(
        message(
            "Wrote a {task} tally of {rows} to {path}",
            task=task_name(own.task),
            rows=counted(own.rows, "row"),
            path=save,
        )
    )
    for note in own.contents.rows.notes:
        tell(note)
    for code, advice in own.findings:
        tell(joined([code, advice], ": "))


@_command(None)
def explain(name: TermName) -> None:
    from cutline.present.glossary import explanation

    show(explanation(" ".join(name) if name else None))

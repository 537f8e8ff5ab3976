"""Makes a command's flags from the signature of the Python function behind it."""

import inspect
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from cutline.messages import InputError, message
from cutline.request.options import Flag

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="FILE...",
        help="CSV, Parquet, JSON, Arrow, NumPy or xlsx files; folders; tallies; or - for standard input.",
    ),
]
PolicyFile = Annotated[str, typer.Argument(metavar="POLICY", help="A file from `cutline choose --save`.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.", rich_help_panel="Output")]
Everything = Annotated[
    bool, typer.Option("--all", help="Show every metric, class and slice.", rich_help_panel="Output")
]
Report = Annotated[
    str | None,
    typer.Option(
        metavar="FILE", help="Also write a report: .html, .md or .json; or a table: .csv.", rich_help_panel="Output"
    ),
]
Title = Annotated[
    str | None, typer.Option(metavar="TEXT", help="A heading for the .html or .md report.", rich_help_panel="Output")
]
TableName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Print this table as CSV, or write it to the --report: metrics, slices, bands, roc, decision, ...",
        rich_help_panel="Output",
    ),
]


class EachFlagOnce(TyperCommand):
    """A command that refuses a second use of any flag that does not repeat, where the last would otherwise win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, used = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(used).items():
            if times > 1 and not parameter.multiple and parameter.nargs != -1:
                raise InputError(
                    message("{flag} is given {times} times, and does not repeat.", flag=parameter.opts[0], times=times)
                )
        return super().parse_args(ctx, args)


def flags_of(function: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command a flag for each parameter of `function` that declares one, as `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command)
        declared = [
            parameter for parameter in signature.parameters.values() if parameter.kind is not parameter.VAR_KEYWORD
        ]
        arguments = [parameter for parameter in declared if parameter.kind is not parameter.KEYWORD_ONLY]
        annotated = inspect.signature(function).parameters.values()
        flags = [
            _parameter(parameter.name, flag)
            for parameter in annotated
            for flag in getattr(parameter.annotation, "__metadata__", ())
        ]
        parameters = [*arguments, *flags, *declared[len(arguments) :]]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    declared = typer.Option(
        f"--{name.replace('_', '-')}", help=flag.help, metavar=flag.metavar, rich_help_panel=flag.panel
    )
    kind: Any = bool if flag.metavar is None else list[str] | None if flag.repeats else str | None
    default = False if flag.metavar is None else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
    )

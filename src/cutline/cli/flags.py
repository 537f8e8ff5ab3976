"""Makes a command's flags from the options that its Python function declares."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from cutline.api.keywords import flags_of

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, Parquet, JSON Lines or xlsx files; folders; tallies; or - for standard input.",
    ),
]
PolicyFile = Annotated[str, typer.Argument(metavar="POLICY", help="A file from `cutline choose --save`.")]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="COLUMN", help="The true labels. Repeats, or takes a * pattern.")
]
Scores = Annotated[
    list[str] | None, typer.Option("--score", metavar="COLUMN", help="The scores. Repeats, or takes a * pattern.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.", rich_help_panel="Output")]
Everything = Annotated[
    bool, typer.Option("--all", help="Show every metric, class and slice.", rich_help_panel="Output")
]
Report = Annotated[
    str | None, typer.Option(metavar="FILE", help="Also write a report: .html, .md or .json.", rich_help_panel="Output")
]

_PANELS = {
    "Reading": ("encoding", "sheet", "drop_missing", "tags", "stream"),
    "The sample": ("weight", "count", "cluster", "prevalence", "by", "confidence", "seed"),
    "The goal": ("maximize", "minimize", "require", "in_sample", "rule"),
    "Costs": ("cost_fp", "cost_fn", "costs"),
    "The verdict": ("reverse", "match", "id", "gate", "margin"),
}


def with_flags(options: type, *, without: tuple[str, ...] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(function)
        parameters = [own for own in signature.parameters.values() if own.kind is not own.VAR_KEYWORD]
        for name, flag in flags_of(options).items():
            if name not in without:
                panel = next((title for title, names in _PANELS.items() if name in names), None)
                declared = typer.Option(
                    f"--{name.replace('_', '-')}", help=flag.help, metavar=flag.metavar, rich_help_panel=panel
                )
                kind: Any = bool if flag.typed is bool else flag.typed | None
                default = False if flag.typed is bool else None
                parameters.append(
                    inspect.Parameter(
                        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
                    )
                )
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__annotations__ = {own.name: own.annotation for own in parameters}
        return function

    return decorate

"""A command's arguments and flags, read from its signature and from that of the Python function behind it."""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar

from cutline.messages import message
from cutline.request.flag import GENERAL, OUTPUT, Flag

Declared = TypeVar("Declared")


class Argument(NamedTuple):
    """A word that has no flag. One that repeats takes all the words that are left, and may have none."""

    metavar: str
    help: str
    repeats: bool = False


class Syntax(NamedTuple):
    """What may follow a command's name, by the keyword that each part is passed as."""

    arguments: dict[str, Argument]
    flags: dict[str, Flag]


LANGUAGE = {"lang": Flag(message("en (English) or zh (Chinese). CUTLINE_LANG sets it too."), "LANGUAGE", GENERAL)}
HELP = {"help": Flag(message("Show this help. So does -h."), panel=GENERAL)}
VERSION = {"version": Flag(message("Print the version."), panel=GENERAL)}

Files = Annotated[
    list[str],
    Argument(
        "FILE",
        message("CSV, Parquet, JSON, Arrow, NumPy or xlsx files; folders; tallies; or - for standard input."),
        repeats=True,
    ),
]
PolicyFile = Annotated[str, Argument("POLICY", message("A file from `cutline choose --save`."))]
ReferenceFile = Annotated[str, Argument("REFERENCE", message("A policy, a tally, or a file of scores."))]
TermName = Annotated[list[str], Argument("NAME", message("A metric or a term, in English or Chinese."), repeats=True)]

AsJson = Annotated[bool, Flag(message("Print the result as JSON."), panel=OUTPUT)]
Everything = Annotated[bool, Flag(message("Show every metric, class and slice."), panel=OUTPUT)]
Report = Annotated[
    str | None, Flag(message("Also write a report: .html, .md or .json; or a table: .csv."), "FILE", OUTPUT)
]
Title = Annotated[str | None, Flag(message("A heading for the .html or .md report."), "TEXT", OUTPUT)]
TableName = Annotated[
    str | None,
    Flag(
        message("Print this table as CSV, or write it to the {--report}: metrics, slices, bands, roc, decision, ..."),
        "NAME",
        OUTPUT,
    ),
]
SaveThreshold = Annotated[str | None, Flag(message("Save the threshold as a policy."), "FILE", OUTPUT)]
SavePolicy = Annotated[
    str | None, Flag(message("Save the policy as JSON, for apply, check and drift."), "FILE", OUTPUT)
]
SaveMap = Annotated[str | None, Flag(message("Save the map as JSON."), "FILE", OUTPUT)]
SaveTally = Annotated[str | None, Flag(message("Where to write the tally. Required."), "FILE", OUTPUT)]
DecisionsFile = Annotated[str | None, Flag(message("Where to write. Default: CSV on standard output."), "FILE", OUTPUT)]
MistakesFile = Annotated[
    str | None, Flag(message("Write the mistakes as .csv, .jsonl or .parquet; - prints CSV."), "FILE", OUTPUT)
]
AsSql = Annotated[bool, Flag(message("Print the rule as a SQL expression instead."), panel=OUTPUT)]
Dialect = Annotated[
    str | None,
    Flag(
        message("The engine for {--sql}: sqlite, duckdb, postgres, mysql, spark, bigquery, snowflake or tsql."),
        "ENGINE",
        OUTPUT,
    ),
]


class Showing(NamedTuple):
    """How a result is to be shown: the flags of every command that has one."""

    as_json: AsJson
    everything: Everything
    report: Report
    title: Title
    table: TableName


# As keywords, these two would hide a module and a builtin.
_SPELT_OTHERWISE = {"as_json": "--json", "everything": "--all"}


def spelt(keyword: str) -> str:
    """A keyword's flag."""
    return _SPELT_OTHERWISE.get(keyword, "--" + keyword.replace("_", "-"))


def syntax_of(*functions: Callable[..., Any]) -> Syntax:
    """The arguments and flags that these functions declare in their annotations."""
    return Syntax(dict(_declared(Argument, functions)), dict(_declared(Flag, functions)) | LANGUAGE | HELP)


def _declared(kind: type[Declared], functions: tuple[Callable[..., Any], ...]) -> Iterator[tuple[str, Declared]]:
    for function in functions:
        for keyword, parameter in inspect.signature(function).parameters.items():
            for declaration in getattr(parameter.annotation, "__metadata__", ()):
                if isinstance(declaration, kind):
                    yield keyword, declaration

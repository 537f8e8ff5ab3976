"""The commands."""

from typing import Annotated, Any

import typer

import cutline as cl
from cutline.api.policy import Policy
from cutline.api.results import report_format
from cutline.api.tally import Tally
from cutline.cli.flags import AsJson, EachFlagOnce, Everything, Files, PolicyFile, Report, TableName, Title, flags_of
from cutline.cli.output import present, say, show, tell, writing_to_stdout
from cutline.cli.overwriting import refuse_overwriting
from cutline.files.writing import format_of
from cutline.messages import InputError, counted, joined, message
from cutline.present.glossary import explanation
from cutline.present.views.mistakes import ON_SCREEN
from cutline.request.parsing import refuse
from cutline.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_EXIT_STATUS = {None: 0, "pass": 0, "holds": 0, "fail": 1, "broken": 1, "inconclusive": 3, "stable": 0, "shifted": 1}


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"cutline {__version__}")
        raise typer.Exit


@app.callback()
def cutline(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Evaluate a classifier, choose its threshold, and tell whether a new model is really better.

    Exit status: 0 done or passed; 1 failed or infeasible; 2 bad input; 3 inconclusive.
    """


def _inputs(
    files: list[str] | None, options: dict[str, Any], report: str | None = None, *others: str | None
) -> list[str]:
    """The data files, once the outputs are known to be safe to write."""
    if report is not None:
        report_format(report)
    if not files:
        raise InputError(message("name a file to read, or - for standard input."))
    refuse_overwriting(
        [report, *others],
        [*files, *(options.get(name) for name in ("costs", "hierarchy", "policy", "labels_from", "calibration"))],
    )
    return files


@app.command(cls=EachFlagOnce)
@flags_of(cl.evaluate)
def evaluate(
    files: Files = None,
    *,
    save: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save the threshold as a policy.", rich_help_panel="Output")
    ] = None,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """Metrics with intervals, and what stands out."""
    data = None if options["confusion"] and not files else _inputs(files, options, report, save)
    present(
        cl.evaluate(data=data, **options),
        as_json=as_json,
        everything=everything,
        report=report,
        title=title,
        table=table,
        save=save,
    )


@app.command(cls=EachFlagOnce)
@flags_of(cl.choose)
def choose(
    files: Files = None,
    *,
    save: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save the policy as JSON.", rich_help_panel="Output")
    ] = None,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """The threshold that best meets a goal, and what can be promised of it on new data."""
    choice = cl.choose(data=_inputs(files, options, report, save), **options)
    present(choice, as_json=as_json, everything=everything, report=report, title=title, table=table, save=save)


@app.command(cls=EachFlagOnce)
@flags_of(cl.calibrate)
def calibrate(
    files: Files = None,
    *,
    save: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save the map as JSON.", rich_help_panel="Output")
    ] = None,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """A map from scores to probabilities that mean what they say."""
    fit = cl.calibrate(data=_inputs(files, options, report, save), **options)
    present(fit, as_json=as_json, everything=everything, report=report, title=title, table=table, save=save)


@app.command(cls=EachFlagOnce)
@flags_of(cl.compare)
def compare(
    files: Files = None,
    *,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """Whether a model really differs from the baseline, which is the first --score."""
    comparison = cl.compare(data=_inputs(files, options, report), **options)
    present(comparison, as_json=as_json, everything=everything, report=report, title=title, table=table)
    raise typer.Exit(_EXIT_STATUS[comparison.gate])


@app.command(cls=EachFlagOnce)
@flags_of(cl.Policy.apply)
def apply(
    policy: PolicyFile,
    files: Files = None,
    *,
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Where to write. Default: CSV on standard output.")
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Print the rule as a SQL expression instead.")] = False,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The engine for --sql: sqlite, duckdb, postgres, mysql, spark, bigquery, snowflake or tsql.",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Add a policy's decisions to new rows."""
    own = Policy.load(policy)
    if sql:
        if output is not None or files or any(options.values()):
            raise InputError(message("{--sql} prints the policy's own rule, so no file or other option applies."))
        with writing_to_stdout():
            # As bytes, since an escape in place of a character would name another column or class.
            return typer.echo(own.sql(dialect).encode())
    if dialect is not None:
        raise InputError(message("{--dialect} applies only with {--sql}."))
    with writing_to_stdout():
        rows = own.apply(_inputs(files, options | {"policy": policy}, None, output), output, **options)
    if output not in (None, "-"):
        tell(f"Wrote {counted(rows, 'row')} to {output}")
    if rows.summary:
        tell(rows.summary)


@app.command(cls=EachFlagOnce)
@flags_of(cl.check)
def check(
    policy: PolicyFile,
    files: Files = None,
    *,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """Whether a policy's requirements and its forecast still hold on new labelled data."""
    result = cl.check(policy, data=_inputs(files, options | {"policy": policy}, report), **options)
    present(result, as_json=as_json, everything=everything, report=report, title=title, table=table)
    raise typer.Exit(_EXIT_STATUS[result.status])


@app.command(cls=EachFlagOnce)
@flags_of(cl.drift)
def drift(
    reference: Annotated[str, typer.Argument(metavar="REFERENCE", help="A policy, a tally, or a file of scores.")],
    files: Files = None,
    *,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """Whether new scores, and the share of them that is flagged, have moved. It needs no labels."""
    result = cl.drift(reference, _inputs(files, options | {"policy": reference}, report), **options)
    present(result, as_json=as_json, everything=everything, report=report, title=title, table=table)
    raise typer.Exit(_EXIT_STATUS[result.status])


@app.command(cls=EachFlagOnce)
@flags_of(cl.mistakes)
def mistakes(
    files: Files = None,
    *,
    output: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write the mistakes as .csv, .jsonl or .parquet; - prints CSV.",
            rich_help_panel="Output",
        ),
    ] = None,
    as_json: AsJson = False,
    everything: Everything = False,
    report: Report = None,
    title: Title = None,
    table: TableName = None,
    **options: Any,
) -> None:
    """The rows that are decided wrongly, worst first."""
    data = _inputs(files, options, report, output)
    if output == "-":
        output, table = None, table or "mistakes"
        refuse(["report"] if report else [], message("the table goes to standard output"))
    if options["top"] is None and not (output or as_json or everything or report or table):
        # Only the screen will be seen, so the other mistakes' text need not be held.
        options["top"] = ON_SCREEN
    if output is not None:
        format_of(output)
    result = cl.mistakes(data=data, **options)
    present(result, as_json=as_json, everything=everything, report=report, title=title, table=table, output=output)


@app.command(cls=EachFlagOnce)
@flags_of(cl.Tally.from_scores)
def tally(
    files: Files = None,
    *,
    save: Annotated[str, typer.Option(metavar="FILE", help="Where to write the tally.")],
    **options: Any,
) -> None:
    """Save an exact summary that `evaluate` and `choose` can add to others."""
    own = Tally.from_scores(data=_inputs(files, options, None, save), **options)
    own.save(save)
    tell(f"Wrote a {own.task} tally of {counted(own.rows, 'row')} to {save}")
    for note in own.contents.rows.notes:
        tell(note)
    for code, advice in own.findings:
        tell(joined([code, advice], ": "))


@app.command(cls=EachFlagOnce)
def explain(
    name: Annotated[list[str] | None, typer.Argument(metavar="[NAME]", help="A metric or a term.")] = None,
) -> None:
    """What a metric or a term means, and when to use it."""
    show(explanation(" ".join(name) if name else None))

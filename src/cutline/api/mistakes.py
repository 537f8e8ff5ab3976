"""`mistakes`: the rows that a model gets wrong, worst first."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from cutline.api.calls import public
from cutline.api.loading import load_source
from cutline.api.mistakes_result import Mistakes, beside, named_table
from cutline.api.tally import Tally
from cutline.counts.arrays import in_parallel
from cutline.counts.rows import Rows
from cutline.data.containers import is_distributed
from cutline.data.frames import is_files
from cutline.data.opening import opened
from cutline.data.resolving import require_costs_in_use
from cutline.data.shown_columns import ShownColumns
from cutline.evaluation.findings.mixups import notes_of
from cutline.evaluation.mistakes import MistakesRecord, Worst, worst_of
from cutline.evaluation.records import Finding
from cutline.evaluation.settings import Settings
from cutline.files import Table
from cutline.files.writing import format_of, refuse_overwriting, write_frame
from cutline.formats.tally_file import is_tally_file
from cutline.messages import InputError, message, plural
from cutline.present.outline import full_stop
from cutline.request.options import (
    Classes,
    CostFn,
    CostFp,
    CostMatrix,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    Id,
    IgnoreLabel,
    Labels,
    LabelsFrom,
    Logits,
    LowerIsPositive,
    Nesting,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Renames,
    SameOrder,
    SavedCalibration,
    ScaleName,
    Scores,
    Sheet,
    Show,
    Stream,
    Tags,
    TaskName,
    ThresholdValues,
    Top,
    TopScores,
    Weight,
)
from cutline.request.parsing import build, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import several, whole_number
from cutline.rules.rule import Rule
from cutline.sources.memory import InMemory, batches
from cutline.streaming.file_engine import FileEngine
from cutline.streaming.numbering import Numbered
from cutline.streaming.streamed import Streamed

_MOST_STREAMED = 1_000_000


@public
def mistakes(
    label: Labels = None,
    score: Scores = None,
    *,
    data: Any = None,
    show: Show = None,
    top: Top = None,
    output: str | os.PathLike[str] | None = None,
    predicted: Predicted = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    threshold: ThresholdValues = None,
    hierarchy: Nesting = None,
    calibration: SavedCalibration = None,
    weight: Weight = None,
    count: Count = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    costs: CostMatrix = None,
    top_score: TopScores = None,
    map: Renames = None,
    map_predicted: PredictedRenames = None,
    ignore_label: IgnoreLabel = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    labels_from: LabelsFrom = None,
    id: Id = None,
    same_order: SameOrder = False,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
    stream: Stream = False,
) -> Mistakes:
    """The wrong decisions, worst first: by cost where costs are given, and then by the true class's score.

    Parameters
    ----------
    show : str or list of str, optional
        Further columns of `data` or of `labels_from` to show beside each mistake, such as its text.
    top : int, optional
        Keep only this many. By default all are kept, or of streamed rows the worst million.
    output : path, optional
        Also write the table there, as .csv, .tsv, .csv.gz, .jsonl or .parquet.
    weight : column, optional
        Sampling weights. They are listed and enter the total cost, and leave the order alone.
    label, score, data, predicted, positive, classes, logits, lower_is_positive, threshold, hierarchy, count, cost_fp,
    cost_fn, costs, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id, same_order,
    no_header, encoding, sheet, tags, drop_missing, stream, calibration
        As in `evaluate`.

    Returns
    -------
    Mistakes

    Examples
    --------
    >>> result = cl.mistakes("fraud", "score", data="examples/fraud.csv", show="amount", top=3)
    >>> result.to_frame().columns
    ['row', 'label', 'predicted', 'score', 'amount']
    """
    arguments = locals()
    spec, analysis = InputSpec.of(arguments).with_reading(row_by_row=True), build(AnalysisSpec, arguments)
    most = None if top is None else whole_number("top", top, least=1)
    _refuse_without_rows(label, data)
    if not all(isinstance(name, str) for name in several(show)):
        raise InputError(message("{--show} takes the names of columns."))
    data = opened(data, spec)
    if output is not None:
        format_of(os.fspath(output))
        if isinstance(data, Table):
            refuse_overwriting(data, os.fspath(output))
    shown = ShownColumns(several(show), data, spec)
    loaded = load_source(data, spec, analysis)
    source, settings, head = loaded.source, loaded.settings, loaded.source.head
    rule = _rule(head, settings)

    worst = _worst(source, settings, most, spec.given)
    table = named_table(worst, head, loaded.origin)
    whole = beside(table, shown.at(worst.columns["row"]))
    record = MistakesRecord(
        head.task,
        head.classes[0] if head.task == "binary" else None,
        settings,
        worst,
        rule.remark(head.scale) or full_stop(rule.describe(loaded.inputs)),
        whole,
        tuple(whole.columns[table.width :]),
        most,
        tuple(Finding(*doubt) for doubt in head.doubts),
        (*notes_of(head), *([] if loaded.calibrated is None else [loaded.calibrated.note]), *_notes(worst, most)),
    )
    if output is not None:
        write_frame(whole, output)
    return Mistakes(record, loaded.about)


def _refuse_without_rows(label: Any, data: Any) -> None:
    if is_distributed(data):
        raise InputError(
            message("the rows of a Dask or Spark frame have no numbers. Write it to Parquet, and name those files.")
        )
    if (
        isinstance(label, Tally)
        or isinstance(data, Tally)
        or (is_files(data) and any(map(is_tally_file, several(data))))
    ):
        raise InputError(message("a tally holds no rows to list. Give the predictions that it was made from."))


def _rule(head: Rows, settings: Settings) -> Rule:
    """The rule that decides the rows, once every option is known to bear on them."""
    if settings.rule is None:
        raise InputError(
            message("mistakes need decisions, and these scores have no default threshold. Give {--threshold}.")
        )
    require_costs_in_use(head, settings)
    if settings.tree is not None and settings.rule.threshold is None:
        refuse(["hierarchy"], message("no split has a {--threshold}"))
    return settings.rule


def _worst(source: InMemory | Streamed, settings: Settings, most: int | None, given: list[str]) -> Worst:
    if isinstance(source, Streamed):
        assert isinstance(source.engine, FileEngine)
        numbered = replace(source, engine=Numbered(source.engine))
        return numbered.over_batches(
            partial(worst_of, settings, most or _MOST_STREAMED, given), message("Finding mistakes")
        ).ordered()
    rows = source.head
    return Worst.of_all(
        in_parallel(lambda part: worst_of(settings, most, given, rows.subset(part)), batches(rows))
    ).ordered()


def _notes(worst: Worst, top: int | None) -> list[str]:
    notes: list[str] = []
    if worst.tied:
        notes.append(
            plural(
                "In {count:,} mistake the true class ties for the top score, and an earlier column took the row.",
                "In {count:,} mistakes the true class ties for the top score, and an earlier column took the row.",
                count=worst.tied,
            )
        )
    if top is None and (kept := len(worst.columns["row"])) < worst.listable:
        notes.append(message("Of streamed rows, only the worst {kept:,} are kept. {--top} keeps more.", kept=kept))
    return notes

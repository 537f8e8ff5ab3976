"""The tables and table parts that several kinds of result show."""

from math import isnan

import numpy as np

from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.basis import counts_rows
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord, GroupTable, Matrix
from cutline.evaluation.slices import TOO_FEW, WEAK
from cutline.messages import ByReader, amount, joined, message, percent
from cutline.metrics.catalogue import find
from cutline.present.figures import fixed, range_text, value_text, with_range
from cutline.present.outline import About, Grid, Section
from cutline.uncertainty.estimate import Estimate

MOST_ROWS = 12
STATUS_MARKS = {"": "", WEAK: message("weak"), TOO_FEW: message("too few rows")}
_SEE_ALL = message("{how} gives every one.", how=ByReader(shell="--all or --json", python="to_dict()"))
_SHORT_HEADERS = {"prediction_bias": message("bias"), "average_precision": message("AP")}
_MOST_IN_MATRIX = 6


def interval_header(evaluation: EvaluationRecord) -> str:
    return message("{level:percent} interval", level=evaluation.settings.confidence)


def header_with_level(name: str, evaluation: EvaluationRecord) -> str:
    """The header of a column that holds a metric's values with their intervals."""
    return f"{name} ({percent(evaluation.settings.confidence)})"


def slices_title(column: str) -> str:
    return message("By {column}", column=column)


def not_shown(count: int) -> list[str]:
    """The line below a table that was cut short by this many rows."""
    return [joined([message("{count:,} more are not shown.", count=count), _SEE_ALL])] if count else []


def estimate_cells(name: str, estimate: Estimate) -> list[str]:
    """A metric's value and its interval."""
    total = find(name).total
    return [value_text(estimate, total=total), range_text(estimate, total=total)]


def confusion_section(counts: ConfusionCounts, title: str) -> Section:
    tp, fp, fn, tn = ("?" if np.isnan(count) else amount(count) for count in counts.cells)
    rows: list[list[str]] = [
        [message("positive"), message("{count} TP", count=tp), message("{count} FN", count=fn)],
        [message("negative"), message("{count} FP", count=fp), message("{count} TN", count=tn)],
    ]
    return Section("confusion", title, Grid(["", message("flagged"), message("not flagged")], rows, "lrr"))


def shown_places(table: GroupTable, about: About) -> tuple[list[int], list[str]]:
    """The rows to show, and a sentence on those left out."""
    places = table.order.tolist()
    in_time = places == sorted(places) and len(places) <= 3 * MOST_ROWS
    if about.everything or len(places) <= MOST_ROWS + 2 or in_time:
        return places, []
    shown = sorted(places, key=lambda place: table.status[place] != WEAK)[:MOST_ROWS]
    if not (unjudged := table.status.count(TOO_FEW)):
        return shown, not_shown(len(places) - MOST_ROWS)
    rest = message(
        "{count:,} more are not shown; in all, {unjudged:,} have too few rows to judge.",
        count=len(places) - MOST_ROWS,
        unjudged=unjudged,
    )
    return shown, [joined([rest, _SEE_ALL])]


def group_grid(
    table: GroupTable,
    first_headers: list[str],
    others: list[str],
    evaluation: EvaluationRecord,
    about: About,
    facts: dict[str, list[str]] | None = None,
    *,
    with_intervals: bool = False,
) -> tuple[Grid, list[str]]:
    """A row for each class or slice, with any `facts` by header, its lead and some `others`; and the lines below."""
    places, lines = shown_places(table, about)
    columns = {header: [cells[place] for place in places] for header, cells in (facts or {}).items()}
    for name in dict.fromkeys([table.lead, *(name for name in others if name in table.metrics)]):
        metric, estimates = find(name), table.metrics[name].take(np.array(places)).each()
        if name == table.lead or (with_intervals and not metric.no_interval):
            header, cells = (
                header_with_level(name, evaluation),
                [with_range(each, total=metric.total) for each in estimates],
            )
        else:
            header = _SHORT_HEADERS.get(name, name)
            cells = [fixed(each.value, signed=name == "prediction_bias") for each in estimates]
        columns[header] = ["-" if isnan(each.value) else cell for each, cell in zip(estimates, cells, strict=True)]
    rows = [
        [table.names[place], amount(table.rows[place]), *cells, STATUS_MARKS[table.status[place]]]
        for place, *cells in zip(places, *columns.values(), strict=True)
    ]
    headers = [*first_headers, *columns, ""]
    return Grid(headers, rows, "l" + "r" * (len(headers) - 2) + "n"), lines


def _matrix_cell(count: float, row_total: float) -> str:
    if not count:
        return "."
    share = f"{count / row_total:.0%}" if 200 * count > row_total else "<1%"
    return f"{amount(count)} ({share})"


def matrix_sections(table: GroupTable, matrix: Matrix, about: About) -> list[Section]:
    """The whole confusion matrix of a few classes, or the worst cells of many."""
    if len(table.names) <= _MOST_IN_MATRIX:
        dense = np.zeros((len(table.names),) * 2)
        dense[matrix.truth, matrix.predicted] = matrix.weights
        rows = [
            [name, *(_matrix_cell(count, row.sum()) for count in row)]
            for name, row in zip(table.names, dense, strict=True)
        ]
        grid = Grid([message("true \\ predicted"), *table.names], rows, "l" + "r" * len(dense))
        return [Section("matrix", message("Confusion matrix, with row shares"), grid)]
    wrong = (matrix.truth != matrix.predicted).nonzero()[0]
    rows = [
        [
            table.names[matrix.truth[place]],
            table.names[matrix.predicted[place]],
            amount(matrix.weights[place]),
            percent(matrix.weights[place] / table.rows[matrix.truth[place]]),
        ]
        for place in wrong[np.argsort(-matrix.weights[wrong], kind="stable")][: 25 if about.everything else 5]
    ]
    grid = Grid([message("true"), message("taken for"), message("rows"), message("of the class")], rows, "llrr")
    return [Section("matrix", message("Most confused"), grid, only_the_top=True)] if rows else []


def splits_section(evaluation: ClassEvaluation, about: About) -> Section:
    by_errors = sorted(evaluation.splits.items(), key=lambda item: -evaluation.split_errors[item[0]])
    rows = []
    for title, split in by_errors if about.everything else by_errors[:MOST_ROWS]:
        auc = split.auc
        sizes = amount(split.rows or 0), amount(evaluation.split_errors[title])
        rows.append([title, *sizes, with_range(split.metrics["accuracy"]), with_range(auc) if auc else ""])
    errors = message("errors") if counts_rows(evaluation.cells) else message("errors by weight")
    auc_header = "roc_auc" if any(row[-1] for row in rows) else ""
    headers = [message("split"), message("rows"), errors, header_with_level("accuracy", evaluation), auc_header]
    lines = [
        message("An error counts at the split where the decided class parts from the true one."),
        message("The other figures are of that split alone, on the rows that belong under it."),
        *not_shown(len(by_errors) - len(rows)),
    ]
    return Section("splits", message("Each split, most errors first"), Grid(headers, rows, "lrrrr"), lines)

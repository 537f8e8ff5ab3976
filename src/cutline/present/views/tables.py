"""The tables and table parts that several kinds of result show."""

from math import isnan

import numpy as np

from cutline.counts.rows import EMPTY
from cutline.evaluation.basis import counts_rows
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord, GroupTable
from cutline.evaluation.slices import TOO_FEW, WEAK
from cutline.messages import ByReader, amount, joined, message, plural
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.figures import fixed, range_text, value_text, with_range
from cutline.present.outline import About, Grid, Section
from cutline.uncertainty.estimate import Estimate

MOST_ROWS = 12
STATUS_MARKS = {"": "", WEAK: message("weak"), TOO_FEW: message("too few rows")}
EVERYTHING = ByReader(shell="--all", python="to_text(everything=True)")
_SEE_ALL = message("{how} gives every one.", how=EVERYTHING)
_OWN_NAMES: dict[str, str] = {EMPTY: message("(empty)")}
_SHORT_HEADERS = {"prediction_bias": message("bias"), "average_precision": message("AP")}


def interval_header(evaluation: EvaluationRecord) -> str:
    return message("{level:percent} interval", level=evaluation.settings.confidence)


def header_with_level(name: str, evaluation: EvaluationRecord) -> str:
    """The header of a column that holds a metric's values with their intervals."""
    return message("{metric} ({level:percent})", metric=metric_name(name), level=evaluation.settings.confidence)


def slices_title(column: str) -> str:
    return message("By {column}", column=column)


def not_shown(count: int) -> list[str]:
    """The line below a table that was cut short by this many rows."""
    rest = plural("{count:,} more is not shown.", "{count:,} more are not shown.", count=count)
    return [joined([rest, _SEE_ALL])] if count else []


def metrics_not_shown(count: int) -> list[str]:
    """The line below a table that leaves out this many metrics."""
    rest = plural("{count:,} more metric is not shown.", "{count:,} more metrics are not shown.", count=count)
    return [joined([rest, _SEE_ALL])] if count else []


def shown_notes(evaluation: EvaluationRecord, sections: list[Section]) -> list[str]:
    """An evaluation's notes, without those on the averages over classes where no table holds such an average."""
    if not isinstance(evaluation, ClassEvaluation):
        return list(evaluation.notes)
    averages = tuple(name for name in evaluation.metrics if find(name).average)
    grids = [section.grid for section in sections if section.grid]
    names = [name for grid in grids for name in (*grid.headers, *(row[0] for row in grid.rows))]
    has_average = any(name.startswith(averages) for name in names)
    return [note for note in evaluation.notes if has_average or note not in evaluation.notes_on_averages]


def estimate_cells(name: str, estimate: Estimate) -> list[str]:
    """A metric's value and its interval."""
    total = find(name).total
    return [value_text(estimate, total=total), range_text(estimate, total=total)]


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
            header = _SHORT_HEADERS.get(name) or metric_name(name)
            cells = [fixed(each.value, signed=name == "prediction_bias") for each in estimates]
        columns[header] = ["-" if isnan(each.value) else cell for each, cell in zip(estimates, cells, strict=True)]
    rows = [
        [
            _OWN_NAMES.get(table.names[place], table.names[place]),
            amount(table.rows[place]),
            *cells,
            STATUS_MARKS[table.status[place]],
        ]
        for place, *cells in zip(places, *columns.values(), strict=True)
    ]
    lines = [*_unmarked(table, places, evaluation), *lines]
    headers = [*first_headers, *columns, ""]
    return Grid(headers, rows, "l" + "r" * (len(headers) - 2) + "n"), lines


def _unmarked(table: GroupTable, places: list[int], evaluation: EvaluationRecord) -> list[str]:
    """A sentence on why a row has no mark, though its whole interval is below a weak row or all the rows."""
    lead = table.metrics[table.lead].take(np.array(places)).each()
    statuses = [table.status[place] for place in places]
    marks = [each.value for each, status in zip(lead, statuses, strict=True) if status == WEAK]
    if table in evaluation.slices.values():
        marks.append(evaluation.metrics[table.lead].value)
    if not any(not status and each.high < mark for each, status in zip(lead, statuses, strict=True) for mark in marks):
        return []
    return [
        message(
            '"Weak" needs a clear gap to the rest, and allows for all {count:,} being tested. The intervals do not.',
            count=len(table.names),
        )
    ]


def splits_section(evaluation: ClassEvaluation, about: About) -> Section:
    by_errors = sorted(evaluation.splits.items(), key=lambda item: -evaluation.split_errors[item[0]])
    rows = []
    for title, split in by_errors if about.everything else by_errors[:MOST_ROWS]:
        auc = split.auc
        sizes = amount(split.rows or 0), amount(evaluation.split_errors[title])
        rows.append([title, *sizes, with_range(split.metrics["accuracy"]), with_range(auc) if auc else ""])
    errors = message("errors") if counts_rows(evaluation.cells) else message("errors by weight")
    auc_header = metric_name("roc_auc") if any(row[-1] for row in rows) else ""
    headers = [message("split"), message("rows"), errors, header_with_level("accuracy", evaluation), auc_header]
    lines = [
        message("An error counts at the split where the decided class parts from the true one."),
        message("The other figures are of that split alone, on the rows that belong under it."),
        *not_shown(len(by_errors) - len(rows)),
    ]
    return Section("splits", message("Each split, most errors first"), Grid(headers, rows, "lrrrr"), lines)

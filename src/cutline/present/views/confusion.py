"""Confusion matrices: the four counts of a binary task, the whole matrix of a few classes, the worst cells of many."""

from collections.abc import Sequence

import numpy as np

from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.records import GroupTable, Matrix
from cutline.evaluation.slices import WEAK
from cutline.messages import amount, message, percent
from cutline.present.outline import About, Grid, Section
from cutline.present.terminal import is_long
from cutline.present.views.tables import MOST_ROWS, STATUS_MARKS, not_shown

_MOST_IN_MATRIX = 6
_WEAKEST, _LARGEST = 3, 5
"""However few classes are weak, so many of the weakest classes and of the largest cells are listed."""
_TERMS = message(
    "A flagged row is a true positive (TP) or a false positive (FP). Any other is a false negative (FN) or a true "
    "negative (TN)."
)


def confusion_title(basis: str) -> str:
    """The title of a confusion matrix, with what its counts are for."""
    return message("Confusion matrix, {basis}", basis=basis)


def confusion_section(counts: ConfusionCounts, title: str, lines: Sequence[str] = ()) -> Section:
    """The four counts, with their textbook names below any `lines`."""
    tp, fp, fn, tn = ("?" if np.isnan(count) else amount(count) for count in counts.cells)
    rows: list[list[str]] = [
        [message("actual positive"), message("{count} TP", count=tp), message("{count} FN", count=fn)],
        [message("actual negative"), message("{count} FP", count=fp), message("{count} TN", count=tn)],
    ]
    grid = Grid(["", message("predicted positive"), message("predicted negative")], rows, "lrr")
    return Section("confusion", title, grid, [*lines, _TERMS])


def matrix_sections(table: GroupTable, matrix: Matrix, about: About) -> list[Section]:
    """The whole confusion matrix of a few classes, or the worst cells of many."""
    if len(table.names) <= _MOST_IN_MATRIX:
        return [_whole_matrix(table.names, matrix)]
    wrong = Matrix(*(part[matrix.truth != matrix.predicted] for part in matrix))
    return [_most_confused(table, wrong, about)] if len(wrong.weights) else []


def _cell(count: float, row_total: float) -> str:
    if not count:
        return "."
    share = f"{count / row_total:.0%}" if 200 * count > row_total else "<1%"
    return message("{count:amount} ({share})", count=count, share=share)


def _whole_matrix(names: list[str], matrix: Matrix) -> Section:
    dense = np.zeros((len(names),) * 2)
    dense[matrix.truth, matrix.predicted] = matrix.weights
    headers = names
    if any(map(is_long, names)):
        # Long names often differ only at their ends. Numbered columns keep the matrix in one piece.
        headers = [f"[{number}]" for number in range(1, len(names) + 1)]
        names = [f"{header} {name}" for header, name in zip(headers, names, strict=True)]
    rows = [[name, *(_cell(count, row.sum()) for count in row)] for name, row in zip(names, dense, strict=True)]
    grid = Grid([message("true \\ predicted"), *headers], rows, "l" + "r" * len(dense))
    return Section("matrix", message("Confusion matrix, with row shares"), grid)


def _of_weak_classes(table: GroupTable, wrong: Matrix, most: int) -> list[int]:
    """For each weak class, the cell of what it is most taken for and, if that is larger, of what is taken for it."""
    order = table.order.tolist()
    weak = [place for place in order if table.status[place] == WEAK]
    cells: list[int] = []
    for place in list(dict.fromkeys([*weak, *order[:_WEAKEST]]))[:most]:
        missed, mistaken = (wrong.weights * (side == place) for side in (wrong.truth, wrong.predicted))
        if missed.any():
            cells.append(int(missed.argmax()))
        if mistaken.sum() > missed.sum():
            cells.append(int(mistaken.argmax()))
    return cells


def _most_confused(table: GroupTable, wrong: Matrix, about: About) -> Section:
    largest = np.argsort(-wrong.weights, kind="stable")[: about.longest_list if about.everything else _LARGEST]
    cells = list(dict.fromkeys([*_of_weak_classes(table, wrong, 3 * MOST_ROWS), *largest.tolist()]))
    cells = cells[: about.longest_list]
    rows = [
        [
            table.names[truth],
            table.names[predicted],
            amount(weight),
            percent(weight / table.rows[truth]),
            STATUS_MARKS[WEAK] if table.status[truth] == WEAK else "",
        ]
        for truth, predicted, weight in zip(*(part[cells].tolist() for part in wrong), strict=True)
    ]
    grid = Grid([message("true"), message("taken for"), message("rows"), message("of the class"), ""], rows, "llrrn")
    left_out = len(wrong.weights) - len(rows)
    lines = [message("The weakest classes come first, and then the most rows."), *not_shown(left_out)]
    return Section("matrix", message("Most confused"), grid, lines, only_the_top=bool(left_out))

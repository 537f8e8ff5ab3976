"""At which split of a hierarchy the errors are made."""

import numpy as np

from cutline.counts.arrays import Array, weighted_sum
from cutline.counts.rows import Rows
from cutline.evaluation.basis import counts_rows
from cutline.evaluation.records import Finding
from cutline.messages import message
from cutline.metrics.decisions import precision
from cutline.rules.tree import Node
from cutline.uncertainty.cells import Cells


def _parts_at(node: Node, rows: Rows) -> Array:
    """Which rows have their true and their decided class under different branches of a node."""
    branch = node.branch_of(rows.classes)
    true, taken = branch[rows.truth], branch[rows.predicted]
    return np.asarray((true != taken) & (true >= 0) & (taken >= 0))


def errors_by_split(rows: Rows, tree: Node, confidence: float) -> tuple[dict[str, float], tuple[Finding, ...]]:
    """Each split's errors, and a finding where one split is shown to make more than any other."""
    rows = rows.subset((rows.truth != rows.predicted).nonzero()[0])
    nodes = {node.title: node for node in tree.splits()}
    errors = {title: float(weighted_sum(_parts_at(node, rows), rows.sample.weights)) for title, node in nodes.items()}
    if len(errors) < 2 or not len(rows):
        return errors, ()
    worst, runner_up = sorted(errors, key=lambda title: -errors[title])[:2]
    at_worst = _parts_at(nodes[worst], rows)
    # Of the two splits' errors, is the worst one's share above a half? As a confusion matrix, that is a precision.
    cells = Cells.of_decisions(at_worst, at_worst | _parts_at(nodes[runner_up], rows), rows.sample)
    if not cells.estimates(precision, confidence).only().low > 0.5:
        return errors, ()
    total = sum(errors.values())
    among = (
        message("{count:amount} errors", count=total)
        if counts_rows(cells)
        else message("{count:amount} errors by weight", count=total)
    )
    text = message(
        'The split "{split}" makes {count:amount} of the {errors}, and no other makes more than {most:amount}. '
        "Work on that split first.",
        split=worst,
        count=errors[worst],
        errors=among,
        most=errors[runner_up],
    )
    return errors, (Finding("weak-split", text),)

"""An evaluation of any task, with a hierarchy's splits."""

from dataclasses import replace

import numpy as np

from cutline.analysis.binary import evaluate_binary
from cutline.analysis.class_counts import decided
from cutline.analysis.missing_labels import gap_at_threshold, led_by
from cutline.analysis.multi import evaluate_multi
from cutline.analysis.records import Evaluation, Finding, Settings
from cutline.analysis.source import InMemory, Source
from cutline.counts.arrays import Array, weighted_sum
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.decisions.basis import counts_rows
from cutline.decisions.tree import Node
from cutline.metrics.decisions import precision
from cutline.uncertainty.cells import Cells
from cutline.wording import amount


def evaluate_source(source: Source, settings: Settings) -> Evaluation:
    head = source.head
    evaluation = (evaluate_binary if head.task == "binary" else evaluate_multi)(source, settings)
    return evaluation if head.labelling is None else led_by(evaluation, gap_at_threshold(head, evaluation))


def evaluate_rows(rows: Rows, settings: Settings) -> Evaluation:
    if settings.tree is not None and settings.split_thresholds and rows.scores is not None:
        rows = replace(rows, predicted=settings.tree.decide(rows.scores, rows.classes, settings.split_thresholds))
    return with_splits(evaluate_source(InMemory(rows), settings), rows)


def split_rows(rows: Rows, node: Node) -> Rows:
    """The rows that truly belong under a node, as a task over its children. A two-way split is binary."""
    branch = node.branch_of(rows.classes)
    under = branch[rows.truth] >= 0
    if rows.scores is None and rows.predicted is not None:
        # A row that was sent elsewhere higher up never reached this split.
        under &= branch[rows.predicted] >= 0
    own = replace(rows, groupings={}, notes=()).subset(under.nonzero()[0])
    scores = None if own.scores is None else np.asfortranarray(node.branch_probabilities(own.scores, own.classes))
    predicted = branch[own.predicted] if scores is None else None
    names = tuple(child.name for child in node.children)
    scale = Scale(hard=scores is None)
    split = Rows("multiclass", branch[own.truth], scores, predicted, names, scale, own.sample, (0, 1))
    return split.column(0) if len(names) == 2 else split


def with_splits(evaluation: Evaluation, rows: Rows) -> Evaluation:
    """Adds a hierarchy's splits. Where a rule other than the top score decides, `rows` hold its decisions."""
    settings = evaluation.settings
    if settings.tree is None:
        return evaluation
    splits = {}
    for node in settings.tree.splits():
        if len(own := split_rows(rows, node)):
            first, second = (child.name for child in node.children[:2])
            threshold = settings.split_thresholds.get(first, 0.5)
            if second in settings.split_thresholds:
                own = split_rows(rows, replace(node, children=node.children[::-1]))
                threshold = settings.split_thresholds[second]
            plain = Settings(threshold, probabilities=own.scores is not None, confidence=settings.confidence)
            splits[node.title] = evaluate_source(InMemory(own), plain)
    errors, findings = _errors_by_split(decided(rows, settings).rows, settings.tree, settings.confidence)
    return replace(evaluation, splits=splits, split_errors=errors, findings=evaluation.findings + findings)


def _parts_at(node: Node, rows: Rows) -> Array:
    """Which rows have their true and their decided class under different branches of a node."""
    branch = node.branch_of(rows.classes)
    true, taken = branch[rows.truth], branch[rows.predicted]
    return np.asarray((true != taken) & (true >= 0) & (taken >= 0))


def _errors_by_split(rows: Rows, tree: Node, confidence: float) -> tuple[dict[str, float], tuple[Finding, ...]]:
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
    message = (
        f'The split "{worst}" makes {amount(errors[worst])} of the {amount(sum(errors.values()))} errors'
        f"{'' if counts_rows(cells) else ' by weight'}, and no other makes more than {amount(errors[runner_up])}. "
        "Work on that split first."
    )
    return errors, (Finding("weak-split", message),)

"""An evaluation of any task, with a hierarchy's splits."""

from dataclasses import replace

import numpy as np

from cutline.analysis.binary import evaluate_binary
from cutline.analysis.multi import evaluate_multi
from cutline.analysis.records import Evaluation, Finding, Settings
from cutline.analysis.source import InMemory, Source
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.decisions.tree import Node
from cutline.wording import percent


def evaluate_source(source: Source, settings: Settings) -> Evaluation:
    return (evaluate_binary if source.head.task == "binary" else evaluate_multi)(source, settings)


def evaluate_rows(rows: Rows, settings: Settings) -> Evaluation:
    if settings.tree is not None and settings.split_thresholds and rows.scores is not None:
        decisions = settings.tree.decide(rows.scores, rows.classes, settings.split_thresholds)
        return with_splits(evaluate_source(InMemory(replace(rows, predicted=decisions)), settings), rows)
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
    return replace(evaluation, splits=splits, findings=evaluation.findings + _weak_split(splits))


def _weak_split(splits: dict[str, Evaluation]) -> tuple[Finding, ...]:
    accuracy = {title: split.metrics["accuracy"] for title, split in splits.items()}
    if len(accuracy) < 2:
        return ()
    worst, runner_up = sorted(accuracy, key=lambda title: accuracy[title].value)[:2]
    if not accuracy[worst].high < accuracy[runner_up].low - 0.02:
        return ()
    message = (
        f'Errors are most common at the split "{worst}": {percent(1 - accuracy[worst].value)} of its rows go the wrong '
        f"way, against at most {percent(1 - accuracy[runner_up].value)} at any other. Work on that level first."
    )
    return (Finding("weak-split", message),)

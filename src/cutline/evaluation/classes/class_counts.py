"""The first pass over a multiclass or multilabel task: each class's confusion counts."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array, dense_codes, per_group, run_starts
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.rows import Rows, pooled_pairs
from cutline.counts.sample import Sample
from cutline.evaluation.records import Matrix
from cutline.evaluation.settings import Settings
from cutline.metrics import over_classes
from cutline.metrics.record import Share
from cutline.rules.rule import Rule
from cutline.rules.untuned import TopScore
from cutline.uncertainty.cells import Cells


class DecidedRows(NamedTuple):
    """Rows with their decisions. A row whose top score is tied appears once for each tied class, with a part of its
    weight, so that neither the classes' names nor their order can matter."""

    rows: Rows
    origins: Array | None = None
    shares: Array | None = None


def decided(rows: Rows, rule: Rule | None) -> DecidedRows:
    """The rows with the decisions that they came with or, failing those, the rule's."""
    if rows.predicted is None and rows.scores is not None and rule is not None and rule != TopScore():
        rows = replace(rows, predicted=rule.decide(rows))
    if rows.predicted is not None or rows.scores is None:
        # A cell with no label gets no flag, so that it is none of TP, FP and FN.
        predicted = rows.predicted if rows.known is None else rows.known & np.asarray(rows.predicted)
        return DecidedRows(replace(rows, scores=None, predicted=predicted, top_scores=None))
    is_top = rows.scores.max(axis=1) == rows.scores.T
    if np.count_nonzero(is_top) == len(rows):
        places = np.arange(len(is_top), dtype=np.min_scalar_type(len(is_top)))
        predicted = (is_top * places[:, None]).max(axis=0).astype(np.intp)
        return DecidedRows(replace(rows, scores=None, predicted=predicted))
    top, origins = np.divmod(is_top.ravel().nonzero()[0], len(rows))
    order = origins.argsort(kind="stable")
    origins = origins[order]
    repeated, shares = replace(rows, scores=None).subset(origins), 1 / np.bincount(origins)[origins]
    sample = replace(repeated.sample, weights=repeated.sample.mass(len(origins)) * shares)
    return DecidedRows(replace(repeated, predicted=top[order], sample=sample), origins, shares)


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """A sparse confusion matrix that adds."""

    codes: Array
    weights: Array

    def __add__(self, other: "SparseMatrix") -> "SparseMatrix":
        codes, places = dense_codes(np.concatenate([self.codes, other.codes]))
        return SparseMatrix(codes, np.bincount(places, np.concatenate([self.weights, other.weights])))

    def matrix(self, size: int) -> Matrix:
        return Matrix(self.codes // size, self.codes % size, self.weights)


class ClassTotals(NamedTuple):
    """The counts of each class against the rest, and the other sums of the first pass. They add across batches."""

    rows: Any
    whole: Cells
    """All rows in one cell, which tells the sample's effective size."""
    cells: Cells
    pairs: SparseMatrix | None
    shares: dict[str, Share]
    tied_rows: int


def count_classes(rows: Rows, settings: Settings) -> ClassTotals:
    everything = np.ones(len(rows), bool)
    whole = Cells.of_decisions(everything, everything, rows.sample)
    if not settings.decides:
        cells = _label_cells(rows, rows.truth) if rows.task == "multilabel" else whole
        return ClassTotals(rows.slice_counts, whole, cells, None, {}, 0)
    verdicts, origins, _ = decided(rows, settings.rule)
    verdicts = verdicts.pooled()
    assert verdicts.predicted is not None
    truth, predicted, sample = verdicts.truth, verdicts.predicted, verdicts.sample
    shares = {
        name: Share(*(sample.sums(np.asarray(side, np.float64), sample.weights) for side in share))
        for name, share in row_shares(verdicts, settings).items()
    }
    if rows.task == "multilabel":
        return ClassTotals(rows.slice_counts, whole, _label_cells(verdicts, predicted), None, shares, 0)
    size = len(rows.classes)
    tied = 0 if origins is None else rows.subset((np.bincount(origins) > 1).nonzero()[0]).count
    pairs = None
    if sample.slices is None:
        codes, pooled = pooled_pairs(truth, predicted, size, sample)
        pairs = SparseMatrix(codes, pooled.mass(len(codes)))
    return ClassTotals(rows.slice_counts, whole, _class_cells(truth, predicted, size, sample), pairs, shares, tied)


def row_confusions(rows: Rows) -> ConfusionCounts:
    """Each multilabel row's own counts over its labels."""
    assert rows.predicted is not None
    tp, positives, flags = (cells.sum(axis=1) for cells in (rows.truth & rows.predicted, rows.truth, rows.predicted))
    labels = len(rows.classes) if rows.known is None else rows.known.sum(axis=1)
    return ConfusionCounts(tp=tp, fp=flags - tp, fn=positives - tp, tn=labels - positives - flags + tp)


def label_sums(marks: list[Array], table: Array, sample: Sample) -> Array:
    """For each row, the sum of the table's rows for its marked labels: those of each of `marks`, slice by slice."""
    from cutline.lazy_scipy import coo_array

    # Marks are sparse, and a dense product would set BLAS's threads against ours.
    length = len(marks[0])
    column, row = np.divmod(np.concatenate([block.T for block in marks]).ravel().nonzero()[0], length)
    if sample.slices is not None:
        width = marks[0].shape[1]
        column += (column // width * (sample.slice_count - 1) + sample.slices[row]) * width
    sums: Array = coo_array((np.ones(len(row)), (row, column)), (length, len(table))).tocsr() @ table
    return sums


def row_shares(rows: Rows, settings: Settings) -> dict[str, Share]:
    """The metrics that are a ratio of two sums over rows."""
    if rows.task == "multilabel":
        return {over_classes.f1_samples.name: over_classes.f1_samples.function(row_confusions(rows))}
    if settings.tree is None:
        return {}
    paths = settings.tree.paths(rows.classes)
    true, predicted = paths[rows.truth], paths[rows.predicted]
    depths = [steps.sum(axis=1) for steps in ((true == predicted) & (true >= 0), true >= 0, predicted >= 0)]
    return {metric.name: metric.function(*depths) for metric in over_classes.HIERARCHICAL}


def _class_cells(truth: Array, predicted: Array, size: int, sample: Sample) -> Cells:
    right, weights = truth == predicted, sample.mass(len(truth))
    truth, predicted, shape = sample.by_slice(truth, size), sample.by_slice(predicted, size), (*sample.shape, size)
    parts, size = ((truth, right), (predicted, ~right), (truth, ~right)), math.prod(shape)

    def by_cell(mass: Array) -> Array:
        filled = np.array([np.bincount(owner, mass * kept, size) for owner, kept in parts]).reshape(3, *shape)
        total = per_group(sample.sums(mass))
        rest = total - filled.sum(axis=0)
        return np.array([*filled, np.where(rest > 1e-14 * total, rest, 0)])

    squares = None if sample.row_weights is None else by_cell(weights * (sample.row_weights / sample.magnitude))
    cross = None
    if sample.clustered and sample.units is not None:
        from cutline.lazy_scipy import csr_array

        mass = weights / sample.magnitude
        tables = [csr_array((mass * kept, (sample.units, owner)), (sample.unit_count, size)) for owner, kept in parts]
        totals = np.bincount(sample.units, mass, sample.unit_count)
        # A cluster's true negatives are dense over the classes, so they are reached from its total.
        products = np.empty((4, 4, size))
        products[:3, :3] = [[left.multiply(right).sum(axis=0) for right in tables] for left in tables]
        products[3, :3] = products[:3, 3] = [table.T @ totals for table in tables]
        products[3, 3] = np.repeat(sample.of_units.sums(totals, totals), shape[-1])
        to_cells = np.eye(4)
        to_cells[3, :3] = -1
        cross = np.einsum("ca,abk,db->cdk", to_cells, products, to_cells, optimize=True).reshape(4, 4, *shape)
    return Cells.of(ConfusionCounts.of(by_cell(weights)), sample, squares, cross)


def _label_cells(rows: Rows, predicted: Array) -> Cells:
    truth, sample = rows.truth, rows.sample
    neither = ~(truth | predicted) if rows.known is None else rows.known > (truth | predicted)
    inside = [(truth & predicted).T, (predicted > truth).T, (truth > predicted).T, neither.T]
    counts = np.array([sample.sums(cell, sample.weights).T for cell in inside], np.float64)
    weights, squares, cross = sample.mass(len(truth)) / sample.magnitude, None, None
    if sample.row_weights is not None:
        squares = np.array([sample.sums(cell, weights * sample.row_weights).T for cell in inside])
    if sample.clustered and sample.units is not None:
        starts = run_starts(sample.units)
        totals = np.array([np.add.reduceat(cell * weights, starts, axis=1) for cell in inside])
        cross = np.array([[sample.of_units.sums(left, right).T for right in totals] for left in totals])
    return Cells.of(ConfusionCounts.of(counts), sample, squares, cross)

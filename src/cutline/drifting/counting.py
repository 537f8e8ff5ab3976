"""Counting rows by band and by decision, in sums that add over batches."""

from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, sum_in_parallel
from cutline.counts.rows import Predictions
from cutline.counts.sample import Sample
from cutline.drifting.bands import watched_scores
from cutline.rules.rule import Rule
from cutline.sources.source import WHOLE, Group

_MOST_DENSE_CELLS = 32


class CellSums(NamedTuple):
    """The rows in each of some cells that share them out: the bands of a score, or the outcomes of a decision."""

    weights: Array
    squares: Array
    """Of the rows' weights."""
    cross: Array | None = None
    """The sum over clusters of the products of their cell totals."""


class Counted(NamedTuple):
    """All that is counted of some rows."""

    rows: int
    bands: tuple[CellSums, ...]
    """For each watched score."""
    flags: tuple[CellSums, ...] = ()
    """No and yes, for each yes-or-no decision."""
    outcomes: CellSums | None = None
    """Where each row takes one of several outcomes instead."""


class Counter(NamedTuple):
    """Counts rows in a reference's bands, and by the decisions of any rule."""

    edges: tuple[Array, ...]
    rule: Rule | None
    outcomes: int
    """How many there are, should the rule decide among several."""

    def whole(self, rows: Predictions) -> Counted:
        sample = rows.sample
        pairs = zip(watched_scores(rows), self.edges, strict=True)
        counted = Counted(rows.count, tuple(_by_band(scores, edges, sample) for scores, edges in pairs))
        if self.rule is None:
            return counted
        decided = self.rule.decide(rows)
        if decided.dtype != bool:
            return counted._replace(outcomes=_by_code(decided, self.outcomes, sample))
        return counted._replace(flags=tuple(_by_flag(flags, sample) for flags in decided.reshape(len(rows), -1).T))

    def by_slice(self, rows: Predictions) -> dict[Group, Counted]:
        """The whole, and each slice that has rows."""
        counted = {WHOLE: self.whole(rows)}
        for column, grouping in rows.groupings.items():
            ends = np.cumsum(np.bincount(grouping.codes, minlength=len(grouping.names)))
            members = np.split(grouping.codes.astype(np.uint16).argsort(kind="stable"), ends[:-1])
            for name, places in zip(grouping.names, members, strict=True):
                if len(places):
                    counted[column, name] = self.whole(rows.subset(places))
        return counted


def _are_single_rows(sample: Sample) -> bool:
    return sample.weights is None and not sample.clustered


def _by_band(scores: Array, edges: Array, sample: Sample) -> CellSums:
    # With so few edges, a comparison with each is several times faster than a binary search.
    def reaching(part: slice) -> Array:
        return np.array([np.count_nonzero(scores[part] >= edge) for edge in edges.tolist()], np.float64)

    # An edge beyond the range of float32 scores becomes infinite, which compares alike.
    with np.errstate(over="ignore"):
        if _are_single_rows(sample):
            counts = -np.diff([len(scores), *sum_in_parallel(reaching, blocks(len(scores), BLOCK)), 0])
            return CellSums(counts, counts)
        codes = np.zeros(len(scores), np.uint8)
        for part in blocks(len(scores)):
            for edge in edges.tolist():
                codes[part] += scores[part] >= edge
    return _by_code(codes, len(edges) + 1, sample)


def _by_flag(flags: Array, sample: Sample) -> CellSums:
    if not _are_single_rows(sample):
        return _by_code(flags, 2, sample)
    flagged = np.count_nonzero(flags)
    counts = np.array([len(flags) - flagged, flagged], np.float64)
    return CellSums(counts, counts)


def _by_code(codes: Array, size: int, sample: Sample) -> CellSums:
    codes, unit = codes.astype(np.intp), sample.magnitude
    weights, row_weights = sample.totals(codes, size)
    squares = weights / unit * ((1 if row_weights is None else row_weights) / unit)
    if not sample.clustered:
        return CellSums(weights / unit, squares)
    assert sample.units is not None
    mass = sample.mass(len(codes)) / unit
    if size <= _MOST_DENSE_CELLS:
        table = np.bincount(sample.units * size + codes, mass, sample.unit_count * size).reshape(-1, size)
        return CellSums(weights / unit, squares, table.T @ table)
    from cutline.lazy_scipy import csr_array

    sparse = csr_array((mass, (sample.units, codes)), (sample.unit_count, size))
    return CellSums(weights / unit, squares, (sparse.T @ sparse).toarray())

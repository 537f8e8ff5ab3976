"""Dealing rows into folds for cross-validation."""

from dataclasses import replace

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample

FOLDS = 5
# Past this, chance alone spreads each class evenly enough.
_MOST_ROWS_TO_STRATIFY = 1 << 17


def dealt(rows: Rows, seed: int) -> tuple[Rows, Array]:
    """The rows and the fold of each. A cluster stays whole, and an entry that counts several rows is shared out."""
    random, sample = np.random.default_rng(seed), rows.sample
    if sample.units is not None:
        return rows, (random.permutation(sample.unit_count) % FOLDS)[sample.units]
    counts = sample.row_counts()
    if counts is not None and counts.max() > 1.5:
        counts = np.maximum(1, counts.round()).astype(np.int64)
        shared = random.multinomial(counts, np.full(FOLDS, 1 / FOLDS))
        entries, folds = shared.nonzero()
        pieces, sizes = rows.subset(entries), shared[entries, folds].astype(np.float64)
        weights = sample.mass(len(rows))[entries] * (sizes / counts[entries])
        split = replace(pieces.sample, weights=weights, rows=None if sample.rows is None else sizes)
        return replace(pieces, sample=split), folds
    if len(rows) > _MOST_ROWS_TO_STRATIFY:
        return rows, random.integers(FOLDS, size=len(rows))
    order = random.permutation(len(rows))
    if rows.truth.ndim == 1:
        order = order[rows.truth[order].argsort(kind="stable")]
    folds = np.empty(len(rows), np.intp)
    folds[order] = np.arange(len(rows)) % FOLDS
    return rows, folds


def evidence_weights(sample: Sample, length: int) -> Array:
    """Each entry's weight, scaled so that all sum to the number of equal rows that they are worth."""
    weights = sample.mass(length)
    if sample.row_weights is None:
        return weights
    weights = weights / sample.magnitude
    return np.asarray(weights * (weights.sum() / (weights * (sample.row_weights / sample.magnitude)).sum()))


def independent_units(sample: Sample, length: int) -> float:
    """How many equal and independent rows or clusters the sample is worth."""
    if sample.units is None:
        return float(evidence_weights(sample, length).sum())
    shares = sample.unit_weights / sample.unit_weights.sum()
    return float(1 / (shares * shares).sum())

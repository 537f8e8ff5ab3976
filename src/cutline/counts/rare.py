"""A tally that serves ranking alone, made without sorting the negatives where the positives are rare."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, run_starts, sum_in_parallel, value_range
from cutline.counts.keys import sorted_scores, with_codec
from cutline.counts.lookup import Edges, thinned_cells
from cutline.counts.rows import Rows
from cutline.counts.steps import POSITIVE
from cutline.counts.tally import ScoreTally
from cutline.counts.ties import common_scores

_FEWEST_ROWS = 16_384
# By the scores' bytes: float32 ones sort twice as fast.
_ROWS_TO_A_POSITIVE = {4: 200, 8: 50}


def ranking_tally(rows: Rows) -> ScoreTally:
    """A tally that has the rows' ROC curve, by the faster way."""
    gaps = gap_tally(rows)
    return rows.tally() if gaps is None else gaps[0]


def gap_tally(rows: Rows, *, placing: bool = False) -> tuple[ScoreTally, Array | None] | None:
    """A tally with one entry for all the negatives between two positives. None where a sort would be as fast.

    It has the rows' ROC curve and their lowest and highest score, and none of the other negatives' scores. With
    `placing`, each row's cell of the thinned staircase comes with it.
    """
    positive, scores, sample = rows.truth, rows.scores, rows.sample
    if scores is None or scores.dtype.kind != "f" or not replace(sample, slices=None).bare:
        return None
    if sample.slices is not None and (sample.slices[1:] < sample.slices[:-1]).any():
        # A stack's classes, once pooled, run through the slices again and again.
        return None
    ends = [0, len(rows)] if sample.slices is None else sample.slice_ends.tolist()
    if len(rows) < _FEWEST_ROWS * (len(ends) - 1) or common_scores(scores) is not None:
        return None
    if not 0 < np.count_nonzero(positive) <= len(rows) // _ROWS_TO_A_POSITIVE[scores.itemsize]:
        return None
    parts = [slice(start, stop) for start, stop in pairwise(ends)]
    steps = [sorted_scores(scores[part][positive[part].nonzero()[0]]) for part in parts]
    steps = [each[run_starts(each)] for each in steps]
    if sample.slices is None:
        tables = [thinned_cells(len(steps[0]))] if placing else []
    else:
        numbers = np.arange(3 * len(steps) * (max(map(len, steps)) + 1), dtype=np.int32).reshape(3, len(steps), -1)
        tables = [numbers[:, place, : len(each) + 1].ravel() for place, each in enumerate(steps)]
    cells = np.empty(len(rows), tables[0].dtype) if placing else None
    entries = [
        _entries(positive[part], scores[part], steps[place], None if cells is None else (tables[place], cells[part]))
        for place, part in enumerate(parts)
    ]
    at, labels, counts = map(np.concatenate, zip(*entries, strict=True))
    codec, keys = with_codec(at, at.min().item(), at.max().item(), lambda codec: codec.pack(at, labels))
    slices = None if sample.slices is None else np.repeat(np.arange(len(parts)), [len(each[0]) for each in entries])
    return ScoreTally(keys, codec, rows.scale, replace(sample, weights=counts.astype(np.float64), slices=slices)), cells


def _entries(
    positive: Array, scores: Array, steps: Array, placed: tuple[Array, Array] | None
) -> tuple[Array, Array, Array]:
    """The score, label and count of each filled cell. `placed` is a table by cell, and an array to fill from it."""
    edges, width = Edges.of(steps, steps, len(scores)), len(steps) + 1

    def count(stretch: slice) -> Array:
        labels, values = positive[stretch], scores[stretch]
        parts = [edges.cells(labels[part], values[part]) for part in blocks(len(labels), 2 * BLOCK)]
        cells = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if placed is not None:
            placed[0].take(cells, out=placed[1][stretch], mode="wrap")
        return np.bincount(cells, minlength=3 * width)

    counts = sum_in_parallel(count, blocks(len(scores), max(2 * BLOCK, 4 * width))).reshape(3, width).T.ravel()
    low, high = value_range(scores)
    # A gap's entry lies just above its step, or at the end of the range.
    at = np.repeat(np.append(scores.dtype.type(low), steps), 3).reshape(width, 3)
    at[1:-1, 2], at[-1, 2] = np.nextafter(steps[:-1], steps[1:]), high
    filled = counts.nonzero()[0]
    if not len(steps) and low < high:
        return np.array([low, high], scores.dtype), np.zeros(2, bool), np.array([1, len(scores) - 1])
    return at.ravel()[filled], filled % 3 == POSITIVE, counts[filled]

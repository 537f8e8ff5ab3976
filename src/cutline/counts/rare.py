"""A tally that serves ranking alone, made without sorting the negatives where the positives are rare."""

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, run_starts, sum_in_parallel, value_range
from cutline.counts.keys import sorted_scores, with_codec
from cutline.counts.lookup import Edges, thinned_cells
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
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
    positive, scores = rows.truth, rows.scores
    if scores is None or scores.dtype.kind != "f" or not rows.sample.bare or len(rows) < _FEWEST_ROWS:
        return None
    most_positives = len(rows) // _ROWS_TO_A_POSITIVE[scores.itemsize]
    if not 0 < np.count_nonzero(positive) <= most_positives or common_scores(scores) is not None:
        return None
    steps = sorted_scores(scores[positive.nonzero()[0]])
    steps = steps[run_starts(steps)]
    edges, width = Edges.of(steps, steps, len(rows)), len(steps) + 1

    kept, thinned = (np.empty(len(rows), np.uint16), thinned_cells(len(steps))) if placing else (None, steps)

    def count(stretch: slice) -> Array:
        labels, values = positive[stretch], scores[stretch]
        parts = [edges.cells(labels[part], values[part]) for part in blocks(len(labels), 2 * BLOCK)]
        cells = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if kept is not None:
            thinned.take(cells, out=kept[stretch], mode="wrap")
        return np.bincount(cells, minlength=3 * width)

    counts = sum_in_parallel(count, blocks(len(rows), max(2 * BLOCK, 8 * width))).reshape(3, width).T.ravel()
    low, high = value_range(scores)
    # A gap's entry lies just above its step, or at the end of the range.
    at = np.repeat(np.append(scores.dtype.type(low), steps), 3).reshape(width, 3)
    at[1:-1, 2], at[-1, 2] = np.nextafter(steps[:-1], steps[1:]), high
    filled = counts.nonzero()[0]
    at = at.ravel()[filled]
    codec, keys = with_codec(at, low, high, lambda codec: codec.pack(at, filled % 3 == 1))
    return ScoreTally(keys, codec, rows.scale, Sample(counts[filled].astype(np.float64))), kept

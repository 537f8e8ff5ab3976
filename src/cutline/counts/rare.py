"""A tally that serves ranking alone, made without sorting the negatives where the positives are rare."""

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, run_starts, sum_in_parallel, value_range
from cutline.counts.keys import sorted_scores, with_codec
from cutline.counts.lookup import Edges
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally
from cutline.counts.ties import common_scores

_FEWEST_ROWS, _ROWS_TO_A_POSITIVE = 16_384, 50


def gap_tally(rows: Rows) -> ScoreTally | None:
    """A tally with one entry for all the negatives between two positives. None where a sort would be as fast.

    It has the rows' ROC curve and their lowest and highest score, and none of the other negatives' scores.
    """
    positive, scores = rows.truth, rows.scores
    if scores is None or scores.dtype.kind != "f" or not rows.sample.bare or len(rows) < _FEWEST_ROWS:
        return None
    if not 0 < _ROWS_TO_A_POSITIVE * np.count_nonzero(positive) <= len(rows) or common_scores(scores) is not None:
        return None
    steps = sorted_scores(scores[positive.nonzero()[0]])
    steps = steps[run_starts(steps)]
    edges, width = Edges.of(steps, steps, len(rows)), len(steps) + 1

    def count(stretch: slice) -> Array:
        labels, values = positive[stretch], scores[stretch]
        cells = [edges.cells(labels[part], values[part]) for part in blocks(len(labels), 2 * BLOCK)]
        return np.bincount(np.concatenate(cells) if len(cells) > 1 else cells[0], minlength=3 * width)

    counts = sum_in_parallel(count, blocks(len(rows), max(2 * BLOCK, 8 * width))).reshape(3, width).T.ravel()
    low, high = value_range(scores)
    # A gap's entry lies just above its step, or at the end of the range.
    at = np.repeat(np.append(scores.dtype.type(low), steps), 3).reshape(width, 3)
    at[1:-1, 2], at[-1, 2] = np.nextafter(steps[:-1], steps[1:]), high
    filled = counts.nonzero()[0]
    at = at.ravel()[filled]
    codec, keys = with_codec(at, low, high, lambda codec: codec.pack(at, filled % 3 == 1))
    return ScoreTally(keys, codec, rows.scale, Sample(counts[filled].astype(np.float64)))

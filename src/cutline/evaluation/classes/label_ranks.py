"""Where each row's true labels lie in its own ranking of the labels."""

from typing import Any

import numpy as np

from cutline.counts.arrays import run_starts, value_range
from cutline.counts.keys import labels_of, with_codec
from cutline.counts.rows import Rows
from cutline.metrics import over_classes


def label_ranks(rows: Rows) -> over_classes.LabelRanks:
    """Sorts each row's labels by score. Tied labels all take the worst of their ranks."""
    assert rows.scores is not None
    width = len(rows.classes)
    scores, truth = rows.scores.ravel(), rows.truth.ravel()
    low, high = rows.ends or value_range(scores)
    if rows.known is not None:
        # An unknown label goes last in its row, where it outranks none.
        scores = np.where(rows.known.ravel(), scores, scores.dtype.type(low))
    keys: Any = with_codec(scores, low, high, lambda codec: codec.pack(scores, truth))[1]
    keys.reshape(-1, width).sort(axis=1)
    places = labels_of(keys).nonzero()[0]
    row = places // width
    first, first_true = places, np.arange(len(places))
    if ((keys.take(places - 1) >> 1 == keys.take(places) >> 1) & (places % width > 0)).any():
        starts = run_starts(keys >> 1)
        first = np.maximum(starts[starts.searchsorted(places, "right") - 1], row * width)
        first_true = places.searchsorted(first)
    true_labels = np.bincount(row, minlength=len(rows))
    ranks, labels = (row + 1) * width - first, width if rows.known is None else rows.known.sum(axis=1)
    ranks = ranks if rows.known is None else np.minimum(ranks, np.asarray(labels)[row])
    return over_classes.LabelRanks(row, ranks, true_labels.cumsum()[row] - first_true, true_labels, labels)

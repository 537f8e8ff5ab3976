"""The decision curve: a model's net benefit at each probability threshold, beside that of flagging every row."""

from dataclasses import replace

import numpy as np

from cutline.counts.arrays import Array, in_parallel
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.metrics.net_benefit import CURVE_THRESHOLDS, PRICED_NET_BENEFIT
from cutline.uncertainty.cells import Cells

_MOST_STRETCHES = 8192


def decision_curve(tally: ScoreTally, confidence: float) -> dict[str, Array]:
    """A row for each threshold from 0.01 to 0.99, each with its own interval. The tally must hold probabilities."""

    cells = _cells_at(tally, _starts_at(tally, tally.scale.cuts_at(CURVE_THRESHOLDS)))
    cells = replace(cells, counts=replace(cells.counts, cost_fp=CURVE_THRESHOLDS / (1 - CURVE_THRESHOLDS)))
    value, low, high, *_ = map(np.array, cells.estimates(PRICED_NET_BENEFIT, confidence).columns())
    flag_all = PRICED_NET_BENEFIT.of(cells.counts.recounted([tally.positives, tally.negatives, 0.0, 0.0]))
    return {"threshold": CURVE_THRESHOLDS.copy(), "net_benefit": value, "flag_all": flag_all, "low": low, "high": high}


def _starts_at(tally: ScoreTally, cuts: Array) -> Array:
    """`tally.index` of many cuts, by one bisection for all, which decodes only the scores that it looks at."""
    low, high = np.zeros(len(cuts), np.intp), np.full(len(cuts), len(tally))
    while (searching := low < high).any():
        middle = (low + high) // 2
        below = searching & (tally.codec.scores(tally.keys.take(middle, mode="clip")) < cuts)
        low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
    return low


def _cells_at(tally: ScoreTally, starts: Array) -> Cells:
    """The cells at each of the rising `starts`."""
    sample = tally.sample
    if sample.row_weights is None and not sample.clustered:
        return Cells(tally.counts_from(starts))
    if not sample.clustered and len(tally) > 2 * _MOST_STRETCHES:
        tally, starts = _coarser(tally, starts)
    distinct = sorted(set(starts.tolist()))
    cells = dict(zip(distinct, in_parallel(lambda start: Cells.of_tally(tally, start), distinct), strict=True))
    return Cells.stack([cells[start] for start in starts.tolist()])


def _coarser(tally: ScoreTally, starts: Array) -> tuple[ScoreTally, Array]:
    """A short tally of weighted rows with the same cells at `starts`, and their places in it."""
    edges = np.union1d(tally.spaced_starts(_MOST_STRETCHES), starts)
    stretches = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    sample = tally.sample.pooled(2 * stretches + tally.labels(), 2 * len(edges))
    filled = sample.mass(2 * len(edges)).nonzero()[0]
    coarse = ScoreTally.build(filled % 2 == 1, (filled // 2).astype(np.float64), Scale(), sample.take(filled))
    return coarse, (filled // 2).searchsorted(edges.searchsorted(starts))

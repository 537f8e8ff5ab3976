"""Adding bands to an evaluation, from rows in memory or in parts."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.evaluation.records import BinaryEvaluation, EvaluationRecord
from cutline.messages import message
from cutline.sources.memory import InMemory

if TYPE_CHECKING:
    from cutline.streaming.streamed import Streamed


def banded(evaluation: EvaluationRecord, source: "InMemory | Streamed", count: int | None) -> EvaluationRecord:
    """The evaluation with `count` bands of equal size, or with those that its rows name, or else as it is."""
    if not isinstance(evaluation, BinaryEvaluation) or (count is None and source.head.bands is None):
        return evaluation
    from cutline.evaluation import band_sums
    from cutline.evaluation.bands import with_bands

    probabilities = evaluation.settings.probabilities
    by_grade = partial(band_sums.sums_by_grade, probabilities=probabilities)
    if isinstance(source, InMemory) and count is not None:
        sums = band_sums.sums_by_quantile(source.whole_tally, count, probabilities=probabilities)
    elif isinstance(source, InMemory):
        sums = by_grade(source.head)
    elif count is not None:
        by_floor = partial(band_sums.sums_by_floor, _exact_floors(source, count), probabilities=probabilities)
        sums = source.over_batches(by_floor, message("Summing the bands"))
    else:
        sums = source.over_batches(by_grade, message("Summing the bands"))
        limits.BANDS.check(len(sums))
    return with_bands(evaluation, sums, count)


def _exact_floors(source: "Streamed", count: int) -> Array:
    """Each band's lowest score. A quantile within a gap of the streamed tally takes a look inside that gap."""
    from cutline.evaluation import band_sums

    tally = source.whole_tally
    holding = np.unique(band_sums.around_quantiles(tally, count)[0])
    lows, highs = tally.lowest_scores(holding), tally.codec.scores(tally.keys[holding])
    if (gaps := lows < highs).any():
        tally = (source.with_gaps_opened(lows[gaps], highs[gaps]) or source).whole_tally
    return tally.lowest_scores(np.array(band_sums.band_starts(tally, count)))

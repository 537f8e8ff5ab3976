"""Cutting rows into bands, by score or by grade, and the sums of each band. The sums add across parts of the data."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cutline.counts.arrays import Array, in_parallel, value_range, weighted_sum
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.rows import Grouping, Rows
from cutline.counts.tally import Entries, ScoreTally
from cutline.uncertainty.cells import Cells


@dataclass(frozen=True, eq=False)
class BandSums:
    rows: int
    positives: int
    cells: Cells
    """With every row of the band flagged, so that their precision is its rate."""
    mean_score: float
    lowest: float
    highest: float

    @staticmethod
    def of(entries: Entries, *, probabilities: bool) -> "BandSums":
        """The sums of some entries, in any order. They must hold every row of the band that shares a cluster."""
        positive, scores, sample, scale = entries
        sample = sample.subset(slice(None))
        counts = sample.row_counts()
        rows = len(scores) if counts is None else round(counts.sum())
        positives = round(weighted_sum(positive, counts)) if counts is not None else int(np.count_nonzero(positive))
        if sample.row_weights is None and not sample.clustered:
            cells = Cells(ConfusionCounts.of(np.array([positives, rows - positives, 0, 0], np.float64)))
        else:
            cells = Cells.of_decisions(positive, np.ones(len(scores), bool), sample)
        stated = scale.probabilities(scores) if probabilities else scores.astype(np.float64, copy=False)
        lowest, highest = (np.asarray(end).item() for end in value_range(scores))
        mean = stated[0] if lowest == highest else weighted_sum(stated, sample.weights) / cells.counts.total
        return BandSums(rows, positives, cells, float(mean), lowest, highest)

    def __add__(self, other: "BandSums") -> "BandSums":
        cells = self.cells + other.cells
        return BandSums(
            self.rows + other.rows,
            self.positives + other.positives,
            cells,
            self.mean_score + (other.mean_score - self.mean_score) * (other.cells.counts.total / cells.counts.total),
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
        )


def around_quantiles(tally: ScoreTally, count: int) -> tuple[Array, Array]:
    """For each inner quantile of `count` equal parts: the first entry of the score that holds it, and the nearer of
    that and the first entry of the next score."""
    weights = tally.sample.weights
    running = None if weights is None else np.append(0, np.cumsum(weights))
    total = len(tally) if running is None else running[-1]
    wanted = np.arange(1, count) * (total / count)
    holding = wanted.astype(np.intp) if running is None else running.searchsorted(wanted, "right") - 1
    keys = tally.keys.take(holding, mode="clip")
    first, following = tally.keys.searchsorted(keys >> 1 << 1), tally.keys.searchsorted(keys | 1, "right")
    before, after = (first, following) if running is None else (running[first], running[following])
    # Rounding must not decide a quantile that lies just halfway, or rescaling the weights would move it.
    return first, np.where(wanted - before < after - wanted - 1e-11 * total, first, following)


def band_starts(tally: ScoreTally, count: int) -> list[int]:
    """The first entry of each band of about equal weight, rising. Ties stay together, so there may be fewer."""
    return sorted({0, *around_quantiles(tally, count)[1].tolist()} - {len(tally)})


def sums_by_quantile(tally: ScoreTally, count: int, *, probabilities: bool) -> dict[str, BandSums]:
    """The bands of a tally that holds every score, numbered from the riskiest."""
    parts = [slice(start, stop) for start, stop in pairwise([*band_starts(tally, count), len(tally)])][::-1]
    sums = in_parallel(lambda part: BandSums.of(tally.entries(part), probabilities=probabilities), parts)
    return {str(number): band for number, band in enumerate(sums, 1)}


def sums_by_floor(floors: Array, rows: Rows, *, probabilities: bool) -> dict[str, BandSums]:
    """The bands that start at these rising scores, numbered from the riskiest."""
    names = [str(len(floors) - place) for place in range(len(floors))]
    bands = Grouping(names, floors[1:].searchsorted(rows.required_scores, "right"))
    return sums_by_grade(replace(rows, bands=bands), probabilities=probabilities)


def sums_by_grade(rows: Rows, *, probabilities: bool) -> dict[str, BandSums]:
    """The bands that the rows name."""
    assert rows.bands is not None
    parts = replace(rows, bands=None, costs=None, positions=None).split(rows.bands)
    return {
        name: BandSums.of(
            Entries(part.truth, part.required_scores, part.sample, part.scale), probabilities=probabilities
        )
        for name, part in parts.items()
    }

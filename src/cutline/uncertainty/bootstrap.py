"""Bootstrap values of any statistic of a tally."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, in_parallel, thread_count
from cutline.counts.confusion import Confusion
from cutline.counts.sample import Sample
from cutline.counts.steps import Ranking, Steps
from cutline.counts.tally import Tally
from cutline.progress import tracked
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import tail_of


def resampled(
    sample: Sample, length: int, positive: Array | None, resamples: int, seed: int
) -> Iterator[tuple[Array, Sample]]:
    """The general way: draws rows or whole clusters, and gives the entries that were drawn, with their new weights."""
    random, copies = np.random.default_rng(seed), sample.copies()
    weights: Array
    for _ in tracked(range(resamples), "Resampling", resamples):
        if sample.units is not None:
            times = np.bincount(random.integers(sample.unit_count, size=sample.unit_count), minlength=sample.unit_count)
            weights = sample.mass(length) * times[sample.units]
        else:
            if copies is None:
                times = np.bincount(random.integers(length, size=length), minlength=length)
            else:
                times = random.multinomial(round(copies.sum()), copies / copies.sum())
            weights = times * (1.0 if sample.heft is None else sample.heft)
        if sample.stratified and positive is not None:
            # The prevalence is given, so each class keeps its total.
            before, after = (np.bincount(positive, own, 2) for own in (sample.mass(length), weights))
            weights = weights * (before / np.where(after > 0, after, 1))[positive.astype(np.intp)]
        kept = weights.nonzero()[0]
        yield kept, replace(sample, weights=weights, units=None, unit_count=0, clustered=False).take(kept)


def resample_tallies(tally: Tally, statistic: Callable[[Tally], Any], resamples: int, seed: int) -> Array:
    """A resample's entries are already in order, so none needs a new sort."""
    drawn = resampled(tally.sample, len(tally), tally.labels(), resamples, seed)
    return np.array([float(statistic(replace(tally, keys=tally.keys[kept], sample=sample))) for kept, sample in drawn])


def resample_counts(counts: Confusion, resamples: int, seed: int) -> Confusion:
    cells = counts.cells
    drawn = np.random.default_rng(seed).multinomial(round(cells.sum()), cells / cells.sum(), resamples)
    return counts.recounted(drawn.T.astype(np.float64))


def resample_steps(steps: Steps, statistic: Callable[[Ranking], Array], resamples: int, seed: int) -> Array:
    """For a ratio of independent rows. Rows in one cell are alike, so one Poisson count is drawn for each cell."""
    cells = steps.cells()
    filled = [(row.nonzero()[0], row[row > 0]) for row in cells]
    batches = blocks(resamples, max(1, BLOCK // cells.shape[1]))

    def run(batch: slice) -> Array:
        # A stream for each batch keeps the result the same on any number of threads.
        random, size = np.random.default_rng([seed, batch.start]), batch.stop - batch.start
        drawn = np.zeros((3, size, cells.shape[1]))
        for row, (places, sizes) in zip(drawn, filled, strict=True):
            row[:, places] = random.poisson(sizes, (size, len(sizes)))
        return statistic(Ranking.of([Steps.from_cells(drawn)]))

    rounds = blocks(len(batches), 16 * thread_count())
    parts = (in_parallel(run, batches[part]) for part in tracked(rounds, "Resampling", len(rounds)))
    return np.concatenate([values for part in parts for values in part])


def percentile_estimate(value: float, values: Array, confidence: float, undefined: str) -> Estimate:
    defined = values[np.isfinite(values)]
    if np.isnan(value):
        return Estimate(nan, reason=undefined)
    if 2 * len(defined) < len(values) or len(defined) < 2:
        return Estimate(value, reason=f"the value is undefined in most resamples: {undefined}")
    low, high = np.quantile(defined, [tail_of(confidence), 1 - tail_of(confidence)]).tolist()
    if low == high:
        return Estimate(value, std_error=0.0, reason="the resamples all agree, which does not make the value certain")
    method = f"percentile bootstrap, {len(defined):,} resamples"
    return Estimate(value, low, high, float(defined.std(ddof=1)), method, confidence)

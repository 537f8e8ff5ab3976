"""Bootstrap values of any statistic of a tally."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from math import nan
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, in_parallel, thread_count
from cutline.counts.confusion import Confusion
from cutline.counts.sample import Sample
from cutline.counts.steps import TIED, Ranking, Steps
from cutline.counts.tally import Tally
from cutline.progress import tracked
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import tail_of

_MOST_TABLED = 15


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


@cache
def _poisson_quantiles() -> Array:
    """For each small mean, 65,536 equally likely counts."""
    means, counts = np.arange(_MOST_TABLED + 1)[:, None], np.arange(1, 64)
    below = np.exp(-means) * np.cumsum(np.cumprod(np.hstack([np.ones_like(means), means / counts]), axis=1), axis=1)
    levels = (np.arange(1 << 16) + 0.5) / (1 << 16)
    return np.array([row.searchsorted(levels) for row in below], np.uint8).ravel()


def resample_steps(steps: Steps, statistic: Callable[[Ranking], Array], resamples: int, seed: int) -> Array:
    """For a ratio of independent rows. Rows in one cell are alike, so one Poisson count is drawn for each cell."""
    cells = steps.cells()
    first = int(not cells[TIED].any())
    sizes = cells[first:].ravel()
    # Most cells hold a few rows, and a look-up is several times quicker than a draw.
    large = (sizes > _MOST_TABLED).nonzero()[0]
    offsets, table = np.minimum(sizes, _MOST_TABLED).astype(np.intp) << 16, _poisson_quantiles()
    batches = blocks(resamples, max(1, BLOCK // cells.shape[1]))

    def run(batch: slice) -> Array:
        # A stream for each batch keeps the result the same on any number of threads.
        random, size = np.random.default_rng([seed, batch.start]), batch.stop - batch.start
        levels = random.bit_generator.random_raw(-(-size * len(sizes) // 4)).view(np.uint16)[: size * len(sizes)]
        drawn = table.take(offsets + levels.reshape(size, -1), mode="wrap").astype(np.int64)
        drawn[:, large] = random.poisson(sizes[large], (size, len(large)))
        by_kind = list(drawn.reshape(size, 3 - first, -1).swapaxes(0, 1))
        return statistic(Ranking.of([Steps.from_cells([None] * first + by_kind)]))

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

"""Bootstrap values of any statistic of a tally."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from math import nan
from statistics import NormalDist

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, in_parallel, thread_count
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.sample import Sample
from cutline.counts.steps import TIED, Ranking, Steps
from cutline.counts.tally import ScoreTally
from cutline.messages import joined, message
from cutline.metrics.record import Metric
from cutline.progress import tracked
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.proportions import normal_quantile, tail_of
from cutline.uncertainty.reach import reach

_MOST_TABLED = 15
_MOSTLY_UNDEFINED = message("the value is undefined in most resamples")
_GAVE_NAN = message("the function gave NaN")


def resampled(
    sample: Sample, length: int, positive: Array | None, resamples: int, seed: int
) -> Iterator[tuple[Array, Sample]]:
    """The general way: draws rows or whole clusters, and gives the entries that were drawn, with their new weights."""
    random, copies = np.random.default_rng(seed), sample.copies()
    weights: Array
    for _ in tracked(range(resamples), message("Resampling"), resamples):
        if sample.units is not None:
            times = np.bincount(random.integers(sample.unit_count, size=sample.unit_count), minlength=sample.unit_count)
            weights = sample.mass(length) * times[sample.units]
        else:
            if copies is None:
                times = np.bincount(random.integers(length, size=length), minlength=length)
            else:
                times = random.multinomial(round(copies.sum()), copies / copies.sum())
            weights = times * (1.0 if sample.row_weights is None else sample.row_weights)
        if sample.stratified and positive is not None:
            # The prevalence is given, so each class keeps its total.
            before, after = (np.bincount(positive, masses, 2) for masses in (sample.mass(length), weights))
            weights = weights * (before / np.where(after > 0, after, 1))[positive.astype(np.intp)]
        kept = weights.nonzero()[0]
        yield kept, replace(sample, weights=weights, units=None, unit_count=0, clustered=False).take(kept)


def resampled_tallies(tally: ScoreTally, resamples: int, seed: int) -> Iterator[ScoreTally]:
    """A resample's entries are already in order, so none needs a new sort."""
    drawn = resampled(tally.sample, len(tally), tally.labels(), resamples, seed)
    return (replace(tally, keys=tally.keys[kept], sample=sample) for kept, sample in drawn)


def resample_counts(counts: ConfusionCounts, resamples: int, seed: int) -> ConfusionCounts:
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
    """Resamples a ranking ratio of independent rows. A cell's rows are alike, so it draws one Poisson count each."""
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
    parts = (in_parallel(run, batches[part]) for part in tracked(rounds, message("Resampling"), len(rounds)))
    return np.concatenate([values for part in parts for values in part])


def resampled_estimate(analytic: Estimate, values: Array, confidence: float, metric: Metric) -> Estimate:
    """A named metric's percentile interval, with each end moved out as far as its own interval's is.

    Resamples repeat only the errors that were seen. `analytic` also allows for the rest, and for bias, by as much as it
    reaches past z standard errors.
    """
    defined = _defined(values)
    if np.isnan(analytic.value) or np.isnan(analytic.low):
        return replace(
            analytic, std_error=nan if defined is None or np.isnan(analytic.value) else float(defined.std(ddof=1))
        )
    if defined is None:
        return Estimate(analytic.value, reason=joined([_MOSTLY_UNDEFINED, metric.undefined], ": "))
    low, high = _quantiles(defined, tail_of(confidence)) - defined.mean()
    error = float(defined.std(ddof=1))
    counted = normal_quantile(tail_of(confidence)) * min(error, analytic.std_error)
    low, high = (
        min(low, low + counted + analytic.low - analytic.value),
        max(high, high - counted + analytic.high - analytic.value),
    )
    # Past both the metric's own interval and every resample may lie values that it cannot take.
    low = max(analytic.value + low, min(analytic.low, float(defined.min())))
    high = min(analytic.value + high, max(analytic.high, float(defined.max())))
    method = message("percentile bootstrap, {count:,} resamples, widened for unseen errors", count=len(defined))
    return Estimate(analytic.value, min(low, analytic.value), max(high, analytic.value), error, method, confidence)


def inflated_estimate(value: float, values: Array, step: float, confidence: float, metric: Metric) -> Estimate:
    """The interval of a statistic that noise inflates, such as ECE. One unseen row moves it by up to `step`."""
    defined, z = _defined(values), normal_quantile(tail_of(confidence))
    if np.isnan(value) or defined is None:
        return Estimate(value, reason=metric.undefined if np.isnan(value) else _MOSTLY_UNDEFINED)
    least, most = metric.range
    error, inflation = float(defined.std(ddof=1)), max(0.0, float(defined.mean()) - value)
    # Where the true value is 0, all of the sample's is noise, and resampling adds only a third as much again.
    low = max(least, value - 4 * inflation - float(reach(error, step, np.inf, z)))
    high = value + reach(error, step, most - value, z)
    method = message("bootstrap, {count:,} resamples, widened for bias and unseen errors", count=len(defined))
    return Estimate(value, float(low), float(high), error, method, confidence)


def function_estimate(
    tally: ScoreTally, statistic: Callable[[ScoreTally], float], resamples: int, confidence: float, seed: int
) -> Estimate:
    """The interval of any function of a tally.

    For each end, every resample gains the made-up row that pushes the function furthest that way: a positive or a
    negative, at the lowest or the highest score. For a share that gives about Clopper and Pearson's interval.
    """
    value = statistic(tally)
    if np.isnan(value):
        return Estimate(nan, reason=_GAVE_NAN)
    cells, tail = Cells.of_tally(tally, 0), tail_of(confidence)
    weights = cells.unseen_shares(0) * cells.counts.total
    corners = [(positive, top, weights[int(not positive)]) for positive in (True, False) for top in (True, False)]
    pushed = np.nan_to_num([statistic(tally.with_row(*corner)) - value for corner in corners])
    sizes = np.random.default_rng([seed, 1]).exponential(size=resamples)

    def both_ends(drawn: ScoreTally, size: float) -> list[float]:
        ends = (corners[place] for place in (pushed.argmin(), pushed.argmax()))
        return [statistic(drawn.with_row(positive, top, size * weight, like=tally)) for positive, top, weight in ends]

    lows, highs = map(_defined, np.array(list(map(both_ends, resampled_tallies(tally, resamples, seed), sizes))).T)
    if lows is None or highs is None:
        return Estimate(value, reason=joined([_MOSTLY_UNDEFINED, _GAVE_NAN], ": "))
    # A function that resampling shifts, such as a best F1, is as biased in the sample, so that end goes further out.
    z = float(np.nan_to_num(cells.reach(tail), nan=np.inf))
    ends = []
    for values, side in ((lows, 1), (highs, -1)):
        beyond = np.clip(np.mean(side * values > side * value), 0.5, 1 - 1e-9)
        ends.append(float(np.quantile(values, NormalDist().cdf(-side * (z + 2 * NormalDist().inv_cdf(beyond))))))
    low, high = min(ends[0], value), max(ends[1], value)
    error = float(np.sqrt((lows.var(ddof=1) + highs.var(ddof=1)) / 2))
    if low == high:
        return Estimate(
            value, std_error=0.0, reason=message("the resamples all agree, which does not make the value certain")
        )
    method = message(
        "percentile bootstrap, {count:,} resamples, with a made-up row for each end", count=min(len(lows), len(highs))
    )
    return Estimate(value, low, high, error, method, confidence)


def _defined(values: Array) -> Array | None:
    defined = values[np.isfinite(values)]
    return defined if 2 * len(defined) >= len(values) and len(defined) >= 2 else None


def _quantiles(values: Array, tail: float) -> Array:
    return np.asarray(np.quantile(values, [tail, 1 - tail]))

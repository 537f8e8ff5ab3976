"""Binomial intervals and tests, and the quantiles that other intervals need."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array

# Below this count, Wilson's interval covers too seldom. The slack absorbs rounding in effective counts.
_FEW = 10 - 1e-9


class EffectiveSample(NamedTuple):
    """A share's part and rest as counts of independent rows, and the weight of one such row in each."""

    hits: Any
    misses: Any
    hit_weight: Any
    miss_weight: Any

    def share(self, rate: Any) -> Any:
        """The weighted share that goes with a rate among the effective rows."""
        part = rate * self.hit_weight
        return part / (part + (1 - rate) * self.miss_weight)

    def rate(self, share: Any) -> Any:
        return self._replace(hit_weight=self.miss_weight, miss_weight=self.hit_weight).share(share)


def tail_of(confidence: float) -> float:
    return (1 - confidence) / 2


def normal_quantile(tail: float) -> float:
    return -NormalDist().inv_cdf(tail)


def t_quantile(tail: float, freedom: Any) -> Any:
    """Student's t with `tail` above it."""
    if np.all(np.isinf(freedom)):
        return normal_quantile(tail)
    from cutline.lazy_scipy import stdtrit

    return -stdtrit(freedom, tail)


def two_sided_p(statistic: float, freedom: float) -> float:
    if math.isinf(freedom):
        return math.erfc(abs(statistic) / math.sqrt(2))
    from cutline.lazy_scipy import stdtr

    return float(2 * stdtr(freedom, -abs(statistic)))


def binomial_interval(hits: Array, misses: Array, tail: float) -> tuple[Array, Array, Array]:
    """Wilson's interval, or Clopper and Pearson's where either count is small, and which of the two each is."""
    z, total = normal_quantile(tail), hits + misses
    with np.errstate(all="ignore"):
        reach = z * np.sqrt(hits * (misses / total) + z * z / 4)
        low, high = (np.array((hits + z * z / 2 + side) / (total + z * z)) for side in (-reach, reach))
    exact = (np.minimum(hits, misses) < _FEW) & (total > 0)
    if exact.any():
        from cutline.lazy_scipy import betaincinv

        # Many classes share a few pairs of small counts, and each quantile is slow.
        pairs, place = np.unique(np.asarray(hits + 1j * misses)[exact], return_inverse=True)
        k, rest = pairs.real, pairs.imag
        low[exact] = np.where(k > 0, betaincinv(k, rest + 1, tail), 0)[place]
        high[exact] = np.where(rest > 0, 1 - betaincinv(rest, k + 1, tail), 1)[place]
    return low, high, exact


def shown_below(hits: Array, misses: Array, rate: Any, risk: float) -> Array:
    """Whether an exact binomial test at level `risk` rejects a true rate of `rate` or more."""
    from cutline.lazy_scipy import betainc

    hits, misses, rate = np.broadcast_arrays(hits, misses, rate)
    total = hits + misses
    with np.errstate(all="ignore"):
        shortfall = (total * rate - hits) / np.sqrt(total * rate * (1 - rate))
        # Far from the boundary the answer needs no slow function: Chernoff's bound settles it one way, and with
        # a count at or above its mean the p-value is at least a half.
        spread = total * np.minimum(rate, np.where(rate > 0.5, 1 - hits / total, 1))
        shown: Array = (shortfall > 0) & ((total * rate - hits) ** 2 > 2 * spread * math.log(1 / risk))
    close = ((shortfall > 0) | (risk >= 0.5)) & ~shown & (misses > 0)
    hits, total, misses, rate = hits[close], total[close], misses[close], rate[close]
    # Zubkov and Serov (2013) put the p-value between the normal ones of this count's deviance and the next count's.
    # A row more on each side allows for counts that are not whole.
    passes = _root_deviance(hits + 2, total, rate) < -normal_quantile(risk)
    unsure = ~passes & ~(_root_deviance(hits - 1, total, rate) > -normal_quantile(risk))
    passes[unsure] = betainc(misses[unsure], hits[unsure] + 1, 1 - rate[unsure]) <= risk
    shown[close] = passes
    return shown


def _root_deviance(hits: Array, total: Array, rate: Array) -> Array:
    """How many standard errors a count lies above its mean, by the likelihood ratio. NaN at or past either end."""
    excess = hits - total * rate
    with np.errstate(all="ignore"):
        half = hits * np.log1p(excess / (total * rate)) + (total - hits) * np.log1p(-excess / (total * (1 - rate)))
        return np.asarray(np.sign(excess) * np.sqrt(2 * half))


def mcnemar_p(only_first: Any, only_second: Any) -> Any:
    """The exact two-sided p-value, from the rows that only one model or only the other gets right."""
    from cutline.lazy_scipy import betainc

    fewer, more = np.minimum(only_first, only_second), np.maximum(only_first, only_second)
    return np.where(more > 0, np.minimum(1.0, 2 * betainc(more, fewer + 1, 0.5)), 1.0)[()]


def holm(p_values: list[float]) -> list[float]:
    """Holm's (1979) adjustment. An undefined p-value stays so, and still counts as a test."""
    raw = np.array(p_values)
    order = np.argsort(raw)
    adjusted = np.empty(len(raw))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)))
    return [float(value) for value in adjusted]

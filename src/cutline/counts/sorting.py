"""Sorting a long array of integers, on any processor.

NumPy's vector sort is as fast as anything on most. On AMD's Zen 4 it takes five times as long, because it partitions
with an instruction that is microcoded there, and NumPy offers no way to avoid that once it is imported. Its radix sort
of short integers and its sort of short rows do not partition, and `sort_by_dealing` is built of those two.
"""

from collections.abc import Callable
from functools import cache
from time import perf_counter

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, in_parallel, run_starts, thread_count

_WORTH_DEALING = 4096
_WINDOW = 256
_PILES, _PILE_SIZE = 256, 24_000
# A power of two would put the ends of equal piles in one set of the cache.
_HAND = 100_000


def sort_in_place(values: Array) -> None:
    if len(values) < _WORTH_DEALING:
        values.sort()
    elif _dealing_is_faster():
        sort_by_dealing(values)
    else:
        _sort_by_halves(values)


@cache
def _dealing_is_faster() -> bool:
    """Times both ways once, in about a millisecond where NumPy is fast. They give the same result."""
    keys = np.arange(8192, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    def seconds(sort: Callable[[Array], None]) -> float:
        copy, started = keys.copy(), perf_counter()
        sort(copy)
        return perf_counter() - started

    usual, dealing = np.min([[seconds(np.ndarray.sort), seconds(sort_by_dealing)] for _ in range(4)], axis=0)
    return bool(1.25 * dealing < usual)


def _sort_by_halves(values: Array) -> None:
    """One part for each thread, split at the middle value so that no merge is needed."""
    parts = [values]
    while len(parts[0]) > BLOCK and 2 * len(parts) <= thread_count():
        in_parallel(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in (part[: len(part) // 2], part[len(part) // 2 :])]
    in_parallel(np.ndarray.sort, parts)


def sort_by_dealing(values: Array) -> None:
    """Deals the values into piles that fit the cache, by their leading bits, and sorts each pile."""
    if len(values) <= BLOCK:
        _sort_pile(values.copy(), values)
        return
    count = min(_PILES, len(values) // _PILE_SIZE)
    sample = np.sort(values[np.random.default_rng(0).integers(len(values), size=32 * count)])
    low, high = sample[0], sample[-1]
    # Each pile takes an equal share of the sample, whatever the values' distribution.
    below = np.bincount(_leading_bits(sample, low, high), minlength=1 << 16).cumsum() - 1
    pile_of = (below * count // len(sample)).astype(np.uint8)
    dealt, names = np.empty_like(values), np.arange(count, dtype=np.uint8)

    def deal(hand: slice) -> Array:
        piles = pile_of.take(_leading_bits(values[hand].clip(low, high), low, high), mode="wrap")
        order = piles.argsort(kind="stable")
        values[hand].take(order, out=dealt[hand], mode="wrap")
        return np.append(hand.start, hand.start + piles.searchsorted(names, "right", order))

    edges = np.array(in_parallel(deal, blocks(len(values), _HAND))).T
    places = (edges - edges[0]).sum(axis=1).tolist()

    def collect(pile: int) -> None:
        shares = [dealt[start:stop] for start, stop in zip(*edges[pile : pile + 2].tolist(), strict=True)]
        _sort_pile(np.concatenate(shares), values[places[pile] : places[pile + 1]])

    in_parallel(collect, range(count))


def _leading_bits(values: Array, low: Array, high: Array) -> Array:
    """The first 16 bits of each value's distance from `low`."""
    distances = (values - low).view(f"u{values.itemsize}")
    distances >>= max(0, (int(high) - int(low)).bit_length() - 16)
    return distances.astype(np.uint16)


def _sort_pile(pile: Array, out: Array) -> None:
    if len(pile) < _WORTH_DEALING or (low := pile.min()) == (high := pile.max()):
        pile.sort()
        out[:] = pile
        return
    bits = _leading_bits(pile, low, high)
    order = bits.argsort(kind="stable")
    pile.take(order, out=out, mode="wrap")
    # Overlapping windows finish every run of equal leading bits that is at most half a window long.
    for offset in (0, _WINDOW // 2):
        end = len(out) - (len(out) - offset) % _WINDOW
        out[offset:end].reshape(-1, _WINDOW).sort()
    out[-_WINDOW:].sort()
    if len(falls := (out[1:] < out[:-1]).nonzero()[0]):
        crowded = _leading_bits(out[falls], low, high)
        crowded = crowded[run_starts(crowded)]
        for start, stop in zip(*(bits.searchsorted(crowded, side, order) for side in ("left", "right")), strict=True):
            _sort_pile(out[start:stop].copy(), out[start:stop])

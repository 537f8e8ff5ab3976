"""Sorting scores with their labels by sorting plain integers. All the bit tricks are here.

NumPy sorts values with vector instructions, several times faster than it sorts indexes. So each row becomes one
integer key that orders as its score does, with the label in the lowest bit:

    key = 2 * code(score) + label

A non-negative float's bits already order as the float does, and its unused sign bit makes the room. A signed float
below 2 in size leaves its top exponent bit unused instead, and a power of two shrinks any float to that size without
rounding. At one score the negatives come first, and a tie between the classes is two keys that differ in the last bit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, gather, in_parallel, run_starts, value_range
from cutline.counts.sorting import sort_in_place


@dataclass(frozen=True, eq=False)
class Codec:
    """How scores of one type and range become keys, and come back exactly."""

    dtype: np.dtype[Any]
    key_dtype: np.dtype[Any]
    shrink: int = 0
    origin: int = 0
    levels: Array | None = None

    def pack(self, scores: Array, positive: Array, out: Array | None = None) -> Array:
        keys = np.empty(len(scores), self.key_dtype) if out is None else out
        if self.levels is not None:
            np.left_shift(self.levels.searchsorted(scores), 1, out=keys)
        elif self.dtype.kind != "f":
            np.left_shift(scores - self.origin, 1, out=keys, casting="unsafe")
        elif self.key_dtype.kind == "u":
            # The shift drops the sign bit, so -0.0 and 0.0 share a key.
            np.left_shift(scores.view(self.key_dtype), 1, out=keys)
        else:
            with np.errstate(under="raise"):
                bits = (scores * 2.0**-self.shrink).view(self.key_dtype)
            np.left_shift(bits, 1, out=keys)
            bits >>= 8 * bits.itemsize - 1
            keys ^= bits
            keys -= bits
        keys |= positive
        return keys

    def scores(self, keys: Array) -> Array:
        codes: Array = keys >> 1
        if self.levels is not None:
            return self.levels.take(codes)
        if self.dtype.kind != "f":
            return codes.astype(np.int64) + self.origin
        if self.key_dtype.kind == "u":
            return codes.view(self.dtype)
        signed: Array = np.copysign(np.abs(codes).view(self.dtype), codes, dtype=self.dtype, casting="unsafe")
        return signed * 2.0 ** (self.shrink - 1) * 2 if self.shrink else signed


_UNSIGNED: dict[int, np.dtype[Any]] = {4: np.dtype(np.uint32), 8: np.dtype(np.uint64)}
_SIGNED: dict[int, np.dtype[Any]] = {4: np.dtype(np.int32), 8: np.dtype(np.int64)}


def with_codec(scores: Array, low: float, high: float, work: Callable[[Codec], Any]) -> tuple[Codec, Any]:
    """Runs `work` with the quickest codec that keeps these scores (float32, float64 or int64) apart."""
    dtype = scores.dtype
    try:
        if dtype.kind == "f" and low >= 0:
            codec = Codec(dtype, _UNSIGNED[dtype.itemsize])
        elif dtype.kind == "f":
            codec = Codec(dtype, _SIGNED[dtype.itemsize], shrink=max(0, math.frexp(max(-low, high))[1] - 1))
        elif high - low < 2**63:
            codec = Codec(dtype, _UNSIGNED[4 if high - low < 2**31 else 8], origin=int(low))
        else:
            raise FloatingPointError
        return codec, work(codec)
    except FloatingPointError:
        # The scores span their type's whole range, which leaves no spare bit. Their ranks do.
        codec = Codec(dtype, _SIGNED[8], levels=np.unique(scores))
        return codec, work(codec)


def labels_of(keys: Array) -> Array:
    lowest: Array = keys.astype(np.uint8)
    lowest &= 1
    return lowest.view(bool)


class LabelBits(NamedTuple):
    """Some keys' labels, 64 to a word, so that the positives before any place are counted without a pass."""

    words: Array
    before_word: Array

    @staticmethod
    def of(keys: Array) -> "LabelBits":
        words = np.zeros(len(keys) // 64 + 1, "<u8")

        def pack(part: slice) -> None:
            packed = np.packbits(labels_of(keys[part]), bitorder="little")
            words.view(np.uint8)[part.start // 8 :][: len(packed)] = packed

        in_parallel(pack, blocks(len(keys)))
        counts = np.bitwise_count(words)
        return LabelBits(words, counts.cumsum(dtype=np.int64) - counts)

    def positives_before(self, places: Array) -> Array:
        word = places >> 6
        earlier = self.words.take(word) & _LOWER_BITS.take(places & 63)
        return np.asarray(self.before_word.take(word) + np.bitwise_count(earlier))


_LOWER_BITS = (1 << np.arange(64, dtype=np.uint64)) - 1


def _packed(codec: Codec, scores: Array, positive: Array) -> Array:
    if len(scores) <= BLOCK:
        return codec.pack(scores, positive)
    keys = np.empty(len(scores), codec.key_dtype)
    in_parallel(lambda part: codec.pack(scores[part], positive[part], keys[part]), blocks(len(keys)))
    return keys


def sorted_keys(codec: Codec, scores: Array, positive: Array) -> Array:
    keys = _packed(codec, scores, positive)
    sort_in_place(keys)
    return keys


def sorted_scores(scores: Array) -> Array:
    """As `np.sort`, by `sort_in_place`."""
    if len(scores) < 4096:
        return np.sort(scores)
    none, (low, high) = np.zeros(len(scores), bool), value_range(scores)
    codec, keys = with_codec(scores, low, high, lambda codec: sorted_keys(codec, scores, none))
    return codec.scores(keys)


def ordered_keys(codec: Codec, scores: Array, positive: Array) -> tuple[Array, Array]:
    """Ascending keys, and the row that each came from."""
    return argsort_keys(_packed(codec, scores, positive))


def argsort_keys(keys: Array) -> tuple[Array, Array]:
    """An argsort through a value sort: the key in the high bits, the row's number in the low ones."""
    length = len(keys)
    if length <= 4096:
        order = keys.argsort()
        return keys[order], order
    row_bits = (length - 1).bit_length()
    low, high = keys.min(), keys.max()
    origin = low >> 1 << 1
    dropped = max(0, (int(high) - int(origin)).bit_length() + row_bits - 64)
    merged = np.empty(length, np.uint64)

    def merge(part: slice) -> None:
        wide = (keys[part] - origin).view(_UNSIGNED[keys.itemsize]).astype(np.uint64, copy=False)
        if dropped:
            # The label stays, so that equal scores need no mending.
            label = wide & 1
            wide >>= dropped + 1
            wide <<= 1
            wide |= label
        wide <<= row_bits
        np.bitwise_or(wide, np.arange(part.start, part.stop, dtype=np.uint64), out=merged[part])

    def split(part: slice) -> None:
        if not dropped:
            np.right_shift(merged[part], row_bits, out=ordered[part].view(_UNSIGNED[keys.itemsize]), casting="unsafe")
            ordered[part] += origin
        merged[part] &= (1 << row_bits) - 1
        if dropped:
            keys.take(order[part], out=ordered[part], mode="wrap")

    in_parallel(merge, blocks(length))
    sort_in_place(merged)
    order, ordered = merged.view(np.int64), np.empty_like(keys)
    in_parallel(split, blocks(length))
    if dropped:
        _mend(ordered, order, origin, dropped + 1)
    return ordered, order


def _mend(ordered: Array, order: Array, origin: Any, shift: int) -> None:
    """Sorts again each group of keys that differ only in the bits which made room for the row's number."""
    falls = (ordered[1:] < ordered[:-1]).nonzero()[0]
    if not len(falls):
        return
    groups = (ordered[falls] - origin).view(np.uint64) >> shift
    floors = (groups[run_starts(groups)] << shift).view(ordered.dtype) + origin
    ceilings = np.minimum(floors, np.iinfo(ordered.dtype).max - (1 << shift) + 1) + ((1 << shift) - 1)
    # Groups are in order among themselves, which is all that a search for their ends needs.
    starts, ends = ordered.searchsorted(floors), ordered.searchsorted(ceilings, "right")
    sizes = ends - starts
    places = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    mended = places[ordered[places].argsort()]
    ordered[places], order[places] = gather(ordered, mended), gather(order, mended)


def ranks_among(table: Array, scores: Array) -> Array:
    """`table.searchsorted(scores, "right")`. Sorting the scores first beats a cache miss at every halving."""
    if len(table) < 128 or len(scores) < 8192:
        return table.searchsorted(scores, "right")
    none = np.zeros(len(scores), bool)
    codec, (keys, order) = with_codec(
        scores, scores.min().item(), scores.max().item(), lambda codec: ordered_keys(codec, scores, none)
    )
    ordered, ranks = codec.scores(keys), np.empty(len(scores), np.intp)
    if len(table) > len(scores):
        ranks[order] = table.searchsorted(ordered, "right")
    else:
        lengths = np.diff(ordered.searchsorted(table), prepend=0, append=len(scores))
        ranks[order] = np.repeat(np.arange(len(lengths)), lengths)
    return ranks

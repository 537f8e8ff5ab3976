"""Counting heavily tied scores without sorting them all."""

from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import BLOCK, Array, add_all, blocks, in_parallel, run_starts, thread_count
from cutline.counts.keys import Codec

_PROBE = 8192
_MOST_HASHED = 512


def common_scores(scores: Array) -> Array | None:
    """The distinct scores in a probe of a long column; None unless most of the probe are repeats."""
    if len(scores) <= BLOCK:
        return None
    probe = np.sort(scores[:: len(scores) // _PROBE])
    starts = run_starts(probe)
    return probe[starts] if 3 * len(starts) < len(probe) else None


def hashed_rows(scores: Array, positive: Array, common: Array) -> tuple[Array, Array, Array] | None:
    """Far fewer scores and labels, with how many rows each stands for. None where too many scores are common."""
    if len(common) > _MOST_HASHED:
        return None
    table, stretches = _Table.of(common), blocks(len(scores), -(-len(scores) // thread_count()))
    parts = in_parallel(lambda part: table.tally(scores[part], positive[part]), stretches)
    counts = add_all(counts for counts, _ in parts)
    missed = np.concatenate([rows + part.start for (_, rows), part in zip(parts, stretches, strict=True)])
    filled = counts.nonzero()[0]
    return (
        np.concatenate([table.bits[filled].view(scores.dtype), scores[missed]]),
        np.concatenate([table.labels[filled], positive[missed]]),
        np.concatenate([counts[filled], np.ones(len(missed))]),
    )


def counted_keys(codec: Codec, scores: Array, positive: Array) -> tuple[Array, Array]:
    """The distinct keys, ascending, and how often each occurs. Each block is sorted while it is in cache."""
    parts = in_parallel(lambda part: _by_sorting(codec.pack(scores[part], positive[part])), blocks(len(scores)))
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    distinct, place = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(place, counts)


def _by_sorting(keys: Array) -> tuple[Array, Array]:
    keys.sort()
    starts = run_starts(keys)
    return keys[starts], np.diff(starts, append=len(keys))


class _Table(NamedTuple):
    """A slot for each common score with each label, by a multiplicative hash of their bits.

    A row counts only if its slot holds its own score. Rare scores and collisions are missed, never miscounted.
    """

    bits: Array
    labels: Array
    multiplier: Array
    shift: int

    @staticmethod
    def of(common: Array) -> "_Table":
        bits = np.tile(common.view(f"u{common.itemsize}"), 2)
        labels, width = np.arange(len(bits)) >= len(common), 8 * common.itemsize
        size = min(15, max(8, len(bits).bit_length() + 6))
        # A multiplier in the middle half of its range always parts a score's two labels.
        tries = np.random.default_rng(0).integers(1 << (width - 2), 3 << (width - 2), 32, bits.dtype) | 1
        slots = np.sort((bits + labels) * tries[:, None] >> (width - size), axis=1)
        multiplier = tries[np.count_nonzero(np.diff(slots), axis=1).argmax()]
        table = _Table(np.full(1 << size, bits[0]), np.zeros(1 << size, bool), multiplier, width - size)
        chosen = (bits + labels) * multiplier >> table.shift
        table.bits[chosen], table.labels[chosen] = bits, labels
        return table

    def tally(self, scores: Array, positive: Array) -> tuple[Array, Array]:
        """Each slot's rows, and the rows that were missed."""
        counts, missed = np.zeros(len(self.bits), np.int64), [np.empty(0, np.intp)]
        hashes, held = np.empty((2, BLOCK), self.bits.dtype)
        for part in blocks(len(scores)):
            bits = scores[part].view(self.bits.dtype)
            hashed = np.add(bits, positive[part], out=hashes[: len(bits)])
            hashed *= self.multiplier
            hashed >>= self.shift
            slots = hashed.view(np.int64) if hashed.itemsize == 8 else hashed.astype(np.intp)
            counts += np.bincount(slots, minlength=len(counts))
            strangers = self.bits.take(slots, out=held[: len(bits)], mode="wrap") != bits
            if strangers.any():
                missed.append(strangers.nonzero()[0] + part.start)
                np.subtract.at(counts, slots[missed[-1] - part.start], 1)
        return counts, np.concatenate(missed)

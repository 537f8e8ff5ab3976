"""What a calibration map remembers of the rows that fitted it, so as to know them again in any order."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from cutline.counts.arrays import Array, blocks, dot, sum_in_parallel
from cutline.counts.labelling import class_key
from cutline.counts.rows import Rows

_KEPT = 256
_MODULUS = 1 << 64
# Odd, with well-spread bits: 2**64 over the golden ratio.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_IN_CACHE = 1 << 16
# Fewer shared rows than this flatter no figure by a noticeable part of its interval.
_LEAST_SHARE = 0.05


class Overlap(NamedTuple):
    """How some rows stand to those that fitted a map."""

    share: float = 0.0
    """About what part of them were among those; 0 unless some are shown to be."""
    same: bool = False


@dataclass(frozen=True)
class FittedRows:
    """Hashes of each row's scores and label: their sum, and the least of them, which are a random sample."""

    rows: int
    checksum: int
    least: tuple[int, ...]
    repeated: float
    """The share of the sampled rows that equal another. A fresh row matches one about as often (Good 1953)."""

    @staticmethod
    def of(sums: "HashSums") -> "FittedRows":
        hashes, copies = (part[:_KEPT] for part in sums.distinct())
        repeated = (copies[copies > 1].sum() + 1) / (copies.sum() + 2)
        return FittedRows(sums.rows, sums.checksum, tuple(hashes.tolist()), round(float(repeated), 6))

    def overlap(self, sums: "HashSums") -> Overlap:
        """With other rows, whose sums hold every hash up to the last of `least`."""
        if (sums.rows, sums.checksum) == (self.rows, self.checksum):
            return Overlap(1.0, same=True)
        hashes, copies = sums.distinct()
        sampled, matched = copies.sum(), copies[np.isin(hashes, np.array(self.least, np.uint64))].sum()
        if matched < 3 or self.repeated > 0.5:
            return Overlap()
        excess = matched / sampled - self.repeated
        # Repeats come in pairs at least, which doubles the variance of their share.
        error = sqrt(2 * self.repeated * (1 - self.repeated) * (1 / len(hashes) + 1 / len(self.least)))
        share = min(1.0, excess / (1 - self.repeated) + self.repeated * (matched == sampled))
        return Overlap(float(share)) if excess > 3.5 * error and share >= _LEAST_SHARE else Overlap()

    @property
    def ceiling(self) -> int:
        """Every fitted row whose hash is at most this is in `least`."""
        return self.least[-1] if len(self.least) == _KEPT else _MODULUS - 1


@dataclass(frozen=True, eq=False)
class HashSums:
    """The hashes of some rows, in a form that adds across batches."""

    rows: int
    checksum: int
    hashes: Array
    copies: Array

    @staticmethod
    def of(rows: Rows, ceiling: int | None = None) -> "HashSums":
        """Keeps the hashes up to `ceiling` or, with none, enough of the least."""
        counts = rows.sample.row_counts()

        def of_block(part: slice) -> HashSums:
            hashes = _hashes(rows, part)
            copies = None if counts is None else counts[part].round().astype(np.uint64)
            kept = (hashes <= (_least_ceiling(hashes) if ceiling is None else ceiling)).nonzero()[0]
            if copies is None:
                return HashSums(len(hashes), int(hashes.sum()), hashes[kept], np.ones(len(kept)))
            return HashSums(int(copies.sum()), int(dot(hashes, copies)), hashes[kept], copies[kept] * 1.0)

        return sum_in_parallel(of_block, blocks(len(rows), _ROWS_IN_CACHE))

    def __add__(self, other: "HashSums") -> "HashSums":
        hashes, copies = np.concatenate([self.hashes, other.hashes]), np.concatenate([self.copies, other.copies])
        both = HashSums(self.rows + other.rows, (self.checksum + other.checksum) % _MODULUS, hashes, copies)
        return HashSums(both.rows, both.checksum, *both.distinct())

    def distinct(self) -> tuple[Array, Array]:
        """The kept hashes in order, and how many rows have each."""
        hashes, codes = np.unique(self.hashes, return_inverse=True)
        return hashes, np.bincount(codes, self.copies, len(hashes))


def _least_ceiling(hashes: Array) -> int:
    """A hash that enough distinct ones lie under, or else the greatest possible."""
    ceiling = min(_MODULUS - 1, 2 * _KEPT * _MODULUS // max(1, len(hashes)))
    return ceiling if len(set(hashes[hashes <= ceiling].tolist())) >= _KEPT else _MODULUS - 1


def _hashes(rows: Rows, part: slice) -> Array:
    """A hash of each row that does not depend on the order of the classes."""
    scores, truth = rows.required_scores[part], rows.truth[part]
    if rows.task == "binary":
        return _mixed(_bits(scores) << np.uint64(1) | truth)
    if rows.task == "multiclass":
        labels = np.array([class_key(name) for name in rows.classes], np.uint64)[truth]
    else:
        labels = truth.sum(axis=1).astype(np.uint64)
    return _mixed(_mixed(_bits(scores.max(axis=1)) << np.uint64(32) | _bits(scores.min(axis=1))) + labels)


def _bits(scores: Array) -> Array:
    """As 4-byte floats, so that a float32 score is the same one after a trip through a text file."""
    with np.errstate(over="ignore"):
        return np.asarray((scores.astype(np.float32) + np.float32(0)).view(np.uint32), np.uint64)


def _mixed(values: Array) -> Array:
    spread = (values + np.uint64(1)) * _MIXER
    spread ^= spread >> np.uint64(32)
    spread *= _MIXER
    return np.asarray(spread)

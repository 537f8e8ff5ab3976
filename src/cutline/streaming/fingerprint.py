"""A checksum that tells whether two passes read the same rows, in whatever order and batches."""

import zlib
from dataclasses import dataclass

import numpy as np

from cutline.counts.arrays import Array, blocks, dot, sum_in_parallel
from cutline.data.column import Column
from cutline.data.roles import CLUSTER, LABEL
from cutline.data.survey import ModelColumns

_MODULUS = 1 << 64
# Odd, with well-spread bits: 2**64 over the golden ratio.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_IN_CACHE = 1 << 16


@dataclass(frozen=True)
class Fingerprint:
    rows: int = 0
    checksum: int = 0

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint(self.rows + other.rows, (self.checksum + other.checksum) % _MODULUS)


def fingerprint(part: ModelColumns) -> Fingerprint:
    """The sum over rows of each score's bits times a hash of the row's other values, modulo 2**64.

    A sum ignores the order of the rows, and the product notices a score that has moved to a row with another label.
    """
    coded = [column for role, each in part.by_role.items() if role != "score" for column in each]
    beside = [
        each[0]
        for role, each in part.columns.items()
        if role not in (LABEL, CLUSTER) and role[0] not in ("score", "predicted", "top_score")
    ]
    first, *others = [(column.values, _level_hashes(column)) for column in _one_by_one([*coded, *beside])]
    scores = [] if part.scores is None else list(np.atleast_2d(part.scores.T))
    codes, table = first
    two_labels_alone = not others and table is not None and len(table) == 2 and codes.dtype.kind == "u"

    def of_block(block: slice) -> int:
        bits = [_bits(column[block]) for column in scores]
        if two_labels_alone and table is not None:
            sums = _sums_by_two_labels(codes[block], table, bits)
        else:
            hashes = _hashes(codes, table, block)
            for column in others:
                hashes = _mixed(hashes + _MIXER * _hashes(*column, block))
            sums = [int(hashes.sum()), *(int(dot(each, hashes)) for each in bits)]
        return sum((2 * place + 1) * each for place, each in enumerate(sums))

    return Fingerprint(len(part), sum_in_parallel(of_block, blocks(len(part), _ROWS_IN_CACHE)) % _MODULUS)


def _sums_by_two_labels(codes: Array, table: Array, bits: list[Array]) -> list[int]:
    """The sum of the rows' hashes, and of each score's bits times them, with no array of hashes: the usual case."""
    first, second = table.tolist()
    totals = [(len(codes), np.count_nonzero(codes)), *((np.einsum("i->", each), dot(each, codes)) for each in bits)]
    return [first * int(of_all) + (second - first) * int(of_second) for of_all, of_second in totals]


def _one_by_one(columns: list[Column]) -> list[Column]:
    """The columns, with each matrix taken apart."""
    return [
        Column(column.title, values, column.levels)
        for column in columns
        for values in (column.values.T if column.values.ndim == 2 else [column.values])
    ]


def _level_hashes(column: Column) -> Array | None:
    """A hash of each level's text, since its code differs from batch to batch."""
    if column.levels is None:
        return None
    texts = (str(level).encode(errors="replace") for level in column.levels)
    return _mixed(np.fromiter(map(zlib.crc32, texts), np.uint64, len(column.levels)))


def _hashes(values: Array, table: Array | None, block: slice) -> Array:
    return _mixed(_bits(values[block].astype(np.float64))) if table is None else table.take(values[block])


def _bits(values: Array) -> Array:
    return values.astype(np.float64, copy=False).view(np.uint64)


def _mixed(values: Array) -> Array:
    """Odd numbers in which each bit depends on many of the input's. Multiplying by an odd number loses no bit."""
    spread = (values ^ (values >> np.uint64(32))) * _MIXER
    return np.asarray(spread ^ (spread >> np.uint64(29)) | np.uint64(1))

import numpy as np
import pytest

from cutline.counts import sorting

SHAPES = {
    "spread": lambda random, n, top: random.integers(top, size=n),
    "bits of probabilities": lambda random, n, top: (random.random(n) ** 8 * top).astype(np.int64),
    "a lump far below the rest": lambda random, n, top: np.where(
        np.arange(n) % 10, top - 1 - random.integers(1 << 20, size=n), random.integers(2, size=n)
    ),
    "nested lumps": lambda random, n, top: random.integers(top, size=n) >> random.choice([0, 12, 24, 48], n),
    "few values": lambda random, n, top: random.integers(3, size=n) * (top // 3),
    "constant": lambda random, n, top: np.full(n, top // 2),
    "falling": lambda random, n, top: np.arange(n)[::-1] * 3,
}


@pytest.mark.parametrize("length", [4096, 4097 + 130, 70_001, 300_007])
@pytest.mark.parametrize("dtype", ["uint32", "int32", "uint64", "int64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_both_ways_sort(shape, dtype, length):
    random = np.random.default_rng(length)
    values = SHAPES[shape](random, length, np.iinfo(dtype.removeprefix("u")).max).astype(dtype)
    # The whole range of the type: the top bit of an unsigned one, and both signs of the others.
    values = values * 2 if dtype.startswith("u") else values * random.choice([-1, 1], length).astype(dtype)
    for sort in (sorting.sort_by_dealing, sorting._sort_by_halves):
        sorted_here = values.copy()
        sort(sorted_here)
        assert np.array_equal(sorted_here, np.sort(values))

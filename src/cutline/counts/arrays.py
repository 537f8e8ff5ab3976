"""Working through long arrays: in blocks that stay in cache, on the CPUs that this process may use."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from functools import lru_cache, reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")
R = TypeVar("R")

BLOCK = 1 << 17
# Past this, memory bandwidth and the interpreter lock leave nothing to gain.
_MOST_THREADS = 8
_worker = threading.local()


def thread_count() -> int:
    if getattr(_worker, "busy", False):
        return 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, _MOST_THREADS)


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` on each item, in order. The threads end with the call, so a later fork inherits none."""
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    failures: list[BaseException] = []
    queue = iter(range(len(items)))

    def drain() -> None:
        _worker.busy = True
        try:
            for index in queue:
                if failures:
                    break
                results[index] = work(items[index])
        except BaseException as failure:
            failures.append(failure)
        finally:
            _worker.busy = False

    # The copied context carries NumPy's error state into each thread.
    others = [threading.Thread(target=copy_context().run, args=(drain,)) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        thread.join()
    if failures:
        raise failures[0]
    return results


def blocks(length: int, size: int = BLOCK) -> list[slice]:
    if length <= size:
        return [slice(0, length)]
    # Once glibc has freed a block this large, it stops handing each block's temporaries back to the system and
    # faulting them in again, which otherwise takes a third of the time. No page of it is ever touched.
    np.empty(31 << 20, np.uint8)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def add(left: Any, right: Any) -> Any:
    """The sum of two partial results: numbers, arrays, objects that add, or dicts and tuples of those."""
    if isinstance(left, np.ndarray) and right is not None:
        return left + right
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict):
        return {key: add(left.get(key), right.get(key)) for key in left | right}
    if isinstance(left, tuple):
        parts = map(add, left, right)
        return type(left)(*parts) if hasattr(left, "_fields") else tuple(parts)
    return left + right


def add_all(parts: Iterable[T]) -> T:
    return reduce(add, parts)


def sum_in_parallel(work: Callable[[T], R], items: Sequence[T]) -> R:
    """Each stretch of items adds up as it goes, since a partial sum can be as long as the clusters or the classes."""
    if len(items) == 1:
        return work(items[0])
    # The same stretches on any number of threads, so that the sums round the same way.
    stretches = blocks(len(items), -(-len(items) // _MOST_THREADS))
    return add_all(in_parallel(lambda part: add_all(map(work, items[part])), stretches))


def dot(left: Array, right: Array) -> Any:
    """The inner product along the last axis. BLAS would start threads of its own beside ours."""
    return np.einsum("...i,...i->...", left, right)


def weighted_sum(values: Array, weights: Array | None) -> Any:
    return values.sum(axis=-1) if weights is None else dot(values, weights)


def gather(values: Array, index: Array) -> Array:
    """`values[index]`, on several threads: scattered reads wait on memory, not on the CPU."""
    if values.ndim > 1:
        if len(index) <= BLOCK or not values.flags.f_contiguous:
            return values.T.take(index, axis=1).T
        matrix = np.empty((values.shape[1], len(index)), values.dtype)
        in_parallel(lambda column: values[:, column].take(index, out=matrix[column], mode="wrap"), range(len(matrix)))
        return matrix.T
    if len(index) <= BLOCK or not values.flags.c_contiguous:
        picked: Array = values[index]
        return picked
    out = np.empty(len(index), values.dtype)
    in_parallel(lambda part: values.take(index[part], out=out[part], mode="wrap"), blocks(len(index)))
    return out


def scatter(rows: Array, places: Array, out: Array) -> None:
    """`out[places] = rows` for contiguous matrices, with each row moved as one value, which is several times faster."""
    whole_row = f"V{out.strides[0]}"
    out.view(whole_row).ravel()[places] = rows.view(whole_row).ravel()


def per_group(values: Any) -> Array:
    """A figure of each group, or of the only one, ready to meet an array that has one more axis."""
    return np.asarray(values)[..., None]


def plain(values: Any) -> Any:
    """A Python number where there is just one figure, and else the array."""
    return values if np.ndim(values) else float(values)


def end_to_end(parts: Sequence[Any], shapes: Sequence[tuple[int, ...]], dtype: Any = None) -> Array:
    """Some groups' figures along one last axis. A part is of one group, with the shape (), or of several."""
    if not any(shapes):
        # An array of objects would hold an array with no axes as it is.
        stacked = np.array([np.asarray(part, object)[()] for part in parts] if dtype is object else parts, dtype)
        return stacked if stacked.ndim == 1 else np.ascontiguousarray(np.moveaxis(stacked, 0, -1))
    pairs = zip((np.asarray(part, dtype) for part in parts), shapes, strict=True)
    return np.concatenate(
        [np.broadcast_to(part, part.shape or shape) if shape else part[..., None] for part, shape in pairs], axis=-1
    )


def any_in_row(flags: Array) -> Array:
    return flags if flags.ndim == 1 else np.asarray(flags.any(axis=1))


def zero_for_nan(values: Any) -> Array:
    """As `np.nan_to_num`, at a fifth of its cost on short arrays."""
    return np.where(np.isfinite(values), values, 0.0)


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    changed = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changed[1:])
    return changed.nonzero()[0]


def distinct(values: Array) -> Array:
    """As `np.unique`, which hashes integers at many times the cost of sorting them."""
    ordered = np.sort(values, axis=None)
    return ordered[run_starts(ordered)]


def value_range(values: Array) -> tuple[Any, Any]:
    """The least and greatest value as Python numbers; NaN if any value is NaN."""
    if values.size <= 4 * BLOCK:
        return values.min().item(), values.max().item()
    if values.ndim == 2 and values.flags.f_contiguous:
        values = values.T
    parts = blocks(len(values), max(1, 2 * BLOCK * len(values) // values.size))
    ends = np.array(in_parallel(lambda part: (values[part].min(), values[part].max()), parts))
    return ends[:, 0].min().item(), ends[:, 1].max().item()


def dense_codes(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each value's place among them."""
    if values.dtype.kind in "iub" and len(values):
        low, high = value_range(values)
        if high - low < 4 * len(values) + 256 and high < 2**63:
            offsets = values.astype(np.intp, copy=False) - low if low else values.astype(np.intp, copy=False)
            seen = np.zeros(high - low + 1, bool)
            seen[offsets] = True
            codes = offsets if seen.all() else gather(np.cumsum(seen) - 1, offsets)
            return (seen.nonzero()[0] + low).astype(values.dtype), codes
    return np.unique(values, return_inverse=True)


def spaced_ranks(length: int, most: int, around: Iterable[int] = ()) -> Array:
    """About `most` ranks from 0 to `length - 1`: even in the middle, dense at both ends and near `around`."""
    if length <= most:
        return np.arange(length)
    centres = np.array([0, length - 1, *around])
    offsets, even = _spacings(length, most, len(centres))
    near = centres[:, None] + np.concatenate([offsets, -offsets])
    return distinct(np.concatenate([even, near.ravel().clip(0, length - 1)]))


@lru_cache(16)
def _spacings(length: int, most: int, centres: int) -> tuple[Array, Array]:
    """Distances from a centre, and even ranks. Every class of a task asks for the same."""
    offsets = np.geomspace(1, length, most // (4 * centres - 4)).astype(np.int64) - 1
    return offsets, np.linspace(0, length - 1, most // 2).astype(np.int64)

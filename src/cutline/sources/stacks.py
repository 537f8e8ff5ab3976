"""Many small slices as a few stacks, so that each is worked on as arrays and none costs a call of its own."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from cutline.counts.arrays import Array, dense_codes
from cutline.counts.rows import Grouping, Rows

# A longer slice outweighs the cost of its own calls.
_LONGEST_STACKED = 1 << 14
_MOST_ROWS, _MOST_SCORES, _MOST_CLASS_COUNTS = 1 << 16, 1 << 23, 1 << 17


def stacked_slices(rows: Rows, grouping: Grouping) -> dict[str | tuple[str, ...], Rows]:
    """Each stack by its slices' names, and each slice that stays alone by its own."""
    sizes = np.bincount(grouping.codes, minlength=len(grouping.names))
    by_size = sizes.argsort(kind="stable")[np.count_nonzero(sizes == 0) :]
    ranks = np.zeros(len(sizes), np.min_scalar_type(len(sizes)))
    ranks[by_size] = np.arange(len(by_size))
    ordered = replace(rows, groupings={}).subset(ranks.take(grouping.codes).argsort(kind="stable"))
    sizes = sizes[by_size]
    ends, parts = [0, *sizes.cumsum().tolist()], dict[str | tuple[str, ...], Rows]()
    for first, last in pairwise(_stack_starts(sizes.tolist(), rows)):
        part, names = ordered.subset(slice(ends[first], ends[last])), [grouping.names[at] for at in by_size[first:last]]
        if len(names) == 1:
            parts[names[0]] = part
        else:
            parts[tuple(names)] = _as_stack(part, sizes[first:last])
    return parts


def _stack_starts(sizes: list[int], rows: Rows) -> list[int]:
    """Where each stack begins among slices of rising size, and where the last ends."""
    most_rows = min(_MOST_ROWS, _MOST_SCORES // len(rows.classes))
    starts, held = [0], 0
    for place, size in enumerate(sizes):
        held += size
        # A stack's tables are as wide as its longest slice, so its slices must be alike in size.
        full = held > most_rows or (place + 1 - starts[-1]) * len(rows.classes) > _MOST_CLASS_COUNTS
        if place and (full or size > _LONGEST_STACKED or (place + 1 - starts[-1]) * size > 2 * held + 4096):
            starts.append(place)
            held = size
    return [*starts, len(sizes)] if sizes else []


def _as_stack(rows: Rows, sizes: Array) -> Rows:
    slices = np.repeat(np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))), sizes)
    sample = replace(rows.sample, slices=slices, slice_count=len(sizes))
    if sample.units is not None:
        # A cluster with rows in two slices is a unit of each.
        distinct, units = dense_codes(sample.by_slice(sample.units, sample.unit_count))
        sample = replace(sample, units=units, unit_count=len(distinct))
    return replace(rows, sample=sample)

"""A source whose rows are all in memory."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import compress, pairwise
from typing import TypeVar, cast

import numpy as np

from cutline.counts.arrays import blocks, in_parallel, sum_in_parallel
from cutline.counts.lazy import lazy
from cutline.counts.rare import gap_tally
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.messages import message
from cutline.progress import tracked
from cutline.rules.rule import Rule
from cutline.sources.source import WHOLE, ForRanks, Group, Source, Tallied, View, own_scores, tally_of
from cutline.sources.stacks import stacked_slices

T = TypeVar("T")
_SLICES = message("Working through the slices")


class InMemory:
    def __init__(self, rows: Rows) -> None:
        units = rows.sample.units
        self.head = rows if units is None or rows.task == "binary" else rows.subset(units.argsort(kind="stable"))
        self._in_stacks = False

    @property
    def can_stack(self) -> bool:
        # A label that a slice's rows all lack would leave an empty slice, and extreme weights need a unit of their own.
        return self.head.known is None and self.head.sample.magnitude == 1

    def stacked(self) -> "InMemory":
        if self._in_stacks or not self.head.groupings or not self.can_stack:
            return self
        other = copy(self)
        other._in_stacks = True
        for kept in ("parts", "groups"):
            vars(other).pop(kept, None)
        return other

    @lazy
    def parts(self) -> dict[Group, Rows]:
        """The rows of the whole, and of each slice or stack."""
        parts: dict[Group, Rows] = {WHOLE: self.head}
        for column, grouping in self.head.groupings.items():
            split = stacked_slices(self.head, grouping) if self._in_stacks else self.head.split(grouping)
            parts |= {(column, name): rows for name, rows in split.items()}
        return parts

    @lazy
    def groups(self) -> dict[Group, Rows]:
        """The same, pooled where that loses nothing that one model's evaluation needs."""
        return {group: rows.pooled() for group, rows in self.parts.items()}

    @lazy
    def whole_tally(self) -> ScoreTally:
        """Of a binary task. It is kept, as `choose` reads it both before and after the threshold is known."""
        return self.head.tally()

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        return {
            column: (list(compress(grouping.names, np.bincount(grouping.codes))), grouping.ordered)
            for column, grouping in self.head.groupings.items()
        }

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        def sum_of(group: Group) -> T:
            rows = self.groups[group]
            return sum_in_parallel(lambda part: work(group, rows.subset(part)), batches(rows))

        return self.for_each_group(sum_of)

    def for_each_group(self, work: Callable[[Group], T]) -> dict[Group, T]:
        """`work` on the whole and on each slice or stack. A long one has all the threads, and the others share them."""
        width = self.head.output.size // max(len(self.head), 1)
        sizes = {group: len(rows) * width for group, rows in self.groups.items()}
        results, waiting = {WHOLE: work(WHOLE)}, list(self.groups)[1:]
        for part in tracked(blocks(len(waiting), 8), _SLICES, -(-len(waiting) // 8)) if waiting else ():
            some = waiting[part]
            # Threads pay only on long columns: on short ones they queue for the interpreter lock.
            side_by_side = len(some) > 1 and 20_000 < np.mean([sizes[group] for group in some]) < 10_000_000
            results |= zip(some, in_parallel(work, some) if side_by_side else map(work, some), strict=True)
        return results

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        def one(group: Group, part: Rows, index: int) -> T:
            rows = views[index](part)
            if isinstance(views[index], ForRanks) and (gaps := gap_tally(rows, placing=True)) is not None:
                return work(group, index, Tallied(gaps[0], rows.slice_counts, rows.total, cells=gaps[1]))
            tally = self.whole_tally if rows is self.head else tally_of(rows)
            return work(group, index, Tallied(tally, rows.slice_counts, tally.total))

        def each(group: Group, part: Rows) -> list[T]:
            # Threads pay only on long columns: on short ones they queue for the interpreter lock.
            if len(part) < 2_000_000 and part.output.size > 20_000 * len(views):
                return in_parallel(partial(one, group, part), range(len(views)))
            return [one(group, part, index) for index in range(len(views))]

        return self.for_each_group(lambda group: each(group, self.head if group is WHOLE else self.groups[group]))

    def tallies(self, views: Sequence[View]) -> list[ScoreTally]:
        return [self.whole_tally if view is own_scores else tally_of(view(self.head)) for view in views]

    def tallies_by_group(self, views: Sequence[View]) -> dict[str, list[ScoreTally]]:
        members = replace(self.head, groups=None).split(self.head.required_groups)
        tallies = in_parallel(lambda rows: [tally_of(view(rows)) for view in views], list(members.values()))
        return dict(zip(members, tallies, strict=True))

    def exact_at_cut(self, cut: float) -> "InMemory":
        return self

    def deciding(self, rule: Rule) -> "InMemory":
        decided = InMemory(rule.judged(self.head))
        if "whole_tally" in vars(self) and self.head.scores is not None and decided.head.scores is self.head.scores:
            decided.whole_tally = self.whole_tally
        return decided

    def revisit(self, views: Sequence[View], first: int) -> Callable[[int], ScoreTally]:
        return partial(_tally_of, self.head, views[first:])


def total_of(source: Source, work: Callable[[Rows], T]) -> T:
    """The sum of `work` over all of a source's rows."""
    if isinstance(source, InMemory):
        return work(source.head)
    return cast("T", source.total(partial(_of_whole, work))[WHOLE])


def _of_whole(work: Callable[[Rows], T], group: Group, rows: Rows) -> T | None:
    return work(rows) if group is WHOLE else None


def _tally_of(rows: Rows, views: Sequence[View], index: int) -> ScoreTally:
    return tally_of(views[index](rows))


def batches(rows: Rows) -> list[slice]:
    """Stretches of rows whose temporary arrays stay small. Clustered rows must be in order of cluster."""
    if rows.sample.slices is not None:
        return [slice(0, len(rows))]
    width = len(rows.classes) if rows.scores is not None or rows.task == "multilabel" else 1
    size = max(2048, min(1 << 18, (1 << 25) // width), len(rows.classes) // width)
    # An even number of equal batches keeps two threads busy to the end.
    count = -(-len(rows) // size)
    size = -(-len(rows) // max(1, count + count % 2 * (len(rows) * width > 1 << 20))) or 1
    starts = np.arange(0, len(rows), size)
    if rows.sample.units is not None:
        starts = np.unique(rows.sample.units.searchsorted(rows.sample.units[starts]))
    return [slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(rows)])]

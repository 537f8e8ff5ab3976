"""A source whose rows are all in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TypeVar, cast

import numpy as np

from cutline.counts.arrays import BLOCK, in_parallel, sum_in_parallel
from cutline.counts.lazy import lazy
from cutline.counts.rows import Rows
from cutline.counts.tally import ScoreTally
from cutline.messages import message
from cutline.progress import tracked
from cutline.rules.rule import Rule
from cutline.sources.source import WHOLE, Group, Source, Tallied, View, own_scores, tally_of

T = TypeVar("T")
_SLICES = message("Working through the slices")


class InMemory:
    def __init__(self, rows: Rows) -> None:
        units = rows.sample.units
        self.head = rows if units is None or rows.task == "binary" else rows.subset(units.argsort(kind="stable"))

    @lazy
    def groups(self) -> dict[Group, Rows]:
        groups: dict[Group, Rows] = {WHOLE: self.head}
        for column, grouping in self.head.groupings.items():
            groups |= {(column, name): rows for name, rows in self.head.split(grouping).items()}
        return {group: rows.pooled() for group, rows in groups.items()}

    @lazy
    def whole_tally(self) -> ScoreTally:
        """Of a binary task. It is kept, as `choose` reads it both before and after the threshold is known."""
        return self.head.tally()

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        return {
            column: ([name for name in grouping.names if (column, name) in self.groups], grouping.ordered)
            for column, grouping in self.head.groupings.items()
        }

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        def sum_of(group: Group) -> T:
            rows = self.groups[group]
            return sum_in_parallel(lambda part: work(group, rows.subset(part)), batches(rows))

        return {group: sum_of(group) for group in self.groups}

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        def one(group: Group, part: Rows, index: int) -> T:
            rows = views[index](part)
            tally = self.whole_tally if rows is self.head else tally_of(rows)
            return work(group, index, Tallied(tally, rows.count, tally.total))

        def each(group: Group, part: Rows) -> list[T]:
            # Threads pay only on long columns: on short ones they queue for the interpreter lock.
            if 20_000 < len(part) < 2_000_000:
                return in_parallel(partial(one, group, part), range(len(views)))
            return [one(group, part, index) for index in range(len(views))]

        def whole() -> dict[Group, list[T]]:
            return {WHOLE: each(WHOLE, self.head)}

        def slices() -> dict[Group, list[T]]:
            parts = [(group, part) for group, part in self.groups.items() if group is not WHOLE]
            return {group: each(group, part) for group, part in tracked(parts, _SLICES, len(parts))}

        # Many small slices keep one thread in the interpreter, so the whole is worked on beside them.
        count = max((len(grouping.names) for grouping in self.head.groupings.values()), default=1)
        side_by_side = len(self.head) / count < BLOCK < len(self.head)
        first, rest = in_parallel(lambda job: job(), [whole, slices]) if side_by_side else (whole(), slices())
        return first | rest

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
    width = len(rows.classes) if rows.scores is not None or rows.task == "multilabel" else 1
    size = max(2048, min(1 << 16, (1 << 25) // width), len(rows.classes) // width)
    # An even number of equal batches keeps two threads busy to the end.
    count = -(-len(rows) // size)
    size = -(-len(rows) // max(1, count + count % 2 * (len(rows) * width > 1 << 20))) or 1
    starts = np.arange(0, len(rows), size)
    if rows.sample.units is not None:
        starts = np.unique(rows.sample.units.searchsorted(rows.sample.units[starts]))
    return [slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(rows)])]

"""Where an analysis gets its sums and tallies: from rows in memory here, or from an engine's passes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from cutline.counts.arrays import add_all, in_parallel, thread_count
from cutline.counts.lazy import lazy
from cutline.counts.rows import Rows
from cutline.counts.tally import Entries, Tally
from cutline.decisions.policy import Rule

T = TypeVar("T")

Group = tuple[str, str] | None
"""A slice as (column, name), or None for all rows."""
WHOLE: Group = None
View = Callable[[Rows], Rows]
"""Makes a binary task of some rows."""


def own_scores(rows: Rows) -> Rows:
    return rows


def with_decisions(rule: Rule, rows: Rows) -> Rows:
    return replace(rows, predicted=rule.decide(rows))


class Tallied(NamedTuple):
    tally: Tally
    rows: int
    total: Callable[[Callable[[Entries], Any]], Any]
    """Sums over the true scores, which a streamed tally no longer holds."""
    losses: Any = None
    """`calibration.loss_sums`, where a pass has already taken them."""


class Source(Protocol):
    @property
    def head(self) -> Rows:
        """Some of the rows: enough to tell the task, the classes and the kind of sample."""

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        """For each slicing column: its slices, and whether their order means something."""

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        """The sum of `work` over batches of each group's rows. No cluster is split between batches."""

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        """`work` on the tally of each view of each group."""

    def deciding(self, rule: Rule) -> "Source":
        """The same rows, with this rule's decisions."""

    def revisit(self, views: Sequence[View], first: int) -> Callable[[int], Tally]:
        """Gives the whole's tally again for the views that were digested, counting from `first`."""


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
    def whole_tally(self) -> Tally:
        """Of a binary task. It is kept, as `choose` reads it both before and after the threshold is known."""
        return self.head.tally()

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        return {
            column: ([name for name in grouping.names if (column, name) in self.groups], grouping.ordered)
            for column, grouping in self.head.groupings.items()
        }

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        def total_of(group: Group) -> T:
            rows = self.groups[group]
            return sum_over(batches(rows), lambda part: work(group, rows.subset(part)))

        return {group: total_of(group) for group in self.groups}

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        def one(job: tuple[Group, int]) -> T:
            rows = views[job[1]](self.groups[job[0]])
            tally = self.whole_tally if rows is self.head else rows.tally()
            return work(*job, Tallied(tally, rows.count, tally.total))

        # Threads pay only on long columns: on short ones they queue for the interpreter lock.
        def each(group: Group) -> list[T]:
            jobs = [(group, index) for index in range(len(views))]
            return in_parallel(one, jobs) if 20_000 < len(self.groups[group]) < 2_000_000 else list(map(one, jobs))

        return {group: each(group) for group in self.groups}

    def deciding(self, rule: Rule) -> "InMemory":
        return InMemory(with_decisions(rule, self.head))

    def revisit(self, views: Sequence[View], first: int) -> Callable[[int], Tally]:
        return partial(_tally_of, self.head, views[first:])


def _tally_of(rows: Rows, views: Sequence[View], index: int) -> Tally:
    return views[index](rows).tally()


def sum_over(parts: list[slice], work: Callable[[slice], T]) -> T:
    """Adds as it goes, as a partial sum can be as long as the classes."""
    step = 4 * thread_count()
    return add_all(add_all(in_parallel(work, parts[start : start + step])) for start in range(0, len(parts), step))


def batches(rows: Rows) -> list[slice]:
    """Stretches of rows whose temporary arrays stay small. Clustered rows must be in order of cluster."""
    width = len(rows.classes) if rows.scores is not None or rows.task == "multilabel" else 1
    size = max(2048, min(1 << 15, (1 << 23) // width), len(rows.classes) // width)
    starts = np.arange(0, len(rows), size)
    if rows.sample.units is not None:
        starts = np.unique(rows.sample.units.searchsorted(rows.sample.units[starts]))
    return [slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(rows)])]

"""The one protocol through which an evaluation reads rows, wherever they are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.tally import Entries, ScoreTally
from cutline.rules.rule import Rule

T = TypeVar("T")

Group = tuple[str, str | tuple[str, ...]] | None
"""A slice as (column, name), a stack of slices as (column, names), or None for all rows."""
WHOLE: Group = None
View = Callable[[Rows], Rows]
"""Makes a binary task of some rows."""


def slices_in(group: tuple[str, str | tuple[str, ...]]) -> tuple[str, ...]:
    return (group[1],) if isinstance(group[1], str) else group[1]


def groups_of(column: str, names: list[str], groups: Iterable[Group]) -> tuple[list[Group], Array]:
    """Those of the groups that are of one column, and the place among all their slices of each of the `names`."""
    members = {group: slices_in(group) for group in groups if group and group[0] == column}
    places = {name: place for place, name in enumerate(chain.from_iterable(members.values()))}
    return list(members), np.array([places[name] for name in names], np.intp)


@dataclass(frozen=True)
class ForRanks:
    """A view of which a digest reads only the ranking, the range of scores and sums through `Tallied.total`."""

    view: View

    def __call__(self, rows: Rows) -> Rows:
        return self.view(rows)


def own_scores(rows: Rows) -> Rows:
    return rows


class Tallied(NamedTuple):
    tally: ScoreTally
    rows: Any
    total: Callable[[Callable[[Entries], Any]], Any]
    """Sums over the true scores, which a streamed tally no longer holds."""
    losses: Any = None
    """`calibration.loss_sums`, where a pass has already taken them."""
    cells: Array | None = None
    """Each row's cell of the thinned staircase, where making the tally has shown it."""


def tally_of(rows: Rows) -> ScoreTally:
    """The rows' tally. A label that none of the rows knows gets that of one negative, whose metrics are undefined."""
    if len(rows):
        return rows.tally()
    return ScoreTally.build(np.zeros(1, bool), np.zeros(1, rows.output.dtype), rows.scale, Sample())


class Source(Protocol):
    @property
    def head(self) -> Rows:
        """Some of the rows: enough to tell the task, the classes and the kind of sample."""

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        """For each slicing column: its slices, and whether their order means something."""

    @property
    def can_stack(self) -> bool:
        """Whether a view may be a stack, which needs all the rows at once."""

    def stacked(self) -> "Source":
        """The same rows, with small slices in stacks where the source can hold them so."""

    def for_each_group(self, work: Callable[[Group], T]) -> dict[Group, T]:
        """`work`, which reads no rows, for the whole and for each slice or stack that a pass has met."""

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        """The sum of `work` over batches of each group's rows. No cluster is split between batches."""

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        """`work` on the tally of each view of each group."""

    @property
    def whole_tally(self) -> ScoreTally:
        """The tally of all rows of a binary task."""

    def tallies(self, views: Sequence[View]) -> list[ScoreTally]:
        """The tally of each view of all rows."""

    def tallies_by_group(self, views: Sequence[View]) -> dict[str, list[ScoreTally]]:
        """The same for each of the rows' `groups`."""

    def exact_at_cut(self, cut: float) -> "Source":
        """The same rows, with exact counts where a binary task's scores are cut here."""

    def deciding(self, rule: Rule) -> "Source":
        """The same rows, with this rule's decisions."""

    def revisit(self, views: Sequence[View], first: int) -> Callable[[int], ScoreTally]:
        """Gives the whole's tally again for the views that were digested, counting from `first`."""

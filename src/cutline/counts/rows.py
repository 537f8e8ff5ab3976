"""Checked, aligned columns. Past this point nothing is validated again."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

from cutline.counts.arrays import BLOCK, Array, add_all, blocks, dense_codes, gather, in_parallel, sum_in_parallel
from cutline.counts.labelling import Labelling, class_key
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.tally import Entries, ScoreTally
from cutline.messages import message
from cutline.progress import stage

T = TypeVar("T")
Task = Literal["binary", "multiclass", "multilabel"]
Label = str | int | float | bool


def as_label(value: Any) -> Any:
    """A label as a plain Python value. 1.0 is the label 1."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime) and value == value:
        return value.date() if value.time() == datetime.time() else value.replace(tzinfo=None).isoformat(" ")
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral():
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


EMPTY = "(empty)"
"""The name of the group of rows that have no value."""


class Grouping(NamedTuple):
    names: list[str]
    codes: Array
    ordered: bool = False
    """The groups are dates or ranges, whose order means something."""


class Ignored(NamedTuple):
    """What was left out because its label was not known or not wanted."""

    rows: int = 0
    cells: int = 0
    """Of a multilabel task, each of which is left out of its own label alone."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's output on some rows, with no labels."""

    task: Task
    scores: Array | None
    """Higher means positive. Multiclass logits have been through the softmax. A matrix is column-major."""
    predicted: Array | None
    """Hard decisions, in the form of `Rows.truth`."""
    classes: tuple[Label, ...]
    """Binary: the positive class alone."""
    scale: Scale = field(default_factory=Scale)
    sample: Sample = field(default_factory=Sample)
    ends: tuple[float, float] | None = None
    """A range that holds every score."""
    costs: tuple[Array, Array] | None = None
    """The cost of a false positive and of a false negative on each row."""
    groupings: dict[str, Grouping] = field(default_factory=dict)
    unnormalised: str | None = None
    """Why multiclass scores are no distribution, naming the first such row."""
    notes: tuple[str, ...] = ()
    dropped: int = 0
    """How many of the input's rows were left out for a missing value."""
    labelling: Labelling | None = None
    """Where some of those lacked a label: how they and the labelled rows lie along the score."""
    positions: Array | None = None
    """Each row's place in the data as it was given; None where that is its place here."""
    top_scores: Array | None = None
    """The probability of each decided class, where that is all there is of a multiclass model's scores."""
    first: int = 0
    """Of a stretch of rows: where it begins among those that it was cut from."""
    elements: Array | None = None
    """Of flattened rows that are to be named: each one's place within the row at its position."""
    bands: Grouping | None = None
    """Each row's grade, where a column gives one."""
    ignored: Ignored | None = None
    """None where nothing was to be ignored."""
    groups: Grouping | None = None
    """Each row's group, where groups are decided apart."""
    doubts: tuple[tuple[str, str], ...] = ()
    """Likely mix-ups that the loader saw, each as a finding's code and message."""
    days: Grouping | None = None
    """Each row's date, where totals are to be per period."""

    def __len__(self) -> int:
        return len(self.output)

    @property
    def output(self) -> Array:
        """The scores or, with none, the decisions."""
        return np.asarray(self.predicted if self.scores is None else self.scores)

    @property
    def required_scores(self) -> Array:
        """The scores, for work that is only ever asked of rows that have them."""
        assert self.scores is not None
        return self.scores

    @property
    def required_groups(self) -> Grouping:
        """The groups, for work that is only ever asked of rows that have them."""
        assert self.groups is not None
        return self.groups

    @property
    def count(self) -> int:
        """How many rows these stand for."""
        copies = self.sample.row_counts()
        return len(self) if copies is None else round(copies.sum())

    @property
    def slice_counts(self) -> Any:
        """As `count`, but of each slice where these rows are a stack."""
        if self.sample.slices is None:
            return self.count
        copies = self.sample.row_counts()
        return np.diff(self.sample.slice_ends) if copies is None else self.sample.sums(copies).round().astype(np.int64)

    def _each(self, change: Callable[[Array], Array]) -> dict[str, Any]:
        """The scores, the decisions and any labels, each changed alike."""
        present = {name: getattr(self, name, None) for name in ("scores", "predicted", "truth", "known")}
        return {name: change(values) for name, values in present.items() if values is not None}

    def subset(self, index: Array | slice) -> Self:
        """Some of the rows."""

        def pick(values: Array) -> Array:
            return values[index] if isinstance(index, slice) else gather(values, index)

        places = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
        return replace(
            self,
            **self._each(pick),
            sample=self.sample.subset(index),
            costs=self.costs and (pick(self.costs[0]), pick(self.costs[1])),
            groupings={name: group._replace(codes=pick(group.codes)) for name, group in self.groupings.items()},
            days=self.days and self.days._replace(codes=pick(self.days.codes)),
            positions=places if self.positions is None else pick(self.positions),
            first=(index.start or 0) if isinstance(index, slice) else 0,
            top_scores=None if self.top_scores is None else pick(self.top_scores),
            groups=self.groups and self.groups._replace(codes=pick(self.groups.codes)),
            elements=None if self.elements is None else pick(self.elements),
            bands=self.bands and self.bands._replace(codes=pick(self.bands.codes)),
        )

    def column(self, index: int) -> Self:
        """One class against the rest, as a binary task."""

        def of_class(values: Array) -> Array:
            return values == index if values.ndim == 1 else np.ascontiguousarray(values[:, index])

        return replace(self, **self._each(of_class), task="binary", classes=(self.classes[index],), unnormalised=None)

    def histogram(self, *, labelled: bool = True) -> Labelling:
        """These rows by their score, their top score where they have several, or else their decision."""
        values = self.output
        by_class = self.task == "multiclass" and self.scores is None
        if by_class:
            values = np.array([class_key(name) for name in self.classes])[values]
        elif values.ndim == 2:
            values = values.max(axis=1)
        return Labelling.of(values, self.sample, labelled=labelled, by_class=by_class)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(Predictions):
    """Predictions with their labels."""

    truth: Array
    """Binary: booleans. Multiclass: places in `classes`. Multilabel: booleans, a column for each class."""
    unlabelled: Predictions | None = None
    """The rows that were dropped for having no label, where they are in memory and have scores."""
    known: Array | None = None
    """Multilabel: which cells have a label, where some have none. `truth` is False in the others."""
    label_gaps: tuple[Labelling, ...] = ()
    """Where label cells were empty: for each label, how its labelled and its unlabelled cells lie along the score."""

    def __len__(self) -> int:
        return len(self.truth)

    def column(self, index: int) -> Self:
        """One class against the rest, as a binary task of the rows whose label for it is known."""
        binary = super().column(index)
        if self.unlabelled is not None:
            binary = replace(binary, unlabelled=self.unlabelled.column(index))
        if binary.known is None:
            return binary
        labelled = replace(binary, known=None, label_gaps=()).subset(binary.known.nonzero()[0])
        if not self.label_gaps:
            return labelled
        unknown = self.unknown_cells(index)
        unlabelled = unknown if binary.unlabelled is None else binary.unlabelled
        return replace(
            labelled, labelling=self.label_gaps[index], unlabelled=unlabelled, dropped=self.dropped + len(unknown)
        )

    def unknown_cells(self, index: int) -> Predictions:
        """One label's predictions on the rows where that label is not known."""
        binary = super().column(index)
        return binary.subset(np.empty(0, np.intp) if binary.known is None else (~binary.known).nonzero()[0])

    def histograms_by_label(self) -> tuple[Labelling, ...]:
        """What `label_gaps` holds, for these rows."""
        rows = replace(self, label_gaps=())
        return tuple(
            rows.column(index).histogram() + rows.unknown_cells(index).histogram(labelled=False)
            for index in range(len(self.classes))
        )

    def split(self, grouping: Grouping) -> dict[str, "Rows"]:
        """The rows of each group that has any."""
        codes = grouping.codes.astype(np.min_scalar_type(len(grouping.names)))
        ordered = replace(self, groupings={}).subset(codes.argsort(kind="stable"))
        sizes = np.bincount(grouping.codes, minlength=len(grouping.names))
        parts = zip(grouping.names, np.cumsum(sizes).tolist(), sizes.tolist(), strict=True)
        return {name: ordered.subset(slice(end - size, end)) for name, end, size in parts if size}

    def in_order_of(self, classes: tuple[Label, ...]) -> "Rows":
        """The same rows, with their classes at their places in `classes`. Decisions alone may lack some of those."""
        if self.task == "binary" or self.classes == classes:
            return replace(self, classes=classes)
        place_of = {str(name): place for place, name in enumerate(classes)}
        places = np.array([place_of[str(name)] for name in self.classes], np.intp)

        def moved(values: Array) -> Array:
            if values.ndim == 1:
                return places.take(values)
            matrix = np.zeros((len(self), len(classes)), values.dtype, order="F")
            matrix[:, places] = values
            return matrix

        changed = self._each(moved)
        if self.known is not None:
            # A tag that these rows never name is known to be absent.
            changed["known"] = ~moved(~self.known)
        gaps = tuple(self.label_gaps[place] for place in places.argsort()) if self.label_gaps else ()
        return replace(self, **changed, classes=classes, label_gaps=gaps)

    def with_prevalence(self, factors: tuple[float, float]) -> "Rows":
        """The same rows, with the positives' and the negatives' weights multiplied by `factors`."""
        return replace(self, sample=replace(self.sample.scaled(np.where(self.truth, *factors)), stratified=True))

    def pooled(self) -> "Rows":
        """Multiclass decisions with no scores and no clusters, as one entry for each cell of their matrix."""
        if self.task != "multiclass" or self.scores is not None or self.predicted is None or self.sample.clustered:
            return self
        if self.top_scores is not None:
            return self
        size = len(self.classes)
        pairs, sample = pooled_pairs(self.truth, self.predicted, size, self.sample)
        return replace(
            self, truth=pairs // size, predicted=pairs % size, sample=sample, groupings={}, groups=None, positions=None
        )

    @stage(message("Sorting the scores"))
    def tally(self) -> ScoreTally:
        """Binary rows by score or, without scores, by decision."""
        if self.scores is None:
            return self.decision_tally()
        return ScoreTally.build(self.truth, self.scores, self.scale, self.sample, self.ends)

    def entries(self, part: slice, *, hard: bool = False) -> Entries:
        """A stretch of binary rows in the form of a tally's, with their scores or, if `hard`, their decisions."""
        scores = np.asarray(self.predicted if hard else self.output)
        return Entries(self.truth[part], scores[part], self.sample.take(part), self.scale)

    def total(self, work: Callable[[Entries], T]) -> T:
        """The sum of `work` over binary rows, in their own order."""
        parts = blocks(len(self), BLOCK if self.sample.slices is None else len(self))
        return sum_in_parallel(lambda part: work(self.entries(part)), parts)

    def decision_tally(self) -> ScoreTally:
        assert self.predicted is not None
        return ScoreTally.build(self.truth, self.predicted.astype(np.float32), Scale(hard=True), self.sample, (0, 1))


def pooled_pairs(first: Array, second: Array, size: int, sample: Sample) -> tuple[Array, Sample]:
    """Each pair of codes that occurs, as `first * size + second`, and an entry for each. A stack's are by slice."""

    def pairs(part: slice) -> Array:
        return sample.take(part).by_slice(first[part].astype(np.intp) * size + second[part], size * size)

    def slices_of(codes: Array) -> Array | None:
        return None if sample.slices is None else codes // (size * size)

    if (cells := size * size * max(sample.slice_count, 1)) <= BLOCK and sample.row_weights is None:
        counts = in_parallel(lambda part: sample.take(part).totals(pairs(part), cells)[0], blocks(len(first)))
        table = add_all(counts)
        distinct = table.nonzero()[0]
        pooled = replace(sample, weights=table[distinct], units=None, slices=slices_of(distinct))
    else:
        distinct, codes = dense_codes(pairs(slice(None)))
        pooled = sample.pooled(codes, len(distinct), slices_of(distinct))
    return distinct % (size * size), pooled

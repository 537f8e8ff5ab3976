"""Checked, aligned columns. Past this point nothing is validated again."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from cutline.counts.arrays import BLOCK, Array, add_all, blocks, dense_codes, gather, in_parallel
from cutline.counts.labelling import Labelling, class_key
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.tally import Tally

Task = Literal["binary", "multiclass", "multilabel"]
Label = str | int | float | bool


class Grouping(NamedTuple):
    names: list[str]
    codes: Array
    ordered: bool = False
    """The groups are dates or ranges, whose order means something."""


@dataclass(frozen=True, eq=False)
class Rows:
    task: Task
    truth: Array
    """Binary: booleans. Multiclass: places in `classes`. Multilabel: booleans, a column for each class."""
    scores: Array | None
    """Higher means positive. Multiclass logits have been through the softmax. A matrix is column-major."""
    predicted: Array | None
    """Hard decisions, in the form of `truth`."""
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
    unlabelled: "Rows | None" = None
    """Those rows themselves, where they are in memory and have scores. Their `truth` means nothing."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def count(self) -> int:
        """How many rows these stand for."""
        copies = self.sample.row_counts()
        return len(self) if copies is None else round(copies.sum())

    def subset(self, index: Array | slice) -> "Rows":
        def pick(values: Array) -> Array:
            return values[index] if isinstance(index, slice) else gather(values, index)

        return replace(
            self,
            truth=pick(self.truth),
            scores=None if self.scores is None else pick(self.scores),
            predicted=None if self.predicted is None else pick(self.predicted),
            sample=self.sample.subset(index),
            costs=self.costs and (pick(self.costs[0]), pick(self.costs[1])),
            groupings={name: group._replace(codes=pick(group.codes)) for name, group in self.groupings.items()},
        )

    def split(self, grouping: Grouping) -> dict[str, "Rows"]:
        """The rows of each group that has any."""
        codes = grouping.codes.astype(np.min_scalar_type(len(grouping.names)))
        ordered = replace(self, groupings={}).subset(codes.argsort(kind="stable"))
        sizes = np.bincount(grouping.codes, minlength=len(grouping.names))
        parts = zip(grouping.names, np.cumsum(sizes).tolist(), sizes.tolist(), strict=True)
        return {name: ordered.subset(slice(end - size, end)) for name, end, size in parts if size}

    def column(self, index: int) -> "Rows":
        """One class against the rest, as a binary task."""

        def of_class(values: Array) -> Array:
            return values == index if self.task == "multiclass" else np.ascontiguousarray(values[:, index])

        return replace(
            self,
            task="binary",
            truth=of_class(self.truth),
            scores=None if self.scores is None else np.ascontiguousarray(self.scores[:, index]),
            predicted=None if self.predicted is None else of_class(self.predicted),
            classes=(self.classes[index],),
            unnormalised=None,
        )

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

        scores, predicted = (None if values is None else moved(values) for values in (self.scores, self.predicted))
        return replace(self, truth=moved(self.truth), scores=scores, predicted=predicted, classes=classes)

    def with_prevalence(self, factors: tuple[float, float]) -> "Rows":
        """The same rows, with the positives' and the negatives' weights multiplied by `factors`."""
        return replace(self, sample=replace(self.sample.scaled(np.where(self.truth, *factors)), stratified=True))

    def pooled(self) -> "Rows":
        """Multiclass decisions with no scores and no clusters, as one entry for each cell of their matrix."""
        if self.task != "multiclass" or self.scores is not None or self.predicted is None or self.sample.clustered:
            return self
        size = len(self.classes)
        pairs, sample = pooled_pairs(self.truth, self.predicted, size, self.sample)
        return replace(self, truth=pairs // size, predicted=pairs % size, sample=sample, groupings={})

    def histogram(self, *, labelled: bool = True) -> Labelling:
        """These rows by their score, their top score where they have several, or else their decision."""
        values = self.predicted if self.scores is None else self.scores
        assert values is not None
        by_class = self.task == "multiclass" and self.scores is None
        if by_class:
            values = np.array([class_key(name) for name in self.classes])[values]
        elif values.ndim == 2:
            values = values.max(axis=1)
        return Labelling.of(values, self.sample, labelled=labelled, by_class=by_class)

    def tally(self) -> Tally:
        """Binary rows by score or, without scores, by decision."""
        if self.scores is None:
            return self.decision_tally()
        return Tally.build(self.truth, self.scores, self.scale, self.sample, self.ends)

    def decision_tally(self) -> Tally:
        assert self.predicted is not None
        return Tally.build(self.truth, self.predicted.astype(np.float32), Scale(hard=True), self.sample, (0, 1))


def pooled_pairs(first: Array, second: Array, size: int, sample: Sample) -> tuple[Array, Sample]:
    """Each pair of codes that occurs, as `first * size + second`, and an entry for each."""

    def pairs(part: slice) -> Array:
        codes: Array = first[part].astype(np.intp) * size + second[part]
        return codes

    if size * size <= BLOCK and sample.heft is None:
        counts = in_parallel(lambda part: sample.take(part).totals(pairs(part), size * size)[0], blocks(len(first)))
        table = add_all(counts)
        return table.nonzero()[0], replace(sample, weights=table[table > 0], units=None)
    distinct, codes = dense_codes(pairs(slice(None)))
    return distinct, sample.pooled(codes, len(distinct))

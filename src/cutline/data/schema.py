"""From columns to Rows, in two steps so that data in many parts is read as one.

A survey of the labels and the scores' range adds across parts. The plan made from it then reads any part.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, dense_codes
from cutline.counts.rows import Label, Predictions, Rows, Task
from cutline.counts.sample import Sample, magnitude_of
from cutline.counts.scale import Scale, softmax
from cutline.data import labels
from cutline.data.containers import Column
from cutline.data.gathering import CLUSTER, COST_FN, COST_FP, COUNT, LABEL, WEIGHT, Columns
from cutline.data.labels import Coding
from cutline.data.numeric_columns import as_matrix, distribution_fault, finite, score_type, storage_type
from cutline.data.slicing import grouping
from cutline.messages import InputError, message
from cutline.request.specs import ColumnSpec, InputSpec


@dataclass(frozen=True)
class Shape:
    """What a role's columns are, apart from their rows."""

    title: str
    width: int
    names: tuple[str | None, ...]
    keys: tuple[str, ...] | None

    @staticmethod
    def of(columns: list[Column]) -> "Shape":
        if len(columns) > 1 and any(column.values.ndim > 1 for column in columns):
            raise InputError(message("{title} and those beside it must each be one column.", title=columns[0].title))
        width = len(columns) if columns[0].values.ndim == 1 else columns[0].values.shape[1]
        keys = tuple(column.key for column in columns if column.key is not None)
        names = tuple(column.name for column in columns) if len(columns) == width else (None,) * width
        return Shape(columns[0].title, width, names, keys if len(keys) == width else None)


@dataclass(frozen=True)
class Survey:
    shapes: dict[str, Shape]
    """Of the label, the score and the predicted, where there are any."""
    labels: dict[str, Counter[Any]]
    tagged: bool
    score_types: frozenset[str]
    ends: tuple[float, float]
    unnormalised: str | None
    rows: int

    def __add__(self, other: "Survey") -> "Survey":
        if not (self.rows and other.rows):
            return self if self.rows else other
        return Survey(
            self.shapes,
            {role: own + other.labels[role] for role, own in self.labels.items()},
            self.tagged or other.tagged,
            self.score_types | other.score_types,
            (min(self.ends[0], other.ends[0]), max(self.ends[1], other.ends[1])),
            self.unnormalised or other.unnormalised,
            self.rows + other.rows,
        )


@dataclass(frozen=True)
class ModelColumns:
    """One model's cleaned columns."""

    columns: Columns
    own: dict[str, list[Column]]
    scores: Array | None

    @staticmethod
    def of(columns: Columns, model: str = "") -> "ModelColumns":
        roles = {"label": LABEL, "score": ("score", model), "predicted": ("predicted", model)}
        own = {name: columns[role] for name, role in roles.items() if role in columns}
        for name in own.keys() & {"label", "predicted"}:
            if len(own[name]) == 1 and own[name][0].values.ndim == 1:
                own[name] = [own[name][0].coded()]
        scores = None
        if "score" in own:
            for column in own["score"]:
                finite(column)
            arrays, dtype = [column.values for column in own["score"]], storage_type(score_type(own["score"]))
            one_column = len(arrays) == 1 and arrays[0].ndim == 1
            limits.SCORE_COLUMNS.check(Shape.of(own["score"]).width)
            scores = arrays[0].astype(dtype, copy=False) if one_column else as_matrix(arrays, dtype)
        return ModelColumns(columns, own, scores)

    def __len__(self) -> int:
        return len(next(iter(self.own.values()))[0])

    def survey(self, spec: InputSpec, *, count_labels: bool = False) -> Survey:
        shapes = {name: Shape.of(columns) for name, columns in self.own.items()}
        single = {name: own[0] for name, own in self.own.items() if name != "score" and shapes[name].width == 1}
        separator = spec.reading.tags
        tagged = bool(separator) or any(
            isinstance(level, tuple) for own in single.values() for level in own.levels or ()
        )
        seen: dict[str, Counter[Any]] = {}
        for name, column in single.items():
            if tagged:
                seen[name] = Counter(tag for tags in labels.tag_lists(column, separator) for tag in tags)
            else:
                # Counts only tell a stray label from the two real ones, so the usual cases are spared a pass.
                few = 2 < len(column.levels or ()) <= 1000 and "score" in shapes and shapes["score"].width == 1
                hard = 2 < len(column.levels or ()) <= 1000 and spec.meaning.positive is not None
                seen[name] = labels.level_counts(column) if count_labels or few or hard else Counter(column.levels)
        types, ends, unnormalised = frozenset[str](), (0.0, 0.0), None
        if self.scores is not None:
            scores = self.own["score"]
            types = frozenset([score_type(scores)])
            ends = min(column.ends[0] for column in scores), max(column.ends[1] for column in scores)
            if self.scores.ndim == 2 and "label" in single and not tagged and not spec.meaning.logits:
                unnormalised = distribution_fault(self.scores, scores[0])
        return Survey(shapes, seen, tagged, types, ends, unnormalised, len(self))


@dataclass(frozen=True)
class Schema:
    task: Task
    classes: tuple[Label, ...]
    """In the order of the score columns. Two or more for a binary task that is one class against the rest."""
    positive: Label | None
    coding: Coding
    survey: Survey
    scale: Scale
    orders: dict[str, list[int]] = field(default_factory=dict)
    """Multilabel: for the label and predicted columns, which one goes with each class."""
    declared: bool = True
    """False where the classes are just those that the labels happen to hold."""

    @property
    def uses_softmax(self) -> bool:
        return self.scale.logits and self.task != "multilabel" and len(self.classes) > 1

    def predictions(self, part: ModelColumns, spec: InputSpec, *, in_parts: bool = False) -> Predictions:
        """One model's output, read by this schema. `in_parts` says that these are only some of the rows."""
        scores, scale, ends = part.scores, self.scale, self.survey.ends
        if scores is not None:
            scores = scores.astype(storage_type(scale.dtype), copy=False)
            if self.uses_softmax:
                scores, scale, ends = softmax(scores), Scale(), (0, 1)
            elif scale.lower_is_positive:
                scores, ends = scale.oriented(scores), (-ends[1], -ends[0])
            if self.task == "binary" and len(self.classes) > 1:
                scores = np.ascontiguousarray(scores[:, self.classes.index(self.positive)])
        sample = _sample(part.columns)
        # Equal weights are left out, so that their rounding cannot move a quantile.
        slicing_weights = sample.weights if sample.weighted else _floats(part.columns, COUNT)
        return Predictions(
            self.task,
            scores,
            self._coded(part, "predicted", spec) if "predicted" in part.own else None,
            self.classes if self.positive is None else (self.positive,),
            scale,
            sample,
            ends,
            _costs(part.columns, spec.columns, len(part)),
            {
                way: grouping(columns[0], way, in_parts=in_parts, weights=slicing_weights)
                for (role, way), columns in part.columns.items()
                if role == "by"
            },
            self.survey.unnormalised if self.task == "multiclass" else None,
            self.coding.notes + ((message("The logits went through a softmax."),) if self.uses_softmax else ()),
            positions=next(iter(part.own.values()))[0].positions,
        )

    def rows(self, part: ModelColumns, spec: InputSpec, *, in_parts: bool = False) -> Rows:
        """The same with the labels."""
        rows = Rows(**vars(self.predictions(part, spec, in_parts=in_parts)), truth=self._coded(part, "label", spec))
        if rows.costs is None or self.task != "binary":
            return rows
        return replace(rows, sample=replace(rows.sample, error_costs=np.where(rows.truth, *rows.costs[::-1])))

    def _coded(self, part: ModelColumns, name: str, spec: InputSpec) -> Array:
        columns = part.own[name]
        if self.task != "multilabel":
            if self.task == "binary" and len(self.classes) == 1:
                return self.coding.booleans(columns[0])
            codes = self.coding.codes(columns[0])
            return codes == self.classes.index(self.positive) if self.task == "binary" else codes
        if name not in self.orders:
            return labels.tag_matrix(columns[0], spec.reading.tags, self.coding, len(self.classes))
        matrix, order = as_matrix([labels.indicator(column) for column in columns], np.dtype(bool)), self.orders[name]
        return matrix if order == sorted(order) else matrix.T[order].T


def _floats(columns: Columns, role: tuple[str, str]) -> Array | None:
    return columns[role][0].values.astype(np.float64, copy=False) if role in columns else None


def _costs(columns: Columns, spec: ColumnSpec, length: int) -> tuple[Array, Array] | None:
    """Only where a cost differs by row, or the rule asks for them so."""
    if not (COST_FP in columns or COST_FN in columns or spec.costs_by_row):
        return None
    fp, fn = (
        own if (own := _floats(columns, role)) is not None else np.full(length, getattr(spec, role[0]))
        for role in (COST_FP, COST_FN)
    )
    return fp, fn


def _sample(columns: Columns) -> Sample:
    row_weights, counts = _floats(columns, WEIGHT), _floats(columns, COUNT)
    if counts is not None:
        limits.COUNTED_ROWS.check(counts.sum())
    weights = row_weights if counts is None else counts if row_weights is None else row_weights * counts
    sample = Sample(weights, row_weights)
    if row_weights is not None and len(row_weights):
        lightest, heaviest = columns[WEIGHT][0].ends
        if not 1e-290 < heaviest < 1e290:
            raise InputError(
                message(
                    "{title} has weights too far from 1 to be summed. Rescale them: no ratio will change.",
                    title=columns[WEIGHT][0].title,
                )
            )
        # Equal weights leave the rows as good as unweighted ones, so exact methods still apply.
        sample = replace(sample, weighted=bool(lightest != heaviest), magnitude=magnitude_of(heaviest))
    if CLUSTER in columns:
        clusters = columns[CLUSTER][0]
        distinct, units = dense_codes(clusters.values)
        sample = replace(sample, units=units.astype(np.intp, copy=False), unit_count=len(distinct), clustered=True)
    return sample

"""A survey of the labels and the scores' range. It adds across parts, so that data in many parts is read as one."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.counts.scale import Scale
from cutline.data import labels
from cutline.data.column import Column
from cutline.data.numeric_columns import as_matrix, distribution_fault, finite, score_type, storage_type
from cutline.data.roles import LABEL, Columns
from cutline.data.signs import Signs, signs_of
from cutline.messages import InputError, message
from cutline.request.specs import InputSpec


@dataclass(frozen=True)
class Shape:
    """What a role's columns are, apart from their rows."""

    title: str
    width: int
    names: tuple[str | None, ...]
    keys: tuple[str, ...] | None
    source: str | None = None
    """The one column that holds them all, as lists or records."""

    @staticmethod
    def of(columns: list[Column]) -> "Shape":
        if len(columns) > 1 and any(column.values.ndim > 1 for column in columns):
            raise InputError(message("{title} and those beside it must each be one column.", title=columns[0].title))
        width = len(columns) if columns[0].values.ndim == 1 else columns[0].values.shape[1]
        keys = tuple(column.key for column in columns if column.key is not None)
        names = tuple(column.name for column in columns) if len(columns) == width else (None,) * width
        return Shape(
            columns[0].title,
            width,
            names,
            keys if len(keys) == width else None,
            columns[0].source or (columns[0].name if len(columns) < width else None),
        )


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
    signs: Signs
    top_scores: bool
    """The one score is that of each row's predicted class."""

    def __add__(self, other: "Survey") -> "Survey":
        if not (self.rows and other.rows):
            return self if self.rows else other
        return Survey(
            self.shapes,
            {role: seen + other.labels[role] for role, seen in self.labels.items()},
            self.tagged or other.tagged,
            self.score_types | other.score_types,
            (min(self.ends[0], other.ends[0]), max(self.ends[1], other.ends[1])),
            self.unnormalised or other.unnormalised,
            self.rows + other.rows,
            self.signs + other.signs,
            self.top_scores,
        )


@dataclass(frozen=True)
class ModelColumns:
    """One model's cleaned columns."""

    columns: Columns
    by_role: dict[str, list[Column]]
    """Its label, score and predicted columns, where it has any."""
    scores: Array | None
    top_scores: bool

    @staticmethod
    def of(columns: Columns, model: str = "") -> "ModelColumns":
        top = ("top_score", model) in columns
        roles = {"label": LABEL, "score": ("top_score" if top else "score", model), "predicted": ("predicted", model)}
        by_role = {name: columns[role] for name, role in roles.items() if role in columns}
        for name in by_role.keys() & {"label", "predicted"}:
            if len(by_role[name]) == 1 and by_role[name][0].values.ndim == 1:
                by_role[name] = [by_role[name][0].coded()]
        scores = None
        if "score" in by_role:
            for column in by_role["score"]:
                finite(column)
            arrays, dtype = [column.values for column in by_role["score"]], storage_type(score_type(by_role["score"]))
            one_column = len(arrays) == 1 and arrays[0].ndim == 1
            limits.SCORE_COLUMNS.check(Shape.of(by_role["score"]).width)
            scores = arrays[0].astype(dtype, copy=False) if one_column else as_matrix(arrays, dtype)
        return ModelColumns(columns, by_role, scores, top)

    def __len__(self) -> int:
        return len(next(iter(self.by_role.values()))[0])

    def survey(self, spec: InputSpec, *, count_labels: bool = False) -> Survey:
        shapes = {name: Shape.of(columns) for name, columns in self.by_role.items()}
        single = {name: group[0] for name, group in self.by_role.items() if name != "score" and shapes[name].width == 1}
        tagged = bool(spec.reading.tags and not spec.reading.flatten) or any(
            column.has_lists for column in single.values()
        )
        tagged |= spec.meaning.task == "multilabel" and "label" in single
        seen: dict[str, Counter[Any]] = {}
        if tagged:
            seen = {name: Counter(chain.from_iterable(labels.tag_lists(column))) for name, column in single.items()}
        elif single:
            counts = count_labels or self._needs_counts(single, spec)
            seen = {
                name: labels.level_counts(column) if counts else Counter(column.levels)
                for name, column in single.items()
            }
        signs = signs_of(self.by_role, self.scores, spec)
        types, ends, unnormalised = frozenset[str](), (0.0, 0.0), None
        if self.scores is not None:
            scores, meaning = self.by_role["score"], spec.meaning
            types = frozenset([score_type(scores)])
            ends = min(column.ends[0] for column in scores), max(column.ends[1] for column in scores)
            one_each = ("label" in single and not tagged) or signs.one_label_each
            could_be_shares = not meaning.logits or (ends[0] >= 0 and ends[1] <= 1)
            if self.scores.ndim == 2 and one_each and could_be_shares:
                shares = Scale(units=meaning.scale).probabilities(self.scores) if meaning.scale else self.scores
                if unnormalised := distribution_fault(shares, scores[0]):
                    signs = replace(signs, score_sums=shares.sum(axis=0, dtype=np.float64))
        return Survey(shapes, seen, tagged, types, ends, unnormalised, len(self), signs, self.top_scores)

    def _needs_counts(self, single: dict[str, Column], spec: InputSpec) -> bool:
        """Counts only tell stray labels from real ones, so the usual cases are spared a pass."""
        vocabularies = [column.levels or [] for column in single.values()]
        if max(map(len, vocabularies)) > 1000:
            return False
        two_classes = spec.meaning.positive is not None or (self.scores is not None and self.scores.ndim == 1)
        return (two_classes and max(map(len, vocabularies)) > 2) or set(vocabularies[0]) != set(vocabularies[-1])

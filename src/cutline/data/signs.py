"""What a survey notes of the rows so that a mix-up can be told. Each sign adds across batches.

A sign that needs a pass over the rows is first tried on a few, which rule it out in nearly all sound data.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, value_range
from cutline.data.column import Column
from cutline.data.labels import has_default_positive, spelling, tag_lists
from cutline.request.specs import InputSpec

_FIRST_LOOK = 512


@dataclass(frozen=True)
class Signs:
    one_label_each: bool = False
    """There are several labels, and each row has exactly one of them."""
    negatives: frozenset[str] = frozenset()
    """How several label columns spell "no": as 0, as -1, or both."""
    repeating_rows: int = 0
    """Rows whose list of tags names one twice."""
    lists_match: bool = False
    """Each row's list of labels is as long as its list of decisions."""
    rank_sums: Counter[Any] = field(default_factory=Counter)
    """For each label, how far above the middle its rows rank by the one score. Only where a positive must be named."""
    decided_ranges: dict[Any, tuple[float, float]] = field(default_factory=dict)
    """For each decision, the range of the one score; of just some rows where those show it to be the positive's."""
    score_sums: Any = 0
    """Each score column's sum, where the rows do not sum to 1."""
    pairs: Counter[Any] = field(default_factory=Counter)
    """The rows with each label and decision, where those are few and have different names."""
    scores_fall: bool = False
    """There are three or more scores with no names, and each row has them from highest to lowest."""

    def __add__(self, other: "Signs") -> "Signs":
        ranges = dict(self.decided_ranges)
        for decision, (low, high) in other.decided_ranges.items():
            before = ranges.get(decision, (low, high))
            ranges[decision] = min(low, before[0]), max(high, before[1])
        rank_sums = self.rank_sums.copy()
        rank_sums.update(other.rank_sums)
        return Signs(
            self.one_label_each and other.one_label_each,
            self.negatives | other.negatives,
            self.repeating_rows + other.repeating_rows,
            self.lists_match and other.lists_match,
            rank_sums,
            ranges,
            self.score_sums + other.score_sums,
            self.pairs + other.pairs,
            self.scores_fall and other.scores_fall,
        )


def signs_of(columns: dict[str, list[Column]], scores: Array | None, spec: InputSpec) -> Signs:
    """`columns` are one model's, by role, with a lone label or decision column as levels."""
    if "label" not in columns or not len(label := columns["label"][0]):
        return Signs()
    decided = columns.get("predicted", [])
    if label.has_lists or (decided and decided[0].has_lists):
        return _of_lists(label, decided)
    if len(columns["label"]) > 1 or label.values.ndim > 1:
        marks = frozenset(mark for column in (*columns["label"], *decided) for mark in _negatives(column))
        return Signs(one_label_each=_has_one_label_each(columns["label"]), negatives=marks)
    levels, signs = label.levels or [], Signs(pairs=_pairs(label, decided[0]) if decided else Counter())
    if scores is None:
        return signs
    if scores.ndim > 1:
        unnamed = scores.shape[1] > 2 and len(columns["score"]) == 1
        return replace(signs, scores_fall=unnamed and all((np.diff(part) <= 0).all() for part in (scores[:16], scores)))
    if spec.meaning.positive is None and len(levels) < 9 and not has_default_positive(levels):
        sums = np.bincount(label.values, centred_ranks(scores), len(levels)).tolist()
        signs = replace(signs, rank_sums=Counter(dict(zip(levels, sums, strict=True))))
    if len(decided) == 1 and decided[0].values.ndim == 1 and len(decided[0].levels or ()) < 9:
        ranges = score_ranges(decided[0], scores, _FIRST_LOOK)
        if len(ranges) < 2 or sum(low for low, _ in ranges.values()) >= 0.99:
            ranges = score_ranges(decided[0], scores, len(scores))
        signs = replace(signs, decided_ranges=ranges)
    return signs


def centred_ranks(scores: Array) -> Array:
    """Each score's rank, from -1 to 1. Two groups' means differ by twice their AUC, less 1."""
    ordered = np.sort(scores)
    return np.asarray((ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / len(scores) - 1)


def score_ranges(decisions: Column, scores: Array, rows: int) -> dict[Any, tuple[float, float]]:
    """The lowest and the highest score with each decision, among the first rows."""
    parts = (
        (level, scores[:rows][decisions.values[:rows] == code]) for code, level in enumerate(decisions.levels or ())
    )
    return {level: value_range(part) for level, part in parts if len(part)}


def _pairs(label: Column, decided: Column) -> Counter[Any]:
    true, given = label.levels or [], decided.levels or []
    if max(len(true), len(given)) > 12 or not given or set(given) <= set(true):
        return Counter()
    counts = np.bincount(label.values.astype(np.intp) * len(given) + decided.values, minlength=len(true) * len(given))
    return Counter(dict(zip(product(true, given), counts.tolist(), strict=True)))


def _of_lists(label: Column, decided: list[Column]) -> Signs:
    def by_row(column: Column, of_list: Callable[[tuple[Any, ...]], int]) -> Array:
        return np.array([of_list(tags) for tags in tag_lists(column)], np.intp)[column.values]

    lists = [column for column in (label, *decided) if column.levels is not None]
    lengths = [by_row(column, len) for column in lists]
    repeating = np.any([by_row(column, lambda tags: len(set(tags)) < len(tags)) for column in lists], axis=0)
    return Signs(
        one_label_each=label.has_lists and bool((lengths[0] == 1).all()),
        repeating_rows=int(repeating.sum()),
        lists_match=len(lengths) == 2 and np.array_equal(lengths[0], lengths[1]),
    )


def _negatives(column: Column) -> set[str]:
    if column.levels is not None:
        return {spelling(level) for level in column.levels} & {"0", "-1"}
    if column.ends[0] >= 0:
        return {"0"} if column.ends[0] == 0 else set()
    return {str(mark) for mark in (0, -1) if (column.values == mark).any()}


def _has_one_label_each(columns: list[Column]) -> bool:
    def holds_in(rows: int) -> bool:
        def ones(column: Column) -> Array:
            if column.levels is None:
                return np.asarray(column.values[:rows] == 1)
            return np.array([spelling(level) == "1" for level in column.levels])[column.values[:rows]]

        return bool((np.column_stack([ones(column) for column in columns]).sum(axis=1) == 1).all())

    return all(column.unknown is None for column in columns) and holds_in(16) and holds_in(len(columns[0]))

"""A table's first rows, with each column sorted into the parts that it could play."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.data.column import Column
from cutline.data.containers import squeezed, to_nested_column
from cutline.data.frames import first_rows
from cutline.data.labels import spelling
from cutline.data.mixups import are_top_scores
from cutline.data.records import field_names, field_of, holds_records, record_columns
from cutline.data.signs import centred_ranks, score_ranges
from cutline.messages import InputError

_ROWS = 2000
_DECISION_WORDS = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "guess", "hat", "decision"}
_CHINESE_WORDS = {
    "label": "标签|真实|实际|是否|类别",
    "pred": "预测|判定",
    "prob": "概率|置信度",
    "score": "分数|得分|评分",
    "id": "编号|序号",
    "weight": "权重",
    "amount": "金额",
    "age": "年龄",
}


def words_of(name: str) -> set[str]:
    """The words in a name such as `y_true` or `PredictedLabel`, in lower case, and the English for Chinese ones."""
    words = {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_a-zA-Z]+", name)}
    return words | {english for english, own in _CHINESE_WORDS.items() if re.search(own, name)}


def names_decisions(name: str) -> bool:
    return bool(words_of(name) & _DECISION_WORDS)


@dataclass
class Glance:
    values: dict[str, Any]
    """The first rows, as they could be given to the loader."""
    classes: dict[str, Column] = field(default_factory=dict)
    """The columns with few values, or with lists of such."""
    numbers: dict[str, Array] = field(default_factory=dict)
    matrices: list[str] = field(default_factory=list)
    """The columns that hold several scores in each row."""

    @staticmethod
    def at(data: Any, *, numbered: bool = False) -> "Glance":
        """`numbered` names the columns 1, 2 and so on, as they would be without a header."""
        values = first_rows(data, _ROWS)
        glance = Glance({str(place): each for place, each in enumerate(values.values(), 1)} if numbered else values)
        for name, column in glance.values.items():
            with suppress(InputError):
                glance._add(name, column)
        return glance

    def _add(self, name: str, values: Any) -> None:
        if holds_records(values):
            try:
                record_columns(values, name, "score", name)
                self.matrices.append(name)
            except InputError:
                for part in field_names(values, name):
                    self._add(f"{name}.{part}", field_of(values, [part], name))
            return
        column = squeezed(to_nested_column(values, name))
        if column.values.ndim > 1 or column.has_lists:
            cells = [column.values] if column.levels is None else [np.asarray(level) for level in column.levels[:20]]
            if any(cell.dtype.kind == "f" and (cell % 1 > 0).any() for cell in cells):
                self.matrices.append(name)
            else:
                self.classes[name] = column
            return
        if column.values.dtype.kind == "M":
            return
        numbers = np.nan_to_num(column.values.astype(np.float64)) if column.levels is None else None
        coded = (
            column if numbers is None or column.values.dtype.kind != "f" else replace(column, values=numbers)
        ).coded()
        levels = [level for level in coded.levels or () if level is not None]
        if numbers is not None and (len(levels) > 2 or (numbers % 1).any()):
            self.numbers[name] = numbers
        if not any(isinstance(level, float) for level in levels) and (
            len(levels) <= max(12, 0.7 * len(column)) or ";" in str(levels)
        ):
            self.classes[name] = coded

    def levels(self, name: str) -> list[Any]:
        """The values of a column of classes."""
        return [level for level in self.classes[name].levels or () if level is not None]

    def commonest(self, name: str) -> Array:
        """Which rows have a column's commonest value."""
        codes = self.classes[name].values
        return np.asarray(codes == np.bincount(codes).argmax())

    def separation(self, label: str, scores: Array) -> float:
        """How well scores tell a column's commonest value from the rest, either way round: from 0 to 1."""
        commonest, ranks = self.commonest(label), centred_ranks(scores)
        return 0.0 if commonest.all() else abs(float(ranks[commonest].mean() - ranks[~commonest].mean()))

    def decisions_for(self, label: str, score: str) -> str | None:
        """The column of predicted classes, if there is one that `score` is the probability of."""
        scores = self.numbers[score]
        whole = 100 if scores.max() > 50 else 1
        for name, column in self.classes.items():
            if name == label or column.values.ndim > 1 or len(column.levels or ()) != 2:
                continue
            if name == score.removesuffix(".score") + ".label" and scores.min() >= whole / 2:
                return name
            alike = set(map(spelling, self.levels(name))) <= set(map(spelling, self.levels(label)))
            named = names_decisions(name) or words_of(name) & {"label", "class"}
            if (named or alike) and are_top_scores(score_ranges(column, scores, len(scores)), whole):
                of_one_class = np.where(column.values == 1, scores, whole - scores)
                if (
                    names_decisions(name)
                    or self.separation(label, of_one_class) > self.separation(label, scores) + 0.05
                ):
                    return name
        return None

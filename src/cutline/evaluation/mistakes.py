"""The wrong decisions of any task, worst first. The worst of two parts of the data add to the worst of both."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, weighted_sum
from cutline.counts.rows import Label, Rows, Task
from cutline.evaluation.records import Finding
from cutline.evaluation.settings import Settings
from cutline.rules.untuned import TopScore

Columns = dict[str, Array]
CREDIT = "credit"
"""How far a row's scores favour its true class. It orders the mistakes of equal cost, and is never shown."""


@dataclass(frozen=True, eq=False)
class Worst:
    """Totals over some rows, and those of their mistakes that could be among the `most` worst."""

    columns: Columns
    """`label`, `predicted` and `class` hold places among the classes, or else booleans."""
    most: int | None
    rows: int
    count: int
    listable: int
    """How many lines all the mistakes would take. A row with a count is one line."""
    cost: float
    tied: int
    """The mistakes whose true class shares the top score with the decided one."""

    def __add__(self, other: "Worst") -> "Worst":
        return Worst.of_all([self, other])

    @staticmethod
    def of_all(parts: list["Worst"]) -> "Worst":
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        totals = (sum(getattr(part, name) for part in parts) for name in ("rows", "count", "listable", "cost", "tied"))
        return Worst(columns, parts[0].most, *totals).trimmed()

    def trimmed(self) -> "Worst":
        """The same, in order and cut to length if it is too long."""
        return self if self.most is None or len(self.columns["row"]) <= self.most else self.ordered()

    def ordered(self) -> "Worst":
        """The worst `most`, worst first. Equal mistakes stay in the order of the data."""
        columns = self.columns
        keys = [-columns["cost"]] if "cost" in columns else []
        keys += [columns[name] for name in (CREDIT, "row", "element", "class") if name in columns]
        if self.most is not None and len(keys[0]) > 2 * self.most:
            near = (keys[0] <= np.partition(keys[0], self.most - 1)[self.most - 1]).nonzero()[0]
            order = near[_order([key[near] for key in keys])]
        else:
            order = _order(keys)
        return replace(self, columns={name: values[order[: self.most]] for name, values in columns.items()})


def _order(keys: list[Array]) -> Array:
    """The order by the first key and then the later ones. Without ties, one quick sort does."""
    order = keys[0].argsort()
    first = keys[0][order]
    return np.lexsort(keys[::-1]) if (first[1:] == first[:-1]).any() else order


def worst_of(settings: Settings, most: int | None, carried: Collection[str], rows: Rows) -> Worst:
    """The mistakes among some rows, which must know their positions. `carried` may name their "count" and "weight"."""
    assert settings.rule is not None
    assert rows.positions is not None
    tied = 0
    if rows.task == "multiclass":
        places, columns, tied = _among_classes(rows, settings)
    else:
        places, columns = _yes_or_no(rows, settings)
    sample = rows.sample.take(places)
    copies = np.ones(len(places)) if (counts := sample.row_counts()) is None else counts
    where = {"row": rows.positions[places]} | ({} if rows.elements is None else {"element": rows.elements[places]})
    if "count" in carried:
        columns["count"] = copies.round().astype(np.int64)
    if "weight" in carried:
        columns["weight"] = sample.mass(len(places)) / copies
    count = round(copies.sum())
    cost = float(weighted_sum(columns["cost"], sample.weights)) if "cost" in columns else 0.0
    return Worst(where | columns, most, rows.count, count, len(places), cost, tied).trimmed()


def _yes_or_no(rows: Rows, settings: Settings) -> tuple[Array, Columns]:
    """The wrong rows of a binary task, or the wrong cells of a multilabel one."""
    assert settings.rule is not None
    wrong = settings.rule.decide(rows) != rows.truth
    cells = (wrong if rows.known is None else wrong & rows.known).nonzero()
    truth = rows.truth[cells]
    columns = ({"class": cells[1]} if len(cells) > 1 else {}) | {"label": truth, "predicted": ~truth}
    if rows.scores is not None:
        scores = rows.scores[cells]
        columns["score"] = rows.scale.oriented(scores)
        if settings.probabilities and not rows.scale.logits:
            probabilities = rows.scale.probabilities(scores)
            columns[CREDIT] = np.where(truth, probabilities, 1 - probabilities)
        else:
            middles = _middles(rows, settings)
            margins = scores - (middles[cells[1]] if len(cells) > 1 else middles[0])
            columns[CREDIT] = np.where(truth, margins, -margins)
    if rows.sample.error_costs is not None:
        columns["cost"] = rows.sample.error_costs[cells[0]]
    elif settings.costs is not None:
        columns["cost"] = np.where(truth, *settings.costs[::-1])
    return cells[0], columns


def _middles(rows: Rows, settings: Settings) -> Array:
    """For each column, the score that favours neither class: even odds, else its threshold, else the scores' middle."""
    if rows.scale.logits:
        return np.zeros(len(rows.classes))
    if settings.score_thresholds:
        return np.array([rows.scale.cut(threshold) for threshold in settings.score_thresholds], np.float64)
    low, high = rows.ends or (0, 0)
    return np.full(len(rows.classes), low / 2 + high / 2)


def _among_classes(rows: Rows, settings: Settings) -> tuple[Array, Columns, int]:
    """The wrong rows of a multiclass task, and in how many of them the true class ties for the top score."""
    assert settings.rule is not None
    predicted, scores, tied = settings.rule.decide(rows), rows.scores, 0
    places = (predicted != rows.truth).nonzero()[0]
    truth, predicted = rows.truth[places].astype(np.intp), predicted[places].astype(np.intp)
    columns = {"label": truth, "predicted": predicted}
    if scores is not None:
        columns |= {"score": rows.scale.oriented(scores[places, truth]), CREDIT: scores[places, truth]}
        columns["predicted_score"] = rows.scale.oriented(scores[places, predicted])
        if settings.rule == TopScore():
            tied = rows.subset(places[columns["score"] == columns["predicted_score"]]).count
    elif rows.top_scores is not None:
        columns |= {"score": rows.top_scores[places], CREDIT: -rows.top_scores[places]}
    if settings.cost_matrix is not None:
        columns["cost"] = settings.cost_matrix[truth, predicted]
    return places, columns, tied


@dataclass(frozen=True, eq=False)
class MistakesRecord:
    """The worst mistakes as a table, with the totals of all."""

    task: Task
    positive: Label | None
    settings: Settings
    worst: Worst
    rule: str
    """How the rows were decided, in a sentence."""
    table: Any
    """A Polars frame: where each mistake is, its classes by name, its scores and cost, and the `shown` columns."""
    shown: tuple[str, ...]
    top: int | None
    """How many were asked for."""
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]

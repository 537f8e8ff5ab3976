"""The decision rules that go to production. Each decides on arrays, and says the same in SQL."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Label, Rows
from cutline.counts.scale import Scale
from cutline.decisions.goal import Requirement, natural_objective
from cutline.decisions.tree import Node
from cutline.metrics.catalogue import lookup
from cutline.metrics.record import Metric

Cost = float | str
"""A number, or the name of the column that holds it."""


def flags(scores: Array, scale: Scale, threshold: float | None) -> Array:
    flagged: Array = scores >= scale.cut(threshold)
    return flagged


def expected_loss(probabilities: Array, cost_fp: Any, cost_fn: Any) -> Array:
    """What flagging a row is expected to save."""
    saving: Array = probabilities * cost_fn - (1 - probabilities) * cost_fp
    return saving


@dataclass(frozen=True)
class Threshold:
    threshold: float | None

    def decide(self, rows: Rows) -> Array:
        assert rows.scores is not None
        return flags(rows.scores, rows.scale, self.threshold)

    def sql(self, policy: "Policy") -> str:
        return _compared(_positive_score(policy), policy.scale.operator, self.threshold)


@dataclass(frozen=True)
class ExpectedLoss:
    threshold: float | None

    def decide(self, rows: Rows) -> Array:
        assert rows.scores is not None
        assert rows.costs is not None
        return flags(expected_loss(rows.scale.probabilities(rows.scores), *rows.costs), Scale(), self.threshold)

    def sql(self, policy: "Policy") -> str:
        assert policy.costs is not None
        score = _positive_score(policy)
        p = f"(1.0 / (1.0 + EXP(-{score})))" if policy.scale.logits and len(policy.columns) == 1 else score
        cost_fp, cost_fn = (_name(cost) if isinstance(cost, str) else repr(cost) for cost in policy.costs)
        return _compared(f"{p} * {cost_fn} - (1 - {p}) * {cost_fp}", ">=", self.threshold)


@dataclass(frozen=True)
class PerLabel:
    thresholds: tuple[float | None, ...]

    def decide(self, rows: Rows) -> Array:
        assert rows.scores is not None
        decided = np.empty(rows.scores.shape, bool, order="F")
        for index, threshold in enumerate(self.thresholds):
            decided[:, index] = flags(rows.scores[:, index], rows.scale, threshold)
        return decided

    def sql(self, policy: "Policy") -> str:
        labels = zip(policy.columns, self.thresholds, policy.output_columns, strict=True)
        return ",\n".join(
            f"{_compared(_name(column), policy.scale.operator, threshold)} AS {_name(output)}"
            for column, threshold, output in labels
        )


@dataclass(frozen=True, eq=False)
class LeastCost:
    matrix: Array
    """True classes down and decisions across, both in the policy's order of classes. The first of equals wins."""

    def decide(self, rows: Rows) -> Array:
        assert rows.scores is not None
        expected = np.zeros(rows.scores.shape, order="F")
        # Term by term, as SQL adds them, so that both break a near tie the same way.
        for truth, decision in zip(*self.matrix.nonzero(), strict=True):
            expected[:, decision] += rows.scores[:, truth] * self.matrix[truth, decision]
        decided: Array = expected.argmin(axis=1)
        return decided

    def sql(self, policy: "Policy") -> str:
        chances = list(_chances(policy).values())
        expected = [
            " + ".join(f"{chance} * {cost!r}" for chance, cost in zip(chances, costs, strict=True) if cost) or "0"
            for costs in self.matrix.T.tolist()
        ]
        return _first_best(expected, "<=", [_literal(name) for name in policy.classes])


@dataclass(frozen=True)
class TopDown:
    tree: Node
    thresholds: dict[str, float | None]

    def decide(self, rows: Rows) -> Array:
        assert rows.scores is not None
        return self.tree.decide(rows.scores, rows.classes, self.thresholds)

    def sql(self, policy: "Policy") -> str:
        chances, names = _chances(policy), {str(name): name for name in policy.classes}

        def choose(node: Node) -> str:
            if len(node.children) < 2:
                return choose(node.children[0]) if node.children else _literal(names[node.name])
            masses = [f"({' + '.join(chances[leaf] for leaf in child.leaves)})" for child in node.children]
            outcomes = [choose(child) for child in node.children]
            for index, child in enumerate(node.children):
                if child.name in self.thresholds:
                    share = f"COALESCE(1.0 * {masses[index]} / NULLIF({' + '.join(masses)}, 0), 0.5)"
                    taken = _compared(share, ">=", self.thresholds[child.name])
                    return f"CASE WHEN {taken} THEN {outcomes[index]} ELSE {outcomes[1 - index]} END"
            return _first_best(masses, ">=", outcomes)

        return choose(self.tree)


Rule = Threshold | ExpectedLoss | PerLabel | LeastCost | TopDown


@dataclass(frozen=True)
class Policy:
    rule: Rule
    columns: tuple[str, ...]
    """The score columns, one for each of `classes`."""
    classes: tuple[Label, ...]
    scale: Scale
    goal: str
    positive: Label | None = None
    """The class that a binary rule flags."""
    requirements: tuple[Requirement, ...] = ()
    costs: tuple[Cost, Cost] | None = None
    expected: dict[str, Any] = field(default_factory=dict)
    checking: dict[str, Any] = field(default_factory=dict)
    """How the labelled data was read, which `check` repeats unless told otherwise."""

    @property
    def objective(self) -> tuple[Metric, bool] | None:
        """The goal's metric and whether it is maximised; None where the goal's text names none."""
        sense, _, name = self.goal.partition(" ")
        metric = lookup(name)
        if sense not in ("maximize", "minimize") or metric is None or metric.needs != "decisions" or metric.average:
            return None
        return metric, sense == "maximize"

    @property
    def goal_decides(self) -> bool:
        """Whether a missed goal breaks the policy. One that is only what the bounds trade against does not."""
        return not self.requirements or self.objective != natural_objective(self.requirements)

    @property
    def deciding_metrics(self) -> list[Metric]:
        """The metrics that a check's status rests on."""
        goal = [self.objective[0]] if self.objective and self.goal_decides else []
        return [*(bound.metric for bound in self.requirements), *goal]

    @property
    def output_columns(self) -> list[str]:
        return [f"decision_{name}" for name in self.classes] if isinstance(self.rule, PerLabel) else ["decision"]

    def sql(self) -> str:
        """The rule as a standard SQL expression, with every name quoted."""
        return self.rule.sql(self)


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _literal(value: Label) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).upper()


def _compared(expression: str, operator: str, threshold: float | None) -> str:
    return "1 = 0" if threshold is None else f"{expression} {operator} {threshold!r}"


def _chances(policy: Policy) -> dict[str, str]:
    """Terms in proportion to each class's probability."""
    form = "EXP({})" if policy.scale.logits else "{}"
    return {str(name): form.format(_name(column)) for name, column in zip(policy.classes, policy.columns, strict=True)}


def _positive_score(policy: Policy) -> str:
    if len(policy.columns) == 1:
        return _name(policy.columns[0])
    chances = _chances(policy)
    own = chances[str(policy.positive)]
    return f"({own} / ({' + '.join(chances.values())}))" if policy.scale.logits else own


def _first_best(values: list[str], operator: str, outcomes: list[str]) -> str:
    cases = [
        f"WHEN {' AND '.join(f'{value} {operator} {later}' for later in values[index + 1 :])} THEN {outcomes[index]}"
        for index, value in enumerate(values[:-1])
    ]
    return "CASE " + "\n     ".join([*cases, f"ELSE {outcomes[-1]} END"])

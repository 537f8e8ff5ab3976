"""Decide a hierarchy of classes split by split, from the top down."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from cutline.counts.arrays import Array
from cutline.counts.rows import Predictions, Rows
from cutline.counts.scale import Scale
from cutline.messages import message
from cutline.rules.rule import PolicyRule, RulePart, ScoreInputs
from cutline.rules.tree import Node
from cutline.rules.tree_reading import check_branches, check_leaves, tree_of

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term


@dataclass(frozen=True)
class TopDown(PolicyRule):
    hierarchy: Node
    thresholds: dict[str, float | None]
    """By the name of one branch of a two-way split. A split with none takes its likeliest branch."""

    name, task, needs_probabilities, part_nouns = "top-down", "multiclass", True, ("branch", "branches")
    stored_fields: ClassVar[dict[str, Any]] = {
        "operator": Literal[">="],
        "hierarchy": dict[str, Any],
        "thresholds": dict[str, int | float | None],
    }

    def decide(self, rows: Predictions) -> Array:
        return self.hierarchy.decide(rows.required_scores, rows.classes, self.thresholds)

    def describe(self, inputs: ScoreInputs) -> str:
        return message("Decide from the top down: take a split's first branch when its probability >= the threshold")

    def remark(self, scale: Scale) -> str:
        return message("Classes are decided from the top down.")

    @property
    def threshold(self) -> dict[str, float | None]:
        return dict(self.thresholds)

    @property
    def tree(self) -> Node:
        return self.hierarchy

    def parts(self, rows: Rows) -> dict[str, RulePart]:
        return {
            branch.name: RulePart(node.title, node.rows_under(rows, branch), self.thresholds[branch.name], branch.name)
            for node in self.hierarchy.splits()
            for branch in node.children
            if branch.name in self.thresholds
        }

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        names = [str(name) for name in scores.inputs.classes]
        probabilities = {name: scores.probability(index) for index, name in enumerate(names)}
        labels = dict(zip(names, terms.labels(scores.inputs.classes), strict=True))

        def choose(node: Node) -> "Term":
            if len(node.children) < 2:
                return choose(node.children[0]) if node.children else labels[node.name]
            masses = [terms.total([probabilities[leaf] for leaf in child.leaves]) for child in node.children]
            whole = terms.total(masses)
            # Shares and not masses are compared, as in `decide`: the division can round two masses to a tie.
            shares = [terms.share(mass, whole, 1 / len(masses)) for mass in masses]
            outcomes = [choose(child) for child in node.children]
            for index, child in enumerate(node.children):
                if child.name in self.thresholds:
                    taken = terms.at_least(shares[index], self.thresholds[child.name])
                    return terms.either(taken, outcomes[index], outcomes[1 - index])
            return terms.first_best(shares, ">=", outcomes)

        return [choose(self.hierarchy)]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        return {"operator": ">=", "hierarchy": self.hierarchy.spec(), "thresholds": dict(self.thresholds)}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        tree = tree_of(stored.hierarchy)
        check_leaves(tree, inputs.classes)
        check_branches(tree, stored.thresholds)
        return cls(tree, stored.thresholds)

"""Nested classes, and decisions taken from the top down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.lazy import lazy
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.messages import message


@dataclass(frozen=True)
class Node:
    name: str
    children: tuple["Node", ...] = ()

    @lazy
    def leaves(self) -> list[str]:
        return [leaf for child in self.children for leaf in child.leaves] if self.children else [self.name]

    @property
    def title(self) -> str:
        names = [child.name for child in self.children]
        if len(names) <= 4:
            return " vs ".join(names)
        return message("within {group}", group=self.name) if self.name else message("within the top level")

    def walk(self) -> list["Node"]:
        """This node and all below it, parents first."""
        return [self, *(node for child in self.children for node in child.walk())]

    def splits(self) -> list["Node"]:
        return [node for node in self.walk() if len(node.children) > 1]

    @lazy
    def branch_pairs(self) -> list[tuple[str, str]]:
        """The names of the two branches of each two-way split."""
        return [(node.children[0].name, node.children[1].name) for node in self.splits() if len(node.children) == 2]

    def rows_under(self, rows: Rows, positive: "Node | None" = None) -> Rows:
        """The rows that truly belong under this node, as a task over its children.

        A two-way split is binary, with `positive` or else its first branch as the positive class.
        """
        branch = self.branch_of(rows.classes)
        under = branch[rows.truth] >= 0
        if rows.scores is None and rows.predicted is not None:
            # A row that was sent elsewhere higher up never reached this split.
            under &= branch[rows.predicted] >= 0
        kept = replace(rows, groupings={}).subset(under.nonzero()[0])
        scores = (
            None if kept.scores is None else np.asfortranarray(self.branch_probabilities(kept.scores, kept.classes))
        )
        predicted = branch[kept.predicted] if scores is None else None
        names, scale = tuple(child.name for child in self.children), Scale(hard=scores is None)
        split = Rows(
            "multiclass",
            scores,
            predicted,
            names,
            scale,
            kept.sample,
            (0, 1),
            truth=branch[kept.truth],
            dropped=rows.dropped,
            days=kept.days,
        )
        return split.column(self.children.index(positive) if positive else 0) if len(names) == 2 else split

    def spec(self) -> Any:
        if self.name and not any(child.children for child in self.children):
            return [child.name for child in self.children]
        return {child.name: child.spec() for child in self.children}

    def branch_of(self, classes: Sequence[object]) -> Array:
        """For each class, which child it lies under, or -1."""
        under = {leaf: index for index, child in enumerate(self.children) for leaf in child.leaves}
        return np.array([under.get(str(name), -1) for name in classes])

    def paths(self, classes: Sequence[object]) -> Array:
        """For each class, the numbers of its nodes from the top down, padded with -1."""
        found: dict[str, list[int]] = {}

        def descend(node: Node, path: list[int]) -> None:
            found[node.name] = path
            for child in node.children:
                descend(child, [*path, len(found)])

        descend(self, [])
        depth = max(map(len, found.values()))
        return np.array([(found[str(name)] + [-1] * depth)[:depth] for name in classes])

    def branch_probabilities(self, probabilities: Array, classes: Sequence[object]) -> Array:
        """Each child's probability given this node, from the classes' own. Even odds where the node has none."""
        column = {str(name): index for index, name in enumerate(classes)}
        # Added in the tree's order, so that neither the columns' order nor a SQL engine changes a digit.
        masses = [
            sum(probabilities[:, column[leaf]].astype(np.float64) for leaf in child.leaves) for child in self.children
        ]
        total = np.asarray(sum(masses))[:, None]
        even = np.full((len(probabilities), len(masses)), 1 / len(masses))
        return np.asarray(np.divide(np.column_stack(masses), total, out=even, where=total > 0))

    def leaf_probabilities(self, given_parent: Mapping[str, Array], reach: Any = 1.0) -> dict[str, Array]:
        if not self.children:
            return {self.name: reach}
        below = (child.leaf_probabilities(given_parent, reach * given_parent[child.name]) for child in self.children)
        return {leaf: values for part in below for leaf, values in part.items()}

    def decide(self, probabilities: Array, classes: Sequence[object], thresholds: Mapping[str, float | None]) -> Array:
        """From each class's probability."""
        given_parent = {
            child.name: shares
            for node in self.walk()
            if node.children
            for child, shares in zip(node.children, node.branch_probabilities(probabilities, classes).T, strict=True)
        }
        return self.descend(given_parent, classes, thresholds)

    def descend(
        self, given_parent: Mapping[str, Array], classes: Sequence[object], thresholds: Mapping[str, float | None]
    ) -> Array:
        """Each row's place in `classes`.

        At a two-way split, a child with a threshold is taken when its probability given the split reaches it.
        Elsewhere the likeliest child is taken, and the first of equals.
        """
        places = {str(name): place for place, name in enumerate(classes)}
        decided = np.empty(len(given_parent[self.children[0].name]), np.intp)

        def send(node: Node, rows: Array) -> None:
            if not node.children:
                decided[rows] = places[node.name]
                return
            shares = [given_parent[child.name][rows] for child in node.children]
            branch = np.argmax(shares, axis=0)
            for index, child in enumerate(node.children):
                if child.name in thresholds:
                    threshold = thresholds[child.name]
                    branch = np.where(shares[index] >= (np.inf if threshold is None else threshold), index, 1 - index)
            for index, child in enumerate(node.children):
                send(child, rows[branch == index])

        send(self, np.arange(len(decided)))
        return decided

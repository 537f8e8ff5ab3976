"""A hierarchy of classes as users hold it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from cutline.api.tally import frame_of
from cutline.counts.arrays import Array
from cutline.data.branches import branch_probabilities
from cutline.files.lazy_polars import pl
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec
from cutline.request.thresholds import Thresholds
from cutline.request.values import hierarchy_of


class Hierarchy:
    """Nested classes, from `{"AB": ["A", "B"], "C": []}` or the path of a JSON file that holds that.

    Examples
    --------
    >>> list(cl.Hierarchy({"pets": ["cat", "dog"], "wolf": []}).leaves)
    ['cat', 'dog', 'wolf']
    """

    def __init__(self, tree: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        self.tree = hierarchy_of("hierarchy", tree)

    @property
    def leaves(self) -> list[str]:
        """The classes at the ends of the branches."""
        return list(self.tree.leaves)

    def _leaf_probabilities(self, branches: Any) -> dict[str, Array]:
        return self.tree.leaf_probabilities(branch_probabilities(self.tree, branches))

    def probabilities(self, branches: Any) -> "pl.DataFrame":
        """A column for each leaf, from each branch's probability given its parent.

        One branch of each split may be left out, and takes what remains.
        """
        return frame_of(self._leaf_probabilities(branches))

    def decide(self, branches: Any, *, threshold: float | Mapping[str, float] | None = None) -> Array:
        """Each row's leaf, from the top down.

        At a two-way split, a branch is taken when its probability >= its threshold: `{"AB": 0.7}`. One number applies
        to each first branch. A split with no threshold takes its likeliest branch.
        """
        thresholds = build(AnalysisSpec, {"threshold": threshold}).threshold or Thresholds()
        given = branch_probabilities(self.tree, branches)
        decided = self.tree.descend(given, self.leaves, thresholds.for_branches(self.tree))
        return np.array(self.leaves)[decided]

    def __repr__(self) -> str:
        return f"cutline.Hierarchy({self.tree.spec()!r})"

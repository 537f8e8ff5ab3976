"""A policy and a hierarchy as users hold them."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cutline.api.counts import frame_of
from cutline.api.keywords import takes
from cutline.counts.arrays import Array
from cutline.decisions import policy as rules
from cutline.errors import InputError
from cutline.inputs.branches import branch_probabilities
from cutline.inputs.deciding import meaning, new_rows, score_request, unlabelled_rows
from cutline.inputs.documents import tree_of
from cutline.inputs.files import Batch, replacing, write_with_columns
from cutline.inputs.gathering import is_files
from cutline.inputs.options import Reading
from cutline.inputs.policy_file import policy_document, policy_from, read_policy
from cutline.inputs.settings import split_thresholds
from cutline.inputs.settings import thresholds as parse_thresholds
from cutline.present.outline import About
from cutline.present.policy_text import policy_text

if TYPE_CHECKING:
    import polars as pl


class Policy:
    """A decision rule for production, with its goal and expected figures."""

    def __init__(self, record: rules.Policy) -> None:
        self.record = record

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Policy":
        return Policy(read_policy(path))

    @staticmethod
    def from_dict(document: Mapping[str, Any]) -> "Policy":
        return Policy(policy_from(dict(document), "the policy"))

    def to_dict(self) -> dict[str, Any]:
        return policy_document(self.record)

    def save(self, path: str | os.PathLike[str]) -> None:
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False, default=str)
        with replacing(path) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")

    @property
    def threshold(self) -> Any:
        """A number, or None for "never". For a threshold per label or split, a dict."""
        document = self.to_dict()
        return document.get("thresholds", document.get("threshold"))

    def decide(self, scores: Any, *, cost_fp: Any = None, cost_fn: Any = None) -> Array:
        """Booleans for a binary policy, a matrix of them for a multilabel one, and else each row's class.

        `scores` are values, or a frame with the policy's columns. An expected-loss policy also needs each row's costs.
        """
        own = self.record
        decided = own.rule.decide(new_rows(own, scores, {"cost_fp": cost_fp, "cost_fn": cost_fn}))
        return decided if decided.dtype == bool else np.array(own.classes)[decided]

    def sql(self) -> str:
        """The rule as a SQL expression, with its names quoted."""
        return self.record.sql()

    @takes(Reading)
    def apply(
        self, data: Any, output: str | os.PathLike[str] | None = None, *, score: Any = None, **options: Unpack[Reading]
    ) -> int:
        """Copies files to `output`, chunk by chunk, with the decisions added. Returns the number of rows."""
        import polars as pl

        own, known = self.record, meaning(self.record)
        request = score_request(own, score, data, known)
        if not is_files(data):
            raise InputError("apply() reads files. For data in memory, use decide().")
        table = request.open(data, options)
        resolved = request.resolve(table.columns)

        def decide(batch: Batch) -> dict[str, pl.Series]:
            decided = own.rule.decide(unlabelled_rows(own, resolved.from_batch(batch), known))
            if decided.dtype != bool:
                return {own.output_columns[0]: pl.Series(own.classes, strict=False).gather(decided)}
            columns = decided.reshape(len(decided), len(own.output_columns)).T.astype(np.int8)
            return {name: pl.Series(column) for name, column in zip(own.output_columns, columns, strict=True)}

        return write_with_columns(table, resolved.names, decide, output)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        own = self.record
        score = own.columns[own.classes.index(own.positive)] if own.positive is not None else "score"
        return f"<cutline.Policy: {policy_text(own, About(score))}>"


class Hierarchy:
    """Nested classes, from `{"AB": ["A", "B"], "C": []}` or the path of a JSON file that holds that."""

    def __init__(self, tree: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        self.tree = tree_of(tree)

    @property
    def leaves(self) -> list[str]:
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
        given = branch_probabilities(self.tree, branches)
        decided = self.tree.descend(given, self.leaves, split_thresholds(self.tree, *parse_thresholds(threshold)))
        return np.array(self.leaves)[decided]

    def __repr__(self) -> str:
        return f"cutline.Hierarchy({self.tree.spec()!r})"

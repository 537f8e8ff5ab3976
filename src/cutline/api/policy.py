"""A policy as users hold it."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cutline import limits
from cutline.api.calls import public
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.arrays import Array
from cutline.data.flattening import nested_again
from cutline.data.for_policy import columns_in_memory, predictions_for, scoring_spec
from cutline.data.frames import is_files
from cutline.data.gathering import WantedColumns
from cutline.data.opening import opened
from cutline.files import Batch, replacing, write_with_columns
from cutline.files.lazy_polars import pl
from cutline.messages import PYTHON, InputError, message, worded
from cutline.request.options import (
    CostFn,
    CostFp,
    Encoding,
    Flatten,
    GroupColumn,
    NoHeader,
    Predicted,
    PredictedRenames,
    Renames,
    ScaleName,
    Scores,
    Sheet,
    TaskName,
    TopScores,
)
from cutline.request.parsing import refuse
from cutline.request.specs import InputSpec
from cutline.rules.probabilities import PROBABILITY_RULES, probability_columns

if TYPE_CHECKING:
    from cutline.api.applied import Applied


class Policy:
    """A decision rule for production, with its goal and expected figures.

    Examples
    --------
    >>> policy = cl.choose([0, 0, 1, 1], [0.1, 0.4, 0.6, 0.9], maximize="f1").policy
    >>> policy.decide([0.2, 0.7]).tolist()
    [False, True]
    """

    def __init__(self, record: PolicyRecord) -> None:
        self.record = record

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Policy":
        """Reads a policy file."""
        from cutline.formats.policy_file import read_policy

        return Policy(read_policy(path))

    @staticmethod
    def from_dict(document: Mapping[str, Any]) -> "Policy":
        """The policy that `to_dict` described. An unknown key is an error."""
        from cutline.formats.policy_file import policy_from

        return Policy(policy_from(dict(document), message("the policy")))

    def to_dict(self) -> dict[str, Any]:
        """The document that `save` writes."""
        from cutline.formats.policy_file import policy_document

        return policy_document(self.record)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the policy as a JSON file."""
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False, default=str)
        content = (text + "\n").encode("utf-8", "backslashreplace")
        limits.JSON_BYTES.check(len(content), message("A policy this large could not be loaded, so it was not saved."))
        with replacing(path) as temporary:
            temporary.write_bytes(content)

    @property
    def threshold(self) -> Any:
        """A number, or None for "never". For a threshold per label, split or group, a dict."""
        return self.record.rule.threshold

    @property
    def review_threshold(self) -> Any:
        """The second threshold, where there is a review band. For a band per group, a dict."""
        return self.record.rule.review_threshold

    def decide(
        self,
        scores: Any,
        *,
        group: GroupColumn = None,
        predicted: Predicted = None,
        cost_fp: CostFp = None,
        cost_fn: CostFn = None,
    ) -> Array:
        """Booleans for a binary policy, a matrix of them for a multilabel one, and else each row's class.

        A review band gives "flag", "review" or "clear", and an undecided row is None.
        A policy for flattened sequences or masks gives its decisions in their shape.

        Parameters
        ----------
        scores : values, or a frame with the policy's columns
        group : column, optional
            Each row's group, for a policy with a threshold for each.
        predicted : column, optional
            Each row's predicted class, where the scores are that class's.
        cost_fp, cost_fn : float or column, optional
            For an expected-loss policy: each row's costs, where they are not in the frame or not the policy's own.

        Examples
        --------
        >>> cl.choose([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).policy.decide([0.3, 0.7]).tolist()
        [False, True]
        """
        rule, inputs = self.record.rule, self.record.inputs
        costs = {name: cost for name, cost in (("cost_fp", cost_fp), ("cost_fn", cost_fn)) if cost is not None}
        if not rule.needs_row_costs:
            refuse(costs, message("this policy does not decide by each row's costs"))
        elif inputs.costs is not None:
            costs = {"cost_fp": inputs.costs[0], "cost_fn": inputs.costs[1]} | costs
        columns, spec = columns_in_memory(
            self.record, scores, InputSpec.of(costs | {"predicted": predicted, "per": group})
        )
        decided = rule.decide(predictions_for(self.record, columns, spec))
        decided = decided if decided.dtype == bool else np.array(rule.outcomes(inputs))[decided]
        return nested_again(decided, columns, len(inputs.classes)) if spec.reading.flatten else decided

    def probabilities(self, scores: Any, *, predicted: Predicted = None) -> Array:
        """Calibrated probabilities: one for each row of a binary policy, and else a column for each class or label.

        Parameters
        ----------
        scores, predicted
            As in `decide`.

        Examples
        --------
        >>> policy = cl.calibrate([0, 0, 1, 0, 1, 1], [-3, -2, -1, 1, 2, 3]).policy
        >>> policy.probabilities([0, 3]).round(2).tolist()
        [0.5, 0.8]
        """
        inputs = self.record.inputs
        if inputs.calibration is None:
            raise InputError(message("this policy holds no calibration map. `cutline calibrate` fits one."))
        record = replace(self.record, rule=PROBABILITY_RULES[self.record.rule.task]())
        columns, spec = columns_in_memory(record, scores, InputSpec.of({"predicted": predicted}))
        mapped = np.array(predictions_for(record, columns, spec).required_scores)
        return nested_again(mapped, columns, len(inputs.classes)) if spec.reading.flatten else mapped

    def sql(self, dialect: str | None = None) -> str:
        """The rule as a SQL expression that decides as `decide` does, and gives NULL for an invalid score.

        Parameters
        ----------
        dialect : str, optional
            One of sqlite, duckdb, postgres, mysql, spark, bigquery, snowflake and tsql. Without one, each of those
            engines either decides alike or refuses the SQL; where no such SQL exists, an error asks for the dialect.

        Examples
        --------
        >>> policy = cl.choose([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).policy
        >>> "`score` >= 0.5e0" in policy.sql(dialect="mysql")
        True
        """
        from cutline.rules.sql.writing import policy_sql

        if self.record.layout.score or self.record.layout.flatten:
            raise InputError(
                message("SQL needs a plain column for each score, and this policy reads lists or records.")
            )

        return policy_sql(self.record.rule, self.record.inputs, dialect)

    @public
    def apply(
        self,
        data: Any,
        output: str | os.PathLike[str] | None = None,
        *,
        score: Scores = None,
        group: GroupColumn = None,
        predicted: Predicted = None,
        top_score: TopScores = None,
        map: Renames = None,
        map_predicted: PredictedRenames = None,
        flatten: Flatten = False,
        task: TaskName = None,
        scale: ScaleName = None,
        no_header: NoHeader = False,
        encoding: Encoding = None,
        sheet: Sheet = None,
    ) -> "Applied":
        """Copies files to `output`, chunk by chunk, with any probabilities and decisions added.

        Returns the number of rows, which has a `summary`: a sentence with the share of the rows flagged,
        beside the expected share.

        Parameters
        ----------
        data : path or list of paths
        output : path, optional
            By default, CSV is written to standard output.
        score : str or list of str, optional
            The score columns, where their names are not the policy's.
        group : str, optional
            The same for the column of groups.
        predicted, top_score, map, map_predicted, flatten, task, scale, no_header, encoding, sheet
            As in `evaluate`. The policy remembers those that it was chosen with, but for the last two.
        """
        from cutline.api.applied import Applied, DecisionShares

        spec = scoring_spec(self.record, InputSpec.of(locals() | {"per": group}), has_data=True)
        if not is_files(data):
            raise InputError(message("apply() reads files. For data in memory, use decide()."))
        rule, inputs, table = self.record.rule, self.record.inputs, opened(data, spec)
        resolved = WantedColumns.of(spec.columns, has_data=True).resolve(table.columns)
        names = rule.output_columns(inputs)
        if inputs.calibration is not None and rule.decides:
            names = [*probability_columns(rule.task, inputs), *names]
        shares = DecisionShares(self.record)

        def decide(batch: Batch) -> dict[str, pl.Series]:
            columns = resolved.from_batch(batch)
            rows = predictions_for(self.record, columns, spec)
            added = [] if inputs.calibration is None else _each_column(rows.required_scores)
            if rule.decides:
                shares.add(decided := rule.decide(rows), rule.unseen(rows))
                if decided.dtype == bool:
                    added += _each_column(decided.astype(np.int8))
                else:
                    outcomes = pl.Series(rule.outcomes(inputs), strict=False)
                    added.append(
                        (outcomes.cast(pl.Int8) if rule.task == "binary" and rule.abstains else outcomes).gather(
                            decided
                        )
                    )
            if spec.reading.flatten:
                places = nested_again(np.arange(len(rows)), columns, len(inputs.classes))
                added = [pl.Series([column.to_numpy()[row].tolist() for row in places]) for column in added]
            return dict(zip(names, added, strict=True))

        return Applied(write_with_columns(table, *resolved.by_kind(), decide, output), shares.summary())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"<cutline.Policy: {worded(self.record.description, PYTHON)}>"


def _each_column(values: Array) -> "list[pl.Series]":
    return [pl.Series(column) for column in np.atleast_2d(values.T)]

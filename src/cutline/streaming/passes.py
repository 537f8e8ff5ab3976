"""One pass over data that comes in parts: how a worker reads its batch, and the check that the rows have stayed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cutline.counts.arrays import add
from cutline.counts.labelling import Labelling
from cutline.counts.rows import Rows
from cutline.data.cleaning import Dropped, prepared
from cutline.data.roles import Columns
from cutline.data.schema import Schema
from cutline.data.slicing import SettledSlices
from cutline.data.survey import ModelColumns
from cutline.data.unlabelled import read_unlabelled, unlabelled_columns
from cutline.messages import InputError, message
from cutline.request.specs import InputSpec
from cutline.rules.calibration_map import CalibrationMap
from cutline.rules.rule import Rule
from cutline.sources.source import with_decisions
from cutline.streaming.fingerprint import Fingerprint, fingerprint


@dataclass(frozen=True)
class PassResult:
    """The sum of some work over batches, and the fingerprint of their rows."""

    fingerprint: Fingerprint
    result: Any = None
    failure: Exception | None = None

    def __add__(self, other: "PassResult") -> "PassResult":
        failure = self.failure or other.failure
        return PassResult(
            self.fingerprint + other.fingerprint, None if failure else add(self.result, other.result), failure
        )

    def checked(self, expected: Fingerprint) -> Any:
        """The result, if the pass read the rows that the first one did."""
        if self.fingerprint != expected:
            change = message(
                "there were {rows:,} usable rows, and then {other_rows:,}",
                rows=expected.rows,
                other_rows=self.fingerprint.rows,
            )
            if self.fingerprint.rows == expected.rows:
                change = message("there are as many rows as before, with other values")
            raise InputError(
                message(
                    "the data changed between two passes over it: {change}. Each pass computes a Dask or "
                    "Spark frame again, so persist it first with .persist(), or write it to Parquet. Copy "
                    "a file that is still being written.",
                    change=change,
                )
            )
        if self.failure is not None:
            raise self.failure
        return self.result


class BatchReader(NamedTuple):
    """All that a worker needs to turn its columns into Rows."""

    schema: Schema
    spec: InputSpec
    weighted: bool
    slices: dict[str, SettledSlices]
    class_factors: tuple[float, float] | None = None
    rule: Rule | None = None
    calibration: CalibrationMap | None = None

    def rows(self, part: ModelColumns) -> Rows:
        rows = self.schema.rows(part, self.spec, in_parts=True)
        groupings = {column: self.slices[column].of(groups) for column, groups in rows.groupings.items()}
        rows = replace(rows, sample=replace(rows.sample, weighted=self.weighted, magnitude=1.0), groupings=groupings)
        if self.calibration is not None:
            rows = self.calibration.applied(rows)
        if self.class_factors is not None:
            rows = rows.with_prevalence(self.class_factors)
        return rows if self.rule is None else with_decisions(self.rule, rows)

    def on_rows(self, work: Callable[[Rows], Any], part: ModelColumns, _: Dropped) -> Any:
        return work(self.rows(part)) if len(part) else None

    def labelling(self, part: ModelColumns, dropped: Dropped) -> Labelling | None:
        """The histogram of a batch's labelled and unlabelled rows."""
        columns = unlabelled_columns(dropped, self.spec)
        unlabelled, scored = (None, None) if columns is None else read_unlabelled(columns, self.schema, self.spec)
        if scored is not None and self.calibration is not None:
            unlabelled = self.calibration.applied(scored).histogram(labelled=False)
        total: Labelling | None = add(self.on_rows(Rows.histogram, part, dropped), unlabelled)
        return total

    def outcome(self, work: Callable[[ModelColumns, Dropped], Any], columns: Columns) -> PassResult:
        seen = Fingerprint()
        try:
            columns, dropped = prepared(columns, self.spec)
            seen = fingerprint(part := ModelColumns.of(columns))
            return PassResult(seen, work(part, dropped))
        except (LookupError, ValueError) as failure:
            # A label, slice or score that the first pass never met fails here. The fingerprint then tells the cause.
            return PassResult(seen, failure=failure)

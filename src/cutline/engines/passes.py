"""One pass over data that comes in parts: how a worker reads its batch, and the check that the rows have stayed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cutline.analysis.source import with_decisions
from cutline.counts.arrays import add
from cutline.counts.labelling import Labelling
from cutline.counts.rows import Rows
from cutline.decisions.policy import Rule
from cutline.engines.fingerprint import Fingerprint, fingerprint
from cutline.errors import InputError
from cutline.inputs.gathering import Columns, Dropped, cleaned
from cutline.inputs.options import Options
from cutline.inputs.reader import Part, Plan
from cutline.inputs.unlabelled import read_unlabelled, unlabelled_columns


@dataclass(frozen=True)
class Outcome:
    """The sum of some work over batches, and the fingerprint of their rows."""

    fingerprint: Fingerprint
    result: Any = None
    failure: Exception | None = None

    def __add__(self, other: "Outcome") -> "Outcome":
        failure = self.failure or other.failure
        return Outcome(
            self.fingerprint + other.fingerprint, None if failure else add(self.result, other.result), failure
        )

    def checked(self, expected: Fingerprint) -> Any:
        """The result, if the pass read the rows that the first one did."""
        if self.fingerprint != expected:
            change = f"there were {expected.rows:,} usable rows, and then {self.fingerprint.rows:,}"
            if self.fingerprint.rows == expected.rows:
                change = "there are as many rows as before, with other values"
            raise InputError(
                f"the data changed between two passes over it: {change}. Each pass computes a Dask or Spark frame "
                "again, so persist it first with .persist(), or write it to Parquet. Copy a file that is still being "
                "written."
            )
        if self.failure is not None:
            raise self.failure
        return self.result


class Reading(NamedTuple):
    """All that a worker needs to turn its columns into Rows."""

    plan: Plan
    options: Options
    weighted: bool
    class_factors: tuple[float, float] | None = None
    rule: Rule | None = None

    def rows(self, part: Part) -> Rows:
        rows = self.plan.rows(part, self.options, in_parts=True)
        rows = replace(rows, sample=replace(rows.sample, weighted=self.weighted, magnitude=1.0))
        if self.class_factors is not None:
            rows = rows.with_prevalence(self.class_factors)
        return rows if self.rule is None else with_decisions(self.rule, rows)

    def on_rows(self, work: Callable[[Rows], Any], part: Part, _: Dropped) -> Any:
        return work(self.rows(part)) if len(part) else None

    def labelling(self, part: Part, dropped: Dropped) -> Labelling | None:
        """The histogram of a batch's labelled and unlabelled rows."""
        columns = unlabelled_columns(dropped, self.options)
        unlabelled = None if columns is None else read_unlabelled(columns, self.plan, self.options)[0]
        total: Labelling | None = add(self.on_rows(Rows.histogram, part, dropped), unlabelled)
        return total

    def outcome(self, work: Callable[[Part, Dropped], Any], columns: Columns) -> Outcome:
        seen = Fingerprint()
        try:
            columns, dropped = cleaned(columns, self.options)
            seen = fingerprint(part := Part.of(columns))
            return Outcome(seen, work(part, dropped))
        except (LookupError, ValueError) as failure:
            # A label, slice or score that the first pass never met fails here. The fingerprint then tells the cause.
            return Outcome(seen, failure=failure)

"""A tally as users hold it."""

import os
from typing import Any

from cutline.api.calls import public
from cutline.api.confusion_counts import Confusion
from cutline.counts.lazy import lazy
from cutline.counts.rows import Label
from cutline.counts.tally import ScoreTally
from cutline.data.loader import load
from cutline.data.tally_contents import Origin, TallyContents, merged, with_part
from cutline.evaluation.records import Finding, findings_in_force
from cutline.files.lazy_polars import pl
from cutline.formats.tally_file import read_tally, write_tally
from cutline.messages import PYTHON, InputError, message, task_name, worded
from cutline.request.options import (
    Classes,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    Id,
    IgnoreLabel,
    Labels,
    LabelsFrom,
    Logits,
    LowerIsPositive,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Renames,
    SameOrder,
    ScaleName,
    Scores,
    Sheet,
    Tags,
    TaskName,
    TopScores,
    Weight,
)
from cutline.request.specs import InputSpec
from cutline.request.values import number


class Tally:
    """An exact summary of predictions, for any task. Tallies add, so batches can be summed and the total evaluated.

    Examples
    --------
    >>> both = cl.Tally.from_scores([0, 1], [0.1, 0.4]) + cl.Tally.from_scores([0, 1], [0.6, 0.9])
    >>> cl.evaluate(both)["roc_auc"].value
    0.75
    """

    def __init__(self, parts: tuple[TallyContents, ...]) -> None:
        self._parts = parts

    @staticmethod
    @public
    def from_scores(
        label: Labels,
        score: Scores = None,
        *,
        data: Any = None,
        predicted: Predicted = None,
        positive: Positive = None,
        classes: Classes = None,
        logits: Logits = False,
        lower_is_positive: LowerIsPositive = False,
        weight: Weight = None,
        count: Count = None,
        top_score: TopScores = None,
        map: Renames = None,
        map_predicted: PredictedRenames = None,
        ignore_label: IgnoreLabel = None,
        flatten: Flatten = False,
        task: TaskName = None,
        scale: ScaleName = None,
        labels_from: LabelsFrom = None,
        id: Id = None,
        same_order: SameOrder = False,
        no_header: NoHeader = False,
        encoding: Encoding = None,
        sheet: Sheet = None,
        tags: Tags = None,
        drop_missing: DropMissing = False,
    ) -> "Tally":
        """The tally of one batch, which may be empty or of one class.

        Parameters
        ----------
        label, score, predicted, data, positive, classes, logits, lower_is_positive, weight, count, encoding, sheet,
        tags, drop_missing, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id,
        same_order, no_header
            As in `evaluate`.

        Examples
        --------
        >>> total = cl.Tally.from_scores([0, 1], [0.2, 0.9]) + cl.Tally.from_scores([1], [0.4])
        >>> total.rows, total.at(0.5).recall
        (3, 0.5)
        """
        spec = InputSpec.of(locals()).with_reading(may_be_empty=True)

        rows, schema = load(data, spec)
        return Tally((TallyContents.of(rows, Origin.of(schema, spec)),))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Tally":
        """Reads a tally file."""
        return Tally((read_tally(path),))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the tally to a file, exactly."""
        write_tally(self.contents, path)

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        parts = self._parts
        for part in other._parts:
            parts = with_part(parts, part)
        return Tally(parts)

    def __radd__(self, other: int) -> "Tally":
        """So that `sum(tallies)` works."""
        return self if other == 0 else NotImplemented

    @lazy
    def contents(self) -> TallyContents:
        return merged(self._parts)

    @property
    def task(self) -> str:
        """The kind of task: "binary", "multiclass" or "multilabel"."""
        return self._parts[0].rows.task

    @property
    def classes(self) -> tuple[Label, ...]:
        """For a binary task, the positive class alone."""
        return self.contents.rows.classes

    @property
    def rows(self) -> int:
        """How many rows have been summed."""
        return sum(part.rows.count for part in self._parts)

    @property
    def findings(self) -> list[Finding]:
        """`missing-labels-differ`, where the rows that were dropped for having no label are unlike the rest."""
        from cutline.evaluation.missing_labels import label_gap

        gap = label_gap(self.contents.rows)
        return [] if gap is None else findings_in_force([gap.finding])

    def _binary(self) -> ScoreTally:
        if self.task != "binary" or not len(self.contents.rows):
            raise InputError(
                message("this needs a binary tally with some rows. For any other, use cl.evaluate(tally).")
            )
        return self.contents.tally

    @property
    def positives(self) -> float:
        """The total weight of the positive rows of a binary task."""
        return float(self._binary().positives)

    @property
    def negatives(self) -> float:
        """The total weight of the negative rows of a binary task."""
        return float(self._binary().negatives)

    def at(self, threshold: float) -> Confusion:
        """The counts when `score >= threshold` is flagged."""
        return Confusion.from_counts(self._binary().at(number("threshold", threshold)))

    def sweep(self) -> "pl.DataFrame":
        """A row for each distinct score, with the counts and metrics when it is the last one flagged."""
        from cutline.evaluation.curves import threshold_curve

        return frame_of(threshold_curve(self._binary(), "thresholds"))

    def __repr__(self) -> str:
        return worded(
            message("<cutline.Tally: {task}, {rows:,} rows>", task=task_name(self.task), rows=self.rows), PYTHON
        )


def frame_of(columns: dict[str, Any]) -> "pl.DataFrame":
    return pl.DataFrame(columns)

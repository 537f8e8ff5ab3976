"""The binary tasks that a multiclass or multilabel one is ranked by: each class, all pooled, and the top class."""

from dataclasses import replace
from functools import partial

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.evaluation.classes.class_counts import decided
from cutline.evaluation.settings import Settings
from cutline.rules.untuned import TopScore
from cutline.sources.source import ForRanks, Source, View

FIRST_CLASS_VIEW = 1
# A longer column outweighs the cost of its own calls.
_LONGEST_STACKED = 1 << 15
_RARE_CLASSES = 200


def class_parts(source: Source) -> list[slice]:
    """The classes that are ranked together as one stack: many where the rows are few, and else each alone."""
    head = source.head
    if not source.can_stack or len(head) > 8 * _LONGEST_STACKED:
        scores = 0
    elif (
        head.task == "multiclass"
        and len(head.classes) >= _RARE_CLASSES
        and head.sample.bare
        and 2 * len(head) >= _LONGEST_STACKED
    ):
        # Rare classes are counted and not sorted, so their stack need not stay in cache.
        scores = 4 * BLOCK
    else:
        scores = BLOCK if len(head) <= _LONGEST_STACKED else 0
    return blocks(len(head.classes), max(1, scores // max(len(head), 1)))


def views_of(head: Rows, settings: Settings, parts: list[slice] | None = None) -> list[View]:
    """The pooled view comes first, as it takes longest. From FIRST_CLASS_VIEW follows each part, or each class."""
    columns: list[View] = [ForRanks(partial(_of_classes, part)) for part in parts or blocks(len(head.classes), 1)]
    # Several labels' pooled tally is kept for the charts.
    pooled: View = ForRanks(pooled_view) if head.task == "multiclass" else pooled_view
    return [pooled, *columns, *([top_label_view] if has_distributions(head, settings) else [])]


def has_distributions(head: Rows, settings: Settings) -> bool:
    return head.task == "multiclass" and settings.probabilities and head.unnormalised is None


def _of_classes(part: slice, rows: Rows) -> Rows:
    """Some classes, each against the rest. Several are a stack, with a slice for each class and any slice of `rows`."""
    if (count := part.stop - part.start) == 1:
        return rows.column(part.start)
    sample, slices = rows.sample.repeated(len(rows), count), max(rows.sample.slice_count, 1)
    classes = np.repeat(np.arange(count, dtype=np.min_scalar_type(count * slices)), len(rows))
    sample = replace(
        sample,
        slices=classes if sample.slices is None else classes * slices + sample.slices,
        slice_count=count * slices,
        units=None if sample.units is None else classes * np.intp(sample.unit_count) + sample.units,
        unit_count=count * sample.unit_count,
    )
    truth, scores = indicators(rows, part).ravel(), rows.required_scores.T[part].ravel()
    return Rows("binary", scores, None, ("any",), rows.scale, sample, rows.ends, truth=truth)


def pooled_view(rows: Rows) -> Rows:
    """Every (row, class) pair as one binary row."""
    assert rows.scores is not None
    sample = replace(rows.sample, units=None, unit_count=0, clustered=False)
    sample = sample.repeated(len(rows), len(rows.classes))
    truth, scores = indicators(rows).ravel(), rows.scores.T.ravel()
    pooled = Rows("binary", scores, None, ("any",), rows.scale, sample, rows.ends, truth=truth)
    return pooled if rows.known is None else pooled.subset(rows.known.T.ravel().nonzero()[0])


def top_label_view(rows: Rows) -> Rows:
    """Whether each row's top class is right, scored by its probability."""
    if rows.top_scores is not None:
        right = rows.truth == rows.predicted
        return Rows("binary", rows.top_scores, None, ("right",), Scale(), rows.sample, (0, 1), truth=right)
    assert rows.scores is not None
    verdicts, origins, _ = decided(replace(rows, predicted=None), TopScore())
    top = rows.scores.max(axis=1)
    right = verdicts.truth == verdicts.predicted
    return Rows(
        "binary", top if origins is None else top[origins], None, ("right",), rows.scale, verdicts.sample, truth=right
    )


def indicators(rows: Rows, part: slice = slice(None)) -> Array:
    """A row of booleans for each class, or for some."""
    return rows.truth.T[part] if rows.task == "multilabel" else rows.truth == np.arange(len(rows.classes))[part, None]

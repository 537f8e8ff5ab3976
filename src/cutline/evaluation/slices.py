"""Telling a weak slice from an unlucky one."""

from math import nan

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.records import Finding, GroupTable
from cutline.messages import listed, message
from cutline.metrics.decisions import NO_ROWS
from cutline.metrics.record import Metric, Share
from cutline.metrics.titles import metric_name
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimates

WEAK, TOO_FEW = "weak", "too few rows"
BASE_RATE = Metric(
    "base_rate",
    "decisions",
    lambda counts: Share(counts.positives, counts.negatives),
    message("What share of the rows is positive?"),
    message("(TP + FN) / all rows"),
    NO_ROWS,
    better="neither",
)
"""It is a fact of the rows and not of the model, so the catalogue does not list it."""
_FEWEST_UNITS = 5
# With millions of rows any difference is significant, and one below this changes no decision.
_SMALLEST_GAP = 0.01


def slice_table(
    names: list[str],
    rows: Array,
    counts: ConfusionCounts | None,
    metrics: dict[str, Estimates],
    lead: str,
    cells: Cells,
    confidence: float,
    *,
    ordered: bool,
    sizes: Array | None = None,
) -> GroupTable:
    """The slices, each marked if weak. `sizes` counts their independent units, by default in the smaller class."""
    value, error = metrics[lead].value, metrics[lead].std_error
    sizes = cells.units.min(axis=0) if sizes is None else sizes
    testable = ~np.isnan(value + error) & (sizes >= _FEWEST_UNITS - 1e-9)
    weak = np.zeros(len(names), bool)
    if testable.sum() > 1:
        reach = np.broadcast_to(cells.reach((1 - confidence) / testable.sum() / 2), value.shape)
        weak[testable] = _below_the_rest(value[testable], error[testable] ** 2, sizes[testable], reach[testable])
    status = np.where(weak, WEAK, np.where(testable, "", TOO_FEW)).tolist()
    order = np.arange(len(names)) if ordered else np.argsort(value.round(12), kind="stable")
    return GroupTable(names, rows, counts, metrics, lead, order, status)


def _below_the_rest(value: Array, variance: Array, size: Array, reach: Array) -> Array:
    """Which slices are shown to be below the mean of the others.

    The whole's AUC would be an unfair mark, as it also gains from differences between the slices.
    """
    others = size.sum() - size
    mark = ((size * value).sum() - size * value) / others
    mark_variance = ((size**2 * variance).sum() - size**2 * variance) / others**2
    # A small slice's own variance can be too low by chance, so it is at least what the others show for its size.
    own_variance = np.maximum(variance, mark_variance * others / size)
    weak: Array = mark - value > np.maximum(_SMALLEST_GAP, reach * np.sqrt(own_variance + mark_variance))
    return weak


def named_figure(name: str, figure: str) -> str:
    return message('"{name}" ({figure})', name=name, figure=figure)


def weak_slices(tables: dict[str, GroupTable]) -> list[Finding]:
    """A finding for each column that has weak slices."""
    findings = []
    for column, table in tables.items():
        value = table.metrics[table.lead].value
        weak = [place for place in np.argsort(value).tolist() if table.status[place] == WEAK]
        if weak:
            rest = [place for place, status in enumerate(table.status) if not status]
            usual = np.average(value[rest], weights=table.rows[rest]) if rest else nan
            named = listed([named_figure(table.names[place], f"{value[place]:.3f}") for place in weak], quoted=False)
            text = message(
                "By {column}, {lead} is lower in {slices} than in the other slices ({usual:.3f}), by more "
                "than chance explains across {count:,} slices. Look at those rows' features and labels.",
                column=column,
                lead=metric_name(table.lead),
                slices=named,
                usual=usual,
                count=len(table.names),
            )
            findings.append(Finding("weak-slice", text))
    return findings

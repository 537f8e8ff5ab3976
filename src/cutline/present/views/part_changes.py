"""A comparison within each slice and each class, with the regressions first."""

from collections import Counter
from math import isnan
from typing import NamedTuple

from cutline.comparing.class_differences import CLASS_METRIC
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.records import ClassEvaluation, GroupTable
from cutline.messages import amount, listed, message
from cutline.metrics.record import Metric
from cutline.metrics.titles import metric_name
from cutline.present.figures import p_text, with_range
from cutline.present.outline import About, Grid, Section
from cutline.present.views.changes import DIRECTION_MARKS, direction, disagreements, worst_first
from cutline.present.views.tables import MOST_ROWS, not_shown
from cutline.uncertainty.estimate import Estimate

ByPart = dict[str, dict[str, Estimate]]
"""For each slice or class, each candidate's change."""


class _Change(NamedTuple):
    part: str
    candidate: str
    estimate: Estimate
    direction: str


def _worst_first(comparison: ComparisonRecord, by_part: ByPart, metric: Metric) -> list[_Change]:
    confidence = comparison.baseline_model.settings.confidence
    changes = [
        _Change(part, name, change, direction(metric, change, confidence))
        for part, by_candidate in by_part.items()
        for name, change in by_candidate.items()
    ]
    return sorted(changes, key=lambda change: worst_first(metric, change.estimate, confidence))


def regressions(comparison: ComparisonRecord, name: str) -> list[str]:
    """A sentence for each column of slices, and for the classes, in which a candidate is shown to be worse."""

    def worse(by_part: ByPart, metric: Metric) -> list[str]:
        changes = _worst_first(comparison, by_part, metric)
        return [change.part for change in changes if change.candidate == name and change.direction == "worse"]

    sentences: list[str] = [
        message("By {column}, {name} is worse in {slices}.", column=column, name=name, slices=listed(slices, 3))
        for column, by_slice in comparison.slices.items()
        if (slices := worse(by_slice, comparison.metric))
    ]
    if classes := worse(comparison.classes, CLASS_METRIC):
        sentences.append(
            message(
                "{name} has a worse {metric} for {classes}.",
                name=name,
                metric=metric_name(CLASS_METRIC.name),
                classes=listed(classes, 3),
            )
        )
    return sentences


def slice_changes(comparison: ComparisonRecord, column: str, about: About) -> Section:
    """Each candidate's change in each slice of a column."""
    sizes = comparison.baseline_model.slices[column]
    headers: list[str] = [message("slice"), message("rows")]
    grid, lines = _table(comparison, comparison.slices[column], comparison.metric, sizes, headers, about)
    return Section(f"slices:{column}", message("By {column}, regressions first", column=column), grid, lines)


def class_changes(comparison: ComparisonRecord, about: About) -> list[Section]:
    """Each candidate's change in each class or label, where there are several."""
    baseline = comparison.baseline_model
    if not (comparison.classes and isinstance(baseline, ClassEvaluation)):
        return []
    title, part = message("Each label, regressions first"), message("label")
    if baseline.multiclass:
        title, part = message("Each class, regressions first"), message("class")
    grid, lines = _table(
        comparison, comparison.classes, CLASS_METRIC, baseline.classes, [part, message("support")], about
    )
    return [Section("class_changes", title, grid, lines)]


def _table(
    comparison: ComparisonRecord,
    by_part: ByPart,
    metric: Metric,
    baseline: GroupTable,
    headers: list[str],
    about: About,
) -> tuple[Grid, list[str]]:
    """A row for each part and candidate, and the lines below. `headers` are those of the parts and their sizes."""
    changes, confidence = _worst_first(comparison, by_part, metric), comparison.baseline_model.settings.confidence
    counts, shown = Counter(change.direction for change in changes), changes
    if len(changes) > 3 * MOST_ROWS and not about.everything:
        shown = changes[: min(max(MOST_ROWS, counts["worse"] + counts["differs"]), 3 * MOST_ROWS)]
    places, several = {name: place for place, name in enumerate(baseline.names)}, len(comparison.verdicts) > 1
    rows = [
        [
            part,
            *[name] * several,
            amount(baseline.rows[places[part]]),
            "-" if isnan(change.value) else with_range(change, total=metric.total, signed=True),
            p_text(change.p_value),
            DIRECTION_MARKS[way],
        ]
        for part, name, change, way in shown
    ]
    part_header, size_header = headers
    headers = [part_header, *[message("model")] * several, size_header]
    headers += [
        message("change in {metric} ({level:percent})", metric=metric_name(metric.name), level=confidence),
        "p",
        "",
    ]
    lines = disagreements((change.estimate for change in shown), confidence, len(changes))
    if len(changes) > MOST_ROWS and metric.better in ("higher", "lower"):
        lines.append(
            message(
                "Of all {count:,}, shown to be worse: {worse:,}; shown to be better: {better:,}.",
                count=len(changes),
                worse=counts["worse"],
                better=counts["better"],
            )
        )
    return Grid(headers, rows, "l" * several + "lrrrl"), [*lines, *not_shown(len(changes) - len(shown))]

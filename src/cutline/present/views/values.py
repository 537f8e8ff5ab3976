"""What is shown of the rows' values."""

from cutline.evaluation.basis import basis
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.values import unevenness
from cutline.messages import message
from cutline.present.outline import Section


def value_found(evaluation: EvaluationRecord) -> str:
    """The share of the positives' value that is flagged, in a phrase for a headline; nothing where there is none."""
    found = evaluation.metrics.get("value_recall")
    if found is None or not found.value > 0:
        return ""
    counts = evaluation.cells.counts
    return message(
        "it finds {found:percent} of the positives' value and flags {flagged:percent} of the rows",
        found=found.value,
        flagged=(counts.tp + counts.fp) / counts.total,
    )


def value_sections(evaluation: EvaluationRecord) -> list[Section]:
    """The value that is found, missed and held up, where rows have values and decisions."""
    cells = evaluation.cells
    if cells.by_value is None or evaluation.confusion is None:
        return []
    value = cells.by_value.counts
    totals = message(
        "Of the positives' value of {all:amount}, the flags find {found:amount} and miss {missed:amount}. The false "
        "alarms are worth {held:amount}.",
        all=value.positives,
        found=value.tp,
        missed=value.fn,
        held=value.fp,
    )
    title = message("Value, {basis}", basis=basis(cells, message("on these rows")))
    return [Section("value", title, None, [line for line in (totals, unevenness(cells)) if line])]

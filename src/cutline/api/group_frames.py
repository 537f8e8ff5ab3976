"""The tables of slices and of swap sets, as rows for a frame."""

from typing import Any

from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.records import EvaluationRecord
from cutline.files.lazy_polars import pl


def contrast_rows(evaluation: EvaluationRecord) -> list[tuple[Any, ...]]:
    """The column, the slice, its reference, the metric and then the difference, or the ratio of the flag rates."""
    rows = []
    for by, table in evaluation.slices.items():
        if (contrast := table.contrast) is not None:
            columns = contrast.differences | (
                {"flag_rate_ratio": ratios} if (ratios := contrast.flag_rate_ratios) else {}
            )
            rows += [
                (by, table.names[place], table.names[contrast.reference], name, column[place])
                for place in table.order.tolist()
                for name, column in columns.items()
            ]
    return rows


def base_rate_frame(evaluation: EvaluationRecord) -> "pl.DataFrame":
    """A row for each slice of a binary task: its size, its positives, and their share with its interval."""
    rows = []
    for by, table in evaluation.slices.items():
        if table.positives is not None and table.base_rate is not None:
            figures = table.rows.tolist(), table.positives.tolist(), *table.base_rate.columns()[:3]
            rows += [(by, table.names[place], *(each[place] for each in figures)) for place in table.order.tolist()]
    schema = {"by": pl.String, "slice": pl.String, "rows": pl.Int64}
    return pl.DataFrame(
        rows, schema | dict.fromkeys(("positives", "base_rate", "low", "high"), pl.Float64), orient="row"
    )


def swap_frame(comparison: ComparisonRecord) -> "pl.DataFrame":
    """Four rows for each candidate: those that both models flag, either alone, and neither."""
    rows = [(name, part, *swapped) for name, parts in comparison.swaps.items() for part, swapped in parts.items()]
    schema = {"model": pl.String, "flagged_by": pl.String, "rows": pl.Float64, "positives": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")

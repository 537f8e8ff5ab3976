"""The result of `drift`, as users hold it."""

from typing import Any

from cutline.api.results import Result, Tables
from cutline.drifting.drift_record import DriftRecord, Shift
from cutline.files.lazy_polars import pl
from cutline.formats.drift_json import drift_document
from cutline.messages import in_force
from cutline.present.outline import About
from cutline.uncertainty.estimate import Estimate

_TEXT_COLUMNS = {"by", "slice", "measure", "of", "status"}
_TEST_COLUMNS = ["measure", "of", "reference", "new", "value", "low", "high", "status"]


class Drift(Result):
    """What `drift` gives.

    Attributes
    ----------
    status : str
        "stable", "shifted" or "inconclusive".
    psi : Estimate
        Of the score; for several classes, of the top score; for several labels, of the one that moved most.
    rows : int
        How many new rows there are.
    notes : list of str
        What was done to the data.

    Examples
    --------
    >>> result = cl.drift("examples/fraud.csv", "examples/fraud.csv", score="score")
    >>> result.status, result.psi.value
    ('stable', 0.0)
    """

    record: DriftRecord

    def __init__(self, record: DriftRecord, about: About) -> None:
        self.record, self.about, self.status, self.notes = (
            record,
            about,
            record.status,
            list(map(in_force, record.notes)),
        )
        self.psi, self.rows = record.whole.leading_score.psi, record.whole.rows

    def _tables(self) -> Tables:
        record = self.record
        by_slice = [
            (column, name, shift.rows, *row)
            for column, each in record.slices.items()
            for name, shift in each.items()
            for row in _test_rows(shift)
        ]
        bands = [(score.label, *band) for score in record.whole.scores for band in score.bands(record.watch.scale)]
        return {
            "tests": lambda: _frame(_TEST_COLUMNS, _test_rows(record.whole)),
            "slices": lambda: _frame(["by", "slice", "rows", *_TEST_COLUMNS], by_slice),
            "bands": lambda: _frame(["of", "low", "high", "reference", "new", "psi"], bands),
        }

    def to_dict(self) -> dict[str, Any]:
        return drift_document(self.record)


def _frame(names: list[str], rows: list[tuple[Any, ...]]) -> "pl.DataFrame":
    kinds = dict.fromkeys(_TEXT_COLUMNS, pl.String()) | {"rows": pl.Int64()}
    return pl.DataFrame(rows, {name: kinds.get(name, pl.Float64()) for name in names}, orient="row")


def _test_rows(shift: Shift) -> list[tuple[Any, ...]]:
    def cells(estimate: Estimate) -> tuple[float, float, float]:
        return estimate.value, estimate.low, estimate.high

    return [
        *(("psi", score.label, None, None, *cells(score.psi), score.status) for score in shift.scores),
        *(("rate_ratio", *rate[:3], *cells(rate.ratio), rate.status) for rate in shift.rates),
    ]

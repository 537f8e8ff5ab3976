"""The tables of a result that have columns of their own, as frames."""

from collections.abc import Sequence

from cutline.api.tally import frame_of
from cutline.choosing.choice_record import ChoiceRecord
from cutline.counts.confusion import CELLS
from cutline.evaluation.records import BinaryEvaluation, ClassEvaluation, EvaluationRecord
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, message


def bands_frame(evaluation: EvaluationRecord) -> "pl.DataFrame":
    """A row for each band, with the ends of its rate's interval in `rate_low` and `rate_high`."""
    if not isinstance(evaluation, BinaryEvaluation) or not evaluation.bands:
        raise InputError(message("this result has no bands. `evaluate` gives them with {count:--bands}.", count=10))
    columns: dict[str, Sequence[object]] = {}
    for name, values in zip(evaluation.bands[0]._fields, zip(*evaluation.bands, strict=True), strict=True):
        if name == "rate":
            ends = {"rate": "value", "rate_low": "low", "rate_high": "high"}
            columns |= {column: [getattr(rate, end) for rate in values] for column, end in ends.items()}
        elif name != "p_value" or evaluation.settings.probabilities:
            columns[name] = list(values)
    return frame_of(columns).fill_nan(None).with_columns(pl.col("status").replace("", None))


def confusion_frame(evaluation: EvaluationRecord) -> "pl.DataFrame":
    """The four counts: of a binary task, or of each class against the rest."""
    by_class = evaluation.classes if isinstance(evaluation, ClassEvaluation) else None
    counts = evaluation.confusion if by_class is None else by_class.counts
    if counts is None:
        raise InputError(message("this result has no counts: they need labels, and decisions or a {--threshold}."))
    cells = dict(zip(CELLS, counts.cells.reshape(4, -1), strict=True))
    return frame_of(({} if by_class is None else {"class": by_class.names}) | cells)


def alternatives_frame(choice: ChoiceRecord) -> "pl.DataFrame":
    """The thresholds that were not chosen and what they give on the sample, by label or split where there are any."""
    selections = choice.selections if choice.selection is None else {None: choice.selection}
    rows = [
        ({} if of is None else {"of": of})
        | {"alternative": name, "threshold": option.threshold, "qualifies": bool(option.qualifies)}
        | dict(zip(CELLS, option.counts.cells.tolist(), strict=True))
        | {metric: float(value) for metric, value in option.values.items()}
        for of, selection in selections.items()
        for name, option in selection.options.items()
    ]
    if not rows:
        raise InputError(message("this rule has no threshold, and so no alternatives."))
    return pl.DataFrame(rows, infer_schema_length=None)

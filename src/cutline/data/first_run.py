"""Errors that look at a table's other columns, to offer the options that fit it."""

from collections.abc import Callable
from typing import Any

from cutline.data.gathering import LABELS_ELSEWHERE, WantedColumns
from cutline.data.glance import Glance
from cutline.data.guessing import is_named_as_score, likeliest_columns
from cutline.data.survey import Survey
from cutline.files import Table
from cutline.messages import ByReader, InputError, command, joined, listed, message, options, remedy_of
from cutline.request.specs import InputSpec
from cutline.request.values import several

Trial = Callable[[Any, InputSpec], object]
"""Loads data, and raises an error that may offer a remedy."""

_MOST_REMEDIES = 5


def require_label_and_output(data: Any, spec: InputSpec, trial: Trial, *, several_models: bool = False) -> None:
    """Refuses a call that lacks its label or its score, with the columns and the options that most likely fit them."""
    columns = spec.columns
    if columns.label is None:
        fault = message("name the true labels with {--label}.")
    elif columns.score is None and columns.predicted is None:
        fault = message("give the model's scores with {--score}, or its decisions with {--predicted}.")
    else:
        return
    if data is None or (several_models and columns.id is not None):
        raise InputError(fault)
    table = WantedColumns().open(data, spec.reading)
    numbered = isinstance(table, Table) and table.starts_with_data and not spec.reading.no_header
    glance = Glance.at(table, numbered=numbered)
    lines = [fault, message("The columns are {columns}.", columns=listed(list(glance.values), 30))]
    stated = {name: getattr(columns, name) for name in ("label", "score", "predicted", "top_score")}
    stated |= {"positive": spec.meaning.positive, "tags": spec.reading.tags, "drop_missing": spec.reading.drop_missing}
    stated = {name: value for name, value in stated.items() if value is not None}
    label = next((name for name in several(columns.label)[:1] if isinstance(name, str)), None)
    guess = likeliest_columns(glance, label) if spec.reading.labels_from is None else {}
    if not guess or (columns.label is not None and label is None):
        raise InputError(joined([*lines, LABELS_ELSEWHERE if spec.reading.labels_from is None else ""], "\n"))
    if stated.keys() & {"score", "predicted"}:
        guess = {"label": guess["label"]}
    elif several_models and guess.get("score") in list(glance.numbers):
        guess["score"] = [name for name in glance.numbers if name == guess["score"] or is_named_as_score(name)]
    guess = _mended(guess | stated, glance.values, trial) | ({"no_header": True} if numbered else {})
    remedy = options(**{name: value for name, value in guess.items() if name not in spec.given and value is not False})
    ready = ByReader(message("{command} {remedy}", command=command.get(), remedy=remedy), remedy)
    raise InputError(joined([*lines, message("This most likely fits:\n{ready}", ready=ready)], "\n"))


def _mended(guess: dict[str, Any], rows: dict[str, Any], trial: Trial) -> dict[str, Any]:
    """The guess, with each remedy that the loader asks for on the first rows."""
    for _ in range(_MOST_REMEDIES):
        try:
            trial(rows, InputSpec.of(guess))
        except InputError as error:
            if remedy := remedy_of(error):
                guess = guess | remedy
                continue
        break
    return guess


def refuse_top_score_alone(data: Any, spec: InputSpec, survey: Survey) -> None:
    """Refuses a score that belongs to the predicted class in a column that the call does not name."""
    shapes, meaning = survey.shapes, spec.meaning
    if (
        data is None
        or shapes.keys() != {"label", "score"}
        or meaning.task
        or meaning.logits
        or meaning.lower_is_positive
    ):
        return
    (label, *more_labels), (score, *more_scores) = shapes["label"].names, shapes["score"].names
    if more_labels or more_scores or label is None or score is None or meaning.scale in ("log", "other"):
        return
    # With a threshold other than a half, such a score is sometimes under a half too. PyCaret's name gives it away.
    low, high = survey.ends
    if high > 100 or (low < (50 if high > 1 else 0.5) and score.casefold() != "prediction_score"):
        return
    glance = Glance.at(data)
    if label in glance.classes and score in glance.numbers and (predicted := glance.decisions_for(label, score)):
        raise InputError(
            message(
                'column "{score}" is high for both values of "{predicted}", so it is the score of each row\'s '
                "predicted "
                "class, not of the positive one.\nGive {remedy} in place of {--score}. If it is the positive class's "
                "after all, add {binary}.",
                score=score,
                predicted=predicted,
                remedy=options(score=None, predicted=predicted, top_score=score),
                binary=options(task="binary"),
            )
        )

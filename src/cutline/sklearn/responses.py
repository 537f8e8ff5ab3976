"""A fitted estimator's outputs, turned into scores where higher means positive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.messages import InputError, listed, message, suggestion

PROBABILITIES = ("predict_proba",)
PROBABILITIES_FIRST = ("predict_proba", "decision_function")
MARGINS_FIRST = ("decision_function", "predict_proba")


def classes_of(estimator: Any) -> list[Any]:
    if not hasattr(estimator, "classes_"):
        raise InputError(
            message("{name} has no classes_, so it is not a fitted classifier.", name=type(estimator).__name__)
        )
    return list(np.asarray(estimator.classes_).tolist())


def place_of(positive: Any, classes: list[Any]) -> int:
    if positive not in classes:
        hint = suggestion(str(positive), map(str, classes))
        raise InputError(
            message(
                "{positive:--positive} is none of the classes {classes}.{hint}",
                positive=positive,
                classes=listed(classes),
                hint=hint,
            )
        )
    return classes.index(positive)


def response(estimator: Any, features: Any, methods: Sequence[str]) -> Any:
    """The output of the first of these methods that the estimator has."""
    for method in methods:
        if hasattr(estimator, method):
            return getattr(estimator, method)(features)
    raise InputError(
        message(
            "this needs {methods}, which {name} does not have.",
            methods=message("{first} or {second}", first=methods[0], second=methods[1]) if methods[1:] else methods[0],
            name=type(estimator).__name__,
        )
    )


def class_scores(estimator: Any, features: Any, positive: Any, methods: Sequence[str]) -> Array:
    """One class's score for each row."""
    place = place_of(positive, classes_of(estimator))
    scores = np.asarray(response(estimator, features, methods))
    if scores.ndim == 2 and scores.shape[1] > 1:
        return scores[:, place]
    # A binary decision function speaks for the second class.
    return scores.ravel() if place else -scores.ravel()


def label_scores(estimator: Any, features: Any, methods: Sequence[str]) -> Any:
    """A multilabel estimator's scores, with a column for each label."""
    scores = response(estimator, features, methods)
    if not isinstance(scores, list):
        return scores
    # Forests and MultiOutputClassifier give a matrix for each label, with one column where it was never or always true.
    return np.column_stack(
        [matrix @ (classes == 1) for matrix, classes in zip(scores, estimator.classes_, strict=True)]
    )

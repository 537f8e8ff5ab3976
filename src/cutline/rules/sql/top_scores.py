"""A binary score from two columns: the predicted class, and that class's own score."""

import re
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from cutline.counts.scale import Scale
from cutline.rules.rule import DecisionColumn, ScoreInputs
from cutline.rules.sql import terms
from cutline.rules.sql.dialects import Dialect
from cutline.rules.sql.terms import Term
from cutline.rules.sql.thresholds import column_reaches, single_test

_BOOLEAN_TEXTS = (("1", "1.0", "true", "True", "TRUE"), ("0", "0.0", "false", "False", "FALSE"))


def is_among(predicted: DecisionColumn, names: Sequence[str]) -> Term:
    """Whether the predicted class is one of these, however the engine prints a boolean or a whole number."""
    texts = [text for name in names for text in _texts_of(name)]
    if not texts:
        return terms.never()
    return exp.In(this=exp.cast(terms.column(predicted.name), "text"), expressions=terms.labels(texts))


def _texts_of(name: str) -> tuple[str, ...]:
    for texts in _BOOLEAN_TEXTS:
        if name in texts:
            return texts
    return (name, f"{name}.0") if re.fullmatch(r"-?\d+", name) else (name,)


def of_positive_class(top: Term, predicted: DecisionColumn, scale: Scale) -> Term:
    """The positive class's score."""
    return terms.case([(is_among(predicted, predicted.positive), top)], _complement(top, scale))


def _complement(top: Term, scale: Scale) -> Term:
    """The other class's score, as `Scale.complement` gives it for doubles."""
    if scale.logits:
        return terms.difference(terms.double(0), top)
    if scale.units == "log":
        return terms.ln(terms.clipped(terms.difference(terms.double(1), terms.safe_exp(top)), 1e-300, 1))
    whole = 100 if scale.units == "percent" else 1
    steps = terms.product(terms.difference(terms.double(whole), top), terms.double(1e15 / whole))
    return terms.quotient(exp.Floor(this=terms.total([steps, terms.double(0.5)])), terms.double(1e15 / whole))


def top_score_reaches(inputs: ScoreInputs, threshold: float, dialect: Dialect) -> Term:
    """Whether the positive class's score reaches a threshold, compared in the column's own type."""
    assert inputs.predicted is not None
    is_positive, name = is_among(inputs.predicted, inputs.predicted.positive), inputs.columns[0]
    as_positive = terms.all_of([is_positive, column_reaches(name, ">=", threshold, dialect)])
    is_negative = exp.Not(this=exp.Paren(this=is_positive))
    as_negative = terms.all_of([is_negative, _complement_reaches(name, inputs.scale, threshold, dialect)])
    return exp.Or(this=exp.Paren(this=as_positive), expression=exp.Paren(this=as_negative))


def _complement_reaches(name: str, scale: Scale, threshold: float, dialect: Dialect) -> Term:
    """A 4-byte complement is rounded more coarsely, so the few scores on which that tells are decided apart."""
    if scale.logits:
        return column_reaches(name, "<=", -threshold, dialect)
    top = terms.as_double(terms.column(name))
    reached = terms.at_least(_complement(top, scale), threshold)
    as_single, as_double = (_first_short(scale, threshold, dtype) for dtype in ("float32", "float64"))
    low, high = sorted((as_single, as_double))
    if low == high or (is_single := single_test(name, threshold, low, dialect)) is None:
        return reached
    between = [terms.compared(top, ">=", terms.double(low)), terms.compared(top, "<", terms.double(high))]
    differs = exp.Paren(this=terms.all_of([*between, is_single]))
    if as_single > as_double:
        return exp.Or(this=reached, expression=differs)
    return terms.all_of([reached, exp.Not(this=differs)])


def _first_short(scale: Scale, threshold: float, dtype: str) -> float:
    """The least 4-byte score whose complement, worked out in this type, falls short of the threshold."""

    def single_at(rank: int) -> float:
        return float(np.copysign(np.uint32(abs(rank)).view(np.float32), rank))

    def falls_short(rank: int) -> bool:
        return float(scale.complement(np.array([single_at(rank)], dtype))[0]) < Scale(dtype).rounded(threshold)

    ends = (-1000, 0) if scale.units == "log" else scale.probability_range or (0, 1)
    first, last = (int(np.copysign(np.float32(abs(end)).view(np.uint32), end)) for end in ends)
    return single_at(first + bisect_left(range(first, last + 1), True, key=falls_short))

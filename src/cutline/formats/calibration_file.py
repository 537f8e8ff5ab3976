"""A calibration map as a part of a policy's document."""

import re
from typing import Any

import numpy as np

from cutline.counts.rows import Task
from cutline.formats.validation import layout
from cutline.messages import InputError, message
from cutline.rules.calibration_map import LARGEST_SCORE, CalibrationMap, Curve, Link, LinkName, Method
from cutline.rules.fitted_rows import FittedRows
from cutline.rules.rule import ScoreInputs

_DIGITS = 16


def calibration_document(inputs: ScoreInputs) -> dict[str, Any] | None:
    if (calibration := inputs.calibration) is None:
        return None
    link, fitted_on = calibration.link, calibration.fitted_on
    return {
        "method": calibration.method,
        "lower_is_positive": inputs.scale.lower_is_positive,
        "link": link.name,
        "offsets": [link.above_zero, link.below_one],
        "curves": [{"knots": curve.knots.tolist(), "levels": curve.levels.tolist()} for curve in calibration.curves],
        **({} if calibration.prevalence is None else {"prevalence": calibration.prevalence}),
        "fitted_on": {
            "rows": fitted_on.rows,
            "repeated": fitted_on.repeated,
            "hashes": "".join(f"{value:0{_DIGITS}x}" for value in (fitted_on.checksum, *fitted_on.least)),
        },
    }


def calibration_layout() -> Any:
    keys = {
        "method": Method,
        "lower_is_positive": bool,
        "link": LinkName,
        "offsets": tuple[float, float],
        "curves": list[layout("curve", {"knots": list[float], "levels": list[float]}, {})],  # type: ignore[misc]
        "fitted_on": layout("fitted_on", {"rows": int, "repeated": float, "hashes": str}, {}),
    }
    return layout("calibration", keys, {"prevalence": float})


def calibration_from(stored: Any, task: Task, inputs: ScoreInputs) -> CalibrationMap:
    """The map in a validated `calibration_layout`, for a policy with these inputs."""
    link = Link(stored.link, *stored.offsets)
    curves = tuple(Curve(np.array(curve.knots), np.array(curve.levels)) for curve in stored.curves)
    if len(curves) != (0 if stored.method == "none" else 1 if task == "binary" else len(inputs.classes)):
        raise InputError(message('"calibration" has the wrong number of curves.'))
    if not all(map(_rises, curves)):
        raise InputError(message('a curve of "calibration" does not rise from knot to knot.'))
    reads_probabilities = link.name != "score" or stored.method == "none"
    if (reads_probabilities and not (inputs.score_range or inputs.scale.logits)) or (
        link.name != "score" and not all(0 < offset <= 1 for offset in stored.offsets)
    ):
        raise InputError(message('the link of "calibration" does not fit the scores.'))
    if stored.prevalence is not None and not 0 < stored.prevalence < 1:
        raise InputError(message('the prevalence of "calibration" must lie between 0 and 1.'))
    return CalibrationMap(stored.method, link, curves, _fitted_rows(stored.fitted_on), stored.prevalence)


def _rises(curve: Curve) -> bool:
    if not len(curve.knots) == len(curve.levels) > 1:
        return False
    both = np.array([curve.knots, curve.levels])
    with np.errstate(all="ignore"):
        bounded = (np.abs(both) <= 4 * LARGEST_SCORE).all() and (curve.slopes < LARGEST_SCORE**2).all()
        return bool(bounded and (np.diff(both) > 0).all())


def _fitted_rows(stored: Any) -> FittedRows:
    if not (re.fullmatch(f"(?:[0-9a-f]{{{_DIGITS}}}){{2,}}", stored.hashes) and 0 < stored.repeated <= 1):
        raise InputError(message('"fitted_on" is no fingerprint of rows.'))
    checksum, *least = (int(digits, 16) for digits in re.findall(f".{{{_DIGITS}}}", stored.hashes))
    return FittedRows(stored.rows, checksum, tuple(least), stored.repeated)

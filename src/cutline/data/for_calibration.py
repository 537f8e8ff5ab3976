"""Reading labelled data whose scores are to go through a saved calibration map."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Predictions
from cutline.data.frames import is_frame
from cutline.data.labels import spelling
from cutline.data.tally_contents import Origin
from cutline.messages import InputError, listed, message, option, task_name
from cutline.request.specs import InputSpec
from cutline.rules.calibration_map import CalibrationMap


def calibrated_spec(policy: PolicyRecord, data: Any, spec: InputSpec) -> InputSpec:
    """The spec, with what the map knows of its scores wherever the spec is silent."""
    inputs, meaning, columns = policy.inputs, spec.meaning, spec.columns
    if not (meaning.logits or meaning.lower_is_positive or meaning.scale):
        scale = inputs.scale
        spec = spec.with_meaning(logits=scale.logits, lower_is_positive=scale.lower_is_positive, scale=scale.units)
    if meaning.positive is None and inputs.positive is not None:
        spec = spec.with_meaning(positive=inputs.positive)
    is_bare_matrix = data is None and not is_frame(columns.score) and not is_frame(columns.label)
    if meaning.classes is None and len(inputs.classes) > 1 and is_bare_matrix and _width(columns.score) > 1:
        spec = spec.with_meaning(classes=inputs.classes)
    return spec


def _width(scores: Any) -> int:
    """How many numbers a row of an array or of nested lists holds. Records name their own classes, so count as 1."""
    if isinstance(scores, list | tuple):
        first = scores[0] if scores else None
        return (
            len(first)
            if isinstance(first, list | tuple) and not any(isinstance(item, Mapping) for item in first)
            else 1
        )
    shape: tuple[int, ...] = getattr(scores, "shape", ())
    return int(shape[-1]) if len(shape) > 1 else 1


def map_for(policy: PolicyRecord, head: Predictions, origin: Origin) -> CalibrationMap:
    """The policy's map with its curves in these rows' order of classes. Rows that it does not fit are refused."""
    inputs, calibration = policy.inputs, policy.inputs.calibration
    assert calibration is not None
    if head.scores is None:
        raise InputError(message("{--calibration} maps scores, and these rows have only decisions."))
    if head.task != policy.rule.task:
        raise InputError(
            message(
                "the calibration is for a {fitted} task, and this one is {task}. Calibrate with the same options.",
                fitted=task_name(policy.rule.task),
                task=task_name(head.task),
            )
        )
    _require_same_scale(policy, head, origin)
    fitted = [spelling(name) for name in ([inputs.positive] if head.task == "binary" else inputs.classes)]
    names = [spelling(name) for name in head.classes]
    if set(names) != set(fitted):
        raise InputError(
            message(
                "the calibration is for {fitted}, and these scores are for {names}.",
                fitted=listed([inputs.positive] if head.task == "binary" else inputs.classes),
                names=listed(head.classes),
            )
        )
    curves = dict(zip(fitted, calibration.curves, strict=False))
    return replace(calibration, curves=tuple(curves[name] for name in names) if curves else ())


def _require_same_scale(policy: PolicyRecord, head: Predictions, origin: Origin) -> None:
    inputs, scale = policy.inputs, policy.inputs.scale
    meanings = {
        "logits": (scale.logits, origin.logits),
        "lower_is_positive": (scale.lower_is_positive, head.scale.lower_is_positive),
        "scale": (scale.units, origin.units),
    }
    for name, (fitted, stated) in meanings.items():
        if fitted != stated:
            raise InputError(
                message(
                    "the calibration and these scores differ in {option}, so its map would not fit.",
                    option=option(name),
                )
            )
    if scale.logits and len(inputs.columns) != len(origin.columns):
        raise InputError(
            message(
                "the calibration was fitted to the logits {columns}, and needs as many.", columns=listed(inputs.columns)
            )
        )
    low, high = head.ends or (0, 0)
    if inputs.score_range and not head.scale.gives_probabilities(low, high):
        raise InputError(
            message(
                "the calibration was fitted to probabilities, and these scores run from {low:.6g} to {high:.6g}. If "
                "those were never probabilities, calibrate again with {other:--scale}.",
                low=low,
                high=high,
                other="other",
            )
        )
    if head.unnormalised and inputs.calibration and inputs.calibration.method == "none":
        raise InputError(message("the calibration leaves scores as they are, but {fault}.", fault=head.unnormalised))

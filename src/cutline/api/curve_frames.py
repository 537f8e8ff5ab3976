"""An evaluation's curves as frames."""

from typing import Any

from cutline.api.tally import frame_of
from cutline.counts.tally import ScoreTally
from cutline.evaluation import curves
from cutline.evaluation.decision_curve import decision_curve
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, listed, message
from cutline.present.charts.subject import place_among

CURVES = (*curves.KINDS, "reliability", "decision")


def curve_frame(evaluation: EvaluationRecord, kind: str, of: Any = None) -> "pl.DataFrame":
    """One curve of a binary task or of the class that `of` names, or else each class's under a `class` column."""
    if kind not in CURVES:
        raise InputError(
            message('there is no curve called "{kind}". There are {kinds}.', kind=kind, kinds=listed(CURVES, 9))
        )
    settings, by_class = evaluation.settings, evaluation if isinstance(evaluation, ClassEvaluation) else None
    if by_class and of is None and (kind != "reliability" or evaluation.tally is None):
        return stacked("class", {name: curve_frame(evaluation, kind, name) for name in by_class.classes.names})
    if kind == "reliability" and evaluation.scale.hard and by_class and evaluation.tally is not None:
        # Top scores are all that this curve needs.
        return frame_of(curves.reliability_curve(evaluation.tally, settings.confidence, settings.seed))
    tally = _tally(evaluation, of)
    if kind in curves.KINDS:
        return _by_threshold(tally, kind, settings.costs)
    if not settings.probabilities:
        raise InputError(message("a {kind} curve needs probabilities.", kind=kind))
    if kind == "decision":
        return frame_of(decision_curve(tally, settings.confidence))
    return frame_of(curves.reliability_curve(tally, settings.confidence, settings.seed))


def stacked(key: str, frames: "dict[str, pl.DataFrame]") -> "pl.DataFrame":
    """Several frames one below another, each with its name in a first column `key`."""
    named = (frame.select(pl.repeat(name, pl.len()).alias(key), pl.all()) for name, frame in frames.items())
    return pl.concat(named, how="diagonal_relaxed")


def _tally(evaluation: EvaluationRecord, of: Any) -> ScoreTally:
    if not evaluation.scale.hard:
        if of is not None and isinstance(evaluation, ClassEvaluation) and evaluation.class_tally is not None:
            return evaluation.class_tally(place_among(evaluation.classes.names, str(of), message("classes")))
        if evaluation.tally is not None:
            return evaluation.tally
    raise InputError(message("a curve needs scores, and this evaluation has only decisions."))


def _by_threshold(tally: ScoreTally, kind: str, costs: tuple[float, float] | None) -> "pl.DataFrame":
    frame = frame_of(curves.threshold_curve(tally, kind, costs))
    if kind in ("thresholds", "pr"):
        return frame
    # These curves start where nothing is flagged, which has no threshold.
    origin = {name: [0.0] for name in frame.columns if name in ("fpr", "recall", "flag_rate")}
    return pl.concat([frame_of(origin), frame], how="diagonal").select(frame.columns)

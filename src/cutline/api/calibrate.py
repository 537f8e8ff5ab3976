"""`calibrate`: a map from a model's scores to probabilities that mean what they say."""

from dataclasses import replace
from typing import Any, cast, get_args

from cutline.api.calibrated import hashes_of
from cutline.api.calls import public
from cutline.api.loading import load_source
from cutline.api.policy import Policy
from cutline.api.results import Result, Tables, estimate_frame
from cutline.calibrating.calibration_record import CalibrationRecord
from cutline.calibrating.picking import calibrate_rows
from cutline.choosing.policy_record import PolicyRecord, ReadWith
from cutline.data.resolving import settings_for
from cutline.evaluation.missing_labels import label_gap
from cutline.evaluation.records import findings_in_force
from cutline.formats.calibration_json import calibration_result_document
from cutline.messages import InputError, in_force, message
from cutline.present.outline import About
from cutline.request.options import (
    CalibrationMethod,
    Classes,
    Cluster,
    Confidence,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    Id,
    IgnoreLabel,
    Labels,
    LabelsFrom,
    Logits,
    LowerIsPositive,
    NoHeader,
    Positive,
    Predicted,
    PredictedRenames,
    Prevalence,
    Renames,
    SameOrder,
    ScaleName,
    Scores,
    Seed,
    Sheet,
    Stream,
    Tags,
    TaskName,
    TopScores,
    Weight,
)
from cutline.request.parsing import build, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import one_of
from cutline.rules.calibration_map import Method
from cutline.rules.fitted_rows import FittedRows
from cutline.rules.probabilities import PROBABILITY_RULES
from cutline.streaming.sampling import sampled_rows
from cutline.streaming.streamed import Streamed


class Calibration(Result):
    """What `calibrate` gives.

    Attributes
    ----------
    method : str
        "platt", "isotonic" or "temperature"; or "none" where no map helps, and the scores stay as they are.
    policy : Policy
        The map, to `save`, or to use through `probabilities`, `apply` and `sql`.
    before, after : dict
        Estimates of `log_loss` and `brier`. Those after the map are cross-validated.
    findings : list of Finding
        What stands out.

    Examples
    --------
    >>> fit = cl.calibrate([0, 0, 1, 0, 1, 1], [-3, -2, -1, 1, 2, 3], method="platt")
    >>> fit.method, fit.before["log_loss"].reason
    ('platt', 'the scores are not probabilities')
    """

    def __init__(self, record: CalibrationRecord, about: About, policy: Policy) -> None:
        self.record, self.about, self.policy, self.method = record, about, policy, record.map.method
        self.before, self.after = dict(record.before), dict(record.after)
        self.findings, self.notes = findings_in_force(record.findings), list(map(in_force, record.notes))

    def _tables(self) -> Tables:
        stages = {"before": self.before, "after": self.after}
        rows = [(stage, name, estimate) for stage, estimates in stages.items() for name, estimate in estimates.items()]
        return {"metrics": lambda: estimate_frame(["stage", "metric"], rows)}

    def to_dict(self) -> dict[str, Any]:
        return calibration_result_document(self.record, self.policy.to_dict())


@public
def calibrate(
    label: Labels = None,
    score: Scores = None,
    *,
    data: Any = None,
    method: CalibrationMethod = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: Prevalence = None,
    confidence: Confidence = None,
    seed: Seed = None,
    predicted: Predicted = None,
    top_score: TopScores = None,
    map: Renames = None,
    map_predicted: PredictedRenames = None,
    ignore_label: IgnoreLabel = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    labels_from: LabelsFrom = None,
    id: Id = None,
    same_order: SameOrder = False,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
    stream: Stream = False,
) -> Calibration:
    """A rising map from scores to probabilities, with the losses before it and, cross-validated, after it.

    Parameters
    ----------
    method : {"platt", "isotonic", "temperature"}, optional
        By default, the simplest whose cross-validated log loss is within one standard error of the best. That may be
        no map at all.
    prevalence : float, optional
        The share of positives in production, which the probabilities are then for.
    label, score, data, positive, classes, logits, lower_is_positive, weight, count, cluster, confidence, seed,
    predicted, top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id, same_order,
    no_header, encoding, sheet, tags, drop_missing, stream
        As in `evaluate`.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> fit = cl.calibrate("fraud", "score", data="examples/fraud.csv", prevalence=0.005)
    >>> fit.after["log_loss"] < fit.before["log_loss"]
    True
    """
    arguments = locals()
    spec, analysis = InputSpec.of(arguments), build(AnalysisSpec, arguments)
    wanted = None if method is None else cast(Method, one_of(get_args(Method)[1:], "method", method))
    if predicted is not None and top_score is None:
        refuse(["predicted"], message("a calibration maps scores"))
    # The fit takes the rows at their own weights, and reaches a prevalence by a shift.
    loaded = load_source(data, spec, replace(analysis, prevalence=None))
    source, rows = loaded.source, loaded.source.head
    if rows.scores is None:
        raise InputError(message("calibrating needs a score for each class, and there are only decisions."))
    settings, gap = settings_for(rows, spec, analysis), label_gap(rows)
    if isinstance(source, Streamed):
        rows, is_sample = sampled_rows(source, settings.seed)
        note = message("The map and its figures come from a random {count:,} of the rows.", count=len(rows))
        rows = replace(rows, notes=(*rows.notes, note)) if is_sample else rows
    record = calibrate_rows(rows, wanted, settings, FittedRows.of(hashes_of(source)))
    if gap is not None:
        record = replace(record, findings=(gap.finding, *record.findings))
    inputs, rule = replace(loaded.inputs, calibration=record.map), PROBABILITY_RULES[rows.task]()
    policy = PolicyRecord(inputs, rule, "calibrate", (), {}, ReadWith(), loaded.origin.layout)
    return Calibration(record, loaded.about, Policy(policy))

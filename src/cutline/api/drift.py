"""`drift`: whether new scores still lie as a reference's did."""

from typing import Any

from cutline.api.calls import public
from cutline.api.drift_result import Drift
from cutline.api.drift_sides import Sides, sides_of
from cutline.data.unlabelled import dropped_note
from cutline.drifting.counting import Counted
from cutline.drifting.drift_record import Watch, outcome_name
from cutline.drifting.judging import judge_drift
from cutline.drifting.profile import Profile
from cutline.messages import InputError, command, message
from cutline.present.outline import About
from cutline.request.options import (
    By,
    Classes,
    Cluster,
    Confidence,
    CostFn,
    CostFp,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    Logits,
    LowerIsPositive,
    NoHeader,
    Predicted,
    PredictedRenames,
    PsiMargin,
    ScaleName,
    Scores,
    Sheet,
    Stream,
    TaskName,
    ThresholdInUse,
    TopScores,
    WatchedClass,
    Weight,
)
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import number
from cutline.sources.source import WHOLE

_USUAL_MARGIN = 0.1


@public
def drift(
    reference: Any,
    new: Any = None,
    *,
    data: Any = None,
    score: Scores = None,
    threshold: ThresholdInUse = None,
    margin: PsiMargin = None,
    positive: WatchedClass = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    by: By = None,
    confidence: Confidence = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    predicted: Predicted = None,
    top_score: TopScores = None,
    map_predicted: PredictedRenames = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    drop_missing: DropMissing = False,
    stream: Stream = False,
) -> Drift:
    """Whether new scores, and the share of them that is flagged, have moved from a reference. It needs no labels.

    Parameters
    ----------
    reference : scores, a frame, a Policy, a Tally, or the path of a table, a policy or a tally
        A policy brings its own rule and columns.
    new : scores, a frame, a path or a list of paths
        It may also be given as `data`. A Dask or Spark frame is never collected.
    score : str or list of str, optional
        The score columns of each side that is a table.
    threshold : float, or a dict by label, optional
        The threshold in use. Without one or a policy, no flag rate is judged.
    margin : float, default 0.1
        The largest PSI that counts as stable.
    positive : label, optional
        Among several score columns, the one class to watch.
    weight, count, cluster : column, optional
        A name applies to each side that has the column. Values are those of the new rows.
    by : column or list of columns, optional
        Periods or slices of the new rows. Each is set against the same slice of the reference, if that has one.
    cost_fp, cost_fn : float or column, optional
        For an expected-loss policy: each row's costs, where they are not the policy's own.
    classes, logits, lower_is_positive, confidence, predicted, top_score, map_predicted, flatten, task, scale,
    no_header, encoding, sheet, drop_missing, stream
        As in `evaluate`.

    Returns
    -------
    Drift

    Examples
    --------
    >>> last_month = [place / 1000 for place in range(1000)]
    >>> cl.drift(last_month, [score**3 for score in last_month], threshold=0.5).status
    'shifted'
    """
    arguments = locals()
    spec, analysis = InputSpec.of(arguments), build(AnalysisSpec, arguments)
    margin = _USUAL_MARGIN if margin is None else number("margin", margin, least=0)
    if reference is None or (new is None) == (data is None):
        raise InputError(message("give the reference, and then the new rows either second or as {--data}."))
    sides = sides_of(reference, data if new is None else new, spec, analysis)
    counted = sides.new.total(sides.read, sides.counter.by_slice)
    if sides.new.slices:
        # Each batch met only some of the slices, so their sum is in no order.
        groups = [WHOLE, *((column, name) for column, each in sides.new.slices.items() for name in each.names)]
        counted = {group: counted[group] for group in groups if group in counted}
    record = judge_drift(
        _watch(sides, counted[WHOLE], margin, analysis.confidence),
        sides.reference,
        sides.reference_slices,
        {group: Profile.of(sums) for group, sums in counted.items()},
        (*sides.notes, *dropped_note(sides.new.dropped)),
    )
    return Drift(record, About(sides.inputs.score_name, command.get()))


def _watch(sides: Sides, whole: Counted, margin: float, confidence: float) -> Watch:
    rule, inputs = sides.counter.rule, sides.inputs.as_the_rule_sees
    labels: tuple[str | None, ...] = tuple(map(str, inputs.classes)) if sides.task == "multilabel" else (None,)
    decisions = labels if whole.flags else ()
    if whole.outcomes is not None:
        decisions = tuple(map(outcome_name, sides.outcomes))
    rates = sides.reference.profile.rates
    if rates is not None and len(rates.shares) != len(decisions):
        raise InputError(message('the policy is damaged: "reference.decisions" needs a share for each decision.'))
    thresholds = rule.score_thresholds if rule and whole.flags else ()
    impossible = frozenset(label for label, cut in zip(labels, thresholds, strict=False) if cut is None)
    description = None if sides.rule is None else sides.rule.describe(inputs)
    return Watch(sides.task, inputs.scale, labels, decisions, impossible, description, margin, confidence)

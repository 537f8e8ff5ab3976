"""`check`: whether a policy still holds on new labelled data."""

from collections.abc import Mapping
from functools import partial
from math import nan
from os import PathLike
from typing import Any, NoReturn

from cutline.api.calls import public
from cutline.api.evaluation_result import Check
from cutline.api.periods import checked
from cutline.api.policy import Policy
from cutline.checking.judging import check_policy
from cutline.checking.without_labels import NEEDS_LABELS, check_unlabelled
from cutline.counts.rows import Rows
from cutline.data.for_check import is_waiver, load_for_check
from cutline.data.loader import refuse_unused_reading
from cutline.messages import InputError, command, message
from cutline.metrics.catalogue import find
from cutline.present.outline import About
from cutline.request.options import (
    By,
    Cluster,
    Confidence,
    CostFn,
    CostFp,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    GroupColumn,
    Id,
    IgnoreLabel,
    Labels,
    LabelsFrom,
    NoHeader,
    Period,
    Predicted,
    PredictedRenames,
    PrevalenceNow,
    Renames,
    SameOrder,
    ScaleName,
    Scores,
    Sheet,
    Tags,
    TaskName,
    TopScores,
    Value,
    Weight,
)
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.uncertainty.estimate import Estimate


@public
def check(
    policy: Policy | Mapping[str, Any] | str | PathLike[str],
    label: Labels = None,
    score: Scores = None,
    *,
    data: Any = None,
    group: GroupColumn = None,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: PrevalenceNow = None,
    by: By = None,
    confidence: Confidence = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    value: Value = None,
    period: Period = None,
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
) -> Check:
    """Whether a policy's requirements hold on new labelled data, and its goal's metric is as good as forecast.

    With `data`, the columns that the policy was chosen on are used, unless others are named. Where there is no
    label column, or it is empty, only the bounds on `flagged` and `flag_rate` are judged.

    Parameters
    ----------
    policy : Policy, its document, or the path of its file
    prevalence : float or "none", optional
        The share of positives in production now, or "none" to take this data's as it is.
    group : column, optional
        For a policy with a threshold for each group: the rows' groups, where they are not in the policy's own column.
    weight, cluster : column or "none", optional
        "none" goes without the weights or clusters that the policy was chosen with.
    period : column, optional
        The dates, for a policy that was chosen with a period. The unit stays the policy's.
    label, score, data, count, by, confidence, cost_fp, cost_fn, encoding, sheet, tags, drop_missing, predicted,
    top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id, same_order, no_header,
    value
        As in `evaluate`.

    Returns
    -------
    Check

    Examples
    --------
    >>> policy = cl.choose("fraud", "score", data="examples/fraud.csv", require="fpr<=0.01").policy
    >>> cl.check(policy, data="examples/fraud.csv").status
    'holds'
    """
    arguments = locals() | {"per": group}
    if not isinstance(policy, Policy):
        policy = Policy.from_dict(policy) if isinstance(policy, Mapping) else Policy.load(policy)
    record, waived = policy.record, is_waiver(prevalence)
    arguments["confidence"] = record.read_with.confidence if confidence is None else confidence
    spec, analysis = InputSpec.of(arguments), build(AnalysisSpec, arguments | ({"prevalence": None} if waived else {}))
    refuse_unused_reading(data, spec)
    rows, settings, lacking = load_for_check(record, data, spec, analysis, prevalence_waived=waived)
    about = About(record.inputs.score_name, command.get())
    if isinstance(rows, Rows):
        return Check(
            checked(partial(check_policy, rows=rows, settings=settings, lacking=lacking), record, rows), about, policy
        )
    check_flags = partial(check_unlabelled, rows=rows, settings=settings, lacking=lacking)
    return _UnlabelledCheck(checked(check_flags, record, rows), about, policy)


class _UnlabelledCheck(Check):
    """A check of rows with no labels, which has few metrics and no curves."""

    def __getitem__(self, name: str) -> Estimate:
        return self.metrics.get(find(name).name, Estimate(nan, reason=NEEDS_LABELS))

    def curve(self, kind: str = "thresholds", *, of: Any = None) -> NoReturn:
        raise InputError(message("a curve needs labels, and these rows have none."))

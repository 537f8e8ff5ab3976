"""`check`: whether a policy still holds on new labelled data."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from cutline.api.calls import command, public
from cutline.api.policy import Policy
from cutline.api.results import Check
from cutline.checking.judging import check_policy
from cutline.data.for_check import is_waiver, load_for_check
from cutline.data.loader import refuse_file_options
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
    Labels,
    PrevalenceNow,
    Scores,
    Sheet,
    Tags,
    Weight,
)
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec, InputSpec


@public
def check(
    policy: Policy | Mapping[str, Any] | str | PathLike[str],
    label: Labels = None,
    score: Scores = None,
    *,
    data: Any = None,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: PrevalenceNow = None,
    by: By = None,
    confidence: Confidence = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
) -> Check:
    """Whether a policy's requirements hold on new labelled data, and its goal's metric is as good as forecast.

    With `data`, the columns that the policy was chosen on are used, unless others are named.

    Parameters
    ----------
    policy : Policy, its document, or the path of its file
    prevalence : float or "none", optional
        The share of positives in production now, or "none" to take this data's as it is.
    weight, cluster : column or "none", optional
        "none" goes without the weights or clusters that the policy was chosen with.
    label, score, data, count, by, confidence, cost_fp, cost_fn, encoding, sheet, tags, drop_missing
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
    arguments = dict(locals())
    if not isinstance(policy, Policy):
        policy = Policy.from_dict(policy) if isinstance(policy, Mapping) else Policy.load(policy)
    record, waived = policy.record, is_waiver(prevalence)
    arguments["confidence"] = record.read_with.confidence if confidence is None else confidence
    spec, analysis = InputSpec.of(arguments), build(AnalysisSpec, arguments | ({"prevalence": None} if waived else {}))
    refuse_file_options(data, spec.reading)
    rows, settings, lacking = load_for_check(record, data, spec, analysis, prevalence_waived=waived)
    return Check(check_policy(record, rows, settings, lacking), About(record.inputs.score_name, command.get()))

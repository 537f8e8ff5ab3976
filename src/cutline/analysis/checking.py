"""Whether a policy's requirements still hold on new labelled data."""

from dataclasses import replace
from typing import Literal

import numpy as np

from cutline.analysis.evaluation import evaluate_rows, split_rows
from cutline.analysis.records import Check, Settings, Tested
from cutline.analysis.source import with_decisions
from cutline.counts.rows import Rows
from cutline.decisions.goal import Requirement
from cutline.decisions.guarantees import shown_to_meet
from cutline.decisions.policy import PerLabel, Policy, Threshold, TopDown, flags
from cutline.uncertainty.cells import Cells

Status = Literal["holds", "broken", "inconclusive"]
_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<="}


def check_policy(policy: Policy, rows: Rows, settings: Settings) -> Check:
    rule = policy.rule
    subjects: dict[str | None, Rows] = {}
    if isinstance(rule, TopDown):
        evaluation = evaluate_rows(rows, replace(settings, split_thresholds=rule.thresholds))
        for node in rule.tree.splits():
            if (name := node.children[0].name) in rule.thresholds:
                own = split_rows(rows, node)
                assert own.scores is not None
                subjects[node.title] = replace(own, predicted=flags(own.scores, own.scale, rule.thresholds[name]))
    else:
        decided = with_decisions(rule, rows)
        if isinstance(rule, Threshold):
            evaluation = evaluate_rows(rows, replace(settings, threshold=rule.threshold, decides=True))
        elif isinstance(rule, PerLabel):
            evaluation = evaluate_rows(rows, replace(settings, thresholds=rule.thresholds, decides=True))
            subjects = {str(name): decided.column(index) for index, name in enumerate(rows.classes)}
        else:
            evaluation = evaluate_rows(decided, replace(settings, threshold=None, decides=True))
    cells = {name: _cells(own, settings) for name, own in subjects.items()}
    if rows.task == "binary":
        cells = {None: evaluation.cells}

    risk = 1 - settings.confidence
    # All must be shown to hold, so each takes the whole risk. Any one can break the policy, so there they share it.
    shared_risk = risk / max(1, len(cells) * sum(not bound.metric.total for bound in policy.requirements))
    tests = tuple(
        Tested(
            bound, name, own.estimates(bound.metric, settings.confidence).only(), _status(bound, own, risk, shared_risk)
        )
        for name, own in cells.items()
        for bound in policy.requirements
    )
    order: tuple[Status, ...] = ("broken", "inconclusive", "holds")
    return Check(evaluation, policy, tests, min((test.status for test in tests), key=order.index, default="holds"))


def _cells(rows: Rows, settings: Settings) -> Cells:
    cells = Cells.of_decisions(rows.truth, np.asarray(rows.predicted), rows.sample)
    return replace(cells, counts=cells.counts.priced(settings.costs))


def _status(bound: Requirement, cells: Cells, risk: float, shared_risk: float) -> Status:
    if bound.metric.total:
        return "holds" if bound.met_by(cells.counts) else "broken"
    counts = cells.counts.recounted(cells.counts.cells[:, None])
    if shown_to_meet(bound, counts, cells, risk)[0]:
        return "holds"
    opposite = replace(bound, operator=_OPPOSITE[bound.operator])
    return "broken" if shown_to_meet(opposite, counts, cells, shared_risk)[0] else "inconclusive"

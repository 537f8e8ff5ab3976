"""What can be judged of a policy before the labels arrive: the bounds on how many rows it flags."""

from dataclasses import dataclass, replace
from math import nan

import numpy as np

from cutline.checking.check_record import BoundTest, GoalCheck, UnlabelledCheckRecord
from cutline.checking.evidence import Evidence, most_rows
from cutline.checking.judging import Judge, Lacking, worst
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.rows import Predictions, Rows
from cutline.evaluation.records import BinaryEvaluation
from cutline.evaluation.settings import Settings
from cutline.messages import message
from cutline.metrics import decisions
from cutline.metrics.catalogue import COVERAGE
from cutline.rules.threshold import Threshold
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate

NEEDS_LABELS = message("it needs labels, and these rows have none")
_NEED_NO_LABELS = (decisions.flag_rate, decisions.flagged)
_JUDGED = {metric.name for metric in (*_NEED_NO_LABELS, COVERAGE)}


@dataclass(frozen=True, eq=False, kw_only=True)
class _Unlabelled(BinaryEvaluation):
    """Its cells count every row as a negative, so they are no confusion matrix."""

    @property
    def confusion(self) -> ConfusionCounts | None:
        return None


def check_unlabelled(
    policy: PolicyRecord, rows: Predictions, settings: Settings, lacking: Lacking
) -> UnlabelledCheckRecord:
    """Tests the bounds that need no labels. The others, and the goal, are inconclusive."""

    def evidence(flags: Array, among: Predictions) -> Evidence:
        cells = Cells.of_decisions(np.zeros(len(among), bool), flags, among.sample)
        return Evidence(cells, dropped_flags=(0, most_rows(rows.dropped, rows)))

    rule = policy.rule
    # Which rows come under a split of a hierarchy is told by their labels, so its flags cannot be counted.
    no_labels = np.zeros(rows.output.shape if rows.task == "multilabel" else len(rows), bool)
    split_up = {} if rule.tree else rule.parts(Rows(**vars(rows), truth=no_labels))
    parts = [
        replace(evidence(Threshold(part.threshold).decide(part.rows), part.rows), title=part.title or None, part=part)
        for part in split_up.values()
    ]
    if not parts and rule.task == "binary" and not rule.group_column:
        parts = [evidence(rule.decide(rows), rows)]
    held = [(bound, part) for part in parts for bound in policy.bounds_in(part.part) if bound.metric.name in _JUDGED]
    breakers = sum(not bound.metric.total for bound, _ in held)
    judge = Judge(settings.confidence, max(1, breakers), None, lacking, rows.dropped)
    tests = [judge.requirement(bound, part) for bound, part in held]
    tests += [
        BoundTest(bound, None, Estimate(nan, reason=NEEDS_LABELS), "inconclusive", NEEDS_LABELS)
        for bound in policy.requirements
        if not any(bound.text == judged.text for judged, _ in held)
    ]
    one_flag = rule.task == "binary" and not rule.abstains
    whole = evidence(rule.flags_in(rule.decide(rows)) if one_flag else np.zeros(len(rows), bool), rows)
    metrics = {metric.name: whole.estimate(metric, settings.confidence) for metric in _NEED_NO_LABELS}
    evaluation = _Unlabelled(
        task=rows.task,
        rows=rows.count,
        settings=replace(settings, rule=policy.rule),
        scale=rows.scale,
        metrics=metrics if one_flag else {},
        cells=whole.cells,
        notes=rows.notes,
        positive=policy.inputs.positive,
    )
    status = worst(test.status for test in tests) if tests else "inconclusive"
    goal = GoalCheck((), "inconclusive", policy.goal_decides, NEEDS_LABELS)
    return UnlabelledCheckRecord(evaluation, policy, tuple(tests), status, goal)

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
from cutline.counts.rows import Predictions
from cutline.evaluation.records import BinaryEvaluation
from cutline.evaluation.settings import Settings
from cutline.messages import message
from cutline.metrics import decisions
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate

NEEDS_LABELS = message("it needs labels, and these rows have none")
_NEED_NO_LABELS = (decisions.flag_rate, decisions.flagged)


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

    def evidence(flags: Array, title: str | None = None) -> Evidence:
        cells = Cells.of_decisions(np.zeros(len(rows), bool), flags, rows.sample)
        return Evidence(cells, title, dropped_flags=(0, most_rows(rows.dropped, rows)))

    decided = policy.rule.decide(rows)
    # Which rows come under a split of a hierarchy is told by their labels, so its flags cannot be counted.
    columns = list(decided.reshape(len(rows), -1).T) if decided.dtype == bool else []
    titles: list[str | None] = [str(name) for name in rows.classes] if decided.ndim == 2 else [None]
    parts = list(map(evidence, columns, titles))
    judged = [bound for bound in policy.requirements if parts and bound.metric in _NEED_NO_LABELS]
    breakers = len(parts) * sum(not bound.metric.total for bound in judged)
    judge = Judge(settings.confidence, max(1, breakers), None, lacking, rows.dropped)
    tests = [judge.requirement(bound, part) for part in parts for bound in judged]
    tests += [
        BoundTest(bound, None, Estimate(nan, reason=NEEDS_LABELS), "inconclusive", NEEDS_LABELS)
        for bound in policy.requirements
        if bound not in judged
    ]
    whole = parts[0] if len(parts) == 1 else evidence(np.zeros(len(rows), bool))
    metrics = {metric.name: whole.estimate(metric, settings.confidence) for metric in _NEED_NO_LABELS}
    evaluation = _Unlabelled(
        task=rows.task,
        rows=rows.count,
        settings=replace(settings, rule=policy.rule),
        scale=rows.scale,
        metrics=metrics if len(parts) == 1 else {},
        cells=whole.cells,
        notes=rows.notes,
        positive=policy.inputs.positive,
    )
    status = worst(test.status for test in tests) if tests else "inconclusive"
    goal = GoalCheck((), "inconclusive", policy.goal_decides, NEEDS_LABELS)
    return UnlabelledCheckRecord(evaluation, policy, tuple(tests), status, goal)

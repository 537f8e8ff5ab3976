"""What a check of a policy finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from cutline.choosing.period_record import Periods
from cutline.choosing.policy_record import PolicyRecord
from cutline.evaluation.records import EvaluationRecord
from cutline.request.goal import Requirement
from cutline.uncertainty.estimate import Estimate

Status = Literal["holds", "broken", "inconclusive"]


class BoundTest(NamedTuple):
    """One bound, set against new data."""

    requirement: Requirement
    subject: str | None
    """The label or split, where the policy has several thresholds."""
    estimate: Estimate
    status: Status
    reason: str | None = None
    """What settled the status, where the estimate alone does not show it."""


class GoalCheck(NamedTuple):
    """The goal's metric against the bad end of its saved forecast. A total is compared per row."""

    tests: tuple[BoundTest, ...]
    status: Status
    decides: bool
    """False where the goal is only what the requirements trade against, so that it cannot break the policy."""
    reason: str | None = None
    """Why the goal, or a part of it, could not be tested."""


@dataclass(frozen=True, eq=False)
class CheckRecord:
    """A policy's evaluation on new data, with the test of each bound and the status that they give."""

    evaluation: EvaluationRecord
    policy: PolicyRecord
    tests: tuple[BoundTest, ...]
    status: Status
    goal: GoalCheck
    periods: Periods | None = None
    """Where totals are per mean period."""


@dataclass(frozen=True, eq=False)
class UnlabelledCheckRecord(CheckRecord):
    """A check on rows with no labels. Its evaluation holds only the metrics that need none."""

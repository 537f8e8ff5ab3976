"""Whether a policy's requirements and its forecast still hold on new labelled data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, nan
from typing import NamedTuple

from cutline.checking.check_record import BoundTest, CheckRecord, GoalCheck, Status
from cutline.checking.evidence import Evidence, gather_evidence
from cutline.checking.saved_forecast import Target, compared_name, targets
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Rows
from cutline.evaluation.basis import counts_rows
from cutline.evaluation.missing_labels import LabelGap, label_gap, led_by
from cutline.evaluation.records import Finding
from cutline.evaluation.settings import Settings
from cutline.messages import joined, message, plural
from cutline.metrics.titles import metric_name
from cutline.request.goal import Requirement

WORST_FIRST: tuple[Status, ...] = ("broken", "inconclusive", "holds")


class Lacking(NamedTuple):
    """What the policy was chosen with and this check goes without, each as a reason that names the remedy."""

    weight: str | None = None
    cluster: str | None = None
    costs: str | None = None
    values: str | None = None


def check_policy(policy: PolicyRecord, rows: Rows, settings: Settings, lacking: Lacking) -> CheckRecord:
    """Tests each of a policy's requirements, and its goal against the forecast."""
    evaluation, evidence = gather_evidence(policy.rule, rows, settings)
    parts = [of_part for part, of_part in evidence.items() if part is not None]
    parts = parts or ([] if policy.rule.group_column else list(evidence.values()))
    held = [(bound, part) for part in parts for bound in policy.bounds_in(part.part)]
    goal_targets, untested = targets(policy)
    if lacking.costs and policy.objective and policy.objective[0].needs_costs:
        goal_targets, untested = [], lacking.costs
    if lacking.values and policy.objective and policy.objective[0].needs_values:
        goal_targets, untested = [], lacking.values

    # All must be shown to hold, so each takes the whole risk. Any one can break the policy, so there they share it.
    breakers = sum(not bound.metric.total for bound, _ in held)
    breakers += len(goal_targets) if policy.goal_decides else 0
    gap = label_gap(rows, policy.rule)
    judge = Judge(
        settings.confidence,
        max(1, breakers),
        gap,
        lacking,
        rows.dropped + (rows.ignored.cells if rows.ignored and rows.label_gaps else 0),
    )
    tests = tuple(judge.requirement(bound, part) for bound, part in held)
    goal_tests = tuple(judge.target(target, evidence[target.part]) for target in goal_targets)
    goal_status = worst([*(test.status for test in goal_tests), "inconclusive" if untested else "holds"])
    goal = GoalCheck(goal_tests, goal_status, policy.goal_decides, untested)

    # Where no row comes under any bound, as when all are of new groups, nothing has been shown.
    status = "inconclusive" if policy.requirements and not tests else goal.status
    if tests and not (goal.decides and goal.status == "broken"):
        status = worst(test.status for test in tests)
    if goal.status == "broken" and not goal.decides:
        evaluation = replace(evaluation, findings=(_goal_missed(goal), *evaluation.findings))
    return CheckRecord(led_by(evaluation, gap), policy, tests, status, goal)


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index)


def _goal_missed(goal: GoalCheck) -> Finding:
    test, *others = (test for test in goal.tests if test.status == "broken")
    name = compared_name(test.requirement.metric)
    if test.subject:
        name = message('{metric} for "{part}"', metric=metric_name(name), part=test.subject)
    sentences = [
        message(
            "{metric} is {value:.3g}, which is shown to be worse than forecast ({bound}).",
            metric=metric_name(name),
            value=test.estimate.value,
            bound=test.requirement.text,
        ),
        message("So it is for {count:amount} more.", count=len(others)) if others else "",
        message("The status rests on the requirements alone. Look for drift, and choose the threshold again."),
    ]
    return Finding("goal-missed", joined(sentences))


@dataclass(frozen=True)
class Judge:
    confidence: float
    breakers: int
    """How many tests could each break the policy."""
    gap: LabelGap | None
    lacking: Lacking
    dropped: int

    def requirement(self, bound: Requirement, evidence: Evidence) -> BoundTest:
        estimate = evidence.estimate(bound.metric, self.confidence)
        if not bound.metric.total:
            return BoundTest(bound, evidence.title, estimate, *self._tested(bound, bound, evidence))
        return BoundTest(bound, evidence.title, estimate, *self._of_total(bound, estimate.value, evidence))

    def target(self, target: Target, evidence: Evidence) -> BoundTest:
        """Tests the goal against its forecast. A total is compared per row."""
        estimate, rows = evidence.estimate(target.bound.metric, self.confidence), 1.0
        if target.bound.metric.total:
            rows = evidence.weight or nan
            estimate = estimate.per(rows)
        bound, lenient = (replace(per_row, bound=per_row.bound * rows) for per_row in (target.bound, target.lenient))
        return BoundTest(target.bound, evidence.title, estimate, *self._tested(bound, lenient, evidence))

    def _tested(self, bound: Requirement, lenient: Requirement, evidence: Evidence) -> tuple[Status, str | None]:
        """The status of a bound on the population that the rows came from."""
        if self.gap is not None and self.gap.spoils(bound.metric):
            return "inconclusive", self.gap.why_it_spoils(bound.metric)
        risk, doubt = 1 - self.confidence, self.lacking.weight or self.lacking.cluster
        if evidence.shows(lenient.opposite, risk / self.breakers):
            return "broken", doubt
        return ("holds", None) if doubt is None and evidence.shows(bound, risk) else ("inconclusive", doubt)

    def _of_total(self, bound: Requirement, total: float, evidence: Evidence) -> tuple[Status, str | None]:
        """The status of a bound on this file's total, to which the rows that were left out add."""
        least, most = evidence.dropped_flags if bound.metric.name == "flagged" else (0, inf if self.dropped else 0)
        unknown = plural(
            "{count:amount} row that was left out may add to it",
            "{count:amount} rows that were left out may add to it",
            count=self.dropped,
        )
        if not counts_rows(evidence.cells):
            # A re-weighted total is an estimate, like a rate.
            status, reason = self._tested(bound, bound, evidence)
            undone_by_more = "holds" if bound.is_ceiling else "broken"
            return ("inconclusive", unknown) if most and status == undone_by_more else (status, reason)
        met = [bound.met_at(total + added) for added in (least, most)]
        if met[0] != met[1]:
            return "inconclusive", unknown
        if met[0] and self.lacking.weight:
            return "inconclusive", self.lacking.weight
        reason = (
            message(
                "with the flagged rows that have no label, it comes to {total:amount}",
                total=(total + least) / bound.periods,
            )
            if least
            else None
        )
        return "holds" if met[0] else "broken", reason

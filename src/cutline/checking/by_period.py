"""A check of a policy whose totals are per period."""

from collections.abc import Callable
from dataclasses import replace

from cutline.checking.check_record import CheckRecord
from cutline.choosing.per_period import evaluation_per_period
from cutline.choosing.periods import periods_of, totals_by_period
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.arrays import add
from cutline.counts.calendar import Calendar
from cutline.counts.rows import Predictions, Rows


def check_by_period(
    check: Callable[[PolicyRecord], CheckRecord], policy: PolicyRecord, rows: Predictions, calendar: Calendar
) -> CheckRecord:
    """Runs a check with each bound on a total held to the mean period of these rows."""
    count = calendar.count
    stated = {bound.over(count): bound for bound in policy.requirements}
    record = check(replace(policy, requirements=tuple(stated)))
    tests = tuple(
        test._replace(requirement=stated[test.requirement], estimate=test.estimate.per(count))
        if test.requirement.metric.total
        else test
        for test in record.tests
    )
    totals = totals_by_period(policy.rule, calendar, record.evaluation.settings.costs, rows)
    unlabelled = dated_without_labels(rows)
    # Their weights were not read, so the unlabelled rows add only to a plain count.
    if unlabelled and rows.sample.row_weights is None and (unlabelled.costs or not policy.rule.needs_row_costs):
        totals = add(totals, totals_by_period(policy.rule, calendar, None, unlabelled))
    return replace(
        record,
        evaluation=evaluation_per_period(record.evaluation, count),
        policy=policy,
        tests=tests,
        periods=periods_of(calendar, totals, policy.requirements),
    )


def dated_without_labels(rows: Predictions) -> Predictions | None:
    """The rows that were left out for having no label, if they have dates. A check counts their flags too."""
    unlabelled = rows.unlabelled if isinstance(rows, Rows) else None
    return unlabelled if unlabelled is not None and unlabelled.days is not None else None

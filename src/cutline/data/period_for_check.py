"""The dates that a check needs where a policy's totals are per period."""

from typing import Any

from cutline.choosing.policy_record import PolicyRecord
from cutline.data.for_policy import has_columns
from cutline.messages import InputError, message
from cutline.request.parsing import refuse
from cutline.request.period import period_column
from cutline.request.specs import InputSpec


def with_period(policy: PolicyRecord, data: Any, spec: InputSpec) -> tuple[InputSpec, dict[str, str]]:
    """The spec with the policy's dates unless it names others, and that column by its role if the data lacks it."""
    stated = spec.columns.period
    if policy.read_with.period is None:
        refuse(["period"] if stated else [], message("the policy's totals are for a whole file"))
        return spec, {}
    chosen_with = period_column("period", policy.read_with.period)
    if stated is not None:
        if stated.unit not in (None, chosen_with.unit or "day"):
            raise InputError(
                message(
                    "the policy was chosen with {period:--period}, and its totals would not fit another unit.",
                    period=chosen_with.text,
                )
            )
        return spec, {}
    if has_columns(data, [chosen_with.dates]):
        return spec.with_columns(period=chosen_with), {}
    if any(bound.metric.total for bound in policy.requirements):
        raise InputError(
            message(
                'the policy bounds a total per period, and there is no column "{name}". Give the dates with '
                "{--period}.",
                name=chosen_with.dates,
            )
        )
    return spec, {"period": chosen_with.dates}

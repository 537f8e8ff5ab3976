"""Reading a model's output where there are no labels."""

from collections.abc import Callable
from dataclasses import replace

from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Predictions
from cutline.data.for_policy import predictions_for
from cutline.data.roles import Columns
from cutline.data.slicing import SettledSlices, grouping
from cutline.request.specs import InputSpec

Read = Callable[[Columns], Predictions]
"""Makes rows of prepared columns."""


def read_for_policy(policy: PolicyRecord, spec: InputSpec, columns: Columns) -> Predictions:
    """Prepared columns as a policy's rule sees them."""
    # They have been flattened and renamed, which must not happen twice.
    return predictions_for(policy, columns, spec.with_reading(flatten=False, map=None, map_predicted=None))


def provisional_slices(columns: Columns) -> dict[str, dict[str, int]]:
    """The slices of one part of the data, by column, in a form that adds over the parts."""
    return {
        way: dict.fromkeys(grouping(group[0], way, in_parts=True).names, 1)
        for (role, way), group in columns.items()
        if role == "by"
    }


def read_with_slices(read: Read, columns: Columns, slices: dict[str, SettledSlices] | None) -> Predictions:
    """The rows with their slices. Where they are one part of the data, `slices` are those of all parts."""
    rows = read({role: group for role, group in columns.items() if role[0] != "by"})
    groupings = {
        way: grouping(group[0], way, in_parts=slices is not None, weights=rows.sample.weights)
        for (role, way), group in columns.items()
        if role == "by"
    }
    if slices is not None:
        groupings = {way: slices[way].of(provisional) for way, provisional in groupings.items()}
    return replace(rows, groupings=groupings)

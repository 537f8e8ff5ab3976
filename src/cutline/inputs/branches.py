"""The probabilities that a hierarchy's own models give at each split."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.decisions.tree import Node
from cutline.errors import InputError, suggestion
from cutline.inputs.column import to_column
from cutline.inputs.gathering import aligned, cleaned, column_names, frame_columns, is_frame
from cutline.inputs.numbers import refuse_rows
from cutline.wording import listed


def branch_probabilities(tree: Node, given: Any) -> dict[str, Array]:
    """Every node's probability given its parent."""
    if not (isinstance(given, Mapping) or is_frame(given)) or not column_names(given):
        raise InputError('give each branch\'s probability given its parent, as in {"AB": p_ab, "A": p_a_given_ab}.')
    names = [node.name for node in tree.walk()[1:]]
    values = frame_columns(given, column_names(given))
    for name in values.keys() - set(names):
        raise InputError(f'"{name}" is not in the hierarchy.{suggestion(name, names)}')
    columns = {
        ("score", name): [
            to_column(np.atleast_1d(own) if isinstance(own, int | float) else own, f'the probability of "{name}"')
        ]
        for name, own in values.items()
    }
    known = {name: own[0] for (_, name), own in cleaned(aligned(columns), {"missing_remedy": ""})[0].items()}
    for column in known.values():
        if column.values.ndim > 1:
            raise InputError(f"{column.title} must be one column.")
        if not 0 <= column.ends[0] <= column.ends[1] <= 1:
            refuse_rows(
                column, (column.values < 0) | (column.values > 1), "value outside 0 to 1|values outside 0 to 1", ""
            )

    found: dict[str, Array] = {}
    first = next(iter(known.values()))
    for node in (node for node in tree.walk() if node.children):
        own = {
            child.name: known[child.name].values.astype(np.float64) for child in node.children if child.name in known
        }
        lacking = [child.name for child in node.children if child.name not in own]
        if len(lacking) > 1:
            raise InputError(f"the split {node.title} needs a probability for all but one of {listed(lacking)}.")
        rest = 1 - sum(own.values(), np.zeros(len(first)))
        if (wrong := (rest < -0.01) | ((rest > 0.01) & (not lacking))).any():
            row = int(wrong.argmax())
            raise InputError(
                f"at the split {node.title}, the probabilities of "
                f"{first.locate(row)} sum to {1 - rest[row]:.6g}, not 1."
            )
        found |= own | dict.fromkeys(lacking, rest.clip(0))
    return found

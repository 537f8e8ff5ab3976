"""The probabilities that a hierarchy's own models give at each split."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.data.cleaning import cleaned
from cutline.data.containers import to_column
from cutline.data.frames import column_names, frame_columns, is_frame
from cutline.data.numeric_columns import refuse_rows
from cutline.data.roles import aligned
from cutline.messages import InputError, listed, message, noun, suggestion
from cutline.request.specs import Reading
from cutline.rules.tree import Node


def branch_probabilities(tree: Node, given: Any) -> dict[str, Array]:
    """Every node's probability given its parent."""
    if not (isinstance(given, Mapping) or is_frame(given)) or not column_names(given):
        raise InputError(
            message('give each branch\'s probability given its parent, as in {{"AB": p_ab, "A": p_a_given_ab}}.')
        )
    names = [node.name for node in tree.walk()[1:]]
    values = frame_columns(given, column_names(given))
    for name in values.keys() - set(names):
        raise InputError(message('"{name}" is not in the hierarchy.{hint}', name=name, hint=suggestion(name, names)))
    columns = {
        ("score", name): [
            to_column(
                np.atleast_1d(stated) if isinstance(stated, int | float) else stated,
                message('the probability of "{name}"', name=name),
            )
        ]
        for name, stated in values.items()
    }
    known = {name: stated[0] for (_, name), stated in cleaned(aligned(columns), Reading(), "")[0].items()}
    for column in known.values():
        if column.values.ndim > 1:
            raise InputError(message("{title} must be one column.", title=column.title))
        if not 0 <= column.ends[0] <= column.ends[1] <= 1:
            refuse_rows(
                column,
                (column.values < 0) | (column.values > 1),
                noun("value outside 0 to 1", "values outside 0 to 1"),
                "",
            )

    shares: dict[str, Array] = {}
    first = next(iter(known.values()))
    for node in (node for node in tree.walk() if node.children):
        stated = {
            child.name: known[child.name].values.astype(np.float64) for child in node.children if child.name in known
        }
        lacking = [child.name for child in node.children if child.name not in stated]
        if len(lacking) > 1:
            raise InputError(
                message(
                    "the split {title} needs a probability for all but one of {lacking}.",
                    title=node.title,
                    lacking=listed(lacking),
                )
            )
        rest = 1 - sum(stated.values(), np.zeros(len(first)))
        if (wrong := (rest < -0.01) | ((rest > 0.01) & (not lacking))).any():
            row = int(wrong.argmax())
            raise InputError(
                message(
                    "at the split {title}, the probabilities of {locate} sum to {rest:.6g}, not 1.",
                    title=node.title,
                    locate=first.locate(row),
                    rest=1 - rest[row],
                )
            )
        shares |= stated | dict.fromkeys(lacking, rest.clip(0))
    return shares

"""Building a hierarchy from its nested form, and checking it against the classes and thresholds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cutline import limits
from cutline.counts.rows import Label, as_label
from cutline.messages import InputError, listed, message
from cutline.rules.tree import Node


def tree_of(spec: object) -> Node:
    """The hierarchy that `{"AB": ["A", "B"], "C": []}` describes."""
    if not isinstance(spec, Mapping) or not spec:
        raise InputError(message('a hierarchy is an object such as {{"AB": ["A", "B"], "C": []}}.'))
    seen: set[str] = set()

    def node(name: Any, below: Any, depth: int) -> Node:
        limits.TREE_DEPTH.check(depth)
        name = as_label(name)
        if not isinstance(name, str | int) or name == "":
            raise InputError(
                message(
                    "a name in the hierarchy must be text or a whole number, but one is {name!r}.", name=str(name)[:60]
                )
            )
        if str(name) in seen:
            raise InputError(
                message('"{name}" appears twice in the hierarchy. Each group and class has one place.', name=name)
            )
        seen.add(str(name))
        limits.CLASSES.check(len(seen))
        if isinstance(below, list | tuple):
            return Node(str(name), tuple(node(leaf, [], depth + 1) for leaf in below))
        if not isinstance(below, Mapping):
            raise InputError(
                message(
                    'in the hierarchy, "{name}" must hold a list of classes or another object, but holds {held!r}.',
                    name=name,
                    held=str(below)[:60],
                )
            )
        return Node(str(name), tuple(node(child, deeper, depth + 1) for child, deeper in below.items()))

    tree = Node("", tuple(node(name, below, 1) for name, below in spec.items()))
    if len(tree.leaves) < 2:
        raise InputError(message("a hierarchy needs at least two classes."))
    return tree


def check_leaves(tree: Node, classes: Sequence[Label]) -> None:
    """Refuses a hierarchy whose leaves are not the classes."""
    names, leaves = [str(name) for name in classes], set(tree.leaves)
    if absent := [name for name in names if name not in leaves]:
        raise InputError(
            message(
                "the hierarchy has no leaf for {absent}. Its leaves are {leaves}.",
                absent=listed(absent),
                leaves=listed(tree.leaves, 8),
            )
        )
    if unknown := sorted(leaves - set(names)):
        raise InputError(
            message(
                "the hierarchy's {unknown} is not among the classes, which are {classes}.",
                unknown=listed(unknown),
                classes=listed(names, 8),
            )
        )


def check_branches(tree: Node, thresholded: Iterable[str]) -> None:
    """Refuses thresholds that are not each for one branch of a two-way split."""
    names = set(thresholded)
    for first, second in tree.branch_pairs:
        if first in names and second in names:
            raise InputError(
                message(
                    '"{first}" and "{second}" are the two branches of one split, so give a threshold for only one.',
                    first=first,
                    second=second,
                )
            )
    if unknown := sorted(names.difference(*tree.branch_pairs)):
        raise InputError(message("{names} is no branch of a two-way split.", names=listed(unknown)))

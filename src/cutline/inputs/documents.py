"""The small files beside the data: JSON documents, hierarchies and cost matrices."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array
from cutline.counts.rows import Label
from cutline.decisions.tree import Node
from cutline.errors import InputError, option
from cutline.inputs.column import from_polars, plain, to_column
from cutline.inputs.files import open_table
from cutline.inputs.gathering import column_names, frame_columns, is_frame
from cutline.inputs.labels import class_coding
from cutline.inputs.numbers import costs_in_range, numeric, refuse_rows
from cutline.wording import listed


def read_json(path: str | os.PathLike[str], kind: str) -> Any:
    try:
        with Path(path).open("rb") as file:
            content = file.read(limits.JSON_BYTES.most + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the {kind} {path}: {getattr(error, 'strerror', error)}.") from None
    limits.JSON_BYTES.check(len(content))
    return parse_json(content, f"the {kind} {path}")


def parse_json(content: bytes, title: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError(f'"{Counter(name for name, _ in pairs).most_common(1)[0][0]}" appears twice')
        return found

    def finite(text: str) -> float:
        if not math.isfinite(value := float(text)):
            raise ValueError(f"{text[:40]} is no finite number")
        return value

    try:
        return json.loads(content, object_pairs_hook=without_repeats, parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{title} is damaged or is not JSON: {error}.") from None


def tree_of(spec: Any) -> Node:
    """From `{"AB": ["A", "B"], "C": []}`, or the path of a file that holds it."""
    if isinstance(spec, str | os.PathLike):
        spec = read_json(spec, "hierarchy")
    if not isinstance(spec, Mapping) or not spec:
        raise InputError('a hierarchy is an object such as {"AB": ["A", "B"], "C": []}.')
    seen: set[str] = set()

    def node(name: Any, below: Any, depth: int) -> Node:
        limits.TREE_DEPTH.check(depth)
        name = plain(name)
        if not isinstance(name, str | int) or name == "":
            raise InputError(f"a name in the hierarchy must be text or a whole number, but one is {str(name)[:60]!r}.")
        if str(name) in seen:
            raise InputError(f'"{name}" appears twice in the hierarchy. Each group and class has one place.')
        seen.add(str(name))
        limits.CLASSES.check(len(seen))
        if isinstance(below, list | tuple):
            return Node(str(name), tuple(node(leaf, [], depth + 1) for leaf in below))
        if not isinstance(below, Mapping):
            raise InputError(
                f'in the hierarchy, "{name}" must hold a list of classes or '
                f"another object, but holds {str(below)[:60]!r}."
            )
        return Node(str(name), tuple(node(child, own, depth + 1) for child, own in below.items()))

    tree = Node("", tuple(node(name, below, 1) for name, below in spec.items()))
    if len(tree.leaves) < 2:
        raise InputError("a hierarchy needs at least two classes.")
    return tree


def check_tree(tree: Node, classes: Sequence[Label]) -> None:
    names, leaves = [str(name) for name in classes], set(tree.leaves)
    if absent := [name for name in names if name not in leaves]:
        raise InputError(f"the hierarchy has no leaf for {listed(absent)}. Its leaves are {listed(tree.leaves, 8)}.")
    if unknown := sorted(leaves - set(names)):
        raise InputError(f"the hierarchy's {listed(unknown)} is not among the classes, which are {listed(names, 8)}.")


def cost_matrix(given: Any, classes: Sequence[Label], encoding: str | None) -> Array:
    """True classes down and decisions across, from a file, a frame, nested dicts, or a matrix in the classes' order."""
    limits.COST_MATRIX_CLASSES.check(len(classes))
    across: list[Any]
    if isinstance(given, str | os.PathLike):
        table = open_table([given], [str(name) for name in classes], encoding=encoding)
        if Path(given).is_file():
            limits.JSON_BYTES.check(Path(given).stat().st_size)
        across = [name for name in table.columns[1:] if name]
        batch = table.read(across, table.columns[:1])
        down = batch.others[table.columns[0]].to_list()
        columns = [
            replace(from_polars(batch.numbers[name], f'the cost column "{name}"'), locate=batch.locate)
            for name in across
        ]
    elif isinstance(given, Mapping):
        if not all(isinstance(row, Mapping) for row in given.values()):
            raise InputError(f"{option('costs')} as a dict is {{true class: {{decision: cost}}}}.")
        down, across = list(given), list(dict.fromkeys(name for row in given.values() for name in row))
        cells = [[row.get(name, 0 if name == truth else None) for truth, row in given.items()] for name in across]
        columns = [to_column(own, f'the cost of deciding "{name}"') for name, own in zip(across, cells, strict=True)]
    elif is_frame(given):
        across = column_names(given)
        own = frame_columns(given, across)
        down = list(own[across.pop(0)] if len(across) > len(classes) else getattr(given, "index", across))
        columns = [to_column(own[name], f'the cost column "{name}"') for name in across]
    else:
        down = across = list(classes)
        columns = [to_column(given, "costs")]
        if columns[0].values.shape != (len(classes),) * 2:
            raise InputError(
                f"{option('costs')} must be a {len(classes)} by {len(classes)} matrix, in the classes' order."
            )
    columns = [numeric(column) for column in columns]
    for column in columns:
        if (absent := column.absent()) is not None:
            refuse_rows(column, absent, "missing value", "Every pair of classes needs a cost.")
        costs_in_range(column)
    rows, decisions = _order(down, classes, "row"), _order(across, classes, "column")
    return np.column_stack([column.values for column in columns]).astype(np.float64)[np.ix_(rows, decisions)]


def _order(names: Sequence[Any], classes: Sequence[Label], side: str) -> list[int]:
    places = class_coding(names, classes, "the cost matrix", "").places
    if unknown := [name for name in names if name not in places]:
        raise InputError(
            f"the cost matrix has a {side} for {listed(unknown)}, but the classes are {listed(classes, 8)}."
        )
    found = [places[name] for name in names]
    if sorted(found) != list(range(len(classes))):
        wrong = [name for place, name in enumerate(classes) if found.count(place) != 1]
        raise InputError(f"the cost matrix needs exactly one {side} for {listed(wrong)}.")
    return sorted(range(len(found)), key=found.__getitem__)

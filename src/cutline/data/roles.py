"""The columns of a call, by what each is for."""

import numpy as np

from cutline.counts.arrays import Array
from cutline.data.column import Column
from cutline.messages import InputError, counted, message

Role = tuple[str, str]
"""What a column is for, and for scores and slices which model or slice it is."""
Columns = dict[Role, list[Column]]

LABEL, WEIGHT, COUNT, CLUSTER, COST_FP, COST_FN, ID = (
    (name, "") for name in ("label", "weight", "count", "cluster", "cost_fp", "cost_fn", "id")
)
SCORE, BANDS = ("score", ""), ("bands", "")
ELEMENT = ("element", "")
"""Each flattened element's place in its row."""
NUMERIC_ROLES = {"score", "top_score", "weight", "count", "cost_fp", "cost_fn"}
MAY_BE_SEVERAL = {"label", "score", "predicted", "show"}


def taken(columns: Columns, rows: Array) -> Columns:
    """Some of the rows."""
    return {role: [column.take(rows) for column in group] for role, group in columns.items()}


def aligned(columns: Columns) -> Columns:
    """The columns, once they are known to be of the same rows."""
    every = [column for group in columns.values() for column in group]
    for column in every:
        if len(column) != len(every[0]):
            raise InputError(
                message(
                    "{first} has {rows} but {other} has {count:,}. They must be of one length.{hint}",
                    first=every[0].title,
                    rows=counted(len(every[0]), "row"),
                    other=column.title,
                    count=len(column),
                    hint=_length_hint(column, every[0]),
                )
            )
    indexed = [column for column in every if column.index is not None]
    for column in indexed:
        if not column.index.equals(indexed[0].index):
            raise InputError(
                message(
                    "{first} and {other} have different pandas indexes, so their rows may not match. "
                    "Align them with .reindex(), or pass .to_numpy() to match by position.",
                    first=indexed[0].title,
                    other=column.title,
                )
            )
    return columns


def _length_hint(column: Column, labels: Column) -> str:
    """How to mend a column that holds the right number of rows along another axis, with a space before it."""
    parts = column.levels if column.has_lists else column.values if column.values.ndim > 1 else None
    if (
        parts is None
        and column.values.dtype.kind == "f"
        and len(labels) > 2
        and len(column) > len(labels)
        and not len(column) % len(labels)
    ):
        return message(
            " If it holds {width} scores for each row, give them as a matrix: row by row that is {title}.reshape(-1, "
            "{width}), and class by class {title}.reshape({width}, -1).T",
            width=len(column) // len(labels),
            title=column.title,
        )
    if parts is None or any(part is None for part in parts[:1000]) or not len(parts):
        return ""
    lengths = np.array([len(part) for part in parts])[column.values] if column.has_lists else column.values.shape[1]
    rows = len(labels)
    if np.all(lengths == rows) and np.ndim(parts[0]) > 1 and labels.values.shape[1:] != (len(column),):
        return message(
            " It holds several outputs. Pass the one with the scores, such as: {title}[0]", title=column.title
        )
    if np.all(lengths == rows) and np.ndim(parts[0]) == 2:
        return message(
            " It holds a matrix for each label, as scikit-learn's multi-output models give. Keep each one's positive "
            "column: np.column_stack([matrix[:, 1] for matrix in {title}])",
            title=column.title,
        )
    if np.all(lengths == rows):
        return message(" Its rows and columns may be swapped: np.transpose({title})", title=column.title)
    if np.broadcast_to(lengths, len(column)).sum() == rows:
        return message(" It may be a list of batches: np.concatenate({title})", title=column.title)
    return ""

"""The result of `mistakes`, and the making of its table."""

from typing import Any

import numpy as np

from cutline.api.results import Result, Tables
from cutline.counts.rows import Rows
from cutline.data.labels import spelling
from cutline.data.shown_columns import as_numbers
from cutline.data.tally_contents import Origin
from cutline.evaluation.mistakes import CREDIT, MistakesRecord, Worst
from cutline.files.lazy_polars import pl
from cutline.formats.mistakes_json import mistakes_document
from cutline.messages import in_force
from cutline.present.outline import About


class Mistakes(Result):
    """What `mistakes` gives. `to_frame()` has a row for each mistake, worst first.

    Attributes
    ----------
    task, rows
        The kind of task, and the number of rows.
    count : int
        How many decisions are wrong, whether or not `top` keeps them all.
    notes : list of str
        What was done to the data.

    Examples
    --------
    >>> result = cl.mistakes([0, 0, 1, 1], [0.1, 0.7, 0.4, 0.9], top=1)
    >>> result.count, result.to_frame().rows()
    (2, [(1, 0, 1, 0.7)])
    """

    record: MistakesRecord

    def __init__(self, record: MistakesRecord, about: About) -> None:
        self.record, self.about, self.notes = record, about, list(map(in_force, record.notes))
        self.task, self.rows, self.count = record.task, record.worst.rows, record.worst.count

    def _tables(self) -> Tables:
        return {"mistakes": self.record.table.clone}

    def to_dict(self) -> dict[str, Any]:
        return mistakes_document(self.record)


def named_table(worst: Worst, head: Rows, origin: Origin) -> "pl.DataFrame":
    """The mistakes, with each class by its name."""
    columns: dict[str, Any] = {name: values for name, values in worst.columns.items() if name != CREDIT}
    classes = _names(list(head.classes))
    sides = _names([_negative(head, origin), head.classes[0]]) if head.task == "binary" else pl.Series([0, 1])
    outcomes = classes if head.task == "multiclass" else sides
    for name, names in (("class", classes), ("label", outcomes), ("predicted", outcomes)):
        if name in columns:
            columns[name] = names.gather(columns[name].astype(np.uint32))
    return pl.DataFrame(columns)


def beside(table: "pl.DataFrame", shown: "dict[str, pl.Series]") -> "pl.DataFrame":
    """The table with the shown columns last. One whose name is taken gets "shown_" before it."""
    for name, values in shown.items():
        free = name
        while free in table.columns:
            free = f"shown_{free}"
        table = table.hstack([values.alias(free)])
    return table


def _negative(head: Rows, origin: Origin) -> str:
    """What to call the rows of a binary task that are not positive."""
    positive = head.classes[0]
    others = [str(name) for name in origin.classes if name != positive]
    if origin.negative is not None or len(others) == 1:
        return origin.negative or others[0]
    if others or spelling(positive) != "1":
        return f"not {positive}"
    return "0" if str(positive) == "1" else "False"


def _names(classes: list[Any]) -> "pl.Series":
    """Classes as booleans or numbers where they all are, and else as text."""
    texts = [str(name) for name in classes]
    if any(isinstance(name, bool) for name in classes) and set(texts) <= {"False", "True"}:
        return pl.Series([text == "True" for text in texts])
    return as_numbers(pl.Series([text.encode(errors="replace").decode() for text in texts]))

"""Reading the rows that were dropped for having no label, as far as their scores or decisions."""

from dataclasses import replace

import numpy as np

from cutline.counts.arrays import Array, any_in_row
from cutline.counts.labelling import Labelling, class_key
from cutline.counts.rows import Predictions, Rows
from cutline.counts.sample import Sample
from cutline.data.cleaning import Dropped
from cutline.data.column import Column
from cutline.data.labels import spelling
from cutline.data.roles import COST_FN, COST_FP, COUNT, LABEL, PERIOD, Columns, taken
from cutline.data.schema import Schema
from cutline.data.survey import ModelColumns
from cutline.messages import plural
from cutline.request.specs import InputSpec


def _unusable(column: Column) -> Array:
    """Which rows have no value, or an infinite one. They are dropped already, so neither is an error."""
    absent = column.absent()
    unusable = np.zeros(len(column), bool) if absent is None else absent
    if column.values.dtype.kind == "f":
        unusable = unusable | any_in_row(~np.isfinite(column.values))
    return unusable


def unlabelled_columns(dropped: Dropped, spec: InputSpec, model: str = "") -> Columns | None:
    """One model's output on the rows that have it and lack a label, with their counts and costs if all have those."""
    # With tags, an empty cell is a row that has none.
    if dropped.columns is None or spec.reading.tags:
        return None
    outputs = [role for kind in ("score", "predicted", "top_score") if (role := (kind, model)) in dropped.columns]
    outputs = outputs[:1] if outputs[0][0] == "score" else outputs
    unlabelled, unscored = (
        np.any([_unusable(column) for role in roles for column in dropped.columns[role]], axis=0)
        for roles in ([LABEL], outputs)
    )
    if not (wanted := unlabelled & ~unscored).any():
        return None
    roles = [role for role in (*outputs, COUNT, COST_FP, COST_FN, PERIOD) if role in dropped.columns]
    columns = taken({role: dropped.columns[role] for role in roles}, wanted.nonzero()[0])
    for together in ((COUNT,), (COST_FP, COST_FN)):
        if any(_unusable(column).any() or column.ends[0] < 0 for role in together for column in columns.get(role, ())):
            columns = {role: group for role, group in columns.items() if role not in together}
    if PERIOD in columns and _unusable(columns[PERIOD][0]).any():
        del columns[PERIOD]
    return columns


def read_unlabelled(
    columns: Columns, schema: Schema, spec: InputSpec, model: str = ""
) -> tuple[Labelling, Predictions | None]:
    """The histogram of `unlabelled_columns`, and the rows themselves where they have scores."""
    part = ModelColumns.of(columns, model)
    if (
        (part.scores is None or (part.top_scores and schema.task != "binary"))
        and schema.task != "multilabel"
        and not schema.one_hot
    ):
        counts = columns[COUNT][0].values.astype(np.float64) if COUNT in columns else None
        keys = _decision_keys(part.by_role["predicted"][0], schema)
        return Labelling.of(keys, Sample(counts), labelled=False, by_class=schema.task == "multiclass"), None
    if not (COST_FP in columns or COST_FN in columns or spec.columns.prices):
        spec = spec.with_columns(costs_by_row=False)
    rows = schema.predictions(part, spec, in_parts=spec.reading.may_be_empty)
    return rows.histogram(labelled=False), None if rows.scores is None else rows


def _decision_keys(column: Column, schema: Schema) -> Array:
    """Decisions as `Rows.histogram` reads them. One may be of a class that no labelled row has."""
    assert column.levels is not None
    if schema.task == "binary":
        keys = [float(spelling(level) == spelling(schema.positive)) for level in column.levels]
    else:
        places = schema.coding.places
        keys = [class_key(schema.classes[places[level]] if level in places else level) for level in column.levels]
    return np.asarray(np.array(keys)[column.values])


def with_dropped(rows: Rows, dropped: Dropped, schema: Schema, spec: InputSpec, model: str = "") -> Rows:
    """The rows, with what is known of those that were left out."""
    rows = replace(rows, dropped=dropped.rows, notes=dropped_note(dropped.rows) + rows.notes)
    if (columns := unlabelled_columns(dropped, spec, model)) is None:
        return rows
    histogram, unlabelled = read_unlabelled(columns, schema, spec, model)
    labelling = histogram + rows.histogram() if len(rows) else histogram
    return replace(rows, labelling=labelling, unlabelled=unlabelled)


def dropped_note(dropped: int) -> tuple[str, ...]:
    if not dropped:
        return ()
    return (
        plural(
            "{count:amount} row with a missing value was left out.",
            "{count:amount} rows with a missing value were left out.",
            count=dropped,
        ),
    )


def is_dropped_note(note: str) -> bool:
    return note.endswith(" left out.") and " with a missing value " in note

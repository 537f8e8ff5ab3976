"""The loader's stages in order: gather the columns, reshape and clean them, infer a schema, and read Rows by it."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Rows
from cutline.data.cleaning import Dropped, prepared
from cutline.data.first_run import refuse_top_score_alone, require_label_and_output
from cutline.data.frames import is_files
from cutline.data.inference import infer_schema
from cutline.data.opening import Input, open_input
from cutline.data.roles import Columns
from cutline.data.schema import Schema
from cutline.data.survey import ModelColumns
from cutline.data.unlabelled import with_dropped
from cutline.files import Table
from cutline.messages import message
from cutline.progress import stage
from cutline.request.parsing import given, refuse
from cutline.request.specs import InputSpec

_PLAIN_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def refuse_unused_reading(data: Any, spec: InputSpec, costs: object = None) -> None:
    """Refuses the options for files where none is read. `costs` is a cost matrix, which may be one."""
    if spec.reading.labels_from is None and spec.columns.id is not None:
        refuse(["id"], message("there is no {--labels-from} to join"))
    if not is_files(data) and not isinstance(data, Table):
        unused = {"sheet", "no_header", "encoding"} - ({"encoding"} if is_files(costs) else set())
        unused -= {"encoding", "no_header"} if is_files(spec.reading.labels_from) else set()
        refuse(sorted(unused.intersection(given(spec.reading))), message("this data is no file"))


@stage(message("Checking"))
def rows_of(columns: Columns, dropped: Dropped, spec: InputSpec, model: str = "") -> tuple[Rows, Schema]:
    """One model's rows from cleaned columns, and the schema that they were read by."""
    part, meaning = ModelColumns.of(columns, model), spec.meaning
    if part.scores is None and meaning.classes is None and meaning.hierarchy is not None:
        spec = spec.with_meaning(classes=tuple(meaning.hierarchy.leaves))
    schema = infer_schema(part.survey(spec), spec)
    rows = schema.rows(part, spec)
    if spec.reading.ignore_label or dropped.ignored.cells:
        rows = replace(rows, ignored=dropped.ignored)
    if part.by_role["label"][0].had_empty_cells:
        rows = replace(rows, label_gaps=rows.histograms_by_label())
    return with_dropped(rows, dropped, schema, spec, model) if dropped.rows else rows, schema


def labelled_input(data: Any, spec: InputSpec, costs: object = None) -> Input:
    """The open data of a call that judges one model. Where that names no columns, the error offers some."""
    require_label_and_output(data, spec, load)
    refuse_unused_reading(data, spec, costs)
    return open_input(data, spec)


def load(data: Any, spec: InputSpec) -> tuple[Rows, Schema]:
    """The rows and their schema, for use within the call."""
    return read_rows(labelled_input(data, spec), spec)


def read_rows(source: Input, spec: InputSpec, *, lasting: bool = False) -> tuple[Rows, Schema]:
    """The rows and their schema. `lasting` rows outlive the call, so they share no memory with the caller's arrays."""
    columns, dropped = prepared(source.columns(spec.reading), spec)
    rows, schema = rows_of(columns, dropped, spec)
    refuse_top_score_alone(source.data, spec, schema.survey)
    return detached(rows, columns) if lasting else rows, schema


def detached(rows: Rows, columns: Columns) -> Rows:
    """The rows with a copy of each array that is still the caller's. A binary result keeps only its own tally."""
    if rows.task == "binary":
        return rows
    originals = [each[0].values for each in columns.values()]

    def owned(values: Any) -> Any:
        shared = values is not None and any(np.may_share_memory(values, original) for original in originals)
        return values.copy(order="K") if shared else values

    sample = rows.sample
    weights = owned(sample.weights)
    row_weights = weights if sample.row_weights is sample.weights else owned(sample.row_weights)
    sample = replace(sample, weights=weights, row_weights=row_weights, units=owned(sample.units))
    return replace(
        rows,
        truth=owned(rows.truth),
        scores=owned(rows.scores),
        predicted=owned(rows.predicted),
        top_scores=owned(rows.top_scores),
        sample=sample,
    )


def are_plain(label: Any, score: Any) -> bool:
    """Whether these are NumPy columns that `plain_truth` can look at."""
    if not (type(label) is type(score) is np.ndarray and label.ndim == 1 and label.shape == score.shape):
        return False
    return len(label) > 0 and score.dtype in _PLAIN_FLOATS and label.dtype.kind in "biuf"


def plain_truth(label: Array, score: Array) -> Array | None:
    """A short cut for hot loops: the labels as booleans, if all are 0 or 1 and all scores finite.

    Anything else takes the whole way, which names the fault.
    """
    truth = label if label.dtype.kind == "b" else label == 1
    sound = truth is label or np.count_nonzero(truth) == np.count_nonzero(label != 0)
    return truth if sound and np.count_nonzero(np.isfinite(score)) == len(score) else None

"""Columns whose cells are records: one field of them, or the scores of the classes that they name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn, cast

import numpy as np

from cutline import limits
from cutline.data.column import Column, column_title
from cutline.data.containers import from_polars, library_of, to_nested_column
from cutline.data.literals import literal
from cutline.data.numeric_columns import numeric
from cutline.data.slicing import natural_order
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, counted, listed, message, option, options, plural

_RECORD_TEXT = re.compile(r"""\s*[\[\s]*\{\s*(["'][^"']*["']|[0-9]+)\s*:""")
_SPARK_VECTOR = {"type", "size", "indices", "values"}


def holds_records(values: Any) -> bool:
    """Whether the cells are records or lists of them, also as the text that JSON or Python writes for those."""
    library = library_of(values)
    if library in ("polars", "pyarrow"):
        kind = str(getattr(values, "dtype", None) or getattr(values, "type", "")).casefold()
        if "struct" in kind or "string" not in kind or not len(values):
            return "struct" in kind
        values = values[:20].to_list() if library == "polars" else values[:20].to_pylist()
    elif (
        not isinstance(values, list | tuple) and getattr(getattr(values, "dtype", None), "kind", "") not in ("O", "V")
    ) or getattr(values, "ndim", 1) == 0:
        return False
    for cell in islice(values, 20):
        while isinstance(cell, list | tuple | np.ndarray) and np.iterable(cell) and len(cell):
            cell = cell[0]
        if isinstance(cell, Mapping) or (isinstance(cell, str) and _RECORD_TEXT.match(cell)):
            return True
    return False


def record_series(values: Any, title: str) -> "pl.Series":
    """A column of records, or of the text that spells them, with their own types."""
    import msgspec

    if library_of(values) in ("polars", "pyarrow") and (values := pl.Series(values)).dtype != pl.String:
        return cast("pl.Series", values)
    try:
        cells = [literal(cell) if isinstance(cell, str) else cell for cell in values]
        lines = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode_lines(cells)
        # Polars reads only objects. Wrapping the text spares a dict for each row, which the collector would walk.
        objects = b'{"cell":' + lines[:-1].replace(b"\n", b'}\n{"cell":') + b"}" if cells else b""
        return pl.read_ndjson(objects, infer_schema_length=None).to_series()
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, pl.exceptions.PolarsError):
        raise InputError(message("{title} holds records that are not all of one form.", title=title)) from None


def field_of(values: Any, path: Sequence[str], name: str) -> "pl.Series":
    """What a dotted name reaches in the column `name`. A number picks from a list; a field of a list gives a list."""
    title = column_title(name)
    series = record_series(values if holds_records(values) else _typed(values), title)
    for step in path:
        series = _lone_record(series)
        if series.dtype in (pl.List, pl.Array) and step.isdecimal():
            series = (series.arr.to_list() if series.dtype == pl.Array else series).list.get(
                int(step), null_on_oob=True
            )
            continue
        if not (fields := _fields(series)):
            raise InputError(
                message('{title} holds no records, so it has no field "{field}".', title=title, field=step)
            )
        field = next((field for field in sorted(fields, key=step.__ne__) if field.casefold() == step.casefold()), None)
        if field is None:
            raise InputError(
                message(
                    '{title} has no field "{field}". Its fields are {fields}.',
                    title=title,
                    field=step,
                    fields=listed(fields, 12),
                )
            )
        series = series.struct[field] if series.dtype == pl.Struct else series.list.eval(pl.element().struct[field])
    return series


def field_names(values: Any, title: str) -> list[str]:
    """The fields of a column of records."""
    return _fields(_lone_record(record_series(values, title)))


def _typed(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else values


def _lone_record(series: "pl.Series") -> "pl.Series":
    """Lists that each hold one record or one list, as pipelines wrap a single answer, without that wrapping."""
    while isinstance(series.dtype, pl.List) and series.dtype.inner.is_nested() and series.list.len().max() == 1:
        series = series.list.first()
    return series


def _fields(series: "pl.Series") -> list[str]:
    dtype = series.dtype.inner if isinstance(series.dtype, pl.List) else series.dtype
    return [field.name for field in dtype.fields] if isinstance(dtype, pl.Struct) else []


def record_columns(values: Any, title: str, role: str, name: str | None) -> list[Column]:
    """The scores in a column of records: a matrix, or a column for each class that they name."""
    series = _lone_record(record_series(values, title))
    fields = _fields(series)
    record = pl.Series(series.explode() if series.dtype == pl.List else series)
    kinds = {field: record.struct[field].dtype for field in fields}
    numbers = [field for field, kind in kinds.items() if kind.is_numeric()]
    pair = _name_and_score(kinds)
    if role == "score" and series.dtype == pl.Struct and {"type", "values"} <= set(fields) <= _SPARK_VECTOR:
        return [replace(_spark_vectors(series, title), name=name)]
    if role == "score" and pair and (series.dtype == pl.List or kinds[pair[1]] == pl.List):
        names, scores = (field_of(series, [field], title) for field in pair)
        firsts = (f"{name}.0.{field}" if series.dtype == pl.List else f"{name}.{field}.0" for field in pair)
        first_answer = options(score=None, **dict(zip(("predicted", "top_score"), firsts, strict=True)))
        return _by_class(names, scores, title, name, first_answer if name else option("top_score"))
    if role == "score" and not pair and series.dtype == pl.Struct and len(fields) == len(numbers) > 1:
        return [_of_class(from_polars(series.struct[key], title), key, name) for key in fields]
    if role == "score" and pair:
        remedy: dict[str, Any] = {"score": None, "predicted": pair[0], "top_score": pair[1]}
    else:
        remedy = {role: (pair[role == "top_score"] if pair else next(iter(fields), ""))}
    return _refuse_records(title, fields, remedy, name)


def _name_and_score(kinds: dict[str, "pl.DataType"]) -> tuple[str, str] | None:
    """The fields that hold a class and its score, by the names that libraries give them."""

    def named(*words: str) -> str | None:
        return next((field for word in words for field in kinds if field.casefold() in (word, word + "s")), None)

    label = named("label", "class", "classe", "class_name", "category", "entity", "entity_group", "name")
    score = named("score", "probability", "probabilitie", "prob", "confidence")
    return (label, score) if label and score else None


def _refuse_records(title: str, fields: list[str], remedy: dict[str, Any], name: str | None) -> NoReturn:
    fault = message("{title} holds records with the fields {fields}.", title=title, fields=listed(fields, 8))
    if name is None:
        picks = ", ".join(f"{role}=[row[{field!r}] for row in rows]" for role, field in remedy.items() if field)
        raise InputError(message("{fault} Pass their fields, as in {picks}.", fault=fault, picks=picks))
    dotted = {role: field and f"{name}.{field}" for role, field in remedy.items()}
    raise InputError(message("{fault} Name the field: {remedy}", fault=fault, remedy=options(**dotted)))


def _of_class(column: Column, key: str, source: str | None) -> Column:
    title = message('"{key}" in {title}', key=key, title=column.title)
    return replace(column, title=title, name=None, key=key, source=source)


def _by_class(
    names: "pl.Series", scores: "pl.Series", title: str, source: str | None, first_answer: str
) -> list[Column]:
    """A column for each class, from each row's list of classes and its list of their scores, in any order."""
    lengths = names.list.len().fill_null(0).to_numpy()
    filled = lengths > 0
    if not np.array_equal(lengths, scores.list.len().fill_null(0).to_numpy()):
        raise InputError(message("{title} does not hold one score for each class that it names.", title=title))
    classes = from_polars(names.filter(filled).explode(), title).coded()
    values = numeric(from_polars(scores.filter(filled).explode(), title))
    keys = [str(level) for level in classes.levels or ()]
    limits.SCORE_COLUMNS.check(len(keys))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    wrong = filled & (lengths != len(keys))
    if not wrong.any():
        matrix = np.full((len(keys), len(lengths)), np.nan, np.result_type(values.values, np.float32))
        listed_once = np.zeros(matrix.shape, bool)
        listed_once[classes.values, rows] = True
        matrix[classes.values, rows] = np.where(
            False if values.missing is None else values.missing, np.nan, values.values
        )
        wrong = filled & ~listed_once.all(axis=0)
    if wrong.any():
        raise InputError(
            message(
                "{title} names {classes} in all, but {rows} not score each of them once. Have the model give every "
                "class's score (top_k=None in a Hugging Face pipeline), or judge its first answer alone: {remedy}",
                title=title,
                classes=counted(len(keys), "class", "classes"),
                rows=plural("{count:,} row does", "{count:,} rows do", count=int(wrong.sum())),
                remedy=first_answer,
            )
        )
    order = sorted(range(len(keys)), key=lambda place: natural_order(keys[place]))
    return [_of_class(Column(title, matrix[place]), keys[place], source) for place in order]


def _spark_vectors(series: "pl.Series", title: str) -> Column:
    """Spark ML stores a dense vector as its values, and a sparse one as its size, indices and values."""
    values = series.struct["values"]
    sparse = (series.struct["type"] == 0).fill_null(False)
    if not sparse.any():
        return from_polars(values, title)
    rows: list[Any] = values.to_list()
    for row, vector in zip(sparse.arg_true().to_list(), series.filter(sparse).to_list(), strict=True):
        limits.SCORE_COLUMNS.check(vector["size"])
        rows[row] = np.bincount(np.array(vector["indices"], np.intp), vector["values"], vector["size"])
    return to_nested_column(rows, title)

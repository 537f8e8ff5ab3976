"""A tally on disk: a zip of a JSON header and plain NumPy arrays. Nothing in it is ever unpickled."""

import json
import os
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_type_hints

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, value_range
from cutline.counts.rows import Ignored, Label, Rows, Task
from cutline.counts.sample import Sample, magnitude_of
from cutline.counts.scale import Scale, Units
from cutline.data.doubts import revived
from cutline.data.numeric_columns import storage_type
from cutline.data.tally_contents import Origin, TallyContents
from cutline.files import replacing
from cutline.files.json_documents import parse_json
from cutline.formats.labelling_file import dropped_document, with_stored_dropped
from cutline.formats.validation import fields_of, layout, validated
from cutline.messages import STORED, InputError, cause_of, message, reworded
from cutline.progress import stage
from cutline.request.specs import Layout

FORMAT = 2
"""The newest. A tally that format 1 can hold is written in that, so that older releases read it."""
_HEADER = "cutline-tally.json"
_ARRAYS = ("truth", "scores", "predicted", "weights", "heft", "rows", "known", "top_scores")


def is_tally_file(path: Any) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    if str(path).lower().endswith(".tally"):
        return True
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return _HEADER.encode() in file.read(64)
    except (OSError, ValueError):
        return False


@stage(message("Writing"))
def write_tally(summary: TallyContents, path: str | os.PathLike[str]) -> None:
    rows = summary.rows
    arrays = {name: getattr(rows, name) for name in ("truth", "scores", "predicted", "known", "top_scores")}
    arrays |= {"weights": rows.sample.weights, "heft": rows.sample.row_weights, "rows": rows.sample.rows}
    arrays = {
        name: np.asarray(array.T, array.dtype.newbyteorder("<"), "C")
        for name, array in arrays.items()
        if array is not None
    }
    origin = summary.origin
    added = {"units": origin.units, "layout": origin.layout.stated}
    remarks = {"ignored": rows.ignored, "doubts": reworded(rows.doubts, STORED), "empty_cells": bool(rows.label_gaps)}
    header = {
        "format": 2 if any(added.values()) or arrays.keys() & {"known", "top_scores"} else 1,
        "task": rows.task,
        "classes": rows.classes,
        "entries": len(rows),
        "arrays": {name: array.dtype.name for name, array in arrays.items()},
        "scale": {name: value for name, value in vars(rows.scale).items() if value is not None},
        "weighted": rows.sample.weighted,
        "unnormalised": rows.unnormalised,
        "notes": rows.notes,
        "origin": {name: value for name, value in (vars(origin) | added).items() if value or name not in added},
        **{name: value for name, value in remarks.items() if value},
        **dropped_document(rows),
    }
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A fixed date makes the same data give the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, default=str))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                member.write(array.reshape(-1).view(np.uint8).data)


@stage(message("Reading"))
def read_tally(path: str | os.PathLike[str]) -> TallyContents:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.TALLY_BYTES.check(sum(member.file_size for member in archive.infolist()))
            limits.JSON_BYTES.check(archive.getinfo(_HEADER).file_size)
            _require(
                all(member.compress_type == zipfile.ZIP_STORED for member in archive.infolist()),
                message("it was packed again"),
            )
            header = parse_json(archive.read(_HEADER), message("the tally {path}", path=path))
            if header["format"] > FORMAT:
                raise InputError(
                    message(
                        "the tally {path} has format {format}, newer than this cutline reads "
                        "({known}). Upgrade cutline.",
                        path=path,
                        format=header["format"],
                        known=FORMAT,
                    )
                )
            _require(header["format"] >= 1, message("its format is unknown"))
            try:
                header = validated(header, _header_layout())
            except InputError as error:
                raise ValueError(cause_of(error.__cause__ or error)) from None
            arrays = {
                name: np.frombuffer(archive.read(name), np.dtype(dtype).newbyteorder("<"))
                for name, dtype in header.arrays.items()
            }
            return _contents(header, arrays)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(message("cannot read the tally {path}: {cause}.", path=path, cause=cause_of(error))) from None
    except (
        zipfile.BadZipFile,
        OSError,
        EOFError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        SyntaxError,
    ) as error:
        raise InputError(
            message("{path} is damaged or is not a cutline tally: {error}.", path=path, error=cause_of(error))
        ) from None


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


@cache
def _header_layout() -> Any:
    """The header's keys with their types. Those that format 1 may lack are optional."""
    units = Units | None
    flags = dict.fromkeys(("logits", "lower_is_positive", "hard"), bool)
    scale = layout(
        "scale", {"dtype": Literal["float16", "bfloat16", "float32", "float64", "int64"], **flags}, {"units": units}
    )
    names = {"classes": tuple[Label, ...], "columns": tuple[str, ...], "labels": tuple[str, ...]}
    laid_out = layout("layout", {}, get_type_hints(Layout))
    origin = layout(
        "origin",
        names | {"logits": bool, "declared": bool},
        {"negative": str | None, "units": units, "layout": laid_out},
    )
    histogram = {
        "floors": list[float],
        "sums": list[list[float]],
        "ends": list[list[float]],
        "digits": int,
        "by_class": bool,
    }
    required = {"format": int, "task": Task, "classes": tuple[Label, ...], "entries": int, "arrays": dict[str, str]}
    required |= {
        "scale": scale,
        "weighted": bool,
        "unnormalised": str | None,
        "notes": tuple[str, ...],
        "origin": origin,
    }
    optional = {"dropped": int, "labelling": layout("labelling", histogram, {}), "ignored": tuple[int, int]}
    return layout("tally", required, optional | {"doubts": tuple[tuple[str, str], ...], "empty_cells": bool})


def _contents(header: Any, arrays: dict[str, Array]) -> TallyContents:
    task, classes, length = header.task, header.classes, header.entries
    scale, stored = Scale(**fields_of(header.scale)), fields_of(header.origin)
    origin = replace(Origin(**stored), layout=Layout(**fields_of(header.origin.layout)))
    enough = len(classes) == 1 if task == "binary" else classes or not length
    names = set(map(str, classes))
    _require(
        enough and len(names) == len(classes) and names <= set(map(str, origin.classes)),
        message("its classes are wrong"),
    )
    _require(length >= 0 and arrays.keys() <= set(_ARRAYS), message("its length or its arrays are wrong"))

    def shaped(name: str, *, wide: bool) -> Array | None:
        return arrays[name].reshape((len(classes), length) if wide else length).T if name in arrays else None

    scores = shaped("scores", wide=task != "binary")
    truth, predicted, known = (shaped(name, wide=task == "multilabel") for name in ("truth", "predicted", "known"))
    weights, row_weights, counts, top = (shaped(name, wide=False) for name in ("weights", "heft", "rows", "top_scores"))
    if truth is None or scale.hard != (scores is None) or (predicted is None and scale.hard):
        raise ValueError(message("an array is missing"))
    _require(scores is None or len(origin.columns) == len(origin.classes), message("its columns are wrong"))
    for labels in (array for array in (truth, predicted, known) if array is not None and array.size):
        _require(
            labels.dtype.kind in ("iu" if task == "multiclass" else "b"), message("its labels have the wrong type")
        )
        low, high = value_range(labels if task == "multiclass" else labels.view(np.uint8))
        _require(low >= 0 and high < (len(classes) if task == "multiclass" else 2), message("a label is out of range"))
    _require(known is None or task == "multilabel", message("only a multilabel task has unknown cells"))
    _require(
        top is None or (task == "multiclass" and ((top >= 0) & (top <= 1)).all()),
        message("a top score is out of range"),
    )
    ends = value_range(scores) if scores is not None and scores.size else (0, 0)
    _require(
        scores is None or (scores.dtype == storage_type(scale.dtype) and np.isfinite(ends).all()),
        message("a score is not finite"),
    )
    for amounts in (array for array in (weights, row_weights, counts) if array is not None):
        _require(
            weights is not None and amounts.dtype == np.float64 and ((amounts > 0) & (amounts < 1e300)).all(),
            message("a weight is not positive"),
        )
    sample = Sample(
        weights,
        row_weights,
        counts,
        weighted=header.weighted and row_weights is not None,
        magnitude=magnitude_of(0 if row_weights is None else row_weights.max(initial=0)),
    )
    with np.errstate(over="ignore"):
        for each in (sample.copies(), sample.rows):
            _require(each is None or each.sum() <= limits.COUNTED_ROWS.most, message("it counts impossibly many rows"))
    rows = Rows(
        task,
        scores,
        predicted,
        classes,
        scale,
        sample,
        ends,
        unnormalised=header.unnormalised,
        notes=header.notes,
        top_scores=top,
        ignored=header.ignored and Ignored(*header.ignored),
        doubts=tuple(map(revived, header.doubts or ())),
        truth=truth,
        known=known,
    )
    if header.empty_cells and known is not None:
        rows = replace(rows, label_gaps=rows.histograms_by_label())
    return TallyContents(with_stored_dropped(rows, header), origin)

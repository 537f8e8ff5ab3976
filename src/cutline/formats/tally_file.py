"""A summary on disk: a zip of a JSON header and plain NumPy arrays. Nothing in it is ever unpickled."""

import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, value_range
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample, magnitude_of
from cutline.counts.scale import Scale
from cutline.data.numeric_columns import storage_type
from cutline.data.tally_contents import Origin, TallyContents
from cutline.files import replacing
from cutline.files.json_documents import parse_json
from cutline.formats.labelling_file import dropped_document, with_stored_dropped
from cutline.messages import InputError, message

FORMAT = 1
_HEADER = "cutline-tally.json"
_SCORE_TYPES = ("float16", "bfloat16", "float32", "float64", "int64")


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


def write_summary(summary: TallyContents, path: str | os.PathLike[str]) -> None:
    rows = summary.rows
    arrays = {name: getattr(rows, name) for name in ("truth", "scores", "predicted")}
    arrays |= {"weights": rows.sample.weights, "heft": rows.sample.row_weights, "rows": rows.sample.rows}
    arrays = {
        name: np.asarray(array.T, array.dtype.newbyteorder("<"), "C")
        for name, array in arrays.items()
        if array is not None
    }
    header = {
        "format": FORMAT,
        "task": rows.task,
        "classes": rows.classes,
        "entries": len(rows),
        "arrays": {name: array.dtype.name for name, array in arrays.items()},
        "scale": asdict(rows.scale),
        "weighted": rows.sample.weighted,
        "unnormalised": rows.unnormalised,
        "notes": rows.notes,
        "origin": asdict(summary.origin),
        **dropped_document(rows),
    }
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A fixed date makes the same data give the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, default=str))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                member.write(array.reshape(-1).view(np.uint8).data)


def read_summary(path: str | os.PathLike[str]) -> TallyContents:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.TALLY_BYTES.check(sum(member.file_size for member in archive.infolist()))
            limits.JSON_BYTES.check(archive.getinfo(_HEADER).file_size)
            _require(
                all(member.compress_type == zipfile.ZIP_STORED for member in archive.infolist()), "it was packed again"
            )
            header = parse_json(archive.read(_HEADER), f"the tally {path}")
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
            _require(header["format"] == FORMAT, "its format is unknown")
            arrays = {
                name: np.frombuffer(archive.read(name), np.dtype(str(dtype)).newbyteorder("<"))
                for name, dtype in header["arrays"].items()
            }
            return _summary(header, arrays)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(message("cannot read the tally {path}: {cause}.", path=path, cause=error.strerror)) from None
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
            message("{path} is damaged or is not a cutline tally: {error}.", path=path, error=error)
        ) from None


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _summary(header: dict[str, Any], arrays: dict[str, Array]) -> TallyContents:
    task, classes, length = header["task"], tuple(header["classes"]), header["entries"]
    scale, known = Scale(**header["scale"]), header["origin"]
    origin = Origin(
        tuple(known["classes"]),
        tuple(known["columns"]),
        tuple(known["labels"]),
        bool(known["logits"]),
        bool(known["declared"]),
        known.get("negative"),
    )
    _require(
        task in ("binary", "multiclass", "multilabel") and scale.dtype in _SCORE_TYPES, "its task or type is unknown"
    )
    _require(
        all(isinstance(flag, bool) for flag in (scale.logits, scale.lower_is_positive, scale.hard)),
        "its scale is unknown",
    )
    _require(all(isinstance(name, str | int | float) for name in (*classes, *origin.classes)), "a class has no name")
    _require(
        all(
            isinstance(text, str)
            for text in (
                *origin.columns,
                *origin.labels,
                *header["notes"],
                header["unnormalised"] or "",
                origin.negative or "",
            )
        ),
        "a name is no text",
    )
    _require(
        len(set(map(str, classes))) == len(classes)
        and (len(classes) == 1 if task == "binary" else classes or not length),
        "its classes are wrong",
    )
    _require(set(map(str, classes)) <= set(map(str, origin.classes)), "its classes are wrong")
    _require(type(length) is int and length >= 0, "its length is wrong")

    def shaped(name: str, *, wide: bool) -> Array | None:
        return arrays[name].reshape((len(classes), length) if wide else length).T if name in arrays else None

    scores = shaped("scores", wide=task != "binary")
    truth, predicted = (shaped(name, wide=task == "multilabel") for name in ("truth", "predicted"))
    weights, row_weights, counts = (shaped(name, wide=False) for name in ("weights", "heft", "rows"))
    _require(
        truth is not None and scale.hard == (scores is None) and (predicted is not None or not scale.hard),
        "an array is missing",
    )
    _require(scores is None or len(origin.columns) == len(origin.classes), "its columns are wrong")
    assert truth is not None
    for labels in (own for own in (truth, predicted) if own is not None and own.size):
        _require(labels.dtype.kind in ("iu" if task == "multiclass" else "b"), "its labels have the wrong type")
        low, high = value_range(labels if task == "multiclass" else labels.view(np.uint8))
        _require(low >= 0 and high < (len(classes) if task == "multiclass" else 2), "a label is out of range")
    ends = value_range(scores) if scores is not None and scores.size else (0, 0)
    _require(
        scores is None or (scores.dtype == storage_type(scale.dtype) and np.isfinite(ends).all()),
        "a score is not finite",
    )
    for own in (own for own in (weights, row_weights, counts) if own is not None):
        _require(
            weights is not None and own.dtype == np.float64 and ((own > 0) & (own < 1e300)).all(),
            "a weight is not positive",
        )
    sample = Sample(
        weights,
        row_weights,
        counts,
        weighted=bool(header["weighted"]) and row_weights is not None,
        magnitude=magnitude_of(0 if row_weights is None else row_weights.max(initial=0)),
    )
    rows = Rows(
        task,
        scores,
        predicted,
        classes,
        scale,
        sample,
        ends,
        truth=truth,
        unnormalised=header["unnormalised"],
        notes=tuple(header["notes"]),
    )
    with np.errstate(over="ignore"):
        for each in (sample.copies(), sample.rows):
            _require(each is None or each.sum() <= limits.COUNTED_ROWS.most, "it counts impossibly many rows")
    return TallyContents(with_stored_dropped(rows, header), origin)

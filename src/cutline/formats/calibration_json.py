"""The result of `calibrate` as strict JSON."""

from typing import Any

from cutline.calibrating.calibration_record import CalibrationRecord
from cutline.formats.result_json import FORMAT, Document, estimate_document
from cutline.messages import STORED, reworded
from cutline.uncertainty.estimate import Estimate


def calibration_result_document(record: CalibrationRecord, policy: Document) -> Document:
    calibration = record.map
    tables: dict[str, dict[Any, Estimate]] = {
        "before": record.before,
        "after": record.after,
        "candidates": record.candidates,
    }
    document: Document = {
        "format": FORMAT,
        "task": record.task,
        "rows": record.rows,
        "positive": str(record.classes[0]) if record.task == "binary" else None,
        "method": calibration.method,
        "confidence": record.confidence,
        **{key: {name: estimate_document(each) for name, each in table.items()} for key, table in tables.items()},
        "log_loss_change": estimate_document(record.change),
        "findings": reworded([finding._asdict() for finding in record.findings], STORED),
        "notes": reworded(list(record.notes), STORED),
    }
    if calibration.prevalence is not None:
        document["prevalence"] = calibration.prevalence
    if lines := record.lines:
        document["lines"] = {name: {"slope": slope, "intercept": shift} for name, (slope, shift) in lines.items()}
    return document | {"policy": policy}

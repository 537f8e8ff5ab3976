"""The mistakes as strict JSON."""

import math
from typing import Any

from cutline.evaluation.mistakes import MistakesRecord
from cutline.formats.result_json import FORMAT, Document, finite
from cutline.messages import STORED, reworded


def mistakes_document(record: MistakesRecord) -> Document:
    worst, rule = record.worst, record.settings.rule
    return {
        "format": FORMAT,
        "task": record.task,
        "rows": worst.rows,
        "positive": None if record.positive is None else str(record.positive),
        "threshold": rule and rule.threshold,
        "count": worst.count,
        "cost": finite(worst.cost) if "cost" in worst.columns else None,
        "findings": reworded([finding._asdict() for finding in record.findings], STORED),
        "notes": reworded(list(record.notes), STORED),
        "mistakes": [
            row | {name: _plain(row[name]) for name in record.shown} for row in record.table.iter_rows(named=True)
        ],
    }


def _plain(cell: Any) -> Any:
    """A user's cell as JSON can hold it. A date, a decimal or the like is its text."""
    if isinstance(cell, list):
        return list(map(_plain, cell))
    if isinstance(cell, dict):
        return {name: _plain(value) for name, value in cell.items()}
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if isinstance(cell, str | int | None) else cell.hex() if isinstance(cell, bytes) else str(cell)

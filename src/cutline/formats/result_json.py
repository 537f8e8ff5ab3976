"""Results as strict JSON: plain Python values, where undefined is null with a reason."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from cutline.checking.check_record import BoundTest, CheckRecord
from cutline.choosing.choice_record import ChoiceRecord, Selection
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.counts.confusion import CELLS, ConfusionCounts
from cutline.evaluation.records import Band, ClassEvaluation, EvaluationRecord, GroupTable
from cutline.formats.periods_json import periods_entry
from cutline.messages import STORED, reworded, worded
from cutline.rules.review_band import ZONES
from cutline.uncertainty.estimate import Estimate, Estimates

FORMAT = 1
Document = dict[str, Any]


def finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def count(value: Any) -> float | None:
    """A count for JSON: an int where it is whole."""
    value = float(value)
    return int(value) if value.is_integer() and value < 2**63 else finite(value)


@lru_cache(1024)
def _method_name(method: str) -> str:
    return worded(method, STORED)


def estimate_document(estimate: Estimate) -> Document:
    document = {
        "value": finite(estimate.value),
        "low": finite(estimate.low),
        "high": finite(estimate.high),
        "std_error": finite(estimate.std_error),
        "method": estimate.method and _method_name(estimate.method),
    }
    if estimate.p_value is not None:
        document["p_value"] = finite(estimate.p_value)
    if estimate.reason:
        document["reason"] = worded(estimate.reason, STORED)
    if estimate.bounds:
        document["bounds"] = list(estimate.bounds)  # type: ignore[assignment]
    return document


def _each(estimates: dict[str, Estimate]) -> Document:
    return {name: estimate_document(estimate) for name, estimate in estimates.items()}


def confusion_document(counts: ConfusionCounts | None) -> Document | None:
    return None if counts is None else {cell: count(getattr(counts, cell)) for cell in CELLS}


def _column_documents(column: Estimates) -> list[Document]:
    """A document for each of a column's estimates. There can be millions, so the usual ones never become objects."""
    if column.bounds and any(column.bounds):
        return list(map(estimate_document, column.each()))
    *figures, methods, reasons = column.columns()
    in_words = {text: text and worded(text, STORED) for text in {*methods, *reasons}}
    return [
        {"value": value, "low": low, "high": high, "std_error": error, "method": in_words[method]}
        if method and math.isfinite(value + error)
        else {
            "value": finite(value),
            "low": finite(low),
            "high": finite(high),
            "std_error": finite(error),
            "method": in_words[method],
        }
        | ({"reason": in_words[reason]} if reason else {})
        for value, low, high, error, method, reason in zip(*figures, methods, reasons, strict=True)
    ]


def _slice_parts(table: GroupTable) -> dict[str, list[Any]]:
    """What only slices have, by key and then by slice."""
    parts: dict[str, list[Any]] = {}
    if table.positives is not None and table.base_rate is not None:
        parts |= {"positives": list(map(count, table.positives)), "base_rate": _column_documents(table.base_rate)}
    if (contrast := table.contrast) is not None:
        parts["reference"] = [str(table.names[contrast.reference])] * len(table.names)
        parts["differences"] = [
            {name: estimate_document(column[place]) for name, column in contrast.differences.items()}
            for place in range(len(table.names))
        ]
        if contrast.flag_rate_ratios is not None:
            parts["flag_rate_ratio"] = list(map(estimate_document, contrast.flag_rate_ratios))
    return parts


def _table(table: GroupTable, size: str) -> Document:
    metrics = {name: _column_documents(column) for name, column in table.metrics.items()}
    cells = None if table.counts is None else table.counts.cells.T.tolist()
    of_slices = _slice_parts(table)
    return {
        str(table.names[place]): {
            size: count(table.rows[place]),
            "confusion": cells and dict(zip(CELLS, map(count, cells[place]), strict=True)),
            "metrics": {name: column[place] for name, column in metrics.items()},
            "status": table.status[place] or None,
            **{key: column[place] for key, column in of_slices.items()},
        }
        for place in (table.order.tolist() if size == "rows" else range(len(table.names)))
    }


def _kind_of_scores(evaluation: EvaluationRecord) -> str:
    if evaluation.scale.hard:
        return "none"
    if evaluation.scale.logits:
        return "logits"
    return "probabilities" if evaluation.settings.probabilities else "other"


def evaluation_document(evaluation: EvaluationRecord) -> Document:
    settings, scale = evaluation.settings, evaluation.scale
    thresholds = settings.score_thresholds
    common = settings.rule.threshold if settings.rule and thresholds else None
    document: Document = {
        "format": FORMAT,
        "task": evaluation.task,
        "rows": evaluation.rows,
        "positive": None,
        "scores": _kind_of_scores(evaluation),
        "threshold": None if isinstance(common, dict) else common,
        "operator": scale.operator if thresholds else None,
        "confidence": settings.confidence,
        "confusion": confusion_document(evaluation.confusion),
        "metrics": _each(evaluation.metrics),
        "findings": reworded([finding._asdict() for finding in evaluation.findings], STORED),
        "notes": reworded(list(evaluation.notes), STORED),
        "slices": {column: _table(table, "rows") for column, table in evaluation.slices.items()},
    }
    document |= {name: value for name in ("prevalence", "max_fpr") if (value := getattr(settings, name)) is not None}
    if scale.units is not None:
        document["scale"] = scale.units
    if settings.prevalence is not None:
        document["production_rows"] = count(f"{evaluation.cells.counts.total:.12g}")
    if isinstance(evaluation, ClassEvaluation):
        return document | _class_parts(evaluation)
    if evaluation.metric_thresholds:
        document["metric_thresholds"] = dict(evaluation.metric_thresholds)
    if evaluation.bands:
        document["bands"] = list(map(_band, evaluation.bands))
    return document | {"positive": None if evaluation.positive is None else str(evaluation.positive)}


def _band(band: Band) -> Document:
    document = {name: finite(value) if isinstance(value, float) else value for name, value in band._asdict().items()}
    if band.p_value is None:
        del document["p_value"]
    return document | {"rate": estimate_document(band.rate), "status": band.status or None}


def _class_parts(evaluation: ClassEvaluation) -> Document:
    names = evaluation.classes.names
    document = {"classes": _table(evaluation.classes, "support")}
    for name, threshold in zip(names, evaluation.settings.score_thresholds, strict=False):
        document["classes"][name]["threshold"] = threshold
    if evaluation.matrix is not None:
        matrix = document["matrix"] = {}
        for truth, predicted, weight in zip(*(np.asarray(part).tolist() for part in evaluation.matrix), strict=True):
            matrix.setdefault(names[truth], {})[names[predicted]] = count(weight)
    if evaluation.splits:
        document["splits"] = {
            str(title): evaluation_document(split) | {"errors": count(evaluation.split_errors[title])}
            for title, split in evaluation.splits.items()
        }
    return document


def _selection(selection: Selection) -> Document:
    return {
        "threshold": selection.threshold,
        "expected": _each(selection.expected),
        "stability": selection.stability and dict(zip(("looser", "stricter"), selection.stability, strict=True)),
        "alternatives": {
            name: {
                "threshold": option.threshold,
                "qualifies": option.qualifies,
                "confusion": confusion_document(option.counts),
                "values": {metric: finite(value) for metric, value in option.values.items()},
            }
            for name, option in selection.options.items()
        },
        "gains": {name: finite(gain) for name, gain in selection.gains.items()},
        "cost_ratios": selection.cost_ratios
        and dict(zip(("low", "high"), map(finite, selection.cost_ratios), strict=True)),
    }


def choice_document(choice: ChoiceRecord, policy: Document) -> Document:
    document = evaluation_document(choice.evaluation)
    promises = zip(choice.goal.requirements, choice.strengths, strict=False)
    document |= {
        "goal": choice.goal.text,
        "requirements": [
            {"text": bound.text, "guarantee": strength} | ({"review": True} if bound.review else {})
            for bound, strength in promises
        ],
        "expected": _each(choice.expected),
    }
    if choice.selection is not None:
        document |= _selection(choice.selection) | {"operator": policy["operator"]}
    rule = choice.policy.rule
    if choice.zones is not None:
        zones = zip(ZONES[::-1], choice.zones[::-1].tolist(), strict=True)
        document["zones"] = {
            zone: {"rows": count(rows), "positives": count(positives)} for zone, (rows, positives) in zones
        }
        document["review_threshold"] = rule.review_threshold
    if rule.group_column is not None:
        document |= {
            "threshold": rule.threshold,
            "operator": policy["operator"],
            "common_threshold": policy["threshold"],
        }
        document["groups"] = {
            name: _selection(each) | {"shared": each.shared} for name, each in choice.selections.items()
        }
        document["gain_over_common"] = None if choice.gain is None else estimate_document(choice.gain)
    elif choice.zones is not None:
        document["review"] = _selection(choice.selections["review"])
    elif choice.evaluation.task == "multilabel":
        for name, selection in choice.selections.items():
            document["classes"][name] |= _selection(selection) | {"shared": selection.shared}
    elif choice.selections:
        document["branches"] = {name: _selection(selection) for name, selection in choice.selections.items()}
    if choice.rule_costs:
        document["rule_costs"] = dict(choice.rule_costs)
    if choice.saving is not None:
        document["saving"] = choice.saving
    return document | periods_entry(choice.periods) | {"policy": policy}


def comparison_document(comparison: ComparisonRecord) -> Document:
    document = {
        "format": FORMAT,
        "baseline": comparison.baseline,
        "metric": comparison.metric.name,
        "verdicts": dict(comparison.verdicts),
        "detectable": {name: finite(value) for name, value in comparison.detectable.items()},
        "differences": {name: _each(changes) for name, changes in comparison.differences.items()},
        "models": {name: evaluation_document(model) for name, model in comparison.models.items()},
        "slices": {
            column: {str(name): _each(by_model) for name, by_model in slices.items()}
            for column, slices in comparison.slices.items()
        },
        "swaps": {
            name: {
                part: {"rows": count(rows), "positives": count(positives)} for part, (rows, positives) in parts.items()
            }
            for name, parts in comparison.swaps.items()
        },
    }
    if comparison.classes:
        document["class_differences"] = {name: _each(by_model) for name, by_model in comparison.classes.items()}
    if comparison.match is not None:
        document["match"] = comparison.match.text
    if (gate := comparison.gate) is not None:
        details = {
            "metric": gate.metric.name,
            "margin": gate.margin,
            "outcomes": dict(gate.outcomes),
            "worsening": _each(gate.worsening),
        }
        document |= {"gate": gate.outcome, "gate_details": details}
    return document


def _tested(test: BoundTest) -> Document:
    document = {"text": test.requirement.text, "of": test.subject, "status": test.status}
    return (
        document | estimate_document(test.estimate) | ({"reason": worded(test.reason, STORED)} if test.reason else {})
    )


def check_document(check: CheckRecord) -> Document:
    goal = {
        "text": check.policy.goal,
        "status": check.goal.status,
        "decides": check.goal.decides,
        "tests": [_tested(test) | {"limit": test.requirement.bound} for test in check.goal.tests],
        "reason": check.goal.reason and worded(check.goal.reason, STORED),
    }
    requirements = list(map(_tested, check.tests))
    document = evaluation_document(check.evaluation) | periods_entry(check.periods)
    return document | {"status": check.status, "requirements": requirements, "goal": goal}

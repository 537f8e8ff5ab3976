"""The first screen: the decision or verdict in a sentence, and the few figures that matter."""

from math import isnan, nan
from typing import NamedTuple

from cutline.choosing.choice_record import ChoiceRecord
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.evaluation.records import EvaluationRecord
from cutline.messages import amount, counted, percent
from cutline.metrics.catalogue import find
from cutline.present.charts.subject import Record
from cutline.present.choice_text import telling_metrics
from cutline.present.comparison_text import shown_metrics
from cutline.present.evaluation_text import GLOSSES, leading_metrics, level, rule_text
from cutline.present.figures import range_text, value_text
from cutline.present.outline import About, Outline
from cutline.uncertainty.estimate import Estimate

_TILES = 4
_CAPITALS = {"roc", "auc", "fpr", "fnr", "npv", "mcc", "ece", "ks", "lr", "f1"}
_TONES = {"pass": "good", "holds": "good", "fail": "bad", "broken": "bad", "inconclusive": "unsure"}


class Tile(NamedTuple):
    title: str
    value: str
    ends: str
    gloss: str


class FirstScreen(NamedTuple):
    kind: str
    headline: str
    sentences: list[str]
    tiles: list[Tile]
    caption: str
    """What the tiles' figures and ranges are."""
    badge: str = ""
    tone: str = ""


def metric_title(name: str) -> str:
    words = " ".join(word.upper() if word in _CAPITALS else word for word in name.split("_"))
    return words[0].upper() + words[1:]


def _tile(name: str, estimate: Estimate, gloss: str | None = None, *, signed: bool = False) -> Tile:
    record = find(name)
    if gloss is None:
        gloss = GLOSSES.get(name, "") or {"macro": "classes count equally", "micro": "all decisions pooled"}.get(
            record.average or "", "rows that are flagged" * (name == "flagged")
        )
    value, ends = (text(estimate, total=record.total, signed=signed) for text in (value_text, range_text))
    return Tile(metric_title(name), value, ends, gloss)


def _tiles(names: list[str], estimates: dict[str, Estimate]) -> list[Tile]:
    defined = [name for name in dict.fromkeys(names) if name in estimates and not isnan(estimates[name].value)]
    return [_tile(name, estimates[name]) for name in defined[:_TILES]]


def _usual_metrics(evaluation: EvaluationRecord) -> list[str]:
    names = [name for name in leading_metrics(evaluation) if not name.endswith("_weighted")]
    return ["cost", *names[:2], "hierarchical_f1", *names]


def _evaluation_tiles(evaluation: EvaluationRecord, first: list[str]) -> list[Tile]:
    return _tiles([*first, *_usual_metrics(evaluation)], evaluation.metrics)


def _share(estimate: Estimate) -> str:
    """A whole percentage, unless the data supports more or it would read as none or all."""
    rough = not estimate.high - estimate.low < 0.02 and 0.02 < estimate.value < 0.98
    return percent(round(estimate.value, 2) if rough else estimate.value)


def _binary_sentence(evaluation: EvaluationRecord) -> str | None:
    counts, metrics = evaluation.confusion, evaluation.metrics
    if counts is None:
        if "roc_auc" not in metrics or isnan(metrics["roc_auc"].value):
            return None
        return f"The model ranks a positive ahead of a negative {_share(metrics['roc_auc'])} of the time"
    if not counts.positives:
        return f"No row is positive, and the model raises {counted(counts.fp, 'false alarm')}"
    whole = f"the {counted(counts.positives, 'positive')}" if counts_rows(evaluation.cells) else "the positives"
    if not counts.tp + counts.fp:
        return f"The model flags nothing, so it misses {whole}"
    found, right = (_share(metrics[name]) for name in ("recall", "precision"))
    return f"The model finds {found} of {whole}, and {right} of its flags are right"


def _sentence(evaluation: EvaluationRecord) -> str | None:
    table, metrics = evaluation.classes, evaluation.metrics
    if table is None:
        return _binary_sentence(evaluation)
    weak = table.status.count("weak")
    kinds = ("class is", "classes are") if evaluation.task == "multiclass" else ("label is", "labels are")
    tail = f"; {counted(weak, *kinds)} weak" if weak else ""
    if evaluation.task == "multiclass" and "accuracy" in metrics:
        return f"The model gives {_share(metrics['accuracy'])} of rows the right class{tail}"
    found, right = (metrics.get(name, Estimate(nan)) for name in ("recall_micro", "precision_micro"))
    if isnan(found.value + right.value):
        return None
    return f"The model finds {_share(found)} of the true labels, and {_share(right)} of those it gives are right{tail}"


def _of_evaluation(evaluation: EvaluationRecord, about: About, outline: Outline) -> FirstScreen:
    headline = _sentence(evaluation)
    rule = [f"{rule_text(evaluation, about)}."] * (evaluation.confusion is not None and evaluation.tally is not None)
    sentences = [" ".join([*rule, *[f"{outline.headline}."] * bool(headline), *outline.context])]
    tiles = _evaluation_tiles(evaluation, list(evaluation.settings.shown))
    start = "With" if counts_rows(evaluation.cells) else f"{opening_basis(evaluation.cells)}, with"
    return FirstScreen(
        "Evaluation", headline or outline.headline, sentences, tiles, f"{start} {level(evaluation)} intervals"
    )


def _of_choice(choice: ChoiceRecord, outline: Outline) -> FirstScreen:
    own, sentences = choice.evaluation, list(outline.context)
    if (counts := own.confusion) is not None and counts.tp + counts.fp:
        sentences[0] += (
            f" {opening_basis(own.cells)}, it finds {amount(counts.tp)} of {counted(counts.positives, 'positive')}"
            f" and raises {counted(counts.fp, 'false alarm')}."
        )
    names = telling_metrics(choice.goal, choice.expected)
    tiles = _tiles([*names, *_usual_metrics(own)], choice.expected)
    caption = f"Expected {basis(own.cells, 'on as many new rows')}, with {level(own)} ranges"
    if not tiles:
        tiles, caption = _evaluation_tiles(own, names), f"{opening_basis(own.cells)}, with {level(own)} intervals"
    return FirstScreen("Decision", outline.headline, sentences, tiles, caption)


def _of_comparison(comparison: ComparisonRecord, about: About, outline: Outline) -> FirstScreen:
    baseline, (first, *others) = comparison.models[comparison.baseline], comparison.differences
    pairs = [(name, comparison.metric.name) for name in comparison.differences]
    pairs += [] if others else [(first, metric) for metric in shown_metrics(comparison, first, about)[1:_TILES]]
    tiles = []
    for name, metric in pairs[: 2 * _TILES]:
        models, total = (baseline, comparison.models[name]), find(metric).total
        before, after = (value_text(model.metrics[metric], total=total) for model in models)
        tile = _tile(metric, comparison.differences[name][metric], f"{before} → {after}", signed=True)
        tiles.append(tile._replace(title=f"{name}: {tile.title}") if others else tile)
    caption = f"Change from {comparison.baseline}, with {level(baseline)} intervals"
    summary = FirstScreen("Comparison", outline.headline, outline.context, tiles, caption)
    gate = comparison.gate
    return summary if gate is None else summary._replace(badge=f"Gate: {gate.outcome}", tone=_TONES[gate.outcome])


def summary_of(record: Record, about: About, outline: Outline) -> FirstScreen:
    if isinstance(record, ChoiceRecord):
        return _of_choice(record, outline)
    if isinstance(record, ComparisonRecord):
        return _of_comparison(record, about, outline)
    if isinstance(record, EvaluationRecord):
        return _of_evaluation(record, about, outline)
    tiles = _evaluation_tiles(record.evaluation, [metric.name for metric in record.policy.deciding_metrics])
    caption = f"{opening_basis(record.evaluation.cells, 'on this data')}, with {level(record.evaluation)} intervals"
    badge = record.status.capitalize()
    return FirstScreen("Policy check", outline.headline, outline.context, tiles, caption, badge, _TONES[record.status])

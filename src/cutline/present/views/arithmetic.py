"""Each metric's formula with the counts put in, for a reader who is learning them."""

import re
from math import isnan

from cutline.counts.confusion import CELLS, ConfusionCounts
from cutline.evaluation.records import ClassEvaluation
from cutline.messages import amount, message
from cutline.metrics import over_classes
from cutline.metrics.catalogue import find
from cutline.metrics.record import METRICS, Metric
from cutline.metrics.titles import metric_name
from cutline.present.figures import fixed, value_text
from cutline.present.outline import About, Grid, Section
from cutline.present.views.tables import MOST_ROWS, not_shown
from cutline.uncertainty.estimate import Estimate

_TITLE = message("The arithmetic")
_OF_EACH_CLASS = ("precision", "recall", "f1")
_SYMBOL = r"all rows|[A-Za-z][A-Za-z_0-9]*"
# A formula writes a product as its factors side by side.
_SIDE_BY_SIDE = r"(?<=[0-9)]) (?=[0-9(])|(?<=\))(?=\()"


def _symbols(counts: ConfusionCounts) -> dict[str, float]:
    """The number behind each symbol that a formula may hold."""
    others = {
        name: metric.of(counts)
        for name, metric in METRICS.items()
        if metric.needs == "decisions" and metric.share_weights
    }
    cells = {cell.upper(): getattr(counts, cell) for cell in CELLS}
    return others | cells | {"all rows": counts.total, "cost_fp": counts.cost_fp, "cost_fn": counts.cost_fn}


def worked(metric: Metric, counts: ConfusionCounts) -> str | None:
    """A metric's formula with these counts in it, such as "25 / (25 + 10)"; None where they do not fill it."""
    known = {symbol: amount(value) for symbol, value in _symbols(counts).items() if not isnan(value)} | {"sqrt": "sqrt"}
    if metric.needs != "decisions" or not set(re.findall(_SYMBOL, metric.formula)) <= known.keys():
        return None
    return re.sub(_SIDE_BY_SIDE, " * ", re.sub(_SYMBOL, lambda symbol: known[symbol[0]], metric.formula))


def _equation(name: str, working: str, estimate: Estimate) -> str:
    value = value_text(estimate, total=find(name).total)
    return message("{metric} = {working} = {value}", metric=metric_name(name), working=working, value=value)


def binary_arithmetic(names: list[str], counts: ConfusionCounts, metrics: dict[str, Estimate]) -> list[Section]:
    """How these metrics follow from the four counts, each beside its formula."""
    lines: list[str] = [
        message(
            "{equation}, from {formula}", equation=_equation(name, working, metrics[name]), formula=find(name).formula
        )
        for name in names
        if (working := worked(find(name), counts))
    ]
    return [Section("arithmetic", _TITLE, None, lines)] if lines else []


def class_arithmetic(evaluation: ClassEvaluation, about: About) -> list[Section]:
    """How each class's precision, recall and F1 follow from its counts, and the two averages from those."""
    table, counts = evaluation.classes, evaluation.classes.counts
    if counts is None:
        return []
    places = range(len(table.names))[: None if about.everything else MOST_ROWS]
    rows = []
    for metric in map(find, _OF_EACH_CLASS):
        for place in places:
            working = worked(metric, counts.pick(place)) or ""
            equation = _equation(metric.name, working, table.estimates[metric.name][place])
            rows.append([equation, message('class "{name}"', name=table.names[place])])
        values = [fixed(value) for value in over_classes.class_values(metric, counts).tolist() if not isnan(value)]
        workings = {
            "macro": (f"({' + '.join(values)}) / {len(values)}", message("the mean of the classes")),
            "micro": (worked(metric, over_classes.pooled(counts)) or "", message("their counts added up")),
        }
        for how, (working, remark) in workings.items():
            name = over_classes.averaged(metric, how).name
            rows.append([_equation(name, working, evaluation.metrics[name]), remark])
    left_out = len(_OF_EACH_CLASS) * (len(table.names) - len(places))
    return [Section("arithmetic", _TITLE, Grid(["", ""], rows, "ln"), not_shown(left_out))]

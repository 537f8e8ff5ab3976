"""The outline of an evaluation."""

from dataclasses import replace
from math import isnan

import numpy as np

from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.evaluation.records import EvaluationRecord, GroupTable
from cutline.messages import ByReader, amount, counted, joined, message, percent
from cutline.metrics.catalogue import find
from cutline.present.figures import fixed, range_text, value_text, with_range
from cutline.present.outline import About, Grid, Outline, Section
from cutline.rules.rule import ScoreInputs
from cutline.rules.untuned import AsGiven
from cutline.uncertainty.estimate import Estimate

GLOSSES = {
    "precision": "flagged rows that are positive",
    "recall": "positives that are flagged",
    "f1": "precision and recall as one",
    "accuracy": "decisions that are right",
    "balanced_accuracy": "the same, classes counting equally",
    "specificity": "negatives left alone",
    "fpr": "negatives that are flagged",
    "npv": "unflagged rows that are negative",
    "mcc": "correlation with the labels",
    "flag_rate": "rows that are flagged",
    "cost": "of all the errors",
    "roc_auc": "ranking; chance is 0.5",
    "average_precision": "ranking; chance is the base rate",
    "ks": "widest gap between the classes",
    "prediction_bias": "mean probability less base rate",
    "brier": "squared error; lower is better",
    "log_loss": "surprise; lower is better",
    "ece": "typical miss of a probability",
    "calibration_slope": "ideally 1",
    "calibration_intercept": "ideally 0",
}
_USUAL = ["roc_auc", "average_precision", "accuracy", "precision", "recall", "f1"]
_RARE = ["precision", "recall", "average_precision", "f1", "roc_auc", "accuracy"]
_REST = [
    *("cost", "specificity", "fpr", "npv", "mcc", "flag_rate", "ks", "partial_auc_raw", "partial_auc_mcclish"),
    *("prediction_bias", "brier", "log_loss", "ece", "calibration_slope", "calibration_intercept"),
]
_MULTI = [
    *("cost", "accuracy", "f1_macro", "f1_micro", "f1_weighted", "precision_macro", "recall_macro", "mcc"),
    *("f1_samples", "hamming_loss", "subset_accuracy", "hierarchical_f1", "roc_auc_macro", "average_precision_macro"),
    *("top_3_accuracy", "label_ranking_average_precision", "log_loss", "ece"),
]
MOST_ROWS = 12
_SEE_ALL = message("{how} gives every one.", how=ByReader(shell="--all or --json", python="to_dict()"))
_MOST_IN_MATRIX = 6


def level(evaluation: EvaluationRecord) -> str:
    return percent(evaluation.settings.confidence)


def leading_metrics(evaluation: EvaluationRecord) -> list[str]:
    """Those worth a place on one screen, the most telling first."""
    names = _MULTI if evaluation.task != "binary" else (_RARE if evaluation.rare else _USUAL) + _REST
    if evaluation.task == "multiclass":
        names = [name for name in names if name != "f1_micro"]
    if evaluation.task == "binary" and not evaluation.settings.probabilities:
        names = [name for name in names if find(name).needs != "probabilities"]
    return [name for name in dict.fromkeys([*names, *evaluation.settings.shown]) if name in evaluation.metrics]


def rule_text(evaluation: EvaluationRecord, about: About) -> str:
    """A binary evaluation's rule in a sentence."""
    inputs = ScoreInputs((about.score,), (True,), evaluation.scale, True)
    return (evaluation.settings.rule or AsGiven()).describe(inputs)


def headline(evaluation: EvaluationRecord) -> str:
    counts, rows = evaluation.cells.counts, "" if evaluation.rows is None else f"{counted(evaluation.rows, 'row')}, "
    if evaluation.classes is not None:
        kind = ("class", "classes") if evaluation.task == "multiclass" else ("label", "labels")
        return f"{evaluation.task.capitalize()}: {rows}{counted(len(evaluation.classes.names), *kind)}"
    positive = "" if evaluation.positive is None else f'; the positive class is "{evaluation.positive}"'
    if evaluation.cells.stratified:
        return f"Binary: {rows}re-weighted to {percent(counts.positives / counts.total)} positive{positive}"
    if evaluation.cells.squares is not None:
        return f"Binary: {rows}{percent(counts.positives / counts.total)} positive by weight{positive}"
    share = "" if np.isnan(counts.total) else f" ({percent(counts.positives / counts.total)})"
    return f"Binary: {rows}{amount(counts.positives)} positive{share}{positive}"


def context(evaluation: EvaluationRecord) -> list[str]:
    scale, settings = evaluation.scale, evaluation.settings
    sentences = []
    if not scale.hard:
        kind = "logits" if scale.logits else "probabilities" if settings.probabilities else "not probabilities"
        sentences.append(f"The scores are {kind}{', and lower means positive' * scale.lower_is_positive}.")
    if settings.rule is not None and (remark := settings.rule.remark(scale)):
        sentences.append(remark)
    sentences += sampling(evaluation)
    return [" ".join(sentences)] if sentences else []


def sampling(evaluation: EvaluationRecord) -> list[str]:
    cells, sentences = evaluation.cells, []
    if not counts_rows(cells):
        sentences.append(f"Counts and totals are {basis(cells)}.")
    if cells.weighted or cells.cross is not None:
        kinds = ["weights"] * cells.weighted + ["clusters"] * (cells.cross is not None)
        sentences.append(f"Intervals allow for the {' and '.join(kinds)}.")
    return sentences


def confusion_section(counts: ConfusionCounts, title: str) -> Section:
    def cell(name: str) -> str:
        count = getattr(counts, name)
        return f"{'?' if np.isnan(count) else amount(count)} {name.upper()}"

    rows = [["positive", cell("tp"), cell("fn")], ["negative", cell("fp"), cell("tn")]]
    return Section("confusion", title, Grid(["", "flagged", "not flagged"], rows, "lrr"))


def metric_row(name: str, estimate: Estimate) -> list[str]:
    total = find(name).total
    return [name, value_text(estimate, total=total), range_text(estimate, total=total)]


def metrics_section(evaluation: EvaluationRecord, about: About) -> Section:
    names = leading_metrics(evaluation)
    if about.everything:
        names = list(dict.fromkeys([*names, *evaluation.metrics]))
    rows = []
    for name in names:
        estimate = evaluation.metrics[name]
        unexplained = isnan(estimate.value) or (isnan(estimate.low) and not find(name).no_interval)
        gloss = GLOSSES.get(name, "") if evaluation.task == "binary" else ""
        if estimate.bounds:
            gloss = f"exact value within {max(abs(end - estimate.value) for end in estimate.bounds):.1g}"
        rows.append([*metric_row(name, estimate), estimate.reason or "" if unexplained else gloss])
    return Section("metrics", "", Grid(["metric", "value", f"{level(evaluation)} interval", ""], rows, "lrrn"))


def shown_places(table: GroupTable, about: About) -> tuple[list[int], list[str]]:
    """The rows to show, and a sentence on those left out."""
    places = table.order.tolist()
    in_time = places == sorted(places) and len(places) <= 3 * MOST_ROWS
    if about.everything or len(places) <= MOST_ROWS + 2 or in_time:
        return places, []
    flagged_first = sorted(places, key=lambda place: table.status[place] != "weak")
    unjudged = table.status.count("too few rows")
    rest = f"{len(places) - MOST_ROWS:,} more are not shown" + (
        f"; in all, {unjudged:,} have too few rows to judge" * bool(unjudged)
    )
    return flagged_first[:MOST_ROWS], [joined([f"{rest}.", _SEE_ALL])]


def table_section(
    key: str,
    title: str,
    table: GroupTable,
    first: list[str],
    others: list[str],
    evaluation: EvaluationRecord,
    about: About,
) -> Section:
    places, lines = shown_places(table, about)
    others = [name for name in others if name in table.metrics and name != table.lead]
    columns = {name: table.metrics[name].take(np.array(places)).each() for name in (table.lead, *others)}
    rows = [
        [
            table.names[place],
            amount(table.rows[place]),
            with_range(columns[table.lead][row]).replace("undefined", "-"),
            *(
                fixed(columns[name][row].value, signed=name == "prediction_bias").replace("undefined", "-")
                for name in others
            ),
            table.status[place],
        ]
        for row, place in enumerate(places)
    ]
    short = {"prediction_bias": "bias", "average_precision": "AP"}
    headers = [*first, f"{table.lead} ({level(evaluation)})", *(short.get(name, name) for name in others), ""]
    return Section(key, title, Grid(headers, rows, "l" + "r" * (len(headers) - 2) + "n"), lines)


def slice_sections(evaluation: EvaluationRecord, about: About) -> list[Section]:
    others = ["precision", "recall", "prediction_bias"] if evaluation.task == "binary" else ["accuracy", "f1_macro"]
    if evaluation.task == "binary" and not evaluation.settings.decides:
        others = ["average_precision"]
    return [
        table_section(f"slices:{column}", f"By {column}", table, ["slice", "rows"], others, evaluation, about)
        for column, table in evaluation.slices.items()
    ]


def class_sections(evaluation: EvaluationRecord, about: About) -> list[Section]:
    table, matrix = evaluation.classes, evaluation.matrix
    if table is None:
        return []
    kind = "class" if evaluation.task == "multiclass" else "label"
    others = ["precision", "recall", "roc_auc"] if table.counts is not None else ["average_precision"]
    sections = [
        table_section("classes", f"Each {kind}, weakest first", table, [kind, "support"], others, evaluation, about)
    ]
    if matrix is None:
        return sections
    if len(table.names) <= _MOST_IN_MATRIX:
        dense = np.zeros((len(table.names),) * 2)
        dense[matrix.truth, matrix.predicted] = matrix.weights
        rows = [
            [
                name,
                *(
                    f"{amount(count)} ({f'{count / row.sum():.0%}' if 200 * count > row.sum() else '<1%'})"
                    if count
                    else "."
                    for count in row
                ),
            ]
            for name, row in zip(table.names, dense, strict=True)
        ]
        grid = Grid(["true \\ predicted", *table.names], rows, "l" + "r" * len(dense))
        return [*sections, Section("matrix", "Confusion matrix, with row shares", grid)]
    wrong = (matrix.truth != matrix.predicted).nonzero()[0]
    rows = [
        [
            table.names[matrix.truth[place]],
            table.names[matrix.predicted[place]],
            amount(matrix.weights[place]),
            percent(matrix.weights[place] / table.rows[matrix.truth[place]]),
        ]
        for place in wrong[np.argsort(-matrix.weights[wrong], kind="stable")][: 25 if about.everything else 5]
    ]
    return [
        *sections,
        Section("matrix", "Most confused", Grid(["true", "taken for", "rows", "of the class"], rows, "llrr")),
    ][: 1 + bool(rows)]


def split_sections(evaluation: EvaluationRecord, about: About) -> list[Section]:
    by_errors = sorted(evaluation.splits.items(), key=lambda item: -evaluation.split_errors[item[0]])
    rows = []
    for title, split in by_errors if about.everything else by_errors[:MOST_ROWS]:
        auc = split.metrics.get("roc_auc") or split.metrics.get("roc_auc_macro")
        sizes = amount(split.rows or 0), amount(evaluation.split_errors[title])
        rows.append([title, *sizes, with_range(split.metrics["accuracy"]), with_range(auc) if auc else ""])
    if not rows:
        return []
    errors = "errors" if counts_rows(evaluation.cells) else "errors by weight"
    auc_header = "roc_auc" if any(row[-1] for row in rows) else ""
    grid = Grid(["split", "rows", errors, f"accuracy ({level(evaluation)})", auc_header], rows, "lrrrr")
    lines = [
        "An error counts at the split where the decided class parts from the true one.",
        "The other figures are of that split alone, on the rows that belong under it.",
        *not_shown(len(by_errors) - len(rows)),
    ]
    return [Section("splits", "Each split, most errors first", grid, lines)]


def not_shown(count: int) -> list[str]:
    """The line below a table that was cut short by this many rows."""
    return [joined([message("{count:,} more are not shown.", count=count), _SEE_ALL])] if count else []


def evaluation_outline(evaluation: EvaluationRecord, about: About) -> Outline:
    sections = []
    if evaluation.confusion is not None:
        base = [] if counts_rows(evaluation.cells) else [f"{opening_basis(evaluation.cells)}."]
        sections.append(replace(confusion_section(evaluation.confusion, rule_text(evaluation, about)), lines=base))
    sections += [
        metrics_section(evaluation, about),
        *split_sections(evaluation, about),
        *class_sections(evaluation, about),
    ]
    sections += slice_sections(evaluation, about)
    return Outline(headline(evaluation), context(evaluation), evaluation.findings, sections, list(evaluation.notes))

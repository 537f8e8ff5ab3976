"""Pointing at the trouble among several classes."""

from collections.abc import Iterator

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.scale_advice import scale_advice
from cutline.evaluation.binary.unseen_errors import UnseenErrors
from cutline.evaluation.findings import sharpness
from cutline.evaluation.findings.of_binary import (
    FEW_ROWS,
    OR_CALIBRATE,
    bias_causes,
    biased,
    clipped_rows,
    few_clusters,
    near_chance,
    of_ranking,
)
from cutline.evaluation.records import ClassEvaluation, Finding, GroupTable
from cutline.evaluation.settings import Settings
from cutline.evaluation.slices import TOO_FEW, WEAK, named_figure, weak_slices
from cutline.messages import joined, listed, message, plural
from cutline.metrics.decisions import f1
from cutline.metrics.titles import metric_name
from cutline.sources.source import Source
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.proportions import binomial_interval

_WEAK_GAP = 0.2
_FEW_ROWS = 10


def class_table(
    names: list[str], cells: Cells, metrics: dict[str, Estimates], overall: dict[str, Estimate], settings: Settings
) -> GroupTable:
    """The classes, weakest first. One is weak when it is far below the typical row's class, and not by chance."""
    lead = "f1" if settings.decides else "roc_auc"
    value, mark = metrics[lead].value, overall[f"{lead}_weighted"].value
    surely = max(0.5, 1 - 2 * (1 - settings.confidence) / len(names))
    high = cells.estimates(f1, surely).high if settings.decides else metrics[lead].high
    looks_weak = value < mark - _WEAK_GAP
    weak = looks_weak & (high < mark) & (cells.counts.positives > 0)
    unsure = ~weak & (looks_weak | (cells.rows[0] < _FEW_ROWS))
    status = np.array(["", WEAK, TOO_FEW], object)[weak + 2 * unsure].tolist()
    order = np.lexsort((-cells.counts.positives, value, unsure))
    return GroupTable(
        names, cells.counts.positives, cells.counts if settings.decides else None, metrics, lead, order, status
    )


def of_classes(
    evaluation: ClassEvaluation, source: Source, clipped: float, unseen: UnseenErrors | None
) -> tuple[Finding, ...]:
    """All findings of a multiclass or multilabel evaluation. `unseen` is of each class against the rest."""
    table, unnormalised = evaluation.classes, source.head.unnormalised
    findings = list(of_ranking(evaluation))
    findings += near_chance(evaluation, "kappa" if evaluation.multiclass else "mcc_micro")
    for check in (_weak_classes, _never_wins, _confused_pairs, _micro_macro_gap):
        findings += check(evaluation, table)
    if unseen is not None and evaluation.settings.probabilities:
        confidence = [] if unnormalised else list(sharpness.of_classes(source, evaluation.rows or 0))
        findings += [*confidence, *_biased_classes(table, unseen, confidence)]
    findings += _few_rows(evaluation, table)
    if evaluation.class_tally is not None and evaluation.scale.probability_range is not None:
        why = unnormalised if evaluation.settings.probabilities else message("some scores lie outside 0 to 1")
        if why:
            text = message(
                "The scores are not probabilities: {why}. {advice}",
                why=why,
                advice=scale_advice(*source.head.ends or (0, 0)),
            )
            findings.append(Finding("not-probabilities", joined([text, OR_CALIBRATE])))
    return (
        *findings,
        *clipped_rows(clipped),
        *few_clusters(evaluation, message("the rows")),
        *weak_slices(evaluation.slices),
    )


def _named(table: GroupTable, places: Array | list[int], values: Array, form: str = ".2f", most: int = 5) -> str:
    return listed(
        [named_figure(table.names[place], format(values[place], form)) for place in places], most, quoted=False
    )


def _weak_classes(evaluation: ClassEvaluation, table: GroupTable) -> Iterator[Finding]:
    weak = [place for place in table.order.tolist() if table.status[place] == WEAK]
    if weak:
        unsure, usual = table.status.count(TOO_FEW), evaluation.metrics[f"{table.lead}_weighted"].value
        text = message(
            "{lead} is far below the typical {usual:.2f} for {classes}. Start there: more examples, "
            "cleaner labels or a class weight.",
            lead=metric_name(table.lead),
            usual=usual,
            classes=_named(table, weak, table.metrics[table.lead].value, most=12),
        )
        caveat = plural(
            "For {count:amount} other there are too few rows to say.",
            "For {count:amount} others there are too few rows to say.",
            count=unsure,
        )
        yield Finding("weak-classes", joined([text, caveat]) if unsure else text)


def _never_wins(evaluation: ClassEvaluation, table: GroupTable) -> Iterator[Finding]:
    auc = table.metrics.get("roc_auc")
    if auc is None or table.counts is None:
        return
    if len(places := ((table.counts.tp + table.counts.fp == 0) & (auc.low > 0.65)).nonzero()[0]):
        names = _named(table, places, auc.value)
        if evaluation.multiclass:
            text = message(
                "The AUC is good for {classes}, yet no row is predicted so: it is never the top score. The "
                "decision rule is at fault, not the model. Try `cutline choose` with {--costs} or {--positive}.",
                classes=names,
            )
        else:
            text = message(
                "The AUC is good for {labels}, yet no row is predicted so: it is never above its threshold. The "
                "decision rule is at fault, not the model. Try `cutline choose`.",
                labels=names,
            )
        yield Finding("never-predicted", text)


def _confused_pairs(evaluation: ClassEvaluation, table: GroupTable) -> Iterator[Finding]:
    if evaluation.matrix is None:
        return
    truth, predicted, weights = (
        part[evaluation.matrix.truth != evaluation.matrix.predicted] for part in evaluation.matrix
    )
    share = weights / table.rows[truth]
    rows = table.rows[truth] / table.rows.sum() * evaluation.cells.units[0]
    tail = (1 - evaluation.settings.confidence) / len(table.names)
    large = (share > 0.25).nonzero()[0]
    shown = large[binomial_interval((share * rows)[large], ((1 - share) * rows)[large].clip(0), tail)[0] > 0.25]
    if len(shown):
        pairs = [
            message(
                '{share:percent} of "{true}" as "{taken}"',
                share=share[place],
                true=table.names[truth[place]],
                taken=table.names[predicted[place]],
            )
            for place in shown[np.argsort(-weights[shown], kind="stable")]
        ]
        text = message(
            "The model takes {pairs}. Check that the features and labels tell them apart.",
            pairs=listed(pairs, 3, quoted=False),
        )
        yield Finding("confused-pairs", text)


def _micro_macro_gap(evaluation: ClassEvaluation, table: GroupTable) -> Iterator[Finding]:
    micro, macro = evaluation.metrics.get("f1_micro"), evaluation.metrics.get("f1_macro")
    if not (micro and macro and micro.value - macro.value > 0.1 and macro.high < micro.low):
        return
    if evaluation.multiclass:
        text = message(
            "Micro F1 is {micro:.2f} but macro F1 is {macro:.2f}: the common classes hide the rare ones. Quote "
            "micro for how the rows fare as a whole, and macro if each class matters as much as any other.",
            micro=micro.value,
            macro=macro.value,
        )
    else:
        text = message(
            "Micro F1 is {micro:.2f} but macro F1 is {macro:.2f}: the common labels hide the rare ones. Quote "
            "micro for how the rows fare as a whole, and macro if each label matters as much as any other.",
            micro=micro.value,
            macro=macro.value,
        )
    yield Finding("micro-macro-gap", text)


def _biased_classes(table: GroupTable, unseen: UnseenErrors, confidence: list[Finding]) -> Iterator[Finding]:
    shown = biased(unseen, 1 - (1 - sharpness.EVIDENCE) / 2 / len(table.names))
    if shown.any():
        bias = unseen.statistics["prediction_bias"].value
        places = shown.nonzero()[0][np.argsort(-np.abs(bias[shown]), kind="stable")]
        causes = bias_causes(confidence, message("Check whether the training data had other class shares."))
        text = message(
            "The mean probability misses the true share for {classes}. {causes}",
            classes=_named(table, places, bias, "+.3f"),
            causes=causes,
        )
        yield Finding("prediction-bias", text)


def _few_rows(evaluation: ClassEvaluation, table: GroupTable) -> Iterator[Finding]:
    rows, unjudged = float(evaluation.cells.rows[0]), table.status.count(TOO_FEW)
    if rows < FEW_ROWS - 1e-6 or 2 * unjudged > len(table.names):
        size = plural("{count:amount} row", "{count:amount} rows", count=round(rows))
        if evaluation.cells.weighted:
            size = plural("{count:amount} effective row", "{count:amount} effective rows", count=round(rows))
        some = message("{unjudged:,} of the {count:,} labels", unjudged=unjudged, count=len(table.names))
        if evaluation.multiclass:
            some = message("{unjudged:,} of the {count:,} classes", unjudged=unjudged, count=len(table.names))
        text = message(
            "With {rows}, {classes} cannot be judged, and a fault could go unseen. Read the intervals, not the "
            "values, and label more rows if you can.",
            rows=size,
            classes=some,
        )
        yield Finding("few-rows", text)

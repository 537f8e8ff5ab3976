"""What stands out in a binary evaluation. A finding fires on evidence, so a healthy model has none."""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.scale_advice import scale_advice
from cutline.evaluation.basis import counts_rows
from cutline.evaluation.binary.unseen_errors import UnseenErrors
from cutline.evaluation.findings import sharpness
from cutline.evaluation.records import BinaryEvaluation, EvaluationRecord, Finding
from cutline.evaluation.slices import weak_slices
from cutline.messages import counted, joined, message, plural
from cutline.metrics.titles import metric_name
from cutline.uncertainty.estimate import Estimate

FEW_ROWS = 30
FEW_CLUSTERS = 50
OR_CALIBRATE = message("Otherwise, `cutline calibrate` can make probabilities of them.")
_MEND_FIRST = {
    "over-confident": message("Being over-confident can cause this by itself, so mend that first."),
    "under-confident": message("Being under-confident can cause this by itself, so mend that first."),
}


def of_binary(evaluation: BinaryEvaluation, clipped: float, unseen: UnseenErrors | None) -> tuple[Finding, ...]:
    """All findings of a binary evaluation. `clipped` counts the rows whose log loss was clipped."""
    findings = [*of_ranking(evaluation), *_of_decisions(evaluation), *_not_probabilities(evaluation)]
    if unseen is not None and "prediction_bias" in unseen.statistics:
        findings += _of_calibration(evaluation, unseen, clipped)
    findings += [*_of_size(evaluation), *_of_threshold(evaluation), *clipped_rows(clipped)]
    return (*(findings or near_chance(evaluation, "mcc")), *weak_slices(evaluation.slices))


def _with_range(estimate: Estimate) -> str:
    if isnan(estimate.low):
        return f"{estimate.value:.3f}"
    return message("{value:.3f} ({low:.3f} to {high:.3f})", value=estimate.value, low=estimate.low, high=estimate.high)


def is_reversed(auc: Estimate) -> bool:
    """Whether the scores rank negatives first, by far more than chance would make a useless model do so."""
    return auc.high + (auc.high - auc.value) / 2 < 0.5


def near_chance(evaluation: EvaluationRecord, name: str) -> Iterator[Finding]:
    """A finding where decisions with no scores are little better than chance, at which the metric `name` is 0."""
    agreement = evaluation.metrics.get(name)
    if agreement is not None and evaluation.scale.hard and agreement.value < 0.15:
        yield Finding(
            "weak-decisions",
            message(
                "The decisions agree with the labels little better than chance, if at all: {name} is "
                "{value}, where chance is 0. Check that the rows and the classes' names match.",
                name=metric_name(name),
                value=_with_range(agreement),
            ),
        )


def of_ranking(evaluation: EvaluationRecord) -> Iterator[Finding]:
    """A finding where the scores rank backwards, or little better than chance."""
    auc = evaluation.auc
    if auc is None or isnan(auc.value):
        return
    if auc.high < 0.5 or auc.value < 0.15:
        binary = isinstance(evaluation, BinaryEvaluation)
        suspect = message("the positive class") if binary else message("which column is which class")
        remedy = message(
            "Check {suspect} or, if the score runs the other way, use {--lower-is-positive:on}.", suspect=suspect
        )
        if evaluation.scale.lower_is_positive:
            remedy = message(
                "Check {suspect} or, if the score runs the other way, drop {--lower-is-positive:on}.", suspect=suspect
            )
        fault = message("The AUC is {auc}: the scores rank negatives first. Nothing was flipped.", auc=_with_range(auc))
        yield Finding("reversed-scores", joined([fault, remedy]))
    elif auc.value < 0.65 and (auc.high < 0.7 or auc.low <= 0.5):
        yield Finding(
            "weak-ranking",
            message(
                "The AUC is {auc}, where chance is 0.5. No threshold or calibration can make up for "
                "a weak ranking: look for better features or labels.",
                auc=_with_range(auc),
            ),
        )


def _of_decisions(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    counts, metrics = evaluation.confusion, evaluation.metrics
    if counts is None:
        return
    positives_are_rare = counts.positives <= counts.negatives
    rare_share = min(counts.positives, counts.negatives) / counts.total
    caught = metrics["recall" if positives_are_rare else "specificity"]
    if 0 < rare_share <= 0.15 and metrics["accuracy"].value >= 0.85 and (caught.high < 0.5 or caught.value == 0):
        accuracy, missed, blind = metrics["accuracy"].value, 1 - caught.value, 1 - rare_share
        if positives_are_rare:
            text = message(
                "Accuracy is {accuracy:percent}, yet {missed:percent} of the positives are misjudged, and "
                "flagging nothing gets {blind:percent}. Judge by precision and recall instead.",
                accuracy=accuracy,
                missed=missed,
                blind=blind,
            )
        else:
            text = message(
                "Accuracy is {accuracy:percent}, yet {missed:percent} of the negatives are misjudged, and "
                "flagging everything gets {blind:percent}. Judge by specificity and NPV instead.",
                accuracy=accuracy,
                missed=missed,
                blind=blind,
            )
        yield Finding("accuracy-trap", text)
    tally, advice = evaluation.tally, ""
    if tally is not None:
        low, high = sorted(tally.scale.oriented(tally.score(end)) for end in (-1, 0))
        advice = message(
            "The scores run from {low:.4g} to {high:.4g}; `cutline choose` finds a threshold.", low=low, high=high
        )
    if counts.tp + counts.fp == 0:
        yield Finding("nothing-flagged", joined([message("No row is flagged, so precision is undefined."), advice]))
    elif counts.fn + counts.tn == 0 and counts.fp > 0:
        yield Finding("everything-flagged", joined([message("Every row is flagged."), advice]))


def _not_probabilities(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    tally = evaluation.tally
    if tally is not None and not evaluation.settings.probabilities and tally.scale.probability_range is not None:
        low, high = tally.score(0), tally.score(-1)
        if evaluation.settings.decides:
            text = message(
                "The scores run from {low:.4g} to {high:.4g}, so they are not probabilities and there is no "
                "calibration. {advice}",
                advice=scale_advice(low, high),
                low=low,
                high=high,
            )
        else:
            text = message(
                "The scores run from {low:.4g} to {high:.4g}, so they are not probabilities and there is no "
                "calibration and no default threshold. {advice}",
                advice=scale_advice(low, high),
                low=low,
                high=high,
            )
        yield Finding("not-probabilities", joined([text, OR_CALIBRATE]))


def biased(unseen: UnseenErrors, confidence: float) -> Array:
    """For each group, whether its mean probability is shown to miss its share of positives, by enough to matter."""
    counts, bias = unseen.cells.counts, unseen.statistics["prediction_bias"].value
    large: Array = np.abs(bias) * counts.total > 0.1 * np.minimum(counts.positives, counts.negatives)
    if not large.any():
        return large
    interval = unseen.estimates("prediction_bias", confidence)
    return np.asarray(large & ((interval.low > 0) | (interval.high < 0)))


def bias_causes(others: Sequence[Finding], usual: str) -> str:
    """The causes of a bias. A fault of confidence among the `others` comes first, as it shifts the mean by itself."""
    remedy = message("`cutline calibrate` corrects the probabilities, though not the cause.")
    return joined([*(_MEND_FIRST[other.code] for other in others), usual, remedy])


def _of_calibration(evaluation: BinaryEvaluation, unseen: UnseenErrors, clipped: float) -> list[Finding]:
    findings: list[Finding] = []
    counts, slope = evaluation.cells.counts, evaluation.metrics["calibration_slope"]
    if evaluation.tally is not None and (slope.low > 1 or slope.high < 1):
        strict = unseen.estimates("calibration_slope", sharpness.EVIDENCE).only()
        factor = slope.value if strict.low > 1 or strict.high < 1 else 1.0
        if clipped and factor != 1:
            # A few rounded probabilities would move the slope by themselves.
            positive, scores, sample, scale = evaluation.tally.sketch(1 << 15)
            refitted = sharpness.shown_slope(positive, scale.probabilities(scores), sample)
            factor = refitted if (refitted < 1) == (factor < 1) else 1.0
        findings += sharpness.of_factor(factor)
    if biased(unseen, sharpness.EVIDENCE).any():
        share, bias = counts.positives / counts.total, evaluation.metrics["prediction_bias"].value
        usual = message(
            "The usual causes: biased or noisy training data, drift, too much regularisation, missing "
            "features, or a pipeline fault."
        )
        text = message(
            "The mean probability is {mean:percent}, but {share:percent} of the rows are positive "
            "(bias {bias:+.3g}). {causes}",
            mean=share + bias,
            share=share,
            bias=bias,
            causes=bias_causes(findings, usual),
        )
        findings.append(Finding("prediction-bias", text))
    return findings


def _of_size(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    cells, (positives, negatives) = evaluation.cells, evaluation.cells.rows.tolist()
    advice = message("Read the intervals, not the values, and label more rows if you can.")
    if positives == 0:
        yield Finding(
            "few-positives", message("There are no positive rows, so many metrics are undefined. Check the labels.")
        )
    elif positives < FEW_ROWS - 1e-6:
        count = round(positives)
        size = plural("The data holds only {count} positive.", "The data holds only {count} positives.", count=count)
        if cells.weighted:
            size = plural(
                "The weighted positives are worth only {count} row.",
                "The weighted positives are worth only {count} rows.",
                count=count,
            )
        yield Finding("few-positives", joined([size, advice]))
    known = not np.isnan(cells.counts.tn)
    if known and negatives == 0:
        yield Finding(
            "few-negatives", message("There are no negative rows, so many metrics are undefined. Check the labels.")
        )
    elif known and negatives < FEW_ROWS - 1e-6:
        count = round(negatives)
        size = plural("The data holds only {count} negative.", "The data holds only {count} negatives.", count=count)
        if cells.weighted:
            size = plural(
                "The weighted negatives are worth only {count} row.",
                "The weighted negatives are worth only {count} rows.",
                count=count,
            )
        yield Finding("few-negatives", joined([size, advice]))
    yield from few_clusters(evaluation, message("the positives"))


def few_clusters(evaluation: EvaluationRecord, rows: str) -> Iterator[Finding]:
    """A finding where the `rows` that limit the intervals come from few clusters."""
    units = float(evaluation.cells.units[0])
    if evaluation.cells.cross is not None and 0 < units < FEW_CLUSTERS:
        text = message(
            "In effect, {rows} come from only {clusters}, so the intervals are wide and themselves "
            "uncertain. More clusters would help; more rows from the same ones would not.",
            rows=rows,
            clusters=plural("{count} cluster", "{count} clusters", count=round(units)),
        )
        yield Finding("few-clusters", text)


def _of_threshold(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    tally, counts = evaluation.tally, evaluation.confusion
    threshold = next(iter(evaluation.settings.score_thresholds), None)
    if tally is None or threshold is None or counts is None:
        return
    start = tally.index(tally.scale.cut(threshold))
    if start == len(tally) or tally.score(start) != tally.scale.cut(threshold):
        return
    if tally.scale.dtype == "int64" and threshold != int(threshold):
        return
    end = tally.keys.searchsorted(tally.keys[start] | 1, "right")
    tied = tally.between(np.array([start, end]))[:, 1].sum()
    if tied >= 0.01 * (flagged := counts.tp + counts.fp):
        if counts_rows(evaluation.cells):
            tie = message(
                "{tied:amount} of the {flagged:amount} flagged rows score exactly {threshold}.",
                tied=tied,
                flagged=flagged,
                threshold=threshold,
            )
        else:
            tie = message(
                "By weight, {share:percent} of the flagged rows score exactly {threshold}.",
                share=tied / flagged,
                threshold=threshold,
            )
        advice = message(
            "They are flagged because the rule is {operator}. Check that production compares the same way.",
            operator=tally.scale.operator,
        )
        yield Finding("rows-at-threshold", joined([tie, advice]))


def clipped_rows(clipped: float) -> Iterator[Finding]:
    """A finding where log loss had to clip some rows' probabilities."""
    if clipped:
        yield Finding(
            "clipped-probabilities",
            message(
                "In {rows} the true class has probability 0, or under 2.2e-16. Log loss clips there, so "
                "the clip sets its size and sways any slope. Prefer the Brier score, or smooth the "
                "probabilities.",
                rows=counted(round(clipped), "row"),
            ),
        )

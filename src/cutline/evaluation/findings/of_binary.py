"""What stands out in a binary evaluation. A finding fires on evidence, so a healthy model has none."""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from cutline.counts.arrays import Array
from cutline.evaluation.binary.unseen_errors import UnseenErrors
from cutline.evaluation.findings import sharpness
from cutline.evaluation.records import BinaryEvaluation, EvaluationRecord, Finding
from cutline.evaluation.slices import weak_slices
from cutline.messages import amount, counted, joined, message
from cutline.uncertainty.estimate import Estimate

FEW_ROWS = 30
FEW_CLUSTERS = 50


def of_binary(evaluation: BinaryEvaluation, clipped: float, unseen: UnseenErrors | None) -> tuple[Finding, ...]:
    found = [*of_ranking(evaluation), *_of_decisions(evaluation), *_not_probabilities(evaluation)]
    if unseen is not None and "prediction_bias" in unseen.statistics:
        found += _of_calibration(evaluation, unseen, clipped)
    found += [*_of_size(evaluation), *_of_threshold(evaluation), *clipped_rows(clipped)]
    return (*(found or near_chance(evaluation, "mcc")), *weak_slices(evaluation.slices))


def _with_range(estimate: Estimate) -> str:
    return f"{estimate.value:.3f}" + ("" if isnan(estimate.low) else f" ({estimate.low:.3f} to {estimate.high:.3f})")


def is_reversed(evaluation: EvaluationRecord) -> bool:
    """Whether the scores rank negatives first, by far more than chance would make a useless model do so."""
    auc = evaluation.metrics.get("roc_auc") or evaluation.metrics.get("roc_auc_macro")
    return auc is not None and auc.high + (auc.high - auc.value) / 2 < 0.5


def near_chance(evaluation: EvaluationRecord, name: str) -> Iterator[Finding]:
    """For decisions with no scores, whose ranking cannot be judged. `name` is a metric that is 0 by chance."""
    agreement = evaluation.metrics.get(name)
    if agreement is not None and evaluation.scale.hard and agreement.value < 0.15:
        yield Finding(
            "weak-decisions",
            message(
                "The decisions agree with the labels little better than chance, if at all: {name} is "
                "{with_range}, where chance is 0. Check that the rows and the classes' names match.",
                name=name,
                with_range=_with_range(agreement),
            ),
        )


def of_ranking(evaluation: EvaluationRecord, name: str = "roc_auc") -> Iterator[Finding]:
    auc = evaluation.metrics.get(name)
    if auc is None or isnan(auc.value):
        return
    if auc.high < 0.5 or auc.value < 0.15:
        remedy = "drop" if evaluation.scale.lower_is_positive else "use"
        suspect = "the positive class" if evaluation.task == "binary" else "which column is which class"
        yield Finding(
            "reversed-scores",
            message(
                "The AUC is {with_range}: the scores rank negatives first. Nothing was flipped. Check "
                "{suspect} or, if the score runs the other way, {remedy} {--lower-is-positive:on}.",
                with_range=_with_range(auc),
                suspect=suspect,
                remedy=remedy,
            ),
        )
    elif auc.value < 0.65 and (auc.high < 0.7 or auc.low <= 0.5):
        yield Finding(
            "weak-ranking",
            message(
                "The AUC is {with_range}, where chance is 0.5. No threshold or calibration can make up for "
                "a weak ranking: look for better features or labels.",
                with_range=_with_range(auc),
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
        rare, blind = ("positives", "nothing") if positives_are_rare else ("negatives", "everything")
        instead = "precision and recall" if positives_are_rare else "specificity and NPV"
        yield Finding(
            "accuracy-trap",
            message(
                "Accuracy is {value:percent}, yet {caught:percent} of the {rare} are misjudged, and "
                "flagging {blind} gets {rare_share:percent}. Judge by {instead} instead.",
                value=metrics["accuracy"].value,
                caught=1 - caught.value,
                rare=rare,
                blind=blind,
                rare_share=1 - rare_share,
                instead=instead,
            ),
        )
    tally, next_step = evaluation.tally, ""
    if tally is not None:
        top, bottom = (tally.scale.oriented(tally.score(end)) for end in (-1, 0))
        next_step = message(
            " The scores run from {lowest:.4g} to {highest:.4g}; `cutline choose` finds a threshold.",
            lowest=min(top, bottom),
            highest=max(top, bottom),
        )
    if counts.tp + counts.fp == 0:
        yield Finding(
            "nothing-flagged", message("No row is flagged, so precision is undefined.{next_step}", next_step=next_step)
        )
    elif counts.fn + counts.tn == 0 and counts.fp > 0:
        yield Finding("everything-flagged", message("Every row is flagged.{next_step}", next_step=next_step))


def _not_probabilities(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    tally = evaluation.tally
    if tally is not None and not evaluation.settings.probabilities and not tally.scale.lower_is_positive:
        missing = "calibration" if evaluation.settings.decides else "calibration and no default threshold"
        yield Finding(
            "not-probabilities",
            message(
                "The scores run from {lowest:.4g} to {highest:.4g}, so they are not probabilities and "
                "there is no {missing}. If they are logits, add {--logits:on}.",
                lowest=tally.score(0),
                highest=tally.score(-1),
                missing=missing,
            ),
        )


def biased(unseen: UnseenErrors, confidence: float) -> Array:
    """For each group, whether its mean probability is shown to miss its share of positives, by enough to matter."""
    counts, bias = unseen.cells.counts, unseen.statistics["prediction_bias"].value
    large: Array = np.abs(bias) > 0.1 * np.minimum(counts.positives, counts.negatives) / counts.total
    if not large.any():
        return large
    interval = unseen.estimates("prediction_bias", confidence)
    return np.asarray(large & ((interval.low > 0) | (interval.high < 0)))


def bias_causes(others: Sequence[Finding], usual: str) -> str:
    """The causes of a bias. A fault of confidence among the `others` comes first, as it shifts the mean by itself."""
    first = [message("Being {code} can cause this by itself, so mend that first.", code=other.code) for other in others]
    return joined([*first, usual])


def _of_calibration(evaluation: BinaryEvaluation, unseen: UnseenErrors, clipped: float) -> list[Finding]:
    found: list[Finding] = []
    counts, slope = evaluation.cells.counts, evaluation.metrics["calibration_slope"]
    if evaluation.tally is not None and (slope.low > 1 or slope.high < 1):
        strict = unseen.estimates("calibration_slope", sharpness.EVIDENCE).only()
        factor = slope.value if strict.low > 1 or strict.high < 1 else 1.0
        if clipped and factor != 1:
            # A few rounded probabilities would sway the slope by themselves.
            positive, scores, sample, scale = evaluation.tally.sketch(1 << 15)
            refitted = sharpness.shown_slope(positive, scale.probabilities(scores), sample)
            factor = refitted if (refitted < 1) == (factor < 1) else 1.0
        found += sharpness.of_factor(factor)
    if biased(unseen, sharpness.EVIDENCE).any():
        share, bias = counts.positives / counts.total, evaluation.metrics["prediction_bias"].value
        usual = message(
            "The usual causes: biased or noisy training data, drift, too much regularisation, missing "
            "features, or a pipeline fault."
        )
        text = message(
            "The mean probability is {mean:percent}, but {share:percent} of the rows are positive "
            "(bias {bias:+.3g}). {bias_causes}",
            mean=share + bias,
            share=share,
            bias=bias,
            bias_causes=bias_causes(found, usual),
        )
        found.append(Finding("prediction-bias", text))
    return found


def _of_size(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    cells = evaluation.cells
    known = ("positive",) if np.isnan(cells.counts.tn) else ("positive", "negative")
    for kind, rows in zip(known, cells.rows.tolist(), strict=False):
        if rows == 0:
            yield Finding(
                f"few-{kind}s",
                message("There are no {kind} rows, so many metrics are undefined. Check the labels.", kind=kind),
            )
        elif rows < FEW_ROWS - 1e-6:
            size = message("The weighted {kind}s are worth only {rows}", kind=kind, rows=counted(round(rows), "row"))
            size = (
                size if cells.weighted else message("The data holds only {counted}", counted=counted(round(rows), kind))
            )
            yield Finding(
                f"few-{kind}s",
                message("{size}. Read the intervals, not the values, and label more rows if you can.", size=size),
            )
    yield from few_clusters(evaluation, "the positives")


def few_clusters(evaluation: EvaluationRecord, what: str) -> Iterator[Finding]:
    units = float(evaluation.cells.units[0])
    if evaluation.cells.cross is not None and 0 < units < FEW_CLUSTERS:
        yield Finding(
            "few-clusters",
            message(
                "In effect, {what} come from only {clusters}, so the intervals are wide and themselves "
                "uncertain. More clusters would help; more rows from the same ones would not.",
                what=what,
                clusters=counted(round(units), "cluster"),
            ),
        )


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
        share = f"{amount(tied)} of the {amount(flagged)}"
        share = (
            share
            if evaluation.cells.squares is None
            else message("By weight, {tied:percent} of the", tied=tied / flagged)
        )
        yield Finding(
            "rows-at-threshold",
            message(
                "{share} flagged rows score exactly {threshold}. They are flagged because the rule is "
                "{operator}. Check that production compares the same way.",
                share=share,
                threshold=threshold,
                operator=tally.scale.operator,
            ),
        )


def clipped_rows(clipped: float) -> Iterator[Finding]:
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

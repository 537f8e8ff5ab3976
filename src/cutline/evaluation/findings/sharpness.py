"""Whether probabilities are too extreme or too timid: the factor on their logits that would fit the labels best."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cutline.counts.arrays import Array, dot
from cutline.counts.rows import Rows
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.calibration import logistic_fits
from cutline.evaluation.binary.ranks import classes_overlap
from cutline.evaluation.records import Finding
from cutline.messages import message
from cutline.sources.source import WHOLE, Group, Source
from cutline.uncertainty.influence import means, moments
from cutline.uncertainty.proportions import normal_quantile, tail_of

EVIDENCE = 0.99
"""The level at which a calibration fault must be shown before it is named."""
# A factor within these changes few decisions.
_HARMLESS = (0.85, 1 / 0.85)
_SCORES_TO_FIT = 1 << 17
_FEWEST_ROWS_TO_FIT = 500
_LARGEST_FACTOR = 50


def of_factor(factor: float) -> Iterator[Finding]:
    """The finding for a factor that is shown to differ from 1. One near or under 0 is a fault of the ranking."""
    if 0 < factor < _HARMLESS[0]:
        text = message(
            "The probabilities are too extreme: they would fit the labels best with their logits multiplied by "
            "{factor:.2g}. The usual causes: overfitting, or logits that were scaled up. Mend them with "
            "`cutline calibrate` before reading them as chances.",
            factor=factor,
        )
        yield Finding("over-confident", text)
    elif factor > _HARMLESS[1]:
        text = message(
            "The probabilities are too timid: they would fit the labels best with their logits multiplied by "
            "{factor:.2g}. The usual causes: strong regularisation, label smoothing, or averaged models. Mend them "
            "with `cutline calibrate` before reading them as chances.",
            factor=factor,
        )
        yield Finding("under-confident", text)


def shown_slope(positive: Array, probabilities: Array, sample: Sample) -> float:
    """The calibration slope of these rows where it is shown to differ from 1, and else 1.

    A probability of 0 or 1 is left out: it is usually a rounded figure, and one error there would set the slope.
    """
    kept = ((probabilities > 0) & (probabilities < 1)).nonzero()[0]
    if not len(kept):
        return 1.0
    tally = ScoreTally.build(positive[kept], probabilities[kept], Scale(), sample.subset(kept))
    slope = logistic_fits(tally, tally.total, overlap=classes_overlap(tally, tally.passing_ranking())).slope
    return slope.value if _shown(slope.value - 1, slope.variance, slope.least_variance * _row_share(tally)) else 1.0


def _row_share(tally: ScoreTally) -> float:
    sample, total = tally.sample, tally.positives + tally.negatives
    return (
        1 / total
        if sample.row_weights is None
        else float(dot(sample.mass(len(tally)) / total, sample.row_weights / total))
    )


def _shown(departure: float, *variances: float) -> bool:
    """Whether a departure is significant by the largest variance, since few errors or a wrong model understate one."""
    return bool(abs(departure) > normal_quantile(tail_of(EVIDENCE)) * np.sqrt(max(variances)))


def of_classes(source: Source, rows: int) -> Iterator[Finding]:
    """The finding on confidence, from some of the rows of a multiclass or multilabel task with probabilities."""
    width = len(source.head.classes)
    one_in = -(-rows // max(_FEWEST_ROWS_TO_FIT, _SCORES_TO_FIT // width))
    parts = source.total(partial(_excerpt, one_in))[WHOLE]
    truth, scores = (np.concatenate([getattr(part, name) for part in parts]) for name in ("truth", "scores"))
    if not len(truth):
        return
    sample, scale = _joined(parts), source.head.scale
    if source.head.task == "multiclass":
        yield from of_factor(_shown_temperature(truth, scores, sample))
    else:
        by_row = sample if sample.clustered else _each_row_a_cluster(sample, len(truth))
        known = np.concatenate([np.ones_like(part.truth) if part.known is None else part.known for part in parts])
        labels = by_row.take(known.nonzero()[0])
        yield from of_factor(shown_slope(truth[known], scale.probabilities(scores[known]), labels))


def _excerpt(one_in: int, group: Group, rows: Rows) -> list[Rows]:
    """About one row in so many, picked by its scores, so that neither their order nor their batches matter."""
    assert rows.scores is not None
    if group is not WHOLE:
        return []
    bits = sum(rows.scores[:, column].astype(np.float64).view(np.uint64) for column in (0, 1, -1))
    mixed = np.asarray(bits) * np.uint64(0x9E3779B97F4A7C15)
    kept = (mixed ^ mixed >> 32) * np.uint64(0x9E3779B97F4A7C15) <= np.iinfo(np.uint64).max // one_in
    return [replace(rows, groupings={}).subset(kept.nonzero()[0])]


def _joined(parts: list[Rows]) -> Sample:
    """The parts' samples one after another. No cluster is in two parts."""
    samples, first = [part.sample for part in parts], parts[0].sample
    weights, row_weights, units = None, None, None
    if first.weights is not None:
        weights = np.concatenate([sample.weights for sample in samples if sample.weights is not None])
    if first.row_weights is not None:
        row_weights = np.concatenate([sample.row_weights for sample in samples if sample.row_weights is not None])
    offsets = np.cumsum([0, *(sample.unit_count for sample in samples)]).tolist()
    if first.units is not None:
        units = np.concatenate([sample.units + offset for sample, offset in zip(samples, offsets, strict=False)])
    return replace(first, weights=weights, row_weights=row_weights, rows=None, units=units, unit_count=offsets[-1])


def _each_row_a_cluster(sample: Sample, length: int) -> Sample:
    """The sample with a row's labels as one piece of evidence. Counted rows are many pieces, and stay as they are."""
    return sample if sample.copies() is not None else replace(sample.paired(length), clustered=True)


def _shown_temperature(truth: Array, probabilities: Array, sample: Sample) -> float:
    """The best factor on a multiclass model's logits, where a score test shows that it is not 1, and else 1."""
    # As for the slope, a probability of 0 is left out, and with it any row whose true class has one.
    kept = (probabilities[np.arange(len(truth)), truth] > 0).nonzero()[0]
    if not len(kept):
        return 1.0
    truth, probabilities, sample = truth[kept], probabilities[kept].astype(np.float64), sample.subset(kept)
    possible, top = probabilities > 0, probabilities.max(axis=1, keepdims=True)
    logits = np.log(np.where(possible, probabilities / top, 1))
    true_logits, weights = logits[np.arange(len(truth)), truth], sample.mass(len(truth)) / sample.mass(len(truth)).sum()

    def slopes(factor: float) -> tuple[Array, Array]:
        """Each row's slope of the log likelihood, and its expected square."""
        chances = np.exp(factor * logits) * possible
        chances /= chances.sum(axis=1, keepdims=True)
        mean = dot(chances, logits)
        return true_logits - mean, dot(chances * logits, logits) - mean * mean

    gradients, information = slopes(1)
    mean = means(moments(gradients[None], sample), sample)[0]
    shares = weights / (1 if (copies := sample.copies()) is None else copies)
    if not _shown(mean.value, mean.variance, dot(weights * shares, information)):
        return 1.0
    factor = 1.0
    for _ in range(12):
        step = np.clip(dot(weights, gradients) / max(dot(weights, information), 1e-300), -factor / 2, factor)
        factor += step
        if abs(step) < 0.005 * factor or not 1 / _LARGEST_FACTOR < factor < _LARGEST_FACTOR:
            break
        gradients, information = slopes(factor)
    return float(factor) if factor > 1 / _LARGEST_FACTOR else 0.0

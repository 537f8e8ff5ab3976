"""What stands out in a calibration."""

from collections.abc import Iterator

import numpy as np

from cutline.calibrating.curves import PooledScores
from cutline.calibrating.folds import evidence_weights, independent_units
from cutline.counts.arrays import dot
from cutline.counts.rows import Rows
from cutline.evaluation.findings.of_binary import FEW_CLUSTERS, FEW_ROWS
from cutline.evaluation.records import Finding
from cutline.messages import listed, message, plural
from cutline.rules.calibration_map import Method
from cutline.uncertainty.estimate import Estimate

_STANDARD_ERRORS_TO_REVERSE = 3


def of_gain(method: Method, change: Estimate) -> Iterator[Finding]:
    """A finding where a map is not shown to be better than the scores as they are."""
    if method == "none":
        text = message(
            "On held-out rows no method does clearly better than the scores as they are, so the map leaves them "
            "alone. To fit one all the same, give {--method}."
        )
        yield Finding("no-map-helps", text)
    elif change.low > 0:
        text = message(
            "On held-out rows this map does worse than the scores as they are. Keep those, or leave out {--method}."
        )
        yield Finding("map-hurts", text)
    elif change.high >= 0:
        text = message("These rows do not show that the map is better than the scores as they are. More rows may tell.")
        yield Finding("gain-not-shown", text)


def of_direction(rows: Rows, bins: list[PooledScores]) -> Iterator[Finding]:
    """A finding where scores are shown to rank negatives first, which a rising map can only flatten."""
    independent = independent_units(rows.sample, len(rows)) / evidence_weights(rows.sample, len(rows)).sum()
    names = [name for name, each in zip(rows.classes, bins, strict=True) if _is_reversed(each, min(1, independent))]
    if names:
        text = message(
            "The scores for {classes} rank negatives first. A map only rises, so it can do no better than give every "
            "row about the same probability. Check the classes, and whether {--lower-is-positive:on} should be given.",
            classes=listed(names),
        )
        yield Finding("reversed-scores", text)


def _is_reversed(bins: PooledScores, independent: float) -> bool:
    negatives, positives = bins.without(None)
    if not (negatives.any() and positives.any()):
        return False
    auc = dot(positives, np.cumsum(negatives) - negatives / 2) / positives.sum() / negatives.sum()
    variance_by_chance = (1 / positives.sum() + 1 / negatives.sum()) / 12 / independent
    return bool(auc < 0.5 - _STANDARD_ERRORS_TO_REVERSE * np.sqrt(variance_by_chance))


def of_size(rows: Rows) -> Iterator[Finding]:
    """Findings where a map rests on few rows of some class, or on few clusters."""
    counts = rows.sample.row_counts()
    counts = np.ones(len(rows)) if counts is None else counts
    if rows.task == "multiclass":
        fewest = np.bincount(rows.truth, counts, len(rows.classes))
    else:
        known = counts.sum() if rows.known is None else dot(rows.known.T, counts)
        positives = dot(rows.truth.reshape(len(rows), -1).T, counts)
        fewest = np.minimum(positives, known - positives)
    if names := [rows.classes[place] for place in fewest.argsort(kind="stable") if fewest[place] < FEW_ROWS - 0.5]:
        if rows.task == "binary":
            text = plural(
                "The rarer class has only {count} row, so the map and its figures are rough. Label more if you can.",
                "The rarer class has only {count} rows, so the map and its figures are rough. Label more if you can.",
                count=round(fewest[0]),
            )
        else:
            text = message(
                "There are fewer than {few} rows to learn from for {classes}, so those probabilities are rough.",
                few=FEW_ROWS,
                classes=listed(names),
            )
        yield Finding("few-rows", text)
    if rows.sample.clustered and (units := independent_units(rows.sample, len(rows))) < FEW_CLUSTERS:
        text = message(
            "In effect, the rows come from only {clusters}, so the map and its figures are rough.",
            clusters=plural("{count} cluster", "{count} clusters", count=round(units)),
        )
        yield Finding("few-clusters", text)

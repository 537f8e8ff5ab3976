"""The table of bands: each one's rate against its mean probability, and what the riskiest ones catch."""

from dataclasses import replace

import numpy as np

from cutline.counts.arrays import Array
from cutline.evaluation.band_sums import BandSums
from cutline.evaluation.findings.sharpness import EVIDENCE
from cutline.evaluation.records import Band, BinaryEvaluation, Finding
from cutline.messages import counted, listed, message, plural
from cutline.metrics import decisions
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.proportions import holm, tail_of
from cutline.uncertainty.unseen_weights import unseen_in_bands

# With millions of rows any miss is significant, and one under this share of the rate changes no decision.
_HARMLESS_MISS = 0.1
_RATE = replace(decisions.precision, name="rate")


def with_bands(evaluation: BinaryEvaluation, sums: dict[str, BandSums], count: int | None) -> BinaryEvaluation:
    """The evaluation with its bands, and what is to be said of them. `count` is how many were asked for, if any."""
    bands, notes = _table(evaluation, sums), evaluation.notes
    if count is not None and len(bands) < count:
        note = message(
            "Rows with the same score stay in one band, so the bands number {made:,} and not {count:,}.",
            made=len(bands),
            count=count,
        )
        notes = (*notes, note)
    return replace(evaluation, bands=bands, notes=notes, findings=(*evaluation.findings, *_findings(bands)))


def _table(evaluation: BinaryEvaluation, sums: dict[str, BandSums]) -> tuple[Band, ...]:
    settings, scale = evaluation.settings, evaluation.scale
    names = sorted(sums, key=lambda name: (-sums[name].mean_score, -sums[name].highest, name))
    parts = [sums[name] for name in names]
    cells, means = _stacked([part.cells for part in parts]), np.array([part.mean_score for part in parts])
    positives, negatives = cells.counts.tp, cells.counts.fp
    # Each band and all riskier ones are flagged. What is left is summed from its own end, so that it ends at 0.
    missed, passed = (np.append(np.cumsum(side[:0:-1])[::-1], 0) for side in (positives, negatives))
    so_far = cells.counts.recounted([positives.cumsum(), negatives.cumsum(), missed, passed])
    rates = cells.estimates(_RATE, settings.confidence)
    with np.errstate(invalid="ignore"):
        lifts = rates.value / (positives.sum() / cells.counts.total.sum())
        rates_below = missed / (missed + passed)
    p_values, status = [None] * len(names), [""] * len(names)
    if settings.probabilities:
        above, below = _p_values(cells, means)
        p_values, status = above.tolist(), _misses(rates.value, means, np.minimum(1, 2 * np.minimum(above, below)))
    shares = [decisions.flag_rate.of(so_far), decisions.recall.of(so_far), np.abs(decisions.youden.of(so_far))]
    figures = np.array([scale.oriented(means), lifts, *shares, rates_below]).T.tolist()
    return tuple(
        Band._make(
            [
                name,
                part.rows,
                part.positives,
                rate,
                *row,
                p,
                *sorted(map(scale.oriented, (part.lowest, part.highest))),
                mark,
            ]
        )
        for name, part, rate, row, p, mark in zip(names, parts, rates.each(), figures, p_values, status, strict=True)
    )


def _stacked(parts: list[Cells]) -> Cells:
    """The bands' cells as one. A band that lacks a class learns from the others what such a row would weigh."""
    cells = Cells.stack(parts)
    if cells.squares is None:
        return cells
    unseen = unseen_in_bands(cells.counts.cells[:2] / cells.magnitude, cells.squares[:2] / cells.magnitude)
    return replace(cells, unseen=np.tile(unseen, (3, 1)))


def _p_values(cells: Cells, means: Array) -> tuple[Array, Array]:
    """Exact binomial tests, on the effective rows, of a rate above the mean probability and of one below it."""
    from cutline.lazy_scipy import betainc

    assert _RATE.share_weights is not None
    effect = cells.design_effect(*_RATE.share_weights, tail_of(EVIDENCE))
    sample = cells.effective(*_RATE.share_weights, effect)
    hits, misses, rate = sample.hits, sample.misses, sample.rate(means.clip(0, 1))
    return (
        np.where(hits == 0, 1, betainc(hits, misses + 1, rate)),
        np.where(misses == 0, 1, betainc(misses, hits + 1, 1 - rate)),
    )


def _misses(rates: Array, means: Array, p_values: Array) -> list[str]:
    """Which way each rate is shown to miss its mean probability, by enough to matter, across this many bands."""
    shown = np.array(holm(p_values.tolist())) <= 1 - EVIDENCE
    large = np.abs(rates - means) > _HARMLESS_MISS * np.minimum(means, 1 - means)
    return list(map(str, np.where(shown & large, np.where(rates > means, "above", "below"), "")))


def _findings(bands: tuple[Band, ...]) -> list[Finding]:
    misses = [
        message(
            '"{name}" ({rate:percent} positive, where {mean:percent} was stated)',
            name=band.name,
            rate=band.rate.value,
            mean=band.mean_score,
        )
        for band in bands
        if band.status
    ]
    if not misses:
        return []
    text = plural(
        "Band {misses} misses its mean probability by more than chance explains across the {bands}. Recalibrate, "
        "or review that band.",
        "Bands {misses} miss their mean probabilities by more than chance explains across the {bands}. Recalibrate, "
        "or review those bands.",
        count=len(misses),
        misses=listed(misses, 3, quoted=False),
        bands=counted(len(bands), "band"),
    )
    return [Finding("miscalibrated-band", text)]

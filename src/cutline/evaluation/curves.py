"""Curves as columns of numbers, for frames and charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cutline.counts.arrays import Array, spaced_ranks, sum_in_parallel
from cutline.counts.confusion import CELLS, ConfusionCounts
from cutline.counts.decimals import threshold_from
from cutline.counts.steps import convex_corners
from cutline.counts.tally import ScoreTally
from cutline.evaluation.records import GroupTable, Matrix
from cutline.metrics.catalogue import find, needing
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.proportions import tail_of

CurveColumns = dict[str, Array]

KINDS = {
    "thresholds": [record.name for record in needing("decisions")],
    "roc": ["fpr", "recall"],
    "pr": ["recall", "precision"],
    "gain": ["flag_rate", "recall", "lift"],
}
KINDS["lift"] = KINDS["gain"]


def threshold_curve(
    tally: ScoreTally, kind: str, costs: tuple[float, float] | None = None, starts: Array | None = None
) -> CurveColumns:
    """A row for each threshold, from the strictest down. A threshold here is the last score that is flagged."""
    starts = tally.score_starts()[:-1] if starts is None else starts[starts < len(tally)]
    counts: ConfusionCounts = tally.counts_from(starts).priced(costs).pick(np.s_[::-1])
    thresholds = tally.scale.oriented(tally.lowest_scores(starts)[::-1])
    columns = {"threshold": thresholds}
    if kind == "thresholds":
        columns |= {cell: getattr(counts, cell) for cell in CELLS}
        if tally.sample.row_weights is None:
            columns |= {cell: columns[cell].astype(np.int64) for cell in CELLS}
    priced = costs is not None or tally.sample.error_costs is not None
    metrics, valued = map(find, KINDS[kind]), tally.sample.amounts is not None
    return columns | {each.name: each.of(counts) for each in metrics if each.can_be_had(priced=priced, valued=valued)}


def telling_starts(tally: ScoreTally, most: int, around: Sequence[int] = ()) -> Array:
    """About `most` real thresholds that trace the curves: spread over the rows, the positives, and near `around`."""
    if len(tally) <= most or len(every := tally.spaced_starts(2 * most)) <= 1:
        return tally.score_starts()
    if len(every) <= most // 2 and len(exact := tally.score_starts()) <= most:
        return exact
    positives = tally.labels().nonzero()[0]
    at_positives = tally.keys.searchsorted(tally.keys[positives[spaced_ranks(len(positives), most // 2)]] - 1)
    return np.unique(np.concatenate([tally.spaced_starts(most // 2, around), at_positives, np.array(around, np.intp)]))


@dataclass(frozen=True, eq=False)
class Stops:
    """Some of a tally's real thresholds, from flagging all to flagging none, with the exact counts at each."""

    tally: ScoreTally
    starts: Array
    counts: ConfusionCounts
    given: dict[int, float | None]
    """Thresholds that already have a spelling, by the first entry that they flag."""

    @staticmethod
    def of(
        tally: ScoreTally, most: int, costs: tuple[float, float] | None = None, including: Sequence[float | None] = ()
    ) -> "Stops":
        """The stops are dense near the first of `including`."""
        known = [tally.index(tally.scale.cut(threshold)) for threshold in including]
        starts = np.union1d(telling_starts(tally, most, known[:1]), np.array(known, np.intp))
        given = dict(zip(reversed(known), reversed(including), strict=True))
        return Stops(tally, starts, tally.counts_from(starts).priced(costs), given)

    @cached_property
    def thresholds(self) -> list[float | None]:
        return [self.threshold_from(start) for start in self.starts.tolist()]

    def threshold_from(self, start: int) -> float | None:
        return self.given[start] if start in self.given else threshold_from(self.tally, start)

    def start_of(self, threshold: float | None) -> int:
        return self.tally.index(self.tally.scale.cut(threshold))

    def place_of(self, threshold: float | None) -> int:
        return int(self.starts.searchsorted(self.start_of(threshold)))

    def values(self, metric: str) -> Array:
        return np.asarray(find(metric).of(self.counts), np.float64)


def widest_gap(tally: ScoreTally) -> float | None:
    """The threshold at which the flagged shares of the two classes differ most."""
    starts = tally.gap_ends()
    return threshold_from(tally, int(starts[np.abs(find("youden").of(tally.counts_from(starts))).argmax()]))


def shown_matrix(table: GroupTable, matrix: Matrix, most: int) -> tuple[Array, Array]:
    """At most `most` classes and their dense matrix. Of many, those that are taken for each other most are kept."""
    places = np.arange(len(table.names))
    if len(places) > most:
        worst = np.argsort(np.where(matrix.truth == matrix.predicted, 0, -matrix.weights), kind="stable")[: most**2]
        pairs = np.column_stack([matrix.truth[worst], matrix.predicted[worst]]).ravel()
        places = np.array(list(dict.fromkeys(pairs.tolist()))[:most])
    position = np.full(len(table.names), -1)
    position[places] = np.arange(len(places))
    down, across = position[matrix.truth], position[matrix.predicted]
    kept = (down >= 0) & (across >= 0)
    dense = np.zeros((len(places), len(places)))
    dense[down[kept], across[kept]] = matrix.weights[kept]
    return places, dense


def score_histogram(tally: ScoreTally, bins: int = 40) -> CurveColumns:
    """Each class's weight in equal bins of score, in the user's units."""
    low, high = float(tally.lowest_scores(np.array([0]))[0]), float(tally.score(-1))
    if tally.has_probabilities and tally.scale.is_plain and high - low > 0.5:
        low, high = 0.0, 1.0
    edges = np.linspace(low / 2, high / 2, bins + 1) * 2 if high > low else np.array([low - 0.5, low + 0.5])
    positives, negatives = tally.between(np.array([tally.index(edge) for edge in edges[1:-1].tolist()], np.intp))
    left, right = np.sort(tally.scale.oriented(np.array([edges[:-1], edges[1:]])), axis=0)
    return {"from": left, "to": right, "positives": positives, "negatives": negatives}


def _isotonic(rates: Array, weights: Array) -> Array:
    """The best rising fit: the slopes of the convex hull. Importing SciPy's would cost more than all the fits."""
    total, positive = (np.append(np.cumsum(values[::-1])[::-1], 0) for values in (weights, rates * weights))
    starts = np.union1d(convex_corners(total, positive), [0, len(rates)])
    pooled = np.add.reduceat(rates * weights, starts[:-1]) / np.add.reduceat(weights, starts[:-1])
    return np.repeat(pooled, np.diff(starts))


def _probability_sums(tally: ScoreTally, starts: Array, part: slice) -> Array:
    _, scores, sample, scale = tally.entries(part)
    stated = scale.probabilities(scores)
    if tally.floors is not None:
        stated = (stated + scale.probabilities(tally.floors[part])) / 2
    running = np.append(0, np.cumsum(stated if sample.weights is None else stated * sample.weights))
    ends = (np.append(starts, len(tally)) - part.start).clip(0, len(stated))
    return np.asarray(running[ends[1:]] - running[ends[:-1]])


def reliability_curve(tally: ScoreTally, confidence: float, seed: int) -> CurveColumns:
    """The isotonic fit of label on probability (CORP), a row for each stretch of scores.

    The band is where the fit would fall if the probabilities were right, found by drawing labels from them.
    """
    ranking = tally.passing_ranking()
    # The fit can change only at a corner of the hull, or above the last positive.
    levels = ranking.hull()[1] if ranking.positives else np.zeros(1)

    steps, step_keys = ranking.whole(), tally.keys[tally.step_entries()]
    places = (-steps.tp[1:-1]).searchsorted(-levels * (1 + 1e-12))
    keys = np.append(step_keys[places[places < len(step_keys)]], step_keys[-1:])
    breaks = [tally.keys.searchsorted(keys - 1), tally.keys.searchsorted(keys[-1:], "right")]
    starts = np.unique(np.concatenate([tally.spaced_starts(400), *breaks]))[:-1]
    positives, negatives = tally.between(starts)[:, 1:]
    weights = positives + negatives
    sums = sum_in_parallel(partial(_probability_sums, tally, starts), tally.blocks)
    stated = (sums / weights).clip(0, 1)
    shares = weights / weights.sum()

    rows = np.maximum(1, np.round(shares * Cells.of_tally(tally, 0).units.sum())).astype(np.int64)
    drawn = np.random.default_rng(seed).binomial(rows, stated, (200, len(rows))) / rows
    fits = [_isotonic(rates, shares) for rates in drawn]
    low, high = np.quantile(fits, [tail_of(confidence), 1 - tail_of(confidence)], axis=0)
    observed = _isotonic(positives / weights, shares)
    return {"probability": stated, "observed": observed, "band_low": low, "band_high": high, "weight": weights}

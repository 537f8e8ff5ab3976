"""A tally's ranking statistics with their variances, and each cell's influence on them."""

from itertools import product
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, add_all, per_group, plain, scatter, sum_in_parallel
from cutline.counts.keys import labels_of
from cutline.counts.steps import GAP, POSITIVE, TIED, Ranking, Steps
from cutline.counts.tally import ScoreTally
from cutline.metrics.ranking import STATISTICS, average_precision_bias
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.influence import Moments, Statistic, means, moments, table_moments


def statistic_names(max_fpr: float | None) -> list[str]:
    return [name for name in STATISTICS if max_fpr is not None or name != "mean_recall"]


def measure_ranking(
    tally: ScoreTally, ranking: Ranking, cells: Cells, max_fpr: float | None
) -> tuple[dict[str, Statistic], Array | None]:
    """Each ranking statistic with its variance and, where the sample is followed, each row's influence on them."""
    names, sample = statistic_names(max_fpr), tally.sample
    values = {name: plain(STATISTICS[name][0](ranking, max_fpr)) for name in names}
    if not np.any(has_both := _has_both_classes(ranking)):
        return {name: Statistic(value) for name, value in values.items()}, None
    by_row = np.empty((len(tally), len(names))) if sample.followed else None
    with np.errstate(all="ignore"):
        influences = [STATISTICS[name][1](ranking, value, max_fpr) for name, value in values.items()]
        # DeLong's variances divide by one less than each class's size.
        corrections = np.where(cells.rows > 1 + 1e-9, np.sqrt(cells.rows / (cells.rows - 1)), 1.0)
        scales = per_group(corrections[[1, 0, 1]] * (tally.positives + tally.negatives))

        def of_piece(index: int) -> Moments:
            steps, part, tables = ranking.piece(index), tally.blocks[index], [of(index) for of in influences]
            scaled = np.empty((3, len(names), *tables[0][GAP].shape))
            kinds = (TIED, POSITIVE, GAP) if steps.may_tie else (POSITIVE, GAP)
            for kind, place in product(kinds, range(len(names))):
                np.multiply(tables[place][kind], scales[kind], out=scaled[kind, place])
            by_cell = sample.row_weights is None and sample.units is None
            if by_row is not None or not by_cell:
                by_entry = steps.by_entry(scaled.swapaxes(0, 1))
                if by_row is not None and tally.order is not None:
                    scatter(by_entry, tally.order[part], by_row)
            if not by_cell:
                return moments(np.ascontiguousarray(by_entry.T), sample.take(part), labels_of(tally.keys[part]))
            return add_all(table_moments(scaled[kind], steps.cell(kind)) for kind in kinds)

        spreads = means(sum_in_parallel(of_piece, range(ranking.piece_count)), sample)
        bias, unopposed = average_precision_bias(ranking, tally.positives / cells.rows[0], cells.stray_weights[1])
    statistics = {
        name: Statistic(values[name], plain(np.where(has_both, spread.variance, np.nan)), spread.by_unit)
        for name, spread in zip(names, spreads, strict=True)
    }
    bias, unopposed = (np.where(has_both, each, 0.0)[()] for each in (bias, unopposed))
    statistics["average_precision"] = statistics["average_precision"]._replace(error_sizes=(0.0, unopposed), bias=bias)
    return statistics, by_row


def _has_both_classes(ranking: Ranking) -> Any:
    return (ranking.positives > 0) & (ranking.negatives > 0)


def influence_table(steps: Steps, name: str, value: Any) -> Array:
    """A statistic's influence values in the form of `Steps.cells`, per unit of weight. Zeros where it has no spread."""
    ranking = Ranking.of([steps])
    with np.errstate(all="ignore"):
        table = np.array(STATISTICS[name][1](ranking, value, None)(0))
    has_both = _has_both_classes(ranking)
    return table if np.all(has_both) else np.where(per_group(has_both), table, 0.0)


def classes_overlap(tally: ScoreTally, ranking: Ranking) -> bool:
    """Whether some negative outranks a positive, and some positive outranks a negative."""

    def crossings(steps: Steps) -> tuple[bool, bool]:
        filled = (steps.positives > 0).nonzero()[0]
        if not len(filled):
            return False, False
        return bool(steps.fp_above[filled[0]] > 0), bool(steps.fp[filled[-1]] < tally.negatives * (1 - 1e-14))

    return all(map(any, zip(*ranking.map(crossings), strict=True)))

"""The weight of an error that a weighted sample happens to lack.

Weights follow the class (negatives sampled 1 in 100), the score (a sample stratified by it), or both. So an unseen row
is given the weight of the rows that it would lie among, times the factor by which its class differs from theirs.
Each table here has positives, then negatives, along its first axis.
"""

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import FN, FP
from cutline.counts.tally import ScoreTally

_MOST_SCORES = 1 << 17
_FEWEST_NEIGHBOURS = 30
_ROWS_BESIDE_THRESHOLD = 10


def unseen_in_cells(weights: Array, squares: Array) -> Array:
    """A row's weight in each of the four cells, from the rows on its side of the threshold. NaN for an empty side."""
    flagged, passed = _log_ratio(weights[:2], squares[:2]), _log_ratio(weights[2:], squares[2:])
    # Within a side the negatives still score lower, so the smaller ratio is the better guide to the class's own part.
    local = np.where((np.abs(passed) < np.abs(flagged)) | np.isnan(flagged), passed, flagged)
    overall = _log_ratio(weights[:2] + weights[2:], squares[:2] + squares[2:])
    return _by_side(weights, squares, _class_factors(local, overall))


def unseen_in_tally(tally: ScoreTally, start: int, cell_weights: Array, cell_squares: Array) -> Array:
    """A row's weight in each cell, then that of a positive under the lowest one and a negative over the highest."""
    sample = tally.sample
    assert sample.row_weights is not None
    starts = (tally.score_starts() if len(tally) <= _MOST_SCORES else tally.spaced_starts(8192))[1:-1]
    weights = tally.between(starts) / sample.magnitude
    squares = tally.between(starts, sample.row_weights / sample.magnitude) / sample.magnitude
    overall = _log_ratio(weights.sum(axis=1), squares.sum(axis=1))
    factors = _class_factors(_ratio_of_neighbours(weights, squares), overall)
    tails = np.array(
        [_below_lowest(0, weights, squares, factors), _below_lowest(1, weights[:, ::-1], squares[:, ::-1], factors)]
    )

    cells = _by_side(cell_weights, cell_squares, factors)
    # The bulk of a side can lie far from any error, so on the heavier side only the tail's weight counts.
    heavier = FN if cells[FN] / factors[0] > cells[FP] / factors[1] else FP
    cells[heavier] = cell_squares[heavier] / cell_weights[heavier] if cell_weights[heavier] else 0
    first = int(np.append(0, starts).searchsorted(start))
    below = _among_first(weights[:, :first][:, ::-1], squares[:, :first][:, ::-1], factors)
    above = _among_first(weights[:, first:], squares[:, first:], factors)
    cells[[FN, FP]] = np.fmax.reduce([cells[[FN, FP]], tails, np.array([below[0], above[1]])])
    return np.concatenate([cells, tails])


def _log_ratio(weights: Array, squares: Array) -> Array:
    """The log of a negative's weight over a positive's."""
    with np.errstate(all="ignore"):
        logs = np.log(squares / weights)
    return np.asarray(logs[1] - logs[0])


def _class_factors(local: Array, overall: Array) -> Array:
    """Each class's factor, from the log ratios between rows that score alike and between the whole classes."""
    overall = np.nan_to_num(overall)
    ratio = np.where(np.isnan(local), overall, np.clip(local, np.minimum(overall, 0), np.maximum(overall, 0)))
    return np.array([np.ones_like(ratio), np.exp(ratio)])


def _weights_among(weights: Array, squares: Array, factors: Array) -> Array:
    """What a positive and a negative would weigh among these rows of both classes."""
    with np.errstate(all="ignore"):
        return np.asarray(factors * (squares / factors / factors).sum(axis=0) / (weights / factors).sum(axis=0))


def _by_side(weights: Array, squares: Array, factors: Array) -> Array:
    return np.concatenate([_weights_among(weights[side], squares[side], factors) for side in (np.s_[:2], np.s_[2:])])


def _ratio_of_neighbours(weights: Array, squares: Array) -> Array:
    """The median log ratio where a negative and a positive are next in score, less what chance could make of it."""
    by_key, squared = weights[::-1].T.ravel(), squares[::-1].T.ravel()
    filled = (squared > 0).nonzero()[0]
    turns, changes = np.diff(filled % 2), np.diff(np.log(squared[filled] / by_key[filled]))
    across, within = (-turns * changes)[turns != 0], changes[turns == 0]
    if not len(across):
        return np.array(np.nan)
    ratio, chance = np.median(across), 4 * np.median(np.abs(within)) / np.sqrt(len(across)) if len(within) else 0
    return np.asarray(np.sign(ratio) * max(0, abs(ratio) - chance))


def _rows(weights: Array, squares: Array) -> Array:
    return np.asarray(np.divide(weights, squares, out=np.zeros_like(weights), where=squares > 0) * weights)


def _among_first(weights: Array, squares: Array, factors: Array) -> Array:
    """What a positive and a negative would weigh among the first few rows."""
    end = _rows(weights, squares).sum(axis=0).cumsum().searchsorted(_ROWS_BESIDE_THRESHOLD - 1e-6) + 1
    return _weights_among(weights[:, :end].sum(axis=1), squares[:, :end].sum(axis=1), factors)


def _below_lowest(side: int, weights: Array, squares: Array, factors: Array) -> float:
    """The weight that a row of one class would have just beyond the first score that the class has."""
    rows = _rows(weights, squares)
    members, everyone = rows[side].cumsum(), np.append(0, rows.sum(axis=0).cumsum())
    if not members[-1]:
        return np.nan
    first, third = np.minimum(members.searchsorted([1e-9, 3 - 1e-9]), len(members) - 1)
    # The next rows of the class would come at longer intervals than its last few.
    distance = max(_FEWEST_NEIGHBOURS, 6 * (everyone[third + 1] - everyone[first]) / members[third])
    near = np.s_[:, max(0, everyone.searchsorted(everyone[first] - distance + 1e-6) - 1) : first + 1]
    return float(_weights_among(weights[near].sum(axis=1), squares[near].sum(axis=1), factors)[side])


def unseen_in_bands(weights: Array, squares: Array) -> Array:
    """What a positive and a negative would weigh in each band of scores, from the bands that hold both."""
    ratios = _log_ratio(weights, squares)
    local = np.median(ratios[np.isfinite(ratios)]) if np.isfinite(ratios).any() else np.nan
    factors = _class_factors(np.asarray(local), _log_ratio(weights.sum(axis=1), squares.sum(axis=1)))
    return _weights_among(weights, squares, factors[:, None])

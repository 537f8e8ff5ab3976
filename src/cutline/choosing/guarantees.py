"""Which thresholds can be promised to meet a bound on new data from the same source.

Every array here runs over thresholds from flagging all to flagging none. Leading axes are resamples.
"""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.metrics.record import RowSet
from cutline.request.goal import Goal, Requirement
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.proportions import shown_below

Strength = Literal["exact", "approximate", "in-sample"]

# A share of one class, or of all rows, moves one way as the threshold falls. So one test for each threshold costs no
# more risk than a single test: the order-statistic rule of Tong, Feng and Li (2018). A share of one side of the
# threshold does not, and is tested in sequence from the end where it rests on few rows.
_SEQUENCE_STEP: dict[RowSet | None, int] = {"flagged": -1, "unflagged": 1}
_MOST_STARTS = 5


def strength(bound: Requirement, goal: Goal, seen: Cells) -> Strength:
    """How firmly a bound is promised."""
    if bound not in goal.promised:
        return "in-sample"
    among = bound.metric.binomial_among
    has_exact_test = among in ("positives", "negatives") or (among is not None and not seen.stratified)
    return "exact" if has_exact_test and not seen.weighted and seen.cross is None else "approximate"


def shown_to_meet(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> Array:
    """A test of each threshold by itself. `seen` holds the cells at a nearby one, for its weights and clusters."""
    if bound.metric.needs_values or seen.is_binomial(bound.metric) or is_tested_in_sequence(bound):
        return shown_below(*_as_error_rate(bound, counts, seen, risk), risk)
    cells = seen.carried_to(counts, bound.metric, risk)
    low, high, _ = cells.interval(bound.metric, bound.metric.of(counts), risk)
    # Where the error cannot be estimated, as from a single cluster, only the lower end is marked so.
    allowed: Array = bound.allows(high if bound.is_ceiling else low) & ~np.isnan(low)
    return allowed


def shown_to_miss(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> Array:
    """The same test, of the other side of the bound."""
    return shown_to_meet(bound.opposite, counts, seen, risk)


def _as_error_rate(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> tuple[Array, Array, Any]:
    """The rows against the bound, the rows for it, and the rate that the former must stay under."""
    if bound.metric.in_rows is not None:
        assert seen.by_value is not None
        sample = seen.by_value.against_value_bound(
            bound.metric.in_rows, counts.by_value, risk, ceiling=bound.is_ceiling
        )
        return sample.hits, sample.misses, sample.rate(bound.bound if bound.is_ceiling else 1 - bound.bound)
    sides = bound.metric.share_weights
    assert sides is not None
    sample = seen.carried_to(counts, bound.metric, risk).effective(*sides)
    rate = sample.rate(bound.bound)
    return (sample.hits, sample.misses, rate) if bound.is_ceiling else (sample.misses, sample.hits, 1 - rate)


def certified(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> Array:
    """The thresholds among which one may be picked freely, with the bound then broken at most `risk` of the time."""
    if not is_tested_in_sequence(bound):
        return shown_to_meet(bound, counts, seen, risk)
    order = np.s_[..., :: _SEQUENCE_STEP[(bound.metric.in_rows or bound.metric).binomial_among]]
    sequences, *passes_by_share = (test[order] for test in tests_of(bound, counts, seen, risk))
    if len(passes_by_share) > 1:
        return _in_relay(passes_by_share, sequences)[order]
    return _in_sequence(passes_by_share[0], sequences)[order]


def tests_of(bound: Requirement, counts: ConfusionCounts, seen: Cells, risk: float) -> list[Array]:
    """All that `certified` asks of each threshold by itself.

    For a bound that is tested in sequence: how many sequences have begun, and whether the threshold passes with each
    share of the risk that its sequence could have.
    """
    if not is_tested_in_sequence(bound):
        return [shown_to_meet(bound, counts, seen, risk)]
    if bound.metric.needs_values and seen.by_value is not None:
        # The sequence starts among few rows, which the largest amount of a looser threshold would swamp. Its starts
        # share the risk, and that leaves the room for a long tail instead.
        seen = replace(seen, by_value=seen.by_value.with_typical_unseen)
    against, rest, rate = _as_error_rate(bound, counts, seen, risk)
    rows = against + rest
    starts = _starting_ranks(float(np.mean(rate)), float(rows.max()), risk)
    most_shares = len(starts) if bound.hands_risk_on and not seen.weighted and seen.cross is None else 1
    passes = (shown_below(against, rest, rate, risk * share / len(starts)) for share in range(1, most_shares + 1))
    return [starts.searchsorted(rows, "right"), *passes]


def is_tested_in_sequence(bound: Requirement) -> bool:
    return (bound.metric.in_rows or bound.metric).binomial_among in _SEQUENCE_STEP


def first_tested(bound: Requirement, rows: float, risk: float) -> Array:
    """For a share of the flagged rows, how many rows are flagged where each sequence of tests begins."""
    return _starting_ranks(bound.bound if bound.is_ceiling else 1 - bound.bound, rows, risk)


def _starting_ranks(error_rate: float, rows: float, risk: float) -> Array:
    """Ranks chosen without the labels, from the fewest rows that could pass up to a quarter of all."""
    if not 0 < error_rate < 1 or not rows > 0:
        return np.ones(1)

    def fewest(tests: int) -> int:
        return math.ceil(math.log(risk / tests) / math.log1p(-error_rate))

    count = min(_MOST_STARTS, max(1, math.ceil(math.log(rows / fewest(1), 3))))
    first = fewest(count)
    return np.geomspace(first, max(rows / 4, min(rows, first * 3 ** (count - 1)), first), count).round()


def _in_sequence(passes: Array, sequences: Array) -> Array:
    """Learn then Test (Angelopoulos et al. 2021): from each start, accept thresholds until the first that fails."""
    places = np.arange(passes.shape[-1])
    begins = np.diff(sequences, axis=-1, prepend=0) > 0
    last_start = np.maximum.accumulate(np.where(begins, places, -1), axis=-1)
    accepted: Array = last_start > np.maximum.accumulate(np.where(passes, -1, places), axis=-1)
    return accepted


def _in_relay(passes_by_share: list[Array], sequences: Array) -> Array:
    """As `_in_sequence`, but a sequence that reaches the next start hands its risk on: Wiens's (2003) fallback."""
    accepted, inherited = np.zeros(sequences.shape, bool), np.zeros((*sequences.shape[:-1], 1), np.intp)
    for sequence in range(1, len(passes_by_share) + 1):
        inside = sequences == sequence
        failed = np.logical_or.accumulate(inside & ~np.choose(inherited, passes_by_share), axis=-1)
        accepted |= inside & ~failed
        inherited = np.where(failed[..., -1:], 0, inherited + 1)
    return accepted


def permitted(goal: Goal, counts: ConfusionCounts, seen: Cells) -> Array:
    """Which thresholds meet every requirement. Where only flagging nothing would, none does."""
    allowed = np.ones(np.shape(counts.tp), bool)
    for bound in goal.requirements:
        allowed &= bound.met_by(counts)
        if bound in goal.promised:
            allowed &= certified(bound, counts, seen, goal.risk)
    allowed[..., -1] &= allowed[..., :-1].any(axis=-1)
    return allowed

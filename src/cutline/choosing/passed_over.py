"""Which stretches of thresholds a coarse search may pass over, with its outcome still exact.

Every decision metric, and every test of a bound, moves one way with the hits and one way with the false alarms. So
whatever a threshold within a stretch gives lies between what the stretch's four corners give.
"""

from collections.abc import Sequence

import numpy as np

from cutline.choosing.guarantees import tests_of
from cutline.choosing.neighbours import break_even, cost_ratios, stricter_and_looser
from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts, corners
from cutline.request.goal import Goal
from cutline.uncertainty.cells import Cells


def could_matter(
    counts: ConfusionCounts, hides: Array, goal: Goal, seen: Sequence[Cells], place: int, allowed: Array
) -> Array:
    """Of the stretches that hide thresholds, those where one could be the best, an alternative or a bound's edge.

    A stretch lies between a place in `counts` and the next. `place` is the best so far of those `allowed`.
    """
    # The two ends tell a sequence of tests how many rows there are.
    places = np.concatenate([[0], hides.nonzero()[0], [len(hides) - 1]])
    extremes, chosen = corners(counts.pick(places), counts.pick(places + 1)), counts.pick(place)
    best = float(goal.merit(chosen))
    rivals = ~(goal.merit(extremes) < best - 1e-12 * (abs(best) if goal.objective.total else max(abs(best), 1)))
    if goal.objective.needs_costs:
        (low, high), (stricter, looser) = cost_ratios(counts, place, allowed), break_even(extremes, chosen)
        rivals |= (stricter > low) | (looser < high)
    matters = rivals.any(axis=0) & (allowed[places] | allowed[places + 1])

    verdicts = [bound.met_by(extremes) for bound in goal.requirements]
    verdicts += [
        test for bound in goal.promised for cells in seen for test in tests_of(bound, extremes, cells, goal.risk)
    ]
    for verdict in verdicts:
        matters |= (verdict != verdict[0]).any(axis=0)
    for beside in (place, *stricter_and_looser(counts, place)):
        matters |= (places == beside) | (places == beside - 1)
    return places.compress(matters & hides[places])

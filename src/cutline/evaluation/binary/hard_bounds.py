"""Hard bounds on what a streamed tally cannot know: the order of the rows that share a gap."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cutline.counts.arrays import Array, dot
from cutline.counts.lookup import Lookup
from cutline.counts.steps import Ranking, Steps
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary.calibration import recalibrated_brier
from cutline.metrics import probabilities
from cutline.metrics.catalogue import needing
from cutline.metrics.probabilities import ForecastSummary

Bounds = dict[str, tuple[float, float]]


def extreme_orders(steps: Steps, blurred: Array) -> tuple[Ranking, Ranking]:
    """The best and the worst ranking: each gap's positives above all its negatives, and then below them."""
    best = steps._replace(fp=np.where(blurred, steps.fp_above, steps.fp))
    return Ranking.of([best]), Ranking.of([steps._replace(fp_above=np.where(blurred, steps.fp, steps.fp_above))])


def hard_bounds(tally: ScoreTally, ranking: Ranking, max_fpr: float | None, fit: ForecastSummary | None) -> Bounds:
    """The least and the most that each metric can be; nothing where the tally is exact."""
    if not tally.hides_positives or not (tally.positives and tally.negatives):
        return {}
    lookup = Lookup.of(tally, ranking)
    steps, blurred = lookup.steps, lookup.blurred
    best, worst = extreme_orders(steps, blurred)

    def between(value_of: Callable[[Ranking], float]) -> tuple[float, float]:
        values = [float(value_of(case)) for case in (best, worst)]
        return min(*values, float(value_of(ranking))), max(*values, float(value_of(ranking)))

    metrics = [metric for metric in needing("ranking") if max_fpr or not metric.needs_max_fpr]
    bounds = {metric.name: between(partial(metric.function, max_fpr=max_fpr)) for metric in metrics}
    # At worst, none of a gap's positives is helped by the others.
    hits = np.where(blurred[:-1], steps.tp[1:], steps.tp[:-1])
    lowest = dot(steps.positives, np.divide(hits, hits + steps.fp[:-1], out=hits * 0, where=hits > 0))
    bounds["average_precision"] = float(lowest / ranking.positives), bounds["average_precision"][1]
    if fit is not None:
        for metric in (probabilities.brier_miscalibration, probabilities.brier_discrimination):
            ends = (fit._replace(recalibrated_brier=recalibrated_brier(case)) for case in (ranking, best))
            low, high = sorted(metric.function(end) for end in ends)
            bounds[metric.name] = low, high
    return bounds

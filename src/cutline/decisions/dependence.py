"""What a decision metric depends on, read from its formula by trying it on other counts."""

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import Confusion
from cutline.metrics.decisions import compute
from cutline.metrics.record import Metric

# Counts and costs in no special proportion to each other.
_COUNTS = Confusion(tp=31.0, fp=17.0, fn=11.0, tn=101.0, cost_fp=2.0, cost_fn=7.0)


def _moves(metric: Metric, cells: Array) -> bool:
    return not np.isclose(compute(metric, _COUNTS.recounted(cells)), compute(metric, _COUNTS), rtol=1e-9, atol=0)


def cells_used(metric: Metric) -> set[int]:
    """The places among tp, fp, fn and tn of the counts that the metric depends on."""
    return {cell for cell in range(4) if _moves(metric, _COUNTS.cells * (1 + np.eye(4)[cell]))}


def depends_on_prevalence(metric: Metric) -> bool:
    """Whether the metric moves with the share of positives, while recall and FPR stay."""
    cells = _COUNTS.cells * [3, 1, 3, 1]
    return _moves(metric, cells * _COUNTS.total / cells.sum())

"""How far an error that the sample lacks would move each metric of a multiclass or multilabel task."""

from typing import Any

import numpy as np

from cutline.counts.arrays import dot, per_group, zero_for_nan
from cutline.counts.confusion import FN
from cutline.evaluation.binary.unseen_errors import MISRANKED, confident_loss, effective_errors, misranking
from cutline.evaluation.classes.class_fit import CLIPPED, ClassFit
from cutline.evaluation.classes.class_ranks import HAND_TILL
from cutline.metrics import over_classes
from cutline.metrics.catalogue import AVERAGED_RANKING, find
from cutline.metrics.probabilities import LARGEST_LOSS
from cutline.uncertainty.averages import decision_averages, pooled_averages, ranking_average
from cutline.uncertainty.influence import Statistic
from cutline.uncertainty.intervals import Unseen, faded


def unseen_by_metric(fit: ClassFit, statistics: dict[str, Statistic]) -> dict[str, Unseen]:
    """What each metric's interval allows for beside its variance."""
    with np.errstate(all="ignore"):
        averages = _of_decisions(fit) | _of_rankings(fit, statistics)
        rest = statistics.keys() - averages.keys() - {CLIPPED}
        return averages | {name: _of_rows(fit, name, statistics) for name in rest}


def _row_share(fit: ClassFit, errors: Any = np.inf) -> Any:
    """The share of all weight that one more wrong row would have, where so many errors were seen."""
    return fit.totals.whole.unseen_shares(errors)[0]


def _of_decisions(fit: ClassFit) -> dict[str, Unseen]:
    if not fit.bases:
        return {}
    cells, bounded = (
        fit.totals.cells,
        [base for base in fit.bases if not over_classes.averaged(base, "macro").no_interval],
    )
    share = _row_share(fit, zero_for_nan(cells.counts.fn / cells.unit_weights[FN]).sum(axis=-1))
    pooled = pooled_averages(fit.bases, cells.counts, share * fit.totals.whole.counts.total, one_each=fit.multiclass)
    return pooled | decision_averages(bounded, cells, share / _row_share(fit))


def _of_rankings(fit: ClassFit, statistics: dict[str, Statistic]) -> dict[str, Unseen]:
    if fit.ranks is None:
        return {}
    cells, total, by_metric = fit.totals.cells, fit.totals.whole.counts.total, {}
    support, rows = cells.counts.positives, cells.rows[0]
    for name in AVERAGED_RANKING:
        each = Statistic.stack([part.statistics[name] for part in fit.ranks.per_class])
        values, variances, biases, unopposed = (
            figure.reshape(support.shape[::-1]).T
            for figure in (each.value, each.variance, each.bias, each.error_sizes[1])
        )
        for how in over_classes.AVERAGES:
            average = statistics[f"{name}_{how}"]
            row_weight = _row_share(fit, effective_errors(average)) * total
            unseen, share = Unseen(), row_weight / support.sum(axis=-1)
            if how != "micro":
                shares = zero_for_nan(over_classes.average_weights(values, support, how))
                unseen = ranking_average(values, variances, shares, cells.units[0], how)
                # A class's own value says little of its top rows where it has only a few, so the average speaks too.
                precision = (values * rows + 3 * per_group(average.value)) / (rows + 3)
                bias = dot(shares, zero_for_nan(biases + unopposed * (1 - precision)))
                # A class that happens to have few rows also has a low share of them, which works the other way.
                unseen = unseen._replace(
                    bias=(unseen.bias[0] + bias / (4 if how == "macro" else 2), unseen.bias[1] + bias)
                )
                share = (shares * per_group(row_weight) / (support + per_group(row_weight))).max(axis=-1)
            fall, rise, *_ = misranking(average, MISRANKED[name] * share)
            by_metric[f"{name}_{how}"] = unseen._replace(fall=fall, rise=rise)
    return by_metric | {HAND_TILL: by_metric["roc_auc_macro"]}


def _of_rows(fit: ClassFit, name: str, statistics: dict[str, Statistic]) -> Unseen:
    """The effect of one more row, at its worst or its best, on a metric that sums over rows."""
    value, counts, total = statistics[name].value, fit.totals.cells.counts, fit.totals.whole.counts.total
    metric, size = find(name), counts.tp.shape[-1]
    if name in ("brier", "log_loss"):
        errors = statistics["brier"].variance / (2 * _row_share(fit)) ** 2
        worst, most = (2, 2) if name == "brier" else (confident_loss(value) + np.log(size), LARGEST_LOSS)
        return Unseen(0.0, faded(_row_share(fit, errors) * (worst - value), errors), (0, most))
    least, most = (0, size) if name == "coverage_error" else metric.range
    if metric.needs_costs:
        matrix, prices = fit.settings.cost_matrix, fit.settings.costs or (0, 0)
        most = (max(prices) * size if matrix is None else matrix.max()) * total
    errors = effective_errors(statistics[name], least, most)
    step = _row_share(fit, errors)
    if metric.whole_matrix or metric.needs_class_order:
        # These count errors against those of chance, which are few where one class holds most rows.
        shares = counts.positives / per_group(total)
        step = step / np.maximum(1 - dot(shares, shares), step)
        # Among ordered classes, the next miss may be by more than the usual one.
        far = faded(3.0, errors) if metric.needs_class_order else 0
        return Unseen(step * np.maximum(value, np.maximum(0.5, far)), step * (1 - value))
    if name not in fit.totals.shares:
        # A wrong row seldom has all its labels wrong, or the dearest of all costs.
        step = np.maximum(step / size, faded(step / 2, errors))
    return Unseen(step * (value - least), step * (most - value), (least, most))

"""How far an error that the sample lacks would move each score metric of a binary task, for all groups at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, zero_for_nan
from cutline.counts.confusion import TP
from cutline.counts.lazy import lazy
from cutline.metrics.probabilities import EPSILON
from cutline.metrics.record import METRICS
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimates
from cutline.uncertainty.influence import Statistic
from cutline.uncertainty.intervals import Unseen, faded, mean_estimates, two_class_estimates

# The part of one row's share that an unseen error is taken to cost. For the AUC, a perfect ranking then gets about the
# end of Newcombe's (2006) score interval. What looks at the top of the ranking loses more by the same error.
MISRANKED = {"roc_auc": 0.29, "average_precision": 0.5, "mean_recall": 0.5}


def effective_errors(statistic: Statistic, least: float = 0, most: float = 1) -> Any:
    """How many equal errors would give this variance and this distance from the nearer limit."""
    distance = np.minimum(statistic.value - least, most - statistic.value)
    return zero_for_nan(distance / np.float64(statistic.variance) * distance)


def misranking(ranking: Statistic, step: Any) -> Unseen:
    """The steps of a ranking statistic. Many small errors and no large one make a large one less likely."""
    # Scores that are all tied have no variance either, and are no evidence of small errors.
    errors = np.where(np.sqrt(ranking.variance) > 1e-6 * step, effective_errors(ranking), 0)
    step = faded(step, errors / 10)
    return Unseen(step * ranking.value, step * (1 - ranking.value))


def confident_loss(log_loss: Any) -> Any:
    """The log loss of a row that is wrong with twice the confidence, in log odds, that the typical row has."""
    return 2 * np.maximum(2, -np.log(np.maximum(-np.expm1(-log_loss), EPSILON)))


@dataclass(frozen=True, eq=False)
class UnseenErrors:
    """Gives statistics their intervals, by a method named for each. Pairs are an unseen positive, then negative."""

    statistics: dict[str, Statistic]
    """Each field holds an array over the groups."""
    cells: Cells
    extremes: Array
    """The lowest and highest probability."""
    max_fpr: float | None

    def estimates(self, name: str, confidence: float) -> Estimates:
        """A statistic with its interval."""
        statistic = self.statistics[name]
        with np.errstate(all="ignore"):
            unseen = getattr(self, name)(statistic)
        estimate = two_class_estimates if name in MISRANKED or name == "calibration_slope" else mean_estimates
        metric = METRICS.get(name) or METRICS["partial_auc_raw"]
        return estimate(metric, statistic.value, statistic.variance, unseen, self.cells, confidence)

    def _class_shares(self, ranking: Statistic) -> Array:
        """An unseen row's share of its own class."""
        counts = self.cells.counts
        classes = np.array([counts.positives, counts.negatives]) / counts.total
        return np.asarray(self.cells.unseen_shares(effective_errors(ranking)) / classes)

    def roc_auc(self, auc: Statistic) -> Unseen:
        step = MISRANKED["roc_auc"] * self._class_shares(auc).sum(axis=0)
        return Unseen(step * auc.value, step * (1 - auc.value))

    def mean_recall(self, recall: Statistic) -> Unseen:
        positive, negative = self._class_shares(recall)
        step = MISRANKED["mean_recall"] * (positive + negative / (self.max_fpr or 1))
        return Unseen(step * recall.value, step * (1 - recall.value))

    def average_precision(self, precision: Statistic) -> Unseen:
        value, unopposed = precision.value, precision.error_sizes[1]
        share = np.maximum(self._class_shares(precision)[0], unopposed / value)
        step = MISRANKED["average_precision"] * share
        # Many errors among light rows say nothing of one among heavy rows.
        fall = step * value if self.cells.squares is not None else misranking(precision, step).fall
        # A few positives may well have missed the top of the ranking, where one would count for much.
        share = self.cells.weight_per_row[TP] / self.cells.counts.positives
        rise = share * (1 - value) / (1 + (0.2 / share) ** 2)
        return Unseen(fall, rise, bias=(0.0, precision.bias + unopposed * (1 - value)))

    @lazy
    def _worst_misses(self) -> Array:
        return np.array([1 - self.extremes[0], self.extremes[1]])

    @lazy
    def _shares(self) -> Array:
        """An unseen row's share of all weight, faded by the errors of its class that were seen."""
        alone, counts, auc = self.cells.unseen_shares(np.inf), self.cells.counts, self.statistics["roc_auc"].value
        misranked = np.array([counts.positives, counts.negatives]) / counts.total / alone * np.minimum(auc, 1 - auc)
        errors = zero_for_nan(misranked) / 2
        if brier := self.statistics.get("brier"):
            errors = np.fmax(errors, brier.variance / (alone * self._worst_misses**2).max(axis=0) ** 2)
        return np.asarray(faded(self.cells.unseen_shares(errors), errors))

    def prediction_bias(self, bias: Statistic) -> Unseen:
        rate = self.cells.counts.positives / self.cells.counts.total
        fall, rise = self._shares * self._worst_misses
        # Rare positives are a count, whose variance grows with it.
        counted = np.minimum(bias.variance, self.cells.prevalence_variance)
        fall, rise = np.fmax(fall, counted * (1 - rate) / rate), np.fmax(rise, counted * rate / (1 - rate))
        return Unseen(fall, rise, (self.extremes[0] - 1, self.extremes[1]), size_bias=1)

    def brier(self, brier: Statistic) -> Unseen:
        worst = self._worst_misses**2
        return Unseen(0.0, (self._shares * (worst - brier.value)).max(axis=0), self._limits(np.square))

    def log_loss(self, loss: Statistic) -> Unseen:
        def loss_of(miss: Array) -> Array:
            return np.asarray(-np.log(np.maximum(1 - miss, EPSILON)))

        worst = np.minimum(loss_of(self._worst_misses), confident_loss(loss.value))
        return Unseen(0.0, (self._shares * worst).max(axis=0), self._limits(loss_of))

    def _limits(self, loss_of: Any) -> tuple[Array, Array]:
        """The least and the greatest loss of any row with a probability among those seen."""
        worst = self._worst_misses.max(axis=0)
        return loss_of(1 - worst), loss_of(worst)

    def calibration_slope(self, slope: Statistic) -> Unseen:
        lacking = np.maximum(0, slope.least_variance * self.cells.row_shares.min(axis=0) - slope.variance)
        fall = (self._shares * slope.error_sizes).max(axis=0)
        return Unseen(fall, np.minimum(fall, np.sqrt(slope.variance + lacking)) / 4, variance=lacking)

    def calibration_intercept(self, intercept: Statistic) -> Unseen:
        rise, fall = 1.3 * np.log1p(self._shares * self._worst_misses * intercept.error_sizes)
        return Unseen(fall, rise)

    def cost(self, cost: Statistic) -> Unseen:
        counts, mean = self.cells.counts, np.array(cost.error_sizes)
        # A mean square of few amounts is usually well under the population's.
        spread = (np.array(cost.mean_squares) / mean / mean) ** (1 + 5 / np.sqrt(self.cells.rows))
        shares = self.cells.unseen_shares(effective_errors(cost, 0, np.inf)) * counts.total
        # The size-biased mean amount, or less where few errors are likely to include one that large.
        amount = mean * np.fmin(spread, np.sqrt(2 * spread * (1 + np.array([counts.fn, counts.fp]) / shares)))
        return Unseen(0.0, np.fmax.reduce(shares * amount))

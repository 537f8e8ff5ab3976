"""The interval of a paired difference, and how much worse a candidate could be."""

from dataclasses import replace
from itertools import product
from math import copysign, inf, isfinite, isinf, isnan, log1p, nan, sqrt
from typing import Any, NamedTuple

import numpy as np

from cutline.comparing.paired_variances import Spread
from cutline.counts.arrays import zero_for_nan
from cutline.evaluation.binary.unseen_errors import effective_errors
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord
from cutline.messages import message
from cutline.metrics.probabilities import LARGEST_LOSS
from cutline.metrics.record import Metric
from cutline.uncertainty.cells import ONE_CLUSTER, Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.influence import Statistic
from cutline.uncertainty.intervals import faded
from cutline.uncertainty.proportions import normal_quantile, t_quantile, tail_of, two_sided_p
from cutline.uncertainty.reach import implied_step, reach, reach_of_difference

SAME_MODEL = message("the models are identical, so the p-value is 1 by convention")
_ALL_AGREE = message("on these rows the models are identical in this respect, so the p-value is 1 by convention")
_NO_SPREAD = message("every row shows the same difference, so its variance is zero and its error cannot be estimated")


class _Worked(NamedTuple):
    """One difference's figures, any of which may be NaN."""

    value: float
    low: float
    high: float
    error: float
    freedom: float
    variance: float
    exact_p: float
    old_value: float
    models_lows: float
    method: str
    old_reason: str | None
    new_reason: str | None
    same_model: bool


class PairedMetric(NamedTuple):
    """One metric of the baseline and of a candidate. Of slices, each figure here is an array over them."""

    metric: Metric
    old: Estimate
    new: Estimate
    spread: Spread | None
    baseline: EvaluationRecord
    cells: Cells
    same_model: Any
    spoilt: str | None
    """Why the labelled rows cannot speak for all in this metric."""

    def difference(self, worst_step: float | None = None) -> Estimate:
        """Candidate minus baseline. An unseen row on which they disagree moves it by `worst_step`, where given."""
        return self.differences(worst_step)[0]

    def differences(self, worst_step: float | None = None) -> list[Estimate]:
        """The same for each slice."""
        old, new, spread, cells = self.old, self.new, self.spread or Spread(nan), self.cells
        tail = tail_of(self.baseline.settings.confidence)
        with np.errstate(all="ignore"):
            value = np.subtract(new.value, old.value)
            value = np.where(np.abs(value) <= 1e-14 * np.maximum(np.abs(old.value), np.abs(new.value)), 0.0, value)
            freedom = cells.freedom() if cells.weighted or cells.cross is not None else inf
            error = np.sqrt(spread.variance) * cells.small_sample_factor(freedom)
            freedom, low, high = np.maximum(1, np.minimum(freedom, spread.freedom)), nan, nan
            if np.isfinite(error).any():
                low, high = self._ends(value, t_quantile(tail, freedom) * error, worst_step, normal_quantile(tail))
        figures = (value, low, high, error, freedom, spread.variance, spread.p_value, old.value, old.low + new.low)
        texts = (np.asarray(text, object) for text in (spread.method, old.reason, new.reason, self.same_model))
        columns = (np.ravel(column).tolist() for column in np.broadcast_arrays(*figures, *texts))
        return [self._settled(_Worked(*row)) for row in zip(*columns, strict=True)]

    def _settled(self, worked: "_Worked") -> Estimate:
        """The difference with as much of its interval and test as can be had, and the reason for what cannot."""
        value, error, confidence = worked.value, worked.error, self.baseline.settings.confidence
        models_reason = worked.old_reason or worked.new_reason
        if isnan(value):
            return Estimate(nan, reason=worked.old_reason if isnan(worked.old_value) else worked.new_reason)
        if not isfinite(worked.variance) or self.metric.no_interval:
            return Estimate(value, reason=models_reason or message("too few rows to estimate the error"), p_value=nan)
        if worked.same_model:
            return Estimate(0.0, 0.0, 0.0, 0.0, worked.method, confidence, SAME_MODEL, 1.0)
        if self.spoilt:
            return Estimate(value, reason=self.spoilt, p_value=nan)
        if isnan(error):
            return Estimate(value, reason=ONE_CLUSTER, p_value=nan)
        if error == 0 and abs(value) > 1e-14 and isnan(worked.exact_p):
            return Estimate(value, std_error=0.0, reason=_NO_SPREAD, p_value=nan)
        if isnan(worked.models_lows):
            return Estimate(value, std_error=error, reason=models_reason, p_value=nan)
        p_value = worked.exact_p
        if isnan(p_value):
            p_value = two_sided_p(value / error, worked.freedom) if error else 1.0
        reason = None if error else _ALL_AGREE
        return Estimate(value, worked.low, worked.high, error, worked.method, confidence, reason, p_value)

    def _ends(self, value: Any, margin: Any, worst_step: float | None, z: float) -> tuple[Any, Any]:
        """The interval's ends. They also allow for disagreements that the paired variance has not seen."""
        step, error = self._row_step(z, at_worst=worst_step is not None), margin / z
        if worst_step is None and self.metric.needs in ("ranking", "probabilities") and not self.metric.tuned:
            # Scores that differ at all differ on most rows, so each of the models' errors tells of the difference.
            step = np.where(error != 0, faded(step, self._errors() / 3), step)
        step = np.maximum(step, worst_step or 0)
        width = self.metric.range[1] - self.metric.range[0]
        # Disagreements that mostly run one way are a count, whose long tail points away from 0.
        is_a_count = (value != 0) & (error != 0) & ((error < 2 * step) | (worst_step is not None))
        one_way = np.minimum(error * (error / np.abs(value)), np.abs(value) * (step / error) * (step / error))
        near = np.fmax(margin, reach(0, step, width, z))
        far = np.fmax(near, reach(error, np.where(is_a_count, one_way, 0), inf, z))
        down, up = np.where(value > 0, [near, far], [far, near])
        if self.metric.tuned and self.spread is not None:
            # Among tied scores the metric jumps. The models' own intervals span a jump, and a variance does not.
            old, new, correlation = self.old, self.new, self.spread.correlation
            down = np.fmax(down, reach_of_difference(new.value - new.low, old.high - old.value, correlation))
            up = np.fmax(up, reach_of_difference(new.high - new.value, old.value - old.low, correlation))
        return np.minimum(value, np.maximum(value - down, -width)), np.maximum(value, np.minimum(value + up, width))

    def _errors(self) -> Any:
        """The effective number of errors of the model that has fewer."""
        if self.metric.better == "ideal":
            return self.cells.units.min(axis=0)
        each = (Statistic(model.value, np.square(model.std_error)) for model in (self.old, self.new))
        return np.minimum(*(effective_errors(model, *self.metric.range) for model in each))

    def _row_step(self, z: float, *, at_worst: bool) -> Any:
        """How far one row moves the metric, as the two models' own intervals show it."""
        least, most = self.metric.range
        values, lows, highs, errors = np.array(
            [(model.value, model.low, model.high, model.std_error) for model in (self.old, self.new)]
        ).swapaxes(0, 1)
        rooms = np.array([values - least, most - values])
        # Near a half, a share's interval has no skew that would show its rows' size. Its variance does.
        steps = errors * (errors / rooms).sum(axis=0)
        # Where the threshold is searched for, that skews the interval more than the rows' size does.
        if at_worst or not self.metric.tuned:
            steps = np.concatenate([steps, *implied_step(np.array([values - lows, highs - values]), errors, rooms, z)])
        return zero_for_nan(steps).max(axis=0, initial=0)

    def _worst_step(self) -> float:
        """What one row that is as wrong as can be would cost, less the risk that a one-sided gate has to spare.

        At 95%, the gate then has to allow for three such rows.
        """
        metric = self.metric.tuned or self.metric
        if metric.needs == "ranking" or metric.name == "roc_auc_hand_till":
            return 0.8 * self._worst_misranking()
        # For the decision metrics and the calibration fits, the usual step is already that.
        if metric.needs == "decisions" or isinf(metric.range[0]):
            return 0.0
        worst = LARGEST_LOSS if metric.name == "log_loss" else 1
        return 0.8 * worst * float(self.baseline.cells.unseen_shares(0).max())

    def _worst_misranking(self) -> float:
        metric, cells = self.metric, self.baseline.cells
        positive, negative = (cells.unseen_shares(0) * cells.counts.total).tolist()
        positives, negatives, part = cells.counts.positives, cells.counts.negatives, 1.0
        if isinstance(self.baseline, ClassEvaluation):
            classes = self.baseline.classes
            support, negative = classes.rows[classes.rows > 0], positive
            pooled = metric.average in ("micro", "weighted")
            positives, part = (support.sum(), 1) if pooled else (support.min(), 1 / len(support))
            negatives = inf
        if (metric.base or metric.name) == "average_precision":
            # Three negatives above all rows lower the precision at every positive.
            share = max(positive, negative * log1p(positives / (3 * negative))) / positives * self.new.value
        else:
            max_fpr = self.baseline.settings.max_fpr if metric.needs_max_fpr else None
            share = max(positive / positives, negative / negatives / (max_fpr or 1))
            share *= (max_fpr or 1) if metric.name == "partial_auc_raw" else metric.range[1] - metric.range[0]
        return float(part * share)

    def worsening(self, *, at_worst: bool = False) -> Estimate:
        """The difference, turned so that positive is worse.

        `at_worst` raises its upper end to what the candidate would lose if it failed outright on rows so rare that
        this sample could lack them. A gate must rule that out before it passes.
        """
        usual = self._turned(self.difference())
        if not at_worst or isnan(usual.high) or self.same_model:
            return usual
        return replace(usual, high=self._turned(self.difference(self._worst_step())).high)

    def _turned(self, change: Estimate) -> Estimate:
        metric, spread = self.metric, self.spread
        if metric.better == "lower" or isnan(change.value):
            return change
        if metric.better == "higher":
            return replace(change, value=-change.value, low=-change.high, high=-change.low)
        value = metric.badness(self.new.value) - metric.badness(self.old.value)
        if isnan(change.low) or spread is None or self.same_model:
            return replace(change, value=value)
        # |b| - |a| has the size of the smaller of b - a and b + a, and the sign of their product. That holds where an
        # error straddles the ideal, which a linear approximation does not.
        both = self.new.value + self.old.value - 2 * metric.ideal
        down, up = self.old.value - self.old.low, self.new.high - self.new.value
        down, up = down + self.new.value - self.new.low, up + self.old.high - self.old.value
        apart = self.old.std_error + self.new.std_error
        # The sum's interval is the two models' own, narrowed as far as their errors offset each other.
        narrowing = min(1, sqrt(spread.variance_of_sum) / apart) if apart else 1
        corners = product((change.low, change.high), (both - narrowing * down, both + narrowing * up))
        ends = [copysign(min(abs(first), abs(second)), first * second) for first, second in corners]
        p_of_sum = two_sided_p(both / sqrt(spread.variance_of_sum), inf) if spread.variance_of_sum else 0.0
        return replace(change, value=value, low=min(ends), high=max(ends), p_value=max(change.p_value or 0, p_of_sum))

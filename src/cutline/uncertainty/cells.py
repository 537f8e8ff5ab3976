"""Confusion counts together with what makes them uncertain, and the intervals of the decision metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, add, end_to_end, sum_in_parallel, zero_for_nan
from cutline.counts.confusion import FN, FP, TN, TP, ConfusionCounts, cell_codes, mean_of
from cutline.counts.keys import labels_of
from cutline.counts.lazy import lazy
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally, accumulated
from cutline.messages import message
from cutline.metrics.decisions import defined_gradient, gradients
from cutline.metrics.record import Metric
from cutline.uncertainty.estimate import Estimates
from cutline.uncertainty.influence import UnitSums
from cutline.uncertainty.proportions import EffectiveSample, binomial_interval, normal_quantile, t_quantile, tail_of
from cutline.uncertainty.unseen_weights import unseen_in_cells, unseen_in_tally
from cutline.uncertainty.value_shares import (
    Side,
    amounts_by_cell,
    at_its_most,
    typical_amounts,
    unseen_amounts,
    upper_end,
)

_CLASSES = np.array([[1.0, 0, 1, 0], [0, 1, 0, 1]])
_CLASS_OF = [0, 1, 0, 1]
_UNIT = np.eye(4)
_WITH_TAILS = [TP, FP, FN, TN, FN, FP]
# Recall, FPR and prevalence fix the whole matrix, and their errors are independent.
_RATES = ((_UNIT[TP], _UNIT[FN]), (_UNIT[FP], _UNIT[TN]), (_CLASSES[0], _CLASSES[1]))
NO_VALUES = message("it needs {--value}")
ONE_CLUSTER = message("a single cluster holds a whole class, so the error cannot be estimated")
_SHARE_METHODS = np.array(["Wilson", "Clopper-Pearson"], object)
_EFFECTIVE_SHARE_METHODS = np.array(
    [message("{method}, effective rows", method=name) for name in _SHARE_METHODS], object
)


def _sum(coefficients: Array, cells: Array) -> Any:
    return np.einsum("c,c...->...", coefficients, cells)


@dataclass(frozen=True, eq=False)
class Cells:
    """Confusion counts with what their intervals need: squared weights and cluster totals."""

    counts: ConfusionCounts
    squares: Array | None = None
    """Each cell's sum of squared row weights, over `magnitude`. None where each row weighs 1."""
    cross: Array | None = None
    """The sum over clusters of the products of their four cell totals, over `magnitude` squared."""
    magnitude: float = 1.0
    stratified: bool = False
    weighted: bool = False
    unseen: Array | None = None
    """`unseen_in_tally`, where the cells come from weighted scores."""
    by_value: "Cells | None" = None
    """The same cells with each row weighing what it is worth, where rows have values."""
    _rates: dict[float, Array] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(counts: ConfusionCounts, sample: Sample, squares: Array | None, cross: Array | None = None) -> "Cells":
        return Cells(counts, squares, cross, sample.magnitude, sample.stratified, sample.weighted)

    @staticmethod
    def of_decisions(positive: Array, flagged: Array, sample: Sample) -> "Cells":
        codes = cell_codes(positive, flagged)
        weights, row_weights = sample.totals(sample.by_slice(codes, 4), 4 * max(sample.slice_count, 1))
        squares = (
            None if row_weights is None else (weights * (row_weights / sample.magnitude)).reshape(*sample.shape, 4).T
        )
        weights = weights.reshape(*sample.shape, 4).T
        cross = _cross(_by_cluster(codes, sample), sample) if sample.clustered else None
        cells = Cells.of(ConfusionCounts.of(weights), sample, squares, cross)
        if sample.amounts is None:
            return cells
        largest = np.zeros(4)
        np.maximum.at(largest, codes, np.asarray(sample.by_value.row_weights))
        return cells._worth(Cells.of_decisions(positive, flagged, sample.by_value), largest)

    @staticmethod
    def at_cut(tally: ScoreTally, cut: float, costs: tuple[float, float] | None = None) -> "Cells":
        """The cells when the scores from `cut` upwards are flagged: of one tally, or of each slice of a stack."""
        sample = tally.sample
        if sample.slices is None:
            return Cells.of_tally(tally, tally.index(cut), costs)
        if sample.weighted or sample.has_row_figures:
            # The weight of an unseen row is read from its neighbours in its own slice.
            return Cells.stack([Cells.at_cut(each, cut, costs) for each in tally.each_slice()])
        cells = Cells.of_decisions(tally.labels(), tally.codec.scores(tally.keys) >= cut, sample)
        return replace(cells, counts=cells.counts.priced(costs))

    @staticmethod
    def of_tally(tally: ScoreTally, start: int, costs: tuple[float, float] | None = None) -> "Cells":
        """The cells when the entries from `start` upwards are flagged."""
        sample, starts, squares = tally.sample, np.array([start]), None
        if sample.amounts is not None:
            in_rows = Cells.of_tally(replace(tally, sample=replace(sample, amounts=None)), start, costs)
            valued = replace(tally, sample=sample.by_value)
            totals, squares, largest = amounts_by_cell(valued, start)
            by_value = Cells.of(ConfusionCounts.of(totals), valued.sample, squares, _cross_in_tally(valued, start))
            return in_rows._worth(by_value, largest)
        if sample.row_weights is not None:
            squares = accumulated(tally.between(starts, sample.row_weights / sample.magnitude)).cells[:, 0]
        cells = Cells.of(tally.counts_at(start).priced(costs), sample, squares, _cross_in_tally(tally, start))
        if not sample.weighted:
            return cells
        return replace(cells, unseen=unseen_in_tally(tally, start, cells._weights, cells._squares))

    def _worth(self, by_value: "Cells", largest: Array) -> "Cells":
        """These cells, beside the same ones by value and the `largest` amount in each."""
        unseen = unseen_amounts(by_value._weights, by_value._squares, largest / by_value.magnitude)[_WITH_TAILS]
        return replace(self, counts=self.counts.worth(by_value.counts), by_value=replace(by_value, unseen=unseen))

    @staticmethod
    def stack(parts: Sequence["Cells"]) -> "Cells":
        """Several groups' cells as one, with the groups along the last axis."""

        shapes = [np.shape(part.counts.tp) for part in parts]

        def stacked(values: list[Any]) -> Any:
            return None if values[0] is None else end_to_end(values, shapes)

        counts = ConfusionCounts(
            **{name: stacked([getattr(part.counts, name) for part in parts]) for name in parts[0].counts.parts}
        )
        squares, cross = stacked([part.squares for part in parts]), stacked([part.cross for part in parts])
        unseen = stacked([part.unseen for part in parts])
        by_value = parts[0].by_value and Cells.stack([part.by_value for part in parts if part.by_value])
        return replace(parts[0], counts=counts, squares=squares, cross=cross, unseen=unseen, by_value=by_value)

    def take(self, places: Array) -> "Cells":
        """Some of several groups' cells."""
        squares, cross, unseen = (
            None if each is None else each[..., places] for each in (self.squares, self.cross, self.unseen)
        )
        by_value = self.by_value and self.by_value.take(places)
        return replace(
            self, counts=self.counts.pick(places), squares=squares, cross=cross, unseen=unseen, by_value=by_value
        )

    def __add__(self, other: "Cells") -> "Cells":
        counts = self.counts.recounted(self.counts.cells + other.counts.cells)
        return replace(
            self, counts=counts, squares=add(self.squares, other.squares), cross=add(self.cross, other.cross)
        )

    def carried_to(self, counts: ConfusionCounts, metric: Metric, tail: float) -> "Cells":
        """Counts at other thresholds, taken to have the row weights and the metric's design effect seen here."""
        if self.squares is None and self.cross is None:
            return Cells(counts)
        sides = metric.share_weights
        if sides is None:
            rates = [self.design_effect(*rate, tail) for rate in _RATES]
            inflation = np.max(rates) * self._correlation_factor(metric) ** 2
        else:
            inflation = self.design_effect(*sides, tail)
        row_weights = inflation * self._cell_row_weight.reshape(4, *[1] * np.ndim(counts.tp))
        return replace(
            self, counts=counts, squares=counts.cells * row_weights, cross=None, unseen=row_weights[_WITH_TAILS]
        )

    @lazy
    def _weights(self) -> Array:
        return zero_for_nan(self.counts.cells / self.magnitude)

    @lazy
    def _squares(self) -> Array:
        return self._weights if self.squares is None else self.squares / self.magnitude

    @lazy
    def _class_weights(self) -> Array:
        return self._weights[:2] + self._weights[2:]

    @lazy
    def _class_row_weight(self) -> Array:
        squares, weights = self._squares[:2] + self._squares[2:], self._class_weights
        # A class with no rows borrows the other's, so that no absolute unit of weight comes in.
        squares, weights = (np.where(weights > 0, sums, sums[::-1]) for sums in (squares, weights))
        return np.asarray(np.where(weights > 0, squares, 1) / np.where(weights > 0, weights, 1))

    @lazy
    def _unseen(self) -> Array:
        """The weight of one more row in each cell, then of one more positive and negative at the wrong end."""
        typical = self._class_row_weight[_CLASS_OF][_WITH_TAILS]
        if self.unseen is None and not self.weighted:
            return typical
        unseen = unseen_in_cells(self._weights, self._squares)[_WITH_TAILS] if self.unseen is None else self.unseen
        return np.where(unseen > 0, unseen, typical)

    @lazy
    def _cell_row_weight(self) -> Array:
        """The weight of a row in each cell. An unseen row joins them, so an empty cell has one too."""
        row_weights: Array = (self._squares + self._unseen[:4] ** 2) / (self._weights + self._unseen[:4])
        return row_weights

    @property
    def weight_per_row(self) -> Array:
        """The weight of a row in each cell, in the counts' units."""
        return self._cell_row_weight * self.magnitude

    @property
    def unit_weights(self) -> Array:
        """What one independent unit adds to each cell that it has rows in: 1, its row's weight, or its cluster's."""
        squares = self._squares if self.cross is None else np.einsum("cc...->c...", self.cross)
        ratio = np.divide(squares, self._weights, out=np.zeros_like(squares), where=self._weights > 0)
        return np.asarray(ratio * self.magnitude)

    @property
    def stray_weights(self) -> Array:
        """The weight that a positive with a low score would have, and a negative with a high one."""
        return self._unseen[4:] * self.magnitude

    @property
    def row_shares(self) -> Array:
        """The share of all weight that a typical positive has, and a typical negative."""
        return np.asarray(self._class_row_weight / self._weights.sum(axis=0))

    def unseen_shares(self, errors: Any) -> Array:
        """The share of all weight that a positive with a low score would have, and a negative with a high one.

        It could bring its whole cluster with it. That is allowed for less as more `errors` show how they cluster.
        """
        with np.errstate(all="ignore"):
            together = 1 + (np.fmax(1, self.rows / self.units) - 1) / (1 + errors)
            return np.asarray(self._unseen[4:] * together / self._weights.sum(axis=0))

    @property
    def prevalence_variance(self) -> Any:
        """The variance of the share of positives: 0 where that was set."""
        slopes = self.centred(_CLASSES[0].reshape(4, *[1] * (self._weights.ndim - 1)))
        return self._quadratic(slopes) / self._weights.sum(axis=0) ** 2

    @lazy
    def rows(self) -> Array:
        """The effective number of positive and of negative rows (Kish 1965)."""
        if self.squares is None:
            return zero_for_nan(np.array([self.counts.positives, self.counts.negatives]))
        return np.divide(self._class_weights, self._class_row_weight)

    @lazy
    def units(self) -> Array:
        """The effective number of independent units in each class: clusters where there are any, and else rows."""
        if self.cross is None:
            return self.rows
        squares = np.einsum("kc,cd...,kd->k...", _CLASSES, self.cross, _CLASSES)
        return np.asarray(np.divide(self._class_weights**2, np.where(squares > 0, squares, 1)))

    def reach(self, tail: float, involved: Any = slice(None)) -> Any:
        """How many standard errors an interval spans on each side. Few effective units widen it."""
        if self.cross is None and not self.weighted:
            return normal_quantile(tail)
        freedom = self.freedom(involved)
        return t_quantile(tail, np.maximum(freedom, 1)) * self.small_sample_factor(freedom)

    def freedom(self, involved: Any = slice(None)) -> Any:
        return np.where(self.units > 0, self.units, np.inf)[involved].min(axis=0) - 1

    def small_sample_factor(self, freedom: Any) -> Any:
        """By what factor few clusters inflate a standard error; NaN with only one."""
        if self.cross is None:
            return 1.0
        return np.where(freedom > 1e-9, np.sqrt(1 + 1 / np.maximum(freedom, 1)), np.nan)

    def _quadratic(self, slopes: Array, *, by_cluster: bool = True) -> Any:
        if self.cross is not None and by_cluster:
            return np.maximum(0, np.einsum("c...,cd...,d...->...", slopes, self.cross, slopes))
        return np.einsum("c...,c...,c...->...", slopes, self._squares, slopes)

    def _class_means(self, slopes: Array) -> Array:
        weighted = slopes * self._weights
        totals = self._class_weights
        return zero_for_nan((weighted[:2] + weighted[2:]) / np.where(totals > 0, totals, 1))[_CLASS_OF]

    def centred(self, slopes: Array) -> Array:
        """A gradient as each cell's influence value."""
        with np.errstate(all="ignore"):
            overall = (slopes * self._weights).sum(axis=0) / self._weights.sum(axis=0)
            return np.subtract(slopes, self._class_means(slopes) if self.stratified else overall)

    def design_effect(self, part: Array, rest: Array, tail: float) -> Any:
        """By what factor clusters inflate a share's variance, with the price of having few of them."""
        if self.cross is None:
            return 1.0
        hits, misses = _sum(part, self._weights), _sum(rest, self._weights)

        def inflation(slopes: Array) -> Any:
            return np.fmax(1, self._quadratic(slopes) / self._quadratic(slopes, by_cluster=False))

        with np.errstate(all="ignore"):
            seen = inflation(np.multiply.outer(part, misses) - np.multiply.outer(rest, hits))
            # Few errors say little about how errors cluster, so one row's worth of the worst case is blended in.
            evidence = np.fmin(*self.effective(part, rest)[:2])
            blended = (evidence * seen + inflation(part + rest)) / (evidence + 1)
        return blended * (self.reach(tail, _CLASSES @ (part + rest) > 0) / normal_quantile(tail)) ** 2

    def effective(self, part: Array, rest: Array, design_effect: Any = 1.0) -> EffectiveSample:
        """Korn and Graubard's (1998) effective sample, with a row weight for each side of the share."""
        if self.squares is None and all(len(set(side.tolist()) - {0}) == 1 for side in (part, rest)):
            weights = [part.max(), rest.max()]
        else:
            padded = self._weights + self._unseen[:4]
            weights = [_sum(side * side, self._cell_row_weight * padded) / _sum(side, padded) for side in (part, rest)]
        hits, misses = (_sum(side, self._weights) / each for side, each in zip((part, rest), weights, strict=True))
        return EffectiveSample(hits / design_effect, misses / design_effect, *weights)

    def is_binomial(self, metric: Metric) -> bool:
        """Whether the metric is a share whose part and rest were both left to chance."""
        sides = metric.share_weights
        return sides is not None and not (self.stratified and (_CLASSES @ (sides[0] + sides[1])).all())

    def _share_intervals(self, shares: Sequence[tuple[Array, Array]], tail: float) -> list[tuple[Array, Array, Array]]:
        """For each share's part and rest: the two ends, and whether they are exact."""
        samples = [self.effective(part, rest, self.design_effect(part, rest, tail)) for part, rest in shares]
        hits, misses = np.array([sample[:2] for sample in samples]).swapaxes(0, 1)
        ends = zip(samples, *binomial_interval(hits, misses, tail), strict=True)
        return [(sample.share(low), sample.share(high), exact) for sample, low, high, exact in ends]

    def _nudged(self, tail: float) -> Array:
        """The cells with one of the three rates moved to one end of its interval. Axes: cell, rate, end."""
        if tail not in self._rates:
            totals = [(_sum(part, self._weights), _sum(part + rest, self._weights)) for part, rest in _RATES]
            rates = np.array([hits / np.where(whole > 0, whole, 1) for hits, whole in totals])
            moved = np.tile(rates[:, None, None], (1, 3, 2, *[1] * (rates.ndim - 1)))
            for index, interval in enumerate(self._share_intervals(_RATES[: 2 if self.stratified else 3], tail)):
                moved[index, index] = interval[:2]
            # An end that rounds to 0 or 1 would empty a cell that holds rows.
            recall, fpr, prevalence = np.where(
                (rates * (1 - rates))[:, None, None] > 0, moved.clip(1e-15, 1 - 1e-15), moved
            )
            positives, negatives = prevalence * self.counts.total, (1 - prevalence) * self.counts.total
            cells = [recall * positives, fpr * negatives, (1 - recall) * positives, (1 - fpr) * negatives]
            self._rates[tail] = np.array(cells)
        return self._rates[tail]

    def _combined_intervals(self, metrics: Sequence[Metric], values: Array, tail: float) -> list[tuple[Any, Any]]:
        """Squares and adds how far each rate's own interval moves a metric (MOVER: Zou and Donner 2008)."""
        nudged = self._nudged(tail)
        counts = self.counts.recounted(nudged)
        # Axes: rate, end, metric.
        moved = np.stack([metric.of(counts) for metric in metrics], axis=2)
        is_ratio = np.array([np.isinf(metric.range[1]) and not metric.total for metric in metrics])
        with np.errstate(all="ignore"):
            on_logs = ((values > 0).T & is_ratio).T
            shifts = zero_for_nan(
                np.where(on_logs, np.log(moved / values), moved - values) if is_ratio.any() else moved - values
            )
            widening = (
                1.0 if self.cross is None and not self.weighted else np.array([*map(self._correlation_factor, metrics)])
            )
            down, up = (widening * np.hypot.reduce(np.maximum(0, side * shifts).max(axis=1)) for side in (-1, 1))
            lows = np.where(on_logs, values * np.exp(-down), values - down)
            highs = np.where(on_logs, values * np.exp(up), values + up)
        lows = np.where(np.isnan(nudged).any(axis=(0, 1, 2)), np.nan, lows)
        return [
            (np.minimum(np.maximum(low, metric.range[0]), metric.range[1]), np.minimum(high, self._most(metric)))
            for metric, low, high in zip(metrics, lows, highs, strict=True)
        ]

    def _most(self, metric: Metric) -> Any:
        """The most that the metric can be: a total is greatest with all rows in one cell."""
        if not metric.total:
            return metric.range[1]
        in_one_cell = np.multiply.outer(_UNIT, self.counts.total)
        return metric.of(self.counts.recounted(in_one_cell)).max(axis=0)

    def _correlation_factor(self, metric: Metric) -> Any:
        """By what factor the three rates' moving together, under weights or within a cluster, changes the error."""
        if self.cross is None and not self.weighted:
            return 1.0
        slopes = self.centred(defined_gradient(metric, self.counts))
        with np.errstate(invalid="ignore"):
            slopes = zero_for_nan(slopes / np.abs(slopes).max(axis=0))
        between = self._class_means(slopes)
        within = ((slopes - between).T * side for side in _CLASSES)
        apart = self._quadratic(between) + sum(self._quadratic(part.T) for part in within)
        together = self._quadratic(slopes) / np.where(apart > 0, apart, np.nan)
        # That they offset each other is believed only as far as every cell has the rows to show it.
        evidence = (self._weights / self._cell_row_weight).min(axis=0) * (self.cross is None)
        return np.sqrt(np.fmax(together, 1 - (1 - zero_for_nan(together)) * evidence / (evidence + 10)))

    def interval(self, metric: Metric, value: Any, tail: float) -> tuple[Any, Any, Any]:
        """The ends, and the method's name."""
        return self._intervals([metric], [value], tail)[0]

    def _intervals(self, metrics: Sequence[Metric], values: Sequence[Any], tail: float) -> list[tuple[Any, Any, Any]]:
        shares = {
            place: sides
            for place, metric in enumerate(metrics)
            if (sides := metric.share_weights) and self.is_binomial(metric)
        }
        intervals: dict[int, tuple[Any, Any, Any]] = {}
        if shares:
            methods = _SHARE_METHODS if self.squares is None and self.cross is None else _EFFECTIVE_SHARE_METHODS
            for place, (low, high, exact) in zip(shares, self._share_intervals([*shares.values()], tail), strict=True):
                intervals[place] = low, high, methods[exact.astype(np.intp)]
        if others := [place for place in range(len(metrics)) if place not in shares]:
            ends = self._combined_intervals(
                [metrics[at] for at in others], np.array([values[at] for at in others]), tail
            )
            intervals |= {place: (*pair, "MOVER") for place, pair in zip(others, ends, strict=True)}
        return [intervals[place] for place in range(len(metrics))]

    @lazy
    def _known(self) -> ConfusionCounts:
        return self.counts.recounted(zero_for_nan(self.counts.cells))

    @lazy
    def _distinct(self) -> "Cells":
        return Cells(self.counts.distinct[0])

    def estimates(self, metric: Metric, confidence: float) -> Estimates:
        """A decision metric with its interval, for each group."""
        return self.estimates_of([metric], confidence)[metric.name]

    def estimates_of(self, metrics: Sequence[Metric], confidence: float) -> dict[str, Estimates]:
        """The same for several metrics, by name, at little more than the cost of one."""
        of_rows = [metric for metric in metrics if metric.in_rows is None]
        if self.squares is None and self.cross is None and not isinstance(places := self.counts.distinct[1], slice):
            columns = [column.take(places) for column in self._distinct._estimates(of_rows, confidence)]
        else:
            columns = self._estimates(of_rows, confidence)
        return {
            metric.name: columns.pop(0)
            if metric.in_rows is None
            else self._by_value(metric, metric.in_rows, confidence)
            for metric in metrics
        }

    def _by_value(self, metric: Metric, in_rows: Metric, confidence: float) -> Estimates:
        if self.by_value is None:
            return Estimates(metric.of(self.counts), undefined=NO_VALUES)
        return replace(self.by_value._value_share(in_rows, confidence), undefined=metric.undefined)

    def _sides(self, metric: Metric, counts: ConfusionCounts, tail: float) -> tuple[Side, Side, Any]:
        """Of cells by value: a share's part and rest in `counts`, with the amounts and design effect seen here."""
        assert metric.share_weights is not None
        totals, typical = counts.cells / self.magnitude, mean_of(self._squares, self._weights)
        part, rest = (
            Side(totals[cell], typical[cell], self._unseen[cell]) for cell in np.argmax(metric.share_weights, axis=1)
        )
        return part, rest, self.design_effect(*metric.share_weights, tail)

    @property
    def with_typical_unseen(self) -> "Cells":
        """Of cells by value: the same, where a row that the sample lacks is of no more than a typical amount."""
        return replace(self, unseen=typical_amounts(self._weights, self._squares)[_WITH_TAILS])

    def against_value_bound(
        self, metric: Metric, counts: ConfusionCounts, tail: float, *, ceiling: bool
    ) -> EffectiveSample:
        """Of cells by value: the effective rows against a bound on a share, as hits, and those for it."""
        part, rest, design_effect = self._sides(metric, counts, tail)
        return at_its_most(part, rest, design_effect) if ceiling else at_its_most(rest, part, design_effect)

    def _value_share(self, metric: Metric, confidence: float) -> Estimates:
        tail = tail_of(confidence)
        part, rest, design_effect = self._sides(metric, self.counts, tail)
        low, high = 1 - upper_end(rest, part, design_effect, tail), upper_end(part, rest, design_effect, tail)
        low = np.where(np.isnan(design_effect), np.nan, low)
        return replace(
            self._estimates([metric], confidence)[0], low=low, high=high, method=message("beta, with one unseen amount")
        )

    def _estimates(self, metrics: Sequence[Metric], confidence: float) -> list[Estimates]:
        if not metrics:
            return []
        known, no_interval, tail = self._known, ONE_CLUSTER, tail_of(confidence)
        undefined = [metric.undefined for metric in metrics]
        if self.cross is None:
            no_interval = message("a class has no rows, so the error cannot be estimated")
        if np.isnan(self.counts.tn).any():
            no_interval = message("tn was not given")
            undefined = [
                metric.undefined if np.isnan(metric.of(replace(known, tn=1.0))).all() else no_interval
                for metric in metrics
            ]
        values = [metric.of(self.counts) for metric in metrics]
        with np.errstate(all="ignore"):
            wide = self._with_axis
            slopes = wide.centred(gradients(metrics, known))
            # Costs can be vast, so the slopes are scaled before they are squared.
            size = np.fmax(np.abs(slopes).max(axis=0), 1)
            errors = size * np.sqrt(wide._quadratic(slopes / size)) / self._weights.sum(axis=0)
        intervals = self._intervals(metrics, values, tail)
        return [
            Estimates(value, low, high, error, method, confidence, why, no_interval)
            for value, (low, high, method), error, why in zip(values, intervals, errors, undefined, strict=True)
        ]

    @property
    def _with_axis(self) -> "Cells":
        """The same cells with one more axis before those of the groups."""
        squares = None if self.squares is None else self.squares[:, None]
        cross = None if self.cross is None else self.cross[:, :, None]
        return replace(self, counts=ConfusionCounts.of(self.counts.cells[:, None]), squares=squares, cross=cross)


def _cross_in_tally(tally: ScoreTally, start: int) -> Array | None:
    def of_block(part: slice) -> UnitSums:
        flagged = np.arange(part.start, part.stop) >= start
        return _by_cluster(cell_codes(labels_of(tally.keys[part]), flagged), tally.sample.take(part))

    return _cross(sum_in_parallel(of_block, tally.blocks), tally.sample) if tally.sample.clustered else None


def _by_cluster(codes: Array, sample: Sample) -> UnitSums:
    assert sample.units is not None
    return UnitSums([(4 * sample.units + codes, [sample.weights])], 4 * sample.unit_count)


def _cross(by_cluster: UnitSums, sample: Sample) -> Array:
    totals = by_cluster.table().reshape(-1, 4) / sample.magnitude
    cross: Array = totals.T @ totals if sample.slices is None else sample.of_units.sums(totals.T[:, None], totals.T)
    return cross

"""The metrics of a multiclass or multilabel task as values for each row, so that one routine gives their variances.

For a mean, such as accuracy, a row's value is its own term. For the rest it is the row's influence value.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, plain, run_starts
from cutline.counts.lazy import lazy
from cutline.counts.rows import Label, Rows
from cutline.evaluation.classes.class_counts import (
    ClassTotals,
    count_classes,
    decided,
    label_sums,
    row_confusions,
    row_shares,
)
from cutline.evaluation.classes.class_ranks import RankFit, fit_ranks
from cutline.evaluation.classes.class_views import has_distributions
from cutline.evaluation.classes.label_ranks import label_ranks
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, listed, message
from cutline.metrics import decisions, over_classes, probabilities
from cutline.metrics.catalogue import can_average, needing
from cutline.metrics.decisions import defined_gradients
from cutline.metrics.record import Metric
from cutline.sources.source import Group, Source
from cutline.uncertainty.influence import Moments, Statistic, cluster_moments, means

_USUAL_TOP_K = (1, 2, 3, 5, 10)
# Past this, the gradients of all the averages together would outweigh the data.
_MOST_CLASSES_TO_KEEP = 10_000
CLIPPED = "clipped"


def class_bases(settings: Settings) -> list[Metric]:
    """The decision metrics that each class has against the rest."""
    extra = [metric for metric in settings.extra if metric.needs == "decisions"]
    return [metric for metric in (*needing("decisions"), *extra) if can_average(metric)] if settings.decides else []


@dataclass(frozen=True, eq=False)
class ClassFit:
    """One group's totals and ranks, from which any row's value in each metric follows."""

    settings: Settings
    totals: ClassTotals
    ranks: RankFit | None
    multiclass: bool
    distributions: bool
    places: Array | None = None
    """Each class's place in the classes' order, where a metric needs one."""

    @lazy
    def _disagreements(self) -> dict[str, over_classes.Disagreement]:
        if self.places is None or self.totals.pairs is None:
            return {}
        truth, predicted, weights = self.totals.pairs.matrix(len(self.places))
        pairs = self.places[truth], self.places[predicted], weights, int(self.places.max()) + 1
        return {metric.name: metric.function(*pairs) for metric in _ordered(self.settings)}

    @lazy
    def bases(self) -> list[Metric]:
        """The decision metrics that are averaged over the classes."""
        bases = class_bases(self.settings)
        # With one class for each row, the mean flag rate is fixed by the number of classes.
        return (
            [base for base in bases if not (base.whole_matrix or base.better == "neither")]
            if self.multiclass
            else bases
        )

    @lazy
    def values(self) -> dict[str, Any]:
        """The values of the metrics that are no mean of their row values."""
        counts, averages = self.totals.cells.counts, dict[str, Any]()
        together = over_classes.pooled(counts)
        for some in over_classes.in_batches(self.bases, counts):
            each = np.array([over_classes.class_values(base, counts) for base in some])
            means = {how: over_classes.mean_of(each, counts.positives, how) for how in ("macro", "weighted")}
            averages |= {
                f"{base.name}_{how}": plain(base.of(together) if how == "micro" else means[how][place])
                for place, base in enumerate(some)
                for how in over_classes.averages_of(base)
            }
        return averages | self.unaveraged_values

    @property
    def unaveraged_values(self) -> dict[str, Any]:
        counts = self.totals.cells.counts
        values = {metric.name: metric.of(counts)[..., 0] for metric in over_classes.WHOLE_MATRIX if self.multiclass}
        values |= {name: disagreement.kappa for name, disagreement in self._disagreements.items()}
        with np.errstate(invalid="ignore"):
            values |= {name: share.value for name, share in self.totals.shares.items()}
        return {name: plain(value) for name, value in values.items()} | (self.ranks.values if self.ranks else {})

    def _each_slope(self) -> Iterator[tuple[str, Array]]:
        """How a metric moves when a row is a class's TP, FP or FN rather than its TN. A stack's classes follow on."""
        counts = self.totals.cells.counts
        if self.multiclass:
            slopes = defined_gradients(over_classes.WHOLE_MATRIX, counts).reshape(4, 2, -1)
            for place, metric in enumerate(over_classes.WHOLE_MATRIX):
                yield metric.name, slopes[:3, place] - slopes[3, place]
        for some in over_classes.in_batches(self.bases, counts):
            by_average = {}
            for how, slopes in over_classes.average_gradients(some, counts, self.totals.whole.counts.total).items():
                # Among several labels, a cell may also be unknown, and then takes one TN away.
                changes = (
                    slopes[:3] - slopes[3] if self.multiclass else np.array([*(slopes[:3] - slopes[3]), -slopes[3]])
                )
                by_average[how] = changes.reshape(len(changes), len(some), -1)
            for place, base in enumerate(some):
                for how in over_classes.averages_of(base):
                    yield f"{base.name}_{how}", by_average[how][:, place]

    @lazy
    def _kept_slopes(self) -> list[tuple[str, Array]]:
        return list(self._each_slope())

    def decision_means(self, rows: Rows) -> dict[str, Array]:
        """Each row's term in the decision metrics that are plain means. The rows must carry their decisions."""
        total = rows.sample.by_entry(self.totals.whole.counts.total)
        if not self.multiclass:
            by_row = row_confusions(rows)
            values = {
                metric.name: metric.function(by_row)
                for metric in (over_classes.hamming_loss, over_classes.subset_accuracy)
            }
            labels = self.totals.cells.counts.total.sum(axis=-1) / self.totals.whole.counts.total
            if np.any(labels < len(rows.classes) - 1e-9):
                # Rows know unequal numbers of labels, so the loss is a ratio of two sums. These terms have it as mean.
                counts = self.totals.cells.counts
                loss = (counts.fp + counts.fn).sum() / counts.total.sum()
                values[over_classes.hamming_loss.name] = loss + (by_row.fp + by_row.fn - loss * by_row.total) / labels
            if self.settings.costs is not None:
                values["cost"] = decisions.cost.of(by_row.priced(self.settings.costs)) * total
            return values
        values = {"accuracy": rows.truth == rows.predicted}
        if self.settings.cost_matrix is not None:
            values["cost"] = self.settings.cost_matrix[rows.truth, rows.predicted] * total
        return values

    def decision_values(self, rows: Rows) -> dict[str, Array]:
        """Each row's term or influence value in every decision metric."""
        assert rows.predicted is not None
        truth, predicted, values = rows.truth, rows.predicted, self.decision_means(rows)
        slopes: Iterable[tuple[str, Array]]
        if self.multiclass:
            right = values["accuracy"]
            true, chosen = (rows.sample.by_slice(side, len(rows.classes)) for side in (truth, predicted))
            slopes = self._kept_slopes if len(rows.classes) <= _MOST_CLASSES_TO_KEEP else self._each_slope()
            values |= {
                name: np.where(right, tp.take(true), fn.take(true) + fp.take(chosen)) for name, (tp, fp, fn) in slopes
            }
            if self.places is not None:
                places = self.places[truth], self.places[predicted]
                values |= {name: disagreement.influences(*places) for name, disagreement in self._disagreements.items()}
        else:
            names, tables = zip(*self._kept_slopes, strict=True)
            marks = [truth & predicted, predicted > truth, truth > predicted]
            marks += [] if rows.known is None else [~rows.known]
            table = np.array(tables)[:, : len(marks)].reshape(len(names), -1).T
            values |= zip(names, label_sums(marks, table, rows.sample).T, strict=True)
        for name, (part, rest) in row_shares(rows, self.settings).items():
            whole = sum(self.totals.shares[name]) / self.totals.whole.counts.total
            value, whole = rows.sample.by_entry(self.values[name]), rows.sample.by_entry(np.where(whole, whole, 1))
            values[name] = np.nan_to_num(part - value * (part + rest)) / whole
        return values

    def score_values(self, rows: Rows) -> dict[str, Array]:
        """Each row's term or influence value in every metric of the scores."""
        if rows.scores is None:
            return {}
        values = self.ranks.influences(rows) if self.ranks else {}
        if not self.multiclass:
            ranks = label_ranks(rows)
            return values | {metric.name: metric.function(ranks) for metric in over_classes.LABEL_RANKING}
        scores, places = rows.scores.T, (rows.truth, np.arange(len(rows)))
        true_scores = scores[places]
        # Narrow sums are several times faster.
        above, tied = (
            marks.sum(axis=0, dtype=np.min_scalar_type(len(scores))).astype(np.intp)
            for marks in (scores > true_scores, scores == true_scores)
        )
        usual = [over_classes.top_k(k) for k in _USUAL_TOP_K if k < len(scores)]
        extra = [metric for metric in self.settings.extra if metric.shortlist]
        values |= {metric.name: metric.function(above, tied) for metric in usual + extra}
        if self.distributions:
            likelihood = true_scores.astype(np.float64)
            others = np.maximum(0, np.einsum("kn,kn->n", scores, scores, dtype=np.float64) - likelihood**2)
            forecasts = probabilities.Forecasts(np.sqrt(others + (1 - likelihood) ** 2), likelihood)
            values |= {
                metric.name: metric.function(forecasts) for metric in (probabilities.brier, probabilities.log_loss)
            }
            values[CLIPPED] = forecasts.likelihood < probabilities.EPSILON
        return values

    def row_values(self, rows: Rows) -> dict[str, Array]:
        """All the values, one for each row, as pairing needs them."""
        values = {}
        if self.settings.decides:
            verdicts, origins, shares = decided(rows, self.settings.rule)
            values = self.decision_values(verdicts)
            if origins is not None:
                starts = run_starts(origins)
                values = {name: np.add.reduceat(part * shares, starts) for name, part in values.items()}
        return values | self.score_values(rows)

    def moments(self, rows: Rows) -> dict[tuple[str, ...], Moments]:
        sums = named_moments(self.score_values(rows), rows)
        if self.settings.decides:
            verdicts = decided(rows, self.settings.rule).rows.pooled()
            sums |= named_moments(self.decision_values(verdicts), verdicts)
        return sums


def named_moments(values: dict[str, Array], rows: Rows) -> dict[tuple[str, ...], Moments]:
    return {tuple(values): cluster_moments(np.array([*values.values()], np.float64), rows.sample)} if values else {}


def named_means(sums: dict[tuple[str, ...], Moments], head: Rows) -> dict[str, Statistic]:
    return {
        name: mean for names, part in sums.items() for name, mean in zip(names, means(part, head.sample), strict=True)
    }


def _count(settings: Settings, _: Group, rows: Rows) -> ClassTotals:
    return count_classes(rows, settings)


def _moments(fits: dict[Group, ClassFit], group: Group, rows: Rows) -> dict[tuple[str, ...], Moments]:
    return fits[group].moments(rows)


def fit_classes(source: Source, settings: Settings, *, with_ranks: bool = True) -> dict[Group, ClassFit]:
    """The fit of the whole and of each slice."""
    head = source.head
    totals = source.total(partial(_count, settings))
    ranks = {} if head.scores is None or not with_ranks else fit_ranks(source, settings, totals)
    multiclass = head.task == "multiclass"
    distributions = has_distributions(head, settings)
    places = _class_places(head.classes, settings) if multiclass and _ordered(settings) else None
    return {
        group: ClassFit(settings, part, ranks.get(group), multiclass, distributions, places)
        for group, part in totals.items()
    }


def _ordered(settings: Settings) -> list[Metric]:
    return [metric for metric in settings.extra if metric.needs_class_order]


def _class_places(names: Sequence[Label], settings: Settings) -> Array:
    """Each class's place in the order that the user listed, or else in that of the numbers that they are."""
    if settings.class_order is not None:
        places = {str(name): place for place, name in enumerate(settings.class_order)}
        if unlisted := [name for name in names if str(name) not in places]:
            raise InputError(
                message("{--classes} gives the classes' order, and lacks {names}.", names=listed(unlisted))
            )
        return np.array([places[str(name)] for name in names])
    try:
        return np.array([float(name) for name in names]).argsort().argsort()
    except ValueError:
        raise InputError(
            message(
                "{name} needs the classes' order, and their names are not numbers. List them from lowest "
                "to highest with {--classes}.",
                name=_ordered(settings)[0].name,
            )
        ) from None


def statistics_of(source: Source, fits: dict[Group, ClassFit]) -> dict[Group, dict[str, Statistic]]:
    """Each group's metrics with their variances, from a further pass over the rows."""
    light = {group: replace(fit, ranks=fit.ranks and fit.ranks.for_workers()) for group, fit in fits.items()}
    statistics = {}
    for group, sums in source.total(partial(_moments, light)).items():
        row_means, values = named_means(sums, source.head), fits[group].values
        statistics[group] = row_means | {
            name: row_means.get(name, Statistic(0))._replace(value=values[name]) for name in values
        }
    return statistics

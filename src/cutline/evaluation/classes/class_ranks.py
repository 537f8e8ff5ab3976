"""How well each class's scores rank the rows, and each row's influence on the averages over classes."""

from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, add_all, blocks, in_parallel, per_group, plain
from cutline.counts.lookup import Lookup, Placed, thinned
from cutline.counts.rare import ranking_tally
from cutline.counts.rows import Rows
from cutline.counts.steps import Ranking, Steps
from cutline.counts.tally import ScoreTally
from cutline.evaluation.binary import calibration
from cutline.evaluation.binary.evaluating import BinaryStatistics, measure
from cutline.evaluation.binary.hard_bounds import Bounds, extreme_orders, hard_bounds
from cutline.evaluation.binary.ranks import influence_table
from cutline.evaluation.classes.class_counts import ClassTotals, label_sums
from cutline.evaluation.classes.class_views import FIRST_CLASS_VIEW, class_parts, indicators, pooled_view, views_of
from cutline.evaluation.settings import Settings
from cutline.metrics import over_classes
from cutline.metrics.catalogue import AVERAGED_RANKING
from cutline.metrics.probabilities import ForecastSummary, ece, prediction_bias
from cutline.metrics.ranking import STATISTICS, roc_auc
from cutline.metrics.record import Metric
from cutline.sources.source import WHOLE, Group, Source, Tallied
from cutline.uncertainty.influence import UnitSums

HAND_TILL = over_classes.roc_auc_hand_till.name


@dataclass
class _Digest:
    values: dict[str, Any]
    bounds: Bounds
    lookup: Lookup | Placed | None = None
    measured: BinaryStatistics | None = None
    tally: ScoreTally | None = None
    exact: Lookup | Placed | None = None

    def __post_init__(self) -> None:
        lookup, values = self.lookup, self.values.items()
        self.influences = {name: influence_table(lookup.steps, name, value) for name, value in values} if lookup else {}


@dataclass(frozen=True, eq=False)
class RankFit:
    """The ranking metrics' averages over the classes, with tables that give any row's influence on them."""

    values: dict[str, Any]
    bounds: Bounds
    per_class: list[BinaryStatistics]
    parts: list[slice]
    """The classes that each of `per_class`, `lookups` and `tables` is for."""
    lookups: list[Lookup | Placed]
    tables: list[Array]
    """For each part: a row for each cell, a column for each of `names`."""
    names: list[str]
    pooled: Lookup | Placed
    pooled_table: Array
    by_true_class: Array
    """What a row adds to each of `names` through its true classes alone."""
    hand_till_scale: Array | None
    tally: ScoreTally | None

    def for_workers(self) -> "RankFit":
        return replace(self, per_class=[], tally=None)

    def influences(self, rows: Rows) -> dict[str, Array]:
        """Each row's influence value in each average."""
        assert rows.scores is not None
        truth, scores = indicators(rows), rows.scores.T
        # A row's values lie side by side, so that each look-up is one read.
        by_true_class, sample = self.by_true_class.reshape(len(self.names), -1).T, rows.sample
        true = sample.by_slice(rows.truth, len(scores)) if rows.task == "multiclass" else None
        sums = label_sums([rows.truth], by_true_class, sample) if true is None else by_true_class[true]
        known = None if rows.known is None else rows.known.T[:, :, None]

        def summed(part: slice, lookup: Lookup | Placed, table: Array) -> Array:
            cells = lookup.cells(truth[part], scores[part], rows.first)
            terms = table.take(cells, axis=0, mode="wrap").reshape(-1, len(rows), table.shape[1])
            terms = terms if known is None else terms * known[part]
            return np.asarray(terms[0] if len(terms) == 1 else terms.sum(axis=0))

        for of_part in zip(self.parts, self.lookups, self.tables, strict=True):
            sums += summed(*of_part)
        if self.hand_till_scale is not None:
            sums[:, -1] *= self.hand_till_scale.ravel()[true]
        pooled = self.pooled
        micro = add_all(
            summed(part, pooled.within(part, len(scores)) if isinstance(pooled, Placed) else pooled, self.pooled_table)
            for part in blocks(len(scores), max(1, BLOCK // len(rows)))
        )
        return dict(
            zip([*self.names, *(f"{name}_micro" for name in AVERAGED_RANKING)], [*sums.T, *micro.T], strict=True)
        )


def averaged_ranking(rows: Rows, metric: Metric, how: str) -> float:
    """A ranking metric's macro, weighted or micro average over the classes, with nothing kept for an interval."""

    def value_and_support(binary: Rows) -> tuple[float, float]:
        if not len(binary):
            return nan, 0.0
        tally = ranking_tally(binary)
        return float(metric.function(tally.passing_ranking())), tally.positives

    if how == "micro":
        return value_and_support(pooled_view(rows))[0]
    of_classes = in_parallel(lambda index: value_and_support(rows.column(index)), range(len(rows.classes)))
    values, support = np.array(of_classes).T
    return float(over_classes.mean_of(values, support, how))


def top_label_ece(tallied: Tallied) -> Any:
    """The calibration error of the top class's probability, from the tally of `top_label_view`."""
    tally = tallied.tally
    errors = (tallied.losses or tally.total(calibration.loss_sums)).binned_errors
    return plain(ece.function(ForecastSummary(nan, nan, nan, errors / (tally.positives + tally.negatives))))


def fit_ranks(source: Source, settings: Settings, totals: dict[Group, ClassTotals]) -> dict[Group, RankFit]:
    """Ranks each class's scores, and all of them pooled, for the whole and for each slice."""
    head, parts = source.head, class_parts(source)

    def digest(group: Group, index: int, tallied: Tallied) -> _Digest:
        tally = tallied.tally
        if index > len(parts):
            return _Digest({ece.name: top_label_ece(tallied)}, {}, tally=tally if group is WHOLE else None)
        if index < FIRST_CLASS_VIEW:
            ranking = Ranking.of([tally.passing_ranking().whole()])
            values = {name: plain(STATISTICS[name][0](ranking)) for name in AVERAGED_RANKING}
            kept = tally if group is WHOLE and head.task == "multilabel" else None
            lookup = _placed(tallied, ranking) or Lookup.of(tally, ranking, exact=False)
            return _Digest(values, hard_bounds(tally, ranking, None, None), lookup, tally=kept)
        # Only the whole has a table of its classes, which shows their bias.
        of_class = settings if group is WHOLE else replace(settings, probabilities=False)
        measured = measure(tallied, of_class, in_full=False, losses=(prediction_bias,))
        assert measured.ranking is not None
        values = {name: measured.statistics[name].value for name in AVERAGED_RANKING}
        statistics = {name: statistic._replace(by_unit=None) for name, statistic in measured.statistics.items()}
        if not np.any(tallied.rows):
            statistics = {name: statistic._replace(value=nan) for name, statistic in statistics.items()}
        light = replace(measured, statistics=statistics, tally=None, ranking=None, row_values={})
        ranking = Ranking.of([measured.ranking.whole()])
        short: Lookup | Placed = _placed(tallied, ranking) or Lookup.of(tally, ranking, exact=False)
        exact = None
        if head.task == "multiclass":
            # Hand and Till's AUC is itself counted through a look-up, which must then be exact.
            exact = short if short.steps.tp.shape == ranking.whole().tp.shape else Lookup.of(tally, ranking)
        return _Digest(values, measured.bounds, short, light, exact=exact)

    digests = source.digest(views_of(head, settings, parts), digest)
    fits = {group: _averages(each, parts, totals[group]) for group, each in digests.items()}
    if head.task == "multilabel":
        return fits
    supports = {group: part.cells.counts.positives for group, part in totals.items()}
    lookups = {group: [digest.exact for digest in each if digest.exact] for group, each in digests.items()}
    placed = {group: [(lookup, _shares_above(lookup.steps)) for lookup in exact] for group, exact in lookups.items()}
    sums = source.total(partial(_balanced_sums, parts, placed, supports))
    return {group: _with_hand_till(fit, lookups[group], supports[group], *sums[group]) for group, fit in fits.items()}


def _placed(tallied: Tallied, ranking: Ranking) -> Placed | None:
    if tallied.cells is not None:
        return Placed(thinned(ranking.whole()), tallied.cells)
    return None if tallied.tally.order is None else Placed.of(tallied.tally, ranking)


def _by_class(figures: list[Any], support: Array) -> Array:
    """The parts' figures in the shape of `support`, with the classes last."""
    return np.hstack(figures).reshape(support.shape[::-1]).T


def _averages(digests: list[_Digest], parts: list[slice], totals: ClassTotals) -> RankFit:
    pooled, of_classes, top = digests[0], digests[1 : len(parts) + 1], digests[len(parts) + 1 :]
    support, total = totals.cells.counts.positives, totals.whole.counts.total
    lookups = [digest.lookup for digest in of_classes if digest.lookup is not None]
    assert pooled.lookup is not None
    values, bounds, names, shifts = {}, {}, [], []
    tables: list[list[Array]] = [[] for _ in of_classes]
    for name in AVERAGED_RANKING:
        each = _by_class([digest.values[name] for digest in of_classes], support)
        influences = [digest.influences[name] for digest in of_classes]
        for how in ("macro", "weighted"):
            names.append(f"{name}_{how}")
            values[names[-1]] = plain(over_classes.mean_of(each, support, how))
            if any(digest.bounds for digest in of_classes):
                ends = np.array([digest.bounds.get(name, (digest.values[name],) * 2) for digest in of_classes]).T
                bounds[names[-1]] = tuple(over_classes.mean_of(ends, support, how).tolist())
            shifts.append(over_classes.support_slopes(each, support / per_group(total), how))
            shares = np.nan_to_num(over_classes.average_weights(each, support, how)) * per_group(total)
            for table, part, influence in zip(tables, parts, influences, strict=True):
                table.append((shares.T[part].reshape(-1, 1) * influence).ravel())
        values[f"{name}_micro"] = pooled.values[name]
        if name in pooled.bounds:
            bounds[f"{name}_micro"] = pooled.bounds[name]
    return RankFit(
        values | (top[0].values if top else {}),
        bounds,
        [digest.measured for digest in of_classes if digest.measured is not None],
        parts,
        lookups,
        list(map(np.column_stack, tables)),
        names,
        pooled.lookup,
        np.column_stack([(per_group(total) * pooled.influences[name]).ravel() for name in AVERAGED_RANKING]),
        np.array(shifts),
        None,
        top[0].tally if top else pooled.tally,
    )


def _shares_above(steps: Steps) -> Array:
    """For each cell of negatives, the share of the positives that outrank it."""
    recall = steps.tp / np.where(steps.tp[..., :1], steps.tp[..., :1], 1)
    return np.array([(recall[..., :-1] + recall[..., 1:]) / 2, 0 * recall[..., 1:], recall[..., 1:]]).ravel()


def _balanced_sums(
    parts: list[slice],
    lookups: dict[Group, list[tuple[Lookup | Placed, Array]]],
    supports: dict[Group, Array],
    group: Group,
    rows: Rows,
) -> tuple[tuple[UnitSums, ...], Array]:
    """Each class's cells with every class's rows weighing 1 in all; and, by true class, the mean of how far a row
    lies below the other classes' positives."""
    assert rows.scores is not None
    true, support = rows.sample.by_slice(rows.truth, len(rows.classes)), supports[group]
    weights = rows.sample.mass(len(rows)) / support.ravel()[true]
    balanced, outranked = [], np.zeros(len(rows))
    for part, (lookup, above) in zip(parts, lookups[group], strict=True):
        cells = lookup.cells(indicators(rows, part), rows.scores.T[part], rows.first)
        shares, count = above.take(cells, mode="wrap"), part.stop - part.start
        outranked += shares if count == 1 else shares.reshape(count, -1).sum(axis=0)
        balanced.append(UnitSums([(cells, [weights if count == 1 else np.tile(weights, count)])], len(above)))
    return tuple(balanced), np.bincount(true, weights * outranked, support.size).reshape(support.shape)


def _with_hand_till(
    fit: RankFit, exact: list[Lookup | Placed], support: Array, balanced: tuple[UnitSums, ...], outranked: Array
) -> RankFit:
    """Hand and Till's mean over pairs is the mean one-vs-rest AUC once every class weighs the same."""
    present = np.count_nonzero(support, axis=-1, keepdims=True)
    steps = [
        Steps.from_cells(cells.table().reshape(3, *lookup.steps.tp.shape[:-1], -1))
        for cells, lookup in zip(balanced, exact, strict=True)
    ]
    values = [roc_auc.function(Ranking.of([staircase])) for staircase in steps]
    each, tables = _by_class(values, support), []
    for part, table, staircase, value in zip(fit.parts, fit.tables, steps, values, strict=True):
        influence = influence_table(thinned(staircase), "roc_auc", value) / np.tile(
            present, (part.stop - part.start, 1)
        )
        tables.append(np.column_stack([table, influence.ravel()]))
    # A class's weights are scaled to a fixed sum, so its rows count only by how they differ from their own mean.
    others = np.nansum(each, axis=-1, keepdims=True) - np.nan_to_num(each)
    class_means = (outranked - others) / np.maximum(present * (present - 1), 1)
    bounds = dict(fit.bounds)
    if fit.bounds:
        orders = [
            extreme_orders(staircase, lookup.blurred)
            for staircase, lookup in zip(steps, exact, strict=True)
            if isinstance(lookup, Lookup)
        ]
        best, worst = (np.array([roc_auc.function(order) for order in side]) for side in zip(*orders, strict=True))
        bounds[HAND_TILL] = tuple(float(over_classes.roc_auc_hand_till.function(side)) for side in (worst, best))  # type: ignore[assignment]
    return replace(
        fit,
        values=fit.values | {HAND_TILL: plain(over_classes.roc_auc_hand_till.function(each))},
        bounds=bounds,
        tables=tables,
        names=[*fit.names, HAND_TILL],
        by_true_class=np.array([*fit.by_true_class, -class_means]),
        hand_till_scale=support.sum(axis=-1, keepdims=True) / np.where(support > 0, support, np.inf),
    )

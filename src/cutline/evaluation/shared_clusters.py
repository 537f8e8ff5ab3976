"""How far two slices' errors move together, where a cluster has rows in both."""

from collections.abc import Callable

import numpy as np

from cutline.counts.arrays import Array, dense_codes, zero_for_nan
from cutline.counts.rows import Rows
from cutline.evaluation.settings import Settings
from cutline.metrics.catalogue import find
from cutline.sources.memory import InMemory
from cutline.sources.source import Group, Source

Influences = dict[str, Array]
"""For each metric: the influence of each of a slice's clusters, up to a positive factor."""
# How much two slices could differ on rows that the sample lacks, in clusters' worth of variance. A decision or a rank
# changes outright on a few rows, where a probability's loss changes a little on most.
_UNSEEN_CHANGE, _UNSEEN_CHANGE_OF_LOSS = 5.0, 0.5


def in_stacks(source: Source, settings: Settings) -> Source:
    """The source with its small slices in stacks, unless each is needed by itself."""
    by_cluster = bool(settings.references) and source.head.sample.clustered
    return source.stacked() if settings.can_stack_slices and not by_cluster else source


def slice_rows(source: Source, group: Group) -> Rows:
    """A slice of clustered rows, which are always in memory."""
    assert isinstance(source, InMemory)
    return source.groups[group]


def correlations(
    source: Source, column: str, names: list[str], reference: int, influences: Callable[[Group], Influences]
) -> dict[str, Array]:
    """For each metric, each slice's correlation with the reference. Empty where the slices are independent."""
    if not (isinstance(source, InMemory) and source.head.sample.clustered):
        return {}
    clusters = _clusters_by_slice(source.head, column)
    ours, by_metric = None, dict[str, Array]()
    for place, name in enumerate(names):
        _, here, there = np.intersect1d(clusters[name], clusters[names[reference]], True, return_indices=True)
        if place == reference or not len(here):
            continue
        ours = ours or _normalised(influences((column, names[reference])))
        for metric, values in _normalised(influences((column, name))).items():
            if metric in ours:
                unseen = _UNSEEN_CHANGE_OF_LOSS if find(metric).needs == "probabilities" else _UNSEEN_CHANGE
                correlation = _shrunk(values[here] * ours[metric][there], unseen)
                by_metric.setdefault(metric, np.zeros(len(names)))[place] = correlation
    return by_metric


def _clusters_by_slice(rows: Rows, column: str) -> dict[str, Array]:
    """Each slice's clusters in rising order, which is how its own sample numbers them."""
    grouping, count = rows.groupings[column], rows.sample.unit_count
    assert rows.sample.units is not None
    pairs, _ = dense_codes(grouping.codes.astype(np.int64) * count + rows.sample.units)
    parts = np.split(pairs % count, pairs.searchsorted(np.arange(1, len(grouping.names)) * count))
    return dict(zip(grouping.names, parts, strict=True))


def _normalised(influences: Influences) -> Influences:
    with np.errstate(all="ignore"):
        scaled = {name: values / np.abs(values).max() for name, values in influences.items()}
        return {name: zero_for_nan(values / np.sqrt(values @ values)) for name, values in scaled.items()}


def _shrunk(products: Array, unseen: float) -> float:
    """The correlation from the shared clusters' products. One that would narrow an interval needs evidence."""
    correlation = float(products.sum())
    if correlation <= 0:
        return correlation
    evidence = np.abs(products).sum() ** 2 / (products @ products)
    apart = max(0.0, 1 - correlation)
    # As in a score interval, with a step that counts for less as more disagreements are seen.
    step = unseen / evidence / (1 + apart * evidence / 20)
    return max(0.0, 1 - float(np.sqrt(step) + np.sqrt(step + 4 * apart)) ** 2 / 4)

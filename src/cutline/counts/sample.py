"""How the entries of a table stand for a population: their weights, clusters and costs."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, Array, blocks, dense_codes, gather, per_group, sum_in_parallel, weighted_sum
from cutline.counts.lazy import lazy


@dataclass(frozen=True, eq=False)
class Sample:
    """An entry is one row, or several alike. With every field at its default, entries are independent single rows."""

    weights: Array | None = None
    """Each entry's whole weight: its sampling weight times its count."""
    row_weights: Array | None = None
    """The weight of one of the entry's rows. `weights * row_weights` is the sum of its rows' squared weights."""
    rows: Array | None = None
    """How many rows each entry holds, where rows of different weights were pooled."""
    units: Array | None = None
    """The independent unit that each entry belongs to: its cluster or, when models are paired, its row."""
    unit_count: int = 0
    error_costs: Array | None = None
    """What a wrong decision on each row costs, where that differs by row."""
    weighted: bool = False
    clustered: bool = False
    stratified: bool = False
    """The classes' totals were set by a prevalence, so they carry no sampling error."""
    magnitude: float = 1.0
    """A power of two that weights are divided by before any is squared."""
    amounts: Array | None = None
    """What each row is worth, where metrics are also to be counted by value."""
    followed: bool = False
    """A tally keeps each entry's row, so that two models' values can be paired."""
    slices: Array | None = None
    """Of a stack of small slices: each entry's slice. Every figure is then an array over them.

    Sums need the entries in order of slice, as a tally always has them.
    """
    slice_count: int = 0

    @property
    def independent(self) -> bool:
        """Whether exact binomial arguments hold within a class."""
        return not (self.weighted or self.clustered)

    @property
    def has_row_figures(self) -> bool:
        """Whether rows have their own costs or amounts, so that two with the same score and label still differ."""
        return self.error_costs is not None or self.amounts is not None

    @property
    def bare(self) -> bool:
        return self.weights is None and self.units is None and self.slices is None and not self.has_row_figures

    @lazy
    def unit_weights(self) -> Array:
        assert self.units is not None
        return np.bincount(self.units, self.weights, self.unit_count)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of each of the sample's figures."""
        return () if self.slices is None else (self.slice_count,)

    @lazy
    def slice_ends(self) -> Array:
        """Where each slice of a stack begins, and where the last ends."""
        assert self.slices is not None
        return self.slices.searchsorted(np.arange(self.slice_count + 1, dtype=self.slices.dtype))

    @lazy
    def of_units(self) -> "Sample":
        """The units as entries. In a stack they are numbered slice by slice."""
        if self.slices is None:
            return Sample()
        slices = np.empty(self.unit_count, self.slices.dtype)
        slices[self.units] = self.slices
        return Sample(slices=slices, slice_count=self.slice_count)

    def sums(self, values: Array, factors: Array | None = None) -> Any:
        """The sum over the entries, along the last axis, of the values times any factors. A stack has one a slice."""
        if self.slices is None:
            return weighted_sum(values, factors)
        return np.add.reduceat(values if factors is None else values * factors, self.slice_ends[:-1], -1, np.float64)

    def by_entry(self, figures: Any) -> Array:
        """Figures of the sample or of its slices, ready to meet an array over its entries."""
        return per_group(figures) if self.slices is None else np.repeat(figures, np.diff(self.slice_ends), axis=-1)

    def by_slice(self, codes: Array, size: int) -> Array:
        """Codes below `size` as places in a flattened table that has a row of them for each slice."""
        return codes if self.slices is None else self.slices * np.intp(size) + codes

    def take(self, index: Array | slice) -> "Sample":
        """Some entries, still as part of this sample."""
        if self.bare:
            return self

        def pick(values: Array | None) -> Array | None:
            if values is None:
                return None
            return values[index] if isinstance(index, slice) else gather(values, index)

        weights = pick(self.weights)
        row_weights = weights if self.row_weights is self.weights else pick(self.row_weights)
        return replace(
            self,
            weights=weights,
            row_weights=row_weights,
            rows=pick(self.rows),
            units=pick(self.units),
            error_costs=pick(self.error_costs),
            amounts=pick(self.amounts),
            slices=pick(self.slices),
        )

    def repeated(self, length: int, times: int) -> "Sample":
        """So many copies of the `length` entries, one after another."""
        return self if self.bare else self.take(np.tile(np.arange(length), times))

    def subset(self, index: Array | slice) -> "Sample":
        """Some entries as a sample of their own, whose class totals are no longer fixed."""
        part = self.take(index)
        if part.units is not None:
            distinct, units = dense_codes(part.units)
            part = replace(part, units=units, unit_count=len(distinct))
        return replace(part, stratified=False) if part.stratified else part

    def scaled(self, factors: Array) -> "Sample":
        """The sample with each entry's weight multiplied by a factor."""
        weights = factors if self.weights is None else self.weights * factors
        if self.row_weights is self.weights:
            return replace(self, weights=weights, row_weights=weights)
        row_weights = factors if self.row_weights is None else self.row_weights * factors
        return replace(self, weights=weights, row_weights=row_weights)

    @lazy
    def by_value(self) -> "Sample":
        """The same entries, each weighing what it is worth. A prevalence fixes no class's total value."""
        assert self.amounts is not None
        scaled = self.scaled(self.amounts)
        assert scaled.row_weights is not None
        magnitude = magnitude_of(scaled.row_weights.max(initial=0))
        return replace(scaled, error_costs=None, amounts=None, weighted=True, stratified=False, magnitude=magnitude)

    def mass(self, length: int) -> Array:
        return np.ones(length) if self.weights is None else self.weights

    def copies(self) -> Array | None:
        """How many equal rows each entry is worth; None where each is one row."""
        if self.weights is None or self.row_weights is self.weights:
            return None
        return self.weights if self.row_weights is None else self.weights / self.row_weights

    def row_counts(self) -> Array | None:
        return self.copies() if self.rows is None else self.rows

    def totals(self, codes: Array, size: int) -> tuple[Array, Array | None]:
        """The weight under each code and, with sampling weights, the weight of a row there."""

        def of_block(part: slice) -> tuple[Array, Array | None]:
            mass = None if self.weights is None else self.weights[part]
            sums = np.bincount(codes[part], mass, size).astype(np.float64, copy=False)
            if self.row_weights is None or mass is None:
                return sums, None
            return sums, np.bincount(codes[part], mass * (self.row_weights[part] / self.magnitude), size)

        weights, squares = sum_in_parallel(of_block, blocks(len(codes), max(4 * BLOCK, 8 * size)))
        if squares is None:
            return weights, None
        return weights, np.divide(squares, weights, out=np.zeros(size), where=weights > 0) * self.magnitude

    def pooled(self, codes: Array, size: int, slices: Array | None = None) -> "Sample":
        """One entry for each code, in these slices. Only for entries without clusters."""
        weights, row_weights = self.totals(codes, size)
        rows = None if row_weights is None else np.bincount(codes, self.row_counts(), size).astype(np.float64)
        return replace(
            self,
            weights=weights,
            row_weights=row_weights,
            rows=rows,
            units=None,
            error_costs=None,
            amounts=None,
            slices=slices,
        )

    def paired(self, length: int) -> "Sample":
        return self if self.clustered else replace(self, units=np.arange(length), unit_count=length)


def concatenated(samples: list[Sample], lengths: list[int]) -> Sample:
    """The samples one after another. Only for entries without clusters or costs."""
    if all(sample.weights is None for sample in samples):
        return Sample()
    pairs = list(zip(samples, lengths, strict=True))
    weights = np.concatenate([sample.mass(length) for sample, length in pairs])
    if all(sample.row_weights is None for sample in samples):
        return Sample(weights)
    row_weights = np.concatenate(
        [np.ones(length) if sample.row_weights is None else sample.row_weights for sample, length in pairs]
    )
    weighted = any(sample.weighted for sample in samples) or bool((row_weights != row_weights[:1]).any())
    rows = np.concatenate(
        [np.ones(length) if (counts := sample.row_counts()) is None else counts for sample, length in pairs]
    )
    return Sample(weights, row_weights, rows, weighted=weighted, magnitude=magnitude_of(row_weights.max(initial=0)))


def magnitude_of(largest: Any) -> float:
    return 1.0 if not largest or 1e-50 < largest < 1e50 else math.ldexp(1.0, math.frexp(largest)[1] - 1)


def class_factors(positives: float, negatives: float, prevalence: float) -> tuple[float, float]:
    """What a positive's and a negative's weight are multiplied by, so that positives are `prevalence` of the whole.

    The total weight stays, so a total such as a cost is for as many production rows as there are here.
    """
    total = positives + negatives
    return total / positives * prevalence, total / negatives * (1 - prevalence)

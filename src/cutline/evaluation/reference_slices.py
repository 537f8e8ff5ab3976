"""Each slice's differences from a reference slice."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, isnan, nan

import numpy as np

from cutline.counts.arrays import Array
from cutline.evaluation.records import Contrast, GroupTable
from cutline.evaluation.settings import Settings
from cutline.evaluation.shared_clusters import Influences, correlations
from cutline.messages import SHELL, InputError, half_width, listed, message, worded
from cutline.metrics.catalogue import find
from cutline.sources.source import Group, Source
from cutline.uncertainty.estimate import Estimate, Estimates
from cutline.uncertainty.proportions import holm, normal_quantile, tail_of, two_sided_p
from cutline.uncertainty.reach import reach_of_difference

_METHOD = message("MOVER of the two slices' intervals")
_ITSELF = message("this is the reference")


def with_references(
    tables: dict[str, GroupTable], source: Source, settings: Settings, influences: Callable[[Group], Influences]
) -> dict[str, GroupTable]:
    """The tables, each with its contrast where one of its slices is a reference."""
    contrasted = dict(tables)
    for column, reference in _references(tables, settings.references).items():
        table = tables[column]
        together = correlations(source, column, table.names, reference, influences)
        contrasted[column] = replace(table, contrast=_contrast(table, reference, together, settings.confidence))
    return contrasted


def _references(tables: dict[str, GroupTable], wanted: tuple[str, ...]) -> dict[str, int]:
    """The reference's place among the slices of each column that has one."""
    places: dict[str, int] = {}
    for text in wanted:
        matches = {
            column: place
            for column, table in tables.items()
            if (place := _place(text.removeprefix(f"{column}=").removeprefix(f"{column}＝"), table.names)) is not None
        }
        if not matches:
            names = listed([name for table in tables.values() for name in table.names], 12)
            raise InputError(message("{text:--reference} is no slice. There are {names}.", text=text, names=names))
        for column in matches.keys() & places.keys():
            raise InputError(
                message(
                    'the slices of "{column}" have two references. Give each with its column: {example:--reference}',
                    column=column,
                    example=f"{column}={tables[column].names[places[column]]}",
                )
            )
        places |= matches
    return places


def _folded(name: str) -> str:
    return half_width(name).casefold().removesuffix(".0")


def _place(text: str, names: list[str]) -> int | None:
    """The slice with this name or, failing that, the only one that differs from it just in its spelling."""
    if text in names:
        return names.index(text)
    alike = [
        place for place, name in enumerate(names) if _folded(text) in (_folded(name), _folded(worded(name, SHELL)))
    ]
    return alike[0] if len(alike) == 1 else None


def _contrast(table: GroupTable, reference: int, together: dict[str, Array], confidence: float) -> Contrast:
    """A total grows with its slice, so it has no difference."""
    differences = {
        name: _differences(column, reference, together.get(name, 0.0), confidence)
        for name, column in table.metrics.items()
        if not find(name).total
    }
    if "flag_rate" not in differences:
        return Contrast(reference, differences, None)
    ratios = _ratios(table.metrics["flag_rate"], reference, together.get("flag_rate", 0.0), confidence)
    tested = [replace(ratio, p_value=gap.p_value) for ratio, gap in zip(ratios, differences["flag_rate"], strict=True)]
    return Contrast(reference, differences, tested)


def _figures(column: Estimates, reference: int) -> tuple[Array, Array, Array, Array, Array]:
    """Each slice's value, its reach down and up, its standard error, and why it or the reference lacks any."""
    *numbers, _, reasons = column.columns()
    value, low, high, error = np.array(numbers)
    inherited = reasons[reference] and message("in the reference, {reason}", reason=reasons[reference])
    why = np.empty(len(value), object)
    why[:] = [inherited if isnan(value[reference]) else reason or inherited for reason in reasons]
    return value, value - low, high - value, error, why


def _reaches(down: Array, up: Array, reference: int, correlation: Array | float) -> tuple[Array, Array]:
    """How far each difference reaches down and up. Where two slices move together, their intervals' skews cancel."""
    shared, opposed = np.maximum(correlation, 0), np.minimum(correlation, 0)
    unequal = np.maximum(np.abs(down - down[reference]), np.abs(up - up[reference]))
    lower, upper = (
        np.hypot(np.sqrt(1 - shared) * reach_of_difference(ours, theirs[reference], opposed), np.sqrt(shared) * unequal)
        for ours, theirs in ((down, up), (up, down))
    )
    return lower, upper


def _differences(column: Estimates, reference: int, correlation: Array | float, confidence: float) -> list[Estimate]:
    """Each slice minus the reference. P-values are Holm-adjusted across the slices."""
    value, down, up, error, why = _figures(column, reference)
    gap = value - value[reference]
    down, up = _reaches(down, up, reference, correlation)
    with np.errstate(all="ignore"):
        # An end is z errors away, so the p-value and the interval agree.
        statistics = normal_quantile(tail_of(confidence)) * gap / np.where(gap > 0, down, up)
    p_values = holm([two_sided_p(statistic, inf) for statistic in np.delete(statistics, reference).tolist()])
    p_values.insert(reference, nan)
    error = reach_of_difference(error, error[reference], correlation)
    gaps = Estimates(gap, gap - down, gap + up, error, _METHOD, confidence, why, why).each()
    return _with_itself([replace(each, p_value=p) for each, p in zip(gaps, p_values, strict=True)], reference)


def _ratios(column: Estimates, reference: int, correlation: Array | float, confidence: float) -> list[Estimate]:
    """Each slice over the reference. An end is the r at which the interval of slice - r x reference ends at 0."""
    value, down, up, error, why = _figures(column, reference)
    base = value[reference]
    if not base:
        return [Estimate(nan, reason=message("the reference has no flagged row"))] * len(value)

    def terms(of_slice: Array, of_base: float) -> tuple[Array, Array, Array]:
        square, constant = base * base - of_base * of_base, value * value - of_slice * of_slice
        linear = value * base - correlation * of_slice * of_base
        return square, constant, linear + np.sqrt(np.maximum(0, linear * linear - square * constant))

    with np.errstate(all="ignore"):
        (_, constant, lower), (square, _, upper) = terms(down, up[reference]), terms(up, down[reference])
        low, high = np.where(constant == 0, 0, constant / lower), upper / square
    error = reach_of_difference(error, value / base * error[reference], correlation) / base
    return _with_itself(Estimates(value / base, low, high, error, _METHOD, confidence, why, why).each(), reference)


def _with_itself(estimates: list[Estimate], reference: int) -> list[Estimate]:
    """The reference equals itself for certain."""
    if not isnan(value := estimates[reference].value):
        estimates[reference] = Estimate(
            value, value, value, 0.0, _METHOD, estimates[reference].confidence, _ITSELF, 1.0
        )
    return estimates

"""A source whose rows are never in memory together. An engine only maps a function over its parts and adds."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from cutline import limits
from cutline.analysis.source import WHOLE, Group, InMemory, Tallied, View, own_scores
from cutline.counts.arrays import Array, blocks, sum_in_parallel
from cutline.counts.labelling import Labelling
from cutline.counts.rows import Rows
from cutline.counts.scale import Scale
from cutline.counts.tally import Entries, Tally
from cutline.decisions.policy import Rule
from cutline.engines import coarse
from cutline.engines.fingerprint import Fingerprint, fingerprint
from cutline.engines.passes import Outcome, Reading
from cutline.errors import InputError, option
from cutline.inputs.column import by_index
from cutline.inputs.gathering import (
    CLUSTER,
    COST_FN,
    COST_FP,
    WEIGHT,
    Columns,
    Dropped,
    Request,
    Resolved,
    cleaned,
    taken,
)
from cutline.inputs.options import Options
from cutline.inputs.planning import plan
from cutline.inputs.reader import Part, Survey
from cutline.inputs.settings import class_weights, reweighting
from cutline.inputs.slicing import grouping, natural_order
from cutline.inputs.unlabelled import dropped_note, unlabelled_columns

T = TypeVar("T")
Key = tuple[Group, int]


class Engine(Protocol):
    columns: list[str]

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        """The sum of `work` over all batches, or None where there are none."""


def whole_rows_needed(request: Request, options: Options) -> str | None:
    """The option, if any, that cannot work on rows that come in parts."""
    given = [role[0] for role in request.arrays]
    named = [role[0] for role in (CLUSTER, COST_FP, COST_FN) if role in request.names]
    if given:
        return f"{option(given[0])} as an array"
    if named:
        return f"{option(named[0])} as a column"
    if options.get("hierarchy") is not None or options.get("rule") == "expected-loss":
        return option("hierarchy") if options.get("hierarchy") is not None else option("rule", "expected-loss")
    return None


@dataclass(frozen=True)
class _Overview:
    survey: Survey
    dropped: int
    slices: dict[str, frozenset[str]]
    weights: tuple[float, float]
    example: Columns
    """One row, from which the kind of rows can be told."""
    fingerprint: Fingerprint
    lacks_labels: bool

    def __add__(self, other: "_Overview") -> "_Overview":
        slices = {column: names | other.slices[column] for column, names in self.slices.items()}
        for column, names in slices.items():
            limits.SLICES.check(
                len(names) - 1, f'Slice "{column}" by period, as in date:month, or add a coarser column.'
            )
        weights = min(self.weights[0], other.weights[0]), max(self.weights[1], other.weights[1])
        example = self.example if self.survey.rows else other.example
        return _Overview(
            self.survey + other.survey,
            self.dropped + other.dropped,
            slices,
            weights,
            example,
            self.fingerprint + other.fingerprint,
            self.lacks_labels or other.lacks_labels,
        )


def _overview(options: Options, columns: Columns) -> _Overview:
    columns, dropped = cleaned(columns, options)
    part = Part.of(columns)
    slices = {
        spec: frozenset(grouping(own[0], spec, in_parts=True).names)
        for (role, spec), own in columns.items()
        if role == "by"
    }
    weights = columns[WEIGHT][0].ends if WEIGHT in columns and len(part) else (np.inf, -np.inf)
    first = taken(columns, np.arange(min(1, len(part))))
    example = {role: [replace(column, locate=by_index, index=None) for column in own] for role, own in first.items()}
    survey, lacks_labels = part.survey(options, count_labels=True), unlabelled_columns(dropped, options) is not None
    return _Overview(survey, dropped.rows, slices, weights, example, fingerprint(part), lacks_labels)


def _by_group(work: Callable[[Group, Rows], T], rows: Rows) -> dict[Group, T]:
    return InMemory(rows).total(work)


def _by_view(views: Sequence[View], work: Callable[[Key, Rows], T], rows: Rows) -> dict[Key, T]:
    groups = InMemory(rows).groups
    return {
        (group, index): work((group, index), view(own))
        for group, own in groups.items()
        for index, view in enumerate(views)
    }


def _candidates(budgets: dict[str | None, coarse.Budget], key: Key, rows: Rows) -> coarse.Candidates:
    return coarse.candidates(rows, budgets[key[0] and key[0][0]])


def _binned(edges: dict[Key, Array], with_losses: bool, key: Key, rows: Rows) -> coarse.Binned:
    return coarse.binned(rows, edges[key], with_losses=with_losses)


def _over_entries(work: Callable[[Entries], T], rows: Rows) -> T:
    def of_block(part: slice) -> T:
        return work(Entries(rows.truth[part], coarse.scores_of(rows)[part], rows.sample.take(part), rows.scale))

    return sum_in_parallel(of_block, blocks(len(rows)))


class Streamed:
    def __init__(self, engine: Engine, request: Request, options: Options) -> None:
        if unsupported := whole_rows_needed(request, options):
            raise InputError(
                f"{unsupported} needs all the rows in memory, so it does not work on streamed, Dask or Spark data."
            )
        self._engine, self._resolved = engine, request.resolve(engine.columns)
        reading = {name: options.get(name) for name in ("positive", "tags", "drop_missing", "logits")} | {
            "allow_empty": True
        }
        overview: _Overview | None = engine.total(self._resolved, partial(_overview, reading), "Checking")
        if overview is None:
            raise InputError("there are no rows.")
        lightest, heaviest = overview.weights
        self.plan = plan(overview.survey, options)
        if heaviest > 0 and not 1e-50 < heaviest < 1e50:
            raise InputError(
                "to be summed in parts, weights must lie between 1e-50 and 1e50. Rescale them: no ratio will change."
            )
        self._reading = Reading(self.plan, reading, weighted=bool(lightest < heaviest))
        self._slices, self._example, self._dropped = overview.slices, overview.example, overview.dropped
        self._fingerprint = overview.fingerprint
        self._labelling: Labelling | None = None
        self._cuts: list[Any] = []
        self._seen: set[Group] = set()
        self._edges: dict[Key, Array] = {}
        self._tallied: dict[Key, Tallied] = {}
        if self.plan.task == "binary" and self.head.scores is not None and self.head.predicted is not None:
            raise InputError(
                f"on streamed, Dask or Spark data, give {option('score')} or {option('predicted')}, not both."
            )
        if overview.lacks_labels:
            self._labelling = self._pass_over_parts(self._reading.labelling, "Placing the unlabelled rows")

    @property
    def head(self) -> Rows:
        rows = self._reading.rows(Part.of(self._example))
        notes = dropped_note(self._dropped) + rows.notes
        return replace(rows, notes=notes, dropped=self._dropped, labelling=self._labelling)

    def _pass_over_parts(self, work: Callable[[Part, Dropped], T], description: str) -> T:
        outcome = self._engine.total(self._resolved, partial(self._reading.outcome, work), description)
        result: T = (outcome or Outcome(Fingerprint())).checked(self._fingerprint)
        return result

    def _pass(self, work: Callable[[Rows], T], description: str) -> T:
        result: T = self._pass_over_parts(partial(self._reading.on_rows, work), description)
        return result

    def set_prevalence(self, prevalence: float) -> None:
        factors = reweighting(self._pass(class_weights, "Weighing the classes"), prevalence)
        self._reading = self._reading._replace(class_factors=factors)

    def keep_exact(self, threshold: float | None) -> None:
        """Makes the counts at this threshold exact, in each slice too."""
        cut = self.head.scale.cut(threshold)
        low, high = self.head.ends or (0, 0)
        if low <= cut <= high:
            self._cuts.append(cut)
            if self._slices:
                self._tallied = {}

    def deciding(self, rule: Rule) -> "Streamed":
        other = copy.copy(self)
        other._reading = self._reading._replace(rule=rule)
        return other

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        return {
            column: (
                [name for name in sorted(self._slices[column], key=natural_order) if (column, name) in self._seen],
                own.ordered,
            )
            for column, own in self.head.groupings.items()
        }

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        sums = self._pass(partial(_by_group, work), "Summing")
        self._seen.update(sums)
        return sums

    def _tallies(self, views: Sequence[View]) -> dict[Key, Tallied]:
        """An analysis has one list of views, so they are tallied once."""
        head = self.head
        if not self._edges:
            counts = {None: 1} | {column: len(names) for column, names in self._slices.items()}
            budgets = {column: coarse.Budget.shared_by(len(views) * count) for column, count in counts.items()}
            found = self._pass(partial(_by_view, views, partial(_candidates, budgets)), "Picking edges")
            self._edges = {key: own.edges() for key, own in found.items()}
        if not self._tallied:
            edges = {key: coarse.with_edges(own, [*self._cuts, *(head.ends or ())]) for key, own in self._edges.items()}
            with_losses = head.scale.gives_probabilities(*head.ends or (0, 0))
            counted = self._pass(partial(_by_view, views, partial(_binned, edges, with_losses)), "Counting")
            for (group, index), own in counted.items():
                like = views[index](head)
                sample = replace(like.sample, stratified=like.sample.stratified and group is WHOLE)
                tally = own.bins.tally(Scale(hard=True) if like.scores is None else like.scale, sample)
                self._tallied[group, index] = Tallied(tally, own.rows, self._total_of_whole, own.losses)
            self._seen.update(group for group, _ in counted)
        return self._tallied

    def _total_of_whole(self, work: Callable[[Entries], T]) -> T:
        return self._pass(partial(_over_entries, work), "Fitting the calibration")

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        tallied = self._tallies(views)
        groups = dict.fromkeys(group for group, _ in tallied)
        return {group: [work(group, index, tallied[group, index]) for index in range(len(views))] for group in groups}

    def revisit(self, views: Sequence[View], first: int) -> Callable[[int], Tally]:
        tallied = self._tallies(views)
        return [tallied[WHOLE, index].tally for index in range(first, len(views))].__getitem__

    @property
    def whole_tally(self) -> Tally:
        return self._tallies([own_scores])[WHOLE, 0].tally

    def open_gaps(self, lows: Array, highs: Array) -> bool:
        """Makes each score in these rising ranges an edge of the whole, unless there are too many."""
        found = self._pass(partial(coarse.scores_within, lows=lows, highs=highs), "Looking inside gaps").scores
        if found is not None:
            self._edges[WHOLE, 0] = coarse.with_edges(self._edges[WHOLE, 0], found)
            self._tallied = {}
        return found is not None

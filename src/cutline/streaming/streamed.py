"""A source whose rows are never in memory together. An engine only maps a function over its parts and adds."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, Protocol, TypeVar

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, add
from cutline.counts.labelling import Labelling
from cutline.counts.lazy import lazy
from cutline.counts.rows import Ignored, Rows
from cutline.counts.scale import Scale
from cutline.counts.tally import Entries, ScoreTally
from cutline.data.cleaning import Dropped, prepared
from cutline.data.column import by_index
from cutline.data.gathering import Resolved, WantedColumns
from cutline.data.inference import infer_schema
from cutline.data.opening import wanted_by
from cutline.data.resolving import class_weights, reweighting
from cutline.data.roles import CLUSTER, COST_FN, COST_FP, LABEL, VALUE, WEIGHT, Columns, taken
from cutline.data.slicing import grouping, natural_order, settled
from cutline.data.survey import ModelColumns, Survey
from cutline.data.unlabelled import dropped_note, unlabelled_columns
from cutline.messages import InputError, message, option
from cutline.metrics.net_benefit import CURVE_THRESHOLDS
from cutline.request.specs import InputSpec
from cutline.rules.calibration_map import CalibrationMap
from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.rule import Rule
from cutline.sources.memory import InMemory
from cutline.sources.source import WHOLE, Group, Tallied, View, own_scores, slices_in, tally_of
from cutline.streaming import coarse
from cutline.streaming.fingerprint import Fingerprint, fingerprint
from cutline.streaming.passes import BatchReader, PassResult

T = TypeVar("T")
Key = tuple[Group, int]


class Engine(Protocol):
    columns: list[str]

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        """The sum of `work` over all batches, or None where there are none."""


def whole_rows_needed(spec: InputSpec) -> str | None:
    """The option, if any, that cannot work on rows that come in parts."""
    request = wanted_by(spec, data=True)
    given = [role[0] for role in request.arrays]
    named = [role[0] for role in (CLUSTER, COST_FP, COST_FN, VALUE) if role in request.names]
    if given:
        return message("{option} as an array", option=option(given[0]))
    if spec.reading.row_by_row:
        return None
    if named:
        return message("{option} as a column", option=option(named[0]))
    if spec.meaning.hierarchy is not None:
        return option("hierarchy")
    return option("rule", ExpectedLoss.name) if spec.columns.costs_by_row else None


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
    ignored: Ignored
    has_empty_cells: bool

    def __add__(self, other: "_Overview") -> "_Overview":
        slices = {column: names | other.slices[column] for column, names in self.slices.items()}
        for column, names in slices.items():
            # Days may yet become months.
            limits.SLICES.check(
                (len(names) - 1) / (31 if re.match(r".*\d\D+\d+\D+\d", max(names)) else 1),
                message('Slice "{column}" by period, as in date:month, or add a coarser column.', column=column),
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
            add(self.ignored, other.ignored),
            self.has_empty_cells or other.has_empty_cells,
        )


def _overview(spec: InputSpec, columns: Columns) -> _Overview:
    columns, dropped = prepared(columns, spec)
    part = ModelColumns.of(columns)
    slices = {
        way: frozenset(grouping(part[0], way, in_parts=True).names)
        for (role, way), part in columns.items()
        if role == "by"
    }
    weights = columns[WEIGHT][0].ends if WEIGHT in columns and len(part) else (np.inf, -np.inf)
    first = taken(columns, np.arange(min(1, len(part))))
    example = {role: [replace(column, locate=by_index, index=None) for column in part] for role, part in first.items()}
    survey, lacks_labels = part.survey(spec, count_labels=True), unlabelled_columns(dropped, spec) is not None
    return _Overview(
        survey,
        dropped.rows,
        slices,
        weights,
        example,
        fingerprint(part),
        lacks_labels,
        dropped.ignored,
        columns[LABEL][0].had_empty_cells,
    )


def _by_group(work: Callable[[Group, Rows], T], rows: Rows) -> dict[Group, T]:
    return InMemory(rows).total(work)


def _by_view(views: Sequence[View], work: Callable[[Key, Rows], T], rows: Rows) -> dict[Key, T]:
    groups = InMemory(rows).groups
    return {
        (group, index): work((group, index), viewed)
        for group, part in groups.items()
        for index, view in enumerate(views)
        if len(viewed := view(part))
    }


def _group_names(rows: Rows) -> dict[str, int]:
    limits.SLICES.check(len(rows.required_groups.names))
    return dict.fromkeys(rows.required_groups.names, 1)


def _of_group(name: str, view: View, rows: Rows) -> Rows:
    groups = rows.required_groups
    members = groups.codes == (groups.names.index(name) if name in groups.names else -1)
    return view(rows.subset(members.nonzero()[0]))


def _candidates(budgets: dict[str | None, coarse.Budget], key: Key, rows: Rows) -> coarse.Candidates:
    return coarse.candidates(rows, budgets[key[0] and key[0][0]])


def _binned(edges: dict[Key, Array], with_losses: bool, key: Key, rows: Rows) -> coarse.Binned:
    return coarse.binned(rows, edges[key], with_losses=with_losses)


def _over_entries(work: Callable[[Entries], T], group: Group, rows: Rows) -> dict[Group, T]:
    if group is not None:
        slices = rows.groupings[group[0]]
        rows = rows.subset((slices.codes == slices.names.index(slices_in(group)[0])).nonzero()[0])

    return {group: rows.total(work)} if len(rows) else {}


@dataclass(frozen=True, eq=False)
class Streamed:
    """Rows in parts. No method changes it: each change gives another source, which makes its passes at first need."""

    engine: Engine
    resolved: Resolved
    overview: _Overview
    reader: BatchReader
    labelling: Labelling | None = None
    label_gaps: tuple[Labelling, ...] = ()
    exact_at: tuple[float, ...] = ()
    """The scores at which counts are exact, in each slice too."""
    _edges: dict[Key, Array] = field(default_factory=dict)
    _tallied: dict[Key, Tallied] = field(default_factory=dict)
    _seen: set[Group] = field(default_factory=set)

    @staticmethod
    def of(engine: Engine, wanted: WantedColumns, spec: InputSpec) -> "Streamed":
        """Makes the first pass, which checks all the rows and settles their schema."""
        if unsupported := whole_rows_needed(spec):
            raise InputError(
                message(
                    "{option} needs all the rows in memory, so it does not work on streamed, Dask or Spark data.",
                    option=unsupported,
                )
            )
        resolved = wanted.resolve(engine.columns)
        by_batch = spec.with_reading(may_be_empty=True)
        overview: _Overview | None = engine.total(resolved, partial(_overview, by_batch), message("Checking"))
        if overview is None:
            raise InputError(message("there are no rows."))
        schema, (lightest, heaviest) = infer_schema(overview.survey, spec), overview.weights
        if heaviest > 0 and not 1e-50 < heaviest < 1e50:
            raise InputError(
                message(
                    "to be summed in parts, weights must lie between 1e-50 and 1e50. Rescale them: "
                    "no ratio will change."
                )
            )
        if (
            schema.task == "binary"
            and overview.survey.shapes.keys() >= {"score", "predicted"}
            and not (overview.survey.top_scores or spec.reading.row_by_row)
        ):
            raise InputError(message("on streamed, Dask or Spark data, give {--score} or {--predicted}, not both."))
        weighted = bool(lightest < heaviest) or spec.reading.flatten
        slices = {way: settled(names, way, overview.example["by", way][0]) for way, names in overview.slices.items()}
        return Streamed(engine, resolved, overview, BatchReader(schema, by_batch, weighted, slices))._placed()

    def calibrated(self, calibration: CalibrationMap) -> "Streamed":
        """The same rows, with a map's probabilities as their scores."""
        reader = self.reader._replace(calibration=calibration)
        return Streamed(self.engine, self.resolved, self.overview, reader)._placed()

    def _placed(self) -> "Streamed":
        """The source, knowing where along the score any rows or cells without a label lie."""
        source, overview = self, self.overview
        if overview.has_empty_cells:
            source = replace(
                source, label_gaps=source._pass(Rows.histograms_by_label, message("Placing the empty cells"))
            )
        if not overview.lacks_labels:
            return source
        return replace(
            source, labelling=source._pass_over_parts(source.reader.labelling, message("Placing the unlabelled rows"))
        )

    @lazy
    def head(self) -> Rows:
        rows, dropped = self.reader.rows(ModelColumns.of(self.overview.example)), self.overview.dropped
        if self.reader.spec.reading.ignore_label or self.overview.ignored.cells:
            rows = replace(rows, ignored=self.overview.ignored, label_gaps=self.label_gaps)
        return replace(rows, notes=dropped_note(dropped) + rows.notes, dropped=dropped, labelling=self.labelling)

    def _pass_over_parts(self, work: Callable[[ModelColumns, Dropped], T], description: str) -> T:
        outcome = self.engine.total(self.resolved, partial(self.reader.outcome, work), description)
        result: T = (outcome or PassResult(Fingerprint())).checked(self.overview.fingerprint)
        return result

    def _pass(self, work: Callable[[Rows], T], description: str) -> T:
        result: T = self._pass_over_parts(partial(self.reader.on_rows, work), description)
        return result

    def over_batches(self, work: Callable[[Rows], T], description: str) -> T:
        """The sum of `work` over the batches, each with its rows as they were read."""
        return self._pass(work, description)

    def at_prevalence(self, prevalence: float | None) -> "Streamed":
        """The same rows, re-weighted to a share of positives if one is given."""
        if prevalence is None:
            return self
        factors = reweighting(self._pass(class_weights, message("Weighing the classes")), prevalence)
        return replace(self, reader=self.reader._replace(class_factors=factors), _edges=dict(self._edges), _tallied={})

    def exact_at_cut(self, cut: float) -> "Streamed":
        low, high = self.head.ends or (0, 0)
        if self.head.task != "binary" or not low <= cut <= high:
            return self
        # A threshold that was found on the whole's tally is one of its edges already, but of no slice's.
        tallied = {} if self.overview.slices else dict(self._tallied)
        return replace(self, exact_at=(*self.exact_at, cut), _tallied=tallied)

    def deciding(self, rule: Rule) -> "Streamed":
        return replace(self, reader=self.reader._replace(rule=rule), _edges={}, _tallied={}, _seen=set())

    def tallies(self, views: Sequence[View]) -> list[ScoreTally]:
        if list(views) == [own_scores]:
            return [self.whole_tally]
        tallied = replace(self, _edges={}, _tallied={})._tallies(views)
        return [tallied[WHOLE, index].tally for index in range(len(views))]

    def tallies_by_group(self, views: Sequence[View]) -> dict[str, list[ScoreTally]]:
        names = sorted(self._pass(_group_names, message("Listing the groups")), key=natural_order)
        tallies = self.tallies([partial(_of_group, name, view) for name in names for view in views])
        return {name: tallies[place * len(views) :][: len(views)] for place, name in enumerate(names)}

    def slices(self) -> dict[str, tuple[list[str], bool]]:
        return {
            column: ([name for name in slices.names if (column, name) in self._seen], slices.ordered)
            for column, slices in self.reader.slices.items()
        }

    @property
    def can_stack(self) -> bool:
        return False

    def stacked(self) -> "Streamed":
        return self

    def for_each_group(self, work: Callable[[Group], T]) -> dict[Group, T]:
        return {group: work(group) for group in self._seen}

    def total(self, work: Callable[[Group, Rows], T]) -> dict[Group, T]:
        sums = self._pass(partial(_by_group, work), message("Summing"))
        self._seen.update(sums)
        return sums

    def _tallies(self, views: Sequence[View]) -> dict[Key, Tallied]:
        """An analysis has one list of views, so they are tallied once."""
        head = self.head
        if not self._edges:
            counts = {None: 1} | {column: len(slices.names) for column, slices in self.reader.slices.items()}
            budgets = {column: coarse.Budget.shared_by(len(views) * count) for column, count in counts.items()}
            candidates = self._pass(partial(_by_view, views, partial(_candidates, budgets)), message("Picking edges"))
            self._edges.update((key, part.edges()) for key, part in candidates.items())
        if not self._tallied:
            probabilities = head.scale.gives_probabilities(*head.ends or (0, 0))
            # With these as edges, a decision curve is exact too.
            along_curve = head.scale.cuts_at(CURVE_THRESHOLDS).tolist() if probabilities else []
            edges = {
                key: coarse.with_edges(
                    part, [*self.exact_at, *(head.ends or ()), *(along_curve if key[0] is WHOLE else ())]
                )
                for key, part in self._edges.items()
            }
            with_losses = probabilities or head.top_scores is not None
            counted = self._pass(partial(_by_view, views, partial(_binned, edges, with_losses)), message("Counting"))
            for (group, index), part in counted.items():
                like = views[index](head)
                sample = replace(like.sample, stratified=like.sample.stratified and group is WHOLE)
                tally = part.bins.tally(Scale(hard=True) if like.scores is None else like.scale, sample)
                self._tallied[group, index] = Tallied(tally, part.rows, partial(self._total_of, group), part.losses)
            self._seen.update(group for group, _ in counted)
            for group, index in set(product({group for group, _ in counted}, range(len(views)))) - counted.keys():
                nothing = tally_of(views[index](head).subset(slice(0)))
                self._tallied[group, index] = Tallied(nothing, 0, nothing.total)
        return self._tallied

    def _total_of(self, group: Group, work: Callable[[Entries], T]) -> T:
        return self._pass(partial(_over_entries, work, group), message("Fitting the calibration"))[group]

    def digest(self, views: Sequence[View], work: Callable[[Group, int, Tallied], T]) -> dict[Group, list[T]]:
        tallied = self._tallies(views)
        groups = dict.fromkeys(group for group, _ in tallied)
        return {group: [work(group, index, tallied[group, index]) for index in range(len(views))] for group in groups}

    def revisit(self, views: Sequence[View], first: int) -> Callable[[int], ScoreTally]:
        tallied = self._tallies(views)
        return [tallied[WHOLE, index].tally for index in range(first, len(views))].__getitem__

    @property
    def whole_tally(self) -> ScoreTally:
        return self._tallies([own_scores])[WHOLE, 0].tally

    def with_gaps_opened(self, lows: Array, highs: Array) -> "Streamed | None":
        """The same rows, with each score in these rising ranges as an edge of the whole; None where too many are."""
        scores = self._pass(
            partial(coarse.scores_within, lows=lows, highs=highs), message("Looking inside gaps")
        ).scores
        if scores is None:
            return None
        return replace(
            self, _edges=self._edges | {(WHOLE, 0): coarse.with_edges(self._edges[WHOLE, 0], scores)}, _tallied={}
        )

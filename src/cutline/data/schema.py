"""How to read any part of the data as Rows, once a survey of all parts has settled what it means."""

from dataclasses import dataclass, field, replace

import numpy as np

from cutline import limits
from cutline.counts.arrays import Array, dense_codes
from cutline.counts.rows import Label, Predictions, Rows, Task
from cutline.counts.sample import Sample, magnitude_of
from cutline.counts.scale import Scale, softmax
from cutline.data import labels
from cutline.data.doubts import doubts_of
from cutline.data.labels import Coding
from cutline.data.numeric_columns import as_matrix, as_type, refuse_rows
from cutline.data.roles import BANDS, CLUSTER, COST_FN, COST_FP, COUNT, ELEMENT, GROUP, PERIOD, VALUE, WEIGHT, Columns
from cutline.data.slicing import by_day, grades, grouping, groups_by_value
from cutline.data.survey import ModelColumns, Survey
from cutline.messages import InputError, message, noun
from cutline.request.specs import ColumnSpec, InputSpec


@dataclass(frozen=True)
class Schema:
    task: Task
    classes: tuple[Label, ...]
    """In the order of the score columns. Two or more for a binary task that is one class against the rest."""
    positive: Label | None
    coding: Coding
    survey: Survey
    scale: Scale
    orders: dict[str, list[int]] = field(default_factory=dict)
    """Multilabel: for the label and predicted columns, which one goes with each class."""
    declared: bool = True
    """False where the classes are just those that the labels happen to hold."""
    one_hot: bool = False
    """Each row's one class comes as a set of labels would."""

    @property
    def uses_softmax(self) -> bool:
        return self.scale.logits and self.task != "multilabel" and len(self.classes) > 1

    def predictions(self, part: ModelColumns, spec: InputSpec, *, in_parts: bool = False) -> Predictions:
        """One model's output, read by this schema. `in_parts` says that these are only some of the rows."""
        predicted = self._coded(part, "predicted") if "predicted" in part.by_role else None
        scores, scale, ends, top_scores = part.scores, self.scale, self.survey.ends, None
        if scores is not None:
            scores = as_type(scores, scale.dtype)
            if self.survey.top_scores and self.task == "binary":
                scores = scores.astype(np.float64) if scale.dtype == "int64" else scores
                scale = replace(scale, dtype="float64") if scale.dtype == "int64" else scale
                other_ends = scale.complement(np.array(ends, scores.dtype)).tolist()
                ends = min(*ends, *other_ends), max(*ends, *other_ends)
                scores, predicted = np.where(np.asarray(predicted), scores, scale.complement(scores)), None
            elif self.survey.top_scores:
                top_scores = scale.probabilities(scores)
                scores, scale, ends = None, Scale(hard=True), (0, 0)
            elif self.uses_softmax:
                scores, scale, ends = softmax(scores), Scale(), (0, 1)
            elif self.task == "multiclass" and scale.units in ("percent", "log"):
                scores, scale, ends = scale.probabilities(scores), Scale(), (0, 1)
            elif scale.lower_is_positive:
                scores, ends = scale.oriented(scores), (-ends[1], -ends[0])
            if scores is not None and self.task == "binary" and len(self.classes) > 1:
                scores = np.ascontiguousarray(scores[:, self.classes.index(self.positive)])
        sample = _sample(part.columns, is_batch=spec.reading.may_be_empty)
        # Equal weights are left out, so that their rounding cannot move a quantile.
        slicing_weights = sample.weights if sample.weighted else _floats(part.columns, COUNT)
        return Predictions(
            self.task,
            scores,
            predicted,
            self.classes if self.positive is None else (self.positive,),
            scale,
            sample,
            ends,
            _costs(part.columns, spec.columns, len(part)),
            {
                way: grouping(columns[0], way, in_parts=in_parts, weights=slicing_weights)
                for (role, way), columns in part.columns.items()
                if role == "by"
            },
            self.survey.unnormalised if self.task == "multiclass" and not self.uses_softmax else None,
            self.coding.notes + ((message("The logits went through a softmax."),) if self.uses_softmax else ()),
            positions=next(iter(part.by_role.values()))[0].positions,
            top_scores=top_scores,
            groups=groups_by_value(part.columns[GROUP][0]) if GROUP in part.columns else None,
            days=by_day(part.columns[PERIOD][0], in_parts=in_parts) if PERIOD in part.columns else None,
            elements=part.columns[ELEMENT][0].values if ELEMENT in part.columns else None,
            bands=grades(part.columns[BANDS][0]) if BANDS in part.columns else None,
            doubts=doubts_of(self.survey, self.scale, exclusive=self.task != "multilabel" and len(self.classes) > 1),
        )

    def rows(self, part: ModelColumns, spec: InputSpec, *, in_parts: bool = False) -> Rows:
        """The same with the labels."""
        rows = Rows(**vars(self.predictions(part, spec, in_parts=in_parts)), truth=self._coded(part, "label"))
        if (columns := part.by_role["label"])[0].unknown is not None:
            known = ~self._in_order([column.unknown for column in columns if column.unknown is not None], "label")
            rows = replace(rows, truth=rows.truth & known, known=known)
        if rows.costs is None or self.task != "binary":
            return rows
        return replace(rows, sample=replace(rows.sample, error_costs=np.where(rows.truth, *rows.costs[::-1])))

    def _coded(self, part: ModelColumns, name: str) -> Array:
        columns = part.by_role[name]
        if self.task == "binary" and len(self.classes) == 1:
            return self.coding.booleans(columns[0])
        if self.task != "multilabel" and not self.one_hot:
            codes = self.coding.codes(columns[0])
        elif name in self.orders:
            codes = self._in_order(
                [labels.indicator(column, decisions=name == "predicted") for column in columns], name
            )
        else:
            codes = labels.tag_matrix(columns[0], self.coding, len(self.classes))
        if self.one_hot:
            if (wrong := codes.sum(axis=1) != 1).any():
                refuse_rows(
                    columns[0], wrong, noun("row without exactly one class", "rows without exactly one class"), ""
                )
            codes = codes.argmax(axis=1)
        return codes == self.classes.index(self.positive) if self.task == "binary" else codes

    def _in_order(self, columns: list[Array], name: str) -> Array:
        """A role's yes-or-no columns as one matrix, in the order of the classes."""
        matrix, order = as_matrix(columns, np.dtype(bool)), self.orders[name]
        return matrix if order == sorted(order) else matrix.T[order].T


def _floats(columns: Columns, role: tuple[str, str]) -> Array | None:
    return columns[role][0].values.astype(np.float64, copy=False) if role in columns else None


def _costs(columns: Columns, spec: ColumnSpec, length: int) -> tuple[Array, Array] | None:
    """Only where a cost differs by row, or the rule asks for them so."""
    if not (COST_FP in columns or COST_FN in columns or spec.costs_by_row):
        return None
    fp, fn = (
        values if (values := _floats(columns, role)) is not None else np.full(length, getattr(spec, role[0]))
        for role in (COST_FP, COST_FN)
    )
    return fp, fn


def _sample(columns: Columns, *, is_batch: bool) -> Sample:
    row_weights, counts = _floats(columns, WEIGHT), _floats(columns, COUNT)
    if counts is not None:
        limits.COUNTED_ROWS.check(counts.sum())
    weights = row_weights if counts is None else counts if row_weights is None else row_weights * counts
    sample = Sample(weights, row_weights, amounts=_floats(columns, VALUE))
    if row_weights is not None and len(row_weights):
        lightest, heaviest = columns[WEIGHT][0].ends
        if not 1e-290 < heaviest < 1e290:
            raise InputError(
                message(
                    "{title} has weights too far from 1 to be summed. Rescale them: no ratio will change.",
                    title=columns[WEIGHT][0].title,
                )
            )
        # Equal weights leave the rows as good as unweighted ones, so exact methods still apply.
        sample = replace(sample, weighted=bool(lightest != heaviest), magnitude=magnitude_of(heaviest))
    if CLUSTER in columns:
        clusters = columns[CLUSTER][0]
        distinct, units = dense_codes(
            clusters.values.view(np.int64) if clusters.values.dtype.kind == "M" else clusters.values
        )
        if is_batch:
            return _moving_together(sample, units)
        sample = replace(sample, units=units.astype(np.intp, copy=False), unit_count=len(distinct), clustered=True)
    return sample


def _moving_together(sample: Sample, units: Array) -> Sample:
    """A sample for tallies, which keep no clusters. Its variances are the most that any within a cluster could give.

    The square of a sum of m terms is at most m times the sum of their squares (Cauchy-Schwarz), so each entry's
    squared weight counts m times.
    """
    sizes = np.bincount(units)[units].astype(np.float64)
    weights, copies = sample.mass(len(units)), sample.row_counts()
    rows = np.ones(len(units)) if copies is None else copies
    return replace(sample, weights=weights, row_weights=weights * sizes, rows=rows, weighted=True)

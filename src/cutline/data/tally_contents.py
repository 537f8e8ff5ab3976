"""Summaries that add: the distinct rows of a batch of predictions, with their weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, add_all, value_range
from cutline.counts.lazy import lazy
from cutline.counts.rows import Label, Rows
from cutline.counts.sample import concatenated
from cutline.counts.scale import Units
from cutline.counts.tally import ScoreTally
from cutline.data.labels import class_coding, seen_classes, spelling
from cutline.data.numeric_columns import as_type, common_type
from cutline.data.schema import Schema
from cutline.data.unlabelled import dropped_note, is_dropped_note
from cutline.messages import InputError, listed, message, message_in, task_name
from cutline.request.specs import InputSpec, Layout


@dataclass(frozen=True)
class Origin:
    """Where the scores came from, which a policy chosen on them has to know."""

    classes: tuple[Any, ...]
    columns: tuple[str, ...]
    labels: tuple[str, ...]
    logits: bool
    declared: bool = True
    negative: str | None = None
    """A binary task's other label, where one was seen."""
    units: Units | None = None
    layout: Layout = field(default_factory=Layout)

    @staticmethod
    def of(schema: Schema, spec: InputSpec) -> "Origin":
        shapes, top_scores = schema.survey.shapes, schema.survey.top_scores
        score, label = shapes.get("score"), shapes["label"]
        fallback = ["score"] if len(schema.classes) == 1 or top_scores else [str(name) for name in schema.classes]
        columns = tuple(name or usual for name, usual in zip(score.names, fallback, strict=True)) if score else ()
        in_order = [label.names[place] for place in schema.orders.get("label", range(label.width))]
        is_one_score = len(schema.classes) == 1 and schema.task == "binary"
        negative = next((str(name) for name, place in schema.coding.places.items() if is_one_score and not place), None)
        reading, decided = spec.reading, top_scores
        layout = Layout(
            score.source if score else None,
            (shapes["predicted"].names[0] or "predicted") if decided else None,
            negative if decided else None,
            spec.columns.id,
            reading.no_header or None,
            reading.flatten or None,
            reading.map,
            reading.map_predicted,
            reading.ignore_label or None,
        )
        labels = tuple(name for name in in_order if name) or ((label.source,) if label.source else ())
        return Origin(
            schema.classes, columns, labels, schema.scale.logits, schema.declared, negative, schema.scale.units, layout
        )


@dataclass(frozen=True, eq=False)
class TallyContents:
    rows: Rows
    origin: Origin

    @staticmethod
    def of(rows: Rows, origin: Origin) -> "TallyContents":
        rows = replace(rows, unlabelled=None)
        if rows.task != "binary" or not len(rows):
            rows = rows.pooled() if len(rows) else rows
            # The arrays may be the caller's own, and a training loop reuses its buffers.
            return TallyContents(replace(rows.subset(np.arange(len(rows))), positions=None), origin)
        if rows.scores is not None and rows.predicted is not None:
            raise InputError(message("a binary tally holds scores or decisions, not both."))
        return TallyContents.of_tally(rows.tally().compact(), rows, origin)

    @staticmethod
    def of_tally(tally: ScoreTally, like: Rows, origin: Origin) -> "TallyContents":
        positive, scores, sample, scale = tally.entries()
        outputs = (None, scores > 0) if scale.hard else (scores, None)
        rows = replace(like, truth=positive, scores=outputs[0], predicted=outputs[1], sample=sample, positions=None)
        summary = TallyContents(rows, origin)
        vars(summary)["tally"] = tally
        return summary

    @lazy
    def tally(self) -> ScoreTally:
        return self.rows.tally()


def _content_of(rows: Rows) -> str:
    if rows.scores is None:
        return message("decisions")
    return message("scores") if rows.predicted is None else message_in("scores and decisions", "both")


def check_alike(first: TallyContents, second: TallyContents) -> None:
    def traits(summary: TallyContents) -> dict[str, Any]:
        rows = summary.rows
        return {
            message("task"): task_name(rows.task),
            message("content"): _content_of(rows),
            "logits": summary.origin.logits,
            "scale": summary.origin.units,
            "top_score": rows.top_scores is not None,
            "lower_is_positive": rows.scale.lower_is_positive,
        }

    for (name, one), other in zip(traits(first).items(), traits(second).values(), strict=True):
        if one != other:
            hint = (
                message(" If a batch held only some of the classes, give {--classes} or {--task}.")
                if name == "task"
                else ""
            )
            raise InputError(
                message(
                    "these tallies cannot be added: their {name} differs ({one} and {other}).{hint}",
                    name=name,
                    one=one,
                    other=other,
                    hint=hint,
                )
            )
    negatives = [part.origin.negative for part in (first, second) if part.origin.negative is not None]
    if len(set(map(spelling, negatives))) > 1:
        labels = listed([first.rows.classes[0], *negatives])
        raise InputError(
            message("these tallies cannot be added: together they have three labels, {labels}.", labels=labels)
        )
    text_of = spelling if first.rows.task == "binary" else str
    ours, theirs = ({text_of(name) for name in summary.rows.classes} for summary in (first, second))
    if (first.origin.declared and not theirs <= ours) or (second.origin.declared and not ours <= theirs):
        what = message("positive classes") if first.rows.task == "binary" else message("classes")
        raise InputError(
            message(
                "these tallies cannot be added: their {what} differ ({classes}; {other_classes}).",
                what=what,
                classes=listed(first.rows.classes),
                other_classes=listed(second.rows.classes),
            )
        )


def merged(summaries: Sequence[TallyContents]) -> TallyContents:
    """The sum of summaries that are alike."""
    total = _merged_rows(summaries)
    if ignored := [summary.rows.ignored for summary in summaries if summary.rows.ignored is not None]:
        total = replace(total, rows=replace(total.rows, ignored=add_all(ignored)))
    if len(summaries) == 1 or not (dropped := sum(summary.rows.dropped for summary in summaries)):
        return total
    labelling = None
    if any(summary.rows.labelling for summary in summaries):
        parts = [summary.rows for summary in summaries if summary.rows.labelling or len(summary.rows)]
        labelling = add_all(rows.labelling or rows.histogram() for rows in parts)
    others = tuple(note for note in total.rows.notes if not is_dropped_note(note))
    rows = replace(total.rows, dropped=dropped, labelling=labelling, notes=dropped_note(dropped) + others)
    return replace(total, rows=rows)


def _merged_rows(summaries: Sequence[TallyContents]) -> TallyContents:
    filled = [summary for summary in summaries if len(summary.rows)] or list(summaries[:1])
    if len(filled) == 1:
        return filled[0]
    leader = next((summary for summary in filled if summary.origin.declared), filled[0])
    classes = leader.rows.classes
    if not leader.origin.declared:
        classes = tuple(seen_classes({str(name): name for summary in filled for name in summary.rows.classes}.values()))
    parts = [_spelt_as(summary.rows, classes).in_order_of(classes) for summary in filled]
    if any(part.known is not None for part in parts):
        parts = [replace(part, known=np.ones_like(part.truth)) if part.known is None else part for part in parts]
    scale = replace(leader.rows.scale, dtype=common_type({part.scale.dtype for part in parts}))

    def stacked(name: str) -> Array | None:
        arrays = [getattr(part, name) for part in parts]
        if arrays[0] is None:
            return None
        arrays = [as_type(array, scale.dtype) for array in arrays] if name == "scores" else arrays
        return np.concatenate([array.T for array in arrays], axis=-1).T

    truth, scores = stacked("truth"), stacked("scores")
    assert truth is not None
    rows = replace(
        parts[0],
        truth=truth,
        scores=scores,
        predicted=stacked("predicted"),
        known=stacked("known"),
        top_scores=stacked("top_scores"),
        doubts=tuple(doubt for doubt in parts[0].doubts if all(doubt[0] in dict(part.doubts) for part in parts)),
        scale=scale,
        sample=concatenated([part.sample for part in parts], [len(part) for part in parts]),
        ends=(0, 0) if scores is None else value_range(scores),
        unnormalised=next((part.unnormalised for part in parts if part.unnormalised), None),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes))[:10],
    )
    if any(part.label_gaps for part in parts):
        rows = replace(rows, label_gaps=add_all(part.label_gaps or part.histograms_by_label() for part in parts))
    origin = leader.origin if leader.origin.declared else replace(leader.origin, classes=classes)
    origin = replace(origin, negative=next((part.origin.negative for part in filled if part.origin.negative), None))
    return TallyContents.of(rows, origin) if rows.task == "binary" else TallyContents(rows.pooled(), origin)


def _spelt_as(rows: Rows, classes: tuple[Label, ...]) -> Rows:
    """The rows with their classes named as these are, where one part says 2 and another 2.0."""
    if rows.task == "binary":
        return rows
    places = class_coding(rows.classes, classes, "", "").places
    return replace(rows, classes=tuple(classes[places[name]] for name in rows.classes))


def with_part(parts: tuple[TallyContents, ...], new: TallyContents) -> tuple[TallyContents, ...]:
    """Keeps the parts at halving sizes, so that each row is merged only a logarithmic number of times."""
    # A batch whose rows were all dropped still tells where labels are missing.
    if not _tells_anything(new):
        return parts or (new,)
    parts = tuple(part for part in parts if _tells_anything(part))
    for part in parts:
        if len(part.rows) and len(new.rows):
            check_alike(part, new)
    kept, size, count = list(parts), len(new.rows), 0
    while count < len(kept) and len(kept[-1 - count].rows) <= 2 * size:
        size += len(kept[-1 - count].rows)
        count += 1
    return (*kept[: len(kept) - count], merged([*kept[len(kept) - count :], new]))


def _tells_anything(part: TallyContents) -> bool:
    return bool(len(part.rows) or part.rows.dropped or any(part.rows.ignored or ()))

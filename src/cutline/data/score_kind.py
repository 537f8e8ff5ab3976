"""What score columns stand for where there are no labels to tell, and reading rows that way."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.counts.rows import Label, Predictions, Task
from cutline.counts.scale import Scale
from cutline.data.inference import scale_of
from cutline.data.labels import Coding, spelling
from cutline.data.numeric_columns import distribution_fault
from cutline.data.roles import SCORE, Columns
from cutline.data.schema import Schema
from cutline.data.survey import ModelColumns, Shape, Survey
from cutline.messages import InputError, counted, listed, message, task_name
from cutline.request.parsing import given, refuse
from cutline.request.specs import InputSpec

OTHER_CLASS = "(other)"
"""Stands for every predicted class that the reference lacks."""


def surveyed(spec: InputSpec, columns: Columns) -> tuple[Survey, int]:
    """A batch's survey, and 1 if it has several scores to a row that are no distribution."""
    model = ModelColumns.of(columns)
    survey, scores = model.survey(spec), model.scores
    if scores is None or scores.ndim == 1:
        return survey, 0
    shares = Scale(units=spec.meaning.scale).probabilities(scores) if spec.meaning.scale else scores
    return survey, int(bool(distribution_fault(shares, model.by_role["score"][0])))


@dataclass(frozen=True)
class ScoreKind:
    """The task and the classes of a reference's scores, which new rows must share."""

    task: Task
    classes: tuple[Label, ...]
    """One for each score column or, for multiclass top scores, each class that may be predicted."""
    positive: Label | None
    top_scores: bool = False
    columns: tuple[str, ...] = ()
    """The reference's score columns, by whose names a new column may meet its class too."""

    @staticmethod
    def of(survey: Survey, spec: InputSpec, *, sum_to_one: bool) -> "ScoreKind":
        meaning, shape = spec.meaning, survey.shapes["score"]
        if survey.top_scores:
            refuse(["classes"] if meaning.classes else [], message("the decisions name the classes"))
            kind = _of_top_scores(survey, meaning.positive)
        elif shape.width == 1:
            unused = [name for name in given(meaning) if name in ("classes", "positive")]
            refuse(unused, message("there is one score and no label"))
            kind = ScoreKind("binary", (1,), 1)
        else:
            kind = _of_several(survey, spec, sum_to_one=sum_to_one)
        if meaning.task not in (None, kind.task):
            raise InputError(
                message(
                    "{task:--task} does not fit these scores, which are {kind}.",
                    task=meaning.task,
                    kind=task_name(kind.task),
                )
            )
        return kind

    def predictions(self, spec: InputSpec, columns: Columns) -> Predictions:
        """Prepared columns as rows of this kind."""
        kind = self
        is_one_column = SCORE not in columns or Shape.of(columns[SCORE]).width == 1
        if self.positive is not None and is_one_column and not spec.meaning.logits:
            # Without a softmax, the positive class's column is all that a binary task reads.
            kind = replace(self, classes=(self.positive,))
        if (SCORE not in columns) != self.top_scores and len(kind.classes) > 1:
            raise InputError(message("either both the reference and the new rows take {--top-score}, or neither does."))
        model = ModelColumns.of(kind._in_order(columns) if SCORE in columns else columns)
        survey = model.survey(spec)
        coding = Coding({label: kind._place(label) for label in survey.labels.get("predicted", ())}, "")
        schema = Schema(kind.task, kind.classes, kind.positive, coding, survey, scale_of(survey, spec.meaning))
        return schema.predictions(model, spec)

    def head(self, survey: Survey, spec: InputSpec) -> Predictions:
        """No rows, but all else that settles which rule decides rows of this kind."""
        none = np.empty(0)
        scores, predicted = (None, none) if self.top_scores and self.task != "binary" else (none, None)
        return Predictions(self.task, scores, predicted, self.classes, scale_of(survey, spec.meaning), ends=survey.ends)

    def _place(self, decision: Label) -> int:
        if self.task == "binary":
            return int(spelling(decision) == spelling(self.positive))
        names = list(map(spelling, self.classes))
        return names.index(spelling(decision)) if spelling(decision) in names else len(names) - 1

    def _in_order(self, columns: Columns) -> Columns:
        """Named score columns meet the classes by name, and unnamed ones in order."""
        shape, names = Shape.of(columns[SCORE]), list(map(str, self.classes))
        if shape.width != len(names):
            raise InputError(
                message(
                    "the reference has {columns}, and the new rows have {width}.",
                    columns=counted(len(names), "score column"),
                    width=shape.width,
                )
            )
        if shape.width == 1 or shape.keys is None:
            return columns
        by_name = {name: column for column in columns[SCORE] for name in (column.name, column.key)}
        by_name |= {name: by_name[old] for name, old in zip(names, self.columns, strict=False) if old in by_name}
        if not by_name.keys() >= set(names):
            raise InputError(
                message(
                    "the reference has scores for {classes}, and the new rows for {others}.",
                    classes=listed(names, 8),
                    others=listed(shape.keys, 8),
                )
            )
        return columns | {SCORE: [by_name[name] for name in names]}


def _of_top_scores(survey: Survey, positive: Label | None) -> ScoreKind:
    decided = sorted(survey.labels["predicted"], key=str)
    if positive is None:
        return ScoreKind("multiclass", (*decided, OTHER_CLASS), None, top_scores=True)
    if len({*map(spelling, decided), spelling(positive)}) > 2:
        raise InputError(
            message(
                "a top score gives that of {positive:--positive} only where it is one of two classes, and the "
                "decisions are {classes}.",
                positive=positive,
                classes=listed(decided),
            )
        )
    return ScoreKind("binary", (positive,), positive, top_scores=True)


def _of_several(survey: Survey, spec: InputSpec, *, sum_to_one: bool) -> ScoreKind:
    meaning, shape = spec.meaning, survey.shapes["score"]
    refuse(["classes"] if meaning.classes and shape.keys else [], message("the score columns name their classes"))
    classes = meaning.classes or shape.keys or tuple(range(shape.width))
    if len(set(classes)) != shape.width:
        raise InputError(
            message(
                "there are {columns} for the classes {classes}.",
                columns=counted(shape.width, "score column"),
                classes=listed(list(dict.fromkeys(classes))),
            )
        )
    if meaning.positive is not None:
        for name in classes:
            if spelling(name) == spelling(meaning.positive):
                return ScoreKind("binary", classes, name)
        raise InputError(
            message(
                "{positive:--positive} is none of the classes, {classes}.",
                positive=meaning.positive,
                classes=listed(classes),
            )
        )
    if meaning.task is None and (meaning.logits or not scale_of(survey, meaning).gives_probabilities(*survey.ends)):
        raise InputError(
            message(
                "there are {columns} that are no probabilities, so they may be of classes or of labels. Give "
                "{classes:--task} or {labels:--task}, or name fewer with {--score}.",
                columns=counted(shape.width, "score column"),
                classes="multiclass",
                labels="multilabel",
            )
        )
    is_multiclass = meaning.task == "multiclass" or (meaning.task != "multilabel" and sum_to_one)
    return ScoreKind("multiclass" if is_multiclass else "multilabel", classes, None)

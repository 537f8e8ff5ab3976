"""Which task the arguments describe, and which column is which class."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.rows import Label
from cutline.counts.scale import Scale
from cutline.counts.scale_advice import scale_advice
from cutline.data import labels, mixups
from cutline.data.labels import Coding, spelling
from cutline.data.numeric_columns import common_type
from cutline.data.schema import Schema
from cutline.data.survey import Shape, Survey
from cutline.messages import ByReader, InputError, counted, joined, listed, message, options, suggestion, task_name
from cutline.request.parsing import given, refuse
from cutline.request.specs import InputSpec, Meaning

_COMPARE = message("To set two models against each other, use `cutline compare` (cl.compare).")


def infer_schema(survey: Survey, spec: InputSpec) -> Schema:
    """What the surveyed columns mean. Where the data shows that the plain reading is wrong, that is an error."""
    if not survey.rows and not spec.reading.may_be_empty:
        if spec.reading.drop_missing:
            raise InputError(message("there are no rows without a missing value."))
        if spec.reading.ignore_label:
            raise InputError(message("there are no rows with a label that is not ignored."))
        raise InputError(message("there are no rows."))
    scale = scale_of(survey, spec.meaning)
    if spec.reading.tags and not survey.labels:
        refuse(["tags"], message("each label has a column of its own"))
    several_labels = survey.tagged or survey.shapes["label"].width > 1
    schema = (_from_label_sets if several_labels else _from_one_label)(survey, spec, scale)
    if spec.meaning.task not in (None, schema.task):
        hint = message(" Name the class to flag with {--positive}.") if schema.task == "multiclass" else ""
        raise InputError(
            message(
                "{task:--task} does not fit these columns, which make a {actual} task.{hint}",
                task=spec.meaning.task,
                actual=task_name(schema.task),
                hint=hint,
            )
        )
    return schema


def _from_one_label(survey: Survey, spec: InputSpec, scale: Scale) -> Schema:
    shapes, meaning = survey.shapes, spec.meaning
    if "predicted" in shapes and shapes["predicted"].width > 1:
        raise InputError(
            message(
                "there is one label column, so {--predicted} must be one column too. Are they scores? Give those as "
                "{--score}."
            )
        )
    mixups.refuse_padding(survey, spec)
    mixups.refuse_soft_labels(survey, spec)
    mixups.refuse_unmatched_names(survey, spec)
    labels.same_kind({shapes[role].title: seen for role, seen in survey.labels.items()})
    seen: Counter[Any] = sum(survey.labels.values(), Counter())
    positive, declared, title = meaning.positive, meaning.classes, shapes["label"].title
    if "score" in shapes and shapes["score"].width > 1:
        return _from_score_columns(survey, spec, scale, seen)
    few = len({spelling(label) for label in islice(seen, 9)})
    if survey.top_scores:
        is_binary = max(few, len(declared or ())) <= 2 and meaning.task != "multiclass"
        if is_binary:
            mixups.refuse_positive_scores(survey, scale)
        if positive is not None and few > 2:
            raise InputError(
                message(
                    "with over two classes, {--top-score} does not tell {positive:--positive}'s score.",
                    positive=positive,
                )
            )
    elif "score" in shapes:
        is_binary = True
        if "predicted" in shapes:
            mixups.refuse_top_scores(survey, spec, len(seen) if few > 2 else few)
    else:
        usual = declared is None and meaning.task is None and few < 9 and labels.has_default_positive(seen)
        is_binary = usual or positive is not None or meaning.task == "binary"
    if is_binary:
        leaning = (
            {} if survey.top_scores else {label: scale.oriented(rank) for label, rank in survey.signs.rank_sums.items()}
        )
        name, coding = labels.binary_coding(seen, positive, title, leaning)
        if declared is not None and (
            unknown := [label for label in seen if spelling(label) not in map(spelling, declared)]
        ):
            raise InputError(
                message("{title} has {labels}, which {--classes} does not list.", title=title, labels=listed(unknown))
            )
        if survey.top_scores and scale.probabilities(np.array(survey.ends))[0] < 0.5:
            note = message(
                "Some top scores are under a half, so those decisions were not made at 0.5. {--threshold} sets another."
            )
            coding = replace(coding, notes=(*coding.notes, note))
        return Schema("binary", (name,), name, coding, survey, scale)
    limits.CLASSES.check(len(seen), message("Does {title} really hold classes?", title=title))
    decided = survey.labels["predicted"]
    true = survey.labels["label"]
    fractions = any(isinstance(label, float) or (label not in true and labels.is_fraction(label)) for label in decided)
    if fractions and declared is None:
        raise InputError(
            message("{title} holds fractions, not classes. Pass it as {--score}.", title=shapes["predicted"].title)
        )
    classes = declared or labels.seen_classes(seen)
    coding = labels.class_coding(seen, classes, title, message("It is not among {--classes}."))
    return Schema("multiclass", tuple(classes), None, coding, survey, scale, declared=declared is not None)


def scale_of(survey: Survey, meaning: Meaning) -> Scale:
    """What the scores are, once their range is known to fit what was said of them."""
    if "score" not in survey.shapes:
        stated = [name for name in given(meaning) if name in ("logits", "lower_is_positive", "scale")]
        refuse(stated, message("there are decisions and no scores"))
        return Scale(hard=True)
    scale = Scale(common_type(set(survey.score_types)), meaning.logits, meaning.lower_is_positive, units=meaning.scale)
    if (survey.top_scores or meaning.scale in ("percent", "log")) and not scale.gives_probabilities(*survey.ends):
        (low, high), title = survey.ends, survey.shapes["score"].title
        if meaning.scale in ("percent", "log"):
            raise InputError(
                message(
                    "{scale:--scale} does not fit {title}, which runs from {low:.6g} to {high:.6g}. Percentages lie "
                    "between 0 and 100, and log-probabilities are at most 0.",
                    scale=meaning.scale,
                    title=title,
                    low=low,
                    high=high,
                )
            )
        raise InputError(
            message(
                "{--top-score} must be a probability, but {title} is none: it runs from {low:.6g} to {high:.6g}. "
                "{advice}",
                title=title,
                low=low,
                high=high,
                advice=scale_advice(low, high),
            )
        )
    return scale


def column_classes(shape: Shape, declared: Sequence[Label] | None) -> list[Label] | None:
    """The class of each column: by its name, or else in the order given."""
    if declared is None:
        return None if shape.keys is None else list(shape.keys)
    if len(declared) != shape.width:
        raise InputError(
            message(
                "{--classes} names {classes}, but there are {width} columns.",
                classes=counted(len(declared), "class", "classes"),
                width=shape.width,
            )
        )
    by_name = {str(name): name for name in declared}
    return [by_name[key] for key in shape.keys] if shape.keys and set(shape.keys) == set(by_name) else list(declared)


def _from_score_columns(survey: Survey, spec: InputSpec, scale: Scale, seen: Counter[Any]) -> Schema:
    shape, title = survey.shapes["score"], survey.shapes["label"].title
    classes = column_classes(shape, spec.meaning.classes)
    if classes is None and set(map(spelling, seen)) <= set(map(str, range(shape.width))):
        classes = list(range(shape.width))
    if classes is None:
        # scikit-learn, Keras and Spark order their columns so, but only the user knows.
        usual = labels.seen_classes(seen) if len(seen) == shape.width <= 12 else None
        once_each = message("{--classes} once for each")
        once_each = message("{classes}, if that is their order", classes=options(classes=usual)) if usual else once_each
        fault = message(
            "the {width} score columns have no names, so say which class each is, in order: {example}.",
            width=shape.width,
            example=ByReader(once_each, "classes=model.classes_"),
        )
        raise InputError(joined([fault, _COMPARE if shape.width == 2 else ""]))
    fault = message("No score column is for that class; they are for {classes}.", classes=listed(classes, 8))
    if any(isinstance(label, str) and re.search("[;|,]", label) for label in seen):
        fault = joined([fault, message("If the column holds lists of tags, name their separator with {--tags}.")])
    coding = labels.class_coding(seen, classes, title, fault)
    if seen and not coding.places:
        raise InputError(
            message(
                "none of the labels in {title}, {seen}, has a score column: those stand for {classes}. "
                "Name each column's class with a pattern such as 'prob_*', or with {--classes} or {--map}. {compare}",
                title=title,
                seen=listed(list(seen)),
                classes=listed(classes),
                compare=_COMPARE,
            )
        )
    mixups.refuse_stray_columns(survey, spec, coding.places)
    # A class goes by its label, so that 3 does not come back as "3", nor "cat" as the header's "CAT". A tally keeps
    # the header's, as its batches may each lack some labels.
    spellings = Counter(coding.places.values())
    for label, column in coding.places.items() if spec.meaning.classes is None else ():
        if str(label) == str(classes[column]) or (spellings[column] == 1 and not spec.reading.may_be_empty):
            classes[column] = label
    return _with_classes(survey, spec, scale, classes, coding, may_be_binary=len(coding.places) == len(seen))


def _with_classes(
    survey: Survey, spec: InputSpec, scale: Scale, classes: list[Label], coding: Coding, *, may_be_binary: bool
) -> Schema:
    """A task with a score for each class. It is binary where there are two, or one is named as the positive."""
    positive, title = spec.meaning.positive, survey.shapes["label"].title
    if len(classes) == 2 and may_be_binary and spec.meaning.task != "multiclass":
        if survey.unnormalised and not scale.logits and scale.units != "other":
            raise InputError(
                message(
                    "two score columns must be the two classes' probabilities, but {fault}. {advice} {compare}",
                    fault=survey.unnormalised,
                    advice=scale_advice(*survey.ends, mean_sum=np.sum(survey.signs.score_sums) / survey.rows),
                    compare=_COMPARE,
                )
            )
        positive, _ = labels.binary_coding(Counter(classes), positive, title)
    if positive is None:
        return Schema("multiclass", tuple(classes), None, coding, survey, scale)
    place = labels.class_coding([positive], classes, title, "").places.get(positive)
    if place is None:
        names = [str(name) for name in classes]
        raise InputError(
            message(
                "{positive:--positive} is none of the classes {names}.{hint}",
                positive=positive,
                names=listed(names),
                hint=suggestion(str(positive), names),
            )
        )
    return Schema("binary", tuple(classes), classes[place], coding, survey, scale)


def _from_label_sets(survey: Survey, spec: InputSpec, scale: Scale) -> Schema:
    """From lists of tags or a column for each label: a multilabel task, unless they are one-hot classes."""
    task, one_each = spec.meaning.task, survey.signs.one_label_each or not survey.rows
    if survey.top_scores:
        refuse(["top_score"], message("each row has several labels"))
    if task is None:
        mixups.refuse_sequences(survey)
    mixups.refuse_mixed_negatives(survey)
    mixups.refuse_unmatched_names(survey, spec)
    schema = _multilabel(survey, spec, scale)
    if task in ("binary", "multiclass") and not one_each:
        raise InputError(
            message("{task:--task} needs one label in each row, and some rows have none or several.", task=task)
        )
    if task is None and survey.rows and one_each and "score" in survey.shapes and not spec.reading.tags:
        if scale.logits or not scale.gives_probabilities(*survey.ends):
            raise InputError(
                message(
                    "each row has exactly one label, and these scores do not tell whether the classes exclude each "
                    "other.\nFor one-hot classes add {remedy}, and for labels that may come together add {other}.",
                    remedy=options(task="multiclass"),
                    other=options(task="multilabel"),
                )
            )
        task = None if survey.unnormalised else "multiclass"
    if task is None and one_each and not survey.tagged and "predicted" in survey.labels:
        task = "multiclass"
    if task in ("binary", "multiclass"):
        note = message(
            "The labels are one-hot, so each row has one class. Else give {other}.", other=options(task="multilabel")
        )
        coding = schema.coding if spec.meaning.task else replace(schema.coding, notes=(*schema.coding.notes, note))
        # Two one-hot columns that name no usual positive class are two classes like any others.
        may_be_binary = task == "binary" or labels.has_default_positive(schema.classes)
        classes = _with_classes(survey, spec, scale, list(schema.classes), coding, may_be_binary=may_be_binary)
        return replace(classes, orders=schema.orders, declared=schema.declared, one_hot=True)
    if spec.meaning.positive is not None:
        raise InputError(message("{--positive} is for one label column. With several, each holds 0/1 or true/false."))
    return schema


def _multilabel(survey: Survey, spec: InputSpec, scale: Scale) -> Schema:
    shapes, declared = survey.shapes, spec.meaning.classes
    tags = [tag for seen in survey.labels.values() for tag in seen]
    if not survey.tagged and "predicted" in survey.labels and not survey.signs.one_label_each:
        raise InputError(
            message("a multilabel task needs one column for each label throughout, but {--predicted} is one column.")
        )
    matrices = {role: shape for role, shape in shapes.items() if role == "score" or shape.width > 1}
    leader = matrices.get("score") or next(iter(matrices.values()), None)
    if leader is None:
        classes = list(declared or labels.seen_classes(set(tags)))
        limits.SCORE_COLUMNS.check(len(classes))
    else:
        if any(shape.width != leader.width for shape in matrices.values()) or leader.width == 1:
            sizes = listed(
                [message("{width} for {role}", width=shape.width, role=role) for role, shape in matrices.items()],
                quoted=False,
            )
            raise InputError(
                message(
                    "a multilabel task needs one column for each label throughout, but there are {sizes}.", sizes=sizes
                )
            )
        keys = next((shape.keys for shape in (leader, *matrices.values()) if shape.keys), None)
        classes = column_classes(leader, declared) or list(keys or range(leader.width))
    orders = {}
    for role, shape in matrices.items():
        if role != "score":
            orders[role], classes = _meet(shape, classes, rename=declared is None and role == "label")
    fault = message("It is none of the labels that have a score column: {classes}.", classes=listed(classes, 8))
    coding = labels.class_coding(tags, classes, shapes["label"].title, fault)
    return Schema(
        "multilabel", tuple(classes), None, coding, survey, scale, orders, leader is not None or bool(declared)
    )


def _meet(shape: Shape, classes: list[Label], *, rename: bool) -> tuple[list[int], list[Label]]:
    """Which of the shape's columns goes with each class: by name or, where no name is shared, in the order given."""
    in_order = list(range(len(classes)))
    if shape.keys is None:
        return in_order, classes
    places = labels.class_coding(shape.keys, classes, shape.title, "").places or _by_ending(shape.keys, classes)
    if len(set(places.values())) == len(classes):
        return [shape.keys.index(key) for key in sorted(places, key=places.__getitem__)], classes
    by_pattern = shape.keys != shape.names
    if places or (by_pattern and rename):
        lost = [key for key in shape.keys if key not in places]
        raise InputError(
            message(
                "{lost} has no score column. The scores are for {classes}.",
                lost=listed(lost),
                classes=listed(classes, 8),
            )
        )
    return in_order, list(shape.keys) if rename else classes


def _by_ending(keys: Sequence[str], classes: Sequence[Label]) -> dict[str, int]:
    """`true_cat` meets `score_cat`: the names without what all on their side begin with."""

    def endings(names: Sequence[Any]) -> list[str]:
        texts = [spelling(name) for name in names]
        shared = "".join(
            letters[0] for letters in takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
        )
        cut = max(shared.rfind(mark) for mark in "_ .-:") + 1
        return [text[cut:] for text in texts]

    places = {ending: place for place, ending in enumerate(endings(classes))}
    matched = {key: places[ending] for key, ending in zip(keys, endings(keys), strict=True) if ending in places}
    return matched if len(matched) == len(keys) else {}

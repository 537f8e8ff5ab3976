"""Which task the arguments describe, and which column is which class."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from cutline import limits
from cutline.counts.rows import Label
from cutline.counts.scale import Scale
from cutline.data import labels
from cutline.data.labels import spelling
from cutline.data.numeric_columns import common_type
from cutline.data.schema import Schema, Shape, Survey
from cutline.messages import InputError, counted, joined, listed, message, suggestion
from cutline.request.parsing import given, refuse
from cutline.request.specs import InputSpec, Meaning

_COMPARE = message("To set two models against each other, use `cutline compare` (cl.compare).")


def infer_schema(survey: Survey, spec: InputSpec) -> Schema:
    shapes = survey.shapes
    if not survey.rows and not spec.reading.may_be_empty:
        if spec.reading.drop_missing:
            raise InputError(message("there are no rows without a missing value."))
        raise InputError(message("there are no rows."))
    scale = scale_of(survey, spec.meaning)
    if spec.reading.tags and not any(survey.labels):
        refuse(["tags"], message("each label has a column of its own"))
    if survey.tagged or shapes["label"].width > 1:
        return _multilabel(survey, spec, scale)
    if "predicted" in shapes and shapes["predicted"].width > 1:
        raise InputError(message("there is one label column, so {--predicted} must be one column too."))
    labels.same_kind({shapes[role].title: seen for role, seen in survey.labels.items()})
    seen: Counter[Any] = sum(survey.labels.values(), Counter())
    positive, title = spec.meaning.positive, shapes["label"].title
    if "score" in shapes and shapes["score"].width > 1:
        return _from_score_columns(survey, spec, scale, seen)
    declared = spec.meaning.classes
    if (
        "score" in shapes
        or positive is not None
        or (declared is None and len(seen) < 9 and labels.has_default_positive(seen))
    ):
        name, coding = labels.binary_coding(seen, positive, title)
        if declared is not None and (
            unknown := [label for label in seen if spelling(label) not in map(spelling, declared)]
        ):
            raise InputError(
                message("{title} has {labels}, which {--classes} does not list.", title=title, labels=listed(unknown))
            )
        return Schema("binary", (name,), name, coding, survey, scale)
    limits.CLASSES.check(len(seen), message("Does {title} really hold classes?", title=title))
    if any(isinstance(label, float) for label in survey.labels["predicted"]) and declared is None:
        raise InputError(
            message("{title} holds fractions, not classes. Pass it as {--score}.", title=shapes["predicted"].title)
        )
    classes = declared or labels.seen_classes(seen)
    coding = labels.class_coding(seen, classes, title, message("It is not among {--classes}."))
    return Schema("multiclass", tuple(classes), None, coding, survey, scale, declared=declared is not None)


def scale_of(survey: Survey, meaning: Meaning) -> Scale:
    if "score" not in survey.shapes:
        refuse(
            {"logits", "lower_is_positive"}.intersection(given(meaning)), message("there are decisions and no scores")
        )
        return Scale(hard=True)
    return Scale(common_type(set(survey.score_types)), meaning.logits, meaning.lower_is_positive)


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
    shape, title, positive = survey.shapes["score"], survey.shapes["label"].title, spec.meaning.positive
    classes = column_classes(shape, spec.meaning.classes)
    if classes is None and shape.width > 2 and set(seen) <= set(range(shape.width)):
        classes = list(range(shape.width))
    if classes is None:
        fault = message(
            "the {width} score columns have no names, so say which class each is, in order: {--classes}model.classes_.",
            width=shape.width,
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
                "Name each column's class with a pattern such as 'prob_*', or with {--classes}. {compare}",
                title=title,
                seen=listed(list(seen)),
                classes=listed(classes),
                compare=_COMPARE,
            )
        )
    # A class goes by its label, so that 3 does not come back as "3", nor "cat" as the header's "CAT". A tally keeps
    # the header's, as its batches may each lack some labels.
    spellings = Counter(coding.places.values())
    for label, own in coding.places.items() if spec.meaning.classes is None else ():
        if str(label) == str(classes[own]) or (spellings[own] == 1 and not spec.reading.may_be_empty):
            classes[own] = label
    if shape.width == 2 and len(coding.places) == len(seen):
        if survey.unnormalised:
            raise InputError(
                message(
                    "two score columns must be the two classes' probabilities, but {unnormalised}. {compare}",
                    unnormalised=survey.unnormalised,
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


def _multilabel(survey: Survey, spec: InputSpec, scale: Scale) -> Schema:
    if spec.meaning.positive is not None:
        raise InputError(message("{--positive} is for one label column. With several, each holds 0/1 or true/false."))
    shapes, declared = survey.shapes, spec.meaning.classes
    tags = [tag for seen in survey.labels.values() for tag in seen] if survey.tagged else []
    matrices = {
        role: shape for role, shape in shapes.items() if role == "score" or not (survey.tagged and shape.width == 1)
    }
    leader = matrices.get("score") or next(iter(matrices.values()), None)
    if leader is None:
        classes = list(declared or labels.seen_classes(set(tags)))
        limits.SCORE_COLUMNS.check(len(classes))
    else:
        if any(shape.width != leader.width for shape in matrices.values()) or leader.width == 1:
            sizes = listed([f"{shape.width} for {role}" for role, shape in matrices.items()], quoted=False)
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
        shared = "".join(letters[0] for letters in takewhile(lambda own: len(set(own)) == 1, zip(*texts, strict=False)))
        cut = max(shared.rfind(mark) for mark in "_ .-:") + 1
        return [text[cut:] for text in texts]

    places = {ending: place for place, ending in enumerate(endings(classes))}
    found = {key: places[ending] for key, ending in zip(keys, endings(keys), strict=True) if ending in places}
    return found if len(found) == len(keys) else {}

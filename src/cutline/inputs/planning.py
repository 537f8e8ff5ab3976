"""Which task the arguments describe, and which column is which class."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from itertools import takewhile
from typing import Any

from cutline import limits
from cutline.counts.rows import Label
from cutline.counts.scale import Scale
from cutline.errors import InputError, option, suggestion
from cutline.inputs import labels
from cutline.inputs.column import plain
from cutline.inputs.labels import spelling
from cutline.inputs.numbers import common_type
from cutline.inputs.options import Options
from cutline.inputs.reader import Plan, Shape, Survey
from cutline.wording import counted, listed

_COMPARE = "To set two models against each other, use `cutline compare` (cl.compare)."


def plan(survey: Survey, options: Options) -> Plan:
    shapes = survey.shapes
    if "label" not in shapes:
        raise InputError(f"name the true labels with {option('label')}.")
    if "score" not in shapes and "predicted" not in shapes:
        raise InputError(
            f"give the model's scores with {option('score')}, or its decisions with {option('predicted')}."
        )
    if not survey.rows and not options.get("allow_empty"):
        raise InputError("there are no rows" + (" without a missing value." if options.get("drop_missing") else "."))
    scale = scale_of(survey, options)
    if survey.tagged or shapes["label"].width > 1:
        return _multilabel(survey, options, scale)
    if "predicted" in shapes and shapes["predicted"].width > 1:
        raise InputError(f"there is one label column, so {option('predicted')} must be one column too.")
    labels.same_kind({shapes[role].title: seen for role, seen in survey.labels.items()})
    seen: Counter[Any] = sum(survey.labels.values(), Counter())
    positive, title = options.get("positive"), shapes["label"].title
    if "score" in shapes and shapes["score"].width > 1:
        return _from_score_columns(survey, options, scale, seen)
    declared = declared_classes(options)
    if (
        "score" in shapes
        or positive is not None
        or (declared is None and len(seen) < 9 and labels.has_default_positive(seen))
    ):
        name, coding = labels.binary_coding(seen, positive, title)
        return Plan("binary", (name,), name, coding, survey, scale)
    limits.CLASSES.check(len(seen), f"Does {title} really hold classes?")
    if any(isinstance(label, float) for label in survey.labels["predicted"]) and declared is None:
        raise InputError(f"{shapes['predicted'].title} holds fractions, not classes. Pass it as {option('score')}.")
    classes = declared or labels.seen_classes(seen)
    coding = labels.class_coding(seen, classes, title, f"It is not among {option('classes')}.")
    return Plan("multiclass", tuple(classes), None, coding, survey, scale, declared=declared is not None)


def scale_of(survey: Survey, options: Options) -> Scale:
    logits, lower = bool(options.get("logits")), bool(options.get("lower_is_positive"))
    if logits and lower:
        raise InputError(
            f"give {option('logits')} or {option('lower_is_positive')}, not both. Negate the logits instead."
        )
    if "score" not in survey.shapes:
        return Scale(hard=True)
    return Scale(common_type(set(survey.score_types)), logits, lower)


def declared_classes(options: Options) -> list[Label] | None:
    given = options.get("classes")
    if given is None:
        return None
    if isinstance(given, str | set) or not isinstance(given, Iterable):
        raise InputError(f"{option('classes')} must be a list of classes in order, but is {type(given).__name__}.")
    if isinstance(given, Sized):
        limits.CLASSES.check(len(given))
    return [plain(name) for name in (given.tolist() if hasattr(given, "tolist") else given)]


def column_classes(shape: Shape, declared: Sequence[Label] | None) -> list[Label] | None:
    """The class of each column: by its name, or else in the order given."""
    if declared is None:
        return None if shape.keys is None else list(shape.keys)
    if len(declared) != shape.width:
        raise InputError(
            f"{option('classes')} names "
            f"{counted(len(declared), 'class', 'classes')}, but there are {shape.width} columns."
        )
    by_name = {str(name): name for name in declared}
    return [by_name[key] for key in shape.keys] if shape.keys and set(shape.keys) == set(by_name) else list(declared)


def _from_score_columns(survey: Survey, options: Options, scale: Scale, seen: Counter[Any]) -> Plan:
    shape, title, positive = survey.shapes["score"], survey.shapes["label"].title, options.get("positive")
    classes = column_classes(shape, declared_classes(options))
    if classes is None and shape.width > 2 and set(seen) <= set(range(shape.width)):
        classes = list(range(shape.width))
    if classes is None:
        raise InputError(
            f"the {shape.width} score columns have no names, so say which class each is, in order: "
            f"{option('classes')}model.classes_." + f" {_COMPARE}" * (shape.width == 2)
        )
    fault = f"No score column is for that class; they are for {listed(classes, 8)}."
    if any(isinstance(label, str) and re.search("[;|,]", label) for label in seen):
        fault += f" If the column holds lists of tags, name their separator with {option('tags')}."
    coding = labels.class_coding(seen, classes, title, fault)
    if seen and not coding.places:
        raise InputError(
            f"none of the labels in {title}, {listed(list(seen))}, has a score "
            f"column: those stand for {listed(classes)}. "
            f"Name each column's class with a pattern such as 'prob_*', or with {option('classes')}. {_COMPARE}"
        )
    # A class goes by its label, so that 3 does not come back as "3", nor "cat" as the header's "CAT". A tally keeps
    # the header's, as its batches may each lack some labels.
    spellings = Counter(coding.places.values())
    for label, own in coding.places.items() if options.get("classes") is None else ():
        if str(label) == str(classes[own]) or (spellings[own] == 1 and not options.get("allow_empty")):
            classes[own] = label
    if shape.width == 2 and len(coding.places) == len(seen):
        if survey.unnormalised:
            raise InputError(
                f"two score columns must be the two classes' probabilities, but {survey.unnormalised}. {_COMPARE}"
            )
        positive, _ = labels.binary_coding(Counter(classes), positive, title)
    if positive is None:
        return Plan("multiclass", tuple(classes), None, coding, survey, scale)
    place = labels.class_coding([positive], classes, title, "").places.get(positive)
    if place is None:
        names = [str(name) for name in classes]
        raise InputError(
            f"{option('positive', positive)} is none of the classes {listed(names)}.{suggestion(str(positive), names)}"
        )
    return Plan("binary", tuple(classes), classes[place], coding, survey, scale)


def _multilabel(survey: Survey, options: Options, scale: Scale) -> Plan:
    if options.get("positive") is not None:
        raise InputError(f"{option('positive')} is for one label column. With several, each holds 0/1 or true/false.")
    shapes, declared = survey.shapes, declared_classes(options)
    tags = [tag for seen in survey.labels.values() for tag in seen] if survey.tagged else []
    matrices = {
        role: shape for role, shape in shapes.items() if role == "score" or not (survey.tagged and shape.width == 1)
    }
    leader = matrices.get("score") or next(iter(matrices.values()), None)
    if leader is None:
        classes = declared or labels.seen_classes(set(tags))
        limits.SCORE_COLUMNS.check(len(classes))
    else:
        if any(shape.width != leader.width for shape in matrices.values()) or leader.width == 1:
            sizes = listed([f"{shape.width} for {role}" for role, shape in matrices.items()], quoted=False)
            raise InputError(f"a multilabel task needs one column for each label throughout, but there are {sizes}.")
        keys = next((shape.keys for shape in (leader, *matrices.values()) if shape.keys), None)
        classes = column_classes(leader, declared) or list(keys or range(leader.width))
    orders = {}
    for role, shape in matrices.items():
        if role != "score":
            orders[role], classes = _meet(shape, classes, rename=declared is None and role == "label")
    fault = f"It is none of the labels that have a score column: {listed(classes, 8)}."
    coding = labels.class_coding(tags, classes, shapes["label"].title, fault)
    return Plan("multilabel", tuple(classes), None, coding, survey, scale, orders, leader is not None or bool(declared))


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
        raise InputError(f"{listed(lost)} has no score column. The scores are for {listed(classes, 8)}.")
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

"""Readings that the data shows to be wrong. Each is refused with the option that mends it; none is mended unasked."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from cutline.counts.scale import Scale
from cutline.data.gathering import LABELS_ELSEWHERE, stray_columns_error
from cutline.data.labels import SOFT_LABELS, is_fraction, spelling
from cutline.data.slicing import natural_order
from cutline.data.survey import Survey
from cutline.messages import InputError, listed, message, option, options
from cutline.request.specs import InputSpec

# What PyTorch, Hugging Face and segmentation data sets put where there is no label.
_PADDING = "-100"
_LIKELY_PADDING = ("-1", "255", "-99", "-999", "65535")
_WHOLE = re.compile(r"-?[0-9]{1,18}")


def refuse_sequences(survey: Survey) -> None:
    """A set of tags names none twice, and a sequence of tokens' tags usually does."""
    signs = survey.signs
    if signs.repeating_rows and (signs.lists_match or 4 * signs.repeating_rows > survey.rows):
        raise InputError(
            message(
                "{title} holds lists in which a tag repeats, so they look like sequences with a tag for each token.\n"
                "To judge each token, add {remedy}. If each list is one row's set of tags, add {sets}.",
                title=survey.shapes["label"].title,
                remedy=options(flatten=True),
                sets=options(task="multilabel"),
            )
        )


def refuse_mixed_negatives(survey: Survey) -> None:
    if len(survey.signs.negatives) > 1:
        raise InputError(
            message(
                "the labels hold both 0 and -1, which cannot both mean no.\nIf -1 marks an unknown label, add "
                "{remedy}. "
                "If 0 does, add {zero}. If both mean no, add {both}.",
                remedy=options(ignore_label=-1),
                zero=options(ignore_label=0),
                both=options(map={-1: 0}),
            )
        )


def refuse_padding(survey: Survey, spec: InputSpec) -> None:
    """A marker of padding or of an unlabelled row, which would otherwise count as a class."""
    seen = survey.labels["label"]
    if len(seen) > 100_000 or not (
        marks := [label for label in seen if str(label).removesuffix(".0") in (_PADDING, *_LIKELY_PADDING)]
    ):
        return
    keys = survey.shapes["score"].keys if "score" in survey.shapes else None
    named = {spelling(name) for name in (*(spec.meaning.classes or ()), *(keys or ()), spec.meaning.positive)}
    decided = {spelling(label) for label in survey.labels.get("predicted", ())}
    for mark in (mark for mark in marks if spelling(mark) not in named):
        others = {spelling(label) for label in seen} - {spelling(mark)}
        # A real class lies next to the others, or is predicted.
        stands_apart = all(_WHOLE.fullmatch(other) and 0 <= int(other) < _ceiling(mark) for other in others)
        is_binary = spelling(mark) == "-1" and others | decided <= {"1", "-1"}
        if spelling(mark) == _PADDING or (
            stands_apart and len(others) > 1 and spelling(mark) not in decided and not is_binary
        ):
            raise InputError(
                message(
                    "{title} has the label {mark}, which usually marks padding or a row with no label.\nTo leave those "
                    "out, add {remedy}. If it is a class, list all the classes with {--classes}.",
                    title=survey.shapes["label"].title,
                    mark=mark,
                    remedy=options(ignore_label=int(spelling(mark))),
                )
            )


def _ceiling(mark: Any) -> float:
    return int(spelling(mark)) - 50 if int(spelling(mark)) > 0 else math.inf


def refuse_soft_labels(survey: Survey, spec: InputSpec) -> None:
    seen = survey.labels["label"]
    if (
        spec.meaning.classes
        or spec.meaning.positive is not None
        or "score" not in survey.shapes
        or survey.shapes["score"].width > 1
    ):
        return
    if sum(map(is_fraction, islice(seen, 1000))) >= max(1 + (len(seen) < 3), min(len(seen), 1000) - 2):
        raise InputError(
            message(
                "{title} has {count:,} different values between 0 and 1. Is it the score? {soft} {elsewhere}",
                title=survey.shapes["label"].title,
                count=len(seen),
                soft=SOFT_LABELS,
                elsewhere=LABELS_ELSEWHERE
                if survey.shapes["label"].names == survey.shapes["score"].names != (None,)
                else "",
            )
        )


def refuse_unmatched_names(survey: Survey, spec: InputSpec) -> None:
    """Labels and decisions that name the same classes in two ways, so that right answers would count as wrong."""
    if survey.labels.keys() != {"label", "predicted"} or spec.meaning.classes:
        return
    true, decided = survey.labels["label"], survey.labels["predicted"]
    if true.keys() >= decided.keys() or true.keys() <= decided.keys() or any(map(is_fraction, islice(decided, 100))):
        return
    (never_decided, label_rows), (never_true, decided_rows) = _strangers(true, decided), _strangers(decided, true)
    if not (never_decided and never_true):
        return
    classes, is_batch = max(len(true), len(decided)), spec.reading.may_be_empty
    enough = survey.rows >= 2 * classes and min(len(true), len(decided)) > is_batch
    if len(never_true) == len(decided) and len(true) > 1:
        differ = enough or (classes <= 5 and not is_batch) or _are_numbers(true) != _are_numbers(decided)
    elif len(true) == len(decided) and (len(true) == 2 or _are_shifted(true, decided)):
        differ = enough
    else:
        differ = survey.rows >= 5 * classes and min(label_rows, decided_rows) >= 0.15 * survey.rows and classes <= 1000
    if not differ or (survey.tagged and len(never_true) < len(decided)):
        return
    in_order = [sorted(names, key=_by_value) for names in (true, decided)]
    strangers = [sorted(names, key=_by_value) for names in (never_decided, never_true)]
    raise InputError(
        message(
            "the labels and the decisions name their classes differently: {label} has {true}, and {predicted} has "
            "{decided}.\nSay which is which with {--map} or {--map-predicted}, as in {remedy} if that is what they "
            "mean. "
            "If all of these are classes, list them with {--classes}.",
            label=survey.shapes["label"].title,
            true=listed(in_order[0], 8),
            predicted=survey.shapes["predicted"].title,
            decided=listed(in_order[1], 8),
            remedy=options(map_predicted=_likeliest_names(survey, in_order, strangers)),
        )
    )


def _strangers(ours: Counter[Any], theirs: Counter[Any]) -> tuple[list[Any], int]:
    """Our labels that they lack, and how many rows have those."""
    known = set(map(spelling, theirs))
    strangers = [label for label in ours if label not in theirs and spelling(label) not in known]
    return strangers, sum(ours[label] for label in strangers)


def _are_numbers(labels: Iterable[Any]) -> bool:
    return all(_WHOLE.fullmatch(spelling(label)) for label in labels)


def _by_value(label: Any) -> Any:
    return (False, ["", int(spelling(label))]) if _are_numbers([label]) else natural_order(str(label))


def _are_shifted(true: Iterable[Any], decided: Iterable[Any]) -> bool:
    """Whether they are the same numbers but for where they start, as when one side counts from 0 and one from 1."""
    if not (_are_numbers(true) and _are_numbers(decided)):
        return False
    ours, theirs = (sorted(int(spelling(label)) for label in side) for side in (true, decided))
    return len({one - other for one, other in zip(ours, theirs, strict=True)}) == 1


def _likeliest_names(survey: Survey, in_order: list[list[Any]], strangers: list[list[Any]]) -> dict[Any, Any]:
    """For each decision, the label that it most likely stands for. Each pair is the labels, then the decisions."""
    (true, decided), (targets, sources) = in_order, strangers

    def akin(source: Any) -> list[Any]:
        words = ((target, *sorted([spelling(source), spelling(target)], key=len)) for target in targets)
        return [
            target
            for target, short, long in words
            if long.startswith(short) or re.search(f"[_']{re.escape(short)}'?$", long)
        ]

    if len(true) == len(decided) and _are_shifted(true, decided):
        return dict(zip(decided[:12], true, strict=False))
    if all(len(akin(source)) == 1 for source in sources[:12]):
        return {source: akin(source)[0] for source in sources[:12]}
    if not survey.signs.pairs:
        return dict(zip(sources[:12], targets, strict=False))
    from cutline.lazy_scipy import linear_sum_assignment

    # By agreement, as an outlier detector's -1 is the labels' 1. Each label's rows count equally.
    counts = np.array([[survey.signs.pairs[label, decision] for label in true] for decision in decided])
    matches = zip(*linear_sum_assignment(counts / counts.sum(axis=0).clip(1), maximize=True), strict=True)
    return {decided[row]: true[column] for row, column in matches if decided[row] != true[column]}


def are_top_scores(ranges: Mapping[Any, tuple[float, float]], whole: float) -> bool:
    """Whether one score's range under each of two decisions is that of the predicted class's probability.

    The positive class's probability would be low under one decision, and the two ranges would not overlap.
    """
    if len(ranges) != 2:
        return False
    (low, high), (other_low, other_high) = ranges.values()
    return (
        low + other_low >= 0.999 * whole
        and max(high, other_high) <= whole
        and min(high, other_high) > max(low, other_low)
    )


def refuse_top_scores(survey: Survey, spec: InputSpec, classes: int) -> None:
    """One score beside the decisions, where it is that of each row's predicted class."""
    meaning, ranges = spec.meaning, survey.signs.decided_ranges
    if meaning.task or meaning.logits or meaning.lower_is_positive or meaning.scale in ("log", "other"):
        return
    name, whole = survey.shapes["score"].names[0], 100 if meaning.scale == "percent" or survey.ends[1] > 50 else 1
    remedy = options(score=None, top_score=name) if name else option("top_score")
    if classes > 2 and len(survey.labels["predicted"]) > 2 and meaning.positive is None:
        raise InputError(
            message(
                "there are {classes:,} classes and one score. If it is the score of each row's predicted class, give "
                "it "
                "as {remedy} in place of {--score}. Else give a score for each class.",
                classes=classes,
                remedy=remedy,
            )
        )
    if are_top_scores(ranges, whole):
        raise InputError(
            message(
                "{title} is high under both decisions, so it is the score of each row's predicted class, not of the "
                "positive one.\nGive it as {remedy} in place of {--score}. If it is the positive class's after all, "
                "add "
                "{binary}.",
                title=survey.shapes["score"].title,
                remedy=remedy,
                binary=options(task="binary"),
            )
        )


def refuse_positive_scores(survey: Survey, scale: Scale) -> None:
    """A top score that is low under one of two decisions is the other class's probability."""
    highs = [float(scale.probabilities(np.array([high]))[0]) for _, high in survey.signs.decided_ranges.values()]
    if len(highs) == 2 and min(highs) < 0.5:
        name = survey.shapes["score"].names[0]
        raise InputError(
            message(
                "{title} is under a half wherever one of the two classes is predicted, so it is the other class's "
                "score "
                "and not the predicted one's.\nGive it as {remedy}, in place of {--top-score} and {--predicted}.",
                title=survey.shapes["score"].title,
                remedy=options(score=name, top_score=None, predicted=None) if name else option("score"),
            )
        )


def refuse_stray_columns(survey: Survey, spec: InputSpec, places: Mapping[Any, int]) -> None:
    """A column that a pattern caught beside the scores: no row has its class, and it does not fit with the others."""
    shape, labelled = survey.shapes["score"], set(places.values())
    if shape.keys is None or shape.keys == shape.names or shape.source or spec.meaning.classes or len(labelled) < 2:
        return
    strays = [place for place in range(shape.width) if place not in labelled]
    numbered = _are_numbers(shape.keys[place] for place in labelled)
    if numbered:
        strays = [place for place in strays if not _are_numbers([shape.keys[place]])]
    elif survey.unnormalised and np.ndim(sums := survey.signs.score_sums):
        strays = [
            place
            for place in strays
            if abs((sums.sum() - sums[place]) / survey.rows - 1) < 0.01 < abs(sums[place]) / survey.rows
        ][:1]
    else:
        return
    if strays:
        names = list(map(str, shape.names))
        raise stray_columns_error(dict(zip(names, shape.keys, strict=True)), [names[place] for place in strays])

"""Which class each label is. Nothing is guessed from sort order, and no spelling becomes a class in silence."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.counts.arrays import Array, gather
from cutline.counts.rows import Label, as_label
from cutline.data.column import Column
from cutline.data.numeric_columns import refuse_rows
from cutline.messages import InputError, listed, message, noun, options, suggestion

_STRAY = -1
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]+)(?:[.,]0*)?")
SOFT_LABELS = message(
    "Soft labels are shares, and a metric needs classes. Make them hard first: `labels >= 0.5` for yes or no, or "
    "`labels.argmax(axis=1)` for one class in each row."
)


def whole_spelling(text: str) -> str:
    """Text such as 2.0 or +2 as 2. Any other stays as it is, so 07 is not 7."""
    may_change = "." in text or "," in text or "+" in text
    return whole[1] if may_change and (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def spelling(label: Any) -> str:
    """What is left of a label without its case, its outer spaces or quotes, or a trailing `.0`. True is 1."""
    if type(label) is int:
        return str(label)
    text = whole_spelling(unicodedata.normalize("NFKC", str(as_label(label))).strip().strip("'").casefold())
    return {"true": "1", "false": "0"}.get(text, text)


def level_counts(column: Column) -> Counter[Any]:
    assert column.levels is not None
    return Counter(
        dict(zip(column.levels, np.bincount(column.values, minlength=len(column.levels)).tolist(), strict=True))
    )


@dataclass(frozen=True)
class Coding:
    """Each label's place among the classes. A label with none is refused where it is first met."""

    places: dict[Any, int]
    fault: str = ""
    notes: tuple[str, ...] = ()

    def _table(self, column: Column) -> Array:
        assert column.levels is not None
        table = np.array([self.places.get(level, _STRAY) for level in column.levels], np.intp)
        if (table == _STRAY).any():
            first = column.values[(table[column.values] == _STRAY).argmax()]
            raise _stray(
                column, first, message('the label "{label}"', label=str(column.levels[first])[:60]), self.fault
            )
        return table

    def codes(self, column: Column) -> Array:
        table = self._table(column)
        if np.array_equal(table, np.arange(len(table))) and column.values.dtype != bool:
            return column.values
        return gather(table.astype(np.min_scalar_type(table.max(initial=0))), column.values)

    def booleans(self, column: Column) -> Array:
        table = self._table(column).astype(bool)
        if len(table) == 2 and table[0] != table[1] and column.values.dtype == np.uint8:
            return column.values.view(bool) if table[1] else column.values == 0
        return gather(table, column.values)


def has_default_positive(labels: Iterable[Any]) -> bool:
    spellings = {spelling(label) for label in labels}
    return spellings <= {"0", "1"} or spellings <= {"-1", "1"}


def _denies(label: Any) -> bool:
    """Whether a label reads as a no. That only decides which label an error offers as the positive one."""
    return re.fullmatch(r"no?|neg(ative)?|否|假|错|阴性?|负[例类]?|[不无非未没].*", spelling(label)) is not None


def _one_like(labels: list[Any]) -> Label:
    """The default positive class where no row has it."""
    spelt: dict[str, Label] = {"False": "True", "FALSE": "TRUE", "false": "true"}
    return True if labels and labels[0] is False else spelt.get(labels[0], 1) if labels else 1


def binary_coding(
    labels: Counter[Any], positive: Any, title: str, leaning: Mapping[Any, float] | None = None
) -> tuple[Label, Coding]:
    """The positive class, and 1 for each label that is it. `leaning` is higher for the label that the scores are of."""
    if len(labels) > 1000:
        raise InputError(
            message(
                "{title} has {count:,} different values, but one score needs two labels. Is it the score?",
                title=title,
                count=len(labels),
            )
        )
    groups: dict[str, list[Any]] = {}
    for label, _ in labels.most_common():
        groups.setdefault(spelling(label), []).append(label)
    if len(groups) == 1 and len(labels) == 2 and not has_default_positive(labels):
        if positive not in labels:
            raise InputError(
                message(
                    "{title} has the labels {labels}, which differ only in spelling. Make them one.",
                    title=title,
                    labels=listed(list(labels)),
                )
            )
        groups = {str(label): [label] for label in labels}
        wanted = str(positive)
    else:
        wanted = "1" if positive is None else spelling(positive)
    ranked = sorted(groups, key=lambda key: -sum(labels[label] for label in groups[key]))
    others = [key for key in ranked if key != wanted]
    usual = [groups[key][0] for key in ranked[:2]]

    if positive is None and not has_default_positive(groups[key][0] for key in others[: 1 if wanted in groups else 2]):
        if len(groups) > 2:
            raise InputError(
                message(
                    "{title} has the labels {values}, but one score needs two. For a multiclass task give "
                    "a score column for each class; else mend the labels and name {--positive}.",
                    title=title,
                    values=listed([group[0] for group in groups.values()]),
                )
            )
        likelier = max(reversed(usual), key=lambda label: ((leaning or {}).get(label, 0), not _denies(label)))
        names, remedy = listed(sorted(usual, key=str)), options(positive=likelier)
        if len(usual) == 2:
            raise InputError(
                message(
                    "{title} has the labels {names}, and either could be the positive one.\nName it: {remedy}",
                    title=title,
                    names=names,
                    remedy=remedy,
                )
            )
        raise InputError(
            message(
                "{title} has the labels {names}, which may or may not be the positive one.\nName it: {remedy}",
                title=title,
                names=names,
                remedy=remedy,
            )
        )
    if wanted not in groups and len(groups) > 1 and positive is not None:
        known = [str(group[0]) for group in groups.values()]
        raise InputError(
            message(
                "{positive:--positive} is none of the labels in {title}: {known}.{hint}",
                positive=positive,
                title=title,
                known=listed(known),
                hint=suggestion(str(positive), known),
            )
        )

    name = groups[wanted][0] if wanted in groups else as_label(positive) if positive is not None else _one_like(usual)
    places = {label: int(key == wanted) for key in (wanted, *others[:1]) for label in groups.get(key, ())}
    notes = tuple(
        message("In {title}, {group} were read as one label.", title=title, group=listed(group))
        for group in groups.values()
        if len(group) > 1
    )
    pair = listed([name, *(groups[key][0] for key in others[:1])])
    fault = message(
        "One score needs two labels, here {pair}. Mend it, leave those rows out with {--ignore-label} or, for a "
        "multiclass task, give a score for each class.",
        pair=pair,
    )
    return name, Coding(places, fault, notes)


def class_coding(labels: Iterable[Any], classes: Sequence[Label], title: str, fault: str) -> Coding:
    """Labels meet classes by their exact text or, failing that, by their spelling."""
    exact = {str(name): place for place, name in enumerate(classes)}
    if len(exact) < len(classes):
        repeated = next(name for name, times in Counter(map(str, classes)).items() if times > 1)
        raise InputError(message('the class "{repeated}" is named twice.', repeated=repeated))
    places = {label: exact[str(label)] for label in labels if str(label) in exact}
    notes: tuple[str, ...] = ()
    if rest := [label for label in labels if label not in places]:
        spellings = Counter(map(spelling, classes))
        loose = {spelling(name): place for place, name in enumerate(classes) if spellings[spelling(name)] == 1}
        places |= {label: loose[spelling(label)] for label in rest if spelling(label) in loose}
        shared = Counter(places.values())
        if merged := [label for label, place in places.items() if shared[place] > 1]:
            notes = (
                message(
                    "In {title}, labels that differ only in spelling were read as one: {merged}.",
                    title=title,
                    merged=listed(merged, 8),
                ),
            )
    return Coding(places, fault, notes)


def seen_classes(labels: Iterable[Any]) -> list[Label]:
    """The classes where nothing but the labels names them."""
    classes = list(labels)
    if not all(isinstance(label, str) for label in classes):
        return sorted(classes, key=lambda label: (0, label) if isinstance(label, int | float) else (1, str(label)))
    first: dict[str, str] = {}
    for label in sorted(classes, key=len):
        twin = first.setdefault(spelling(label), label)
        if whole_spelling(twin) != whole_spelling(label):
            raise InputError(
                message(
                    'the labels "{twin}" and "{label}" differ only in spelling. Make them one or, if they '
                    "really are two classes, list all the classes with {--classes}.",
                    twin=twin,
                    label=label,
                )
            )
    texts = sorted(
        first.values(), key=lambda text: (0, int(text), text) if text.isdecimal() and len(text) < 19 else (1, 0, text)
    )
    return list(
        texts,
    )


def same_kind(vocabularies: dict[str, Iterable[Any]]) -> None:
    """Numbers never equal text, so a mixture would count as errors what are none."""
    examples = {isinstance(label, str): (title, label) for title, labels in vocabularies.items() for label in labels}
    if len(examples) > 1:
        (number_in, number), (text_in, text) = examples[False], examples[True]
        raise InputError(
            message(
                "the labels are of two types: {number_in} has numbers such as {number!r}, and {text_in} "
                "has text such as {text!r}. Convert them to one type.",
                number_in=number_in,
                number=number,
                text_in=text_in,
                text=text,
            )
        )


def indicator(column: Column, *, decisions: bool) -> Array:
    """A multilabel column or matrix of 0/1, -1/1 or true/false."""
    if column.values.dtype == bool and column.levels is None:
        return column.values
    if column.values.ndim == 2:
        values, no = column.values, -1 if column.ends[0] < 0 else 0
        ones: Array = values == 1
        if (values.dtype.kind == "f" or column.ends[1] > 1 or no) and (other := ~ones & (values != no)).any():
            what = noun("row with a value other than 0 or 1", "rows with a value other than 0 or 1")
            refuse_rows(
                column, other, what, _indicator_remedy(np.unique(values[other][:10_000]).tolist(), decisions=decisions)
            )
        return ones
    column = column.coded()
    places = {level: int(spelling(level) == "1") for level in column.levels or () if has_default_positive([level])}
    strays = [level for level in column.levels or () if level not in places]
    fault = message(
        "Each of several label columns must hold 0/1 or true/false. {remedy}",
        remedy=strays and _indicator_remedy(strays, decisions=decisions),
    )
    return Coding(places, fault).booleans(column)


def _indicator_remedy(strays: list[Any], *, decisions: bool) -> str:
    """What to do about values that are neither yes nor no."""
    if any(map(is_fraction, strays)):
        return message("Fractions are no decisions. Pass them as {--score}.") if decisions else SOFT_LABELS
    if len(strays) == 1 and spelling(strays[0]) != "2":
        ignore = options(ignore_label=as_label(strays[0]))
        return message(
            "If it marks an unknown label, add {remedy}. If a row's values are a sequence of classes, add "
            "{--flatten:on}.",
            remedy=ignore,
        )
    return message(
        "If a row's values are a sequence or a mask of classes, add {remedy}; if they are the numbers of its tags, "
        "{tags}. If one marks an unknown label, name it with {--ignore-label}.",
        tags=options(task="multilabel"),
        remedy=options(flatten=True),
    )


def is_fraction(label: Any) -> bool:
    """Whether a label is a number between 0 and 1, as a probability is."""
    return (
        isinstance(label, float | str)
        and re.fullmatch(r"0?[.,][0-9]*[1-9][0-9]*|[0-9.]+e-[0-9]+", str(label)) is not None
    )


def tag_lists(column: Column) -> list[tuple[Any, ...]]:
    """The tags of each of a column's levels. An empty cell has none, and a lone label is one."""
    lists = (level if isinstance(level, tuple) else (level,) for level in column.levels or ())
    return [tuple(tag for tag in tags if tag is not None) for tags in lists]


def tag_matrix(column: Column, coding: Coding, width: int) -> Array:
    lists = tag_lists(column)
    table = np.zeros((width, len(lists)), bool)
    for place, tags in enumerate(lists):
        for tag in tags:
            if tag not in coding.places:
                raise _stray(column, place, message('the tag "{tag}"', tag=tag), coding.fault)
            table[coding.places[tag], place] = True
    matrix = table.take(column.values, axis=1)
    if (absent := column.absent()) is not None:
        matrix[:, absent] = False
    return matrix.T


def _stray(column: Column, level: int, what: str, fault: str) -> InputError:
    rows = (column.values == level).nonzero()[0]
    times = "" if len(rows) == 1 else message(" in {count:,} rows, first", count=len(rows))
    return InputError(
        message(
            "{title} has {what}{times} at {place}. {fault}",
            title=column.title,
            what=what,
            times=times,
            place=column.locate(int(rows[0])),
            fault=fault,
        )
    )

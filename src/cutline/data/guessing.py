"""Which columns a table most likely means as labels and as a model's output. A guess is only ever shown, never run."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.data.glance import Glance, names_decisions, words_of
from cutline.data.labels import has_default_positive, spelling
from cutline.data.literals import written_lists

_LABEL_WORDS = {"label", "labels", "target", "truth", "true", "actual", "gold", "y", "obs", "observed", "outcome"}
_LABEL_WORDS |= {"class", "tags", "reference", "references", "status", "default"}
_SCORE_WORDS = {"score", "scores", "prob", "probs", "proba", "probability", "p", "pd", "risk", "confidence", "logit"}
_OTHER_WORDS = {"id", "index", "fold", "weight", "count", "amount", "age", "resample", "old"}

Guess = tuple[float, dict[str, Any]]
"""How well some options fit, and the options."""


def likeliest_columns(glance: Glance, label: str | None = None) -> dict[str, Any]:
    """The options that name the likeliest label and output; none where nothing fits. `label` is one that is known."""
    guesses = list(_of_label_columns(glance)) if label is None else []
    for name in glance.classes if label is None else glance.classes.keys() & {label}:
        fit = _fit_of_name(name, _LABEL_WORDS) - names_decisions(name)
        guesses += [(fit + more, {"label": name} | outputs) for more, outputs in _outputs_for(glance, name)]
    return max(guesses, key=lambda guess: guess[0], default=(0, {}))[1]


def is_named_as_score(name: str) -> bool:
    return bool(words_of(name) & _SCORE_WORDS)


def _fit_of_name(name: str, telling: set[str]) -> float:
    return 0.5 * bool(words_of(name) & telling) - 0.3 * bool(words_of(name) & _OTHER_WORDS)


def _outputs_for(glance: Glance, label: str) -> Iterator[Guess]:
    column, levels = glance.classes[label], glance.levels(label)
    nested = column.values.ndim > 1 or column.has_lists
    yield from ((1.2, {"score": name} | _units(name)) for name in glance.matrices)
    tags = [tag for cell in written_lists(levels) or (levels if column.has_lists else []) for tag in cell]
    yield from _by_class(glance, tags or levels, {})
    for separator in (mark for mark in ";|,；，、" if not tags and any(mark in str(level) for level in levels)):
        yield from _by_class(
            glance, [tag.strip() for level in levels for tag in str(level).split(separator)], {"tags": separator}
        )
    if not nested and len(set(map(spelling, levels)) - {"-100", "na"}) <= 2:
        yield from (_one_score(glance, label, name) for name in glance.numbers if name != label)
    for name, other in glance.classes.items():
        shared = set(map(spelling, levels)) & set(map(spelling, glance.levels(name)))
        if (
            name != label
            and nested == (other.values.ndim > 1 or other.has_lists)
            and (shared or nested or names_decisions(name))
        ):
            fit, outputs = (0.7 if names_decisions(name) else -0.1), {"predicted": name}
            tops = [score for score, values in glance.numbers.items() if _is_share(values) and is_named_as_score(score)]
            yield fit, outputs | ({"top_score": tops[0]} if len(tops) == 1 and len(levels) > 2 and not nested else {})


def _is_share(values: Array) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _one_score(glance: Glance, label: str, name: str) -> Guess:
    scores = glance.numbers[name]
    fit = _fit_of_name(name, _SCORE_WORDS) + 0.5 * names_decisions(name) + 0.3 * _is_share(scores)
    if (predicted := glance.decisions_for(label, name)) is not None:
        agreement = glance.separation(label, glance.classes[predicted].values)
        return fit + 0.5 + 2 * agreement, {"predicted": predicted, "top_score": name}
    if _is_share(scores):
        # A feature can follow the score as closely as the label does, but the score is not its probability.
        commonest = glance.commonest(label)
        squared_error = min(np.mean((scores - side) ** 2) for side in (commonest, ~commonest))
        fit += max(0, 1 - squared_error / max(commonest.var(), 1e-9))
    # Classes that the score parts without a single error are more likely its own decisions than the truth.
    separation = glance.separation(label, scores)
    return fit + (-1 if separation > 1 - 1e-9 and len(scores) > 30 else separation), {"score": name} | _units(
        name, scores
    )


def _units(name: str, scores: Array | None = None) -> dict[str, Any]:
    """What a score's name and range agree that it is."""
    words = words_of(name)
    if words & {"logit", "logits"}:
        return {"logits": True}
    if words & {"log", "logprob", "logprobs"} and (scores is None or scores.max() <= 0):
        return {"scale": "log"}
    in_percent = scores is not None and scores.min() >= 0 and 1 < scores.max() <= 100
    return (
        {"scale": "percent"}
        if in_percent and ("%" in name or words & {"pct", "percent", "prob", "probability"})
        else {}
    )


def _by_class(glance: Glance, labels: list[Any], more: dict[str, Any]) -> Iterator[Guess]:
    """Columns that are named for the classes, with one prefix and suffix."""
    classes = sorted({str(label).casefold() for label in labels} - {"-100", ""})
    names = {name.casefold(): name for name in glance.numbers}
    for folded, name in names.items() if len(classes) > 1 else ():
        for start in (match.start() for match in re.finditer(re.escape(classes[0]), folded)):
            end = start + len(classes[0])
            wanted = [folded[:start] + each + folded[end:] for each in classes]
            if all(each in names for each in wanted):
                pattern = f"{name[:start]}*{name[end:]}"
                score = [each for each in glance.numbers if each.casefold() in wanted] if pattern == "*" else pattern
                yield 1.6, {"score": score} | _units(name, glance.numbers[name]) | more


def _of_label_columns(glance: Glance) -> Iterator[Guess]:
    """A column of 0 and 1 for each label, and a score for each, with names that end alike."""

    def by_prefix(names: Iterable[str]) -> dict[str, set[str]]:
        endings: dict[str, set[str]] = {}
        for name in names:
            for cut in (0, *(match.end() for match in re.finditer("[_. ]", name))):
                endings.setdefault(name[:cut], set()).add(name[cut:])
        return endings

    indicators = (
        name for name, column in glance.classes.items() if column.levels and has_default_positive(glance.levels(name))
    )
    scores = by_prefix(glance.numbers)
    for prefix, endings in by_prefix(indicators).items():
        for other, scored in scores.items():
            if other and len(scored) > 1 and (scored == endings or (not prefix and scored <= endings)):
                label = f"{prefix}*" if prefix else sorted(scored)
                yield 2.5 - names_decisions(prefix), {"label": label, "score": f"{other}*"} | _units(other)

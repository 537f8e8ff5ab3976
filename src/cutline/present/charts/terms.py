"""What a chart calls a metric: the user's own word for it, where that was another of its names."""

import re
from collections.abc import Sequence

from cutline.messages import message
from cutline.metrics.titles import metric_title

_USUAL = {
    "accuracy": message("accuracy"),
    "cost": message("cost"),
    "flag_rate": message("rows flagged"),
    "flagged": message("flagged"),
    "fpr": message("false positive rate"),
    "precision": message("precision"),
    "recall": message("recall"),
    "specificity": message("specificity"),
}
_SENSITIVITY, _SPECIFICITY = "sensitivity|灵敏度|敏感[度性]", "specificity|特异[度性]"
# By metric, the other names that a field goes by, as patterns.
_SYNONYMS = {
    "recall": {
        _SENSITIVITY: message("sensitivity"),
        "tpr|true.positive.rate|真正率": message("true positive rate (TPR)"),
    },
    "precision": {"ppv|positive.predictive.value|阳性预测值": message("positive predictive value (PPV)")},
    "specificity": {"tnr|true.negative.rate": message("true negative rate (TNR)")},
    "npv": {"negative.predictive.value": message("negative predictive value (NPV)")},
    "fnr": {"miss.rate": message("miss rate")},
    "fpr": {"fallout": message("fallout")},
    "flag_rate": {"alert.rate": message("alert rate")},
    "f1": {"dice": message("Dice coefficient")},
}


def _says(typed: Sequence[str], pattern: str) -> bool:
    return any(re.search(rf"(?<![a-z])({pattern})(?![a-z])", text.lower()) for text in typed)


def own_term(metric: str, typed: Sequence[str]) -> str | None:
    """The synonym that the `typed` options use for a metric, if any. Specificity goes with sensitivity."""
    for pattern, words in _SYNONYMS.get(metric, {}).items():
        if _says(typed, pattern):
            return words
    if metric == "recall" and _says(typed, _SPECIFICITY) and not _says(typed, "recall|召回率"):
        return _SYNONYMS["recall"][_SENSITIVITY]
    return None


def term(metric: str, typed: Sequence[str] = ()) -> str:
    """A metric's name on an axis or in a legend."""
    return own_term(metric, typed) or _USUAL.get(metric) or metric_title(metric)


def roc_across(typed: Sequence[str]) -> str:
    """The name of the ROC curve's x axis, in the terms of the user's field."""
    if _says(typed, f"{_SENSITIVITY}|{_SPECIFICITY}") and not _says(typed, "fpr|false.positive.rate|fallout|假正例?率"):
        return message("1 − specificity")
    return term("fpr", typed)


def capitalised(words: str) -> str:
    """Finished text as it may begin a heading."""
    return words[:1].upper() + words[1:]

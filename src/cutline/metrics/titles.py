"""What a reader sees a metric called."""

import re
from typing import Any

from cutline.messages import Message, Voice, message, message_in, worded
from cutline.messages.languages import ENGLISH
from cutline.metrics.catalogue import lookup
from cutline.metrics.record import METRICS

_CAPITALS = {"roc", "auc", "fpr", "fnr", "npv", "mcc", "ece", "ks", "lr", "f1"}


def metric_title(name: str) -> str:
    """A metric's name as a heading, such as "ROC AUC". That of a known metric, or of its average, is a message."""
    metric = lookup(name)
    if metric and metric.base and metric.average and name == metric.name and name not in METRICS:
        return _average_title(metric_title(metric.base), metric.average)
    if top := re.fullmatch(r"top_(\d+)_accuracy", name):
        return message("Top {k} accuracy", k=top[1])
    words = " ".join(word.upper() if word in _CAPITALS else word for word in name.split("_"))
    title = words[0].upper() + words[1:]
    return message_in("metric", title) if name in METRICS else title


def _average_title(title: str, average: str) -> str:
    return {
        "macro": message("{metric} macro", metric=title),
        "micro": message("{metric} micro", metric=title),
        "weighted": message("{metric} weighted", metric=title),
    }[average]


class _Name(Message):
    """A metric's key, which is a word in English. In another language it reads as the metric's title."""

    @staticmethod
    def filled(template: str, plural: str | None, values: dict[str, Any], voice: Voice) -> str:
        if voice.translations is ENGLISH or not isinstance(title := metric_title(template), Message):
            return template
        text = worded(title, voice)
        return f"{text} {template}" if values["with_key"] and not text.isascii() else text


def metric_name(key: str, *, with_key: bool = False) -> str:
    """A metric in a sentence or a table. `with_key` keeps its key beside a translation, as JSON and code spell it."""
    return key if isinstance(key, Message) else _Name(key, None, {"with_key": with_key})

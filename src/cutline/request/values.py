"""Single values as users type them: numbers, shares, switches and names. Each parser takes the option's name first."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from decimal import Decimal
from typing import Any

import numpy as np

from cutline import limits
from cutline.counts.rows import Label, as_label
from cutline.files.json_documents import read_json
from cutline.messages import InputError, half_width, items_of, listed, message, option
from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.threshold import Threshold
from cutline.rules.tree import Node
from cutline.rules.tree_reading import tree_of

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
LONGEST_TEXT = 500


def as_number(value: Any) -> float | None:
    """A finite number from a number or from text such as `0.3`, `5%` or `1,000`; else None. Integers stay exact."""
    if isinstance(value, str):
        text = half_width(value).strip().replace("_", "")[:LONGEST_TEXT]
        if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+", text):
            text = text.replace(",", "")
        if not (match := re.fullmatch(rf"({_NUMBER})\s*(%?)", text)):
            return None
        value = int(text) if re.fullmatch(r"[-+]?[0-9]{1,19}", text) else Decimal(match[1]).scaleb(-2 * len(match[2]))
    elif getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        return None
    if isinstance(value, int):
        return value if abs(value) < 2**64 else float(value) if abs(value) < 1e308 else None
    return float(value) if math.isfinite(value) else None


def _wrong(name: str, wanted: str, value: Any) -> InputError:
    return InputError(
        message("{option} must be {wanted}, but is {text!r}.", option=option(name), wanted=wanted, text=str(value)[:80])
    )


def number(name: str, value: Any, *, least: float = -math.inf) -> float:
    checked = as_number(value)
    if checked is None or checked < least:
        wanted = (
            message("a finite number") if least == -math.inf else message("a number, {least:g} or more", least=least)
        )
        raise _wrong(name, wanted, value)
    return checked


def price_or_column(name: str, value: Any) -> Any:
    """A cost as a float where it is one number. Anything else is a column, for the loader."""
    if as_number(value) is None and not isinstance(value, float):
        return value
    if (price := number(name, value, least=0)) > limits.LARGEST_COST:
        raise InputError(
            message(
                "{option} may be at most {most:g}. State the costs in a larger unit.",
                option=option(name),
                most=limits.LARGEST_COST,
            )
        )
    return float(price)


def share(name: str, value: Any, *, up_to_one: bool = False) -> float:
    checked = number(name, value)
    if not (1e-15 <= checked <= 1 - 1e-15 or (up_to_one and checked == 1)):
        hint = message(" Did you mean {share:g}?", share=checked / 100) if 1 < checked < 100 else ""
        raise InputError(
            message(
                "{option} must lie between 0 and 1, but is {value:g}.{hint}",
                option=option(name),
                value=checked,
                hint=hint,
            )
        )
    return float(checked)


def confidence_level(name: str, value: Any) -> float:
    if (level := share(name, value)) < 0.5:
        raise InputError(
            message("{--confidence} is a level such as 0.95, at least 0.5, but is {level:g}.", level=level)
        )
    return level


def whole_number(name: str, value: Any, *, least: int) -> int:
    checked = number(name, value, least=least)
    if checked != int(checked):
        raise InputError(
            message("{option} must be a whole number, but is {value:g}.", option=option(name), value=checked)
        )
    return int(checked)


def band_count(name: str, value: Any) -> int | None:
    """How many bands of equal size are asked for; None where the value is a column."""
    if as_number(value) is None and not isinstance(value, float | bool):
        return None
    limits.BANDS.check(count := whole_number(name, value, least=2))
    return count


def band_column(name: str, value: Any) -> Any:
    """The column that holds each row's band; None where the value is a number of bands."""
    return value if band_count(name, value) is None else None


def switch(name: str, value: Any) -> bool:
    """True or False, and nothing that is merely not empty."""
    if not isinstance(value, bool | np.bool_ | None):
        raise _wrong(name, message("True or False"), value)
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _wrong(name, message("text"), value)
    return value


def separator(name: str, value: Any) -> str:
    if not text(name, value):
        raise InputError(message("{option} needs a separator, such as ','.", option=option(name)))
    return str(value)


def several(value: Any) -> list[Any]:
    """The values of an option that takes one or a list of them."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def texts(name: str, value: Any) -> tuple[str, ...]:
    return tuple(map(str, several(value)))


def one_class(name: str, value: Any) -> Any:
    if np.ndim(value) or isinstance(value, Mapping | set):
        raise _wrong(name, message("one class"), value)
    return value


def class_list(name: str, value: Any) -> tuple[Label, ...]:
    if isinstance(value, str | set) or not isinstance(value, Iterable):
        raise InputError(
            message("{--classes} must be a list of classes in order, but is {kind}.", kind=type(value).__name__)
        )
    if isinstance(value, Sized):
        limits.CLASSES.check(len(value))
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        # One class makes no task, so commas in a lone name part several.
        value = items_of(value[0]) or value
    return tuple(map(as_label, value.tolist() if hasattr(value, "tolist") else value))


def hierarchy_of(name: str, value: Any) -> Node:
    """A hierarchy from its nested form, the path of a JSON file that holds that, or a Hierarchy."""
    if isinstance(tree := getattr(value, "tree", None), Node):
        return tree
    return tree_of(read_json(value, message("hierarchy")) if isinstance(value, str | os.PathLike) else value)


def one_of(choices: Sequence[str], name: str, value: Any) -> str:
    if not isinstance(value, str) or value.casefold() not in choices:
        raise _wrong(name, message("one of {choices}", choices=listed(choices)), value)
    return value.casefold()


def label_texts(name: str, value: Any) -> tuple[str, ...]:
    """One label or several, as text."""
    return tuple(str(as_label(one_class(name, item))) for item in several(value))


def renames(name: str, value: Any) -> dict[str, Label]:
    """New labels by the old ones' text, from a dict or from texts such as `LABEL_0=spam`."""
    if isinstance(value, Mapping):
        pairs = [(str(as_label(old)), as_label(new)) for old, new in value.items()]
    else:
        split = [_from_and_to(str(item)) for item in several(value)]
        pairs = [(parts[1].strip(), parts[2].strip()) for parts in split if parts]
        if len(pairs) < len(split):
            raise _wrong(name, message("FROM=TO, as in LABEL_0=ham"), several(value)[split.index(None)])
    for old, new in pairs:
        if not isinstance(new, Label) or new != new or new == "":
            raise _wrong(name, message("a new label for each old one"), {old: new})
    if len(dict(pairs)) < len(set(pairs)):
        raise InputError(message("{option} gives one value two new names.", option=option(name)))
    return dict(pairs)


def _from_and_to(text: str) -> re.Match[str] | None:
    # An equals sign after < or > belongs to a label such as <=50K, and so does a full-width one beside a plain one.
    return re.fullmatch(r"(.*?[^<>])=(.+)", text) or re.fullmatch(r"(.*?[^<>＜＞])＝(.+)", text)


def rule_name(name: str, value: Any) -> str:
    if not isinstance(value, str) or value not in (Threshold.name, ExpectedLoss.name):
        raise InputError(message("{--rule} is threshold or expected-loss, not {text!r}.", text=str(value)[:40]))
    return value

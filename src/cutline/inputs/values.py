"""Single values as users type them: numbers, shares, requirements and counts."""

import math
import numbers
import re
from decimal import Decimal
from typing import Any

from cutline import limits
from cutline.counts.confusion import CELLS, Confusion
from cutline.decisions.goal import Goal, Requirement, natural_objective
from cutline.errors import InputError, option
from cutline.inputs.options import Options
from cutline.metrics import decisions
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_OPERATORS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">="}
_LONGEST_TEXT = 500


def as_number(value: Any) -> float | None:
    """A finite number from a number or from text such as `0.3`, `5%` or `1,000`; else None. Integers stay exact."""
    if isinstance(value, str):
        text = value.strip().replace("_", "")[:_LONGEST_TEXT]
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


def number(name: str, value: Any, *, least: float = -math.inf) -> float:
    found = as_number(value)
    if found is None or found < least:
        wanted = "a finite number" if least == -math.inf else f"a number, {least:g} or more"
        raise InputError(f"{option(name)} must be {wanted}, but is {str(value)[:80]!r}.")
    return found


def price(name: str, value: Any) -> float:
    found = number(name, value, least=0)
    if found > limits.LARGEST_COST:
        raise InputError(f"{option(name)} may be at most {limits.LARGEST_COST:g}. State the costs in a larger unit.")
    return float(found)


def share(name: str, value: Any, *, up_to_one: bool = False) -> float:
    found = number(name, value)
    if not (1e-15 <= found <= 1 - 1e-15 or (up_to_one and found == 1)):
        hint = f" Did you mean {found / 100:g}?" if 1 < found < 100 else ""
        raise InputError(f"{option(name)} must lie between 0 and 1, but is {found:g}.{hint}")
    return float(found)


def whole_number(name: str, value: Any, *, least: int) -> int:
    found = number(name, value, least=least)
    if found != int(found):
        raise InputError(f"{option(name)} must be a whole number, but is {found:g}.")
    return int(found)


def several(value: Any) -> list[Any]:
    """An option that takes one value or a list of them."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def decision_metric(name: str, text: Any) -> Metric:
    record = find(text)
    if record.needs != "decisions":
        raise InputError(
            f"{option(name)} needs a metric of the decisions, and {record.name} does not depend on a threshold."
        )
    return record


def requirement(text: Any, name: str = "require", operators: str = "<=|>=|=<|=>|≤|≥|<|>") -> Requirement:
    parts = re.split(f"({operators})", text) if isinstance(text, str) and len(text) < _LONGEST_TEXT else []
    bound = as_number(parts[2]) if len(parts) == 3 else None
    if bound is None:
        examples = "fpr=0.01 or flagged=500" if name == "match" else "'fpr<=0.01', 'recall>=95%' or 'flagged<=500'"
        shell = " In a shell, quote it." if name == "require" and len(parts) == 1 else ""
        raise InputError(f"{option(name)} takes a bound such as {examples}, but got {str(text)[:80]!r}.{shell}")
    record = decision_metric(name, parts[0])
    if record.average:
        raise InputError(f"{option(name, text)}: a bound applies to each label by itself, so name {record.base}.")
    least, most = record.range
    if not least <= bound <= most:
        hint = f" Did you mean {bound:g}%?" if most == 1 and 1 < bound <= 100 else ""
        raise InputError(f"{option(name, text)}: {record.name} lies between {least:g} and {most:g}.{hint}")
    operator = "<=" if parts[1] == "=" else _OPERATORS.get(parts[1], parts[1])
    return Requirement(record, operator, bound, text.strip())


def match(text: Any) -> Requirement:
    bound = requirement(text, "match", "=")
    if bound.metric.name not in ("fpr", "flagged", "flag_rate"):
        raise InputError(f"{option('match')} works on fpr, flagged or flag_rate, not on {bound.metric.name}.")
    return bound


def goal(options: Options, confidence: float, *, priced: bool) -> Goal:
    texts = several(options.get("require"))
    limits.REQUIREMENTS.check(len(texts))
    requirements = tuple(requirement(text) for text in dict.fromkeys(map(str, texts)))
    named = [sense for sense in ("maximize", "minimize") if options.get(sense) is not None]
    if len(named) > 1:
        raise InputError(f"give {option('maximize')} or {option('minimize')}, not both.")
    if named:
        objective, maximize = decision_metric(named[0], options[named[0]]), named[0] == "maximize"
        if objective.average == "micro":
            raise InputError(f"{objective.name} cannot be tuned one label at a time. Name {objective.base}.")
        objective = find(objective.base) if objective.base else objective
        if objective.better == ("lower" if maximize else "higher"):
            other = option("minimize" if maximize else "maximize", objective.name)
            raise InputError(f"{objective.name} is better when {objective.better}. Did you mean {other}?")
    else:
        objective, maximize = (decisions.cost, False) if priced else natural_objective(requirements)
    if not priced and any(record.name == "cost" for record in (objective, *(bound.metric for bound in requirements))):
        raise InputError(f"the metric cost needs {option('cost_fp')} and {option('cost_fn')}.")
    return Goal(objective, maximize, requirements, bool(options.get("in_sample")), confidence, bool(named) or priced)


def confusion_counts(given: Any) -> Confusion:
    """From `tp=40,fp=10,tn=930,fn=20`, a dict or a Confusion. tn may be left out."""
    if isinstance(given, Confusion):
        pairs = [(cell, count) for cell, count in zip(CELLS, given.cells.tolist(), strict=True) if count == count]
    elif isinstance(given, dict):
        pairs = list(given.items())
    else:
        items = re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", str(given)[:_LONGEST_TEXT]).strip(" ,;"))
        pairs = [item.partition("=")[::2] for item in items]
    names = [str(name).lower() for name, _ in pairs]
    if len(set(names)) < len(names) or not {"tp", "fp", "fn"} <= set(names) <= set(CELLS):
        raise InputError(
            f"{option('confusion')} takes tp, fp, fn and tn once each, as in tp=40,fp=10,tn=930,fn=20, "
            f"but got {str(given)[:80]!r}."
        )
    counts = {name: as_number(count) for name, (_, count) in zip(names, pairs, strict=True)}
    for name, (_, count) in zip(names, pairs, strict=True):
        if (found := counts[name]) is None or not 0 <= found <= 1e300:
            raise InputError(f"{name} must be a count, 0 or more, but is {str(count)[:80]!r}.")
    if not any(counts.values()):
        raise InputError("the counts are all 0.")
    return Confusion(**{name: float(count or 0) for name, count in counts.items()})

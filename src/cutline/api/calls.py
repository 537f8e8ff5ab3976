"""What every public function does before its work: refuse a misspelt keyword, and note the call for a report."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, ParamSpec, TypeVar

from cutline.messages import command, in_force, message, suggestion
from cutline.present.outline import typed_metrics
from cutline.request.values import several

P = ParamSpec("P")
R = TypeVar("R")
_NAMING_METRICS = ("metric", "require", "review", "maximize", "minimize", "gate", "match")
_DATA = {"label", "score", "predicted", "cluster", "by"}


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Wraps a function that gives a result. A misspelt keyword is answered with the nearest real one."""
    known = set(inspect.signature(function).parameters)

    @functools.wraps(function)
    def noted(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs.keys() - known:
            raise unknown_option(function.__name__, name, known)
        token = command.set(command.get() or _call_text(function.__name__, args, kwargs))
        named = (value for name in _NAMING_METRICS for value in several(kwargs.get(name)))
        typed = typed_metrics.set(typed_metrics.get() or tuple(value for value in named if isinstance(value, str)))
        try:
            return function(*args, **kwargs)
        finally:
            typed_metrics.reset(typed)
            command.reset(token)

    return noted


def unknown_option(function: str, name: str, known: Iterable[str]) -> TypeError:
    """The error for a keyword that a function does not take."""
    hint = suggestion(name, known)
    return TypeError(
        in_force(message("{function}() has no option {name!r}.{hint}", function=function, name=name, hint=hint))
    )


def _call_text(name: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> str:
    def text(value: Any) -> str:
        if (
            isinstance(value, list | tuple)
            and len(value) <= 20
            and all(isinstance(item, str | PathLike) for item in value)
        ):
            return f"[{', '.join(map(text, value))}]"
        if isinstance(value, dict) and len(value) <= 20:
            return "{" + ", ".join(f"{key!r}: {text(item)}" for key, item in value.items()) + "}"
        if isinstance(value, PathLike):
            return repr(str(value))
        return repr(value) if isinstance(value, str | int | float | None) else "..."

    def shown(name: str, value: Any) -> str:
        # Labels passed as values are the user's data, which has no place in a report.
        return "..." if name in _DATA and kwargs.get("data") is None else text(value)

    arguments = [shown("label", value) for value in args]
    return f"cl.{name}({', '.join(arguments + [f'{key}={shown(key, value)}' for key, value in kwargs.items()])})"

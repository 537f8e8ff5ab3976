"""Gives a function the keywords that a class of options declares."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from os import PathLike
from typing import Any, ParamSpec, TypeVar, get_args, get_type_hints

from cutline.errors import suggestion
from cutline.inputs.options import Flag

P = ParamSpec("P")
R = TypeVar("R")
_DATA = {"label", "score", "predicted", "cluster", "by"}

command: ContextVar[str] = ContextVar("command", default="")
"""The call or shell command that is running, for a report's foot."""


def flags_of(options: type) -> dict[str, Flag]:
    return {name: get_args(hint)[1] for name, hint in get_type_hints(options, include_extras=True).items()}


def takes(options: type) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """The keywords then show in `help()`, and a misspelt one is refused rather than ignored."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        flags, signature = flags_of(options), inspect.signature(function)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind is not parameter.VAR_KEYWORD]
        known = {*flags, *(parameter.name for parameter in own)}

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            for name in kwargs.keys() - known:
                raise TypeError(f"{function.__name__}() has no option {name!r}.{suggestion(name, known)}")
            token = command.set(command.get() or _call_text(function.__name__, args, kwargs))
            try:
                return function(*args, **kwargs)
            finally:
                command.reset(token)

        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False if flag.typed is bool else None)
            for name, flag in flags.items()
        ]
        checked.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        listing = "\n".join(f"    {name}: {flag.help}" for name, flag in flags.items())
        checked.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:\n{listing}"
        return checked

    return decorate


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
